/* What the commands on graphs share in giving their results: the table of -o, and vertices in reports. */
#pragma once

#include "cli/tasks/graph_input.h"

#include <yoke/graphs.h>

typedef yoke_status (*table_saver)(yoke_graph *graph, const char *path, yoke_error *error);

bool graph_output_is_npy(const task *base);
/* Refuses, before the computing, a table that could not be written. */
int graph_output_validate(const graph_input *input, uint64_t rows, uint64_t columns);
/* Does nothing without a path, or with a wrong result. */
int graph_output_save(task *base, yoke_graph *graph, table_saver save, const char *path);
/* Says that the file is CSV, if its name suggests otherwise. */
void graph_output_note_format(const task *base);

/* Both give a vertex's name if it has one, else its id. */
void graph_output_print_vertex(const graph_input *input, int64_t id);
void graph_output_json_vertices(const graph_input *input, const char *name, const int64_t ids[],
                                size_t count);
