#include "io/graph/edge_layout.h"

#include "io/text/numbers.h"

#include <stdio.h>
#include <sys/param.h>

/* Whether a later row has `cell` in one of its first columns, or with `is_numbered` its like, as node3. */
static bool recurs_below(const table_sample *sample, int first, substring cell, bool is_numbered) {
    for (int i = 3 * first; i < 3 * sample->count && !substring_is_empty(cell); i++) {
        const substring other = sample_cell(&sample->rows[i / 3], i % 3);
        const size_t stem = substring_length(cell) - 1;
        if (is_numbered ? strncmp(other.begin, cell.begin, stem) == 0 &&
                              is_digit(other.begin[stem]) == is_digit(cell.end[-1])
                        : substrings_are_equal(other, cell))
            return true;
    }
    return false;
}

/* Words that are no vertices above a column of numbers or dates, or the empty corner above row labels. */
static bool stands_above_table(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    if (substring_is_empty(sample_cell(row, 0)) && !substring_is_empty(sample_cell(row + 1, 0)))
        return row->numbers ? substring_is(sample_cell(row, 1), "0") && substring_is(sample_cell(row, 2), "1")
                            : row->filled >= 2;
    bool is_above = false;
    for (int column = 0; column < row->width && column < 64; column++) {
        const substring cell = sample_cell(row, column);
        if (cell_kind_of(cell) > CELL_NAME ||
            (column < 2 && (substring_means_missing(cell) || recurs_below(sample, r + 1, cell, false))))
            return false;
        int numbers = 0;
        for (int below = r + 1; below < sample->count; below++)
            numbers += cell_kind_of(sample_cell(&sample->rows[below], column)) > CELL_NAME;
        is_above |= 2 * numbers >= sample->count - r - 1 && cell_kind_of(cell) == CELL_NAME &&
                    cell_kind_of(sample_cell(row + 1, column)) > CELL_NAME;
    }
    return is_above;
}

/* One half of the `columns` option. */
static substring wanted_column(const char *columns, int end) {
    const char *comma = strchrnul(columns, ',');
    return substring_trimmed(end == 0 ? (substring){columns, comma} : substring_of(comma + (*comma != '\0')));
}

static bool has_header_words(const char *columns, const sample_row *row, const table_sample *sample,
                             int first) {
    for (int end = 0; end < 2 && columns; end++)
        if (!substring_looks_numeric(wanted_column(columns, end)))
            return sample_find(row, wanted_column(columns, end)) >= 0;
    /* A title may say "from Bern to Basel" too, but is not as wide as the table. */
    const sample_row *next = first < sample->count ? &sample->rows[first] : row;
    substring numbered = {0};
    return (row->at.separator != BLANKS || row->width == next->width || next->numbers >= 2) &&
           edge_columns_are_headed(row, &numbered) && !recurs_below(sample, first, numbered, true);
}

/* Whether a row above `header` could be an edge, which it would be wrong to pass over as a title. */
static bool edge_stands_above(const table_sample *sample, int header) {
    const sample_row *edge_row = &sample->rows[header + 1 < sample->count ? header + 1 : header];
    bool is_set_apart = false;
    for (int r = header - 1; r >= 0; r--) {
        const sample_row *row = &sample->rows[r];
        is_set_apart |= sample->rows[r + 1].follows_gap;
        if ((row->numbers >= 2 && row->numbers == row->filled) ||
            (!is_set_apart && row->filled == edge_row->filled && row->numbers == edge_row->numbers))
            return true;
    }
    return false;
}

/* With --header, one whose words are unknown is the first row that is not a title. */
static yoke_status find_header(edge_layout *layout, const graph_file *file) {
    const table_sample *sample = &layout->sample;
    const bool is_asked = file->options->header == YOKE_HAS_HEADER;
    bool is_found = false;
    for (int r = 0; r < sample->count && r < MAX_TITLE_ROWS && !is_found; r++) {
        const sample_row *row = &sample->rows[r];
        const bool has_words = has_header_words(file->options->columns, row, sample, r + 1);
        const bool is_below_edge = edge_stands_above(sample, r);
        if (has_words && is_below_edge && !is_asked)
            return LINE_FAIL(&row->at, "this line looks like a header, but one above it like an edge; give "
                                       "--header to skip them all, or --no-header to read them all as edges");
        is_found = has_words || (!is_below_edge && r + 1 < sample->count && stands_above_table(sample, r));
        const bool is_title = row->filled < 2 || (row[1].follows_gap && row->filled != row[1].filled);
        layout->first = is_found || (is_asked && !is_title && !layout->first) ? r + 1 : layout->first;
    }
    return YOKE_OK;
}

/* SNAP and numpy.savetxt put the header in the last comment above the edges. */
static void take_commented_heading(edge_layout *layout, graph_file *file) {
    sample_row row = {0};
    for (line_reader at = file->text.reader; lines_next(&at) && lines_at_comment(&at);
         row = sample_row_at(at))
        lines_enter_comment(&at);
    if (row.width == layout->row->width && has_header_words(file->options->columns, &row, &layout->sample, 0))
        layout->heading = row;
}

