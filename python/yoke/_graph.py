"""Graphs that stay on the devices."""

from __future__ import annotations

import ctypes
import os
import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from . import _capi as capi
from . import _kinds as kinds
from ._array import Blank, Path, deliver_from_host
from ._capi import library
from ._edges import find_edges
from ._errors import ArgumentError, text, whole
from ._listener import Progress
from ._team import Devices, Handle, Team, Unpicklable, team_for

_DIRECTIONS = {None: 0, True: 1, False: 2}
_HEADERS = {None: 0, True: 1, False: 2}
_SEPARATORS = {"tab": "\t", "space": " "}
_CLOSENESS_COLUMNS = {
    "vertex": np.int64,
    "reached": np.int64,
    "eccentricity": np.int64,
    "depth_sum": np.int64,
    "closeness": np.float64,
    "harmonic": np.float64,
}


def _maybe(flag: bool | None) -> bool | None:
    return None if flag is None else bool(flag)


def _copy_of(address: int, count: int, dtype: type) -> NDArray[Any]:
    values: NDArray[Any] = np.empty(count, dtype)
    ctypes.memmove(values.ctypes.data, address, values.nbytes)
    return values


@dataclass(frozen=True, eq=False)
class Search:
    """What a breadth-first search found. Its arrays are in the order of the graph's `vertices`."""

    depths: Any
    """From the nearest source, or -1 for a vertex that was not reached."""
    parents: Any
    """A source is its own. An unreached vertex has -1, or None among names."""
    source: Any
    """The first that was given, or the one that was chosen."""
    reached: int
    max_depth: int
    level_sizes: NDArray[np.int64]
    path: list[Any] | None
    """From a source to `target`, if that was given and reached."""
    compute_seconds: float


