"""yoke run: --results and --resume."""

import json
import os
import random
import re
import resource
import time

from run_support import HEAT, JobCase, chain, random_job
from support import ON_GPU, THREE, cpu_only, main

RESUME = "--results r.jsonl --resume"
IN_PLACE = f"stencil u.npy {HEAT} -o u.npy"


class ResumeCase(JobCase):
    def ran(self, lines, options="", **more):
        """The lines that a resumed run did not skip."""
        records = self.objects(lines, f"{RESUME} {options}", **more)
        return sorted({record["line"] for record in records if record["status"] != "skipped"})

    def write_field(self, name, seed=0):
        self.write_npy(name, (12, 12), [(seed + i * i) % 17 for i in range(144)], "<f4")

    def cut_results(self, keep):
        self.write("r.jsonl", (self.folder / "r.jsonl").read_bytes()[:keep])

    def drop_last_record(self):
        self.cut_results((self.folder / "r.jsonl").read_bytes()[:-1].rfind(b"\n") + 1)


@cpu_only
class Records(ResumeCase):
    def test_a_record_is_the_tasks_object_and_more(self):
        self.run_job(["# first", "fill --shape 3 --iota"], "--results r.jsonl")
        self.run_yoke("run jobs --results r.jsonl")
        first, second = self.records()
        alone = self.report("fill --shape 3 --iota")
        self.assertEqual(first.keys() - alone.keys(), {"line", "status", "command", "repeat", "done"})
        self.assertEqual((second["line"], second["status"], second["checksum"]), (2, "ok", alone["checksum"]))

    def test_the_first_releases_records_still_count(self):
        self.write("g", "1 2\n")
        self.write("a b.csv", "vertex,depth,parent\n1,0,1\n2,1,1\n")
        self.write(
            "r.jsonl",
            '{"line":1,"status":"ok","command":"bfs g -o \'a b.csv\'","repeat":0,"schema":1,"done":{"inputs":'
            '[{"path":"g","stamp":"b89f4ad0579aa768"}],'
            '"outputs":[{"path":"a b.csv","stamp":"d2bfbb1a0251fb64"}]}}\n',
        )
        self.assertEqual(self.ran(['bfs g -o "a b.csv"']), [])

    def test_records_that_another_tool_rewrote_still_count(self):
        job = "fill --shape 1 -o 'é\t😀\\\".npy'\n".encode() + b"fill --shape 1 -o \xe9.npy\n"
        self.write("jobs", job)
        self.run_yoke("run jobs", RESUME)
        records = [json.dumps(record, sort_keys=True) for record in self.records()]
        self.write("r.jsonl", "\n".join(["not JSON", "[1]", '{"done":1}', *records]))
        self.assertIn("2 done before", self.run_yoke("run jobs", RESUME).stderr)

    def test_a_batch_is_done_with_its_last_record(self):
        self.write("g", chain(5))
        self.write("s", "1 2 3")
        job = ["bfs g --each-source s -o d.csv"]
        self.assertEqual(self.ran(job), [1])
        self.assertEqual(
            [(r["sources"], "done" in r) for r in self.records()], [([1], False), ([2], False), ([3], True)]
        )
        self.drop_last_record()
        self.assertEqual([self.ran(job), self.ran(job)], [[1], []])
        (self.folder / "d.2.csv").unlink()
        self.assertEqual([self.ran(job), self.ran(job)], [[1], []])

    def test_a_failed_write_stops_the_run_and_keeps_the_input(self):
        self.write_field("u.npy")
        job = [IN_PLACE] * 20
        self.run_job(job)
        expected = self.arrays()
        self.write_field("u.npy")
        limit = (3000, resource.RLIM_INFINITY)
        # ThreadSanitizer starts by writing a larger file, unless it has nowhere to.
        done = self.run_job(
            job,
            RESUME,
            code=1,
            env={"TMPDIR": "absent"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit),
        )
        self.assertIn("r.jsonl: cannot be written", done.stderr)
        recorded = len(self.records())
        self.assertEqual(self.ran(job), [*range(recorded + 1, 21)])
        self.assertEqual((self.arrays(), self.files()), (expected, ["jobs", "r.jsonl", "u.npy"]))


