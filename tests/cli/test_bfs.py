"""yoke bfs: sources, batches and output."""

import json

from support import THREE, Case, cpu_only, main

PATH = "# a path, with 9 apart\n10 20\n20 30\n30 40\n9 9\n"
FLIPPED = {"YOKE_CHECK": "flip-bit"}
# A third of kron:14 fits in this many bytes, and the whole does not.
SMALL_DEVICE = 5_900_000


class Search(Case):
    def setUp(self):
        super().setUp()
        self.write("path.txt", PATH)

    def test_csv_and_npy_hold_the_files_own_ids(self):
        rows = [(9, -1, -1), (10, 1, 20), (20, 0, 20), (30, 1, 20), (40, 2, 30)]
        self.run_yoke("bfs path.txt --source 20 -o out.csv --devices", THREE)
        expected = "vertex,depth,parent\n" + "".join(f"{v},{d},{p}\n" for v, d, p in rows)
        self.assertEqual((self.folder / "out.csv").read_text(), expected)
        self.run_yoke("bfs - --source 20 -o out.npy", input=PATH)
        self.assertEqual(self.read_npy("out.npy"), ((5, 3), [cell for row in rows for cell in row]))

    @cpu_only
    def test_the_report_adds_up(self):
        report = self.report("bfs path.txt --source 10,40 --verify")
        expected = {"vertices": 5, "edges": 3, "input_edges": 4, "directed": False, "sources": [10, 40]}
        expected.update(reached=4, max_depth=1, depth_sum=2, level_sizes=[2, 2])
        self.assertEqual({name: report[name] for name in expected}, expected)

    @cpu_only
    def test_the_default_source_and_the_direction_are_named(self):
        self.assertRegex(
            self.run_yoke("bfs path.txt").stdout, r"(?s)undirected \(the default.*from 20 \(highest"
        )
        self.assertRegex(
            self.run_yoke("bfs path.txt --directed").stdout, r"(?s) directed \(as asked.*from 10 "
        )

    @cpu_only
    def test_a_depth_limit(self):
        self.assertEqual(self.report("bfs path.txt --source 10 --max-depth 0 --verify")["level_sizes"], [1])
        self.assertEqual(self.report("bfs path.txt --source 10 --max-depth 2 --verify")["reached"], 3)

    @cpu_only
    def test_an_isolated_source_reaches_itself_and_an_absent_one_is_refused(self):
        self.assertEqual(self.report("bfs path.txt --source 9 --verify")["reached"], 1)
        self.refused("bfs path.txt --source 11", "--source", "no vertex 11")
        self.refused("bfs path.txt --source 1x", "--source")

    @cpu_only
    def test_a_batch_prints_and_writes_a_result_per_source(self):
        self.write("ids.txt", "# sources\n40\n9\n")
        lines = self.run_yoke("bfs path.txt --each-source ids.txt --json -o out.csv").stdout.splitlines()
        self.assertEqual(
            [(r["sources"], r["reached"]) for r in map(json.loads, lines)], [([40], 4), ([9], 1)]
        )
        self.assertEqual(self.files(), ["ids.txt", "out.40.csv", "out.9.csv", "path.txt"])

    @cpu_only
    def test_random_sources_follow_the_seed_and_not_the_devices(self):
        def drawn(options):
            lines = self.run_yoke("bfs --generate grid:30x30 --random-sources 5 --json", options).stdout
            return [(r["sources"], r["checksum"]) for r in map(json.loads, lines.splitlines())]

        self.assertEqual(len(drawn("--seed 1")), 5)
        self.assertEqual(drawn("--seed 1"), drawn(f"--seed 1 --devices {THREE}"))
        self.assertNotEqual(drawn("--seed 1"), drawn("--seed 2"))

    def test_a_batch_is_dealt_out_where_copies_fit_and_partitioned_where_not(self):
        def batch(**options):
            command = f"bfs --generate kron:14 --random-sources 4 --verify --json --devices {THREE}"
            reports = list(map(json.loads, self.run_yoke(command, **options).stdout.splitlines()))
            busy = [[i for i, p in enumerate(r["partitions"]) if p["range"][1]] for r in reports]
            return [(r["sources"], r["checksum"]) for r in reports], busy

        dealt, busy = batch()
        self.assertEqual(busy, [[0], [1], [2], [0]])
        shared, busy = batch(env={"YOKE_CHECK": f"memory={SMALL_DEVICE}"})
        self.assertEqual(busy, [[0, 1, 2]] * 4)
        self.assertEqual(dealt, shared)
        self.run_yoke(f"bfs path.txt --random-sources 3 --verify --devices {THREE}", code=3, env=FLIPPED)

    def test_the_default_uses_as_few_devices_as_hold_a_small_graph(self):
        server = {"YOKE_DEVICES": None, "YOKE_CHECK": "devices=8"}
        self.assertIn("using 1 of 8 devices", self.run_yoke("bfs path.txt", env=server).stdout)
        self.assertEqual(len(self.report("bfs path.txt --devices all", env=server)["devices"]), 8)
        self.assertEqual(
            len(self.report("bfs path.txt", env={**server, "YOKE_DEVICES": "all"})["devices"]), 8
        )
        server["YOKE_CHECK"] += ",memory=" + str(SMALL_DEVICE)
        self.assertGreater(len(self.report("bfs --generate kron:14 --verify", env=server)["devices"]), 1)

    def test_exchanges_are_counted(self):
        alone = self.report("bfs --generate grid:30x30")
        shared = self.report("bfs --generate grid:30x30 --devices", THREE)
        self.assertEqual((alone["bytes_exchanged"], alone["meetings"]), (0, 0))
        self.assertGreater(shared["bytes_exchanged"], 0)
        self.assertGreater(shared["meetings"], shared["max_depth"])

    @cpu_only
    def test_the_summary_draws_the_levels(self):
        self.assertRegex(self.run_yoke("bfs path.txt").stdout, r" 0 +1 #{20}\n +1 +2 #{40}\n +2 +1 #{20}\n")
        self.assertRegex(
            self.run_yoke("bfs --generate grid:1x100 --source 0").stdout, r" 90-98 +9 #+\n +99 +1 #"
        )


class Graph500(Case):
    def test_the_standard_fields_agree_with_each_other(self):
        lines = self.run_yoke("bench graph500 --scale 10").stdout.splitlines()
        fields = {name: float(value) for name, value in (line.split(": ") for line in lines)}
        self.assertEqual((fields["SCALE"], fields["edgefactor"], fields["NBFS"]), (10, 16, 64))
        self.assertGreater(fields["construction_time"], 0)
        for quantity in ("time", "nedge", "TEPS"):
            steps = [
                fields[f"bfs_{q}_{quantity}"]
                for q in ("min", "firstquartile", "median", "thirdquartile", "max")
            ]
            self.assertEqual(steps, sorted(steps))
        self.assertLessEqual(fields["bfs_min_TEPS"], fields["bfs_harmonic_mean_TEPS"])
        self.assertLessEqual(fields["bfs_harmonic_mean_TEPS"], fields["bfs_max_TEPS"])
        # Repeats and loops count, so nearly all of the 16 * 2^10 edges are in the giant component.
        self.assertTrue(16300 < fields["bfs_median_nedge"] <= 16384)

        report = self.report("bench graph500 --scale 10 --devices", THREE)
        self.assertIs(report["verified"], True)
        self.assertEqual(report["results"][0]["bfs_mean_nedge"], fields["bfs_mean_nedge"])

    def test_a_search_that_fails_validation_exits_3(self):
        self.refused("bench graph500 --scale 8", "the check failed", code=3, env=FLIPPED)


main()
