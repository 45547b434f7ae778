/* Graph files. */
#pragma once

#include "io/graph/edge_list.h"
#include "io/text/text_input.h"
#include "ranks/ranks.h"

/* One file being read. */
typedef struct graph_file {
    input_file input;
    text_input text;
    text_sizes sizes;
    const yoke_graph_options *options;
    edge_list *list;
    note_list *notes;
    byte_buffer items; /* the edges so far, in the form that the format's reader chooses */
    yoke_error *error;
} graph_file;

/* With the options' ranks, each gets all the vertices and notes, and a part of the edges; the caller ends
 * with ranks_conclude. Whatever is returned, `list` is to be freed. */
yoke_status graph_read(edge_list *list, note_list *notes, const char *path, const yoke_graph_options *options,
                       text_sizes sizes, yoke_error *error);

bool matrix_market_is_recognised(const text_input *text);
bool dimacs_is_recognised(const text_input *text);

typedef enum metis_likeness { NOT_METIS, METIS_OR_EDGES, ONLY_METIS } metis_likeness;
metis_likeness metis_likeness_of(const text_input *text);

yoke_status matrix_market_read(graph_file *file);
yoke_status dimacs_read(graph_file *file);
yoke_status metis_read(graph_file *file);
yoke_status edge_text_read(graph_file *file);
yoke_status adjacency_list_read(graph_file *file);
yoke_status edge_npy_read(graph_file *file);