@cpu_only
class Changes(ResumeCase):
    JOB = (f"stencil in.npy {HEAT} -o a.npy", f"stencil a.npy {HEAT} -o b.npy", "fill --shape 4 -o c.npy")

    def setUp(self):
        super().setUp()
        self.write_field("in.npy")

    def test_inputs_and_outputs(self):
        self.assertEqual([self.ran(self.JOB) for _ in range(3)], [[1, 2, 3], [], []])
        os.utime(self.folder / "in.npy", (1, 1))
        self.assertEqual(self.ran(self.JOB), [])
        self.write_field("in.npy", 1)
        os.utime(self.folder / "in.npy", (1, 1))
        self.assertEqual(
            [r["runs"] for r in self.objects(self.JOB, RESUME + " --dry-run")], [True, True, False]
        )
        self.assertEqual(self.ran(self.JOB), [1, 2])
        expected = self.arrays()
        (self.folder / "b.npy").unlink()
        self.assertEqual(self.ran(self.JOB), [2])
        self.write_field("a.npy")
        self.assertEqual(self.ran(self.JOB), [1, 2])
        self.assertEqual(self.arrays(), expected)

    def test_a_large_file_goes_by_its_size_and_time(self):
        with open(self.folder / "big.npy", "wb") as file:
            file.truncate(65 << 20)
        os.utime(self.folder / "big.npy", (1, 1))
        job = ["fill --shape 1 -o big.npy"]
        done = {"inputs": [], "outputs": [{"path": "big.npy", "stamp": "d15273ba1cb03dbb"}]}
        self.write("r.jsonl", json.dumps({"command": job[0], "repeat": 0, "done": done}) + "\n")
        self.assertEqual(self.ran(job), [])
        os.utime(self.folder / "big.npy", (2, 2))
        self.assertEqual(self.ran(job), [1])

    def test_lines_that_are_moved_inserted_edited_and_repeated(self):
        first, second, third = self.JOB
        self.ran(self.JOB)
        self.assertEqual(
            self.ran(["# new", "fill --shape 1", "yoke " + third, first + " # why", second]), [2]
        )
        self.assertEqual(self.ran([first, second + " --boundary wrap", third]), [2])
        self.assertEqual(self.ran(self.JOB), [2])
        self.assertEqual(self.ran([first, "fill --shape 12x12 -o a.npy", second]), [2, 3])
        self.assertEqual(self.ran(["fill --shape 1"] * 3), [2, 3])

    def test_a_failure_is_tried_again(self):
        job = [*self.JOB, "bfs g"]
        self.assertEqual(self.ran(job, code=2), [1, 2, 3, 4])
        self.write("g", chain(3))
        self.assertEqual(self.ran(job), [4])

    def test_streams_are_never_done(self):
        job = ["bfs -", "fill --shape 1 -o /dev/null"]
        self.assertEqual([self.ran(job, input=chain(3)) for _ in range(2)], [[1, 2], [1]])

    def test_snapshots(self):
        job = ["stencil in.npy --preset heat --steps 4 --every 2 -o a.npy", f"stencil a.000002.npy {HEAT}"]
        self.assertEqual([self.ran(job), self.ran(job)], [[1, 2], []])
        (self.folder / "a.000004.npy").unlink()
        self.assertEqual(self.ran(job), [1, 2])

    def test_a_scratch_file_is_made_again_when_it_is_needed(self):
        job = [
            line
            for n in (1, 2)
            for line in (f"fill --shape 4 --value {n} -o t.npy", f"stencil t.npy {HEAT} -o {n}.npy")
        ]
        self.assertEqual([self.ran(job), self.ran(job)], [[1, 2, 3, 4], []])
        expected = self.arrays()
        for name, lines in (("2.npy", [4]), ("1.npy", [1, 2, 3, 4])):
            (self.folder / name).unlink()
            self.assertEqual((self.ran(job), self.arrays()), (lines, expected))

    def test_a_torn_last_line(self):
        self.ran(self.JOB)
        whole = (self.folder / "r.jsonl").read_bytes()
        for cut, lines in ((1, []), (2, [3]), (4, [3]), (30, [3]), (len(whole) - 5, [1, 2, 3])):
            self.write("r.jsonl", whole[:-cut])
            self.assertEqual(self.ran(self.JOB), lines)
            self.assertEqual(sum(record["status"] == "ok" for record in self.records()), 3)


