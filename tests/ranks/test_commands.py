"""The command line under mpirun."""

import csv
import gzip
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

from support import DATA, DEVICE, ON_GPU, YOKE, Case, cpu_only, environment, main, words

MPIEXEC = os.environ["YOKE_MPIEXEC"]
TWO = f"{DEVICE},{DEVICE}"
RANK_COUNTS = (2,) if ON_GPU else (1, 2, 3, 5)
SEVERAL = 2 if ON_GPU else 3
PEAK_OF = """import os, resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
os.write(1, b"%d\\n" % resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


class Ranks(Case):
    def start(self, *groups, env=None, **options):
        """Each group is a number of ranks and their arguments."""
        command = [word for n, line in groups for word in (":", "-n", str(n), YOKE, *words([line]))]
        options.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.Popen(
            [MPIEXEC, *command[1:]],
            cwd=self.folder,
            env=environment(**(env or {})),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )

    def finish(self, launcher, code=0):
        """Its stdout, and yoke's lines of its stderr."""
        self.addCleanup(launcher.kill)
        out, err = launcher.communicate(timeout=300)
        self.assertEqual(launcher.returncode, code, err)
        return out, [line for line in err.splitlines() if line.startswith("yoke: ")]

    def wide_report(self, ranks, line, **options):
        out, _ = self.finish(self.start((ranks, line + " --json"), **options))
        return json.loads(out)

    def expect_failure(self, groups, phrase, code, **options):
        out, messages = self.finish(self.start(*groups, **options), code)
        self.assertEqual(out, "")
        self.assertEqual(len(messages), 1, messages)
        self.assertIn(phrase, messages[0])

    def content(self, name):
        return (self.folder / name).read_bytes()


