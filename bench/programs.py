"""Times what yoke run adds to each program of a job file, beside a bare loop that starts the same program.

    python3 bench/programs.py --yoke build/yoke --lines 1000 10000 100000

Every line is `exec true`, run one at a time with --results. CPU time includes that of the programs.
"""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable


def cost(work: Callable[[], None], count: int) -> tuple[float, float]:
    """Milliseconds for each of `count` programs: wall time, and CPU time."""

    def cpu_seconds() -> float:
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return sum(usage.ru_utime + usage.ru_stime for usage in usages)

    wall, cpu = time.perf_counter(), cpu_seconds()
    work()
    return 1000 * (time.perf_counter() - wall) / count, 1000 * (cpu_seconds() - cpu) / count


def measure(yoke: str, devices: str, program: str, lines: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # The last line notes the runner's peak memory. A program's parent is the runner's child.
        peak = 'grep VmHWM /proc/$(cut -d" " -f4 /proc/$PPID/stat)/status > peak'
        Path(folder, "jobs").write_text(f"exec {program}\n" * (lines - 1) + f"exec sh -c '{peak}'\n")
        command = [yoke, "run", "jobs", "--devices", devices, "--results", "r.jsonl", "--quiet"]

        def run() -> None:
            subprocess.run(command, cwd=folder, check=True)

        wall, cpu = cost(run, lines)
        mebibytes = int(Path(folder, "peak").read_text().split()[1]) / 1024
    print(f"{f'yoke run, {lines} lines':26}{wall:8.3f}{cpu:8.3f}{mebibytes:10.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--yoke", type=Path, default=Path("build/yoke"))
    parser.add_argument("--devices", default="all")
    parser.add_argument("--lines", type=int, nargs="+", default=[1000, 10000])
    options = parser.parse_args()
    program = shutil.which("true") or "true"
    count = min(options.lines)

    def bare_loop() -> None:
        environment = dict(os.environ)
        for _ in range(count):
            os.waitpid(os.posix_spawn(program, [program], environment), 0)

    wall, cpu = cost(bare_loop, count)
    print(f"{'For each program':26}{'wall ms':>8}{'CPU ms':>8}{'peak MiB':>10}")
    print(f"{'posix_spawn and waitpid':26}{wall:8.3f}{cpu:8.3f}", flush=True)
    for lines in options.lines:
        measure(str(options.yoke.resolve()), options.devices, program, lines)


if __name__ == "__main__":
    main()