@cpu_only
class Originals(ResumeCase):
    """Jobs that overwrite a file which they did not make."""

    def setUp(self):
        super().setUp()
        self.write_field("u.npy")

    def test_a_step_in_place_is_never_taken_twice(self):
        (self.folder / "u.npy").chmod(0o640)
        self.assertEqual([self.ran([IN_PLACE] * count) for count in (1, 1, 3, 3)], [[1], [], [2, 3], []])
        self.assertEqual((self.folder / "u.npy").stat().st_mode & 0o777, 0o640)
        expected = self.arrays()
        self.write_field("u.npy")
        self.assertEqual((self.ran([IN_PLACE] * 3), self.arrays()), ([1, 2, 3], expected))
        self.write_field("u.npy", 1)
        self.assertEqual(self.ran([IN_PLACE] * 3), [1, 2, 3])

    def test_a_kill_between_the_record_and_the_rename(self):
        self.ran([IN_PLACE])
        before = self.arrays()
        self.ran([IN_PLACE] * 2)
        expected = self.arrays()
        self.write("u.npy", before["u.npy"])
        self.assertEqual((self.ran([IN_PLACE] * 2), self.arrays()), ([2], expected))

    def test_a_line_that_might_have_written_the_input_but_did_not(self):
        self.write("g", chain(5))
        batch = "bfs g --random-sources 2 -o u.npy"
        converges = "stencil --shape 4 --preset heat --tol 9 --steps 1000 --every 1000 -o v.npy"
        for first, name in ((batch, "u.npy"), (converges, "v.001000.npy")):
            for output in ("w.npy", name):
                self.write("r.jsonl", "")
                self.write_field(name)
                job = [first, f"stencil {name} {HEAT} -o {output}"]
                self.assertEqual([self.ran(job), self.ran(job)], [[1, 2], []], job)

    def test_what_a_batch_or_a_snapshot_made_is_no_original(self):
        self.write("g", chain(5))
        self.write("s", "1 2")
        batch = "bfs g --each-source s -o d.npy"
        snapshots = f"stencil u.npy {HEAT} --tol 0 --every 1 -o d.npy"
        for first, name in ((batch, "d.1.npy"), (snapshots, "d.000001.npy")):
            self.write("r.jsonl", "")
            self.write_field(name)
            job = [first, f"stencil {name} {HEAT} -o {name}"]
            self.assertEqual([self.ran(job[:1]), self.ran(job), self.ran(job)], [[1], [2], []])
            expected = self.arrays()
            self.assertEqual((self.ran([first + " --verify", job[1]]), self.arrays()), ([1, 2], expected))

    def test_a_kill_among_snapshots_that_replace_an_earlier_lines(self):
        job = ["stencil u.npy --preset heat --steps 4 --every 2 -o u.npy"] * 2
        self.run_job(job)
        expected = self.arrays()
        self.write_field("u.npy")
        self.ran(job[:1])
        self.write("u.000002.npy", expected["u.000002.npy"])
        self.refuses([job[0], job[1] + " --tol 0"])
        self.assertEqual((self.ran(job), self.ran(job), self.arrays()), ([2], [], expected))

    def refuses(self, job):
        before = self.arrays()
        self.write_job(job)
        self.refused(f"run jobs {RESUME}", "u.", "without --resume")
        self.assertEqual(self.arrays(), before)

    def test_a_lost_original_is_refused(self):
        self.ran([IN_PLACE])
        self.refuses([IN_PLACE + " --boundary wrap"])
        job = [f"stencil u.npy {HEAT} -o v.npy", "fill --shape 4 -o u.npy"]
        self.run_job(job, "--results r.jsonl")
        self.assertEqual(self.ran(job), [])
        (self.folder / "v.npy").unlink()
        self.refuses(job)

    def test_a_lost_record_is_refused(self):
        self.ran([IN_PLACE] * 2)
        self.drop_last_record()
        self.refuses([IN_PLACE] * 2)
        self.write("r.jsonl", "")
        self.ran([IN_PLACE])
        self.cut_results(-40)
        self.refuses([IN_PLACE])

    def test_another_lines_snapshots_over_the_input_are_refused_unless_recorded(self):
        self.write_field("u.000001.npy")
        job = [f"stencil u.000001.npy {HEAT} -o v.npy", f"stencil v.npy {HEAT} --every 1 -o u.npy"]
        self.assertEqual([self.ran(job), self.ran(job)], [[1, 2], []])
        for _ in range(3):
            self.drop_last_record()
        self.refuses(job)


