"""Regenerates the tables of the performance page, each between its two markers, and its plots."""

from __future__ import annotations

import importlib.util
import re
import textwrap
from pathlib import Path
from typing import Callable

import project
import results
from results import PEER_NAMES, BenchError, Record, figure, table

NAME = "performance.md"
WIDTH = 120
STEADY = 0.05  # a spread
HEADING = ["Case", "Work", "Rate", "Spread", "Beside its limit"]
COMPARISON = ["yoke's rate over it", "Greatest difference"]


def percent(share: float) -> str:
    return f"{share:.1%}" if share < 0.0995 else f"{share:.0%}"


def measured(result: Record) -> list[str]:
    return [
        f"`{result['name']}`",
        result["work"],
        f"{figure(result['median'])} {result['unit']}",
        percent(result["spread"]),
    ]


def beside_limit(result: Record) -> str:
    limit = result["limit"]
    return f"{percent(result['median'] / limit['rate'])} of {limit['name']}" if limit else ""


def comparison(stored: Record, peer: Record) -> list[str]:
    return [
        f"{figure(results.ours_for(stored, peer)['median'] / peer['median'])}×",
        f"{peer['difference']:.1g}",
    ]


def of_kind(report: Record, *benchmarks: str) -> list[Record]:
    return [result for result in report["results"] if result["benchmark"] in benchmarks]


def setting(stored: Record) -> str:
    report = stored["runs"]["device"]
    versions = report["versions"]
    text = f"Measured on {results.model(report)}"
    if versions["cuda_runtime"]:
        text += f" with CUDA {versions['cuda_runtime']}, driver {versions['driver'] or 'unknown'}"
        text += f" and {report['host']['cores']} host cores"
    commit = re.sub(r"^(\w{10})\w*", r"\1", report["commit"] or "unknown")
    text += f", on {report['date'][:10]}, at commit `{commit}`."
    text += (
        f" Each of yoke's rates is the median of {len(report['results'][0]['samples'])} runs after a warm-up."
    )
    if report["quick"]:
        text += " **These are `--quick` sizes, which do not show the devices' full rates.**"
    return textwrap.fill(text, WIDTH)


def memory(stored: Record) -> str:
    chosen = of_kind(stored["runs"]["device"], "limit", "fill", "copy")
    notes = [
        f"`{x['name']}` varied from {figure(min(x['samples']))} to {figure(max(x['samples']))} {x['unit']}, "
        "so shares of it are as uncertain."
        for x in chosen
        if x["benchmark"] == "limit" and x["spread"] > STEADY
    ]
    return "\n\n".join([table(HEADING, [[*measured(x), beside_limit(x)] for x in chosen]), *notes])


def stencil(stored: Record) -> str:
    chosen = of_kind(stored["runs"]["device"], "stencil")
    rows = [[*measured(x), beside_limit(x), str(x["steps_per_pass"])] for x in chosen]
    return table([*HEADING, "Steps a pass"], rows)


def models(stored: Record) -> str:
    rows = []
    for ours in of_kind(stored["runs"]["device"], "evolve"):
        peer = next((x for x in stored["peers"] if x["name"] == ours["name"]), None)
        beside = [f"{figure(peer['median'])} {peer['unit']}", *comparison(stored, peer)] if peer else [""] * 3
        rows.append([*measured(ours), str(ours["steps_per_pass"]), *beside])
    heading = [*HEADING[:-1], "Steps a pass", "JAX's rate", *COMPARISON]
    return table(heading, rows) if rows else "The stored run has no models."


def bfs(stored: Record) -> str:
    rows = []
    for result in of_kind(stored["runs"]["device"], "bfs"):
        seconds = results.seconds(result)
        times = [1e3 * seconds / len(result["sources"]), 1e6 * seconds / result["levels"]]
        rows.append([*measured(result), beside_limit(result), *map(figure, times)])
    return table([*HEADING, "ms a search", "µs a level"], rows)


def cpu(stored: Record) -> str:
    report = stored["runs"].get("cpu")
    if not report:
        return "The tables above are the CPU's."
    rows = [[*measured(x), beside_limit(x)] for x in of_kind(report, "stencil", "bfs")]
    return f"On {results.model(report)}.\n\n{table(HEADING, rows)}"


def peers(stored: Record) -> str:
    rows = [
        [
            f"`{x['name']}`",
            "CPU" if x["devices"] == ["cpu"] else "GPU",
            f"{PEER_NAMES[x['peer']]} {x['version']}",
            *measured(x)[2:],
            *comparison(stored, x),
        ]
        for x in stored["peers"]
        if x["benchmark"] != "evolve"
    ]
    heading = ["Case", "On", "Peer", "Its rate", "Spread", *COMPARISON]
    unmeasured = {
        name: "not measured" for name in PEER_NAMES if all(x["peer"] != name for x in stored["peers"])
    }
    notes = [f"{PEER_NAMES[name]}: {why}." for name, why in {**unmeasured, **stored["unavailable"]}.items()]
    return "\n\n".join([table(heading, rows)] * bool(rows) + notes)


def scaling_table(report: Record) -> str:
    scaled = [x for x in report["results"] if x["scaling"]]
    labels = {len(x["devices"]): x["sharing"] or f"{len(x['devices'])} devices" for x in scaled}
    counts = sorted(labels)[1:]
    rows = []
    for name, kind in dict.fromkeys((x["name"], x["scaling"]) for x in scaled):
        found = [results.find(report, name, kind, count) for count in counts]
        rows.append([f"`{name}`", kind, *(f"{x['speedup']:.2f}×" if x else "" for x in found)])
    return table(["Case", "Scaling", *(labels[count] for count in counts)], rows)


def scaling(stored: Record) -> str:
    runs = stored["runs"]
    return "\n\n".join(scaling_table(runs[purpose]) for purpose in ("several", "shared") if purpose in runs)


SECTIONS: dict[str, Callable[[Record], str]] = {
    **{section.__name__: section for section in (setting, memory, stencil, models, bfs, cpu, peers, scaling)},
    "projection": lambda stored: project.as_markdown(project.project(stored)),
}


def replace_section(text: str, name: str, content: str) -> str:
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    if text.count(begin) != 1 or text.count(end) != 1 or text.index(end) < text.index(begin):
        raise BenchError(f"{NAME} needs one {begin}, and then one {end}")
    return f"{text[: text.index(begin)]}{begin}\n\n{content}\n\n{text[text.index(end) :]}"


def check(docs: Path) -> None:
    """Finds what would stop `render`, before minutes are spent on measuring."""
    if importlib.util.find_spec("matplotlib") is None:
        raise BenchError("the plots need matplotlib; --measure does without them")
    if not (docs / NAME).is_file():
        raise BenchError(f"there is no {docs / NAME}")
    for name in SECTIONS:
        replace_section((docs / NAME).read_text(encoding="utf-8"), name, "")


def with_tables(text: str, stored: Record) -> str:
    if "shared" not in stored["runs"]:
        raise BenchError("the page needs a file from run.py, not the output of one yoke bench")
    for name, section in SECTIONS.items():
        text = replace_section(text, name, section(stored))
    return text


def render(stored: Record, docs: Path) -> None:
    import plots

    text = with_tables((docs / NAME).read_text(encoding="utf-8"), stored)
    (docs / "images").mkdir(exist_ok=True)
    plots.draw_peers(stored, docs / "images" / "peers.png")
    plots.draw_projection(project.project(stored), docs / "images" / "projection.png")
    results.replace_file(docs / NAME, text)
