#include "io/graph/edge_layout.h"

#include "io/graph/header_words.h"
#include "io/text/numbers.h"

#include <stdio.h>

enum { MAX_COLUMN = 1 << 20, SEARCHED_COLUMNS = 64, NO_HEADER = -1 };

typedef struct survey {
    graph_file *file;
    table_sample sample;
    span wanted[2];     /* from the `columns` option */
    int header;         /* its row in the sample; the edges follow it */
    sample_row heading; /* that row, or a comment that serves as one; of width 0 if there is neither */
    bool is_guess;      /* nothing named the columns */
    edge_layout *layout;
} survey;

static const sample_row *first_edge(const survey *seen) {
    return &seen->sample.rows[seen->header + 1];
}

static bool is_column_number(span wanted, uint64_t *number) {
    return !parse_whole(wanted, BLANKS, number);
}

static yoke_status parse_wanted(survey *seen) {
    const char *given = seen->file->options->columns;
    const char *comma = strchr(given, ',');
    bool is_valid = comma && !strchr(comma + 1, ',');
    for (int end = 0; end < 2 && is_valid; end++) {
        seen->wanted[end] = span_trimmed(end == 0 ? (span){given, comma} : span_of(comma + 1));
        uint64_t number = 1;
        is_column_number(seen->wanted[end], &number);
        is_valid = !span_is_empty(seen->wanted[end]) && number >= 1 && number <= MAX_COLUMN;
    }
    if (!is_valid)
        return FAIL(
            seen->file->error, YOKE_BAD_ARGUMENT,
            "--columns takes two header names or two numbers from 1, such as from,to or 2,3, not '%s'",
            given);
    return YOKE_OK;
}

/* Returns the column, or -1. */
static int find_heading(const sample_row *row, span wanted) {
    line_reader at = row->at;
    for (int column = 0; column < row->width; column++) {
        const span cell = lines_field(&at);
        if (span_length(cell) == span_length(wanted) &&
            strncasecmp(cell.begin, wanted.begin, span_length(cell)) == 0)
            return column;
    }
    return -1;
}

/* Whether a later row has a cell that begins with all but the last `ignored` bytes of `cell`. */
static bool recurs_below(const table_sample *sample, int row, span cell, size_t ignored) {
    const size_t length = subtract_capped(span_length(cell), ignored);
    for (int r = row + 1; r < sample->count && length > 0; r++) {
        line_reader at = sample->rows[r].at;
        for (int column = 0; column < sample->rows[r].width && column < SEARCHED_COLUMNS; column++) {
            const span other = lines_field(&at);
            if (span_length(other) >= length && (ignored || span_length(other) == length) &&
                memcmp(other.begin, cell.begin, length) == 0)
                return true;
        }
    }
    return false;
}

static bool has_header_words(const survey *seen, int r) {
    const sample_row *row = &seen->sample.rows[r];
    uint64_t number = 0;
    for (int end = 0; end < 2 && seen->file->options->columns; end++)
        if (!is_column_number(seen->wanted[end], &number))
            return find_heading(row, seen->wanted[end]) >= 0;
    int columns[2];
    const header_match match = header_find_ends(row, columns);
    if (match == MATCHES_NUMBERED)
        return !recurs_below(&seen->sample, r, sample_cell(row, columns[0]), 1);
    /* A title may say "from Bern to Basel" too, but is not as wide as the table. */
    const bool fits = r + 1 == seen->sample.count || row->at.separator != BLANKS ||
                      row->width == seen->sample.rows[r + 1].width || seen->sample.rows[r + 1].numbers >= 2;
    return match == MATCHES_ROLES && fits;
}