class Graph(Unpicklable):
    """A graph, built once on the devices and searched many times. Loops and repeated edges are dropped.

    Args:
        data: An array of shape (edges, 2) or (2, edges), a sparse matrix, a DataFrame, a NetworkX graph, or a
            file's path. Each stored entry of a matrix is an edge from its row to its column.
        directed: By default, as a file or a NetworkX graph says, and otherwise False.
        vertices: For an array or a DataFrame: the ids are 0 up to this count, not just those that appear.
            For a file: the path of a list of further vertices.
        columns: The source's and the target's, of a DataFrame or a file. A DataFrame needs none if it has
            only two, or has source and target, src and dst, or from and to.
        format, header, names, separator: For a file, as the command's options.
        devices: A Team or a device list. By default the data's GPU, else `YOKE_DEVICES` or "all".
        progress: As for `stencil`.
    """

    team: Team
    directed: bool
    edge_count: int
    """Distinct edges. An undirected one counts once."""
    _kind = kinds.NUMPY
    _labels: Any = None

    def __init__(
        self,
        data: Any,
        directed: bool | None = None,
        *,
        vertices: int | Path | None = None,
        columns: Sequence[Any] | str | None = None,
        format: str | None = None,
        header: bool | None = None,
        names: bool = False,
        separator: str | None = None,
        devices: Devices = None,
        progress: Progress = None,
    ) -> None:
        if isinstance(data, (str, os.PathLike)):
            listed = columns if columns is None or isinstance(columns, str) else ",".join(map(str, columns))
            options = capi.GraphOptions(
                _DIRECTIONS[_maybe(directed)],
                format=text("format", format),
                columns=text("columns", listed),
                header=_HEADERS[_maybe(header)],
                names=bool(names),
                separator=text("separator", _SEPARATORS.get(str(separator), separator)),
                vertices=text("vertices", vertices),
            )
            self._open(team_for(devices), progress, library.yoke_graph_load, text("the path", data), options)
            return
        if (format, header, separator) != (None, None, None) or names:
            raise ArgumentError("format, header, names and separator go with a file")
        edges = find_edges(
            data, directed, None if vertices is None else whole("vertices", vertices, 1), columns
        )
        options = capi.GraphOptions(_DIRECTIONS[edges.is_directed if directed is None else bool(directed)])
        self._kind, self._labels = edges.kind, edges.labels
        self._open(
            team_for(devices, edges.kind.gpu), progress, library.yoke_graph_from_arrays, edges.arrays, options
        )

    @classmethod
    def generate(
        cls,
        recipe: str,
        directed: bool = False,
        *,
        seed: int = 0,
        devices: Devices = None,
        progress: Progress = None,
    ) -> Graph:
        """From "kron:SCALE", "uniform:VERTICES,EDGES" or "grid:ROWSxCOLS"."""
        graph = cls.__new__(cls)
        options = capi.GraphOptions(_DIRECTIONS[bool(directed)], seed=whole("seed", seed, 0, 2**64 - 1))
        graph._open(
            team_for(devices), progress, library.yoke_graph_generate, text("the recipe", recipe), options
        )
        return graph

    def _open(self, team: Team, progress: Progress, function: Any, *arguments: Any) -> None:
        self.team = team
        self._call = team._gate.call
        self._lock = threading.RLock()  # from a call until its results have been copied
        self._handle = Handle(team._gate, "graph", library.yoke_graph_destroy)
        self._call(function, team._handle, *arguments, self._handle.target, progress=progress)
        info = capi.GraphInfo()
        self._call(library.yoke_graph_describe, self._handle, info)
        self._count: int = info.vertices
        self.edge_count, self.directed = info.edges, bool(info.directed)
        if info.has_names:
            graph = self._handle.pointer
            found = (
                library.yoke_graph_name(graph, v).decode(errors="surrogateescape") for v in range(len(self))
            )
            self._labels = np.fromiter(found, object, len(self))

    def close(self) -> None:
        """Frees its memory. Results stay valid."""
        with self._lock:
            self._handle.close()

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        edges = f"{self.edge_count} {'directed' if self.directed else 'undirected'} edges"
        return f"<yoke.Graph of {len(self)} vertices and {edges}, on {','.join(self.team.devices)}>"

    # ---- Between the caller's vertices and C's ids ----

    @cached_property
    def vertices(self) -> Any:
        """The ids or names, in the order of all results. That is ascending, if they can be compared."""
        ids = self._blank_column()
        self._call(library.yoke_graph_ids, self._handle, ids.address, len(self))
        return self._label(ids.deliver())

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self._labels.tolist())}

    @property
    def _has_names(self) -> bool:
        return isinstance(self._labels, np.ndarray) and self._labels.dtype == object

    def _find(self, vertices: list[Any]) -> NDArray[np.int64]:
        if self._has_names:
            found = [self._positions.get(each, -1) if isinstance(each, Hashable) else -1 for each in vertices]
            ids = np.array(found, np.int64)
        else:
            ids = np.array([whole("a vertex", each) for each in vertices], np.int64)
        if self._labels is not None and not self._has_names:
            after = kinds.on_host(self._kind.library.searchsorted(self._labels, self._deliver(ids)))
            places = np.minimum(after, len(self) - 1, dtype=np.int64)
            ids = np.where(self._listed(places) == ids, places, -1)
        if ids.min() < 0:
            raise ArgumentError(f"the graph has no vertex {vertices[ids.argmin()]!r}")
        return ids

    def _ids_of(self, sources: Any) -> NDArray[np.int64]:
        """Of one vertex or many. None gives none, which C takes as its default."""
        if sources is None:
            return np.empty(0, np.int64)
        if hasattr(sources, "__dlpack__") or hasattr(sources, "__array__"):
            sources = kinds.on_host(sources).tolist()
        is_one = isinstance(sources, (str, bytes)) or not hasattr(sources, "__iter__")
        is_one = is_one or (
            self._has_names and isinstance(sources, (tuple, frozenset)) and sources in self._positions
        )
        listed = [sources] if is_one else list(sources)
        if not listed:
            raise ArgumentError("the list of sources is empty")
        return self._find(listed)

    def _label(self, ids: Any) -> Any:
        """Takes and gives an array of the graph's kind."""
        if self._labels is None:
            return ids
        labelled = self._kind.library.take(self._labels, ids)
        return self._kind.library.where(ids < 0, None if self._has_names else -1, labelled)

    def _listed(self, ids: NDArray[np.int64]) -> list[Any]:
        found = ids if self._labels is None else self._kind.library.take(self._labels, self._deliver(ids))
        return list(found.tolist())

    def _blank_column(self) -> Blank:
        return Blank((len(self),), np.int64, self._kind)

    def _deliver(self, values: NDArray[Any]) -> Any:
        return deliver_from_host(values, self._kind)

    def _facing(self, reverse: bool) -> Any:
        if not reverse:
            return self._handle
        turned = ctypes.c_void_p()
        self._call(library.yoke_graph_reverse, self._handle, ctypes.byref(turned))
        return turned

    # ---- Tasks ----

    def bfs(
        self,
        source: Any = None,
        *,
        target: Any = None,
        max_depth: int | None = None,
        reverse: bool = False,
        verify: bool = False,
        progress: Progress = None,
    ) -> Search:
        """One breadth-first search.

        Args:
            source: A vertex, or a list of them. By default, the vertex with the most outgoing edges.
            target: Stops after this vertex's level, and gives the `path` to it.
            max_depth: Stops at this depth.
            reverse: Follows edges backwards.
            verify: Checks the result on the host.
        """
        sources = self._ids_of(source)
        options = capi.BfsOptions(
            sources.ctypes.data if len(sources) else None, len(sources), verify=bool(verify)
        )
        options.max_levels = 0 if max_depth is None else whole("max_depth", max_depth) + 1
        goal = None if target is None else ctypes.c_int64(self._find([target])[0])
        options.target = None if goal is None else ctypes.addressof(goal)
        result = capi.BfsResult()
        depths, parents = self._blank_column(), self._blank_column()
        with self._lock:
            graph = self._facing(reverse)
            self._call(library.yoke_bfs, graph, options, result, progress=progress)
            self._call(library.yoke_bfs_gather, graph, None, depths.address, parents.address, len(self))
            level_sizes = _copy_of(result.level_sizes, result.max_depth + 1, np.int64)
            path = None if goal is None else self._path(graph, goal.value, len(level_sizes))
        return Search(
            depths.deliver(),
            self._label(parents.deliver()),
            self._listed(np.array([result.source]))[0],
            result.reached,
            result.max_depth,
            level_sizes,
            path,
            result.compute_seconds,
        )

    def _path(self, graph: Any, target: int, most: int) -> list[Any] | None:
        ids, length = np.empty(most, np.int64), ctypes.c_size_t()
        self._call(library.yoke_bfs_path, graph, target, ids.ctypes.data, most, ctypes.byref(length))
        return self._listed(ids[: length.value]) if length.value else None

    def distances(
        self, sources: Any = None, *, reverse: bool = False, verify: bool = False, progress: Progress = None
    ) -> Any:
        """The int32 matrix of depths, or -1, with a row for each source. By default every vertex is one."""
        ids = self._ids_of(sources)
        options = capi.DistancesOptions(ids.ctypes.data if len(ids) else None, len(ids), verify=bool(verify))
        depths = Blank((len(ids) or len(self), len(self)), np.int32, self._kind)
        options.depths = depths.address
        with self._lock:
            self._call(
                library.yoke_distances, self._facing(reverse), options, None, None, None, progress=progress
            )
        return depths.deliver()

    def closeness(
        self, sources: Any = None, *, reverse: bool = False, verify: bool = False, progress: Progress = None
    ) -> dict[str, Any]:
        """How near each vertex, or each of `sources`, is to those that it can reach.

        Returns the columns vertex, reached, eccentricity, depth_sum, closeness and harmonic, in the order of
        `vertices`. NetworkX measures towards a vertex, which on a directed graph is `reverse=True` here.
        """
        ids = self._ids_of(sources)
        options = capi.ClosenessOptions(ids.ctypes.data if len(ids) else None, len(ids), bool(verify))
        result = capi.ClosenessResult()
        with self._lock:
            self._call(library.yoke_closeness, self._facing(reverse), options, result, progress=progress)
            columns = {
                name: self._deliver(_copy_of(getattr(result, name), result.source_count, dtype))
                for name, dtype in _CLOSENESS_COLUMNS.items()
            }
        return {**columns, "vertex": self._label(columns["vertex"])}

    def components(self, *, verify: bool = False, progress: Progress = None) -> Any:
        """For each vertex, the least vertex of its connected component. Direction is ignored."""
        least = self._blank_column()
        options = capi.ComponentsOptions(bool(verify), least.address)
        with self._lock:
            self._call(library.yoke_components, self._handle, options, None, progress=progress)
        return self._label(least.deliver())
