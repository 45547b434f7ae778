"""Stencils, models and graph searches across the GPUs of a server.

    later = yoke.stencil(u, preset="heat", steps=100)
    fields = yoke.evolve("u' = u + 0.1*laplace(u)", {"u": u}, steps=100)
    depths = yoke.Graph(edges).bfs(0).depths

Arrays may be NumPy's, CuPy's, torch's or JAX's. Results are of the same kind, and inputs stay as they were.
"""

from ._array import Array, Partition, fill
from ._capi import library as _library
from ._errors import (
    ArgumentError,
    DeviceError,
    Error,
    InputError,
    Notice,
    OutOfMemoryError,
    OutputError,
    WrongResultError,
)
from ._graph import Graph, Search
from ._models import evolve
from ._stencils import stencil
from ._team import Device, Team, devices, release

__version__: str = _library.yoke_version().decode()

__all__ = [
    "ArgumentError",
    "Array",
    "Device",
    "DeviceError",
    "Error",
    "Graph",
    "InputError",
    "Notice",
    "OutOfMemoryError",
    "OutputError",
    "Partition",
    "Search",
    "Team",
    "WrongResultError",
    "devices",
    "evolve",
    "fill",
    "release",
    "stencil",
]

# Tracebacks then give the names that users write.
for _class in (Notice, Error, *Error.__subclasses__()):
    _class.__module__ = __name__
