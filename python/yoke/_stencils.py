"""Stencils with constant weights."""

from __future__ import annotations

import ctypes
from typing import Any, MutableMapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _capi as capi
from . import _kinds as kinds
from ._array import Array, Path, allocate, deliver
from ._capi import library
from ._errors import ArgumentError, real, text
from ._kinds import Kind
from ._listener import Progress
from ._stepping import (
    DOUBLE,
    conclude,
    field_dtype,
    resident_for_changing,
    resident_for_reading,
    set_schedule,
    set_snapshots,
)
from ._team import Devices, team_for

_PRESETS = {"upwind": 1, "heat": 2, "jacobi": 3, "box": 4}
_BOUNDARIES = {"fixed": 0, "wrap": 1, "periodic": 1, "nearest": 2, "reflect": 3, "mirror": 4, "constant": 5}
_MOST_AXES = 3


def _set_rule(options: Any, weights: Any, preset: str | None, coef: Any, rank: int) -> object:
    """Returns what the options point to."""
    if (weights is None) == (preset is None) or (coef is not None and preset is None):
        raise ArgumentError("give either weights, or a preset with its coef")
    if preset is None:
        table = np.asarray(kinds.on_host(weights, DOUBLE), order="C")
        if table.ndim != rank:
            raise ArgumentError(f"the weights have {table.ndim} axes, and the array {rank}")
        options.weights, options.weight_shape = table.ctypes.data, table.shape[:_MOST_AXES]
        return table
    if preset not in _PRESETS:
        raise ArgumentError(f"preset is one of {', '.join(_PRESETS)}, not {preset!r}")
    options.preset = _PRESETS[preset]
    if coef is not None:
        numbers = [real("coef", each) for each in (coef if np.ndim(coef) else [coef])]
        options.coefficient_count, options.coefficients = len(numbers), tuple(numbers[:_MOST_AXES])
    return None


def _set_boundary(options: Any, boundary: str, cval: float | None, rank: int) -> object:
    """Returns what the options point to."""
    if cval is not None and "constant" not in str(boundary):
        raise ArgumentError('cval goes with boundary="constant"')
    if isinstance(boundary, str) and boundary in _BOUNDARIES:
        options.boundary, options.cval = _BOUNDARIES[boundary], real("cval", cval or 0)
        return None
    sides = (capi.SideRule * (2 * _MOST_AXES))()
    capi.call(library.yoke_sides_parse, text("boundary", boundary), real("cval", cval or 0), rank, sides)
    options.sides = ctypes.addressof(sides)
    return sides


def stencil(
    u: Any,
    *,
    steps: int,
    weights: ArrayLike | None = None,
    preset: str | None = None,
    coef: float | Sequence[float] | None = None,
    boundary: str = "fixed",
    cval: float | None = None,
    forcing: Any = None,
    tol: float | None = None,
    strict: bool = False,
    first_step: int = 0,
    every: int | None = None,
    output: Path | None = None,
    png: Path | None = None,
    fuse: int | None = None,
    dtype: DTypeLike | None = None,
    verify: bool = False,
    in_place: bool = False,
    devices: Devices = None,
    progress: Progress = None,
    report: MutableMapping[str, Any] | None = None,
) -> Any:
    """Returns `u` after so many steps, as an array of its own kind and on its own device.

    A step is `scipy.ndimage.correlate(u, weights, mode=boundary, cval=cval) + forcing`.

    Args:
        u: An array of 1 to 3 axes. Integers become floats that hold them.
        weights: With as many axes, each of an odd length up to 9.
        preset: Instead of weights: "upwind", "heat", "jacobi" or "box".
        coef: For upwind and heat: one number, or one for each axis from the last to the first.
        boundary: "fixed" keeps the cells that would read outside. Or one of SciPy's modes, or a rule for each
            side, such as "reflect, y=wrap, x-=constant:100".
        tol: Stops at a check, every 100th step, where one step changes no cell by more.
        strict: Raises WrongResultError if the result is not finite, or did not converge.
        first_step: The step that `u` is at, from which checks and snapshots are numbered.
        every: Writes a snapshot after every so many steps, named after `output`, `png` or both.
        fuse: The most steps in a pass over memory. It never changes the result.
        dtype: float32 or float64, to compute in and return.
        verify: Repeats every step on the host, and compares.
        in_place: Changes `u` itself, which must be a yoke.Array.
        devices: A Team or a device list. By default `u`'s GPU, else `YOKE_DEVICES` or "all".
        progress: Whether to draw a bar, or a function of (stage, done, total). By default, long calls do.
        report: A dict, which gets `steps`, `checksum`, `compute_seconds`, `residual` and the like.
    """
    options = capi.StencilOptions(verify=bool(verify), stops_at_non_finite=bool(strict))
    options.skips_checksum = report is None
    set_schedule(options, steps, first_step, tol, fuse)
    set_snapshots(options, every, output, png)
    given = kinds.as_array(u)
    cell_type = field_dtype(dtype, [given])
    if isinstance(given, Array) or in_place:
        kind, field = Kind(None, None), resident_for_changing(given, cell_type, devices, in_place)
    else:
        kind = kinds.kind_of(given)
        start = kinds.memory_of(given, kind, cell_type)
        field = allocate(team_for(devices, kind.gpu), start.shape, cell_type)
        options.start = start.address
    table = _set_rule(options, weights, preset, coef, field.ndim)
    sides = _set_boundary(options, boundary, cval, field.ndim)
    pushing = None if forcing is None else resident_for_reading(forcing, field.team, cell_type)._handle
    options.forcing = pushing and pushing.pointer
    result = capi.StencilResult()
    field._call(library.yoke_stencil, options, result, progress=progress)
    del table, sides, pushing  # which the options pointed to
    conclude(options, result, report)
    return deliver(field, kind)
