"""Lifetimes, threads, signals, forks and progress. ctest: cpu=1"""

import contextlib
import copy
import gc
import io
import itertools
import os
import pickle
import pty
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

from packaged import Case, noise, np, yoke
from support import THREE, main

HEAT = {"preset": "heat", "steps": 3}
ENDLESS = {"preset": "heat", "steps": 10**15}


class Stop(Exception):
    pass


class Teams(Case):
    def test_devices(self):
        (cpu,) = yoke.devices("cpu")
        self.assertTrue(cpu.device == "cpu" and cpu.memory > 2**20)
        self.assertEqual(self.run_yoke("--version").stdout.split()[1], yoke.__version__)
        with yoke.Team(["cpu", "cpu"]) as team:
            array = yoke.fill(4, devices=team)
            self.assertEqual((len(team), team.devices, array.sum()), (2, ("cpu", "cpu"), 4))
        self.assert_refused("team has been closed", array.sum)
        self.assert_refused("team has been closed", yoke.fill, 4, devices=team)

    def test_a_list_is_opened_once(self):
        team = weakref.ref(yoke.fill(1, devices=THREE).team)
        self.assertIs(yoke.fill(1, devices=THREE.split(",")).team, team())
        yoke.release()
        self.assertIsNone(team())

    def test_arrays_are_copied_but_nothing_is_pickled(self):
        array = yoke.fill(4)
        copies = copy.copy(array), copy.deepcopy(array)
        array.fill(2)
        self.assertEqual([np.sum(each) for each in (array, *copies)], [8, 4, 4])
        self.assert_refused("one number", np.max, array, axis=0)
        for each in (array, array.team, yoke.Graph([[0, 1]])):
            self.assert_refused("send its data", pickle.dumps, each, error=TypeError)

    def test_objects_go_in_any_order(self):
        for order in itertools.permutations(range(4)):
            team = yoke.Team("cpu")
            array = yoke.fill(100, 7, devices=team)
            things = [team, array, yoke.Graph([[0, 1]], devices=team), array.__dlpack__()]
            view, storage = np.from_dlpack(array), weakref.ref(array._storage)
            del team, array
            for index in order:
                if order[0] % 2 and index < 3:
                    things[index].close()
                things[index] = None
            yoke.fill(100, 0)
            self.assertEqual(view.sum(), 700)
            del view
            self.assertIsNone(storage())

    def test_objects_may_go_during_a_call(self):
        destroyed = []
        array = yoke.fill(4)
        array.cycle, really_destroy = array, array._storage._destroy
        array._storage._destroy = lambda pointer: destroyed.append(really_destroy(pointer))
        held = [array]
        del array

        def collect(*_):
            held.clear()
            gc.collect()
            self.assertEqual(destroyed, [])
            self.assert_refused("its own team", yoke.fill, 1)

        yoke.stencil(noise(8, 8), progress=collect, **HEAT)
        self.assertEqual(len(destroyed), 1)

    def test_python_ends_quietly_with_objects_alive(self):
        script = """
            import threading
            team = yoke.Team()
            kept = [team, np.from_dlpack(yoke.fill(9, devices=team)), yoke.fill(9).__dlpack__()]
            kept += [kept, yoke.Graph([[0, 1]])]
            begun = threading.Event()
            note = lambda *_: begun.set()
            work = lambda: yoke.stencil(np.eye(9), preset="box", steps=10**15, progress=note)
            threading.Thread(target=work, daemon=True).start()
            begun.wait()
        """
        self.assertEqual(self.run_script(script), "")

    def test_threads_share_a_team(self):
        inputs = [noise(16, 16) + i for i in range(40)]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda u: yoke.stencil(u, devices=THREE, **HEAT), inputs))
        self.assert_same(np.array(results), [yoke.stencil(u, **HEAT) for u in inputs])

    def test_ctrl_c(self):
        def press(begun):
            begun.wait()
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
        for _ in range(3):
            begun = threading.Event()
            threading.Thread(target=press, args=(begun,)).start()
            with self.assertRaises(KeyboardInterrupt):
                yoke.stencil(noise(64, 64), progress=lambda *_, begun=begun: begun.set(), **ENDLESS)
        self.assertEqual(yoke.fill(3).sum(), 3)

    def test_progress(self):
        seen = []
        yoke.stencil(noise(8, 8), progress=lambda *report: seen.append(report), **HEAT)
        self.assertEqual(seen[-1], ("stepping", 3, 3))

        def stop(*_):
            raise Stop

        self.assertRaises(Stop, yoke.stencil, noise(8, 8), progress=stop, **ENDLESS)
        self.assertRaises(yoke.Notice, yoke.stencil, noise(8, 8), coef=9, **ENDLESS)
        with contextlib.redirect_stderr(io.StringIO()) as drawn:
            yoke.stencil(noise(8, 8), progress=True, **HEAT)
        self.assertRegex(drawn.getvalue(), r"^\rstepping \[[#.]+\] +\d+%\r +\r$")

    def test_long_calls_get_a_bar_where_somebody_watches(self):
        script = """
            import sys
            def run():
                yoke.stencil(np.eye(9), preset="box", steps=1)
                print("stopped")
            yoke._listener._QUIET_SECONDS = 0
            run()
            sys.stderr = sys.stdout
            run()
            sys.modules["ipykernel"] = sys
            run()
        """
        ours, theirs = pty.openpty()
        in_terminal, in_pipe, in_notebook, _ = self.run_script(script, stderr=theirs).split("stopped\n")
        os.close(theirs)
        self.assertIn(b"stepping [", os.read(ours, 4096))
        os.close(ours)
        self.assertEqual((in_terminal, in_pipe), ("", ""))
        self.assertIn("stepping [", in_notebook)

    def test_a_child_may_use_the_cpu_but_no_team_that_was_busy(self):
        script = """
            import os, threading, warnings
            warnings.simplefilter("ignore", DeprecationWarning)
            idle, busy = yoke.fill(10**5, devices="cpu,cpu"), yoke.fill(5)
            begun, forked = threading.Event(), threading.Event()
            wait = lambda *_: (begun.set(), forked.wait())
            work = lambda: yoke.stencil(np.eye(3), preset="box", steps=1, progress=wait)
            threading.Thread(target=work).start()
            begun.wait()
            if os.fork() == 0:
                try:
                    print(idle.sum(), yoke.fill(2).sum(), flush=True)
                    busy.sum()
                except yoke.DeviceError as error:
                    print(error, flush=True)
                os._exit(0)
            forked.set()
            os.wait()
        """
        self.assertEqual(
            self.run_script(script), "100000.0 2.0\nthe team was in use when this process was forked\n"
        )


main()
