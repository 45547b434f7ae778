"""Models, written as text."""

from __future__ import annotations

import ctypes
from contextlib import contextmanager
from typing import Any, Iterator, Mapping, MutableMapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _capi as capi
from . import _kinds as kinds
from ._array import Array, Path, Shape, allocate, deliver, deliver_from_host, parse_shape
from ._capi import library
from ._errors import ArgumentError, real, text, whole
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
from ._team import Devices, Team, team_for


def _strings(what: str, names: Sequence[str]) -> Any:
    return (ctypes.c_char_p * len(names))(*[text(what, name) for name in names])


@contextmanager
def _parsed(model: str, numbers: Mapping[str, float], arrays: Sequence[str]) -> Iterator[ctypes.c_void_p]:
    number_names, array_names = _strings("a name", list(numbers)), _strings("a name", arrays)
    values = (ctypes.c_double * len(numbers))(*numbers.values())
    options = capi.ModelOptions(
        None,
        ctypes.addressof(number_names),
        ctypes.addressof(values),
        len(numbers),
        ctypes.addressof(array_names),
        len(arrays),
    )
    parsed = ctypes.c_void_p()
    try:
        capi.call(library.yoke_model_parse, text("the model", model) or b"", options, ctypes.byref(parsed))
        yield parsed
    finally:
        library.yoke_model_destroy(parsed)


def _fields_of(parsed: ctypes.c_void_p) -> dict[str, bool]:
    """Whether each is updated."""
    found, info = {}, capi.FieldInfo()
    for index in range(library.yoke_model_field_count(parsed)):
        capi.call(library.yoke_model_field, parsed, index, info)
        found[info.name.decode()] = bool(info.is_updated)
    return found


class _PointSets:
    """Sources or receivers, with all that their structs point to."""

    def __init__(self, rank: int) -> None:
        self._rank = rank
        self._kept: list[tuple[Any, NDArray[Any]]] = []
        self.series: dict[str, NDArray[Any]] = {}

    def cells(self, given: ArrayLike) -> NDArray[Any]:
        cells = kinds.on_host(given)
        if cells.dtype.kind not in "iu" or cells.ndim != 2 or cells.shape[1] != self._rank:
            raise ArgumentError(
                f"cells are integers of shape (points, {self._rank}), not {cells.dtype} of {cells.shape}"
            )
        return np.asarray(cells, np.int64, order="C")

    def add(self, field: str, cells: NDArray[Any], series: NDArray[Any]) -> None:
        if series.ndim == 1 and len(cells) == 1:
            series = series[:, None]
        if series.ndim != 2 or series.shape[1] != len(cells):
            raise ArgumentError(f"the series has shape {series.shape}, not (steps, {len(cells)})")
        series = self.series[field] = np.asarray(series, order="C")
        points = capi.Points(
            text("a field", field), cells.ctypes.data, len(cells), series.ctypes.data, len(series)
        )
        self._kept.append((points, cells))

    def finish(self) -> tuple[int, int]:
        self._pointers = (ctypes.c_void_p * len(self._kept))(
            *[ctypes.addressof(each[0]) for each in self._kept]
        )
        return ctypes.addressof(self._pointers), len(self._kept)


def _set_points(
    options: Any, inject: Mapping[str, Any], record: Mapping[str, Any], rank: int
) -> tuple[_PointSets, _PointSets]:
    sources, receivers = _PointSets(rank), _PointSets(rank)
    for field, (where, series) in inject.items():
        sources.add(field, sources.cells(where), kinds.on_host(series, DOUBLE))
    for field, where in record.items():
        cells = receivers.cells(where)
        receivers.add(field, cells, np.empty((options.steps, len(cells))))
    options.sources, options.source_count = sources.finish()
    options.receivers, options.receiver_count = receivers.finish()
    return sources, receivers


