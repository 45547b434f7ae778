"""Measures yoke and the installed peers, stores the results, and regenerates the performance page.

    python3 bench/run.py                       # all of that
    python3 bench/run.py --measure --file F    # where the GPU is
    python3 bench/run.py --render --file F     # anywhere; needs only matplotlib

Exit codes: 0 done, 1 something could not be run, 2 bad arguments or files, 3 a result is wrong or a peer
disagrees. After a failure the older file and the page stand, and F.partial has what was measured.
"""

from __future__ import annotations

import argparse
import fcntl
import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Iterator

import page
import results
from project import COUNTS
from results import FAILED, WRONG, BenchError, Record

HERE = Path(__file__).resolve().parent
STARTED = time.monotonic()
PEER_REPEATS = 3
SCALING_CASES = "fill,2d-5pt-f32,3d-7pt-f32,2d-small,kron,lattice"
# For each peer, the run whose device it uses, and the cases that it can do.
CONTESTS = {
    "jax": (
        "device",
        ["fill", "2d-5pt-f32", "3d-7pt-f32", "gray-scott", "wave-2d", "conduction-3d", "wave-3d"],
    ),
    "torch": ("device", ["fill", "2d-5pt-f32", "3d-7pt-f32"]),
    "scipy": ("cpu", ["2d-5pt-f32", "3d-7pt-f32", "kron"]),
}


def say(message: str) -> None:
    print(f"run.py: {time.monotonic() - STARTED:.0f} s: {message}", file=sys.stderr, flush=True)


def yoke(options: argparse.Namespace, *arguments: object) -> Record:
    command = [str(options.yoke.absolute()), *map(str, arguments), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, WRONG) or not done.stdout:
        raise BenchError(
            f"{' '.join(command)} failed with code {done.returncode}", max(done.returncode, FAILED)
        )
    report: Record = json.loads(done.stdout)
    return report


def identity(report: Record, is_quick: bool) -> tuple[object, ...]:
    return report["devices"][0], results.model(report), report["commit"], is_quick


def measure_yoke(options: argparse.Namespace, stored: Record) -> None:
    listing = ["--devices", options.devices] if options.devices else []
    present = yoke(options, "bench", "fill", "--quick", "--quiet", *listing)
    devices = present["devices"]
    earlier = stored["runs"].get("device")
    if earlier and identity(earlier, earlier["quick"]) != identity(present, options.quick):
        raise BenchError(f"{options.file} is of another device, commit or size, so it cannot be resumed")
    runs = {
        "device": [devices[0], "--all"],
        "shared": [",".join([devices[0]] * max(COUNTS)), "--only", SCALING_CASES],
    }
    if len(set(devices)) > 1:
        runs["several"] = [",".join(devices), "--only", f"{SCALING_CASES},peer"]
    if devices[0] != "cpu":
        runs["cpu"] = ["cpu", "--only", ",".join(CONTESTS["scipy"][1])]
    for purpose, arguments in runs.items():
        if purpose in stored["runs"]:
            continue
        say(f"yoke bench --devices {' '.join(arguments)}")
        stored["runs"][purpose] = yoke(
            options, "bench", "--devices", *arguments, *["--quick"] * options.quick
        )
        results.save(options.file, stored)
        require_right(stored)


def prepare_contest(options: argparse.Namespace, report: Record, result: Record, folder: Path) -> Record:
    """Has yoke write the input and the answers of one of its cases, which must be the verified ones."""
    from peers import COEFFICIENTS, MODEL_FIELDS

    seed, device = report["seed"], result["devices"][0]
    stem = folder / f"{result['name']}-{device}"
    contest = {**result, "seed": seed, "repeats": PEER_REPEATS, "start": f"{stem}.npy"}
    if result["benchmark"] == "fill":
        return contest
    if result["benchmark"] == "bfs":
        tasks = [
            ["bfs", "--generate", result["graph"], "--seed", seed, "--source", x] for x in result["sources"]
        ]
    elif result["benchmark"] == "evolve":
        model = [
            "evolve",
            "-e",
            result["model"],
            "--shape",
            "x".join(map(str, result["shape"])),
            "--seed",
            seed,
        ]
        fields = ",".join(MODEL_FIELDS[result["name"]])
        yoke(options, *model, "--steps", 0, "--save", fields, "--devices", device, "-o", contest["start"])
        tasks = [[*model, "--steps", result["steps"], "--save", "u"]]
    else:
        shape = "x".join(map(str, result["shape"]))
        yoke(options, "fill", "--shape", shape, "--random", seed, "--devices", device, "-o", contest["start"])
        rule = ["--preset", "heat", "--coef", ",".join(map(str, COEFFICIENTS[: len(result["shape"])]))]
        tasks = [["stencil", contest["start"], *rule, "--steps", result["steps"]]]
    contest["answers"] = [f"{stem}-{number}.npy" for number in range(len(tasks))]
    reports = [
        yoke(options, *x, "--devices", device, "-o", path) for x, path in zip(tasks, contest["answers"])
    ]
    if sum(int(x["checksum"], 16) for x in reports) % 2**64 != int(result["checksum"], 16):
        raise BenchError(f"{results.title(result)}: the peers' work is not the benchmark's", WRONG)
    return contest


def run_peer(library: str, contests: list[Record], lock: int | None) -> subprocess.CompletedProcess[str]:
    say(f"{library} on {contests[0]['devices'][0]}")
    locks = [] if lock is None else [lock]
    command = [sys.executable, "-B", str(HERE / "peers.py"), library, *map(str, locks)]
    try:
        return subprocess.run(
            command, input=json.dumps(contests), capture_output=True, text=True, check=False, pass_fds=locks
        )
    finally:
        if lock is not None:
            fcntl.flock(lock, fcntl.LOCK_UN)  # a worker that outlives the peer would keep it
            os.close(lock)


