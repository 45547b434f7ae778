"""What the first release printed and stored: its JSON fields stay, and its records resume."""

# ctest: cpu=1

import json
import shutil
from pathlib import Path

from support import Case, main

HERE = Path(__file__).resolve().parent
TWO = "--devices cpu,cpu"
# The commands that made reports/NAME.json.
TASKS = {
    "fill": f"fill --shape 37x41 --random 3 --verify {TWO}",
    "stencil": f"stencil --shape 20x40 --init random --preset heat --steps 300 --tol 1e-2 --verify {TWO}",
    "bfs": f"bfs --generate kron:8 --verify {TWO}",
    "bfs_names": "bfs towns.csv --source Thun",
    "dry_run": "run one.jobs --dry-run",
}
SURVEYS = {
    "devices": f"devices {TWO}",
    "check": f"check --memory 0.01 --soak 0.1 {TWO}",
    "bench": f"bench --quick --repeats 3 --only fill,2d-5pt-f32,kron,upload,peer,gather {TWO}",
    "graph500": "bench graph500 --scale 8",
}
# A task's other fields are results.
TIMINGS = ("seconds", "gb_per_s", "gcells_per_s", "gteps")
# How a task is carried out may improve.
METHODS = ("partitions", "steps_per_pass", "bytes_exchanged", "meetings")


def stored(name):
    return json.loads((HERE / "reports" / f"{name}.json").read_text())


def records(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def fields(value, path=""):
    """The path and the JSON type of everything in `value`. A null may give way to any type."""
    kind = {int: "number", float: "number"}.get(type(value), type(value).__name__)
    found = {(path, "present")} | ({(path, kind)} if value is not None else set())
    if isinstance(value, dict):
        for name, inner in value.items():
            found |= fields(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for item in value:
            named = [item.get(x) for x in ("benchmark", "test")] if isinstance(item, dict) else []
            found |= fields(item, f"{path}[{''.join(filter(None, named))}]")
    return found


class StoredCase(Case):
    def expect_fields(self, old, new):
        self.assertEqual(sorted(fields(old) - fields(new)), [])
        self.assertEqual((new["schema"], new["task"]), (old["schema"], old["task"]))

    def expect_result(self, old, new):
        self.expect_fields(old, new)
        for name in old.keys() - {*TIMINGS, *METHODS, "done", "error", "reason"}:
            self.assertEqual(new[name], old[name], name)


class Reports(StoredCase):
    def test_tasks_keep_their_fields_and_results(self):
        shutil.copytree(HERE / "inputs", self.folder, dirs_exist_ok=True)
        for name, command in TASKS.items():
            with self.subTest(name):
                self.expect_result(stored(name), self.report(command))

    def test_devices_check_and_bench_keep_their_fields(self):
        for name, command in SURVEYS.items():
            with self.subTest(name):
                old = stored(name)
                # Outside git there is none.
                old.update({"commit": None} if "commit" in old else {})
                self.expect_fields(old, self.report(command))
        failed = self.report("check --memory 0.01", TWO, code=3, env={"YOKE_CHECK": "flip-bit=1:4000"})
        self.expect_fields(stored("check_failed"), failed)

    def test_a_stored_benchmark_can_be_compared(self):
        old = HERE / "reports" / "bench.json"
        slower = stored("bench")
        for result in slower["results"]:
            result.update(median=result["median"] / 1000, spread=0)
        self.write("slower.json", json.dumps(slower))
        self.run_yoke("bench --baseline", old, "--replay", old)
        self.assertIn(
            "SLOWER: fill", self.run_yoke("bench --baseline", old, "--replay slower.json", code=3).stderr
        )


class Records(StoredCase):
    """resumed/ is a job's folder after a run and a resumed run. Line 8 failed in both, and 9 waits for it."""

    def setUp(self):
        super().setUp()
        shutil.copytree(HERE / "resumed", self.folder, dirs_exist_ok=True)
        self.write("absent.txt", "1 2\n")
        self.old = records(self.folder)

    def resume(self):
        """The lines that ran."""
        self.run_yoke("run jobs.txt --results results.jsonl --resume")
        now = records(self.folder)
        self.assertEqual(now[: len(self.old)], self.old)
        return sorted({record["line"] for record in now[len(self.old) :] if record["status"] == "ok"})

    def test_only_what_was_not_done_runs(self):
        self.assertEqual(self.resume(), [8, 9])
        self.assertEqual((self.folder / "state.npy").read_bytes(), (HERE / "resumed/state.npy").read_bytes())

    def test_their_stamps_still_tell_a_changed_file(self):
        self.write("sources.txt", "2\n")
        self.write("later on.000002.npy", "torn")
        self.assertEqual(self.resume(), [2, 5, 8, 9])

    def test_new_records_have_the_same_fields_results_and_files(self):
        for path in self.folder.iterdir():
            if path.suffix != ".txt" or path.name == "absent.txt":
                path.unlink()
        self.run_yoke("fill --shape 3x3 --random 2 -o state.npy")
        for options in ("", "--resume"):
            self.run_yoke("run jobs.txt --results results.jsonl --keep-going", options, code=2)
        new = records(self.folder)
        self.assertEqual(len(new), len(self.old))
        for pair in zip(*(sorted(x, key=lambda record: record["line"]) for x in (self.old, new))):
            self.expect_result(*pair)
        for path in (HERE / "resumed").iterdir():
            if path.suffix != ".jsonl":
                self.assertEqual((self.folder / path.name).read_bytes(), path.read_bytes(), path.name)


main()
