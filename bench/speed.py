"""Measures the figures of docs/performance.md on GPU 0, and prints them as Markdown rows."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy

SQUARE, CUBE = "16384x16384", "768x768x768"
FOUR = "--devices 0,0,0,0"


class Bench:
    def __init__(self, build: Path, repeats: int, folder: Path) -> None:
        self.build, self.repeats, self.folder = build, repeats, folder

    def yoke(self, arguments: str) -> list[dict[str, Any]]:
        command = [str(self.build / "yoke"), *arguments.split(), "--json", "--quiet"]
        environment = {**os.environ, "YOKE_DEVICES": "0"}
        output = subprocess.check_output(command, cwd=self.folder, env=environment, text=True)
        return [json.loads(line) for line in output.splitlines()]

    def memory(self) -> None:
        rates = json.loads(subprocess.check_output([str(self.build / "bench" / "bench_memory"), "0", "4"]))
        row("GPU", rates.pop("model"))
        for name, rate in rates.items():
            row(f"{name}, 4 GiB", f"{rate:.0f} GB/s")
        command = [
            str(self.build / "yoke"),
            "fill",
            "--shape",
            "2147483648",
            "--devices",
            "0",
            "-o",
            "big.npy",
        ]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit("writing the file failed")
        (self.folder / "big.npy").unlink()
        row("host memory to write 8 GiB to a file", f"{usage.ru_maxrss / 1024:.0f} MiB")

    def stencil_row(self, name: str, shape: str, arguments: str, steps: int = 1000) -> None:
        command = f"stencil --shape {shape} --init random --steps {steps} {arguments}"
        reports = [self.yoke(command)[0] for _ in range(self.repeats)]
        rate = statistics.median(report["gcells_per_s"] for report in reports)
        setup = reports[0]["seconds"]["setup"]
        row(
            name,
            f"{rate:.0f} Gcell/s",
            f"{reports[0]['steps_per_pass']} a pass",
            f"first setup {setup:.2f} s",
        )

    def stencil(self) -> None:
        random = numpy.random.default_rng(0)
        for rank, shape, odd in ((2, SQUARE, "16383x16383"), (3, CUBE, "767x767x767")):
            weights = random.random((3,) * rank)
            numpy.save(self.folder / "box.npy", weights / weights.sum())
            heat = "--preset heat --coef " + ",".join(["0.11", "0.13", "0.17"][:rank])
            star = f"{rank}-D {2 * rank + 1}-point"
            self.stencil_row(f"{star} f32", shape, heat)
            self.stencil_row(f"{star} f64", shape, f"{heat} --dtype f64")
            self.stencil_row(f"{rank}-D {3**rank}-point f64", shape, "--weights box.npy --dtype f64")
            self.stencil_row(f"{rank}-D upwind f32", shape, heat.replace("heat", "upwind"))
            self.stencil_row(f"{star} f32, --fuse 1", shape, f"{heat} --fuse 1", 100)
            self.stencil_row(f"{star} f64, --fuse 1", shape, f"{heat} --fuse 1 --dtype f64", 100)
            self.stencil_row(f"{star} f32, {odd}", odd, heat)
            for border in ("wrap", "nearest", "reflect", "mirror", "constant"):
                self.stencil_row(f"{star} f32, {border}", shape, f"{heat} --boundary {border}")
            self.yoke(f"fill --shape {shape} --random 1 -o forcing.npy")
            self.stencil_row(f"{star} f32, forcing", shape, f"{heat} --forcing forcing.npy")
            self.stencil_row(f"{star} f32, 4 partitions", shape, f"{heat} {FOUR}")
        self.stencil_row("2-D 5-point f32, 2048x2048", "2048x2048", "--preset heat")
        self.stencil_row("2-D 5-point f32, 2048x2048, 4 partitions", "2048x2048", f"--preset heat {FOUR}")
        self.stencil_row("2-D 5-point f32, CPU", SQUARE, "--preset heat --coef 0.11,0.13 --devices cpu", 20)

    def peers(self) -> None:
        for name in ("jax", "torch", "scipy"):
            command = [sys.executable, str(Path(__file__).with_name("peers.py")), name, "16384"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            failure = "not run: " + done.stderr.strip().rpartition("\n")[2]
            row(
                f"2-D 5-point f32, {name}",
                failure if done.returncode else f"{float(done.stdout):.3g} Gcell/s",
            )

    def bfs(self) -> None:
        # A batch on several partitions would copy the graph, so those cases take one source a run.
        for graph in (
            "kron:24",
            "kron:26",
            "kron:24 --directed",
            "uniform:16777216,268435456",
            "grid:2048x2048",
        ):
            reports = self.yoke(f"bfs --generate {graph} --random-sources 64")
            bfs_row(graph, reports)
            if graph in ("kron:26", "grid:2048x2048"):
                sources = [report["sources"][0] for report in reports[:4]]
                bfs_row(f"{graph}, first 4 sources", reports[:4])
                shared = [
                    self.yoke(f"bfs --generate {graph} --source {source} {FOUR}")[0] for source in sources
                ]
                bfs_row(f"{graph}, first 4 sources, 4 partitions", shared)


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def bfs_row(name: str, reports: list[dict[str, Any]]) -> None:
    seconds = sum(report["seconds"]["compute"] for report in reports)
    levels = sum(report["max_depth"] + 1 for report in reports)
    rate = statistics.harmonic_mean([report["gteps"] for report in reports])
    row(
        name,
        f"{rate:.4g} GTEPS",
        f"{1e3 * seconds / len(reports):.3g} ms",
        f"{1e6 * seconds / levels:.3g} us a level",
    )


def main() -> None:
    parts = ["memory", "stencil", "peers", "bfs"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--repeats", type=int, default=3, help="of each stencil case; the median counts")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.build.resolve(), options.repeats, Path(folder))
        for part in options.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
