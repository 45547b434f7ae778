"""What the host allows: memory, threads and cores. ctest: cpu=1"""

import os
import re
import resource
import subprocess
import time
from pathlib import Path

from support import YOKE, Case, environment, main, processes

DEFAULT_WAITING = {"OMP_WAIT_POLICY": None, "GOMP_SPINCOUNT": None}
LONG = "stencil --shape 64x64 --preset heat --steps 1000000000000"


class Limits(Case):
    def test_a_refusal_names_the_ulimit(self):
        if re.search(rb"__[at]san_init", Path(YOKE).read_bytes()):
            self.skipTest("a sanitizer maps terabytes")
        for flag, kind in (("-v", resource.RLIMIT_AS), ("-d", resource.RLIMIT_DATA)):
            self.refused(
                "fill --shape 16384x16384",
                "does not fit",
                f"MiB) free under ulimit {flag}",
                code=1,
                env={"OMP_NUM_THREADS": "1"},
                preexec_fn=lambda kind=kind: resource.setrlimit(kind, (2**29, 2**29)),
            )

    def test_too_many_threads_are_refused(self):
        self.write("jobs.txt", "fill --shape 1000x1000\n")
        self.write("e.txt", "1 2\n" * 300000)
        for line in ("fill --shape 1000x1000 --verify", "bfs e.txt --verify", "run jobs.txt"):
            for threads in ("100000", "2,100000"):
                done = self.run_yoke(line, code=1, env={"OMP_NUM_THREADS": threads})
                self.assertIn("OMP_NUM_THREADS asks for 100000", done.stderr)

    def settings(self, line, **changes):
        """Those with which OpenMP was last started."""
        changes = {**DEFAULT_WAITING, "OMP_DISPLAY_ENV": "verbose", **changes}
        shown = self.run_yoke(line, env=changes).stderr.rpartition("ENVIRONMENT BEGIN")[2]
        if "GOMP_SPINCOUNT" not in shown:
            self.skipTest("only GCC's OpenMP spins without yielding")
        return shown

    def test_cpu_partitions_spin_briefly_unless_the_user_chose(self):
        line = "fill --shape 9 --devices cpu,cpu"
        self.assertIn("GOMP_SPINCOUNT = '1000'", self.settings(line))
        self.assertIn("GOMP_SPINCOUNT = '7'", self.settings(line, GOMP_SPINCOUNT="7"))
        self.assertIn("GOMP_SPINCOUNT = '0'", self.settings(line, OMP_WAIT_POLICY="passive"))

    def test_a_single_task_keeps_the_users_binding_and_all_its_cores(self):
        shown = self.settings("fill --shape 9", OMP_PROC_BIND="true", OMP_NUM_THREADS=None)
        self.assertIn("OMP_PROC_BIND = 'TRUE'", shown)
        bound = {**DEFAULT_WAITING, "OMP_PROC_BIND": "true", "OMP_NUM_THREADS": None}
        summary = self.run_yoke("fill --shape 9", env=bound).stdout
        self.assertIn(f"({len(os.sched_getaffinity(0))} thread", summary)

    def test_workers_are_not_bound_to_one_core(self):
        cores = os.sched_getaffinity(0)
        if len(cores) < 2:
            self.skipTest("needs two cores")
        self.write("jobs.txt", f"{LONG}\n{LONG} --boundary wrap\n")
        for line in ("run jobs.txt --per-task 1", "check --soak 60"):
            process = subprocess.Popen(
                [YOKE, *line.split(), "--devices", "cpu,cpu"],
                cwd=self.folder,
                env=environment(OMP_PROC_BIND="true"),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            try:
                # `run` starts threads, and `check` starts processes.
                while len(os.listdir(f"/proc/{process.pid}/task")) < 3 and not processes(process.pid):
                    self.assertIsNone(process.poll())
                    time.sleep(0.001)
                # Workers come and go, and inherit the first thread's cores.
                self.assertEqual(os.sched_getaffinity(process.pid), cores)
                variables = Path(f"/proc/{process.pid}/environ").read_bytes().split(b"\0")
                self.assertNotIn(b"OMP_PROC_BIND=true", variables)
            finally:
                process.kill()
                process.wait()


main()
