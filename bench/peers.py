"""Does the work of yoke's cases in JAX, torch or SciPy, and checks the answers against yoke's.

run.py starts `peers.py NAME` as a process of its own, with a JSON list of contests on stdin. Each is one of
yoke's results, with `seed`, the `start` file of a stencil and yoke's `answers`. A line is printed for each.
A second argument is the descriptor of a file that peers running side by side lock, to time their work alone.
"""

from __future__ import annotations

import fcntl
import json
import os
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Callable, Iterator

import numpy as np
from kronecker import kronecker_edges
from results import Record, summary

FILL_VALUE = 1.7
COEFFICIENTS = (0.11, 0.13, 0.17)  # x, y, z
# Orders of summing differ by rounding. One step too few changes some cell by ten times this.
TOLERANCE = 5e-6
# Waves keep their rounding errors, where diffusion damps them. A missing step changes a cell by far more.
TOLERANCES = {"stencil": TOLERANCE, "evolve": 1e-3}
# Of Gray-Scott's cells. In the rest, rounding may decide whether a spot grows or dies.
STABLE_SHARE = 0.999
# The updated fields, and then the coefficient if there is one.
MODEL_FIELDS = {
    "gray-scott": ("u", "v"),
    "wave-2d": ("u", "old", "c"),
    "conduction-3d": ("u", "k"),
    "wave-3d": ("u", "old", "c"),
}
EIGHTH_ORDER = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)


@dataclass
class Entrant:
    """Only `run` is timed. `answer` brings what it returned to the host."""

    run: Callable[[], Any]
    answer: Callable[[Any], list[Any]]
    reset: Callable[[], object] = lambda: None


def heat_weights(rank: int) -> Any:
    weights = np.zeros((3,) * rank)
    centre = (1,) * rank
    weights[centre] = 1 - 2 * sum(COEFFICIENTS[:rank])
    for axis in range(rank):
        for side in (0, 2):
            weights[centre[:axis] + (side,) + centre[axis + 1 :]] = COEFFICIENTS[rank - 1 - axis]
    return weights.astype(np.float32)


def heat_step(shape: tuple[int, ...]) -> Callable[[Any], Any]:
    """From a field of this shape to its interior one step later, in any array library."""
    taps = [
        (float(weight), tuple(slice(i, n - 2 + i) for i, n in zip(at, shape)))
        for at, weight in np.ndenumerate(heat_weights(len(shape)))
        if weight
    ]

    def step(field: Any) -> Any:
        total = taps[0][0] * field[taps[0][1]]
        for weight, window in taps[1:]:
            total = total + weight * field[window]
        return total

    return step


def field_file(path: str, field: str) -> str:
    return f"{path[: -len('.npy')]}.{field}.npy"


def neighbours(xp: Any, field: Any, radius: int, mode: str) -> Iterator[tuple[int, Any]]:
    """Each distance, with the field as it is that far away along one axis."""
    padded = xp.pad(field, radius, mode)
    for axis in range(field.ndim):
        for shift in (*range(-radius, 0), *range(1, radius + 1)):
            starts = [radius + shift * (other == axis) for other in range(field.ndim)]
            yield abs(shift), padded[tuple(slice(i, i + n) for i, n in zip(starts, field.shape))]


def model_step(xp: Any, name: str) -> Callable[..., tuple[Any, ...]]:
    """From the fields of one of the benchmark's models to the updated ones, in any array library."""

    def laplace(field: Any, mode: str, weights: tuple[float, ...] = (-2, 1)) -> Any:
        around = neighbours(xp, field, len(weights) - 1, mode)
        return sum((weights[far] * cells for far, cells in around), field.ndim * weights[0] * field)

    def gray_scott(u: Any, v: Any) -> tuple[Any, ...]:
        r = u * v * v
        new_u = u + 0.16 * laplace(u, "wrap") - r + 0.035 * (1 - u)
        return new_u, v + 0.08 * laplace(v, "wrap") + r - 0.1 * v

    def wave(u: Any, old: Any, c: Any) -> tuple[Any, ...]:
        return 2 * u - old + c * laplace(u, "constant", EIGHTH_ORDER if u.ndim == 3 else (-2, 1)), u

    def conduction(u: Any, k: Any) -> tuple[Any, ...]:
        faces = zip(neighbours(xp, u, 1, "symmetric"), neighbours(xp, k, 1, "symmetric"))
        return (u + 0.04 * sum((k + far_k) * (far_u - u) for (_, far_u), (_, far_k) in faces),)

    return gray_scott if name == "gray-scott" else conduction if name == "conduction-3d" else wave


