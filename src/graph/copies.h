/* A whole copy of a partitioned graph on each of its devices, for work that needs no meetings. */
#pragma once

#include "graph/graph.h"

/* One partition's device as a team of its own. */
typedef struct graph_copy {
    yoke_team *team;
    yoke_graph *graph;
    yoke_status status;
    yoke_error error;
} graph_copy;

/* Starts as zeros. */
typedef struct graph_copies {
    yoke_graph *original;
    int count; /* this rank's partitions, or 0 */
    graph_copy of[MAX_DEVICES];
} graph_copies;

/* Gets copy `index` of this rank's, and fails through that copy's team. */
typedef yoke_status (*copy_work)(void *context, int index, yoke_graph *copy);

/* These fail through the original's team. The first leaves no copies, on any rank, unless every device has
 * room for one and for what `equip` then allocates. */
yoke_status copies_make(graph_copies *copies, yoke_graph *original, yoke_status (*equip)(yoke_graph *copy));
/* Runs `work` on all copies at once. The first is on the calling thread, and reports progress for them all.
 */
yoke_status copies_run(graph_copies *copies, copy_work work, void *context);
/* Returns `status`, or else a failure of its own. */
yoke_status copies_drop(graph_copies *copies, yoke_status status);
