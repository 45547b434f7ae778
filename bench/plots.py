"""The performance page's two plots."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import project
import results
from matplotlib.figure import Figure
from results import PEER_NAMES, Record, figure

OURS, THEIRS, FAINT = "#0b7a75", "#a9b0b8", "#59636e"
LINK_STYLES = (("#0b7a75", "o"), ("#c2571a", "s"))
TITLES = {
    "fill": "Fill",
    "2d-5pt-f32": "2-D heat",
    "3d-7pt-f32": "3-D heat",
    "2d-small": "Small 2-D heat",
    "gray-scott": "Gray-Scott",
    "wave-2d": "2-D wave",
    "conduction-3d": "3-D conduction",
    "wave-3d": "Order-8 wave",
    "kron": "Kronecker BFS",
    "lattice": "Lattice BFS",
}


def save(canvas: Any, path: Path) -> None:
    canvas.savefig(path, dpi=100, metadata={"Software": None})


def draw_contest(axes: Any, ours: Record, peers: list[Record]) -> None:
    names = ["yoke", *(PEER_NAMES[x["peer"]] + "\n(1 core)" * (x["peer"] == "scipy") for x in peers)]
    rates = [x["median"] for x in (ours, *peers)]
    bars = axes.barh(names, rates, color=[OURS] + [THEIRS] * len(peers), height=0.7)
    axes.bar_label(bars, [figure(rate) for rate in rates], padding=4)
    axes.set_title(f"{TITLES[ours['name']]}, {ours['unit']}", loc="left", fontsize=11, pad=17)
    axes.text(
        0,
        1.04,
        ours["work"].replace(f"{ours['name']}, ", ""),
        transform=axes.transAxes,
        fontsize=8.5,
        color=FAINT,
    )
    axes.set(xlim=(0, 1.25 * max(rates)), ylim=(len(names) - 0.5, -0.5), xticks=[])
    axes.tick_params(length=0)
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw_peers(stored: Record, path: Path) -> None:
    """A row of panels for each device, and one for the models. Each has its own scale, from zero."""
    rows = []
    for report in (stored["runs"][purpose] for purpose in ("device", "cpu") if purpose in stored["runs"]):
        contests: dict[str, list[Record]] = {}
        for peer in stored["peers"]:
            if peer["devices"] == report["devices"]:
                contests.setdefault(peer["name"], []).append(peer)
        for are_models in (False, True):
            panels = [x for x in contests.values() if (x[0]["benchmark"] == "evolve") == are_models]
            rows += [(report, panels)] if panels else []
    canvas = Figure(figsize=(9.6, 2.1 * max(len(rows), 1)), layout="constrained")
    strips: Any = canvas.subfigures(max(len(rows), 1), 1, squeeze=False)[:, 0]
    if not rows:
        strips[0].suptitle("No peer was run.")
    for strip, (report, panels) in zip(strips, rows):
        strip.suptitle(f"On {results.model(report)}", x=0.005, ha="left", fontweight="bold")
        for axes, peers in zip(strip.subplots(1, len(panels), squeeze=False)[0], panels):
            draw_contest(axes, results.ours_for(stored, peers[0]), peers)
    save(canvas, path)


def draw_projection(projection: Record, path: Path) -> None:
    series = project.by_series(projection)
    names = list(dict.fromkeys(name for name, scaling, _ in series if scaling == "weak"))
    counts = [1, *project.COUNTS]
    canvas = Figure(figsize=(9.6, 3.7), layout="constrained")
    canvas.suptitle(
        f"{project.LABEL}: from partitions that shared {projection['measured_on']}", fontweight="bold"
    )
    panels: Any = canvas.subplots(1, len(names), sharey=True, squeeze=False)[0]
    for axes, name in zip(panels, names):
        axes.plot(counts, counts, color=THEIRS, linewidth=1, label="ideal")
        for link, (colour, marker) in zip(projection["links"], LINK_STYLES):
            for scaling, line, inside in (("strong", "--", colour), ("weak", ":", "white")):
                speedups = [1, *(x["projected_speedup"] for x in series[name, scaling, link["name"]])]
                label = f"{link['name']}, {scaling} (projected)"
                axes.plot(counts, speedups, marker + line, color=colour, markerfacecolor=inside, label=label)
        axes.set(title=TITLES[name], xlabel="GPUs", xticks=counts, ylim=(0, 1.05 * counts[-1]))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Projected rate over one GPU's")
    layout: Any = canvas.get_layout_engine()
    layout.set(rect=(0, 0.08, 1, 0.92))
    canvas.legend(
        *panels[0].get_legend_handles_labels(),
        loc="lower center",
        ncol=5,
        fontsize=8.5,
        frameon=False,
    )
    save(canvas, path)