class FromSnapshots(ResumeCase):
    LINE = "stencil in.npy --preset heat --steps 50 --every 10 -o u.npy"

    def setUp(self):
        super().setUp()
        self.write_field("in.npy")

    def clear(self):
        for path in [*self.folder.glob("u.*"), *self.folder.glob(".yoke*"), *self.folder.glob("r.jsonl")]:
            path.unlink()

    def unbroken(self, job, **more):
        record = self.objects(job, "--results r.jsonl --devices cpu", **more)[0]
        expected = self.outcome(record)
        self.clear()
        return expected

    def outcome(self, record):
        fields = ("status", "steps", "checksum", "converged", "residual", "non_finite", "verified", "done")
        files = [name for name in self.files() if name != "r.jsonl"]
        return [record.get(field) for field in fields], files, self.arrays()

    def break_at(self, step, job):
        """The run fails there, since a folder has the snapshot's name."""
        obstacle = self.folder / f"u.{step:06}.npy"
        obstacle.mkdir()
        self.run_job(job, RESUME, code=1)
        obstacle.rmdir()

    def resume(self, job, options=RESUME, **more):
        """The step that the first line went on from, and its outcome."""
        done = self.run_job(job, f"{options} --json", **more)
        step = re.search(r"jobs:1: going on from \S+ after step (\d+)", done.stderr)
        return int(step[1]) if step else 0, self.outcome(json.loads(done.stdout.splitlines()[0]))

    def test_a_killed_stencil_goes_on_from_its_newest_snapshot(self):
        """The run cannot get past the pipe, so it is killed while it writes the fourth snapshot."""
        job = [self.LINE + " --first-step 5 --boundary wrap"]
        expected = self.unbroken(job)
        os.mkfifo(self.folder / "u.000040.npy")
        process = self.start(f"run jobs {RESUME} --devices {THREE}")
        while process.poll() is None and "u.000030.npy" not in self.files():
            time.sleep(0.001)
        process.kill()
        self.assertEqual(process.wait(), -9)
        (self.folder / "u.000040.npy").unlink()
        written = (self.folder / "u.000030.npy").stat().st_mtime_ns
        self.assertEqual(self.resume(job), (30, expected))
        self.assertEqual((self.folder / "u.000030.npy").stat().st_mtime_ns, written)
        self.assertEqual(self.ran(job), [])

    @cpu_only
    def test_twice_broken_and_with_other_options(self):
        for line, step in (
            (self.LINE, 40),
            (self.LINE + " --tol 0", 40),
            (self.LINE.replace("in.npy", "--shape 9x9 --init random --dtype f64"), 40),
            (self.LINE + " --verify", 0),
        ):
            self.clear()
            expected = self.unbroken([line])
            self.break_at(20, [line])
            self.break_at(50, [line])
            self.assertEqual(self.resume([line]), (step, expected), line)

    @cpu_only
    def test_the_picture_of_the_newest_snapshot_is_made_if_it_is_missing(self):
        job = [self.LINE + " --png u.png"]
        self.write_job(job)
        if self.start("run jobs --dry-run").wait() != 0:
            self.skipTest("needs libpng")
        expected = self.unbroken(job)
        self.break_at(40, job)
        (self.folder / "u.000030.png").unlink()
        self.assertEqual(self.resume(job), (30, expected))

    @cpu_only
    def test_a_run_that_was_broken_after_its_last_step(self):
        for options, step in (
            ("--steps 200", 200),
            ("--steps 200 --tol 0", 100),
            ("--steps 900 --tol 1e-3", 100),
        ):
            job = [f"stencil in.npy --preset heat {options} --every 100 -o u.npy"]
            self.clear()
            expected = self.unbroken(job)
            last = self.folder / f"u.{expected[0][1]:06}.npy"
            self.break_at(expected[0][1], job)
            last.write_bytes(expected[2][last.name])
            self.assertEqual(self.resume(job), (expected[0][1] - 200 + step, expected), options)

    @cpu_only
    def test_a_snapshot_that_is_cut_short_or_anothers_is_passed_over(self):
        job = [self.LINE]
        expected = self.unbroken(job)
        whole = expected[2]["u.000030.npy"]
        for name, content, step in (
            ("u.000030.npy", whole[:-1], 20),
            ("u.000030.npy", whole.replace(b"(12, 12)", b"(6,  24)"), 20),
            ("u.000040.npy", whole, 30),
            ("u.000050.npy", whole, 30),
            ("u.000020.npy", whole, 10),
            ("u.000010.npy", whole, 0),
        ):
            self.clear()
            self.break_at(40, job)
            self.write(name, content)
            self.assertEqual(self.resume(job), (step, expected), name)

    @cpu_only
    def test_nothing_is_taken_from_another_line_input_or_run(self):
        job = [self.LINE + " --forcing f.npy"]
        self.write_field("f.npy")
        expected = self.unbroken(job)
        self.break_at(40, [job[0] + " --boundary wrap"])
        self.assertEqual(self.resume(job), (0, expected))
        for name in ("in.npy", "f.npy"):
            self.clear()
            self.write_field(name, 1)
            self.break_at(40, job)
            self.write_field(name)
            self.assertEqual(self.resume(job), (0, expected), name)
        self.clear()
        self.break_at(40, job)
        self.run_yoke(self.LINE)
        self.assertEqual(self.resume(job), (0, expected))
        self.clear()
        self.break_at(40, job)
        self.assertEqual(self.resume(job, "--results r.jsonl"), (0, expected))

    @cpu_only
    def test_an_old_snapshot_may_be_deleted_unless_a_line_needs_it(self):
        for more, step in (([], 30), ([f"stencil u.000020.npy {HEAT}"], 10)):
            job = [self.LINE, *more]
            self.clear()
            expected = self.unbroken(job)
            self.break_at(40, job)
            (self.folder / "u.000020.npy").unlink()
            self.assertEqual((self.resume(job)[0], self.arrays()["u.npy"]), (step, expected[2]["u.npy"]))
            self.assertEqual(self.ran(job), [])


