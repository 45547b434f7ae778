"""What stencils and models share."""

from __future__ import annotations

from typing import Any, MutableMapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from . import _kinds as kinds
from ._array import Array, Path
from ._errors import ArgumentError, WrongResultError, real, text, whole
from ._team import Devices, Team, team_for

DOUBLE = np.dtype("f8")


def set_schedule(options: Any, steps: int, first_step: int, tol: float | None, fuse: int | None) -> None:
    options.steps = whole("steps", steps)
    options.first_step = whole("first_step", first_step)
    if fuse is not None:
        options.fuse = whole("fuse", fuse, 1, 2**31 - 1)
    if tol is not None:
        options.has_tolerance, options.tolerance = True, real("tol", tol)


def set_snapshots(options: Any, every: int | None, output: Path | None, png: Path | None) -> None:
    if (every is None) != (output is None and png is None):
        raise ArgumentError("snapshots need `every`, and `output` or `png`, whose name they take")
    if every is not None:
        options.snapshot_every = whole("every", every, 1)
        options.snapshot_path, options.snapshot_picture_path = text("output", output), text("png", png)


def conclude(options: Any, result: Any, report: MutableMapping[str, Any] | None) -> None:
    if report is not None:
        names = ["steps", "steps_per_pass", "non_finite", "checksum", "setup_seconds", "compute_seconds"]
        report.update({name: getattr(result, name) for name in names})
        if options.has_tolerance:
            report.update(converged=bool(result.converged), residual=result.residual)
    if options.stops_at_non_finite and result.non_finite:
        raise WrongResultError(f"the result is not finite after step {options.first_step + result.steps}")
    if options.stops_at_non_finite and options.has_tolerance and not result.converged:
        raise WrongResultError(
            f"it did not converge: the residual is {result.residual:.3g}, and tol is {options.tolerance:g}"
        )


def field_dtype(dtype: DTypeLike | None, arrays: Sequence[Any]) -> np.dtype[Any]:
    dtypes = [kinds.dtype_of(each) for each in arrays]
    return kinds.as_field(*dtypes) if dtype is None else kinds.parse_dtype(dtype)


def resident_for_reading(data: Any, team: Team, dtype: np.dtype[Any]) -> Array:
    """For an array that is only read."""
    return data if isinstance(data, Array) and data.team is team else Array(data, dtype, devices=team)


def resident_for_changing(given: Any, dtype: np.dtype[Any], devices: Devices, in_place: bool) -> Array:
    """For an array that is to change."""
    if not in_place:
        return Array(given, dtype, devices=devices)
    if not isinstance(given, Array):
        raise ArgumentError("in_place needs a yoke.Array; yoke.Array(u, copy=False) makes one of u's memory")
    if given.dtype != dtype or (devices is not None and team_for(devices) is not given.team):
        raise ArgumentError(f"in_place needs an Array of {dtype} on the same team, not {given!r}")
    return given
