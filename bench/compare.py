"""Compares two result files: python3 bench/compare.py old.json new.json [OPTION]...

It calls `yoke bench --baseline old.json --replay new.json`, but exits 1 on a slowdown, where that exits 3.
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from results import FAILED, UNUSABLE, WRONG


def main() -> int:
    built = Path(__file__).resolve().parents[1] / "build" / "yoke"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--tolerance", default="5", metavar="PERCENT")
    parser.add_argument("--yoke", default=built if built.exists() else "yoke", help="the program")
    options, others = parser.parse_known_args()
    if not shutil.which(options.yoke):
        print(f"compare.py: {options.yoke} was not found; name it with --yoke", file=sys.stderr)
        return UNUSABLE
    files = [f"--baseline={options.old}", f"--replay={options.new}"]
    command = [options.yoke, "bench", *files, f"--tolerance={options.tolerance}", *others]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    sys.stderr.write(done.stderr)
    is_wrong = "yoke: UNVERIFIED" in done.stderr or "yoke: CHANGED RESULT" in done.stderr
    return FAILED if done.returncode == WRONG and not is_wrong else done.returncode


if __name__ == "__main__":
    sys.exit(main())
