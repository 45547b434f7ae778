/* Runs batches of searches on one graph, choosing the method and fitting it to the free memory. */
#pragma once

#include "graph/graph.h"
#include "graph/many/state.h"

/* The last is yoke_bfs, and the only one for a partitioned graph. */
typedef enum many_method { BY_SWEEP, ABREAST, SINGLY } many_method;

/* Sources, and memory for what their searches find. */
typedef struct search_order {
    const uint32_t *sources;
    uint32_t count;
    search_sums *sums;
    int32_t *depths; /* may be NULL */
    int holder;      /* of `depths`, or ON_HOST; all else is on the host */
    /* For progress: the searches of the whole job that are done, and how many more for each of these. */
    uint64_t done, total, weight;
} search_order;

/* Starts as zeros, but for `graph`. */
typedef struct searcher {
    yoke_graph *graph;
    many_method method;
    uint32_t capacity; /* searches at a time, or 0 before the method has its memory */
    double setup_seconds, busy_seconds;
    pool buffers;
    search_batch batch;
    sweep_arguments sweep;
    abreast_arguments abreast;
    bool has_pieces;
    sweep_report *report; /* pinned */
    search_order part;    /* of the order, in hand */
} searcher;

/* No later order may be larger than the first. Fails through the graph's team. */
yoke_status searcher_run(searcher *self, search_order order);
void searcher_close(searcher *self);
