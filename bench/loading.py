"""Times yoke from a Matrix Market file to a search's answer, beside SciPy, with peak memory.

    python3 bench/loading.py --yoke build/yoke --scale 21

Each figure is for a whole process, started anew, with the file in the page cache.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EDGE_FACTOR = 16
BLOCK_EDGES = 1 << 18
QUADRANTS = (0.57, 0.19, 0.19)  # Graph 500's; the fourth takes the rest

SCIPY_SEARCH = """
import json, sys
from scipy.io import mmread
from scipy.sparse.csgraph import breadth_first_order
order, parents = breadth_first_order(mmread(sys.argv[1]).tocsr(), int(sys.argv[2]) - 1)
depth, vertex = 0, order[-1]
while parents[vertex] >= 0:
    depth, vertex = depth + 1, parents[vertex]
print(json.dumps({"reached": len(order), "max_depth": depth}))
"""


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    report: dict[str, Any]


def kronecker_lines(block: tuple[int, int, int]) -> bytes:
    """One block of entries in the lower triangle, as text."""
    # Only the workers import NumPy: a child's peak memory starts from its parent's.
    import numpy as np

    scale, index, count = block
    random = np.random.default_rng([scale, index])
    a, ab, abc = (int(sum(QUADRANTS[: i + 1]) * 65536) for i in range(3))
    ends: Any = np.zeros((2, count), np.uint32)
    for _ in range(scale):
        draws = random.integers(0, 65536, count, np.uint16)
        ends <<= 1
        ends[0] |= draws >= ab
        ends[1] |= (draws >= a) ^ (draws >= ab) ^ (draws >= abc)
    for _ in range(2):  # a bijection, so that a vertex's number says nothing of its degree
        ends = (ends * np.uint32(0x9E3779B1)) & np.uint32((1 << scale) - 1)
        ends ^= ends >> np.uint32((scale + 1) // 2)
    rest = np.stack([ends.max(axis=0), ends.min(axis=0)], axis=1) + np.uint32(1)
    width = len(str(1 << scale))
    text: Any = np.zeros((count, 2, width + 1), np.uint8)
    text[:, :, width] = (ord(" "), ord("\n"))
    for place in reversed(range(width)):
        text[:, :, place] = np.where(rest > 0, rest % 10 + ord("0"), 0)
        rest //= 10
    return bytes(text[text != 0].tobytes())


def write_graph(path: Path, scale: int, edges: int) -> None:
    firsts = range(0, edges, BLOCK_EDGES)
    blocks = [(scale, index, min(BLOCK_EDGES, edges - first)) for index, first in enumerate(firsts)]
    workers = len(os.sched_getaffinity(0))
    with open(path, "wb") as file, multiprocessing.Pool(workers) as pool:
        file.write(b"%%MatrixMarket matrix coordinate pattern symmetric\n")
        file.write(f"{1 << scale} {1 << scale} {edges}\n".encode())
        for first in range(0, len(blocks), 4 * workers):
            file.writelines(pool.imap(kronecker_lines, blocks[first : first + 4 * workers]))


def run_once(command: list[str]) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed")
        output.seek(0)
        return Run(seconds, 1024 * usage.ru_maxrss, json.load(output))


def measure(name: str, command: list[str], repeats: int, edges: int) -> Run:
    """Prints a row of the table, and returns the median run."""
    runs = sorted((run_once(command) for _ in range(repeats)), key=lambda run: run.seconds)
    median = runs[(repeats - 1) // 2]
    peak = statistics.median(run.peak_bytes for run in runs)
    per_edge = f"{peak / edges:.1f}" if edges else "-"
    phases = ", ".join(
        f"{phase} {seconds:.2f}" for phase, seconds in median.report.get("seconds", {}).items()
    )
    spread = f"{runs[0].seconds:.2f}-{runs[-1].seconds:.2f}"
    print(f"{name:<18}{median.seconds:8.2f}{spread:>14}{peak / 1e6:9.0f}{per_edge:>8}  {phases}", flush=True)
    return median


def compare(options: argparse.Namespace, folder: Path) -> None:
    edges = options.edges or EDGE_FACTOR << options.scale
    path = folder / "kron.mtx"
    writer = multiprocessing.Process(target=write_graph, args=(path, options.scale, edges))
    writer.start()
    writer.join()
    if writer.exitcode != 0:
        sys.exit("the graph could not be written")
    bfs = [options.yoke, "bfs", "--json", "--quiet", "--devices", options.devices]
    first = run_once([*bfs, str(path)]).report
    source = str(first["sources"][0])
    print(f"Kronecker scale {options.scale}: {edges} edges, {path.stat().st_size / 1e6:.0f} MB")
    print(f"{len(os.sched_getaffinity(0))} cores, devices {','.join(first['devices'])}")
    print(f"{'':<18}{'seconds':>8}{'range':>14}{'peak MB':>9}{'B/edge':>8}")
    search = [*bfs, str(path), "--source", source]
    measure("yoke, no file", [*bfs, "--generate", "grid:2x2"], options.repeats, 0)
    ours = measure("yoke", search, options.repeats, edges)
    measure("yoke, with CSV", [*search, "-o", str(folder / "depths.csv")], options.repeats, edges)
    if options.scipy_repeats == 0:
        return
    command = [sys.executable, "-c", SCIPY_SEARCH, str(path), source]
    theirs = measure("SciPy", command, options.scipy_repeats, edges)
    if any(ours.report[name] != value for name, value in theirs.report.items()):
        sys.exit(f"the answers differ: SciPy has {theirs.report}, and yoke {ours.report}")
    print(f"Both found {theirs.report}; SciPy took {theirs.seconds / ours.seconds:.1f} times as long.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--yoke", required=True, help="the program")
    parser.add_argument(
        "--scale", type=int, default=21, choices=range(1, 31), metavar="N", help="2^N vertices"
    )
    parser.add_argument("--edges", type=int, help="default: 16 for each vertex")
    parser.add_argument("--devices", default="all")
    parser.add_argument("--repeats", type=int, default=3, help="of each yoke command")
    parser.add_argument("--scipy-repeats", type=int, default=1, help="0 leaves SciPy out")
    parser.add_argument("--folder", help="where the file is made and then removed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        compare(options, Path(folder))


if __name__ == "__main__":
    main()
