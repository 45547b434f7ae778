"""yoke bfs: sources, batches and output."""

import json

from support import THREE, Case, main

PATH = "# a path, with 9 apart\n10 20\n20 30\n30 40\n9 9\n"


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

    def test_the_report_adds_up(self):
        report = self.report("bfs path.txt --source 10,40 --verify")
        expected = {"vertices": 5, "edges": 3, "input_edges": 4, "directed": False, "sources": [10, 40]}
        expected.update(reached=4, max_depth=1, depth_sum=2, level_sizes=[2, 2])
        self.assertEqual({name: report[name] for name in expected}, expected)

    def test_the_default_source_and_the_direction_are_named(self):
        self.assertRegex(
            self.run_yoke("bfs path.txt").stdout, r"(?s)undirected \(the default.*from 20 \(highest"
        )
        self.assertRegex(
            self.run_yoke("bfs path.txt --directed").stdout, r"(?s) directed \(as asked.*from 10 "
        )

    def test_a_depth_limit(self):
        self.assertEqual(self.report("bfs path.txt --source 10 --max-depth 0 --verify")["level_sizes"], [1])
        self.assertEqual(self.report("bfs path.txt --source 10 --max-depth 2 --verify")["reached"], 3)

    def test_an_isolated_source_reaches_itself_and_an_absent_one_is_refused(self):
        self.assertEqual(self.report("bfs path.txt --source 9 --verify")["reached"], 1)
        self.refused("bfs path.txt --source 11", "--source", "no vertex 11")
        self.refused("bfs path.txt --source 1x", "--source")

    def test_a_batch_prints_and_writes_a_result_per_source(self):
        self.write("ids.txt", "# sources\n40\n9\n")
        lines = self.run_yoke("bfs path.txt --each-source ids.txt --json -o out.csv").stdout.splitlines()
        self.assertEqual(
            [(r["sources"], r["reached"]) for r in map(json.loads, lines)], [([40], 4), ([9], 1)]
        )
        self.assertEqual(self.files(), ["ids.txt", "out.40.csv", "out.9.csv", "path.txt"])

    def test_random_sources_follow_the_seed_and_not_the_devices(self):
        def drawn(options):
            lines = self.run_yoke("bfs --generate grid:30x30 --random-sources 5 --json", options).stdout
            return [(r["sources"], r["checksum"]) for r in map(json.loads, lines.splitlines())]

        self.assertEqual(len(drawn("--seed 1")), 5)
        self.assertEqual(drawn("--seed 1"), drawn(f"--seed 1 --devices {THREE}"))
        self.assertNotEqual(drawn("--seed 1"), drawn("--seed 2"))


main()