def evolve_with_jax(jax: Any, device: Any, contest: Record) -> Entrant:
    step = model_step(jax.numpy, contest["name"])
    names = MODEL_FIELDS[contest["name"]]
    start = tuple(jax.device_put(np.load(field_file(contest["start"], name)), device) for name in names)
    updated = len(jax.eval_shape(step, *start))

    def run(*fields: Any) -> Any:
        def two_steps(_: Any, state: Any) -> Any:
            return step(*jax.lax.optimization_barrier(step(*state, *fields[updated:])), *fields[updated:])

        return jax.lax.fori_loop(0, contest["steps"] // 2, two_steps, fields[:updated])

    compiled = jax.jit(run)
    return Entrant(lambda: jax.block_until_ready(compiled(*start)), lambda x: [np.asarray(x[0])])


def with_jax(contest: Record) -> Entrant:
    name = contest["devices"][0]
    os.environ["JAX_PLATFORMS"] = "cpu" if name == "cpu" else "cuda"
    import jax

    device = jax.devices()[0 if name == "cpu" else int(name)]
    if contest["benchmark"] == "evolve":
        return evolve_with_jax(jax, device, contest)
    shape = tuple(contest["shape"])
    if contest["benchmark"] == "fill":
        value = jax.device_put(np.float32(FILL_VALUE), device)
        fill = jax.jit(lambda x: jax.numpy.full(shape, x))
        return Entrant(lambda: fill(value).block_until_ready(), lambda x: [float(x.min()), float(x.max())])

    interior = heat_step(tuple(n + 2 for n in shape))

    def step(field: Any) -> Any:
        is_inner = True
        for axis, length in enumerate(shape):
            position = jax.lax.broadcasted_iota("int32", shape, axis)
            is_inner &= (position > 0) & (position < length - 1)
        return jax.numpy.where(is_inner, interior(jax.numpy.pad(field, 1)), field)

    # Two steps an iteration let XLA swap its buffers instead of copying one.
    def two_steps(_: Any, field: Any) -> Any:
        return step(jax.lax.optimization_barrier(step(field)))

    run = jax.jit(lambda field: jax.lax.fori_loop(0, contest["steps"] // 2, two_steps, field))
    start = jax.device_put(np.load(contest["start"]), device)
    return Entrant(lambda: run(start).block_until_ready(), lambda x: [np.asarray(x)])


def with_torch(contest: Record) -> Entrant:
    # Its pool of compilers would start in the background, during some peer's timing.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    import torch

    name = contest["devices"][0]
    device = torch.device(name if name == "cpu" else f"cuda:{name}")

    def finished(tensor: Any) -> Any:
        if name != "cpu":
            torch.cuda.synchronize(device)
        return tensor

    shape = tuple(contest["shape"])
    if contest["benchmark"] == "fill":
        array = torch.empty(shape, dtype=torch.float32, device=device)
        return Entrant(
            lambda: finished(array.fill_(FILL_VALUE)),
            lambda x: [float(x.min()), float(x.max())],
            lambda: finished(array.zero_()),
        )

    interior, inner = heat_step(shape), (slice(1, -1),) * len(shape)

    def step(source: Any, target: Any) -> None:
        target[inner] = interior(source)

    compiled = torch.compile(step, dynamic=False)
    start = torch.from_numpy(np.load(contest["start"])).to(device)
    copies = [start.clone(), start.clone()]

    def run() -> Any:
        for number in range(contest["steps"]):
            compiled(copies[number % 2], copies[1 - number % 2])
        return finished(copies[contest["steps"] % 2])

    return Entrant(run, lambda x: [x.cpu().numpy()], lambda: finished(copies[0].copy_(start)))


def depths_of(order: Any, parents: Any) -> Any:
    depths = np.full(len(parents), -1)
    depths[order[0]] = 0
    rest = order[1:]
    while len(rest):
        is_next = depths[parents[rest]] >= 0
        depths[rest[is_next]] = depths[parents[rest[is_next]]] + 1
        rest = rest[~is_next]
    return depths


def search_with_scipy(contest: Record) -> Entrant:
    from scipy import sparse

    scale = int(contest["graph"].split(":")[1])
    tails, heads = kronecker_edges(scale, contest["seed"])
    # Symmetric and f64 beforehand, or each search would transpose and convert it.
    arcs = sparse.csr_matrix((np.ones(len(tails)), (tails, heads)), shape=(1 << scale, 1 << scale))
    graph = arcs + arcs.T
    return Entrant(
        lambda: [sparse.csgraph.breadth_first_order(graph, source) for source in contest["sources"]],
        lambda searches: [depths_of(*search) for search in searches],
    )


def with_scipy(contest: Record) -> Entrant:
    import scipy.sparse.csgraph  # noqa: F401
    from scipy import ndimage

    if contest["benchmark"] == "bfs":
        return search_with_scipy(contest)
    start = np.load(contest["start"])
    weights = heat_weights(start.ndim)
    faces = [(slice(None),) * axis + (end,) for axis in range(start.ndim) for end in (0, -1)]
    copies = [start.copy(), start.copy()]

    def run() -> Any:
        for number in range(contest["steps"]):
            ndimage.correlate(copies[number % 2], weights, copies[1 - number % 2])
            for face in faces:
                copies[1 - number % 2][face] = start[face]
        return copies[contest["steps"] % 2]

    return Entrant(run, lambda x: [x], lambda: np.copyto(copies[0], start))


def difference(contest: Record, theirs: list[Any]) -> float:
    """The greatest from yoke's answer, or infinity for a NaN."""
    if contest["benchmark"] == "fill":
        gaps = [abs(extreme - float(np.float32(FILL_VALUE))) for extreme in theirs]
    elif contest["name"] == "gray-scott":
        cells = np.abs(np.load(field_file(contest["answers"][0], "u")) - theirs[0])
        gaps = [np.quantile(cells, STABLE_SHARE)]
    else:
        paths = [field_file(x, "u") if contest["benchmark"] == "evolve" else x for x in contest["answers"]]
        ours = [np.load(path, mmap_mode="r") for path in paths]
        if contest["benchmark"] == "bfs":
            pairs = [(table[:, 1], depths) for table, depths in zip(ours, theirs)]
        else:
            pairs = [(ours[0][row], theirs[0][row]) for row in range(len(ours[0]))]
        gaps = [np.abs(one - other).max() for one, other in pairs]
    greatest = float(np.max(gaps))
    return greatest if np.isfinite(greatest) else float("inf")


@contextmanager
def alone(lock: int | None) -> Iterator[None]:
    """Each peer holds the lock shared for all its other work, so here the rest are waiting or done."""
    if lock is not None:
        fcntl.flock(lock, fcntl.LOCK_UN)  # where an upgrade keeps the lock, two would wait for each other
        fcntl.flock(lock, fcntl.LOCK_EX)
    yield
    if lock is not None:
        fcntl.flock(lock, fcntl.LOCK_SH)


def enter(library: str, contest: Record, lock: int | None) -> Record:
    entrant = {"jax": with_jax, "torch": with_torch, "scipy": with_scipy}[library](contest)
    samples = []
    # SciPy is slow, and compiles nothing that a warm-up would leave out.
    needs_warm_up = library != "scipy"
    if needs_warm_up and lock is not None:
        entrant.run()  # compiles beside the others; a GPU still needs its warm-up after the wait
    with alone(lock):
        for number in range(-1 if needs_warm_up else 0, contest["repeats"]):
            entrant.reset()
            started = time.perf_counter()
            made = entrant.run()
            if number >= 0:
                samples.append(float(f"{contest['amount'] / (time.perf_counter() - started) / 1e9:.6g}"))
    gap = difference(contest, entrant.answer(made))
    return {
        **{name: contest[name] for name in ("benchmark", "name", "devices", "work", "unit")},
        **{"peer": library, "version": sys.modules[library].__version__, **summary(samples)},
        "difference": gap if gap < float("inf") else None,
        "agrees": gap <= TOLERANCES.get(contest["benchmark"], 0),
    }


if __name__ == "__main__":
    for given in json.load(sys.stdin):
        print(json.dumps(enter(sys.argv[1], given, int(sys.argv[2]) if sys.argv[2:] else None)), flush=True)
