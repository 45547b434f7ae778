"""yoke run: the job file's syntax, the order of its lines, failures, and what is shown."""

import fcntl
import json
import os
import pty
import random
import re
import signal
import struct
import subprocess
import termios
from functools import partial

from run_support import ENDLESS, HEAT, JobCase, chain, random_job
from support import DEVICE, THREE, cpu_only, environment, main


@cpu_only
class Syntax(JobCase):
    def test_quotes_and_comments_are_a_shells_and_nothing_else_is(self):
        names = {
            "'a b.npy'": "a b.npy",
            '"it\'s \\"#1\\".npy"': 'it\'s "#1".npy',
            "c\\ d#e.npy  # a comment's end": "c d#e.npy",
            "$(touch${IFS}x);`y`>z|*": "$(touch${IFS}x);`y`>z|*",
            "'é'\"\\n\"": "é\\n",
        }
        records = self.objects([f"fill --shape 2 -o {name}" for name in names])
        self.assertEqual(self.files(), sorted(["jobs", *names.values()]))
        again = self.objects([record["command"] for record in records])
        self.assertEqual([r["command"] for r in again], [r["command"] for r in records])
        self.assertEqual(self.files(), sorted(["jobs", *names.values()]))

    def test_files_from_any_editor(self):
        self.write("jobs", "\ufeff# top\r\n\r\n\tyoke fill --shape 2\r\n  \nbuild/yoke fill --shape=3")
        records = map(json.loads, self.run_yoke("run jobs --json").stdout.splitlines())
        self.assertEqual([(r["line"], r["shape"]) for r in records], [(3, [2]), (5, [3])])
        self.write("jobs", "# top\rfill --shape 2\r")
        self.assertIn("line 2: fill", self.run_yoke("run jobs").stdout)
        self.assertEqual(self.run_job(["# nothing"]).stdout, "")
        self.assertEqual(self.run_yoke("run -", input="").stdout, "")
        self.write("jobs", "fill --shape 1".encode("utf-16"))
        self.refused("run jobs", "UTF-16")
        self.refused("run absent", "absent", "cannot be read")
        self.refused("run .", "cannot be read")

    def test_every_wrong_line_is_named_before_anything_runs(self):
        wrong = {
            "fill --shape 'x": "quote",
            "fill --shape 1 \\": "backslash",
            "run jobs": "not 'run'",
            "fill --help": "not a task",
            "fill --shape 0": "--shape",
            "fill --shape 4000000000x4000000000": "overflows",
            "fill --shape 1 --colour red": "--colour",
            "fill --shape 1 --devices gpu": "not 'gpu'",
            "fill --shape 1 -o -": "file name",
            "fill --shape 1 -o ./jobs": "job file",
            "fill --shape 1 -o r.jsonl": "--results",
            "stencil a.npy --preset heat": "--steps",
            "stencil a.npy --preset box --coef 1 --steps 1": "--coef",
            "stencil --shape 4x4 --preset heat --coef 1,2,3 --steps 1": "--coef",
            f"stencil --shape 4 {HEAT} --boundary constant --cval 1e300": "--cval",
            "bfs --generate kron:x": "--generate",
            "bfs absent --format gml": "--format",
            "bfs absent --separator x": "--separator",
            "bfs absent --columns 1": "--columns",
        }
        done = self.run_job(["fill --shape 1 -o made.npy", *wrong], "--results r.jsonl", code=2)
        for number, phrase in enumerate(wrong.values(), 2):
            self.assertRegex(done.stderr, f"(?m)^yoke: jobs:{number}: .*{re.escape(phrase)}")
        self.assertEqual((done.stdout, self.files()), ("", ["jobs"]))

    def test_wrong_options(self):
        self.write_job(["fill --shape 1"])
        self.refused("run", "job file")
        self.refused("run jobs --resume", "--results")
        self.refused("run jobs -o a.npy", "no option -o")
        self.refused("run jobs --per-task 0", "--per-task")
        self.refused("run jobs --per-task 2", "--per-task", "which is 1")
        self.refused("run jobs --devices x --dry-run", "--devices")
        self.refused("run jobs --results ./jobs", "job file")
        self.refused("run jobs --results absent/r", "cannot be written", code=1)

    def test_an_endless_job_is_refused(self):
        for piece, limit in (
            (b"fill --shape 4\n", "1000000 lines"),
            (b"#\r", "1000000 lines"),
            (b"no end", "256 MiB"),
            (b"\0", "not text"),
        ):
            process = self.start("run -", stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0)
            with self.assertRaises(BrokenPipeError):
                for _ in range(5000):
                    process.stdin.write(piece * 10000)
            self.assertIn(limit, process.communicate()[1].decode())
            self.assertEqual(process.returncode, 2)
        self.assertIn("line 1000000:", self.run_yoke("run -", input="\n" * 999999 + "fill --shape 1").stdout)
        self.refused("run -", "1000000 lines", input="\n" * 1000000 + "fill --shape 1")

    def test_the_runs_own_files_replace_no_other(self):
        self.write_npy("a.npy", (4,), range(4))
        self.write("edges", chain(3))
        (self.folder / "link.jsonl").symlink_to("edges")
        job = [
            "bfs edges --random-sources 2 -o d.json",
            f"stencil --shape 4 {HEAT} --every 1 -o u.json",
        ]
        self.write_job(job)
        before = {path: path.read_bytes() for path in self.folder.iterdir()}
        for option in ("--results", "--trace"):
            for name in ("a.npy", "new.npy", "jobs", "link.jsonl", "u.json", "u.000001.json", "d.2.json"):
                self.refused(f"run jobs {option} {name}", option)
            self.refused(f"run - {option} edges", option, "edges", input="fill --shape 1")
        self.assertEqual({path: path.read_bytes() for path in self.folder.iterdir()}, before)
        (self.folder / "jobs").rename(self.folder / "u.000001.json")
        self.refused("run u.000001.json", "job file itself")
        for _ in range(2):
            self.run_job(["bfs edges --random-sources 2 -o out"], "--results out.log")

    def test_the_examples_run(self):
        self.write("jobs.txt", "fill --shape 1\n")
        self.write("commands.txt", "true\n")
        examples = self.run_yoke("run --help").stdout.split("Examples:\n")[1].splitlines()
        self.assertGreaterEqual(len(examples), 3)
        for example in examples:
            self.run_yoke(example.replace("yoke ", ""))

    def test_stdin_is_the_job_or_one_input(self):
        self.assertIn("fill: 7 f32", self.run_yoke("run -", input="fill --shape 7").stdout)
        self.refused("run -", "stdin:1:", "job file itself", input="bfs -")
        records = self.objects(["bfs - --source 1", "bfs - --source 3"], input=chain(5))
        self.assertEqual([record["max_depth"] for record in records], [4, 2])
        for other in ("bfs - --directed", f"stencil - {HEAT}", "bfs g --each-source -"):
            self.assertIn("jobs:2: stdin", self.run_job(["bfs -", other], code=2).stderr)


