"""The few things that yoke asks of an array's own library, such as its type and a plain copy."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from functools import lru_cache
from typing import Any, ContextManager, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._dlpack import Memory, borrow, gpu_of
from ._errors import ArgumentError

DTYPE_CODES = {np.dtype(name): code for code, name in enumerate(("f4", "f8", "i4", "i8"), 1)}
_F32, _F64, _I32, _I64 = DTYPE_CODES
_NAMES = {dtype: dtype.name for dtype in DTYPE_CODES}
_NOTHING = nullcontext()
_SHORT_NAMES = {"f32": _F32, "f64": _F64, "i32": _I32, "i64": _I64}


class Kind(NamedTuple):
    """An array's library, and its GPU if it is on one."""

    library: Any
    gpu: int | None
    name: str = ""  # the library's


NUMPY = Kind(np, None, "numpy")


def as_array(data: Any) -> Any:
    """Leaves the arrays of other libraries as they are."""
    if type(data) is np.ndarray or (
        hasattr(data, "__dlpack__") and not isinstance(data, (np.ndarray, np.generic))
    ):
        return data
    if np.ma.is_masked(data):
        raise ArgumentError("the array has masked cells; fill them first")
    try:
        return np.asarray(data)
    except ValueError as refusal:
        raise ArgumentError(f"that is not an array: {refusal}") from refusal


def kind_of(array: Any) -> Kind:
    """The library is None if it is unknown."""
    if isinstance(array, np.ndarray):
        return NUMPY
    for name, class_name in (("cupy", "ndarray"), ("torch", "Tensor")):
        if name in sys.modules and isinstance(array, getattr(sys.modules[name], class_name)):
            return Kind(sys.modules[name], _locate(array), name)
    library = array.__array_namespace__() if hasattr(array, "__array_namespace__") else None
    return Kind(library, _locate(array), getattr(library, "__name__", ""))


def _locate(array: Any) -> int | None:
    try:
        return gpu_of(array)
    except (AttributeError, BufferError) as refusal:  # it is spread over devices, or is being traced
        raise ArgumentError(f"the array is not on one device: {refusal}") from refusal


@lru_cache(maxsize=64)
def _numpy_dtype(dtype: Any) -> np.dtype[Any]:
    """Of torch's too. A narrow float that NumPy lacks counts as float16."""
    name = str(dtype)
    if name.replace("torch.", "").startswith(("bfloat", "float8")):
        return np.dtype("f2")
    try:
        return np.dtype(name[len("torch.") :] if name.startswith("torch.") else dtype)
    except TypeError:
        raise ArgumentError(f"{dtype!r} is not a type that yoke knows") from None


def parse_dtype(dtype: Any) -> np.dtype[Any]:
    found = _SHORT_NAMES.get(dtype) if isinstance(dtype, str) else None
    found = _numpy_dtype(dtype) if found is None else found
    if found not in DTYPE_CODES:
        raise ArgumentError(f"dtype is float32, float64, int32 or int64, not {dtype}")
    return found


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.shape if hasattr(array, "shape") else borrow(array, _locate(array)).shape)


def dtype_of(array: Any) -> np.dtype[Any]:
    """Refuses all but real numbers and booleans."""
    dtype = _numpy_dtype(array.dtype) if hasattr(array, "dtype") else borrow(array, _locate(array)).dtype
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise ArgumentError(f"the array holds {dtype}, not real numbers of up to 64 bits")
    return dtype


@lru_cache(maxsize=64)
def as_field(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """The narrowest float of yoke's that holds them all."""
    found = _F32
    for dtype in dtypes:
        found = np.promote_types(found, dtype)
    return found


def as_integer(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return _I32 if np.can_cast(dtype, _I32) else _I64


def as_stored(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind == "u" and dtype.itemsize == 8:
        raise ArgumentError("no type of yoke's holds every uint64, so choose one with `dtype`")
    return as_field(dtype) if dtype.kind == "f" else as_integer(dtype)


def can_hold(kind: Kind, values: NDArray[Any]) -> bool:
    """None but NumPy holds names. JAX by default cuts integers to 32 bits, and says nothing."""
    if kind.name == "jax.numpy" and values.dtype == _I64:
        return bool(values.max() <= np.iinfo(kind.library.result_type(int)).max)
    return values.dtype in DTYPE_CODES


def _on_its_gpu(kind: Kind) -> ContextManager[object]:
    """torch and CuPy order only the current GPU's streams."""
    chosen: ContextManager[object] = _NOTHING
    if kind.gpu is not None and kind.name == "torch" and kind.library.cuda.current_device() != kind.gpu:
        chosen = kind.library.cuda.device(kind.gpu)
    if kind.gpu is not None and kind.name == "cupy" and kind.library.cuda.runtime.getDevice() != kind.gpu:
        chosen = kind.library.cuda.Device(kind.gpu)
    return chosen


def _convert(array: Any, kind: Kind, dtype: np.dtype[Any]) -> Any:
    if kind.name == "torch":
        wanted = getattr(kind.library, _NAMES[dtype])
        is_ready = array.dtype is wanted and array.is_contiguous() and not array.is_neg()
        return array if is_ready else array.resolve_neg().to(wanted).contiguous()
    if kind.name == "cupy":
        return array.astype(dtype, order="C", copy=False)
    if kind.library is None or dtype_of(array) == dtype:
        return array
    return kind.library.astype(array, getattr(kind.library, _NAMES[dtype]))


def memory_of(array: Any, kind: Kind, dtype: np.dtype[Any]) -> Memory:
    """The cells in C order, as `dtype`. If need be, their library copies them on their own device."""
    if kind is NUMPY:
        plain = np.asarray(array, dtype, order="C")
        plain = plain if plain.flags.aligned else plain.copy()
        return Memory(plain.ctypes.data, plain.shape, dtype, None, plain, True, plain.flags.writeable)
    with _on_its_gpu(kind):
        memory = borrow(_convert(array, kind, dtype), kind.gpu)
    if memory.dtype == dtype and memory.is_in_c_order:
        return memory
    if kind.gpu is None:
        return memory_of(np.from_dlpack(array), NUMPY, dtype)
    raise ArgumentError(f"the array is needed as {dtype} in C order, and its library did not make it so")


def own_memory(array: Any, kind: Kind) -> Memory:
    """The cells where they are, for writing."""
    with _on_its_gpu(kind):
        memory = borrow(array, kind.gpu)
    is_immutable = kind.name == "jax.numpy"
    if memory.dtype not in DTYPE_CODES or not memory.is_in_c_order or not memory.is_writable or is_immutable:
        raise ArgumentError(
            "without a copy, an array must be writable, in C order, and of 32- or 64-bit floats or integers"
        )
    return memory


def on_host(data: Any, dtype: np.dtype[Any] | None = None) -> NDArray[Any]:
    """For what the host must read, such as weights and sources. A `dtype` asks for numbers."""
    array = as_array(data)
    kind = kind_of(array)
    if kind.name == "torch":
        array = array.detach().cpu()
    elif kind.name == "cupy":
        array = array.get()
    elif kind.library is None and not hasattr(array, "__array__"):
        if kind.gpu is not None:
            raise ArgumentError("the host must read this array, and yoke does not know its library")
        array = np.from_dlpack(array)
    if dtype is not None:
        dtype_of(array)
    return np.asarray(array, dtype)