def shared_lock(path: Path) -> int:
    lock = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.flock(lock, fcntl.LOCK_SH)
    return lock


def run_peers(
    entries: dict[str, list[Record]], lock_file: Path | None
) -> Iterator[subprocess.CompletedProcess[str]]:
    if lock_file is None:
        yield from (run_peer(library, contests, None) for library, contests in entries.items())
        return
    # All are taken first, so that no peer is timed while another starts.
    locks = [shared_lock(lock_file) for _ in entries]
    with ThreadPoolExecutor(len(CONTESTS)) as threads:
        yield from threads.map(run_peer, entries.keys(), entries.values(), locks)


def enter_peers(options: argparse.Namespace, stored: Record, folder: Path) -> dict[str, list[Record]]:
    """The contests of each peer that is installed, wanted and not yet measured."""
    prepared: dict[str, Future[Record]] = {}
    entries = {}
    threads = ThreadPoolExecutor(None if options.overlap else 1)
    for library, (purpose, names) in CONTESTS.items():
        if library not in stored["unavailable"] and any(x["peer"] == library for x in stored["peers"]):
            continue
        stored["unavailable"].pop(library, None)
        stored["peers"] = [x for x in stored["peers"] if x["peer"] != library]
        lacking = [name for name in (library, "numpy") if importlib.util.find_spec(name) is None]
        if library in options.skip:
            stored["unavailable"][library] = "left out"
        elif lacking:
            stored["unavailable"][library] = f"absent: {lacking[0]} is not installed"
        else:
            report = stored["runs"].get(purpose, stored["runs"]["device"])
            chosen = {results.title(x): x for x in report["results"] if x["name"] in names}
            for title in chosen.keys() - prepared.keys():
                prepared[title] = threads.submit(prepare_contest, options, report, chosen[title], folder)
            entries[library] = [prepared[title] for title in chosen]
    threads.shutdown()
    return {library: [x.result() for x in contests] for library, contests in entries.items()}


def measure_peers(options: argparse.Namespace, stored: Record, folder: Path) -> None:
    entries = enter_peers(options, stored, folder)
    results.save(options.file, stored)
    for done, library in zip(run_peers(entries, folder / "lock" if options.overlap else None), entries):
        lines = done.stdout.splitlines()
        stored["peers"] += [json.loads(line) for line in lines if line.startswith('{"benchmark"')]
        if done.returncode != 0:
            print(done.stderr, end="", file=sys.stderr)
            causes = [line for line in done.stderr.splitlines() if "Error" in line]
            stored["unavailable"][library] = f"failed: {causes[-1] if causes else f'code {done.returncode}'}"
        results.save(options.file, stored)
    for library, why in stored["unavailable"].items():
        say(f"{library}: {why}")


def require_right(stored: Record) -> None:
    faults = [
        f"{results.title(x)} is wrong" for x in results.all_results(stored) if x["verified"] is not True
    ]
    faults += [f"{x['peer']} disagrees on {x['name']}" for x in stored["peers"] if x["agrees"] is not True]
    if faults:
        raise BenchError("; ".join(faults), WRONG)


def measure(options: argparse.Namespace) -> None:
    if not os.access(options.file.parent, os.W_OK) or options.file.is_dir():
        raise BenchError(f"{options.file} cannot be written")
    # What has been measured so far is kept beside the older file, until it can take its place.
    draft = argparse.Namespace(**{**vars(options), "file": Path(f"{options.file}.partial")})
    empty: Record = {"schema": results.SCHEMA, "runs": {}, "peers": [], "unavailable": {}}
    stored = results.load(draft.file) if options.resume else empty
    measure_yoke(draft, stored)
    with tempfile.TemporaryDirectory() as folder:
        measure_peers(draft, stored, Path(folder))
    require_right(stored)
    draft.file.replace(options.file)
    say(f"stored {options.file}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    half = parser.add_mutually_exclusive_group()
    half.add_argument("--measure", action="store_true", help="only measure and store")
    half.add_argument("--render", action="store_true", help="only regenerate the page from the stored file")
    parser.add_argument(
        "--file", type=Path, default=HERE / "results.json", help="default: bench/results.json"
    )
    parser.add_argument(
        "--docs", type=Path, default=HERE.parent / "docs", help="the folder of performance.md"
    )
    parser.add_argument("--yoke", type=Path, default=HERE.parent / "build" / "yoke", help="the program")
    parser.add_argument("--devices", help="as for yoke; the first is measured alone, and then all together")
    parser.add_argument("--resume", action="store_true", help="measure only what FILE.partial lacks")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try the scripts")
    parser.add_argument("--skip", nargs="+", choices=list(CONTESTS), default=[], help="peers to leave out")
    parser.add_argument(
        "--overlap", action="store_true", help="the peers load and compile at once, and are timed in turn"
    )
    options = parser.parse_args()
    try:
        if not options.measure:
            page.check(options.docs)
        if not options.render:
            measure(options)
        if not options.measure:
            stored = results.load(options.file)
            require_right(stored)
            page.render(stored, options.docs)
            say(f"regenerated {options.docs / page.NAME}")
    except (BenchError, OSError) as error:
        print(f"run.py: {error}", file=sys.stderr)
        return error.code if isinstance(error, BenchError) else FAILED
    return 0


if __name__ == "__main__":
    sys.exit(main())
