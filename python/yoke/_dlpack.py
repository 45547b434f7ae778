"""DLPack, by which array libraries show each other their memory."""

from __future__ import annotations

import ctypes
import math
import struct
from ctypes import c_char_p, c_int64, c_void_p
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ._capi import library
from ._errors import ArgumentError

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
_DEFAULT_STREAM = 1
_READ_ONLY = 1
_KINDS = "iuf"  # by their codes
_DTYPES = {
    (code, 8 * size): np.dtype(f"{kind}{size}")
    for code, kind in enumerate(_KINDS)
    for size in ((2, 4, 8) if kind == "f" else (1, 2, 4, 8))
}

# DLTensor: data, device type and number, axes, type code, bits and lanes, shape, strides, byte offset.
_TENSOR = struct.Struct("PiiiBBHPPQ")
# A versioned capsule has it after four words, of which the last has flags. A plain one has it first.
_WORD = 8
_FLAGS_AT, _TENSOR_AT = 3 * _WORD, 4 * _WORD
_words_at = (c_int64 * 256).from_address  # a window on foreign memory, of which only what is there gets read
_Managed = c_int64 * ((_TENSOR_AT + _TENSOR.size) // _WORD)


def _holding_the_gil(name: str, source: Any, result: Any, *arguments: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *arguments)((name, source))


_capsule_name = _holding_the_gil("PyCapsule_GetName", ctypes.pythonapi, c_char_p, ctypes.py_object)
_capsule_pointer = _holding_the_gil(
    "PyCapsule_GetPointer", ctypes.pythonapi, c_void_p, ctypes.py_object, c_char_p
)
_make_capsule = _holding_the_gil(
    "yoke_python_capsule", library, ctypes.py_object, c_void_p, ctypes.c_int, ctypes.py_object
)


class Memory(NamedTuple):
    """An array's cells, which stay valid while `owner` lives."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    gpu: int | None
    owner: object
    is_in_c_order: bool = True
    is_writable: bool = True


def gpu_of(array: Any) -> int | None:
    kind, number = array.__dlpack_device__()
    if kind not in (CPU, CUDA, CUDA_HOST, CUDA_MANAGED):
        raise ArgumentError(
            f"the array is on a device of DLPack type {int(kind)}, neither a CUDA GPU nor the host"
        )
    return int(number) if kind in (CUDA, CUDA_MANAGED) else None


def _c_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _read_axes(address: int, count: int) -> tuple[int, ...]:
    return tuple(_words_at(address)[:count]) if count else ()


@lru_cache(maxsize=64)
def _is_in_c_order(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    return 0 in shape or all(n == 1 or a == b for n, a, b in zip(shape, strides, _c_strides(shape)))


def borrow(array: Any, gpu: int | None) -> Memory:
    """The producer makes the default stream wait for its own, and yoke waits for the default stream."""
    stream = None if gpu is None else _DEFAULT_STREAM
    try:
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # a producer from before DLPack 1.0
            capsule = array.__dlpack__(stream=stream)
    except (BufferError, RuntimeError, ValueError) as refusal:
        raise ArgumentError(f"the array cannot be shared: {refusal}") from refusal
    name = _capsule_name(capsule)
    start = 0 if name == b"dltensor" else _TENSOR_AT
    managed = _words_at(_capsule_pointer(capsule, name))
    data, _, _, axes, code, bits, lanes, shape_at, strides_at, offset = _TENSOR.unpack_from(managed, start)
    if (code, bits) not in _DTYPES or lanes != 1:
        raise ArgumentError("the array holds neither integers nor floating-point numbers")
    shape = _read_axes(shape_at, axes)
    return Memory(
        data + offset,
        shape,
        _DTYPES[code, bits],
        gpu,
        capsule,  # never marked as used, so it lets go of the array when it is collected
        not strides_at or _is_in_c_order(shape, _read_axes(strides_at, axes)),
        not (start and managed[_FLAGS_AT // _WORD] & _READ_ONLY),
    )


def device_of(gpu: int | None) -> tuple[int, int]:
    return (CPU, 0) if gpu is None else (CUDA, gpu)


@lru_cache(maxsize=64)
def _layout(shape: tuple[int, ...], dtype: np.dtype[Any], gpu: int | None) -> tuple[tuple[int, ...], object]:
    """A DLTensor's fields after its data, and what they point to."""
    axes = (c_int64 * (2 * len(shape)))(*shape, *_c_strides(shape))
    shape_at = ctypes.addressof(axes)
    cell = _KINDS.index(dtype.kind), 8 * dtype.itemsize, 1
    return (*device_of(gpu), len(shape), *cell, shape_at, shape_at + len(shape) * _WORD, 0), axes


def export(memory: Memory, max_version: tuple[int, int] | None) -> Any:
    """A capsule that keeps the memory's owner until its consumer is done."""
    is_versioned = max_version is not None and max_version[0] >= 1
    fields, axes = _layout(memory.shape, memory.dtype, memory.gpu)
    managed = _Managed()
    _TENSOR.pack_into(managed, _TENSOR_AT if is_versioned else 0, memory.address, *fields)
    return _make_capsule(managed, is_versioned, (managed, axes, memory.owner))
