#include "io/array/reader.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"
#include "io/text/table_sample.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_MARGIN = 64 };

typedef struct table_layout {
    int margin;   /* columns before the numbers: empty ones, or row labels */
    int columns;  /* of numbers */
    int trailing; /* columns of text after them */
    char mark;    /* the decimal one, or 0 if the first rows show none */
} table_layout;

static bool has_mark(substring cell, char mark) {
    return memchr(cell.begin, mark, substring_length(cell)) != NULL;
}

/* Even a bad or a missing one, which must be refused and not passed over as text. */
static bool stands_for_number(substring cell) {
    return substring_looks_numeric(cell) || parse_real(cell, NULL) || substring_means_missing(cell);
}

static int count_reals(const sample_row *row) {
    line_reader at = row->at;
    int count = 0;
    for (int column = 0; column < row->width; column++) {
        const substring cell = lines_field(&at);
        count += stands_for_number(cell);
    }
    return count;
}

/* Whether the row is 0, 1, 2... from `first` on, as pandas heads columns that have no names. */
static bool counts_columns(const sample_row *row, int first) {
    line_reader at = row->at;
    for (int column = 0; column < first; column++)
        lines_field(&at);
    for (int column = first; column < row->width; column++) {
        const substring cell = lines_field(&at);
        uint64_t number = 0;
        if (has_mark(cell, '.') || parse_whole(cell, BLANKS, &number) || number != (uint64_t)(column - first))
            return false;
    }
    return true;
}

static bool is_all_fractions(const sample_row *row) {
    line_reader at = row->at;
    for (int column = 0; column < row->width; column++) {
        const substring cell = lines_field(&at);
        if (!has_mark(cell, '.') && !has_mark(cell, ',') && !has_mark(cell, 'e'))
            return false;
    }
    return true;
}

/* The rows above the numbers. One with some numbers in it is a title only if a header or a gap follows,
 * since it could be data with a fault. */
static int count_top_rows(const table_sample *sample) {
    int top = 0;
    for (int r = 0; r + 1 < sample->count && r < MAX_TITLE_ROWS; r++) {
        const sample_row *row = &sample->rows[r];
        const sample_row *next = row + 1;
        const int reals = count_reals(row);
        const bool is_above_labels = header_is_index(sample_cell(row, 0)) && counts_columns(row, 1) &&
                                     row->width == next->width && !substring_is_empty(sample_cell(next, 0));
        if (is_above_labels || (row->width > 1 && counts_columns(row, 0) && is_all_fractions(next)))
            return r + 1;
        if (reals == row->filled)
            break;
        if (reals == 0 || (next->follows_gap && 2 * reals <= row->filled))
            top = r + 1;
    }
    return top;
}

/* Under a header, a column with words in every row describes the rows. */
static bool holds_text(const table_sample *sample, int top, int column) {
    for (int r = top; r < sample->count; r++) {
        const substring cell = sample_cell(&sample->rows[r], column);
        if (substring_is_empty(cell) || stands_for_number(cell))
            return false;
    }
    return top > 0 && sample->count - top >= 2;
}

static int count_margin(const table_sample *sample, int top) {
    const sample_row *row = &sample->rows[top];
    int margin = 0;
    while (margin < MAX_MARGIN && margin + 1 < row->width &&
           (sample_column_is_empty(sample, top, margin) || holds_text(sample, top, margin)))
        margin++;
    if (top == 0 || margin + 1 >= row->width || (margin > 0 && holds_text(sample, top, margin - 1)))
        return margin;
    const sample_row *header = row - 1;
    /* R's header is one short, and its row numbers are quoted. */
    if (header->width + 1 == row->width && *skip_blanks(row->at.line.begin) == '"' &&
        sample_column_counts_rows(sample, top, 0))
        return margin + 1;
    return margin + (header->width == row->width && header_is_index(sample_cell(header, margin)));
}

/* 1,234 shows a decimal comma only between semicolons, or beside a number such as 0,5. */
static char find_mark(const table_sample *sample, int top, const table_layout *layout) {
    for (int r = top; r < sample->count; r++) {
        line_reader at = sample->rows[r].at;
        for (int column = 0; column < layout->margin + layout->columns; column++) {
            const substring cell = lines_field(&at);
            if (column >= layout->margin && has_mark(cell, '.'))
                return '.';
            if (column >= layout->margin && has_mark(cell, ',') &&
                (at.separator == ';' || !substring_is_grouped(cell, ',')))
                return ',';
        }
    }
    return 0;
}

