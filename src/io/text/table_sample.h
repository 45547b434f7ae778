/* The first rows of a table in text, from which its separator and layout are worked out. */
#pragma once

#include "io/text/text_input.h"

enum { SAMPLE_ROWS = 100, MAX_TITLE_ROWS = 20, LONGEST_HEADING = 64 };

/* In lower case, without blanks or punctuation: "FromNodeId" and "from_node_id" are one. */
typedef struct plain_heading {
    char text[LONGEST_HEADING];
    size_t length;
} plain_heading;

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

/* Samples the current window and sets the reader's separator, to `separator` if that is not 0. Only a
 * spreadsheet's "sep=;" line is consumed. */
void sample_take(table_sample *sample, line_reader *reader, char separator);
sample_row sample_row_at(line_reader at);
substring sample_cell(const sample_row *row, int column);
/* Whether the column is empty in every row from `first` on. */
bool sample_column_is_empty(const table_sample *sample, int first, int column);
/* Whether it holds 0, 1, 2... or 1, 2, 3... in those rows. */
bool sample_column_counts_rows(const table_sample *sample, int first, int column);

plain_heading heading_of(substring cell);
/* Whether a heading is what pandas and R put above their row labels. */
bool header_is_index(substring cell);

/* Whether a field begins a comment that follows the data on its line. */
static inline bool starts_remark(const line_reader *reader, substring field) {
    return reader->separator == BLANKS && !reader->was_quoted && !substring_is_empty(field) &&
           *field.begin == '#' && !starts_with_cell_error(field.begin);
}
