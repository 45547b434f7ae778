"""What an output may replace, where it goes, and what is said about it."""

import os
import subprocess
import time
from xml.etree import ElementTree

from support import YOKE, Case, cpu_only, environment, main

FILL = "fill --shape 3 --iota"
HEAT = "--preset heat --steps 1"
PATH = "1 2\n2 3\n"
FROM_1 = "vertex,depth,parent\n1,0,1\n2,1,1\n3,2,2\n"


@cpu_only
class Outputs(Case):
    def setUp(self):
        super().setUp()
        self.write("e.csv", PATH)
        self.write("one", "1\n")
        self.write_npy("a.npy", (3,), [1, 2, 4])

    def link(self, name, target):
        (self.folder / name).symlink_to(target)

    def read(self, name):
        return (self.folder / name).read_bytes()

    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.exists()}

    def keeps_all(self, line, *phrases, **options):
        before = self.contents()
        self.refused(line, *phrases, **options)
        self.assertEqual(self.contents(), before, line)


class Inputs(Outputs):
    def test_a_search_replaces_neither_its_graph_nor_its_sources(self):
        self.link("soft", "e.csv")
        os.link(self.folder / "e.csv", self.folder / "hard")
        for name in ("e.csv", "./e.csv", "soft", "hard"):
            self.keeps_all(f"bfs e.csv -o {name}", f"-o would replace {name}, which is the input")
        self.keeps_all("bfs soft -o e.csv", "the input")
        self.keeps_all("bfs e.csv --each-source one -o one", "the input of --each-source")
        with open(self.folder / "e.csv") as graph:
            self.keeps_all("bfs - -o e.csv", "the input", stdin=graph)

    def test_nor_does_a_later_file_of_a_batch(self):
        self.write("d.3.csv", PATH)
        self.write("two", "1\n3\n")
        self.keeps_all("bfs d.3.csv --each-source two -o d.csv", "-o would replace d.3.csv")

    def test_a_job_file_is_refused_before_anything_runs(self):
        self.write("jobs", f"{FILL} -o b.npy\nbfs e.csv -o e.csv\n")
        self.keeps_all("run jobs", "jobs:2: -o would replace e.csv")

    def test_a_stencil_keeps_its_weights_and_forcing(self):
        self.write_npy("b.npy", (3,), [1, 1, 1])
        self.link("soft.npy", "b.npy")
        self.keeps_all("stencil a.npy --weights b.npy --steps 1 -o b.npy", "the input of --weights")
        self.keeps_all(f"stencil a.npy {HEAT} --forcing b.npy -o soft.npy", "the input of --forcing")

    def test_a_field_that_is_its_own_forcing_may_be_updated(self):
        self.run_yoke(f"stencil a.npy {HEAT} --forcing a.npy -o b.npy")
        self.run_yoke(f"stencil a.npy {HEAT} --forcing a.npy -o a.npy")
        self.assertEqual(self.contents()["a.npy"], self.contents()["b.npy"])

    def test_a_picture_replaces_no_array(self):
        self.link("later", "new.npy")
        for options in ("--png a.npy", "-o new.npy --png later"):
            before = self.contents()
            done = self.run_yoke(f"stencil a.npy {HEAT} {options}", code=2)
            self.assertRegex(done.stderr, "would replace|without libpng")
            self.assertEqual(self.contents(), before)

    def test_a_stencil_may_update_its_field(self):
        self.run_yoke(f"stencil a.npy {HEAT} -o a.npy")
        self.assertEqual(self.read_npy("a.npy"), ((3,), [1, 2.125, 4]))


class Streams(Outputs):
    """Always through a link of the test's own, which is all that a fault could then replace."""

    def setUp(self):
        super().setUp()
        self.link("out", "/proc/self/fd/1")

    def test_a_redirected_log_is_continued(self):
        with open(self.folder / "log", "wb", buffering=0) as log:
            log.write(b"before\n")
            for name in ("out", "-"):
                self.assertIn("checksum", self.run_yoke("bfs e.csv --source 1 -o", name, stdout=log).stderr)
            log.write(b"after\n")
        self.assertEqual(self.read("log").decode(), f"before\n{FROM_1}{FROM_1}after\n")
        self.assertTrue((self.folder / "out").is_symlink())

    def test_a_log_is_not_replaced_by_its_name(self):
        self.write("log", "before\n")
        with open(self.folder / "log", "a") as log:
            self.assertIn("where stdout goes", self.run_yoke(FILL, "-o log", code=2, stdout=log).stderr)
        self.assertEqual(self.read("log"), b"before\n")

    def test_a_stencil_writes_its_result_there_but_no_snapshots(self):
        with open(self.folder / "log", "wb") as log:
            self.run_yoke(f"stencil a.npy {HEAT} --every 1 -o out", code=2, stdout=log)
            self.run_yoke(f"stencil a.npy {HEAT} -o -", stdout=log)
        self.run_yoke(f"stencil a.npy {HEAT} -o b.npy")
        self.assertEqual(self.read("log"), self.read("b.npy"))

    def test_a_pipe_gets_only_the_data(self):
        self.write("jobs", f"{FILL}\nbfs e.csv --source 1 -o out\n")
        for line in ("bfs e.csv --source 1 -o - --json", "bfs e.csv --each-source one -o out", "run jobs"):
            done = self.run_yoke(line)
            self.assertEqual(done.stdout, FROM_1, line)
            self.assertIn("checksum", done.stderr)
        self.assertEqual(self.files(), ["a.npy", "e.csv", "jobs", "one", "out"])

    def test_a_pipe_that_does_not_block_gets_a_whole_array(self):
        line = "fill --shape 100000 --iota --devices cpu,cpu -o"
        self.run_yoke(line, "b.npy")
        reading, writing = os.pipe()
        os.set_blocking(writing, False)
        with subprocess.Popen(
            [YOKE, *line.split(), "-"], stdout=writing, stderr=subprocess.DEVNULL
        ) as process:
            os.close(writing)
            with open(reading, "rb") as pipe:
                self.assertEqual(pipe.read(), self.read("b.npy"))
        self.assertEqual(process.returncode, 0)

    def test_a_descriptor_that_is_closed_or_for_reading_is_refused(self):
        self.link("closed", "/proc/self/fd/77")
        self.link("in", "/proc/self/fd/0")
        self.refused(f"{FILL} -o closed", "cannot be written", code=1)
        with open(self.folder / "one") as source:
            self.refused(f"{FILL} -o in", "cannot be written", code=1, stdin=source)
        self.assertEqual(self.read("one"), b"1\n")


