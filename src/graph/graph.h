/* A graph: immutable rows, split into ranges of vertices. It knows no algorithm. */
#pragma once

#include "graph/rows.h"
#include "io/graph/edge_list.h"
#include "io/input_file.h"
#include "team/team.h"

#include <yoke/graphs.h>

/* A graph that has been read or described, before any team has built it. */
struct yoke_edges {
    edge_list list;
    note_list notes;
    yoke_graph_info info;
    const yoke_ranks *sharers; /* NULL unless `list` is only this rank's share of a file */
};

/* Where the edges come from: a file, or else a generator. */
typedef struct edge_origin {
    const char *path, *generator;
    yoke_team *team; /* if given, its ranks replace the options' */
} edge_origin;

yoke_status edges_open(edge_origin from, const yoke_graph_options *options, yoke_edges **edges,
                       yoke_error *error);

/* Begins a public call that makes a graph. */
yoke_status graph_validate_targets(const yoke_team *team, yoke_graph **graph, yoke_error *error);

/* The start of what an algorithm keeps beside a graph, from one call to the next. */
typedef struct graph_workspace {
    struct graph_workspace *next;
    void (*destroy)(yoke_graph *graph, struct graph_workspace *self); /* also tells the algorithms apart */
} graph_workspace;

struct yoke_graph {
    yoke_team *team;
    edge_list input; /* kept for its ids and for `verify` */
    yoke_graph_info info;
    bool is_symmetric;   /* so `in` and `out` are one */
    bool is_reversed;    /* the arcs run against `input`, and the rows belong to `reverse` */
    yoke_graph *reverse; /* once it has been asked for */
    uint64_t arcs;
    uint64_t degree_bound; /* no vertex has more arcs in either direction */
    uint32_t cuts[MAX_PARTITIONS + 1];
    graph_part parts[MAX_PARTITIONS]; /* of another rank's, only the vertices are known */
    pool pools[MAX_PARTITIONS];
    uint32_t *out_degrees; /* on the host, once they have been needed */
    graph_workspace *workspaces;
};

/* All of these fail through the team's error. */
yoke_status graph_build(yoke_graph *graph);
yoke_status graph_busiest_vertex(yoke_graph *graph, uint32_t *vertex);
/* The position of a vertex, or an error that says which ids there are. */
yoke_status graph_find_vertex(const yoke_graph *graph, int64_t id, uint32_t *vertex);
/* Gives every rank all the edges, where each had a share. `whole` is to be freed, whatever is returned. */
yoke_status graph_whole_edges(yoke_graph *graph, edge_list *whole);
/* Each rank has an item for each of its own vertices, and gets the others'. */
yoke_status graph_gather(yoke_graph *graph, void *items, size_t item_bytes);
/* Finds the workspace that has `destroy`, or adds one of `bytes` zeros. `found` is the address of a pointer.
 * The graph frees it, after `destroy` has released what it holds. */
yoke_status graph_find_workspace(yoke_graph *graph, size_t bytes,
                                 void (*destroy)(yoke_graph *, graph_workspace *), void *found);
