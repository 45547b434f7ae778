/* Building a graph: edge_feed.c brings the edges, cuts.c counts them, and build.c makes the rows. */
#pragma once

#include "graph/graph.h"

/* Brings a graph's edges to the devices, a chunk at a time. All of a rank's partitions get the same chunks.
 */
typedef struct edge_feed {
    yoke_team *team;
    const edge_list *input;
    uint64_t capacity;               /* of a chunk */
    edge *chunks[MAX_PARTITIONS];    /* on the devices; the caller allocates them */
    uint64_t loaded[MAX_PARTITIONS]; /* the end of the rank's own edges that each holds, or 0 */

    /* The chunk in hand. */
    uint64_t count;
    bool is_first;
    range own;         /* among the rank's edges */
    const edge *dealt; /* unless it is these */
} edge_feed;

/* The edges that each partition needs: those that start, or end, at one of its `vertices`. */
typedef struct edge_demand {
    const uint32_t *cuts;
    const range *vertices; /* within its cuts */
    bool by_start, by_end;
} edge_demand;

edge_feed feed_make(yoke_team *team, const edge_list *input);
/* Both run the phase `work` for each chunk. The first gives this rank's own edges, and the second at least
 * those that its partitions need, which ranks deal to each other without keeping them. */
yoke_status feed_own(edge_feed *feed, phase work, void *context, const char *stage);
yoke_status feed_needed(edge_feed *feed, const edge_demand *demand, phase work, void *context,
                        const char *stage);
/* For `work`: queues what puts the chunk on the partition's device. */
yoke_status feed_load(edge_feed *feed, partition *part);

enum { OUT, IN, SIDES };

typedef struct build_space {
    uint64_t *degrees[SIDES];
    pack_arguments pack;
    range piece; /* in words */
} build_space;

typedef struct builder {
    yoke_graph *graph;
    uint64_t words, piece_arcs;
    uint64_t *arcs_before[SIDES]; /* each word of vertices, repeats included */
    int side;
    edge_feed feed;
    build_space spaces[MAX_PARTITIONS];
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
