/* Writes a result as a table, with vertices as the graph's own ids or names. */
#pragma once

#include "graph/graph.h"

enum { MOST_COLUMNS = 8 };

typedef enum column_kind { COLUMN_VERTEX, COLUMN_INTEGER, COLUMN_REAL } column_kind;

typedef struct table_column {
    const char *name; /* NULL past the last */
    column_kind kind;
} table_column;

/* A vertex is its id, or -1 for none. */
typedef union table_cell {
    int64_t integer;
    double real;
} table_cell;

typedef struct result_table {
    table_column columns[MOST_COLUMNS];
    uint64_t rows;
    range own; /* the rows that this rank writes */
    void (*get_row)(const void *context, uint64_t row, table_cell cells[]); /* on any thread */
    const void *context;
} result_table;

/* As an int64 .npy if the path ends so, else as CSV. Fails through the team's error. */
yoke_status table_write(const yoke_graph *graph, const result_table *table, const char *path);
