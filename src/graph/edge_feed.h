/* Brings a graph's edges to the devices, a chunk at a time. All of a rank's partitions get the same chunks.
 */
#pragma once

#include "io/graph/edge_list.h"
#include "team/team.h"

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