class Results(Ranks):
    @cpu_only
    def test_a_model_gives_one_process_s_fields_and_records(self):
        self.write("model.txt", "start u = random(); v' = u[1,0]*sin(t); u' = u - v'[-1,1]; boundary: wrap")
        self.write("cells.txt", "0 0\n20 5\n9 9\n")
        line = "evolve model.txt --shape 21x10 --steps 40 --fuse 3 --record u=cells.txt"
        self.report(line, "-o lone.npy")
        self.assertTrue(self.wide_report(SEVERAL, f"{line} --verify -o wide.npy")["verified"])
        for name in ("u", "v", "u.record"):
            self.assertEqual(self.content(f"wide.{name}.npy"), self.content(f"lone.{name}.npy"))

    def test_each_task_gives_one_process_s_result(self):
        lines = [
            "fill --shape 77x31 --random 5 --dtype i64",
            "stencil --shape 61x40 --init random --preset heat --steps 25 --boundary wrap --fuse 3",
            "bfs --generate kron:11",
        ]
        for line in lines:
            lone = self.report(line, "-o lone.npy --devices cpu")
            for ranks in RANK_COUNTS:
                wide = self.wide_report(ranks, f"{line} --devices {TWO} --verify -o wide.npy")
                self.assertEqual((wide["checksum"], wide["verified"]), (lone["checksum"], True))
                self.assertEqual(wide["devices"], [DEVICE] * 2 * ranks)
                if ranks > 1:
                    self.assertEqual(
                        [part["rank"] for part in wide["partitions"]], sorted([*range(ranks)] * 2)
                    )
                # Parents may vary.
                column = slice(1, None, 3) if wide["task"] == "bfs" else slice(None)
                self.assertEqual(self.read_npy("wide.npy")[1][column], self.read_npy("lone.npy")[1][column])
                self.assertEqual(self.files(), ["lone.npy", "wide.npy"])

    @cpu_only
    def test_closeness_and_components_give_one_process_s_tables(self):
        draw = random.Random(2)
        self.write(
            "edges.txt", "".join(f"v{draw.randrange(900)} v{draw.randrange(900)}\n" for _ in range(1100))
        )
        lines = [
            "closeness edges.txt --directed --reverse",
            "closeness --generate grid:30x40",
            "components edges.txt",
        ]
        for line in lines:
            lone = self.report(line, "-o lone.csv")
            wide = self.wide_report(SEVERAL, f"{line} --devices {TWO} --verify -o wide.csv")
            self.assertEqual((wide["checksum"], wide["verified"]), (lone["checksum"], True))
            self.assertEqual(self.content("wide.csv"), self.content("lone.csv"))

    def test_by_default_the_ranks_share_out_the_gpus(self):
        everything = {"YOKE_DEVICES": None}
        lone = self.report("fill --shape 99", env=everything)["devices"]
        out, messages = self.finish(self.start((2, "fill --shape 99 --json"), env=everything))
        self.assertEqual(json.loads(out)["devices"], lone if len(lone) > 1 else lone * 2)
        self.assertEqual(len(messages), lone == ["cpu"])

    @cpu_only
    def test_there_is_one_summary(self):
        out, messages = self.finish(self.start((SEVERAL, "fill --shape 20000000 --iota -o /dev/null")))
        self.assertEqual(out.count("checksum"), 1)
        self.assertIn(f"on {SEVERAL} ranks", out)
        self.assertEqual(["f32 rounds" in message for message in messages], [True])

    def test_fields_weights_and_snapshots_come_from_and_go_to_files(self):
        self.run_yoke("fill --shape 45x33 --random 2 -o field.npy")
        self.write("force.npy.gz", gzip.compress(self.content("field.npy")))
        self.write("weights.txt", "0 .1 0\n.2 .3 .1\n0 .25 0\n")
        line = "stencil field.npy --forcing force.npy.gz --steps 6 --every 3 --tol 0 --boundary reflect"
        lone = self.report(line, "--weights weights.txt -o lone.npy")
        with open(self.folder / "weights.txt") as weights:
            wide = self.wide_report(SEVERAL, line + " --weights - -o wide.npy --verify", stdin=weights)
        self.assertEqual((wide["checksum"], wide["residual"]), (lone["checksum"], lone["residual"]))
        for ending in ("npy", "000003.npy", "000006.npy"):
            self.assertEqual(self.content("wide." + ending), self.content("lone." + ending))

    def test_graph_files_give_the_same_table(self):
        draw = random.Random(1)
        tree = [(draw.randrange(v), v) for v in range(1, 4000)]
        draw.shuffle(tree)
        self.write("ids.txt", "".join(f"{a * 977} {b * 977}\n" for a, b in tree))
        self.write("names.csv.gz", gzip.compress("".join(f"n{a},n{b}\n" for a, b in tree).encode()))
        for name in ("ids.txt", "names.csv.gz"):
            lone = self.report("bfs", name, "--no-header -o lone.csv")
            wide = self.wide_report(SEVERAL, f"bfs {name} --no-header --verify -o wide.csv")
            for field in ("checksum", "sources", "edges", "input_edges", "level_sizes"):
                self.assertEqual(wide[field], lone[field], field)
            self.assertEqual(self.content("wide.csv"), self.content("lone.csv"))

    def test_public_graphs(self):
        if not DATA or ON_GPU:
            self.skipTest("needs YOKE_DATA_DIR, and is the same on any device")
        with open(DATA / "graphs" / "expected.tsv") as table:
            rows = list({row["file"]: row for row in csv.DictReader(table, delimiter="\t")}.values())
        for row in rows:
            line = f"bfs {DATA / 'graphs' / row['file']} {row['flags']}"
            wide = self.wide_report(2, f"{line} --source {row['source']}")
            for field in ("vertices", "reached", "max_depth", "depth_sum"):
                self.assertEqual(wide[field], int(row[field]), f"{field} of {row['file']}")

    @cpu_only
    def test_a_batch_prints_each_search_once(self):
        line = "bfs --generate kron:9 --random-sources 3 --json"
        out, _ = self.finish(self.start((SEVERAL, line + " --verify")))
        sums = [
            [json.loads(one)["checksum"] for one in text.splitlines()]
            for text in (out, self.run_yoke(line).stdout)
        ]
        self.assertEqual(sums[0], sums[1])
        self.assertEqual(len(sums[0]), 3)

    def test_graph500(self):
        lone = self.report("bench graph500 --scale 9")
        wide = self.wide_report(SEVERAL, "bench graph500 --scale 9")
        self.assertEqual((wide["checksum"], len(wide["devices"])), (lone["checksum"], SEVERAL))
        self.assertEqual(wide["results"][0]["bfs_mean_nedge"], lone["results"][0]["bfs_mean_nedge"])

    def test_each_rank_writes_its_own_timeline(self):
        self.wide_report(2, "stencil --shape 64x64 --preset heat --steps 4 --trace t.json")
        self.assertEqual(self.files(), ["t.rank0.json", "t.rank1.json"])
        for name in self.files():
            self.assertIn(
                "MPI messages", [event["name"] for event in json.loads(self.content(name))["traceEvents"]]
            )


class Memory(Ranks):
    def growth(self, ranks, line):
        """The most that any rank's peak memory passes that of a tiny task."""
        peaks = []
        for task in ("fill --shape 1", line):
            command = [MPIEXEC, "-n", str(ranks), sys.executable, "-c", PEAK_OF, YOKE, *task.split()]
            done = subprocess.run(
                command, cwd=self.folder, env=environment(), capture_output=True, text=True, check=True
            )
            peaks.append(max(int(peak) for peak in done.stdout.split()))
        return peaks[1] - peaks[0]

    def test_no_rank_holds_the_whole_array(self):
        if ON_GPU:
            self.skipTest("only on the CPU is the array in the process's memory")
        kibibytes = 6144 * 8192 * 4 // 1024
        self.assertLess(self.growth(5, "fill --shape 6144x8192 -o a.npy"), 0.6 * kibibytes)
        self.assertLess(self.growth(5, "stencil a.npy --preset heat --steps 1 -o b.npy"), 0.95 * kibibytes)


