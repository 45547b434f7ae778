"""Other people's files, against results that were computed elsewhere."""

import csv
import shlex

from support import DATA, DEVICE, THREE, Case, cpu_only, main, skip_all

COPY = "--preset box --steps 0"


def expected_rows(folder):
    with open(DATA / folder / "expected.tsv") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def quoted(folder, row):
    return shlex.quote(str(DATA / folder / row["file"]))


class PublicFiles(Case):
    def expect_search(self, report, row):
        for name in ("vertices", "reached", "max_depth", "depth_sum"):
            self.assertEqual(report[name], int(row[name]), row)

    def test_graphs(self):
        rows = expected_rows("graphs")
        lines = [
            f"bfs {quoted('graphs', row)} {row['flags']} --verify --source {row['source']}" for row in rows
        ]
        for devices in (DEVICE, THREE):
            for report, row in zip(self.batch(lines, "--devices", devices), rows):
                self.expect_search(report, row)

    @cpu_only
    def test_graphs_are_recognised_without_their_names(self):
        for row in expected_rows("graphs"):
            with open(DATA / "graphs" / row["file"], "rb") as file:
                self.expect_search(
                    self.report("bfs -", row["flags"], "--source", row["source"], stdin=file), row
                )

    def test_arrays(self):
        rows = [row for row in expected_rows("arrays") if "structured" not in row["dtype"]]
        self.batch([f"stencil {quoted('arrays', row)} {COPY} -o {i}.npy" for i, row in enumerate(rows)])
        for i, row in enumerate(rows):
            shape, values = self.read_npy(f"{i}.npy")
            self.assertEqual("x".join(map(str, shape)), row["shape"])
            self.assertAlmostEqual(sum(values) / float(row["sum"]), 1, places=12)

    @cpu_only
    def test_arrays_of_records_are_refused(self):
        rows = [row for row in expected_rows("arrays") if "structured" in row["dtype"]]
        if not rows:
            self.skipTest("no such array is listed")
        for row in rows:
            self.assertIn(
                "records", self.run_yoke("stencil", DATA / "arrays" / row["file"], COPY, code=2).stderr
            )


if DATA is None:
    skip_all("YOKE_DATA_DIR is not set")
main()
