"""The scripts in bench/. Rates that matter to a test are made up here, so nothing depends on speed."""

# ctest: cpu=3

import importlib.util
import json
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from support import DEVICE, YOKE, Case, environment, main, words
from test_bench_baseline import report, result

SOURCE = Path(__file__).resolve().parents[2]
STORED = SOURCE / "bench" / "results.json"
PAGE = SOURCE / "docs" / "performance.md"
sys.path.insert(0, str(SOURCE / "bench"))


def needs(*packages):
    return unittest.skipUnless(all(map(importlib.util.find_spec, packages)), f"needs {', '.join(packages)}")


class Script(Case):
    def script(self, name, *arguments, code=0, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-B", str(SOURCE / "bench" / name), *words(arguments)],
            cwd=self.folder,
            env=environment(**(env or {})),
            capture_output=True,
            encoding="utf-8",
            check=False,
            **options,
        )
        self.assertEqual(done.returncode, code, done.stdout + done.stderr)
        self.assertNotIn("Traceback", done.stderr if code else "")
        return done

    def store(self, name, content):
        self.write(name, json.dumps(content))


class Compare(Script):
    def test_the_script_tells_a_slowdown_from_a_changed_result(self):
        self.store("old.json", report(result()))
        for new, code in (
            (result(), 0),
            (result(median=50), 1),
            (result(work="x"), 2),
            (result(checksum="2"), 3),
        ):
            self.store("new.json", report(new))
            self.script("compare.py", "old.json new.json --yoke", Path(YOKE), code=code)


def series(benchmark, name, seconds, **fields):
    """Strong scaling of 10^9 units of work, which takes `seconds[0]` alone and `seconds[1]` when split."""
    common = {"benchmark": benchmark, "scaling": "strong", "amount": 1e9, **fields}
    return [result(name, 1 / seconds[n > 1], partitions=n, **common) for n in (1, 2, 4, 8)]


class Project(Script):
    def setUp(self):
        super().setUp()
        field = {"shape": [4000, 25000], "dtype": "f32", "steps": 100, "steps_per_pass": 10}
        self.shared = report(
            *series("stencil", "2d-5pt-f32", (0.08, 0.1), **field),
            *series("stencil", "2d-small", (0.0001, 0.001), **field),
            *series("bfs", "kron", (0.04, 0.09), meetings=10, bytes_exchanged=8e7),
            *series("bfs", "lattice", (0.1, 1), meetings=1000, bytes_exchanged=0),
        )
        self.store("shared.json", self.shared)

    def test_the_model_on_figures_worked_by_hand(self):
        links = "--link fast:1000:0 --link slow:1:100"
        points = json.loads(self.script("project.py", "shared.json --json", links).stdout)["projections"]
        seconds = {(x["name"], x["link"], x["gpus"]): 1 / x["projected_rate"] for x in points}
        # Ten passes, each with a halo of 10^6 bytes from either neighbour, and a meeting of 0.1 ms.
        self.assertAlmostEqual(seconds["2d-5pt-f32", "fast", 8], 0.1 / 8)
        self.assertAlmostEqual(seconds["2d-5pt-f32", "slow", 2], 0.1 / 2)
        self.assertAlmostEqual(seconds["2d-5pt-f32", "slow", 8], 0.001 + 0.001 + 0.02)
        # Ten meetings of 1 ms, which do not overlap the kernels.
        self.assertAlmostEqual(seconds["kron", "slow", 4], 0.08 / 4 + 0.01 + 0.001 + 0.02)
        self.assertAlmostEqual(seconds["lattice", "fast", 2], 0.1 / 2 + 1)

    def test_halos_that_kernels_store_are_not_hidden(self):
        self.store("stored.json", report(*({**x, "route": "device"} for x in self.shared["results"])))
        points = json.loads(self.script("project.py", "stored.json --json --link a:1:100").stdout)
        seconds = {(x["name"], x["gpus"]): 1 / x["projected_rate"] for x in points["projections"]}
        self.assertAlmostEqual(seconds["2d-5pt-f32", 8], 0.1 / 8 + 0.001 + 0.02)

    def test_small_shares_run_no_faster_than_a_quarter_did_alone(self):
        weak = series("bfs", "kron", (0.4, 1), scaling="weak", meetings=10, bytes_exchanged=0)
        self.store("weak.json", report(*self.shared["results"], *weak))
        points = json.loads(self.script("project.py", "weak.json --json --link a:1:0").stdout)["projections"]
        kernels = [x["kernel_seconds"] for x in points if (x["name"], x["scaling"]) == ("kron", "strong")]
        self.assertEqual([round(x, 9) for x in kernels], [0.08 / 2, 0.4 / 4, 0.4 / 8])

    def test_every_figure_is_labelled(self):
        projection = json.loads(self.script("project.py", "shared.json --json").stdout)
        self.assertEqual({x["projection"] for x in (projection, *projection["projections"])}, {True})
        covered = {(x["link"], x["gpus"]) for x in projection["projections"]}
        self.assertEqual(covered, {(link, n) for link in ("NVLink", "PCIe") for n in (2, 4, 8)})
        text = self.script("project.py", "shared.json").stdout
        self.assertRegex(text, r"^\*\*Projection, not a measurement")
        self.assertEqual((text.count("GPUs, projected"), text.count("https://")), (3, 4))

    def test_it_refuses_what_it_cannot_project_from(self):
        cases = self.shared["results"]
        for content, phrase, code in [
            (report(result()), "listed 8 times", 2),
            (report(*cases, devices=["0", "1"]), "listed 8 times", 2),
            (report(*cases[:-1]), "needs lattice in strong scaling on 8 partitions", 2),
            (report(*cases[:-1], {**cases[-1], "verified": False}), "not verified", 3),
        ]:
            self.store("bad.json", content)
            self.assertIn(phrase, self.script("project.py", "bad.json", code=code).stderr)
        self.assertIn("--link", self.script("project.py", "shared.json --link a:0:1", code=2).stderr)


