/* Graphs that outlive a task: the edges are read once for all groups, and each group keeps what it built. */
#pragma once

#include "cli/jobs/plan.h"

enum { MOST_KEPT = 16 };

typedef struct kept_graph {
    const shared_graph *shared;
    const yoke_team *team;
    uint64_t signature;
    yoke_graph *graph;
} kept_graph;

/* One group's graphs, the latest used last. Whoever calls these must be the only user of its teams. */
typedef struct graph_shelf {
    kept_graph kept[MOST_KEPT];
    int count;
} graph_shelf;

/* Finds or builds the graph on the task's team. If that team is the task's own, so is the graph. */
int shelf_lend(graph_shelf *shelf, shared_graph *shared, task *job, const graph_origin *origin,
               yoke_graph **graph);
/* Destroys the graphs that no line will use again, and those on `team`, which may be NULL. */
void shelf_tidy(graph_shelf *shelf, const yoke_team *team);
/* Returns true if there was anything to destroy. */
bool shelf_clear(graph_shelf *shelf);

/* Counts a line that uses it as ended. After the last, frees the edges and returns true. */
bool shared_graph_leave(shared_graph *shared);
/* Frees the edges, if they could be read again, and says whether it did. No task may be running. */
bool shared_graph_evict(shared_graph *shared);
