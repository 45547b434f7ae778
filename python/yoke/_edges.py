"""Finds the edges in an array, a sparse matrix, a DataFrame or a NetworkX graph."""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Sequence

import numpy as np
from numpy.typing import NDArray

from . import _capi as capi
from . import _kinds as kinds
from ._dlpack import Memory
from ._errors import ArgumentError
from ._kinds import DTYPE_CODES, Kind

_HEADINGS = (("source", "target"), ("src", "dst"), ("from", "to"))


@dataclass
class Edges:
    arrays: Any  # a yoke_edge_arrays
    memories: Sequence[Memory]  # that it points into
    kind: Kind
    labels: Any = None  # an array of that kind with each vertex's name or id, if C knows only its position
    is_directed: bool = False  # by its own account


def _integers(array: Any, kind: Kind) -> Memory:
    dtype = kinds.dtype_of(array)
    if dtype.kind not in "iu":
        raise ArgumentError(f"a graph's ids are integers, not {dtype}")
    return kinds.memory_of(array, kind, kinds.as_integer(dtype))


def _point_at(pairs: Memory, vertices: int) -> Any:
    is_by_row = pairs.shape[1] == 2
    count = pairs.shape[0 if is_by_row else 1]
    ends = pairs.address + (1 if is_by_row else count) * pairs.dtype.itemsize
    return capi.EdgeArrays(
        vertices, count, pairs.address, ends, None, 2 if is_by_row else 1, DTYPE_CODES[pairs.dtype]
    )


def _from_positions(pairs: Any, kind: Kind, labels: Any) -> Edges:
    memory = _integers(pairs, kind)
    return Edges(_point_at(memory, len(labels)), [memory], kind, labels)


def _whole_floats_as_ids(pairs: NDArray[Any]) -> NDArray[Any]:
    """As numpy.loadtxt gives them. Past its significand, a float may have lost its id's last digits."""
    if not np.all((pairs == np.rint(pairs)) & (abs(pairs) <= 2 ** (np.finfo(pairs.dtype).nmant + 1))):
        raise ArgumentError(
            f"a graph's ids are integers, but some of these {pairs.dtype} are not, or not exactly"
        )
    return pairs.astype(np.int64)


def _from_names(pairs: NDArray[Any]) -> Edges:
    try:
        names, positions = np.unique(pairs, return_inverse=True)
    except TypeError as refusal:
        raise ArgumentError(f"the vertices cannot be put in order: {refusal}") from refusal
    return _from_positions(positions.reshape(pairs.shape), kinds.NUMPY, names.astype(object))


def _from_gpu_ids(pairs: Any, kind: Kind) -> Edges:
    """Their library numbers the ids that appear, on its GPU."""
    if 0 in pairs.shape:
        raise ArgumentError("a graph without edges needs `vertices`")
    if kind.name == "jax.numpy":  # unless it is told a size, it has the host pick out the distinct ids
        ids, positions = kind.library.unique(pairs, return_inverse=True, size=pairs.size)
        ids = ids[: int(positions.max()) + 1]
    else:
        ids, positions = kind.library.unique(pairs, return_inverse=True)
    labels = kind.library.asarray(ids, dtype=int)
    if min(int(labels[0]), int(labels[-1])) < 0:
        raise ArgumentError(f"an edge has an id that is negative, or too great for {labels.dtype}")
    return _from_positions(positions.reshape(pairs.shape), kind, labels)


def _from_array(data: Any, vertices: int | None) -> Edges:
    pairs = kinds.as_array(data)
    kind = kinds.kind_of(pairs)
    if kind is kinds.NUMPY and pairs.shape == (0,):
        pairs = np.empty((0, 2), np.int32)
    shape = kinds.shape_of(pairs)
    if len(shape) != 2 or 2 not in shape:
        raise ArgumentError(f"a graph's array has a row for each edge and two columns, not shape {shape}")
    if kind is kinds.NUMPY and pairs.dtype.kind in "OSUT" and vertices is None:
        return _from_names(pairs)
    if kind is kinds.NUMPY and pairs.dtype.kind == "f":
        pairs = _whole_floats_as_ids(pairs)
    memory = _integers(pairs, kind)
    if vertices is not None or kind.gpu is None:
        return Edges(_point_at(memory, vertices or 0), [memory], kind)
    if kind.library is None:
        raise ArgumentError("edges on a GPU, of a library that yoke does not know, need `vertices`")
    return _from_gpu_ids(pairs, kind)