class Names(Outputs):
    def test_a_dangling_link_gets_its_file(self):
        (self.folder / "d").mkdir()
        self.link("first", "d/second")
        self.link("d/second", "new")
        self.run_yoke(FILL, "-o first")
        self.assertEqual(self.read_npy("d/new"), ((3,), [0, 1, 2]))
        self.link("lost", "absent/new")
        self.link("loop", "loop")
        for name in ("lost", "loop"):
            self.refused(f"{FILL} -o {name}", "cannot be written", code=1)
        for name in ("first", "d/second", "lost", "loop"):
            self.assertTrue((self.folder / name).is_symlink())

    def test_a_job_file_knows_where_a_dangling_link_leads(self):
        self.link("link.npy", "new.npy")
        self.write("jobs", f"{FILL} -o link.npy\nstencil new.npy {HEAT}\n")
        self.assertIn("# after 1", self.run_yoke("run jobs --dry-run").stdout)

    def test_a_name_that_promises_another_format_gets_a_notice(self):
        for name in ("o.h5", "o.nc", "o.parquet", "o.json"):
            self.assertIn(f"{name} was written as NumPy's .npy", self.run_yoke(FILL, "-o", name).stderr)
        for name in ("o.parquet", "o.csv.gz"):
            self.assertIn(f"{name} was written as plain CSV", self.run_yoke("bfs e.csv -o", name).stderr)
        for line in (f"{FILL} -o o.NPY", f"{FILL} -o o", f"{FILL} -o o.h5 --quiet", "bfs e.csv -o o.csv"):
            self.assertNotIn("written", self.run_yoke(line).stderr)

    def test_a_batch_of_one_has_both_names(self):
        self.run_yoke("bfs e.csv --each-source one -o d.csv")
        self.assertEqual([self.read("d.csv"), self.read("d.1.csv")], [FROM_1.encode()] * 2)
        [source] = self.report("bfs e.csv --random-sources 1 -o r.npy")["sources"]
        self.assertEqual(self.read("r.npy"), self.read(f"r.{source}.npy"))


class Junit(Outputs):
    PASS = '<testsuites errors="0" failures="0"/>'

    def errors(self):
        return ElementTree.parse(self.folder / "out.xml").getroot().get("errors")

    def test_a_check_that_ends_early_leaves_no_pass(self):
        for line, code in (
            ("--junit out.xml --devices 63", 1),
            ("--junit out.xml --soak never", 2),
            ("--typo --junit out.xml", 2),
            ("--typo --junit=out.xml", 2),
        ):
            self.write("out.xml", self.PASS)
            self.run_yoke("check", line, code=code, env={"CUDA_VISIBLE_DEVICES": ""})
            self.assertEqual(self.errors(), "1", line)

    def test_nor_does_one_that_is_killed(self):
        self.write("out.xml", self.PASS)
        line = [YOKE, "check", "--soak", "1h", "--junit", "out.xml"]
        with subprocess.Popen(line, cwd=self.folder, env=environment()) as process:
            deadline = time.monotonic() + 60
            while self.errors() == "0" and time.monotonic() < deadline:
                time.sleep(0.01)
            process.kill()
        self.assertEqual(self.errors(), "1")


class Terminal(Outputs):
    def test_control_characters_are_masked(self):
        self.write("sources", "\x1b[2J\x07\x7f\x9bé\n")
        self.refused("bfs e.csv --each-source sources", "?[2J????é")
        self.refused("bfs absent\x1b[2J", "absent?[2J")
        self.write("w\x1b[2J", "1 1 1\n")
        self.assertIn("w?[2J", self.run_yoke("stencil a.npy --steps 1 --weights w\x1b[2J").stdout)


if __name__ == "__main__":
    main()
