/* What the two halves of building a graph share: graph_cuts.c counts, and graph_build.c makes the rows. */
#pragma once

#include "graph/edge_feed.h"
#include "graph/graph.h"

enum { OUT, IN, SIDES };

typedef struct workspace {
    uint64_t *degrees[SIDES];
    pack_step pack;
    range piece; /* in words */
} workspace;

typedef struct builder {
    yoke_graph *graph;
    uint64_t words, piece_arcs;
    uint64_t *arcs_before[SIDES]; /* each word of vertices, repeats included */
    int side;
    edge_feed feed;
    workspace spaces[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
} builder;

static inline int side_count(const builder *build) {
    return build->graph->is_symmetric ? 1 : SIDES;
}

static inline uint64_t arcs_in(const builder *build, int side, range words) {
    return build->arcs_before[side][words.end] - build->arcs_before[side][words.begin];
}

/* Leaves every vertex's degree on each device, `arcs_before` on the host, and the graph's cuts. */
yoke_status builder_place_cuts(builder *build);
