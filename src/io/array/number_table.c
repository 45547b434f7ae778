#include "io/array/reader.h"
#include "io/foreign.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"
#include "io/text/table_sample.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_MARGIN = 64 };
enum { MISSING_CELLS, EMPTY_ROWS, TOTAL_ROWS }; /* among a piece's counts */

typedef struct table_layout {
    uint64_t labels; /* a bit for each column of the margin that the header shows to be row labels */
    int margin;      /* columns before the numbers: empty ones, or row labels */
    int columns;     /* of numbers */
    int trailing;    /* columns of text after them */
    bool is_octave, flattens;
    char mark; /* the decimal one, or 0 if the first rows show none */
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
        if (!has_mark(cell, '.') && !has_mark(cell, ',') && !has_mark(cell, 'e') && !substring_is(cell, "na"))
            return false;
    }
    return true;
}

/* What pandas and R put above their row labels. */
static bool heads_index(substring cell) {
    return substring_is_empty(cell) || substring_is_any(cell, "index rownames rowname row.names ...1") ||
           strncasecmp(cell.begin, "Unnamed: 0", 10) == 0;
}

/* Whether the first row, or else the first column, rises or falls throughout after the corner that they
 * share, as coordinates do. */
static bool is_ordered(const sample_row *rows, int count, bool is_row) {
    line_reader at = rows->at;
    lines_field(&at);
    int rises = 0;
    double previous = 0;
    for (int i = 1; i < count; i++) {
        double value = 0;
        if (!parse_real(is_row ? lines_field(&at) : sample_cell(&rows[i], 0), &value))
            return false;
        rises += i == 1 ? 0 : (value > previous) - (value < previous);
        previous = value;
    }
    return abs(rises) == count - 2;
}

/* Whether three or more cells from `first` on differ by one step, as years do. */
static bool is_evenly_spaced(const sample_row *row, int first) {
    line_reader at = row->at;
    double previous = 0;
    double step = 0;
    for (int column = 0; column < row->width; column++) {
        double value = 0;
        if (!parse_real(lines_field(&at), &value) && column >= first)
            return false;
        step = column == first + 1 ? value - previous : step;
        if (column > first && !(fabs(value - previous - step) < 1e-6 * fabs(step)))
            return false;
        previous = value;
    }
    return row->width - first >= 3;
}

/* A header of numbers stands beside the corner above the row labels, or in R's quotes, or is pandas' 0,1,2.
 */
static bool is_numeric_header(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    const sample_row *next = row + 1;
    const substring label = sample_cell(next, 0);
    if (heads_index(sample_cell(row, 0)) && row->width == next->width && !substring_is_empty(label))
        return counts_columns(row, 1) || !stands_for_number(label) ||
               (sample->count - r > 3 && sample_column_counts_rows(sample, r + 1, 0)) ||
               (is_ordered(row, row->width, true) && is_ordered(row, sample->count - r, false));
    if (cell_kind_of(sample_cell(row, 0)) == CELL_NAME && row->width == next->width &&
        is_evenly_spaced(row, 1))
        return !is_evenly_spaced(next, 1) &&
               (!stands_for_number(label) || is_ordered(row, sample->count - r, false));
    if (row->width + 1 == next->width && sample->count - r > 3 && counts_columns(row, 0) &&
        sample_column_counts_rows(sample, r + 1, 0))
        return true;
    return (sample_cell_is_quoted(row, 0) && sample_cell_is_quoted(row, row->width - 1) &&
            !sample_cell_is_quoted(next, next->width - 1) && !has_mark(sample_cell(row, 0), ',')) ||
           (row->width > 1 && counts_columns(row, 0) && is_all_fractions(next));
}

/* The rows above the numbers. One with some numbers in it is a title only if a header or a gap follows,
 * since it could be data with a fault. */
static int count_top_rows(const table_sample *sample) {
    int top = 0;
    for (int r = 0; r + 1 < sample->count && r < MAX_TITLE_ROWS; r++) {
        const sample_row *row = &sample->rows[r];
        const int reals = count_reals(row);
        const bool is_below_header =
            top > 0 && !row->follows_gap && row[-1].width == row->width && row[-1].filled > 1;
        if (reals > 0 && !is_below_header && is_numeric_header(sample, r))
            return r + 1;
        if (2 * reals > row->filled && (reals == row->filled || top > 0 || row->width == row[1].width))
            break;
        if (reals == 0 || (row[1].follows_gap && 2 * reals <= row->filled))
            top = r + 1;
    }
    return top;
}

/* Whether a column is empty throughout or, under a header, describes every row in words. */
static bool stands_aside(const table_sample *sample, int top, int column) {
    const bool is_empty = substring_is_empty(sample_cell(&sample->rows[top], column));
    for (int r = top; r < sample->count; r++) {
        const substring cell = sample_cell(&sample->rows[r], column);
        if (substring_is_empty(cell) != is_empty || stands_for_number(cell))
            return false;
    }
    return is_empty || (top > 0 && sample->count - top >= 2);
}

