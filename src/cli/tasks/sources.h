/* The vertices of --source and --each-source. */
#pragma once

#include "cli/common/options.h"

typedef struct source_list {
    const option *given; /* NULL if neither option was */
    bool is_file;
    char *text; /* as written; only the graph can say whether it is ids or names */
    int64_t *ids;
    size_t count, capacity;
} source_list;

int sources_reserve(source_list *list, size_t capacity);
/* Takes the option's value, or reads the file that it names. */
int sources_take(source_list *list, const option *given, bool is_file);
/* Fills in `ids`. Numbers are set apart by blanks, commas or lines, and names by commas or lines. A file
 * may have # comments. */
int sources_find(source_list *list, const yoke_graph *graph, bool has_names);
void sources_free(source_list *list);
