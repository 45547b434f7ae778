/* The checks behind `verify`. They run on the host and share no code with the back ends or the
 * partitioning. Each fails with YOKE_WRONG_RESULT, and names the first thing that is wrong. */
#pragma once

#include "graph/bfs/state.h"
#include "io/graph/edge_list.h"
#include "ranks/ranks.h"
#include "stencil/pattern.h"

/* `data` holds the array's `elements`. */
yoke_status verify_fill(const yoke_array_spec *spec, const yoke_fill_options *options, const void *data,
                        range elements, int threads, yoke_error *error);

/* One plain step of `planes`, which is all that the three buffers hold. `forcing` may be NULL. Unless they
 * are the whole array, `source` has a margin of planes on each side for what its taps read there. */
void reference_step(const stencil_pattern *pattern, range planes, const void *source, const void *forcing,
                    void *target);
int reference_margin(const stencil_pattern *pattern);
/* Fills the margins of `own`, given each rank's planes. */
yoke_status reference_fetch_margins(const stencil_pattern *pattern, yoke_ranks *ranks, const range planes[],
                                    void *own, yoke_error *error);
/* Bit for bit, except that any NaN equals any other. */
yoke_status verify_cells(yoke_dtype dtype, range cells, const void *expected, const void *actual,
                         yoke_error *error);

typedef struct bfs_claimed_result {
    const bfs_label *labels;
    const uint64_t *sources;
    uint64_t source_count;
    uint32_t max_depth;
    const uint64_t *level_sizes;
    uint64_t levels;
    uint64_t *reached_edges; /* if not NULL, gets the number of edges that start at a reached vertex */
    yoke_ranks *ranks;       /* each has all the labels, and checks them against its own edges */
} bfs_claimed_result;

/* Against the edges as they were given, not the rows that were built from them. */
yoke_status verify_bfs(const edge_list *graph, bool is_symmetric, const bfs_claimed_result *claimed,
                       yoke_error *error);