def _layout(
    arrays: Mapping[str, Any], shape: Shape | None, dtype: DTypeLike | None, devices: Devices
) -> tuple[Team, tuple[int, ...], np.dtype[Any], Kind]:
    """What the given arrays decide for all fields. One on a GPU has the first say."""
    shapes = {name: kinds.shape_of(array) for name, array in arrays.items()}
    if shape is not None:
        shapes["the keyword shape"] = parse_shape(shape)
    if len(set(shapes.values())) != 1:
        listed = ", ".join(f"{name} has {each}" for name, each in shapes.items())
        raise ArgumentError(
            f"the fields need one shape, but {listed or 'neither an array nor `shape` is given'}"
        )
    floats = [array for array in arrays.values() if kinds.dtype_of(array).kind == "f"]
    teams = [array.team for array in arrays.values() if isinstance(array, Array)]
    found = [kinds.kind_of(array) for array in arrays.values()] or [kinds.NUMPY]
    kind = Kind(None, None) if teams else max(found, key=lambda each: each.gpu is not None)
    team = teams[0] if teams and devices is None else team_for(devices, kind.gpu)
    return team, next(iter(shapes.values())), field_dtype(dtype, floats), kind


def evolve(
    model: str,
    values: Mapping[str, Any] | None = None,
    *,
    steps: int,
    shape: Shape | None = None,
    dtype: DTypeLike | None = None,
    seed: int = 0,
    inject: Mapping[str, tuple[ArrayLike, ArrayLike]] | None = None,
    record: Mapping[str, ArrayLike] | None = None,
    tol: float | None = None,
    strict: bool = False,
    first_step: int = 0,
    every: int | None = None,
    output: Path | None = None,
    png: Path | None = None,
    save: Sequence[str] = (),
    fuse: int | None = None,
    verify: bool = False,
    in_place: bool = False,
    devices: Devices = None,
    progress: Progress = None,
    report: MutableMapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Steps a model, such as "u' = u + k*laplace(u)", and returns its updated fields by name.

    Args:
        values: Arrays and numbers by name. They replace the model's own lines for those names.
        shape: Needed if no array is given.
        dtype: By default float64 if any array is, else float32.
        seed: Of `random()` in the model's `start` lines.
        inject: For a field, `(cells, series)`. After step t, point p's cell gets `series[t, p]` added.
        record: For a field u, its `cells`. The result then has "u.record", of shape (steps, points).
        save: The fields that snapshots hold. By default, the updated ones.

    The rest are as for `stencil`.
    """
    options = capi.EvolveOptions(verify=bool(verify), stops_at_non_finite=bool(strict))
    saved = _strings("save", save.split(",") if isinstance(save, str) else save)
    options.saved, options.saved_count = ctypes.addressof(saved) if saved else None, len(saved)
    options.skips_checksum = report is None
    set_schedule(options, steps, first_step, tol, fuse)
    set_snapshots(options, every, output, png)
    given = {name: kinds.as_array(value) for name, value in (values or {}).items()}
    arrays = {name: value for name, value in given.items() if kinds.shape_of(value)}
    numbers = {name: real(name, value) for name, value in given.items() if name not in arrays}
    with _parsed(model, numbers, list(arrays)) as parsed:
        team, shape, cell_type, kind = _layout(arrays, shape, dtype, devices)
        points = _set_points(options, inject or {}, record or {}, len(shape))
        updates = _fields_of(parsed)
        fields = {
            name: _field(arrays.get(name), team, shape, cell_type, updates[name], in_place)
            for name in updates
        }
        pointers = (ctypes.c_void_p * len(fields))(*[field._handle.pointer for field in fields.values()])
        start = capi.StartOptions(whole("seed", seed, 0, 2**64 - 1), options.first_step)
        result = capi.StencilResult()
        team._gate.call(library.yoke_model_start, parsed, pointers, start, progress=progress)
        team._gate.call(library.yoke_evolve, parsed, pointers, options, result, progress=progress)
    conclude(options, result, report)
    results = {
        name: deliver(field, kinds.kind_of(arrays[name]) if name in arrays else kind)
        for name, field in fields.items()
        if updates[name]
    }
    for name, series in points[1].series.items():
        results[f"{name}.record"] = deliver_from_host(series[: result.steps].astype(cell_type), kind)
    return results


def _field(
    given: Any, team: Team, shape: tuple[int, ...], dtype: np.dtype[Any], is_updated: bool, in_place: bool
) -> Array:
    if given is None:
        return allocate(team, shape, dtype)
    return (
        resident_for_changing(given, dtype, team, in_place)
        if is_updated
        else resident_for_reading(given, team, dtype)
    )
