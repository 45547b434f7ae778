"""--trace: the file's format, its rows, and how it is written."""

import json
import os
import resource
import threading
from collections import defaultdict
from decimal import Decimal

from support import DEVICE, ON_GPU, THREE, Case, cpu_only, main

TWO = f"{DEVICE},{DEVICE}"
FILL = "fill --shape 100"
STENCIL = "stencil --shape 64x100 --init random --preset heat --steps 20 --fuse 1"


def group(partition):
    return f"GPU {DEVICE}, partition {partition}" if ON_GPU else f"CPU, partition {partition}"


class Timelines(Case):
    def rows(self, name="t.json"):
        """The spans of each (group, row) in the order shown, checked for what viewers need."""
        text = (self.folder / name).read_text(encoding="utf-8")
        events = json.loads(text, parse_float=Decimal)["traceEvents"]
        facts, spans = {}, defaultdict(list)
        for event in events:
            if event["ph"] == "M":
                key = event["name"], event["pid" if event["name"].startswith("process") else "tid"]
                self.assertNotIn(key, facts)
                [facts[key]] = event["args"].values()
            else:
                self.assertEqual(event["ph"], "X")
                spans[event["pid"], event["tid"]].append(event)
        rows = {}
        order = {
            ids: (facts["process_sort_index", ids[0]], facts["thread_sort_index", ids[1]]) for ids in spans
        }
        for pid, tid in sorted(spans, key=order.get):
            row = sorted(spans[pid, tid], key=lambda span: (span["ts"], -span["dur"]))
            self.check_nesting(row)
            rows[facts["process_name", pid], facts["thread_name", tid]] = row
        self.assertEqual(len(rows), len(spans))
        return rows

    def check_nesting(self, row):
        ends = []
        for span in row:
            self.assertGreaterEqual(span["dur"], 0)
            ends = [end for end in ends if end > span["ts"]]
            ends.append(span["ts"] + span["dur"])
            self.assertEqual(ends[-1], min(ends), span)

    def details(self, row, name):
        return [span["args"] for span in row if span["name"] == name]

    def test_a_stencil_has_a_row_for_each_partition_and_stream(self):
        traced = self.report(STENCIL, "--trace t.json --force-host-route --devices", TWO)
        self.assertEqual(traced["checksum"], self.report(STENCIL)["checksum"])
        self.assertEqual(self.files(), ["t.json"])
        rows = self.rows()
        lanes = ["host thread", "main stream", "border stream"]
        self.assertEqual(
            list(rows), [("yoke", "command")] + [(group(p), lane) for p in (0, 1) for lane in lanes]
        )
        for p in 0, 1:
            border = rows[group(p), "border stream"]
            self.assertEqual(
                self.details(rows[group(p), "main stream"], "stencil interior"), [{"steps": 1}] * 20
            )
            self.assertEqual(self.details(border, "stencil border"), [{"steps": 1}] * 20)
            self.assertEqual(
                self.details(border, "halo copy"), [{"bytes": 400, "from_partition": 1 - p}] * 21
            )
        [whole] = rows["yoke", "command"]
        self.assertEqual(whole["name"], "stencil")
        for row in rows.values():
            self.assertGreaterEqual(row[0]["ts"], whole["ts"])
            self.assertLessEqual(row[-1]["ts"] + row[-1]["dur"], whole["ts"] + whole["dur"])

    def test_staged_halos_go_down_and_up(self):
        self.run_yoke(STENCIL, "--trace t.json --force-staging --devices", TWO)
        border = self.rows()[group(1), "border stream"]
        for name in "halo download", "halo upload":
            self.assertEqual(self.details(border, name), [{"bytes": 400}] * 21)

    def test_a_fill_and_its_gather_account_for_their_bytes(self):
        self.run_yoke("fill --shape 30x1000 --dtype f64 -o out.npy --trace t.json --devices", THREE)
        rows = self.rows()
        for p in range(3):
            self.assertEqual(self.details(rows[group(p), "main stream"], "fill"), [{"bytes": 80000}])
            self.assertIn({"bytes": 80000}, self.details(rows[group(p), "main stream"], "download"))

    def test_a_search_numbers_its_levels(self):
        found = self.report(
            "bfs --generate grid:20x20 --source 0 --force-host-route --trace t.json --devices", TWO
        )
        spans = [span for row in self.rows().values() for span in row]
        levels = {span["args"]["level"] for span in spans if span["name"].startswith("search level")}
        self.assertEqual(levels, set(range(found["max_depth"] + 1)))

    def test_a_team_that_grows_keeps_its_rows(self):
        for memory in (1 << bits for bits in range(24, 18, -1)):
            env = {"YOKE_CHECK": f"devices=8,memory={memory}", "YOKE_DEVICES": None}
            size = len(self.report("bfs --generate uniform:5000,200000 --trace t.json", env=env)["devices"])
            if size > 1:
                break
        self.assertGreater(size, 1)
        hosts = [row for (_, lane), row in self.rows().items() if lane == "host thread"]
        self.assertEqual(len(hosts), size)
        self.assertEqual(len(self.details(hosts[0], "open the device")), size.bit_length())

    def test_the_tasks_of_a_job_file_share_a_few_rows(self):
        self.write("jobs", "".join(f"fill --shape {100 + n}\n" for n in range(30)))
        self.run_yoke("run jobs --per-task 1 --trace t.json --devices", THREE)
        rows = self.rows()
        tasks = [span["name"] for (_, lane), row in rows.items() if lane.startswith("tasks") for span in row]
        self.assertCountEqual(tasks, [f"line {n + 1}: fill --shape {100 + n}" for n in range(30)])
        streams = [row for (_, lane), row in rows.items() if lane == "main stream"]
        self.assertLessEqual(len(streams), 3)
        filled = [details["bytes"] for row in streams for details in self.details(row, "fill")]
        self.assertCountEqual(filled, [4 * (100 + n) for n in range(30)])

    @cpu_only
    def test_any_bytes_in_a_jobs_line_give_valid_json(self):
        self.write(
            "jobs", b"fill --shape 9 -o 'a\"\\\t\xc3\xa9\xf0\x9f\x99\x82\xff\xed\xa0\x80\xe2\x82.npy'\n"
        )
        self.run_yoke("run jobs --trace t.json")
        [task] = self.rows()["yoke", "tasks 1"]
        self.assertIn('a"\\\t\xe9\U0001f642\xff\xed\xa0\x80\xe2\x82.npy', task["name"])

    def test_a_task_that_fails_still_has_its_timeline(self):
        self.refused(f"{STENCIL} --trace t.json", "injected", code=1, env={"YOKE_CHECK": "fail=0:40"})
        self.assertTrue(self.details(self.rows()[group(0), "host thread"], "close the device"))
        self.refused("bfs absent.txt --trace u.json", "absent.txt")
        self.assertEqual(self.rows("u.json")["yoke", "command"][0]["name"], "bfs")

    @cpu_only
    def test_a_file_that_cannot_be_written_is_refused_before_the_work(self):
        self.refused(f"{FILL} -o out.npy --trace absent/t.json", "--trace", "cannot be written", code=1)
        self.refused(f"{FILL} -o out.npy --trace .", "--trace", "cannot be written", code=1)
        self.refused(f"{FILL} -o out.npy --trace -", "--trace", "not '-'")
        self.refused(f"{FILL} -o out.npy --trace=", "--trace")
        self.refused(f"{FILL} -o out.npy --trace ./out.npy", "--trace", "out.npy")
        self.refused(f"{FILL} -o out.npy --trace /dev/stdout", "--trace", "stdout")
        self.assertEqual(self.files(), [])

    @cpu_only
    def test_an_input_is_never_replaced(self):
        self.write("graph.txt", "0 1\n")
        self.refused("bfs graph.txt --trace ./graph.txt", "--trace", "graph.txt")
        self.refused("bfs --generate grid:2x2 --trace graph.txt", "not a timeline")
        self.assertEqual((self.folder / "graph.txt").read_text(), "0 1\n")
        self.write("graph.json", "0 1\n")
        self.refused("bfs graph.json --trace ./graph.json", "--trace", "the input")

    @cpu_only
    def test_a_result_of_the_same_name_is_kept(self):
        done = self.run_yoke("bfs --generate grid:2x2 -o same --trace same", code=2)
        self.assertTrue((self.folder / "same").read_text().startswith("vertex,depth,parent"))
        [other] = set(self.files()) - {"same"}
        self.assertIn(other, done.stderr)
        self.assertIn(("yoke", "command"), self.rows(other))

    @cpu_only
    def test_an_older_timeline_is_replaced_through_its_link(self):
        self.run_yoke(FILL, "--trace older")
        (self.folder / "older").chmod(0o640)
        (self.folder / "link").symlink_to("older")
        self.run_yoke(STENCIL, "--trace link")
        self.assertEqual(self.rows("older")["yoke", "command"][0]["name"], "stencil")
        self.assertEqual((self.folder / "older").stat().st_mode & 0o777, 0o640)
        self.assertEqual(self.files(), ["link", "older"])

    @cpu_only
    def test_a_failed_write_leaves_the_older_file_whole(self):
        self.write("t.json", "older")
        done = self.run_yoke(
            "stencil --shape 4x4 --preset heat --steps 20000 --trace t.json",
            code=1,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        )
        self.assertIn("t.json: cannot be written: File too large", done.stderr)
        self.assertEqual((self.folder / "t.json").read_text(), "older")
        self.assertEqual(self.files(), ["t.json"])

    @cpu_only
    def test_a_pipe_is_written_in_place(self):
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)
        reader = threading.Thread(target=lambda: self.write("t.json", pipe.read_bytes()), daemon=True)
        reader.start()
        self.run_yoke(FILL, "--trace pipe")
        reader.join()
        self.assertIn((group(0), "main stream"), self.rows())


if __name__ == "__main__":
    main()
