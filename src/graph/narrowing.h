/* Checks a caller's edges, of either width and in any layout, and narrows them to the builder's own. */
#pragma once

#include "device/operation.h"
#include "io/graph/generator.h"

#include <yoke/memory.h>

/* The first position that is wrong, complemented, so that zero means none and the maximum finds it. */
typedef struct narrowing_faults {
    uint64_t offset, edge;
} narrowing_faults;

/* With wrong offsets it stays within the arrays, and writes edges that mean nothing. */
typedef struct narrow_arguments {
    yoke_edge_arrays given; /* with its defaults filled in */
    edge *edges;
    narrowing_faults *faults; /* raised */
} narrow_arguments;

DECLARE_OPERATION(narrow_edges, narrow_arguments);
/* The operation's CPU code, for memory on the host. */
EXTERN_C void narrow_on_host(const narrow_arguments *work, int threads);

/* From the first id of one end to the last. */
YOKE_INLINE uint64_t end_bytes(const yoke_edge_arrays *given) {
    const uint64_t skipped = multiply_capped(given->edges - 1, given->stride);
    return given->edges ? multiply_capped(add_capped(skipped, 1), dtype_size(given->dtype)) : 0;
}

YOKE_INLINE uint64_t offsets_bytes(const yoke_edge_arrays *given) {
    return (given->vertices + 1) * dtype_size(given->offset_dtype);
}

YOKE_INLINE int64_t integer_at(const void *integers, yoke_dtype dtype, uint64_t index) {
    return dtype == YOKE_I32 ? ((const int32_t *)integers)[index] : ((const int64_t *)integers)[index];
}

YOKE_INLINE uint64_t offset_at(const yoke_edge_arrays *given, uint64_t vertex) {
    return (uint64_t)integer_at(given->offsets, given->offset_dtype, vertex);
}

YOKE_INLINE bool is_wrong_offset(const yoke_edge_arrays *given, uint64_t vertex) {
    const uint64_t offset = offset_at(given, vertex);
    if (vertex == 0)
        return offset != 0;
    return (int64_t)offset < (int64_t)offset_at(given, vertex - 1) ||
           (vertex == given->vertices && offset != given->edges);
}

/* The last vertex whose offset is not past the edge. */
YOKE_INLINE uint64_t row_of_edge(const yoke_edge_arrays *given, uint64_t position) {
    uint64_t row = 0;
    for (uint64_t left = given->offsets ? given->vertices : 0; left > 1; left -= left / 2)
        row += offset_at(given, row + left / 2) <= position ? left / 2 : 0;
    return row;
}

/* `ids` is `from` or `to`; if it is NULL, that end is the row. */
YOKE_INLINE uint64_t end_at(const yoke_edge_arrays *given, const void *ids, uint64_t position, uint64_t row) {
    return ids ? (uint64_t)integer_at(ids, given->dtype, position * given->stride) : row;
}

/* Returns whether both ends are vertices. */
YOKE_INLINE bool narrow_edge(const narrow_arguments *work, uint64_t position, uint64_t row) {
    const uint64_t from = end_at(&work->given, work->given.from, position, row);
    const uint64_t to = end_at(&work->given, work->given.to, position, row);
    const edge narrowed = {(uint32_t)from, (uint32_t)to};
    work->edges[position] = narrowed;
    return max_u64(from, to) < work->given.vertices;
}
