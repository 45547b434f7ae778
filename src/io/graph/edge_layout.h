/* Works out, from an edge list's first rows, where its edges begin and which columns hold them. */
#pragma once

#include "io/graph/reader.h"

/* The rows point into the first window. */
typedef struct edge_layout {
    table_sample sample;
    int first;          /* the first edge's row in the sample; above 0 if there is a header */
    sample_row heading; /* the header, or a comment that serves as one; of width 0 if there is neither */
    int shift;          /* 1 if the header lacks a heading for the row numbers, as R's does */
    int columns[2];     /* of the source and the target, from 0 */
    bool is_headed;     /* their headings name them so */
    bool has_names;
} edge_layout;

/* For a layout that has only its sample. Moves the file's reader past any title and header. */
yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool is_declared);
/* Whether the row has a pair of headings that no two vertices would be called. */
bool edge_columns_are_headed(const sample_row *row, const table_sample *below, int first);
/* With `is_declared`, the file or the user calls it an edge list, so ids are in the first two columns. */
yoke_status edge_columns_choose(edge_layout *layout, graph_file *file, bool is_declared);