class Kills(ResumeCase):
    NAMES = ("u.npy", "a.npy", "b.npy", "c.npy")

    def reset(self):
        for path in self.folder.iterdir():
            path.unlink()
        self.write_field("u.npy")

    def in_order(self, job):
        self.reset()
        self.run_job(job)
        expected = self.arrays()
        self.reset()
        self.write_job(job)
        return expected

    def test_kill_9_at_any_moment(self):
        endings = set()
        for seed in range(1, 2) if ON_GPU else range(6):
            draw = random.Random(seed)
            job = random_job(draw, 150, list(self.NAMES)) if seed % 2 else [IN_PLACE] * 150
            expected = self.in_order(job)
            options = f"{RESUME} --devices {THREE} --per-task 1"
            for _ in range(3 if ON_GPU else 12):
                results = self.folder / "r.jsonl"
                lines = results.read_bytes().splitlines() if results.exists() else []
                skips = sum(b'"ok"' in line for line in lines)
                process = self.start(f"run jobs {options}")
                self.await_records(len(lines) + min(skips, len(job) - 3) + draw.randrange(3), process)
                time.sleep(draw.random() / 1000)
                process.kill()
                endings.add(process.wait())
            self.run_yoke("run jobs", options)
            self.assertEqual(self.arrays(), expected, seed)
            self.assertEqual(self.ran(job), [])
            self.assertGreaterEqual(len(self.records()), 2 * len(job))
        self.assertEqual(endings - {0}, {-9})

    @cpu_only
    def test_any_change_ends_as_a_run_in_order_does(self):
        for seed in range(25):
            draw = random.Random(seed)
            job = random_job(draw, 8, list(self.NAMES))
            edited = list(job)
            edited.insert(draw.randrange(9), draw.choice([job[0], "fill --shape 12x12 -o a.npy"]))
            start = "fill --shape 12x12 --iota -o u.npy"
            expected = self.in_order([start, *edited])
            self.ran([start, *job][: draw.randrange(5, 10)])
            self.write_field(draw.choice(sorted(self.arrays())), 5)
            self.ran([start, *edited])
            self.assertEqual(self.arrays(), expected, seed)


if __name__ == "__main__":
    main()