def _from_matrix(matrix: Any) -> Edges:
    """Each stored entry is an edge from its row to its column, as in scipy.sparse.csgraph."""
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ArgumentError(f"a graph's matrix is square, not of shape {matrix.shape}")
    vertices, count = matrix.shape[0], int(matrix.nnz)
    if matrix.format == "coo":
        kind = kinds.kind_of(matrix.row)
        ends = _integers(matrix.col, kind)
        starts = kinds.memory_of(matrix.row, kind, ends.dtype)
        arrays = capi.EdgeArrays(vertices, count, starts.address, ends.address, dtype=DTYPE_CODES[ends.dtype])
        return Edges(arrays, [starts, ends], kind)
    if matrix.format not in ("csr", "csc"):
        return _from_matrix(matrix.tocsr())
    kind = kinds.kind_of(matrix.indices)
    offsets, ids = _integers(matrix.indptr, kind), _integers(matrix.indices, kind)
    if offsets.shape != (vertices + 1,) or ids.shape < (count,):
        raise ArgumentError("the matrix's indptr and indices do not fit its shape")
    sides = (None, ids.address) if matrix.format == "csr" else (ids.address, None)
    dtypes = DTYPE_CODES[ids.dtype], DTYPE_CODES[offsets.dtype]
    return Edges(capi.EdgeArrays(vertices, count, *sides, offsets.address, 1, *dtypes), [offsets, ids], kind)


def _choose_columns(frame: Any, columns: Sequence[Any] | str | None) -> list[Any]:
    present = list(frame.columns)
    if columns is None:
        headings = {str(name).lower(): name for name in present}
        named = [[headings[end] for end in pair] for pair in _HEADINGS if set(pair) <= set(headings)]
        columns = named[0] if len(named) == 1 else present
    chosen = columns.split(",") if isinstance(columns, str) else list(columns)
    if len(chosen) != 2 or any(present.count(name) != 1 for name in chosen):
        raise ArgumentError(f"`columns` must name the source and the target among {present}")
    return chosen


def _from_frame(frame: Any, columns: Sequence[Any] | str | None, vertices: int | None) -> Edges:
    pandas = sys.modules["pandas"]
    ends = pandas.concat([frame[name] for name in _choose_columns(frame, columns)], ignore_index=True)
    missing = np.flatnonzero(ends.isna()) % max(len(frame), 1)
    if len(missing):
        raise ArgumentError(f"row {missing.min()} of the DataFrame lacks a vertex")
    if isinstance(ends.dtype, pandas.CategoricalDtype):
        ends = ends.astype(ends.dtype.categories.dtype)
    if pandas.api.types.is_numeric_dtype(ends) or vertices is not None:
        return _from_array(ends.to_numpy(getattr(ends.dtype, "numpy_dtype", None)).reshape(2, -1).T, vertices)
    positions, names = pandas.factorize(ends, sort=True)
    return _from_positions(positions.reshape(2, -1).T, kinds.NUMPY, names.to_numpy(object))


def _from_networkx(graph: Any, directed: bool | None) -> Edges:
    nodes = list(graph)
    with suppress(TypeError):
        nodes = sorted(nodes)
    position = {node: index for index, node in enumerate(nodes)}
    listed = (position[end] for edge in graph.edges() for end in edge)
    pairs = np.fromiter(listed, np.int32, 2 * graph.number_of_edges()).reshape(-1, 2)
    if directed and not graph.is_directed():
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
    are_ids = all(isinstance(node, (int, np.integer)) and 0 <= node < 2**63 for node in nodes)
    edges = _from_positions(
        pairs, kinds.NUMPY, np.fromiter(nodes, np.int64 if are_ids else object, len(nodes))
    )
    edges.is_directed = graph.is_directed()
    return edges


def _is_a(data: Any, module: str, name: str) -> bool:
    """Imports nothing: if the module is not loaded, the data is not its."""
    return module in sys.modules and isinstance(data, getattr(sys.modules[module], name))


def find_edges(
    data: Any, directed: bool | None, vertices: int | None, columns: Sequence[Any] | str | None
) -> Edges:
    if _is_a(data, "pandas", "DataFrame"):
        return _from_frame(data, columns, vertices)
    if columns is not None:
        raise ArgumentError("`columns` goes with a DataFrame or a file")
    is_matrix = hasattr(data, "tocsr")
    if not is_matrix and not _is_a(data, "networkx", "Graph"):
        return _from_array(data, vertices)
    if vertices is not None:
        raise ArgumentError("a matrix or a NetworkX graph has its own `vertices`")
    return _from_matrix(data) if is_matrix else _from_networkx(data, directed)
