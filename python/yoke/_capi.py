"""The C API's structs and functions, by their C names. A struct may stop short of the newest fields."""

from __future__ import annotations

import ctypes
import os
from ctypes import (
    Structure,
    byref,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

from ._errors import ERRORS_BY_STATUS, Error

# Its own functions, and through it libyoke's. ctypes releases the GIL for each call.
library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libyoke_python.so"))

_TYPES = {
    "char": c_char,
    "double": c_double,
    "int": c_int,
    "int64": c_int64,
    "pointer": c_void_p,
    "size": c_size_t,
    "text": c_char_p,
    "uint32": c_uint32,
    "uint64": c_uint64,
}


def _fields(declarations: str) -> list[tuple[str, Any]]:
    """Reads the likes of "int rank verify; uint64 shape[8]"."""
    fields = []
    for declaration in declarations.split(";"):
        type_name, *names = declaration.split()
        for declared in names:
            name, *lengths = declared.replace("]", "").split("[")
            member: Any = _TYPES[type_name]
            for length in reversed(lengths):
                member = member * int(length)
            fields.append((name, member))
    return fields


class _Struct(Structure):
    __slots__ = ()
    _as_parameter_ = property(byref)  # so that ctypes passes it by reference


def _struct(name: str, declarations: str) -> Any:
    return type(name, (_Struct,), {"_fields_": _fields(declarations), "__slots__": ()})


class _Sized(_Struct):
    __slots__ = ()

    def __init__(self, *members: Any, **named: Any) -> None:
        Structure.__init__(self, ctypes.sizeof(self), *members, **named)


def _sized(name: str, declarations: str) -> Any:
    return type(name, (_Sized,), {"_fields_": _fields("size size;" + declarations), "__slots__": ()})


_TIMES = "uint64 checksum; double setup_seconds compute_seconds"

Failure = _struct("yoke_error", "int status; char message[1020]")
TeamOptions = _sized(
    "yoke_team_options",
    """text devices check; int force_staging; pointer notice progress context; size most_partitions;
    pointer ranks trace trace_context; int force_host_route; uint64 most_kept_bytes""",
)
PartitionInfo = _sized("yoke_partition_info", "text device")
DeviceNames = _sized("yoke_device_names", "int count; char names[64][12] why_no_gpu[256]")
DeviceInfo = _sized(
    "yoke_device_info", "char name[64] uuid[48] pci_address[24]; uint64 memory; int architecture numa_node"
)
ArraySpec = _sized(
    "yoke_array_spec", "int dtype rank for_stencil; uint64 shape[8] halo most_file_bytes; int flattens"
)
Slab = _sized("yoke_slab", "pointer cells; uint64 offset count first_row rows")
FillOptions = _sized("yoke_fill_options", "int pattern verify; double value; int64 integer; uint64 seed")
ReduceResult = _sized("yoke_reduce_result", "double value; int64 integer")
PictureOptions = _sized("yoke_picture_options", "double low high; int axis; uint64 slice")
SideRule = _struct("yoke_side_rule", "int boundary; double cval")
StencilOptions = _sized(
    "yoke_stencil_options",
    """int preset coefficient_count; double coefficients[3]; uint64 steps; int fuse verify; pointer weights;
    uint32 weight_shape[3]; int boundary; double cval; pointer forcing; int has_tolerance; double tolerance;
    uint64 snapshot_every; text snapshot_path snapshot_picture_path; uint64 first_step;
    int stops_at_non_finite; pointer before_snapshot context sides start; int skips_checksum""",
)
StencilResult = _sized(
    "yoke_stencil_result",
    f"{_TIMES}; uint64 steps steps_per_pass non_finite; int converged; double residual snapshot_seconds",
)
ModelOptions = _sized(
    "yoke_model_options",
    "text source; pointer number_names numbers; size number_count; pointer array_names; size array_count",
)
FieldInfo = _sized("yoke_field_info", "text name; int is_updated is_given")
StartOptions = _sized("yoke_start_options", "uint64 seed first_step")
Points = _sized("yoke_points", "text field; pointer cells; uint64 count; pointer series; uint64 rows")
EvolveOptions = _sized(
    "yoke_evolve_options",
    """uint64 steps first_step; int fuse verify has_tolerance stops_at_non_finite; double tolerance;
    int skips_checksum; pointer sources receivers; size source_count receiver_count; uint64 snapshot_every;
    text snapshot_path snapshot_picture_path; pointer picture saved; size saved_count""",
)
GraphOptions = _sized(
    "yoke_graph_options",
    """int direction; text format; uint64 seed; text columns; int header names; text separator;
    pointer ranks; text vertices""",
)
GraphInfo = _sized(
    "yoke_graph_info",
    """uint64 vertices edges input_edges; int directed declared; double load_seconds setup_seconds;
    int has_names""",
)
EdgeArrays = _sized(
    "yoke_edge_arrays",
    "uint64 vertices edges; pointer from to offsets; uint64 stride; int dtype offset_dtype",
)
BfsOptions = _sized(
    "yoke_bfs_options", "pointer sources; size source_count; uint64 max_levels; int verify; pointer target"
)
BfsResult = _sized(
    "yoke_bfs_result",
    f"{_TIMES}; int64 source; uint64 reached max_depth depth_sum traversed_edges; pointer level_sizes",
)
DistancesOptions = _sized(
    "yoke_distances_options", "pointer sources; size source_count most_rows; int verify; pointer depths"
)
ClosenessOptions = _sized("yoke_closeness_options", "pointer sources; size source_count; int verify")
ClosenessResult = _sized(
    "yoke_closeness_result",
    f"{_TIMES}; size source_count; pointer vertex reached eccentricity depth_sum closeness harmonic",
)
ComponentsOptions = _sized("yoke_components_options", "int verify; pointer component")


_ARGUMENTS = {
    "p": c_void_p,
    "i": c_int,
    "d": c_double,
    "l": c_int64,
    "u": c_uint64,
    "z": c_size_t,
    "o": ctypes.py_object,
}

# A letter for each argument. The last of most is the error.
FUNCTIONS = {
    "yoke_python_open_team": "popp",
    "yoke_team_close": "pp",
    "yoke_team_size": "p",
    "yoke_team_partition": "pipp",
    "yoke_devices_list": "ppp",
    "yoke_device_describe": "ppp",
    "yoke_array_create": "pppp",
    "yoke_array_load": "ppppp",
    "yoke_array_split": "ppipp",
    "yoke_array_wrap": "ppppp",
    "yoke_array_destroy": "p",
    "yoke_array_describe": "ppp",
    "yoke_array_slab": "pipp",
    "yoke_array_scatter_rows": "puupzp",
    "yoke_array_gather_rows": "puupzp",
    "yoke_array_save": "ppp",
    "yoke_array_draw_with": "pppp",
    "yoke_array_reduce": "pipp",
    "yoke_fill": "pppp",
    "yoke_stencil": "pppp",
    "yoke_sides_parse": "pdipp",
    "yoke_model_parse": "pppp",
    "yoke_model_destroy": "p",
    "yoke_model_field_count": "p",
    "yoke_model_field": "pipp",
    "yoke_model_start": "pppp",
    "yoke_evolve": "ppppp",
    "yoke_graph_from_arrays": "ppppp",
    "yoke_graph_load": "ppppp",
    "yoke_graph_generate": "ppppp",
    "yoke_graph_destroy": "p",
    "yoke_graph_describe": "ppp",
    "yoke_graph_ids": "ppzp",
    "yoke_graph_name": "pl",
    "yoke_bfs": "pppp",
    "yoke_bfs_gather": "ppppzp",
    "yoke_bfs_path": "plpzpp",
    "yoke_graph_reverse": "ppp",
    "yoke_distances": "pppppp",
    "yoke_closeness": "pppp",
    "yoke_components": "pppp",
}
for _name, _letters in FUNCTIONS.items():
    getattr(library, _name).argtypes = [_ARGUMENTS[letter] for letter in _letters]
library.yoke_version.restype = library.yoke_graph_name.restype = c_char_p


def error_of(status: int, failure: Any) -> Error:
    return ERRORS_BY_STATUS.get(status, Error)(failure.message.decode(errors="replace"))


def call(function: Any, *arguments: Any) -> None:
    """For a function that uses no team."""
    failure = Failure()
    status = function(*arguments, failure)
    if status:
        raise error_of(status, failure)
