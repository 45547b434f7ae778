/* The first rows of a table in text, from which its separator and layout are worked out. */
#pragma once

#include "io/text/text_input.h"

enum { SAMPLE_ROWS = 100, MAX_TITLE_ROWS = 20 };

typedef struct sample_row {
    line_reader at; /* the row's start */
    int width;      /* in cells, up to the last that is filled */
    int filled, numbers;
    bool follows_gap; /* an empty row is above it */
} sample_row;

/* Comments and empty rows are left out. */
typedef struct table_sample {
    sample_row rows[SAMPLE_ROWS];
    int count;
} table_sample;

/* A missing value counts as empty, and a damaged whole number as an id, which reading it will then refuse. */
typedef enum cell_kind { CELL_EMPTY, CELL_NAME, CELL_ID, CELL_FRACTION, CELL_DATE, CELL_KINDS } cell_kind;
cell_kind cell_kind_of(substring field);

/* Samples the current window and sets the reader's separator, to `separator` if that is not NULL. Only a
 * spreadsheet's "sep=;" line is consumed. */
void sample_take(table_sample *sample, line_reader *reader, const char *separator);
sample_row sample_row_at(line_reader at);
substring sample_cell(const sample_row *row, int column);
bool sample_cell_is_quoted(const sample_row *row, int column);
/* The column with that heading, in any letter case, or -1. */
int sample_find(const sample_row *row, substring heading);
/* Whether the column holds 0, 1, 2... or 1, 2, 3... in the rows from `first` on. */
bool sample_column_counts_rows(const table_sample *sample, int first, int column);
