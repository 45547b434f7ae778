/* The checks behind `verify`. They run on the host and share no code with the back ends or the
 * partitioning. Each fails with YOKE_WRONG_RESULT, and names the first thing that is wrong. */
#pragma once

#include "core/bfs_state.h"
#include "core/edge_list.h"
#include "core/stencil_pattern.h"

/* `data` holds the array's `elements`. */
yoke_status verify_fill(const yoke_array_spec *spec, const yoke_fill_options *options, const void *data,
                        range elements, int threads, yoke_error *error);

/* One plain step of the whole array. `forcing` may be NULL. */
void reference_step(const stencil_pattern *pattern, const void *source, const void *forcing, void *target);
/* Bit for bit, except that any NaN equals any other. */
yoke_status verify_cells(const yoke_array_spec *spec, const void *expected, const void *actual,
                         yoke_error *error);

typedef struct bfs_claimed_result {
    const bfs_label *labels;
    const uint64_t *sources;
    uint64_t source_count;
    uint32_t max_depth;
    const uint64_t *level_sizes;
    uint64_t levels;
    uint64_t *reached_edges; /* if not NULL, gets the number of edges that start at a reached vertex */
} bfs_claimed_result;

/* Against the edges as they were given, not the rows that were built from them. */
yoke_status verify_bfs(const edge_list *graph, bool is_symmetric, const bfs_claimed_result *claimed,
                       yoke_error *error);