class Failures(Ranks):
    @cpu_only
    def test_other_commands_say_that_they_do_not_span_ranks(self):
        for line in ("run jobs.txt", "devices", "check", "bench --quick", "bench fill --quick"):
            self.expect_failure([(2, line)], "does not run across ranks", 2)

    @cpu_only
    def test_bad_arguments_are_reported_once(self):
        self.expect_failure([(SEVERAL, "fill --shape 0")], "--shape", 2)
        self.expect_failure([(2, "bfs --generate kron:5 --each-source -")], "stdin", 2)
        os.mkfifo(self.folder / "pipe.npy")
        self.expect_failure([(2, "fill --shape 9 -o pipe.npy")], "cannot write a pipe", 2)
        self.expect_failure([(2, "bfs --generate kron:5 --each-source pipe.npy")], "a pipe", 2)
        self.expect_failure([(2, "bfs -- -h")], "-h: cannot be read", 2)

    @cpu_only
    def test_one_rank_s_bad_arguments_end_the_others(self):
        good, bad = "bfs --generate kron:9 -o out.csv", "bfs --generate kron:9 --colour red"
        self.expect_failure([(1, good), (1, bad)], "rank 1: ", 2)
        self.expect_failure([(1, bad), (1, good)], "--colour", 2)
        self.expect_failure([(1, good), (1, good.replace("out", "absent/out"))], "absent/out.csv", 1)
        self.expect_failure([(1, good), (1, good + " --verify")], "yoke: the ranks differ", 2)
        self.assertEqual(self.files(), [])

    def test_a_rank_without_a_task_ends_the_others(self):
        if ON_GPU:
            self.skipTest("is the same on any device")
        task = (1, "fill --shape 9")
        for groups in ([(1, "--version"), task], [task, (1, "fill --help")], [task, (1, "fil")]):
            _, messages = self.finish(self.start(*groups), 2)
            self.assertIn("the same calls", "".join(messages))
        self.assertEqual(self.finish(self.start((2, "--version")))[0].count("yoke "), 2)
        script = '"$0" --version && "$0" fill --shape 9'
        out = subprocess.check_output([MPIEXEC, "-n", "2", "sh", "-c", script, YOKE], env=environment())
        self.assertIn(b"on 2 ranks", out)

    @cpu_only
    def test_a_wish_for_gpu_buffers_is_not_misread(self):
        _, messages = self.finish(self.start((2, "fill --shape 9"), env={"YOKE_MPI_BUFFERS": "yes"}), 2)
        self.assertIn("YOKE_MPI_BUFFERS is host or gpu", messages[0])

    @cpu_only
    def test_bad_input_in_the_last_rank_s_share_names_its_line(self):
        self.write(
            "bad.mtx",
            "%%MatrixMarket matrix coordinate pattern general\n9 9 900001\n" + "1 2\n" * 900000 + "1 10\n",
        )
        self.write("out.csv", "older")
        message = self.run_yoke("bfs bad.mtx", code=2).stderr.strip()[len("yoke: ") :]
        self.assertIn("900003", message)
        self.expect_failure([(SEVERAL, "bfs bad.mtx -o out.csv")], message, 2)
        self.assertEqual(self.content("out.csv"), b"older")

    def test_a_device_that_fails_on_one_rank_ends_all(self):
        line = "stencil --shape 64x64 --preset heat --steps 500 -o out.npy"
        self.expect_failure([(SEVERAL, line)], "rank 1: device", 1, env={"YOKE_CHECK": "fail=1:400"})
        self.assertEqual(self.files(), [])

    def test_a_failure_ends_ranks_that_trade_no_halos(self):
        self.write("row.txt", ".25 .5 .25\n")
        line = "stencil --shape 64x64 --weights row.txt --steps 1000000000000 --quiet"
        self.expect_failure([(2, line)], "rank 1: device", 1, env={"YOKE_CHECK": "fail=1:400"})

    def test_a_wrong_result_exits_3(self):
        launcher = self.start((2, "bfs --generate kron:8 --verify --json"), env={"YOKE_CHECK": "flip-bit"})
        out, messages = self.finish(launcher, 3)
        self.assertEqual((json.loads(out)["verified"], len(messages)), (False, 1))

    def processes(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if os.readlink(process / "exe") == YOKE and (process / "cwd").samefile(self.folder):
                    found.append(int(process.name))
            except OSError:
                continue
        return sorted(found)

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def test_a_killed_rank_ends_the_job_and_leaves_only_whole_files(self):
        self.write("out.npy", "older")
        line = "stencil --shape 600x600 --preset heat --steps 100000000 --every 1 -o out.npy"
        launcher = self.start((SEVERAL, line))
        self.addCleanup(launcher.kill)
        self.wait_for(lambda: "out.000003.npy" in self.files())
        victim = self.processes()[-1]
        self.wait_for(lambda: any(name.startswith(".") for name in self.files()))
        os.kill(victim, signal.SIGKILL)
        out, _ = launcher.communicate(timeout=120)
        self.assertNotEqual(launcher.returncode, 0)
        self.assertNotIn("checksum", out)
        self.wait_for(lambda: not self.processes())
        self.assertEqual(self.content("out.npy"), b"older")
        last = max(self.folder.glob("out.0*.npy")).name
        self.run_yoke(f"stencil --shape 600x600 --preset heat --steps {int(last[4:10])} -o lone.npy")
        self.assertEqual(self.content(last), self.content("lone.npy"))


main()
