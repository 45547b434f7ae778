"""What the Python package costs beyond the C calls. Needs CuPy, SciPy and a GPU.

PYTHONPATH=build/python python3 bench/from_python.py [torch] [jax.numpy]

The libraries that are named get a small call too. Beside it stands the time of the library's `from_dlpack` on
its own array: the part of a call that is the library's handing over and taking back.
"""

from __future__ import annotations

import ctypes
import importlib
import os
import statistics
import sys
import time
from functools import partial
from typing import Any, Callable, Sequence

import cupy
import numpy as np
import scipy.sparse

import yoke
from yoke import _capi as capi

F32, HEAT, RANDOM = 1, 2, 2


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def medians(measures: Sequence[Callable[[], float]], repeats: int) -> list[float]:
    """They take turns, so that a change of clocks affects all alike. The first round warms up."""
    rounds = [[measure() for measure in measures] for _ in range(1 + repeats)]
    return [statistics.median(column) for column in zip(*rounds[1:])]


def bare_stencil(shape: tuple[int, int], steps: int, boundary: int = 0) -> tuple[Callable[[], object], Any]:
    """yoke_stencil alone, on a resident array, with no callbacks and its arguments made beforehand."""
    library = capi.library
    team, array = ctypes.c_void_p(), ctypes.c_void_p()
    opening = capi.TeamOptions(b"0", most_kept_bytes=4 << 30)
    assert library.yoke_team_open(ctypes.byref(opening), ctypes.byref(team), None) == 0
    capi.call(library.yoke_array_create, team, capi.ArraySpec(F32, 2, 0, shape), ctypes.byref(array))
    capi.call(library.yoke_fill, array, capi.FillOptions(RANDOM, seed=1), None)
    options, result = capi.StencilOptions(HEAT, steps=steps, boundary=boundary), capi.StencilResult()
    capi.call(library.yoke_stencil, array, options, result)
    return partial(library.yoke_stencil, array, ctypes.byref(options), ctypes.byref(result), None), result


def small_calls(libraries: Sequence[str]) -> None:
    host = np.ones((64, 64), np.float32)
    resident = yoke.Array(host, devices=0)
    bare = bare_stencil((64, 64), 1)[0]

    def beside_c(work: Callable[[], object]) -> list[float]:
        return [1e6 * each for each in medians([partial(seconds_of, bare), partial(seconds_of, work)], 2000)]

    def report(name: str, u: object, remark: str = "") -> None:
        in_c, ours = beside_c(
            partial(yoke.stencil, u, preset="heat", steps=1, devices=0, in_place=u is resident)
        )
        print(
            f"64x64, 1 step, {name}: {ours:.0f} us, {ours - in_c:.0f} more than C's {in_c:.0f}{remark}",
            flush=True,
        )

    report("resident", resident)
    report("numpy", host)
    for name in ("cupy", *libraries):
        from_dlpack = importlib.import_module(name).from_dlpack
        u = from_dlpack(cupy.asarray(host))
        report(name, u, f"; from_dlpack alone {beside_c(partial(from_dlpack, u))[1]:.0f}")


def large_call(boundary: str, code: int) -> None:
    bare, result = bare_stencil((16384, 16384), 100, code)

    def compute_seconds() -> float:
        bare()
        return float(result.compute_seconds)

    u = cupy.from_dlpack(yoke.fill((16384, 16384), random=1, devices=0))
    call = partial(yoke.stencil, u, preset="heat", steps=100, boundary=boundary)
    compute, seconds = medians([compute_seconds, partial(seconds_of, call)], 15)
    print(
        f"16384x16384 f32, 100 steps, {boundary}: compute {1e3 * compute:.2f} ms, "
        f"CuPy {1e3 * seconds:.2f} ms, ratio {seconds / compute:.3f}",
        flush=True,
    )


def large_matrix() -> None:
    vertices, degree = 5_000_000, 20
    indices = cupy.asnumpy(
        cupy.from_dlpack(yoke.fill(vertices * degree, random=1, dtype="i32", devices=0)) % vertices
    )
    offsets = np.arange(0, len(indices) + 1, degree, dtype=np.int32)
    matrix = scipy.sparse.csr_array((np.ones(len(indices), bool), indices, offsets), (vertices, vertices))
    for directed in (False, True, False):
        started = time.perf_counter()
        graph = yoke.Graph(matrix, directed, devices=0)
        print(f"CSR of {matrix.nnz} entries: {time.perf_counter() - started:.3f} s to {graph}", flush=True)
        graph.close()


if __name__ == "__main__":
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX takes most of the GPU
    small_calls(sys.argv[1:])
    large_call("fixed", 0)
    large_call("wrap", 1)
    large_matrix()
