"""The small files in files/, made after the shapes of users' exports, against files/cases.tsv.

`right` is what the arguments should find, and a sum leaves NaN out. Where `otherwise` is "refuse",
exit code 2 will do too, and where it is "notice" any outcome, if stderr matches `naming`.
"""

# ctest: cpu=1

import csv
import json
import math
import subprocess
from pathlib import Path

from support import YOKE, Case, environment, main

FILES = Path(__file__).parent / "files"


class SampleFiles(Case):
    def found(self, arguments):
        """The figures, or None after a refusal, and stderr."""
        is_array = arguments[0] == "stencil"
        command = [YOKE, *arguments, "--json", *(["-o", self.folder / "out.npy"] if is_array else [])]
        done = subprocess.run(
            command, cwd=FILES, env=environment(), capture_output=True, text=True, check=False
        )
        self.assertIn(done.returncode, (0, 2), done.stderr)
        if done.returncode or not is_array:
            return json.loads(done.stdout or "null"), done.stderr
        shape, cells = self.read_npy("out.npy")
        total = math.fsum(cell for cell in cells if not math.isnan(cell))
        return {"shape": "x".join(map(str, shape)), "sum": f"{total:.9g}"}, done.stderr

    def test_each_case_holds(self):
        with open(FILES / "cases.tsv") as table:
            cases = list(csv.DictReader(table, delimiter="\t"))
        self.assertEqual(len(cases), 42)
        for case in cases:
            with self.subTest(case["arguments"]):
                found, messages = self.found(case["arguments"].split())
                if "libzip-dev" in messages:
                    print(f"skipped: {case['file']} needs libzip")
                    continue
                right = dict(figure.split("=") for figure in case["right"].split())
                figures = found and {name: str(found[name]) for name in right}
                is_excused = case["otherwise"] == "notice" or (case["otherwise"] == "refuse" and not found)
                if figures != right and is_excused:
                    self.assertRegex(messages.replace(case["file"], ""), case["naming"])
                else:
                    self.assertEqual(figures, right, messages)


if __name__ == "__main__":
    main()
