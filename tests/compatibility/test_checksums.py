"""Tasks give the checksums that they gave in the first release, on any devices."""

import shutil
from pathlib import Path

from support import DEVICE, THREE, Case, main

HERE = Path(__file__).parent
STORED = [line.split(" ", 1) for line in (HERE / "checksums.txt").read_text().splitlines()[1:]]


class Checksums(Case):
    def test_every_task_on_one_partition_and_on_three(self):
        shutil.copytree(HERE / "inputs", self.folder, dirs_exist_ok=True)
        self.assertGreater(len(STORED), 80)
        # Groups of one compile their kernels side by side.
        for team in (f"--per-task 1 --devices {THREE},{DEVICE}", f"--devices {THREE}"):
            for (checksum, line), report in zip(STORED, self.batch([line for _, line in STORED], team)):
                with self.subTest(line=line, team=team):
                    self.assertEqual(report["checksum"], checksum)
                    if "--fuse" in line:
                        cap = int(line.rpartition(" ")[2])
                        # --fuse is a cap. A GPU passes over so small a 3-D grid faster in single steps, and
                        # with 27 taps so does a CPU that has a small cache.
                        may_not_fuse = "14x37x132" in line and (DEVICE != "cpu" or "box" in line)
                        least = 1 if may_not_fuse else min(cap, 2)
                        self.assertIn(report["steps_per_pass"], range(least, cap + 1))

    def test_a_stored_benchmark_still_has_the_same_work(self):
        results = self.report("bench stencil --only 2d-small --repeats 3")["results"]
        steps = [x["steps"] for x in results if x["name"] == "2d-small"]
        self.assertEqual(steps, [12 if DEVICE == "cpu" else 480])


main()
