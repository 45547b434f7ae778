"""yoke closeness, yoke components, and bfs --target and --reverse, as a user meets them.

ctest: cpu=1
"""

import json
import signal
import subprocess
from pathlib import Path

from support import THREE, YOKE, Case, environment, main

# 10 -> 20 -> 30 -> 40, and 9 apart.
PATH = "10 20\n20 30\n30 40\n9 9\n"
TOWNS = 'from,to\n"Ely, Cambs",York\nYork,=Bath\nHull,Looe\n'


class GraphTasks(Case):
    def setUp(self):
        super().setUp()
        self.write("path.txt", PATH)
        self.write("towns.csv", TOWNS)

    def table(self, line):
        return self.run_yoke(line, "-o - --quiet").stdout.splitlines()

    def test_closeness_has_a_row_for_each_source_in_id_order(self):
        self.write("ids.txt", "40\n9\n20\n40\n")
        header = "vertex,reached,eccentricity,depth_sum,closeness,harmonic"
        line = "closeness path.txt --directed --each-source ids.txt"
        self.assertEqual(
            self.table(line), [header, "9,1,0,0,0,0", "20,3,2,3,0.33333333333333331,1.5", "40,1,0,0,0,0"]
        )
        self.assertEqual(
            self.table(line + " --reverse")[2:], ["20,2,1,1,0.25,1", "40,4,3,6,0.375,1.8333333333333333"]
        )
        self.assertEqual(self.report(line, "--verify")["source_count"], 3)
        self.assertEqual(self.report("closeness path.txt")["source_count"], 5)
        self.assertEqual(self.report("closeness path.txt --random-sources 2")["source_count"], 2)

    def test_components_are_known_by_their_least_vertex(self):
        self.assertEqual(
            self.table("components path.txt --directed"),
            ["vertex,component", "9,9", "10,10", "20,10", "30,10", "40,10"],
        )
        report = self.report("components path.txt --verify -o out.npy --devices", THREE)
        self.assertEqual((report["components"], report["largest"], report["verified"]), (2, 4, True))
        self.assertEqual(self.read_npy("out.npy"), ((5, 2), [9, 9, 10, 10, 20, 10, 30, 10, 40, 10]))

    def test_names_stay_text(self):
        self.assertEqual(
            self.table("components towns.csv")[1:4], ["'=Bath,'=Bath", '"Ely, Cambs",\'=Bath', "Hull,Hull"]
        )
        self.assertEqual(self.table("closeness towns.csv --raw-names")[1][:10], "=Bath,3,2,")
        report = self.report("bfs towns.csv --source =Bath --target", Path("Ely, Cambs"))
        self.assertEqual(report["path"], ["=Bath", "York", "Ely, Cambs"])

    def test_a_target_ends_the_search_and_gives_a_path(self):
        def search(options):
            report = self.report("bfs path.txt --verify", options)
            return report["path"], report["reached"]

        self.assertEqual(search("--source 10 --target 30"), ([10, 20, 30], 3))
        self.assertEqual(search(f"--source 10 --target 30 --devices {THREE}"), ([10, 20, 30], 3))
        self.assertEqual(search("--source 10,40 --target 30"), ([40, 30], 4))
        self.assertEqual(search("--source 20 --target 20"), ([20], 1))
        self.assertEqual(search("--source 10 --target 9"), (None, 4))
        self.assertEqual(search("--source 10 --target 40 --max-depth 2"), (None, 3))
        self.assertEqual(search("--source 30 --target 10 --directed"), (None, 2))
        self.assertEqual(search("--source 30 --target 10 --directed --reverse"), ([30, 20, 10], 3))
        self.assertNotIn("path", self.report("bfs path.txt"))

    def test_a_batch_on_copies_takes_a_target_and_a_reverse(self):
        self.write("ids.txt", "40\n10\n30\n")
        line = (
            f"bfs path.txt --directed --reverse --each-source ids.txt --target 20 --verify --devices {THREE}"
        )
        reports = map(json.loads, self.run_yoke(line, "--json").stdout.splitlines())
        self.assertEqual([report["path"] for report in reports], [[40, 30, 20], None, [30, 20]])

    def test_the_summaries(self):
        for line, pattern in {
            "bfs path.txt --source 10 --target 30": "path of 2 edges: 10 -> 20 -> 30\n",
            "bfs path.txt --source 10 --target 9": "no path to 9\n",
            "bfs --generate grid:1x99 --source 0 --target 98": r"6 -> 7 -> \.\.\. -> 91 -> .* 98\n",
            "bfs path.txt --directed --reverse": r"from 20 \(highest in-degree\)",
            "closeness towns.csv": "the closest is York: closeness 0.5, harmonic 2, reached 3",
            "components path.txt": r"2 components; the largest has 4 of the vertices \(80%\)",
        }.items():
            self.assertRegex(self.run_yoke(line).stdout, pattern)
        self.assertIn("--reverse changes nothing", self.run_yoke("closeness path.txt --reverse").stderr)

    def test_bad_arguments(self):
        self.refused("bfs path.txt --target 11", "--target", "no vertex 11")
        self.refused("closeness path.txt -o out.npy", "-o", ".csv")
        self.refused("closeness path.txt --random-sources 5", "only 4 vertices")
        self.refused("closeness path.txt --random-sources 1 --each-source path.txt", "--each-source")
        self.refused("components towns.csv -o out.npy", "names")
        self.refused("components path.txt -o path.txt", "path.txt")
        self.assertEqual(self.files(), ["path.txt", "towns.csv"])

    def test_job_lines_share_a_graph_in_both_directions(self):
        lines = [
            "closeness path.txt --directed --reverse",
            "closeness path.txt --directed",
            "components path.txt --directed",
        ]
        self.assertEqual(
            [report["checksum"] for report in self.batch(lines)],
            [self.report(line)["checksum"] for line in lines],
        )

    def test_a_wrong_result_exits_3_and_is_not_written(self):
        for task in ("closeness --generate kron:7", "closeness --generate grid:1x99", "components path.txt"):
            done = self.run_yoke(task, "--verify -o out.csv", code=3, env={"YOKE_CHECK": "flip-bit"})
            self.assertIn("WRONG", done.stdout)
            self.assertNotIn("out.csv", self.files())

    def test_a_long_run_shows_progress_and_obeys_ctrl_c(self):
        line = [YOKE, "closeness", "--generate", "grid:1000x1000", "-o", "out.csv"]
        with subprocess.Popen(
            line,
            cwd=self.folder,
            env=environment(OMP_NUM_THREADS="1"),
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as running:
            self.addCleanup(running.kill)
            self.assertTrue(any("searches" in line for line in running.stderr))
            running.send_signal(signal.SIGINT)
            self.assertEqual(running.wait(60), -signal.SIGINT)
        self.assertEqual(self.files(), ["path.txt", "towns.csv"])


main()
