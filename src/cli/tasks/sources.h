/* Where a command's searches start, and which way they go. */
#pragma once

#include "cli/tasks/graph_input.h"

enum { EACH_SOURCE, RANDOM_SOURCES, REVERSE, SOURCE_OPTIONS };

typedef struct source_list {
    graph_input *input;
    const option *own;
    uint64_t random_count;
    const option *given; /* the option that lists them, or NULL */
    bool is_file;
    char *text; /* as written; only the graph can say whether it is ids or names */

    yoke_graph *graph; /* to search: the input's, or its reverse */
    int64_t *ids;
    size_t count, capacity;
} source_list;

/* Call these in this order. The first adds the options to the command's own table. */
void sources_start(source_list *list, graph_input *input, option options[SOURCE_OPTIONS]);
/* Parses the graph's options too. */
int sources_parse(source_list *list);
/* Reads --each-source's file, or takes the value of `listed`, an option of the command's own, or NULL. */
int sources_take(source_list *list, const option *listed);
/* Once the graph is built, fills in `graph` and `ids`. Numbers are set apart by blanks, commas or lines, and
 * names by commas or lines. A file may have # comments. */
int sources_choose(source_list *list);
void sources_free(source_list *list);