/* Text that is no vertex's name, above a column of numbers. */
static bool stands_above_numbers(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    if (row->numbers > 0 || r + 1 == sample->count || sample->rows[r + 1].numbers == 0)
        return false;
    bool is_above = false;
    for (int column = 0; column < row->width && column < SEARCHED_COLUMNS; column++) {
        const span cell = sample_cell(row, column);
        if (column < 2 && (span_means_missing(cell) || recurs_below(sample, r, cell, 0)))
            return false;
        int numbers = 0;
        for (int below = r + 1; below < sample->count; below++)
            numbers += span_looks_numeric(sample_cell(&sample->rows[below], column));
        is_above |= 2 * numbers >= sample->count - r - 1 && !span_is_empty(cell) &&
                    span_looks_numeric(sample_cell(row + 1, column));
    }
    return is_above;
}

/* pandas heads unnamed columns with 0, 1, and its index with nothing. */
static bool is_unnamed_header(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    return span_is_empty(sample_cell(row, 0)) && span_is(sample_cell(row, 1), "0") &&
           span_is(sample_cell(row, 2), "1") && !sample_column_is_empty(sample, r + 1, 0);
}

/* Whether a row above `header` could be an edge, which it would be wrong to pass over as a title. */
static bool edge_stands_above(const table_sample *sample, int header) {
    const sample_row *edge_row = &sample->rows[header + 1 < sample->count ? header + 1 : header];
    bool is_set_apart = false;
    for (int r = header - 1; r >= 0; r--) {
        const sample_row *row = &sample->rows[r];
        is_set_apart |= sample->rows[r + 1].follows_gap;
        if (row->numbers >= 2 && row->numbers == row->filled)
            return true;
        if (!is_set_apart && row->filled == edge_row->filled && row->numbers == edge_row->numbers)
            return true;
    }
    return false;
}

/* When asked for a header whose words we do not know: the first row that is not a title. */
static int first_full_row(const table_sample *sample) {
    int r = 0;
    while (r + 1 < sample->count && r < MAX_TITLE_ROWS &&
           (sample->rows[r].filled < 2 ||
            (sample->rows[r + 1].follows_gap && sample->rows[r].filled != sample->rows[r + 1].filled)))
        r++;
    return r;
}

static yoke_status find_header(survey *seen) {
    const table_sample *sample = &seen->sample;
    const yoke_header asked = seen->file->options->header;
    for (int r = 0; r < sample->count && r < MAX_TITLE_ROWS && asked != YOKE_NO_HEADER; r++) {
        const bool has_words = has_header_words(seen, r);
        const bool is_below_edge = edge_stands_above(sample, r);
        if (has_words && is_below_edge && asked != YOKE_HAS_HEADER)
            return LINE_FAIL(&sample->rows[r].at,
                             "this line looks like a header, but one above it like an edge; give --header to "
                             "skip them all, or --no-header to read them all as edges");
        if (has_words ||
            (!is_below_edge && (is_unnamed_header(sample, r) || stands_above_numbers(sample, r)))) {
            seen->header = r;
            return YOKE_OK;
        }
    }
    seen->header = asked == YOKE_HAS_HEADER && sample->count > 0 ? first_full_row(sample) : NO_HEADER;
    return YOKE_OK;
}

/* SNAP and numpy.savetxt put the header in the last comment above the edges. */
static void take_commented_heading(survey *seen) {
    line_reader at = seen->file->text.reader;
    line_reader last = {0};
    while (lines_next(&at) && lines_at_comment(&at))
        last = at;
    if (!last.line.begin || seen->file->options->header == YOKE_NO_HEADER)
        return;
    lines_enter_comment(&last);
    const sample_row row = sample_row_at(last);
    int columns[2];
    if (row.width == first_edge(seen)->width &&
        ((seen->file->options->columns && find_heading(&row, seen->wanted[0]) >= 0) ||
         header_find_ends(&row, columns) == MATCHES_ROLES)) {
        seen->heading = row;
        seen->file->text.reader = last;
    }
}

