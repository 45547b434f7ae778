"""yoke run: exec lines, --shell and --logs."""

# ctest: cpu=3

import json
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

from run_support import HEAT, JobCase
from support import THREE, main

SIDE_BY_SIDE = f"--devices {THREE} --per-task 1"
# A child, a child in a session of its own, and an orphan in another. Each notes its id in `pids`.
FAMILY = """
sleep 1000 & echo $! >> pids
setsid sleep 1000 & echo $! >> pids
(setsid sleep 1000 & echo $! >> pids)
echo $$ >> pids
touch ready
"""


def await_true(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


class ProgramCase(JobCase):
    def read(self, name):
        return (self.folder / name).read_text()

    def await_file(self, name):
        await_true((self.folder / name).exists)

    def ran(self, lines, options="", **more):
        """The lines that --resume runs."""
        records = self.objects(lines, f"--results r.jsonl --resume {options}", **more)
        return [record["line"] for record in records if record["status"] != "skipped"]


class Lines(ProgramCase):
    def test_words_reach_no_shell(self):
        done = self.run_job(["exec -- printf '[%s]' '$(touch x)' ; * '' >y --reads -h 'a b' # no"])
        self.assertEqual(done.stdout, "[$(touch x)][;][*][][>y][--reads][-h][a b]")
        self.write("script", "touch x\n")
        (self.folder / "script").chmod(0o755)
        self.assertIn("needs a #! line", self.run_job(["exec ./script"], code=126).stderr)
        self.assertEqual(self.files(), ["jobs", "script"])

    def test_a_wrong_line_runs_nothing(self):
        for line, phrase in {
            "python3 train.py": "put exec before it",
            "exec": "needs a program",
            "exec --retries 1 --": "needs a program",
            "exec --gpus 2 true": "not --gpus",
            "exec --memory 20 true": "--memory takes a size with its unit",
            "exec --memory 99999999T true": "--memory takes",
            "exec --timeout 0 true": "--timeout takes",
            "exec --retries -1 true": "--retries takes",
            "exec --reads - true": "not '-'",
            "exec --writes jobs true": "the job file itself",
        }.items():
            self.write_job(["exec touch ran", line])
            self.refused("run jobs", "jobs:2: ", phrase)
        self.write_job(["touch ran", "echo a \\", "b"])
        self.refused("run jobs --shell", "jobs:2: it ends in a backslash")
        self.assertEqual(self.files(), ["jobs"])

    def test_shell_lines_stay_whole(self):
        lines = [
            "  echo 'a  b' | tr a-z A-Z # no\r",
            "",
            " # a comment",
            "exec echo $((1 + 2)) \\\\",
            "echo c\\ ",
        ]
        done = self.run_job(lines, "--shell --results r.jsonl")
        self.assertEqual(done.stdout, "A  B\n3 \\\nc \n")
        self.assertEqual([record["command"] for record in self.records()], [lines[0].strip(), *lines[3:]])
        self.assertEqual(self.ran(["true", *lines], "--shell"), [1])

    def test_the_environment_is_the_users_but_for_the_devices(self):
        given = {"OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": None, "GOMP_SPINCOUNT": None}
        done = self.run_job(["exec env"], "--devices cpu,cpu", env={**given, "CUDA_VISIBLE_DEVICES": "0"})
        seen = dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)
        expected = {**given, "YOKE_DEVICES": "cpu,cpu", "CUDA_VISIBLE_DEVICES": "", "YOKE_GROUP": "0"}
        self.assertEqual({name: seen.get(name) for name in expected}, expected)
        self.assertNotIn("YOKE_OUTER_OPENMP", seen)

    def test_a_program_inherits_no_input_file_or_blocked_signal(self):
        lines = ["exec cat", "exec ls /proc/self/fd", "exec grep SigBlk /proc/self/status"]
        done = self.run_job(lines, "--results r.jsonl", input="ours")
        self.assertEqual(done.stdout.split(), ["0", "1", "2", "3", "SigBlk:", "0" * 16])

    def test_each_way_to_fail_is_recorded_as_such(self):
        self.write("plain", "")
        cases = {
            "sh -c 'exit 7'": (7, "sh exited with code 7"),
            "no-such-program": (127, "no-such-program cannot be started: No such file"),
            "./plain": (126, "Permission denied"),
            "sh -c 'kill -9 $$'": (137, "killed by signal 9"),
            "--timeout 0.05 sleep 1000": (124, "timed out after 0.05 s"),
            "--writes never true": (1, "did not write never"),
            "--reads absent touch ran": (2, "--reads: absent: No such file"),
        }
        records = self.objects([f"exec {line}" for line in cases], "--keep-going", code=7)
        for record, (code, phrase) in zip(records, cases.values()):
            self.assertEqual(
                (record["task"], record["status"], record["exit_code"]), ("exec", "failed", code)
            )
            self.assertIn(phrase, record["error"])
        self.assertEqual([record.get("signal") for record in records[:5]], [None, None, None, 9, 15])
        self.assertEqual([record["line"] for record in records if record.get("timed_out")], [5])
        self.assertNotIn("ran", self.files())

    def test_retries(self):
        lines = [
            "exec sh -c 'echo >> a; [ $(wc -l < a) = 3 ]'",
            "exec --retries 1 false",
            "exec no-such-program",
            "exec --reads a --writes a sh -c 'echo >> a; false'",
        ]
        records = self.objects(lines, "--retries 5 --keep-going", code=1)
        outcomes = [(record["status"], record["attempts"]) for record in records]
        self.assertEqual(outcomes, [("ok", 3), ("failed", 2), ("failed", 1), ("failed", 1)])
        self.assertIn("its input has changed", records[3]["error"])

    def test_many_programs_use_up_nothing(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

        done = self.run_job([f"exec echo {n}" for n in range(100)], SIDE_BY_SIDE, preexec_fn=limit)
        self.assertEqual(sorted(map(int, done.stdout.split())), list(range(100)))

    def test_a_hundred_thousand_lines_are_ordered(self):
        lines = [f"exec --reads d/{n} --writes d/{n + 1} true" for n in range(100_000)]
        self.assertRegex(self.run_job(lines, "--dry-run").stdout[-100:], r"100000 100000 .* after 99999\n$")


class Endings(ProgramCase):
    def start_family(self, ending="wait", first="", options="", **more):
        self.write("family", first + FAMILY + ending)
        self.write("pids", "")
        (self.folder / "ready").unlink(missing_ok=True)
        self.write_job([f"exec {options} sh family", "exec touch next"])
        process = self.start("run jobs --results r.jsonl", **more)
        self.await_file("ready")
        return process

    def survivors(self):
        pids = self.read("pids").split()
        self.assertEqual(len(pids), 4)
        return list(filter(is_running, pids))

    def test_a_time_out_ends_even_what_ignores_it(self):
        process = self.start_family(first="trap '' TERM", options="--timeout 1")
        self.assertEqual(process.wait(), 124)
        self.assertEqual((self.survivors(), self.records()[0]["signal"]), ([], 9))

    def test_a_signal_is_passed_on_and_a_clean_exit_is_no_success(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_family(
                first=f"trap 'touch got-{number:d}; exit 0' {number:d}",
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assertEqual(self.survivors(), [])
            self.assertIn(f"got-{number:d}", self.files())
            stopped, later = self.records()[-2:]
            self.assertEqual((stopped["exit_code"], later["status"]), (128 + number, "skipped"))

    def test_nothing_outlives_a_killed_runner(self):
        process = self.start_family(first="trap '' TERM", start_new_session=True)
        os.killpg(process.pid, signal.SIGKILL)
        await_true(lambda: not self.survivors())

    def test_what_a_program_leaves_running_is_ended(self):
        process = self.start_family(ending="", stderr=subprocess.PIPE)
        self.assertIn(b"jobs:1: sh left processes running", process.communicate()[1])
        self.assertEqual((process.returncode, self.survivors()), (0, []))

    def test_the_run_outlives_a_killed_keeper(self):
        lines = ["sleep 0.2; echo $$ > pid; kill -9 $PPID; exec sleep 1000", "true"]
        self.assertEqual(self.statuses(lines, "--shell --keep-going", code=1), ["failed", "ok"])
        await_true(lambda: not is_running(int(self.read("pid"))))


class Output(ProgramCase):
    def test_large_outputs_arrive_whole(self):
        size = 4_000_000
        lines = [f"head -c {size} /dev/zero | tr '\\0' {letter} | tee /dev/stderr" for letter in "abc"]
        done = self.run_job(lines, f"--shell --quiet {SIDE_BY_SIDE}")
        for text in (done.stdout, done.stderr):
            self.assertEqual(len(text), 3 * size)
            blocks = {text[start : start + size] for start in range(0, len(text), size)}
            self.assertTrue(blocks == {letter * size for letter in "abc"})

    def test_one_group_shows_output_as_it_comes(self):
        self.write_job(["echo early; until [ -e go ]; do sleep 0.01; done; printf late"])
        process = self.start("run jobs --shell", stdout=subprocess.PIPE)
        self.assertEqual(process.stdout.readline(), b"early\n")
        self.write("go", "")
        self.assertEqual(process.communicate()[0], b"late")

    def test_our_own_lines_stay_apart(self):
        lines = ["exec printf half", "fill --shape 2 --json"]
        half, report = self.run_job(lines).stdout.splitlines()
        self.assertEqual((half, json.loads(report)["task"]), ("half", "fill"))
        for options in ("--json", "--results /proc/self/fd/1"):
            done = self.run_job(lines[:1], options)
            self.assertEqual(json.loads(done.stdout)["status"], "ok")
            self.assertIn("yoke: line 1: exec printf half\nhalf\nyoke: 1 ok", done.stderr)

    def test_logs(self):
        lines = [
            "",
            "exec sh -c 'echo a; echo b > /dev/stderr; echo c; exit 4'",
            "fill --shape 2",
            "exec true",
        ]
        self.run_job(lines, "--logs all/logs --dry-run")
        self.assertEqual(self.files(), ["jobs"])
        for _ in range(2):
            done = self.run_job(lines, "--logs all/logs --keep-going", code=4)
        self.assertIn("jobs:2: sh exited with code 4; see all/logs/2.log", done.stderr)
        self.assertEqual(self.read("all/logs/2.log"), "a\nb\nc\nyoke: sh exited with code 4\n")
        self.assertEqual(done.stdout, "line 3: fill --shape 2\n" + self.read("all/logs/3.log"))
        self.assertEqual(self.read("all/logs/4.log"), "")
        self.refused("run jobs --logs jobs", "--logs: jobs: cannot be written", code=1)
        self.write_job(["exec --reads all/logs/1.log true"])
        self.refused("run jobs --logs ./all/logs", "--logs would replace")

    def test_output_that_cannot_be_kept_fails_the_line(self):
        (self.folder / "1.log").symlink_to("/dev/full")
        done = self.run_job(["exec yes"], "--logs .", code=1)
        self.assertIn("its output cannot be kept in its log: No space left", done.stderr)
        done = self.run_job(["exec yes"], SIDE_BY_SIDE, code=1, env={"TMPDIR": "absent"})
        self.assertIn("cannot be kept in absent", done.stderr)


class Files(ProgramCase):
    def test_programs_and_tasks_wait_for_each_other_and_resume(self):
        lines = [
            "fill --shape 4x4 --random 1 -o a.npy",
            "exec --reads a.npy --reads extra --writes b.npy sh -c 'sleep 0.1; cp a.npy b.npy'",
            f"stencil b.npy {HEAT} -o c.npy",
            "exec true",
        ]
        self.write("extra", "1")
        self.assertEqual(self.ran(lines, SIDE_BY_SIDE), [1, 2, 3, 4])
        self.assertEqual(self.ran(lines), [])
        self.write("extra", "2")
        self.assertEqual(self.ran(lines), [2, 3])
        (self.folder / "b.npy").unlink()
        self.assertEqual(self.ran(lines), [2, 3])

    def test_a_failure_skips_what_waits_for_it(self):
        lines = ["exec --writes a false", "exec --reads a true", "exec true"]
        self.assertEqual(self.statuses(lines, "--keep-going", code=1), ["failed", "skipped", "ok"])

    def test_a_folder_stands_for_what_is_in_it(self):
        lines = [
            "exec --writes out/ sh -c 'mkdir -p out/deep; echo 1 > out/deep/own'",
            "fill --shape 2 -o ./out/a.npy",
            "fill --shape 2 -o out/deep/../b.npy",
            "exec --reads out --writes list sh -c 'ls out > list'",
            "exec --reads data true",
            "exec --reads data/ true",
        ]
        (self.folder / "data/inner").mkdir(parents=True)
        order = [record["after"] for record in self.objects(lines, "--dry-run")]
        self.assertEqual(order, [[], [1], [1], [1, 2, 3], [], []])
        self.assertEqual(len(self.ran(lines, SIDE_BY_SIDE)), 6)
        self.assertEqual(self.read("list").split(), ["a.npy", "b.npy", "deep"])
        self.assertEqual(self.ran(lines), [])
        self.write("data/inner/new", "")
        (self.folder / "out/a.npy").unlink()
        self.assertEqual(self.ran(lines), [2, 4, 5, 6])
        self.write("out/deep/own", "longer")
        self.assertEqual(self.ran(lines), [1, 2, 3, 4])

    def test_an_update_in_place_is_never_made_twice(self):
        lines = ["exec --reads state --writes state sh update"]
        self.write("state", "0")

        def kill_within(script):
            self.write("update", f"{script}; touch ready; sleep 1000")
            self.write_job(lines)
            process = self.start("run jobs --results r.jsonl --resume")
            self.await_file("ready")
            process.kill()
            process.wait()
            (self.folder / "ready").unlink()

        kill_within("true")
        kill_within("printf 1 >> state")
        self.write("update", "printf 1 >> state")
        self.refused("run jobs --results r.jsonl --resume", "state is read and then overwritten")
        self.write("state", "0")
        self.assertEqual((self.ran(lines), self.ran(lines)), ([1], []))
        self.assertEqual((self.read("state"), self.files()), ("01", ["jobs", "r.jsonl", "state", "update"]))


if __name__ == "__main__":
    main()
