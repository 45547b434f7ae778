"""Projects the rates of 2, 4 and 8 GPUs from a run whose partitions shared one. Nothing here is measured.

    yoke bench --devices 0,0,0,0,0,0,0,0 --json > shared.json
    python3 bench/project.py shared.json

A file from run.py serves too. docs/scaling.md describes the model.
"""

from __future__ import annotations

import argparse
import json
import math
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

import results
from results import WRONG, BenchError, Record

COUNTS = (2, 4, 8)
LABEL = "Projection, not a measurement"
# These cases are too small for anything but their meetings to count.
MEETING_CASES = {"stencil": "2d-small", "bfs": "lattice"}


@dataclass(frozen=True)
class Link:
    name: str
    gb_per_s: float  # into each GPU, all at once
    microseconds: float  # added to each meeting
    source: str


REPORTS = (
    "p2pBandwidthLatencyTest with peer access {}: the rate on an HGX H100 "
    "(https://github.com/NVIDIA/nccl/issues/1264), the latency on a four-GPU NVLink server "
    "(https://github.com/NVIDIA/cuda-samples/issues/230)"
)
LINKS = (Link("NVLink", 375, 2, REPORTS.format("on")), Link("PCIe", 37, 17, REPORTS.format("off")))


def meetings(result: Record) -> int:
    if result["benchmark"] == "bfs":
        return int(result["meetings"])
    return int(math.ceil(result["steps"] / result["steps_per_pass"]))


def bytes_into_one(result: Record) -> float:
    """What the busiest GPU receives. The stencils that scale have a radius of 1 and fixed borders."""
    count = len(result["devices"])
    if result["benchmark"] == "bfs":
        return float(result["bytes_exchanged"] / count)
    halo = result["steps_per_pass"] * math.prod(result["shape"][1:]) * (8 if result["dtype"] == "f64" else 4)
    return float(meetings(result) * min(count - 1, 2) * halo)


def needed(report: Record, name: str, scaling: str, count: int) -> Record:
    result = results.find(report, name, scaling, count)
    if result is None:
        raise BenchError(f"the projection needs {name} in {scaling} scaling on {count} partitions")
    if result["verified"] is not True:
        raise BenchError(f"{results.title(result)} is not verified", WRONG)
    return result


def project_case(report: Record, name: str, scaling: str, count: int, link: Link) -> Record:
    alone, shared = needed(report, name, scaling, 1), needed(report, name, scaling, count)
    small = needed(report, MEETING_CASES[shared["benchmark"]], "strong", count)
    meeting = meetings(shared) * results.seconds(small) / meetings(small)
    travel = meetings(shared) * link.microseconds / 1e6 + bytes_into_one(shared) / link.gb_per_s / 1e9
    # Small shares do not fill a GPU. Weak scaling measures a quarter of the work alone.
    quarter = results.find(report, name, "weak") if count >= 4 else None
    unsplit = shared["amount"] / (needed(report, name, "weak", 1) if quarter else alone)["median"] / 1e9
    is_stencil = shared["benchmark"] == "stencil"
    kernel = max(unsplit, results.seconds(shared) - (0 if is_stencil else meeting)) / count
    if not is_stencil:
        seconds = kernel + meeting + travel
    elif shared.get("route") == "device":  # the next pass waits for the halos that this one stores
        seconds = max(kernel, meeting) + travel
    else:  # the halos travel while the interior is computed
        seconds = max(kernel, meeting + travel)
    rate = shared["amount"] / seconds / 1e9
    return {
        **{"projection": True, "name": name, "scaling": scaling, "gpus": count, "link": link.name},
        **{"work": shared["work"], "unit": shared["unit"], "projected_rate": rate},
        "projected_speedup": rate / alone["median"],
        **{"meetings": meetings(shared), "bytes_into_one_gpu": bytes_into_one(shared)},
        **{"kernel_seconds": kernel, "meeting_seconds": meeting, "link_seconds": travel},
    }


def project(stored: Record, links: tuple[Link, ...] = LINKS) -> Record:
    report = stored["runs"].get("shared", stored["runs"]["device"])
    scaled = [x for x in report["results"] if x["scaling"] and x["benchmark"] in MEETING_CASES]
    series = dict.fromkeys((x["name"], x["scaling"]) for x in scaled)
    if not series or len(set(report["devices"])) > 1:
        raise BenchError("the projection needs a run of yoke bench on one device that is listed 8 times")
    return {
        **{
            "schema": results.SCHEMA,
            "projection": True,
            "label": LABEL,
            "measured_on": results.model(report),
        },
        "links": [asdict(link) for link in links],
        "projections": [
            project_case(report, name, scaling, count, link)
            for name, scaling in series
            for link in links
            for count in COUNTS
        ],
    }


def by_series(projection: Record) -> dict[tuple[str, str, str], list[Record]]:
    """By case, scaling and link, in the order of COUNTS."""
    series: dict[tuple[str, str, str], list[Record]] = {}
    for point in projection["projections"]:
        series.setdefault((point["name"], point["scaling"], point["link"]), []).append(point)
    return series


def rough(number: float) -> str:
    """Two significant digits: the model is good for no more."""
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.0f}" if rounded >= 10 else f"{rounded:#.2g}"


def as_markdown(projection: Record) -> str:
    rows = [
        [f"`{name}`", scaling, link]
        + [f"{rough(x['projected_rate'])} {x['unit']} ({rough(x['projected_speedup'])}×)" for x in points]
        for (name, scaling, link), points in by_series(projection).items()
    ]
    links = [
        [x["name"], f"{x['gb_per_s']:g}", f"{x['microseconds']:g}", x["source"]] for x in projection["links"]
    ]
    return "\n\n".join(
        [
            f"**{LABEL}**, from partitions that shared {projection['measured_on']}.",
            results.table(["Case", "Scaling", "Link", *(f"{n} GPUs, projected" for n in COUNTS)], rows),
            results.table(["Assumed link", "GB/s", "µs", "Source"], links),
        ]
    )


def parse_link(text: str) -> Link:
    try:
        name, rate, latency = text.split(":")
        link = Link(name, float(rate), float(latency), "given by the user")
        if name and 0 < link.gb_per_s < math.inf and 0 <= link.microseconds < math.inf:
            return link
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"takes a name, GB/s and microseconds, such as Gen4:22:12, not '{text}'")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--link", type=parse_link, action="append", metavar="NAME:GBPS:MICROSECONDS", help="instead of ours"
    )
    parser.add_argument("--json", action="store_true", help="with the parts of each time")
    options = parser.parse_args()
    if options.link and len({link.name for link in options.link}) < len(options.link):
        parser.error("each --link needs a name of its own")
    try:
        projection = project(results.load(options.file), tuple(options.link or LINKS))
    except BenchError as error:
        print(f"project.py: {error}", file=sys.stderr)
        return error.code
    print(json.dumps(projection) if options.json else as_markdown(projection))
    return 0


if __name__ == "__main__":
    sys.exit(main())
