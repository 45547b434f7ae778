/* A graph split into ranges of vertices, with the state of its latest search. */
#pragma once

#include "io/graph/edge_list.h"
#include "team/team.h"

/* Of another rank's partition, only its vertices, `inbox_capacity` and `report` are known. */
typedef struct graph_part {
    bfs_part state;
    bfs_claim *inbox;
    uint64_t inbox_capacity;
    bfs_report *report; /* pinned copy of state.report */
    uint64_t arcs;      /* that leave its vertices */
    bfs_mail *mail;     /* holds `report` */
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
    char *heard; /* across ranks: the start of each partition's report, end to end */

    uint32_t *out_degrees; /* on the host, once graph_fetch_degrees has run */
    bool has_labels;
    uint64_t *level_sizes;
    uint64_t level_capacity;
    uint64_t forced, forced_up; /* for tests; see bfs_rule */

    uint64_t degree_bound; /* no vertex has more outgoing arcs */
    /* In the latest search: the claims and bitmaps that went from one partition to another, and how often
     * the partitions all waited for each other. Both are zero for a lone partition. */
    uint64_t bytes_exchanged, meetings;
};

/* All of these fail through the team's error. */
yoke_status graph_build(yoke_graph *graph);
yoke_status graph_busiest_vertex(yoke_graph *graph, uint32_t *vertex);
/* Each rank has an item for each of its own vertices, and gets the others'. */
yoke_status graph_gather(yoke_graph *graph, void *items, size_t item_bytes);
/* The latest search's labels, to be freed. Only `with_other_ranks` are theirs filled in. */
yoke_status graph_fetch_labels(yoke_graph *graph, bool with_other_ranks, bfs_label **labels);