@cpu_only
class Order(JobCase):
    def after(self, *lines):
        return [record["after"] for record in self.objects(lines, "--dry-run")]

    def test_readers_and_writers(self):
        read = f"stencil a.npy {HEAT}"
        write = "fill --shape 4 -o a.npy"
        lines = [write, read, read, "fill --shape 1", write, write, read + " -o a.npy"]
        self.assertEqual(self.after(*lines), [[], [1], [1], [], [1, 2, 3], [5], [6]])
        rows = self.run_yoke("run jobs --dry-run --results r.jsonl").stdout.splitlines()
        self.assertEqual(rows[5].split(), f"5 3 {write} # after 1, 2, 3".split())
        self.assertEqual(self.files(), ["jobs"])

    def test_every_option_that_names_a_file(self):
        field = "stencil --shape 4x4 --steps 1"
        readers = [
            "bfs x",
            "bfs g --each-source x",
            f"{field} --weights x",
            f"{field} --preset box --forcing x",
        ]
        writers = ["bfs g -o x", "bfs g --random-sources 1 -o x", "fill --shape 1 --trace x"]
        if self.has_png():
            writers.append(f"{field} --preset box --png x")
        for writer in writers:
            self.assertEqual(self.after(writer, *readers), [[], [1], [1], [1], [1]])
            self.assertEqual(self.after(*readers, writer)[-1], [1, 2, 3, 4])
        self.assertEqual(self.after(*["fill --shape 1 -o /dev/null"] * 2), [[], []])

    def has_png(self):
        self.write_job([f"stencil --shape 4x4 {HEAT} --png x"])
        return self.start("run jobs --dry-run").wait() == 0

    def test_spellings_of_one_path(self):
        (self.folder / "d").mkdir()
        (self.folder / "folder").symlink_to("d")
        (self.folder / "link").symlink_to("folder/a")
        (self.folder / "d/twice").symlink_to("../link")
        for path in ("./d//a", "d/../d/a", "folder/a", "link", "d/twice", self.folder / "d/a"):
            lines = ["fill --shape 1 -o d/a", f"bfs {path}", "bfs a", f"fill --shape 1 -o {path}"]
            self.assertEqual(self.after(*lines), [[], [1], [], [1, 2]], path)

    def test_a_link_that_leads_nowhere_yet_stands_for_its_target(self):
        (self.folder / "link").symlink_to("a")
        (self.folder / "d.1.csv").symlink_to("e.1.csv")
        self.assertEqual(self.after("fill --shape 1 -o link", "bfs a"), [[], [1]])
        batches = [f"bfs g --each-source s -o {stem}.csv" for stem in "dede"]
        self.assertEqual(self.after(*batches, "bfs d.1.csv"), [[], [1], [1, 2], [2, 3], [4]])

    def test_snapshots_and_the_outputs_of_a_batch(self):
        snapshots = "stencil --shape 4 --preset heat --steps 30 --every 10 -o u.npy"
        readers = [f"bfs u.{step}.npy" for step in ("000020", "000015", "000040", "20")]
        self.assertEqual(self.after(snapshots, *readers, snapshots), [[], [1], [], [], [], [1, 2]])
        batches = ["bfs g --each-source s -o d.csv", "bfs g --each-source s -o e"]
        readers = ["bfs d.7.csv", "bfs d.a.b.csv", "bfs dd.7.csv", "bfs e.7"]
        self.assertEqual(self.after(*batches, *readers), [[], [], [1], [1], [], [2]])

    def test_a_file_waits_for_the_right_ones_of_many_writers(self):
        """Whatever two lines may touch in common, the later one waits for the earlier, directly or not."""
        draw = random.Random(2)
        lines, touched = [], []
        for _ in range(300):
            first, steps, every = draw.randrange(30), draw.randrange(12), draw.randrange(1, 6)
            kind = draw.random()
            if kind < 0.5:
                lines.append(f"bfs u.{first + 1:06}.npy")
                touched.append({first + 1})
            elif kind < 0.53:
                lines.append("bfs g --each-source s -o u.npy")
                touched.append({"u", *range(50)})
            else:
                options = f"--first-step {first} --steps {steps} --every {every}" + " --tol 1" * (kind > 0.8)
                lines.append(f"stencil --shape 4 --preset heat {options} -o u.npy")
                touched.append({"u", *(s for s in range(first + 1, first + steps + 1) if s % every == 0)})
        found, expected = [], []
        for own, after in zip(touched, self.after(*lines)):
            found.append(set().union(*({n - 1} | found[n - 1] for n in after)))
            clashes = [i for i in range(len(expected)) if own & touched[i] and "u" in own | touched[i]]
            expected.append(set().union(*({i} | expected[i] for i in clashes)))
        self.assertEqual(found, expected)

    def test_planning_takes_memory_in_step_with_the_lines(self):
        count = 10000
        batches = ["bfs g --each-source s -o d.csv"] * count + [f"bfs d.{i}.csv" for i in range(count)]
        snapshots = [
            f"stencil --shape 4 --preset heat --steps {count + i} --every 1 -o u.npy" for i in range(count)
        ]
        self.write_job(batches + snapshots + [f"bfs u.{i + 1:06}.npy" for i in range(count)])
        _, status, usage = os.wait4(self.start("run jobs --dry-run").pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss, 1 << 20)  # KiB, with room for the sanitizers

    def test_a_long_job(self):
        lines = [f"stencil {i}.npy {HEAT} --forcing f.npy -o {i + 1}.npy" for i in range(20000)]
        last = self.objects([*lines, "fill --shape 1 -o f.npy"], "--dry-run")[-1]
        self.assertEqual((last["wave"], len(last["after"])), (20001, 20000))


