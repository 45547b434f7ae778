/* Works out, from an edge list's first rows, where its edges begin and which columns hold them. */
#pragma once

#include "io/graph/reader.h"

enum { HEADING_BYTES = 64 };

typedef struct edge_layout {
    int columns[2]; /* of the source and the target, from 0 */
    bool has_names;
    bool has_header;
    char headings[2][HEADING_BYTES]; /* of those columns */
    int width, numbers;              /* of the first edge's row */
    int greatest_width;              /* that the header allows, or 0 */
    bool needs_even_rows;            /* or else an adjacency list would pass for edges with extra columns */
} edge_layout;

/* Moves the file's reader past any title and header. With `may_be_uneven`, rows may differ in length. */
yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool may_be_uneven);