static yoke_status read_cell(const line_reader *reader, const table_layout *layout, substring cell,
                             int column, double *value) {
    if (!parse_real(cell, value))
        return LINE_FAIL(reader, "column %d is '%.*s', not a number", column, SUBSTRING_TEXT(cell));
    if (isinf(*value) && is_digit(cell.end[-1]))
        return LINE_FAIL(reader, "column %d is '%.*s', too large for f64", column, SUBSTRING_TEXT(cell));
    if (layout->mark && has_mark(cell, layout->mark == '.' ? ',' : '.'))
        return LINE_FAIL(reader, "column %d is '%.*s', but the decimal mark before it is '%c'", column,
                         SUBSTRING_TEXT(cell), layout->mark);
    if (!layout->mark && reader->separator != ';' && substring_is_grouped(cell, ','))
        return LINE_FAIL(reader,
                         "column %d is '%.*s', whose comma could mark decimals or thousands; save the table "
                         "with decimal points, or with semicolons between the columns",
                         column, SUBSTRING_TEXT(cell));
    return YOKE_OK;
}

static yoke_status parse_row(piece *own, const void *context) {
    const table_layout *layout = context;
    line_reader *reader = &own->reader;
    if (substring_is_empty_row(reader->line) || lines_at_comment(reader))
        return YOKE_OK;
    int count = 0;
    for (int column = 1; !lines_at_end(reader); column++) {
        const substring cell = lines_field(reader);
        if (column > 1 && starts_remark(reader, cell))
            break;
        const int beyond = column - layout->margin - layout->columns;
        if (column <= layout->margin ||
            (beyond > 0 && (beyond <= layout->trailing || substring_is_empty(cell))))
            continue;
        if (substring_is_empty(cell))
            return LINE_FAIL(reader, "column %d is empty", column);
        double value = 0;
        TRY(read_cell(reader, layout, cell, column, &value));
        TRY(buffer_append(&own->items, &value, sizeof value, reader->error));
        count++;
    }
    TRY(lines_require_closed_quotes(reader));
    if (count != layout->columns)
        return LINE_FAIL(reader, "this row has %d numbers and the first has %d", count, layout->columns);
    return YOKE_OK;
}

static yoke_status find_layout(table_layout *layout, note_list *notes, line_reader *reader) {
    table_sample sample;
    sample_take(&sample, reader, 0);
    const int top = count_top_rows(&sample);
    if (sample.count == 0 || sample.rows[top].width == 0)
        return LINE_FAIL(reader, "the file has no numbers");
    const sample_row *row = &sample.rows[top];
    layout->margin = count_margin(&sample, top);
    layout->columns = row->width - layout->margin;
    for (; layout->columns > 1 && layout->trailing < MAX_MARGIN &&
           holds_text(&sample, top, layout->margin + layout->columns - 1);
         layout->trailing++)
        layout->columns--;
    layout->mark = find_mark(&sample, top, layout);
    if (top > 0) {
        *reader = row[-1].at;
        lines_note(&row->at, notes,
                   "took what is above this line as a header, and columns %d to %d as the numbers",
                   layout->margin + 1, layout->margin + layout->columns);
    } else if (row->width > 2 && sample.count > 1 && counts_columns(row, 0)) {
        lines_note(&row->at, notes, "took this row as data; if it numbers the columns, put # before it");
    }
    if (reader->separator == ',' && row->width == 2 && top == 0 && !layout->mark)
        lines_note(&row->at, notes, "took the comma as a separator, not as a decimal mark");
    return YOKE_OK;
}

static yoke_status read_rows(npy_array *array, table_layout *layout, text_input *text, byte_buffer *shares) {
    const piece_parser parser = {.parse = parse_row, .context = layout, .shares = shares};
    tally total;
    TRY(pieces_parse(text, &parser, &array->held, &total));
    array->data = array->held.bytes;
    array->kind = 'f';
    array->width = sizeof(double);
    array->axes = 2;
    array->shape[1] = (uint64_t)layout->columns;
    array->shape[0] = total.item_bytes / sizeof(double) / array->shape[1];
    return YOKE_OK;
}

yoke_status number_table_read(npy_array *array, note_list *notes, text_input *text, row_owners owners) {
    table_layout layout = {0};
    TRY(find_layout(&layout, notes, &text->reader));
    byte_buffer shares = {0};
    yoke_status status = read_rows(array, &layout, text, &shares);
    status = status ? status : rows_deal_table(array, owners, &shares, text->reader.error);
    free(shares.bytes);
    return status;
}