# Logs its work, of which none may fall within another's turn.
FAKE_PEER = """
import os, sys, time
del sys.path[0]
from peers import alone

def note(what):
    with open("log", "a") as log:
        print(sys.argv[1], what, file=log)
    time.sleep(0.05)

for turn in range(2):
    for _ in sys.argv[1]:
        note("prepares")
    with alone(int(sys.argv[2])):
        note("begins")
        note("ends")
        if turn and sys.argv[1] == "torch":
            os._exit(9)
"""


class Run(Script):
    MEASURE = ["--quick --file out.json --yoke", Path(YOKE), "--devices", DEVICE]

    def setUp(self):
        super().setUp()
        shutil.copy(PAGE, self.folder)

    def narrowed(self, choice):
        """Options for a yoke that takes `choice` for --all, whose many cases test_bench.py runs."""
        swap = f'for word; do shift; [ "$word" = --all ] && word={choice}; set -- "$@" "$word"; done'
        self.write("narrow", f'#!/bin/sh\n{swap}\nexec {shlex.quote(YOKE)} "$@"\n')
        (self.folder / "narrow").chmod(0o755)
        return [*self.MEASURE, "--yoke narrow"]

    def page(self):
        return (self.folder / PAGE.name).read_text(encoding="utf-8")

    @needs("matplotlib", "scipy")
    def test_one_command_measures_checks_stores_and_renders(self):
        self.script("run.py", *self.narrowed("--quiet"), "--docs . --overlap --skip jax torch")
        stored = json.loads((self.folder / "out.json").read_text())
        agreement = [(x["name"], x["agrees"]) for x in stored["peers"]]
        self.assertEqual(agreement, [("2d-5pt-f32", True), ("3d-7pt-f32", True), ("kron", True)])
        self.assertEqual(self.files(), ["images", "narrow", "out.json", PAGE.name])
        for phrase in (
            "`--quick` sizes",
            "JAX: left out.",
            "8 partitions share the CPU",
            "8 GPUs, projected",
        ):
            self.assertIn(phrase, self.page())
        for name in ("peers.png", "projection.png"):
            self.assertEqual((self.folder / "images" / name).read_bytes()[:4], b"\x89PNG")

    def test_absent_peers_are_said_to_be(self):
        self.write("sitecustomize.py", "import sys\nsys.modules.update(jax=None, torch=None, scipy=None)\n")
        ours = self.report("bench fill --quick")
        self.store("out.json.partial", {"schema": 1, "runs": {"device": ours, "shared": ours}})
        done = self.script(
            "run.py", *self.MEASURE, "--measure --resume", env={"PYTHONPATH": str(self.folder)}
        )
        unavailable = json.loads((self.folder / "out.json").read_text())["unavailable"]
        for name in ("jax", "torch", "scipy"):
            self.assertEqual(unavailable[name], f"absent: {name} is not installed")
            self.assertIn(unavailable[name], done.stderr)

    def test_resuming_keeps_what_was_measured_if_it_was_measured_here(self):
        done = self.report("bench fill --quick")
        peer = {**result(), "peer": "jax", "agrees": True}
        arguments = [*self.MEASURE, "--measure --resume --skip torch scipy"]
        for commit, code in (("other", 2), (done["commit"], 0)):
            runs = {"device": {**done, "commit": commit}, "shared": done}
            self.store("out.json.partial", {"schema": 1, "runs": runs, "peers": [peer]})
            self.script("run.py", *arguments, code=code)
        stored = json.loads((self.folder / "out.json").read_text())
        self.assertEqual((stored["runs"], stored["peers"]), (runs, [peer]))

    @needs("numpy")
    def test_overlapping_peers_are_timed_alone_and_one_that_dies_holds_up_none(self):
        self.write("peers.py", FAKE_PEER)
        steps = ["import run", "from pathlib import Path", "run.HERE = Path()"]
        steps += ["entries = {x: [{'devices': [x]}] for x in ('jax', 'torch', 'scipy')}"]
        steps += ["print([x.returncode for x in run.run_peers(entries, Path('lock'))])"]
        env = environment(PYTHONPATH=str(SOURCE / "bench"))
        command = [sys.executable, "-B", "-c", "; ".join(steps)]
        codes = subprocess.check_output(command, cwd=self.folder, env=env, text=True, timeout=120)
        self.assertEqual(codes, "[0, 9, 0]\n")
        lines = (self.folder / "log").read_text().splitlines()
        turns = [i for i, line in enumerate(lines) if line.endswith("begins")]
        self.assertEqual(len(turns), 6)
        for turn in turns:
            self.assertEqual(lines[turn + 1], lines[turn].replace("begins", "ends"))

    def test_a_wrong_result_leaves_the_older_file(self):
        self.write("out.json", "older")
        done = self.script(
            "run.py", *self.narrowed("fill"), "--measure", code=3, env={"YOKE_CHECK": "flip-bit"}
        )
        self.assertIn("fill fill on cpu is wrong", done.stderr)
        self.assertEqual((self.folder / "out.json").read_text(), "older")

    @needs("scipy")
    def test_a_peer_that_does_other_work_disagrees(self):
        self.run_yoke("fill --shape 40x50 --random 1 -o start.npy")
        self.run_yoke("stencil start.npy --preset heat --coef 0.11,0.13 --steps 6 -o field.npy")
        (source,) = self.report("bfs --generate kron:9 --seed 3 -o depths.npy")["sources"]
        common = {"amount": 1, "repeats": 2}
        stencil = result(benchmark="stencil", start="start.npy", answers=["field.npy"], **common)
        search = result(benchmark="bfs", graph="kron:9", sources=[source], answers=["depths.npy"], **common)
        contests = [{**stencil, "steps": n} for n in (6, 5)] + [{**search, "seed": n} for n in (3, 4)]
        lines = self.script("peers.py", "scipy", input=json.dumps(contests)).stdout.splitlines()
        self.assertEqual([json.loads(line)["agrees"] for line in lines], [True, False, True, False])

    def test_the_page_shows_the_stored_file(self):
        import page
        import results

        self.assertEqual(page.with_tables(self.page(), results.load(STORED)), self.page())

    @needs("matplotlib")
    def test_rendering_changes_only_the_tables_or_nothing(self):
        before = self.page()
        stored = json.loads(STORED.read_text())
        stored["runs"]["device"]["results"][0]["median"] = 98765
        self.store("new.json", stored)
        self.script("run.py", "--render --file new.json --docs .")
        (changed,) = [x for x, y in zip(self.page().splitlines(), before.splitlines()) if x != y]
        self.assertRegex(changed, r"`multiply-add-f32` .* 98,765 GFMA/s")

        stored["peers"][0]["agrees"] = False
        self.store("new.json", stored)
        self.write(PAGE.name, before)
        self.assertIn("disagrees", self.script("run.py", "--render --file new.json --docs .", code=3).stderr)
        self.assertEqual(self.page(), before)
        self.write(PAGE.name, before.replace("<!-- end bfs -->", ""))
        self.assertIn("<!-- end bfs -->", self.script("run.py", "--render --docs .", code=2).stderr)


main()
