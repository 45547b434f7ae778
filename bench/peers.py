"""The 2-D 5-point stencil in JAX, torch.compile or SciPy, for speed.py. Prints Gcell/s.

Usage: peers.py NAME SIDE. Each does what `yoke stencil --preset heat --coef 0.11,0.13` does, on f32.
"""

from __future__ import annotations

import sys
import time
from typing import Any, Callable

import numpy

CX, CY = 0.11, 0.13
CENTRE = 1 - 2 * CX - 2 * CY


def interior(u: Any) -> Any:
    return (
        CY * u[:-2, 1:-1] + CX * u[1:-1, :-2] + CENTRE * u[1:-1, 1:-1] + CX * u[1:-1, 2:] + CY * u[2:, 1:-1]
    )


def with_jax(field: Any, steps: int) -> Callable[[], object]:
    import jax

    def step(_: Any, u: Any) -> Any:
        rows, columns = (jax.lax.broadcasted_iota("int32", u.shape, axis) for axis in (0, 1))
        is_inner = (rows > 0) & (rows < len(u) - 1) & (columns > 0) & (columns < len(u) - 1)
        return jax.numpy.where(is_inner, interior(jax.numpy.pad(u, 1)), u)

    # Two steps an iteration let XLA swap its buffers instead of copying one.
    run = jax.jit(
        lambda u: jax.lax.fori_loop(
            0, steps // 2, lambda i, v: step(i, jax.lax.optimization_barrier(step(i, v))), u
        )
    )
    start = jax.device_put(field)
    return lambda: run(start).block_until_ready()


def with_torch(field: Any, steps: int) -> Callable[[], object]:
    import torch

    def step(source: Any, target: Any) -> None:
        target[1:-1, 1:-1] = interior(source)

    compiled = torch.compile(step)
    copies = [torch.from_numpy(field).cuda() for _ in range(2)]

    def run() -> None:
        for number in range(steps):
            compiled(copies[number % 2], copies[1 - number % 2])
        torch.cuda.synchronize()

    return run


def with_scipy(field: Any, steps: int) -> Callable[[], object]:
    from scipy import ndimage

    weights = numpy.array([[0, CY, 0], [CX, CENTRE, CX], [0, CY, 0]])
    copies = [field, field.copy()]
    return lambda: [ndimage.correlate(copies[i % 2], weights, copies[1 - i % 2]) for i in range(steps)]


def main() -> None:
    make, steps = {"jax": (with_jax, 200), "torch": (with_torch, 200), "scipy": (with_scipy, 1)}[sys.argv[1]]
    side = int(sys.argv[2])
    run = make(numpy.random.default_rng(0).random((side, side), dtype="float32"), steps)
    run()
    started = time.perf_counter()
    run()
    print(side * side * steps / (time.perf_counter() - started) / 1e9)


if __name__ == "__main__":
    main()
