/* A graph split into ranges of vertices, with the state of its latest search. */
#pragma once

#include "core/edge_list.h"
#include "team/team.h"

typedef struct graph_part {
    bfs_part state;
    bfs_claim *inbox;
    uint64_t inbox_capacity;
    bfs_report *report; /* pinned copy of state.report */
    uint64_t arcs;      /* that leave its vertices */
} graph_part;

struct yoke_graph {
    yoke_team *team;
    edge_list input; /* kept for its ids and for `verify` */
    yoke_graph_info info;
    bool is_symmetric; /* so `in` and `out` are one */
    uint64_t arcs;
    uint32_t cuts[MAX_PARTITIONS + 1];
    graph_part parts[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];

    uint32_t *out_degrees; /* on the host, once graph_fetch_degrees has run */
    bool has_labels;
    uint64_t *level_sizes;
    uint64_t level_capacity;
    uint64_t forced, forced_up; /* for tests; see bfs_rule */
};

/* All of these fail through the team's error. */
yoke_status graph_build(yoke_graph *graph);
yoke_status graph_busiest_vertex(yoke_graph *graph, uint32_t *vertex);
/* The latest search's labels, to be freed. */
yoke_status graph_fetch_labels(yoke_graph *graph, bfs_label **labels);