/* Whether the header shows the column to be row labels. R's may lack a heading for them. */
static bool is_index(const table_sample *sample, int top, int column) {
    const sample_row *row = &sample->rows[top];
    const sample_row *header = row - 1;
    const bool counts_rows = sample_column_counts_rows(sample, top, column);
    if (header->width + 1 == row->width)
        return (sample_cell_is_quoted(row, column) && !sample_cell_is_quoted(row, row->width - 1)) ||
               (counts_rows && (sample_cell_is_quoted(row, column) || row->at.separator != BLANKS ||
                                substring_is_any(sample_cell(header, 0), "V1 0")));
    const substring heading = sample_cell(header, column);
    return header->width == row->width &&
           (heads_index(heading) || (!stands_for_number(heading) && is_evenly_spaced(header, column + 1)) ||
            (counts_rows && (substring_is_any(heading, "id row rowid") ||
                             substring_is(sample_cell(header, column + 1), "V1"))));
}

/* pandas adds one whenever a table is read and saved again. */
static bool is_further_index(const table_sample *sample, int top, int column) {
    const sample_row *header = &sample->rows[top - 1];
    return header->width == header[1].width && heads_index(sample_cell(header, column)) &&
           sample_column_counts_rows(sample, top, column);
}

static void find_margin(table_layout *layout, const table_sample *sample, int top) {
    const int width = sample->rows[top].width;
    int margin = 0;
    while (margin < MAX_MARGIN && margin + 1 < width &&
           substring_is_empty(sample_cell(&sample->rows[top], margin)) && stands_aside(sample, top, margin))
        margin++;
    if (top > 0 && margin < MAX_MARGIN && margin + 1 < width && is_index(sample, top, margin))
        layout->labels = 1ULL << margin++;
    for (; margin < MAX_MARGIN && margin + 1 < width; margin++)
        if (top > 0 && is_further_index(sample, top, margin))
            layout->labels |= 1ULL << margin;
        else if (!stands_aside(sample, top, margin))
            break;
    layout->margin = margin;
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

/* Octave heads each of its variables with a name, a type and a size. One plain matrix is a table like any. */
static yoke_status pass_octave_heading(line_reader *reader, table_layout *layout) {
    line_reader at = *reader;
    while (lines_next(&at) && lines_at_comment(&at)) {
        if (strncmp(at.line.begin, "# name: ", 8) != 0 || !lines_take(&at) ||
            strncmp(at.line.begin, "# type: ", 8) != 0)
            continue;
        if (strncmp(at.line.begin, "# type: sparse matrix", 21) == 0)
            return foreign_refuse(reader->name, FOREIGN_OCTAVE_SPARSE, reader->error);
        if (layout->is_octave || !lines_take(&at) || strncmp(at.line.begin, "# rows: ", 8) != 0)
            return foreign_refuse(reader->name, FOREIGN_OCTAVE, reader->error);
        layout->is_octave = true;
        *reader = at;
    }
    return YOKE_OK;
}

static yoke_status parse_row(piece *own, const void *context) {
    const table_layout *layout = context;
    line_reader *reader = &own->reader;
    if (layout->is_octave && strncmp(reader->line.begin, "# name: ", 8) == 0)
        return foreign_refuse(reader->name, FOREIGN_OCTAVE, reader->error);
    if (substring_is_empty_row(reader->line)) {
        const bool has_tabs = reader->separator == '\t' && has_mark(reader->line, '\t');
        own->counts[EMPTY_ROWS] += has_tabs || !lines_at_end(reader);
        return YOKE_OK;
    }
    if (lines_at_comment(reader))
        return YOKE_OK;
    int count = 0;
    for (int column = 1; !lines_at_end(reader); column++) {
        const substring cell = lines_field(reader);
        if (column > 1 && starts_remark(reader, cell))
            break;
        const int beyond = column - layout->margin - layout->columns;
        const bool is_aside = column <= layout->margin || (beyond > 0 && beyond <= layout->trailing);
        const bool is_label = column <= layout->margin && layout->labels >> (column - 1) & 1;
        if (is_aside && !is_label && parse_real(cell, NULL) && substring_looks_numeric(cell))
            return LINE_FAIL(reader,
                             "column %d has a number here, but is empty or has words in the first rows; "
                             "write NA for a missing number",
                             column);
        own->counts[TOTAL_ROWS] += is_aside && substring_means_total(cell);
        if (is_aside || (beyond > 0 && substring_is_empty(cell)))
            continue;
        if (substring_is_empty(cell))
            return LINE_FAIL(reader, "column %d is empty; write NA for a missing number", column);
        double value = NAN;
        if (substring_length(cell) == 2 && substring_is(cell, "na"))
            own->counts[MISSING_CELLS]++;
        else
            TRY(read_cell(reader, layout, cell, column, &value));
        TRY(buffer_append(&own->items, &value, sizeof value, reader->error));
        count++;
    }
    TRY(lines_require_closed_quotes(reader));
    if (count != layout->columns)
        return LINE_FAIL(reader,
                         "this row has %d numbers and the first has %d; an empty cell is none, so write NA "
                         "for a missing number",
                         count, layout->columns);
    return YOKE_OK;
}

/* Whether a first row of plain numbers looks more like labels than the next row does. */
static bool may_label_columns(const sample_row *row) {
    const sample_row *next = row + 1;
    if (counts_columns(row, 0))
        return row->width > 2 || is_all_fractions(next);
    if (is_evenly_spaced(row, 0))
        return !is_evenly_spaced(next, 0);
    /* A few numbers are often in order by chance. */
    return row->width > 2 && is_ordered(row, row->width, true) &&
           ((row->width > 5 && !is_ordered(next, next->width, true)) ||
            (!has_mark(row->at.line, '.') && has_mark(next->at.line, '.') && is_all_fractions(next)));
}

static yoke_status find_layout(table_layout *layout, note_list *notes, line_reader *reader) {
    TRY(foreign_refuse_text(*reader, false));
    TRY(pass_octave_heading(reader, layout));
    table_sample sample;
    sample_take(&sample, reader, NULL);
    const int top = count_top_rows(&sample);
    if (sample.count == 0 || sample.rows[top].width == 0)
        return LINE_FAIL(reader, "the file has no numbers");
    const sample_row *row = &sample.rows[top];
    find_margin(layout, &sample, top);
    layout->columns = row->width - layout->margin;
    for (; layout->columns > 1 && layout->trailing < MAX_MARGIN &&
           stands_aside(&sample, top, layout->margin + layout->columns - 1);
         layout->trailing++)
        layout->columns--;
    if (layout->labels && substring_is_empty(sample_cell(row, __builtin_ctzll(layout->labels))))
        return LINE_FAIL(&row->at, "this row's label is empty; if it is a second header, put # before it");
    layout->mark = find_mark(&sample, top, layout);
    if (top > 0) {
        *reader = row[-1].at;
        lines_note(&row->at, notes,
                   "took what is above this line as a header, and columns %d to %d as the numbers",
                   layout->margin + 1, layout->margin + layout->columns);
        if (layout->columns > 2 && substring_means_total(sample_cell(row - 1, row[-1].width - 1)))
            lines_note(&row[-1].at, notes, "took the last column for data; if it sums the others, remove it");
    } else if (layout->margin > 0 && reader->separator != '\t') {
        lines_note(
            &row->at, notes,
            "left out the empty columns before column %d; write NA in them if they are missing numbers",
            layout->margin + 1);
    } else if (sample.count > 1 && may_label_columns(row)) {
        lines_note(&row->at, notes, "took this row as data; if it numbers the columns, put # before it");
    }
    if (layout->columns > 1 && sample.count - top > 3 &&
        sample_column_counts_rows(&sample, top, layout->margin))
        lines_note(
            &row->at, notes,
            "took column %d as data; if it numbers the rows, put a header above it that calls it index",
            layout->margin + 1);
    if (reader->separator == ',' && row->width == 2 && top == 0 && !layout->mark)
        lines_note(&row->at, notes, "took the comma as a separator, not as a decimal mark");
    return YOKE_OK;
}

static yoke_status read_rows(npy_array *array, table_layout *layout, text_input *text, note_list *notes,
                             byte_buffer *shares) {
    const piece_parser parser = {.parse = parse_row, .context = layout, .notes = notes, .shares = shares};
    tally total;
    TRY(pieces_parse(text, &parser, &array->held, &total));
    array->data = array->held.bytes;
    array->kind = 'f';
    array->width = sizeof(double);
    array->axes = 2;
    array->shape[1] = (uint64_t)layout->columns;
    array->shape[0] = total.item_bytes / sizeof(double) / array->shape[1];
    if (layout->flattens && (array->shape[0] == 1 || array->shape[1] == 1)) {
        array->axes = 1;
        array->shape[0] *= array->shape[1];
        array->shape[1] = 0;
    }
    if (total.counts[MISSING_CELLS] > 0)
        notes_add(notes, "%s: took NA as NaN, in %" PRIu64 " of the cells", text->reader.name,
                  total.counts[MISSING_CELLS]);
    if (total.counts[TOTAL_ROWS] > 0)
        notes_add(notes,
                  "%s: took a row labelled as a total for data; if it sums the others, put # before it",
                  text->reader.name);
    if (total.counts[EMPTY_ROWS] > 0)
        notes_add(notes,
                  "%s: left out the rows of empty cells, %" PRIu64
                  " in all; write NA in them if they are missing numbers",
                  text->reader.name, total.counts[EMPTY_ROWS]);
    return YOKE_OK;
}

yoke_status number_table_read(npy_array *array, note_list *notes, text_input *text, row_owners owners,
                              bool flattens) {
    table_layout layout = {.flattens = flattens};
    TRY(find_layout(&layout, notes, &text->reader));
    byte_buffer shares = {0};
    yoke_status status = read_rows(array, &layout, text, notes, &shares);
    status = status ? status : rows_deal_table(array, owners, &shares, text->reader.error);
    free(shares.bytes);
    return status;
}