static yoke_status take_wanted_columns(survey *seen, int shift) {
    int *columns = seen->layout->columns;
    for (int end = 0; end < 2; end++) {
        uint64_t number = 0;
        const bool is_number = is_column_number(seen->wanted[end], &number);
        columns[end] = is_number ? (int)number - 1 : find_heading(&seen->heading, seen->wanted[end]);
        if (columns[end] < 0)
            return LINE_FAIL(seen->heading.width ? &seen->heading.at : &first_edge(seen)->at,
                             "--columns: no header names a column '%.*s'", SPAN_TEXT(seen->wanted[end]));
        columns[end] += is_number ? 0 : shift;
    }
    if (columns[0] == columns[1])
        return FAIL(seen->file->error, YOKE_BAD_ARGUMENT, "--columns names one column twice");
    return YOKE_OK;
}

/* The first two that hold something, other than an arrow or what the header calls an attribute. */
static void guess_columns(survey *seen, int shift) {
    const sample_row *row = first_edge(seen);
    const bool heading_fits = seen->heading.width + shift >= row->width;
    int *columns = seen->layout->columns;
    int found = 0;
    for (int column = shift; found < 2; column++) {
        const bool can_spare = column < SEARCHED_COLUMNS && row->width - column > 2 - found;
        if (!can_spare ||
            !(sample_column_is_empty(&seen->sample, seen->header + 1, column) ||
              span_is_any(sample_cell(row, column), "-> -- - => <->") ||
              (heading_fits && header_is_attribute(sample_cell(&seen->heading, column - shift)))))
            columns[found++] = column;
    }
    seen->is_guess = true;
}

static yoke_status choose_columns(survey *seen) {
    const sample_row *heading = &seen->heading;
    const sample_row *row = first_edge(seen);
    int *columns = seen->layout->columns;
    /* R writes row numbers with no heading above them. */
    const bool is_one_short = heading->width >= 2 && heading->width + 1 == row->width;
    const int shift = is_one_short && sample_column_counts_rows(&seen->sample, seen->header + 1, 0);
    if (seen->file->options->columns)
        return take_wanted_columns(seen, shift);
    if (shift && *skip_blanks(row->at.line.begin) != '"')
        return LINE_FAIL(&heading->at, "the header is one column short, and the first column may be row "
                                       "numbers; give --columns 2,3 if it is, else --columns 1,2");
    if (heading->width == 0 || !header_find_ends(heading, columns)) {
        guess_columns(seen, shift);
        return YOKE_OK;
    }
    columns[0] += shift;
    columns[1] += shift;
    /* Headings with blanks in them, between blanks, do not say which column is which. */
    if (row->at.separator == BLANKS && heading->width > row->width && columns[0] + columns[1] != 1) {
        if (row->width != 2)
            return LINE_FAIL(&heading->at, "the header has more words than the edges have columns; give "
                                           "--columns with the numbers of the source and the target");
        columns[0] = columns[0] > columns[1];
        columns[1] = !columns[0];
    }
    return YOKE_OK;
}

/* Names must be the rule: one stray word among numbers is a fault. */
static bool holds_names(const survey *seen) {
    const table_sample *sample = &seen->sample;
    int named = 0;
    for (int r = seen->header + 1; r < sample->count; r++) {
        bool has_name = false;
        for (int end = 0; end < 2; end++) {
            const span cell = sample_cell(&sample->rows[r], seen->layout->columns[end]);
            has_name |= !span_is_empty(cell) && !span_looks_numeric(cell);
        }
        named += has_name;
    }
    return 2 * named > sample->count - seen->header - 1;
}

/* Whether the row could have been meant to split elsewhere, as in "a,b,x;y", "sp|P1|A sp|P2|B" or "a: b c".
 */
static bool has_rival_separator(const sample_row *row) {
    const char separator = row->at.separator;
    line_reader at = row->at;
    for (int column = 0; column < (separator == '|' ? row->width : 2); column++) {
        const span cell = lines_field(&at);
        if (at.was_quoted || span_is_empty(cell) || parse_real(cell, NULL))
            continue;
        if ((column == 0 && strchr(",;:", cell.end[-1])) ||
            (separator == ';' && memchr(cell.begin, ',', span_length(cell))) ||
            (separator == '|' && row->width > 2 && memchr(cell.begin, ' ', span_length(cell))))
            return true;
    }
    return false;
}

