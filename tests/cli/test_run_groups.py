"""yoke run: groups of devices, and the teams and graphs that they keep from task to task."""

import os
import threading

from run_support import JobCase, chain
from support import DEVICE, THREE, cpu_only, main

CHECKED = {"YOKE_CHECK": "seed=1"}


class Groups(JobCase):
    @cpu_only
    def test_each_task_gets_all_the_devices_or_its_groups(self):
        job = ["fill --shape 9", "bfs --generate grid:3x3"]
        for options, size in (("", 3), ("--per-task 1", 1), ("--per-task 2", 2), ("--per-task 3", 3)):
            records = self.objects(job, options, env={"YOKE_DEVICES": THREE})
            self.assertEqual([record["devices"] for record in records], [[DEVICE] * size] * 2)
        self.assertIn("1 of the 3 devices idle", self.run_job(job, f"--devices {THREE} --per-task 2").stderr)

    def test_groups_run_side_by_side(self):
        """The first line cannot end until the second has."""
        os.mkfifo(self.folder / "pipe")
        self.write_job(["bfs pipe", "fill --shape 1"])
        process = self.start(f"run jobs --devices {THREE} --per-task 1 --results r.jsonl")
        self.await_records(1, process)
        self.write("pipe", chain(3))
        self.assertEqual(process.wait(), 0)
        self.assertEqual([record["line"] for record in self.records()], [2, 1])

    @cpu_only
    def test_cpu_groups_share_the_cores(self):
        done = self.run_job(
            ["fill --shape 1"], "--devices cpu,cpu,cpu --per-task 1", env={"OMP_NUM_THREADS": "6"}
        )
        self.assertIn("cpu (2 threads)", done.stdout)

    def test_a_line_may_choose_its_own_team(self):
        search = "bfs --generate grid:9x9 --verify"
        job = [search, f"{search} --devices {THREE}", f"{search} --devices {THREE} --force-staging"]
        records = self.objects([*job, f"{search} --devices cpu", *job], env=CHECKED)
        self.assertEqual([len(record["devices"]) for record in records], [1, 3, 3, 1, 1, 3, 3])
        self.assertEqual(records[3]["devices"], ["cpu"])
        self.assertEqual(len({record["checksum"] for record in records}), 1)


class Graphs(JobCase):
    def test_a_graph_is_read_once_and_built_once(self):
        self.write("g", chain(50))
        job = [f"bfs {name} --source {source} --verify" for source in range(1, 11) for name in ("g", "./g")]
        job.insert(5, "bfs --generate kron:4")
        for options in ("", f"--devices {THREE} --per-task 1"):
            records = self.objects(job, options, env=CHECKED)
            del records[5]
            self.assertEqual([r["max_depth"] for r in records], [49 - i // 2 for i in range(20)])
            self.assertEqual(sum(record["seconds"]["load"] > 0 for record in records), 1)
        self.run_job(job[:5], "--trace t.json")
        builds = (self.folder / "t.json").read_text().count('"name":"sort arcs')
        self.run_job(job[:1], "--trace t.json")
        self.assertEqual(builds, (self.folder / "t.json").read_text().count('"name":"sort arcs'))
        self.assertGreater(builds, 0)

    def test_groups_share_a_graph_from_a_pipe(self):
        os.mkfifo(self.folder / "pipe")
        threading.Thread(target=self.write, args=("pipe", chain(9)), daemon=True).start()
        records = self.objects(["bfs pipe --source 1"] * 6, f"--devices {THREE} --per-task 1")
        self.assertEqual([record["reached"] for record in records], [9] * 6)

    @cpu_only
    def test_other_options_make_another_graph(self):
        self.write("g", "1 2 3\n2 3 4\n")
        job = [f"bfs g --source 3 {options}" for options in ("", "--directed", "--columns 1,3", "--header")]
        job += [f"bfs --generate uniform:99,99 --seed {seed}" for seed in (1, 2)]
        alone = [self.report(line)["checksum"] for line in job]
        self.assertEqual([record["checksum"] for record in self.objects(job * 2)], alone * 2)

    @cpu_only
    def test_a_rewritten_graph_is_read_again(self):
        self.write("g.csv", chain(3))
        search = "bfs g.csv --columns 1,2"
        job = [
            search,
            "bfs --generate grid:1x7 -o ./g.csv",
            search,
            "bfs --generate grid:1x9 -o g.csv",
            search,
        ]
        records = self.objects(job, f"--devices {THREE} --per-task 1")
        self.assertEqual([record["vertices"] for record in records[::2]], [3, 7, 9])

    @cpu_only
    def test_a_graph_that_changes_during_the_run_is_read_again(self):
        os.mkfifo(self.folder / "pipe")
        self.write("g", chain(3))
        self.write_job(["bfs g", "bfs pipe", "bfs g", "bfs late"])
        process = self.start("run jobs --results r.jsonl")
        self.await_records(1, process)
        self.write("g", chain(5))
        self.write("late", chain(6))
        self.write("pipe", chain(4))
        self.assertEqual(process.wait(), 0)
        self.assertEqual([record["vertices"] for record in self.records()], [3, 4, 5, 6])

    def test_more_graphs_than_a_group_keeps(self):
        job = [f"bfs --generate grid:1x{length}" for length in range(2, 22)] * 2
        self.assertEqual([r["reached"] for r in self.objects(job, env=CHECKED)], [*range(2, 22)] * 2)

    def test_a_kept_graph_gives_way(self):
        """The fill fits on the device, but not beside the graph."""
        tight = {"YOKE_CHECK": "memory=4000000"}
        search = "bfs --generate grid:100x100"
        job = [search, "fill --shape 980000", search]
        self.assertEqual(self.statuses(job, env=tight), ["ok"] * 3)
        job[1] = "fill --shape 1100000"
        self.assertEqual(self.statuses(job, "--keep-going", env=tight, code=1), ["ok", "failed", "ok"])


if __name__ == "__main__":
    main()