class OneByOne(JobCase):
    def test_groups_give_what_the_commands_give_one_by_one(self):
        job = random_job(random.Random(1), 40, [f"{n}.npy" for n in "abcde"])
        job.insert(0, "fill --shape 12x12 --iota -o a.npy")
        checksums = [self.report(line, "--devices cpu")["checksum"] for line in job]
        expected = self.arrays()
        for options in ("", "--per-task 1 --results r.jsonl", "--per-task 2"):
            for name in expected:
                (self.folder / name).unlink()
            records = self.objects(job, f"--devices {THREE},{DEVICE} {options}")
            self.assertEqual([record["checksum"] for record in records], checksums)
            self.assertEqual(self.arrays(), expected)


class Failures(JobCase):
    JOB = (
        "fill --shape 4 -o a.npy",
        f"stencil absent.npy {HEAT} -o b.npy",
        f"stencil b.npy {HEAT} -o c.npy",
        f"stencil c.npy {HEAT}",
        f"stencil a.npy {HEAT} -o d.npy",
    )

    @cpu_only
    def test_a_failure_stops_new_tasks(self):
        done = self.run_job(self.JOB, "--results r.jsonl --quiet", code=2)
        self.assertRegex(done.stderr, r"^yoke: jobs:2: absent.npy: .*\n$")
        self.assertEqual([r["status"] for r in self.records()], ["ok", "failed"] + ["skipped"] * 3)
        self.assertEqual((self.records()[1]["exit_code"], self.records()[1]["task"]), (2, "stencil"))
        self.assertIn("absent.npy", self.records()[1]["error"])
        self.assertEqual(list(self.arrays()), ["a.npy"])

    @cpu_only
    def test_keep_going_skips_only_what_depends_on_it(self):
        self.write_npy("b.npy", (4,), range(4))
        for options in ("", f"--devices {THREE} --per-task 1"):
            records = self.objects(self.JOB, f"--keep-going {options}", code=2)
            self.assertEqual([r["status"] for r in records], ["ok", "failed", "skipped", "skipped", "ok"])
            self.assertIn("line 2", records[3]["reason"])
            self.assertNotIn("c.npy", self.files())

    def test_a_wrong_result_is_recorded(self):
        job = ["fill --shape 64 --verify -o a.npy"]
        (record,) = self.objects(job, code=3, env={"YOKE_CHECK": "flip-bit"})
        self.assertEqual((record["status"], record["verified"]), ("failed", False))
        self.assertEqual(self.arrays(), {})

    def test_a_failed_device_gets_no_more_tasks(self):
        job = ["fill --shape 64"] * 60
        done = self.run_job(job, "--keep-going --results r.jsonl", code=1, env={"YOKE_CHECK": "fail=0:200"})
        self.assertRegex(" ".join(r["status"] for r in self.records()), "^(ok )+failed( skipped)+$")
        self.assertEqual(done.stderr.count("injected"), 1, done.stderr)

    def test_a_signal_stops_the_running_task(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            self.write_job(["fill --shape 1", ENDLESS + " -o a.npy", "fill --shape 2"])
            process = self.start(
                "run jobs --results r.jsonl", preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)
            )
            self.await_records(1, process)
            self.refused("run jobs --results r.jsonl --resume", "another run", code=1)
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assertRegex(" ".join(r["status"] for r in self.records()), "^ok (failed|skipped) skipped$")
            self.assertEqual(self.arrays(), {})
            (self.folder / "r.jsonl").unlink()

    @cpu_only
    def test_a_second_signal_ends_a_task_that_is_stuck(self):
        os.mkfifo(self.folder / "pipe")
        self.write_job(["bfs pipe"])
        process = self.start("run jobs", stderr=subprocess.PIPE)
        with open(self.folder / "pipe", "w"), process.stderr:
            process.terminate()
            self.assertTrue(any(b"stopping" in line for line in process.stderr))
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)


