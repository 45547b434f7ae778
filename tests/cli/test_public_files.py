"""Other people's files, against results that were computed elsewhere."""

import csv

from support import DATA, DEVICE, THREE, Case, main, skip_all


def expected_rows(folder):
    with open(DATA / folder / "expected.tsv") as table:
        return list(csv.DictReader(table, delimiter="\t"))


class PublicFiles(Case):
    def test_graphs(self):
        for row in expected_rows("graphs"):
            path = DATA / "graphs" / row["file"]
            for devices in (DEVICE, THREE):
                report = self.report(
                    "bfs", path, row["flags"], "--verify --source", row["source"], "--devices", devices
                )
                for name in ("vertices", "reached", "max_depth", "depth_sum"):
                    self.assertEqual(report[name], int(row[name]), row)

    def test_graphs_are_recognised_without_their_names(self):
        for row in expected_rows("graphs"):
            with open(DATA / "graphs" / row["file"], "rb") as file:
                report = self.report("bfs -", row["flags"], "--source", row["source"], stdin=file)
            for name in ("vertices", "reached", "max_depth", "depth_sum"):
                self.assertEqual(report[name], int(row[name]), row)

    def test_arrays(self):
        for row in expected_rows("arrays"):
            command = ("stencil", DATA / "arrays" / row["file"], "--preset box --steps 0 -o out.npy")
            if "structured" in row["dtype"]:
                self.assertIn("records", self.run_yoke(*command, code=2).stderr)
                continue
            self.run_yoke(*command)
            shape, values = self.read_npy("out.npy")
            self.assertEqual("x".join(map(str, shape)), row["shape"])
            self.assertAlmostEqual(sum(values) / float(row["sum"]), 1, places=12)


if DATA is None:
    skip_all("YOKE_DATA_DIR is not set")
main()
