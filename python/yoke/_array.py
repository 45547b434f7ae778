"""Arrays that stay on the devices."""

from __future__ import annotations

import ctypes
import math
import os
from functools import lru_cache
from typing import Any, Sequence, Union

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _capi as capi
from . import _dlpack as dlpack
from . import _kinds as kinds
from ._capi import library
from ._dlpack import Memory
from ._errors import ArgumentError, OutOfMemoryError, real, text, whole
from ._kinds import DTYPE_CODES, Kind
from ._listener import Progress
from ._team import Devices, Handle, Team, Unpicklable, team_for

Path = Union[str, "os.PathLike[str]"]
Shape = Union[int, Sequence[int]]

_MOST_AXES = 8
_VALUE, _IOTA, _RANDOM, _PULSE = range(4)
_SUM, _MIN, _MAX = range(3)


def parse_shape(shape: Shape) -> tuple[int, ...]:
    lengths: Any = shape if np.iterable(shape) else [shape]
    return tuple(whole("an axis", length) for length in lengths)


@lru_cache(maxsize=64)
def _spec(shape: tuple[int, ...], dtype: np.dtype[Any]) -> Any:
    return capi.ArraySpec(DTYPE_CODES[dtype], len(shape), 0, shape[:_MOST_AXES])


def _empty_on_host(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    try:
        return np.empty(shape, dtype)
    except MemoryError as refusal:
        raise OutOfMemoryError(f"the result does not fit on the host: {refusal}") from None


def _gpu_named(device: str) -> int | None:
    return None if device == "cpu" else int(device)


class Partition:
    """One partition's rows of an Array, for `from_dlpack` to view in place. It keeps their memory alive."""

    def __init__(self, memory: Memory, rows: range) -> None:
        self._memory = memory
        self.rows = rows
        """Its rows' numbers in the whole array."""
        self.shape = memory.shape
        self.dtype = memory.dtype

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(self._memory.gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Every call of yoke's returns with its work finished, so `stream` has nothing to wait for."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("yoke shows memory only where it is; copy the view instead")
        return dlpack.export(self._memory, max_version)


class Array(Unpicklable):
    """An array that stays on the devices between calls, split along its first axis.

    Args:
        data: An array of any library, or the path of a .npy file or a table.
        dtype: float32, float64, int32 or int64. By default, the narrowest that holds the data.
        devices: A Team or a device list. By default the data's GPU, else `YOKE_DEVICES` or "all".
        copy: If False, the array uses `data`'s own memory, and calls leave their results there.
    """

    team: Team
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    _storage: Handle | None
    _wrapped: Any = None

    def __init__(
        self, data: Any, dtype: DTypeLike | None = None, *, devices: Devices = None, copy: bool = True
    ) -> None:
        wanted = None if dtype is None else kinds.parse_dtype(dtype)
        if isinstance(data, (str, os.PathLike)):
            self._load(data, wanted, team_for(devices))
            return
        given = kinds.as_array(data)
        if not copy:
            if given is not data or (wanted is not None and wanted != kinds.dtype_of(data)):
                raise ArgumentError("without a copy, the data must be an array of that type already")
            self._wrap(data, devices)
            return
        if wanted is None:
            wanted = kinds.as_stored(kinds.dtype_of(given))
        if isinstance(data, Array):
            self._create(data.team if devices is None else team_for(devices), data.shape, wanted)
        else:
            kind = kinds.kind_of(given)
            given = kinds.memory_of(given, kind, wanted)
            self._create(team_for(devices, kind.gpu), given.shape, wanted)
        self[:] = given

    @classmethod
    def empty(cls, shape: Shape, dtype: DTypeLike = "float32", *, devices: Devices = None) -> Array:
        """Its cells are unspecified until something writes them."""
        return allocate(team_for(devices), parse_shape(shape), kinds.parse_dtype(dtype))

    def _open(self, team: Team, function: Any, *arguments: Any) -> None:
        self.team = team
        self._storage = Handle(team._gate, "array", library.yoke_array_destroy)
        team._gate.call(function, team._handle, *arguments, self._storage.target)

    def _create(self, team: Team, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._open(team, library.yoke_array_create, _spec(shape, dtype))
        self.shape, self.dtype = shape, dtype

    def _load(self, path: Path, dtype: np.dtype[Any] | None, team: Team) -> None:
        spec = capi.ArraySpec(0 if dtype is None else DTYPE_CODES[dtype], flattens=True)
        self._open(team, library.yoke_array_load, text("the path", path), spec)
        self._call(library.yoke_array_describe, spec)
        self.shape, self.dtype = tuple(spec.shape[: spec.rank]), list(DTYPE_CODES)[spec.dtype - 1]

    def _wrap(self, data: Any, devices: Devices) -> None:
        kind = kinds.kind_of(data)
        memory = kinds.own_memory(data, kind)
        team = team_for("cpu" if devices is None and kind.gpu is None else devices, kind.gpu)
        spec, slab = _spec(memory.shape, memory.dtype), capi.Slab()
        cells = (ctypes.c_void_p * len(team))()
        for index in range(len(team)):
            team._gate.call(library.yoke_array_split, team._handle, spec, index, slab)
            cells[index] = memory.address + slab.offset * memory.dtype.itemsize
        self._open(team, library.yoke_array_wrap, spec, cells)
        self._handle.owner = memory.owner
        self.shape, self.dtype, self._wrapped = memory.shape, memory.dtype, data

    @property
    def _handle(self) -> Handle:
        if self._storage is None:
            raise ArgumentError("the array has been closed")
        if self._wrapped is not None:  # its owner may have queued more work since the last call
            kinds.own_memory(self._wrapped, kinds.kind_of(self._wrapped))
        return self._storage

    def _call(self, function: Any, *arguments: Any, progress: Progress = None) -> None:
        self.team._gate.call(function, self._handle, *arguments, progress=progress)

    def close(self) -> None:
        """Frees the memory, as soon as no view of it is left."""
        self._storage = self._wrapped = None

    def __enter__(self) -> Array:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<yoke.Array of {self.dtype}, shape {self.shape}, on {','.join(self.team.devices)}>"

    def __copy__(self) -> Array:
        return Array(self)

    def __deepcopy__(self, memo: object) -> Array:
        return Array(self)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    # ---- Copying rows ----

    def _copy_rows(self, function: Any, rows: range, address: int) -> None:
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self._call(function, rows.start, len(rows), address, len(rows) * row_bytes)

    def _rows(self, rows: slice) -> range:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            raise ArgumentError(f"an Array takes a range of rows, such as [10:20], not {rows!r}")
        return range(len(self))[rows]

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        """Copies a range of rows to the host."""
        chosen = self._rows(rows)
        gathered = _empty_on_host((len(chosen), *self.shape[1:]), self.dtype)
        self._copy_rows(library.yoke_array_gather_rows, chosen, gathered.ctypes.data)
        return gathered

    def __setitem__(self, rows: slice, data: Any) -> None:
        """Copies an array of any library, and of their shape, into a range of rows."""
        chosen = self._rows(rows)
        if not isinstance(data, (Array, Memory)):
            data = kinds.as_array(data)
            kinds.dtype_of(data)
            data = kinds.memory_of(data, kinds.kind_of(data), self.dtype)
        if (data.shape, data.dtype) != ((len(chosen), *self.shape[1:]), self.dtype):
            raise ArgumentError(
                f"the rows are {self.dtype} of shape {(len(chosen), *self.shape[1:])}, "
                f"not {data.dtype} of shape {data.shape}"
            )
        pieces = data.partitions() if isinstance(data, Array) else [Partition(data, range(len(chosen)))]
        for piece in pieces:
            own = chosen[piece.rows.start : piece.rows.stop]
            self._copy_rows(library.yoke_array_scatter_rows, own, piece._memory.address)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a yoke.Array reaches NumPy by a copy; view its partitions() instead")
        return np.asarray(self[:], dtype)

    # ---- Views ----

    def partitions(self) -> list[Partition]:
        """Those that own rows. Views of them see every later change; finish your own before the next call."""
        return [each for each in map(self._partition, range(len(self.team))) if each.rows]

    def _partition(self, index: int) -> Partition:
        slab = capi.Slab()
        self.team._gate.call(library.yoke_array_slab, self._handle, index, slab)
        first, rows, gpu = slab.first_row, slab.rows, _gpu_named(self.team.devices[index])
        memory = Memory(slab.cells, (rows, *self.shape[1:]), self.dtype, gpu, self._storage)
        return Partition(memory, range(first, first + rows))

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.device_of(_gpu_named(self.team.devices[0]))

    def __dlpack__(self, **options: Any) -> Any:
        if len(self.team) > 1:
            raise BufferError("the array is in several pieces; view each of its partitions()")
        return self._partition(0).__dlpack__(**options)

    # ---- Tasks ----

    def fill(
        self,
        value: float | None = None,
        *,
        iota: bool = False,
        random: int | None = None,
        pulse: bool = False,
        verify: bool = False,
    ) -> None:
        """Writes every cell, in one of the ways that `yoke.fill` has."""
        ways = {_VALUE: value is not None, _IOTA: iota, _RANDOM: random is not None, _PULSE: pulse}
        chosen = [pattern for pattern, is_chosen in ways.items() if is_chosen] or [_VALUE]
        if len(chosen) > 1:
            raise ArgumentError("give only one of value, iota, random and pulse")
        options = capi.FillOptions(chosen[0], bool(verify), seed=whole("random", random or 0, 0, 2**64 - 1))
        if chosen == [_VALUE] and self.dtype.kind == "f":
            options.value = real("value", 1 if value is None else value)
        elif chosen == [_VALUE]:
            options.integer = whole("value", 1 if value is None else value, -(2**63))
        self._call(library.yoke_fill, options, None)

    def _reduce(self, reduction: int, axis: None, out: None) -> float:
        """numpy.sum and its like call an array's own method, with these two keywords."""
        if axis is not None or out is not None:
            raise ArgumentError("an Array reduces all its cells to one number; numpy.asarray gives the rest")
        result = capi.ReduceResult()
        self._call(library.yoke_array_reduce, reduction, result)
        return float(result.value) if self.dtype.kind == "f" else int(result.integer)

    def sum(self, axis: None = None, out: None = None) -> float:
        """The exact sum, rounded once, and so the same on any devices. An int for integers."""
        return self._reduce(_SUM, axis, out)

    def min(self, axis: None = None, out: None = None) -> float:
        """The least cell, or NaN if any is."""
        return self._reduce(_MIN, axis, out)

    def max(self, axis: None = None, out: None = None) -> float:
        """The greatest cell, or NaN if any is."""
        return self._reduce(_MAX, axis, out)

    def save(self, path: Path) -> None:
        """Writes the file that the command's `-o` would."""
        self._call(library.yoke_array_save, text("the path", path))

    def draw(
        self, path: Path, *, range: tuple[float, float] | None = None, slice: tuple[str, int] | None = None
    ) -> None:
        """Writes the picture that the command's `--png` would.

        Args:
            range: The values at the ends of the colour scale. By default, the least and the greatest.
            slice: Where a 3-D array is cut, such as ("y", 40). By default, in the middle of z.
        """
        options = capi.PictureOptions(*(real("range", end) for end in range or ()))
        if slice is not None:
            if slice[0] not in ("x", "y", "z"):
                raise ArgumentError(f"a slice's axis is x, y or z, not {slice[0]!r}")
            options.axis, options.slice = ord(slice[0]), whole("a slice's index", slice[1])
        self._call(library.yoke_array_draw_with, text("the path", path), options)


def allocate(team: Team, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    array = Array.__new__(Array)
    array._create(team, shape, dtype)
    return array


def deliver(array: Array, kind: Kind) -> Any:
    """Gives up `array` for one of that kind. A GPU's is a view of yoke's memory, which it keeps alive."""
    if kind.library is None:
        return array
    if kind.gpu is None:
        return array[:] if kind is kinds.NUMPY else kind.library.from_dlpack(array[:])
    if array.team.devices == (str(kind.gpu),):
        view = array._partition(0)
        # Given a bare capsule, torch does not look up a stream, which has nothing to wait for anyway.
        return kind.library.from_dlpack(view.__dlpack__() if kind.name == "torch" else view)
    result = Blank(array.shape, array.dtype, kind)
    array._copy_rows(library.yoke_array_gather_rows, range(len(array)), result.address)
    return result.deliver()


def deliver_from_host(values: NDArray[Any], kind: Kind) -> Any:
    """What the kind's library cannot hold stays with NumPy."""
    if kind is kinds.NUMPY or kind.library is None or values.size == 0 or not kinds.can_hold(kind, values):
        return values
    return kind.library.from_dlpack(values if kind.gpu is None else Array(values, devices=kind.gpu))


class Blank:
    """Memory for C to write a result into, on the device where arrays of a kind lie."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike, kind: Kind) -> None:
        self._kind = kind
        self._cells: Any
        if kind.gpu is None:
            self._cells = _empty_on_host(shape, dtype)
            self.address: int = self._cells.ctypes.data
        else:
            self._cells = allocate(team_for(kind.gpu), shape, np.dtype(dtype))
            self.address = self._cells._partition(0)._memory.address

    def deliver(self) -> Any:
        """Once it is written, since a library may take a copy."""
        return (deliver_from_host if self._kind.gpu is None else deliver)(self._cells, self._kind)


def fill(
    shape: Shape,
    value: float | None = None,
    *,
    iota: bool = False,
    random: int | None = None,
    pulse: bool = False,
    dtype: DTypeLike = "float32",
    verify: bool = False,
    devices: Devices = None,
) -> Array:
    """Makes an Array on the devices. `numpy.asarray` brings it to the host.

    Args:
        value: For every cell. It is 1 if no other way is given.
        iota: Each cell gets its index in the whole array.
        random: A seed, for floats in [0, 1) or integers over their whole range.
        pulse: 1 in the middle quarter of every axis, and 0 elsewhere.
        verify: Checks every cell on the host.
    """
    array = Array.empty(shape, dtype, devices=devices)
    array.fill(value, iota=iota, random=random, pulse=pulse, verify=verify)
    return array
