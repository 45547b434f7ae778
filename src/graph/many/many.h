/* One search from each of many sources, on all of a graph's devices. */
#pragma once

#include "graph/graph.h"
#include "graph/many/state.h"
#include "team/callers_memory.h"

/* What the searches from sources `first` on have found. */
typedef struct many_results {
    uint64_t first, count;
    const uint32_t *sources;
    const search_sums *sums;
    const int32_t *depths; /* a row for each, if they were asked for */
} many_results;

typedef struct many_request {
    const uint32_t *sources;
    uint64_t count;
    bool wants_depths, verifies; /* the first is for `receive` */
    uint64_t most_rows;          /* of depths, in a batch; 0 for the default */
    /* Gets every batch in order, on every rank, wrong or not. It fails through the team's error, and may be
     * NULL. */
    yoke_status (*receive)(void *context, const many_results *batch);
    void *context;
    callers_memory matrix; /* if it has a start, the depths go there, on the device of `holder` */
    int holder;
} many_request;

/* All of these fail through the team's error. */
yoke_status many_search(yoke_graph *graph, const many_request *request, yoke_distances_result *result);
/* The positions of `ids`, or of all vertices if `count` is 0, which it then changes. They are to be freed. */
yoke_status many_find_sources(yoke_graph *graph, const int64_t *ids, uint64_t *count, uint32_t **sources);

/* The verifier's own rows, on the host. */
typedef struct plain_rows {
    uint64_t *offsets;
    uint32_t *neighbours;
} plain_rows;

/* It goes by the edges as they were given, and shares no code with the searches or with building a graph. */
yoke_status plain_rows_make(plain_rows *rows, yoke_graph *graph);
/* Repeats each search. */
yoke_status plain_rows_verify(const plain_rows *rows, yoke_graph *graph, const many_results *claimed,
                              uint64_t total);
void plain_rows_free(plain_rows *rows);