/* Numbers that are split wrongly fail to parse, and a header shows its separator. Bare names do neither. */
static yoke_status check_separator(const survey *seen) {
    if (!seen->layout->has_names || seen->heading.width > 0 || seen->file->options->separator)
        return YOKE_OK;
    for (int r = 0; r < seen->sample.count; r++)
        if (!has_rival_separator(&seen->sample.rows[r]))
            return YOKE_OK;
    return LINE_FAIL(&first_edge(seen)->at, "more than one mark could set the names apart; give --separator");
}

static void note_assumptions(const survey *seen) {
    const edge_layout *layout = seen->layout;
    const sample_row *row = first_edge(seen);
    note_list *notes = seen->file->notes;
    const bool was_asked = seen->file->options->header != YOKE_GUESS_HEADER;
    if (seen->header > 0)
        lines_note(&seen->heading.at, notes, "took the text above this header as a title");
    if (!was_asked && layout->has_header && (layout->has_names || seen->is_guess))
        lines_note(&seen->heading.at, notes, "took this line as a header; --no-header makes it an edge");
    if (!was_asked && seen->heading.width == 0 && layout->has_names)
        lines_note(&row->at, notes,
                   "the vertices are names, and this line was taken as an edge; --header makes it a header");
    const bool may_be_index = seen->is_guess && seen->sample.count >= 4 && row->numbers >= 3 &&
                              sample_column_counts_rows(&seen->sample, seen->header + 1, layout->columns[0]);
    const bool is_doubtful =
        seen->is_guess ? layout->has_header || layout->has_names || may_be_index
                       : !seen->file->options->columns && layout->columns[0] + layout->columns[1] > 1;
    if (is_doubtful && row->filled > 2)
        lines_note(&row->at, notes, "took columns %d and %d as source and target%s; --columns picks others",
                   layout->columns[0] + 1, layout->columns[1] + 1,
                   may_be_index ? ", though the first looks like row numbers" : "");
}

static void describe_rows(const survey *seen, bool may_be_uneven) {
    edge_layout *layout = seen->layout;
    const sample_row *row = first_edge(seen);
    layout->has_names = seen->file->options->names || holds_names(seen);
    layout->has_header = seen->header != NO_HEADER;
    layout->width = row->width;
    layout->numbers = row->numbers;
    const bool has_blanks = row->at.separator == BLANKS;
    const bool is_described = layout->has_header && !(has_blanks && (layout->has_names || seen->is_guess));
    layout->needs_even_rows = !may_be_uneven && !is_described;
    if (layout->has_header && !has_blanks && !may_be_uneven)
        layout->greatest_width = seen->heading.width > row->width ? seen->heading.width : row->width;
    for (int end = 0; end < 2 && layout->has_header; end++) {
        const span cell = sample_cell(&seen->heading, layout->columns[end]);
        snprintf(layout->headings[end], HEADING_BYTES, "%.*s", (int)span_length(cell), cell.begin);
    }
}

yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool may_be_uneven) {
    *layout = (edge_layout){0};
    line_reader *reader = &file->text.reader;
    survey seen = {.file = file, .layout = layout};
    if (file->options->columns)
        TRY(parse_wanted(&seen));
    sample_take(&seen.sample, reader, (char)(file->options->separator ? *file->options->separator : 0));
    TRY(find_header(&seen));
    if (seen.header != NO_HEADER) {
        seen.heading = seen.sample.rows[seen.header];
        *reader = seen.heading.at;
    }
    if (seen.header + 1 == seen.sample.count)
        return LINE_FAIL(reader, "the file has no edges%s%s", file->text.is_last ? "" : " near its start",
                         seen.header == NO_HEADER ? "" : "; if this line is one, give --no-header");
    if (seen.header == NO_HEADER)
        take_commented_heading(&seen);
    TRY(choose_columns(&seen));
    describe_rows(&seen, may_be_uneven);
    TRY(check_separator(&seen));
    note_assumptions(&seen);
    return YOKE_OK;
}