static yoke_status take_wanted_columns(edge_layout *layout, const graph_file *file) {
    int *columns = layout->columns;
    for (int end = 0; end < 2; end++) {
        const substring wanted = wanted_column(file->options->columns, end);
        const int headed = sample_find(&layout->heading, wanted);
        uint64_t number = 0;
        const bool is_number = !parse_whole(wanted, BLANKS, &number) || substring_is_empty(wanted);
        if (!is_number && headed < 0)
            return LINE_FAIL(&file->text.reader, "--columns: no header names a column '%.*s'",
                             SUBSTRING_TEXT(wanted));
        columns[end] = is_number ? (number <= 1 << 20 ? (int)number : 0) - 1 : headed + layout->shift;
    }
    if (columns[0] < 0 || columns[1] < 0 || columns[0] == columns[1])
        return FAIL(file->error, YOKE_BAD_ARGUMENT,
                    "--columns takes two columns, by heading or from 1, such as from,to or 2,3, not '%s'",
                    file->options->columns);
    return YOKE_OK;
}

static yoke_status find_columns(edge_layout *layout, graph_file *file) {
    const sample_row *heading = &layout->heading;
    const bool is_quoted = sample_cell_is_quoted(layout->row, 0);
    const bool counts_rows = sample_column_counts_rows(&layout->sample, layout->first, 0);
    layout->shift = heading->width >= 2 && heading->width + 1 == layout->row->width &&
                    (counts_rows || (is_quoted && cell_kind_of(sample_cell(layout->row, 0)) == CELL_ID));
    layout->is_headed = file->options->columns != NULL;
    if (!layout->is_headed && layout->shift && !(is_quoted && counts_rows))
        return LINE_FAIL(&heading->at, "the header is one column short, and the first column may be row "
                                       "numbers; give --columns 2,3 if it is, else --columns 1,2");
    return layout->is_headed ? take_wanted_columns(layout, file) : edge_columns_choose(layout, file);
}

/* Whether the row could be meant to split elsewhere, as in "a,b,x;y", "sp|P1|A sp|P2|B" or "a: b c". */
static bool has_rival_separator(const sample_row *row) {
    const substring first = sample_cell(row, 0);
    const substring middle = sample_cell(row, row->width / 2);
    return cell_kind_of(first) == CELL_NAME && !sample_cell_is_quoted(row, 0) &&
           (strchr(",;:", first.end[-1]) ||
            (row->at.separator == ';' && memchr(first.begin, ',', substring_length(first))) ||
            (row->at.separator == '|' && row->width > 2 &&
             memchr(middle.begin, ' ', substring_length(middle))));
}

/* Names must be the rule: a stray word among numbers is a fault. */
static void describe_rows(edge_layout *layout, bool may_be_uneven) {
    const int *ends = layout->columns;
    int named = 0;
    for (const sample_row *row = layout->row; row < &layout->sample.rows[layout->sample.count]; row++) {
        const unsigned kinds =
            1U << cell_kind_of(sample_cell(row, ends[0])) | 1U << cell_kind_of(sample_cell(row, ends[1]));
        named += kinds & (1U << CELL_NAME | 1U << CELL_DATE) ? 1 : -(kinds != 1U << CELL_EMPTY);
    }
    layout->has_names |= named > 0;
    const sample_row *top = layout->row - (layout->first > 0);
    layout->quotes_names = sample_cell_is_quoted(top, 0) && sample_cell_is_quoted(layout->row, ends[0]);
    const bool has_blanks = layout->row->at.separator == BLANKS;
    layout->needs_even_rows =
        !may_be_uneven && (!layout->first || (has_blanks && (layout->has_names || !layout->is_headed)));
    if (layout->first && !has_blanks && !may_be_uneven)
        layout->greatest_width = MAX(layout->heading.width, layout->row->width);
    for (int end = 0; end < 2 && layout->first; end++) {
        const substring cell = sample_cell(&layout->heading, layout->columns[end] - layout->shift);
        snprintf(layout->headings[end], HEADING_BYTES, "%.*s", (int)substring_length(cell), cell.begin);
    }
}

yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool may_be_uneven) {
    const yoke_graph_options *options = file->options;
    const table_sample *sample = &layout->sample;
    TRY(options->header == YOKE_NO_HEADER ? YOKE_OK : find_header(layout, file));
    const sample_row *row = layout->row = &sample->rows[layout->first];
    if (layout->first)
        layout->heading = row[-1];
    else if (sample->count > 0 && options->header != YOKE_NO_HEADER)
        take_commented_heading(layout, file);
    file->text.reader = layout->heading.width ? layout->heading.at : file->text.reader;
    if (layout->first == sample->count)
        return LINE_FAIL(&file->text.reader, "the file has no edges%s%s",
                         file->text.is_last ? "" : " near its start",
                         layout->first ? "; if this line is one, give --no-header" : "");
    TRY(find_columns(layout, file));
    describe_rows(layout, may_be_uneven);
    /* Wrongly split numbers fail to parse, and a header shows its separator. Bare names do neither. */
    bool is_split_doubtfully = layout->has_names && !layout->heading.width && !options->separator;
    for (int r = 0; r < sample->count; r++)
        is_split_doubtfully = is_split_doubtfully && has_rival_separator(&sample->rows[r]);
    if (is_split_doubtfully)
        return LINE_FAIL(&row->at, "more than one mark could set the names apart; give --separator, or "
                                   "--format adjlist if each line lists a vertex's neighbours");
    if (layout->first > 1)
        lines_note(&layout->heading.at, file->notes, "took the text above this header as a title");
    if (!options->header && layout->first && (layout->has_names || !layout->is_headed))
        lines_note(&layout->heading.at, file->notes,
                   "took this line as a header; --no-header%s makes it an edge",
                   layout->has_names ? "" : " --names");
    if (!options->header && !layout->heading.width && layout->has_names)
        lines_note(&row->at, file->notes,
                   "the vertices are names, and this line was taken as an edge; --header makes it a header");
    return YOKE_OK;
}