class Output(JobCase):
    @cpu_only
    def test_a_line_prints_what_it_would_alone(self):
        unstable = "stencil --shape 4 --preset heat --coef 0.9 --steps 1"
        done = self.run_job(["fill --shape 5 --json", unstable, unstable + " --quiet"])
        rows = done.stdout.splitlines()
        self.assertEqual(json.loads(rows[0]).keys(), self.report("fill --shape 5").keys())
        self.assertEqual(rows[1], f"line 2: {unstable}")
        self.assertTrue(rows[2].startswith("stencil: heat on 4 f32"))
        self.assertEqual(re.findall(r"jobs:(\d): heat is unstable", done.stderr), ["2"])
        self.assertIn("3 ok, 0 failed, 0 skipped", done.stderr)
        self.assertNotIn("\033", done.stderr)
        self.assertEqual(self.run_yoke("run jobs --quiet").stderr, "")

    @cpu_only
    def test_a_full_stdout_is_reported_once(self):
        self.write_job(["fill --shape 1"] * 2)
        with open("/dev/full", "w") as full:
            process = self.start("run jobs --quiet", stdout=full, stderr=subprocess.PIPE)
        self.assertRegex(process.communicate()[1], rb"^yoke: stdout: cannot be written: No space[^\n]*\n$")
        self.assertEqual(process.returncode, 1)

    def test_the_results_do_not_stand_in_for_a_closed_stream(self):
        self.write_job(["fill --shape 1", "bfs -"])
        for closed in range(3):
            self.write("r.jsonl", "")
            process = self.start(
                "run jobs --results r.jsonl", stdin=subprocess.DEVNULL, preexec_fn=partial(os.close, closed)
            )
            self.assertEqual(process.wait(), 2)
            self.assertEqual([r["status"] for r in self.records()], ["ok", "failed"])
            self.assertEqual("cannot be read" in self.records()[1]["error"], closed == 0)

    @cpu_only
    def test_results_that_share_a_file_with_stdout_stay_whole(self):
        self.write_job(["fill --shape 1"] * 3)
        with open(self.folder / "log", "w") as log:
            self.assertEqual(self.start("run jobs --results log", stdout=log).wait(), 0)
        rows = (self.folder / "log").read_text().splitlines()
        self.assertEqual([json.loads(row)["line"] for row in rows if "{" in row], [1, 2, 3])
        self.assertIn("line 3: fill --shape 1", rows)

    def test_timelines(self):
        self.run_job(["fill --shape 9", "bfs --generate grid:3x3 --trace own.json"], "--trace all.json")
        events = json.loads((self.folder / "all.json").read_text())["traceEvents"]
        self.assertIn("line 1: fill --shape 9", [event["name"] for event in events])
        for name in ("all.json", "own.json"):
            self.assertIn("partition 0", (self.folder / name).read_text())

    def on_terminal(self, arguments, interrupt_at=None):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
        process = self.start(arguments, stderr=theirs, env=environment(TERM="xterm"))
        os.close(theirs)
        text = ""
        try:
            while piece := os.read(ours, 4096):
                text += piece.decode(errors="replace")
                if interrupt_at and re.search(interrupt_at, text, re.S):
                    process.terminate()
                    interrupt_at = None
        except OSError:
            pass
        return text

    def test_a_terminal_shows_each_group_and_a_table(self):
        self.write_job(["fill --shape 1", ENDLESS, ENDLESS])
        busy = [f"(?=.*\n  {DEVICE} +line {number} [^\n]* stencil)" for number in (2, 3)]
        wanted = "".join(busy) + f"(?=.*\n  {DEVICE} +idle).*1 of 3 tasks"
        text = self.on_terminal(f"run jobs --per-task 1 --devices {THREE}", "^" + wanted)
        table = text.rsplit("\033[J", 1)[1].replace("\033[K", "")
        self.assertRegex(table, rf"line +status +devices +time +task\s+1 +ok +{DEVICE} .* fill --shape 1")
        self.assertRegex(table, r"3 +FAILED .* stencil")
        self.assertLess(max(len(row) for row in re.findall("([^\r\n\033]*)\033\\[K", text)), 70)

    @cpu_only
    def test_control_codes_in_a_line_do_not_reach_the_terminal(self):
        name = "w\033]0;x\a\177\x9b.txt"
        self.write(name, "1\n")
        job = [f"stencil --shape 4 --steps 1 --weights '{name}'", f"bfs 'no{name}'"]
        done = self.run_job(job, code=2)
        shown = self.on_terminal("run jobs")
        for text in (done.stdout, done.stderr, self.run_yoke("run jobs --dry-run").stdout, shown):
            self.assertIn("w?]0;x?", text)
            self.assertNotRegex(text, "\033]|[\a\177\x9b]")
        self.assertEqual(self.objects(job[:1])[0]["command"], job[0].replace("'", ""))

    @cpu_only
    def test_a_long_table_is_cut_to_the_failures_and_the_slowest(self):
        self.write_job(["fill --shape 1"] * 99 + ["bfs absent"])
        self.assertRegex(self.on_terminal("run jobs"), r"(?s)task\S*\s+100 +FAILED.*and 70 more")
        self.assertNotIn("\033", self.on_terminal("run jobs --quiet"))


if __name__ == "__main__":
    main()
