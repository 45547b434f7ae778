/* A graph that has been read or described, before any team has built it. */
#pragma once

#include "io/graph/edge_list.h"
#include "io/input_file.h"

struct yoke_edges {
    edge_list list;
    note_list notes;
    yoke_graph_info info;
    const yoke_ranks *sharers; /* NULL unless `list` is only this rank's share of a file */
};

/* Where the edges come from: a file, a generator, or else the pairs in `ends`. */
typedef struct edge_origin {
    const char *path, *generator;
    const int64_t *ends;
    const int64_t *offsets; /* if given, `ends` holds compressed rows instead of pairs */
    uint64_t vertices, edges;
    yoke_team *team; /* if given, its ranks replace the options' */
} edge_origin;

yoke_status edges_open(edge_origin from, const yoke_graph_options *options, yoke_edges **edges,
                       yoke_error *error);
