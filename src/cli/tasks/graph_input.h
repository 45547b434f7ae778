/* What the commands on graphs share: the options that read or generate a graph, and getting it onto a team.
 */
#pragma once

#include "cli/common/task.h"

enum { GRAPH_OPTIONS = 12 };

/* For a command's usage. */
#define GRAPH_USAGE                                                                                          \
    "           [--format NAME] [--columns A,B] [--separator MARK] [--header | --no-header] [--names]\n"     \
    "           [--vertices FILE] [--raw-names]\n"

typedef struct graph_input {
    task *base;
    const option *own;
    yoke_graph_options reading;
    yoke_edges *edges; /* NULL in a job file, which keeps them */
    yoke_graph *graph;
    yoke_graph_info info;
} graph_input;

/* Call these in this order. The first adds the graph's options to the command's own table. */
void graph_input_start(graph_input *input, task *base, option options[GRAPH_OPTIONS]);
/* While the task is only being planned, this also refuses options that no graph could satisfy. */
int graph_input_parse(graph_input *input);
/* Opens the team and fills in `info`. Unless the user has listed devices or the work `suits_all_devices`, the
 * team is no larger than the graph needs. */
int graph_input_open(graph_input *input, bool suits_all_devices);
/* Fills in `graph`. It may replace the team by a larger one. */
int graph_input_build(graph_input *input);
/* Before task_end, however far the others came. */
void graph_input_close(graph_input *input);

/* The JSON fields that describe the graph, and the summary's first line. */
void graph_input_json(const graph_input *input);
void graph_input_print(const graph_input *input);
/* Says so, if some listed devices were left out. */
void graph_input_print_unused(const graph_input *input);
