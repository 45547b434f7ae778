/* Works out, from an edge list's first rows, where its edges begin and which columns hold them. */
#pragma once

#include "io/graph/reader.h"
#include "io/text/table_sample.h"

enum { HEADING_BYTES = 64 };

typedef struct edge_layout {
    table_sample sample;             /* its rows point into the first window */
    const sample_row *row;           /* the first edge's */
    int first;                       /* its place in the sample; above 0 if there is a header */
    sample_row heading;              /* the header, or a comment that serves as one; else of width 0 */
    int shift;                       /* 1 if the header lacks a heading for the row numbers, as R's does */
    int columns[2];                  /* of the source and the target, from 0 */
    char headings[2][HEADING_BYTES]; /* of those columns */
    int greatest_width;              /* that the header allows, or 0 */
    bool is_declared;                /* to be an edge list, so ids are in the first two columns */
    bool is_headed, has_names;       /* the first: headings or the user chose the columns */
    bool quotes_names;               /* as R does, so that a bare NA is none */
    bool needs_even_rows;            /* or else an adjacency list would pass for edges with extra columns */
} edge_layout;

/* For a layout that has its sample, `is_declared` and `has_names`. Moves the reader past any header. */
yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool may_be_uneven);
yoke_status edge_columns_choose(edge_layout *layout, graph_file *file);
/* Whether the row has a pair of headings. Of a pair such as node1 and node2, `numbered` gets the first. */
bool edge_columns_are_headed(const sample_row *row, substring *numbered);
