#include "io/graph/edge_layout.h"

#include "io/text/numbers.h"

/* Whether a later row has `cell` in one of its first columns. */
static bool recurs_below(const table_sample *sample, int row, substring cell) {
    for (int i = 3 * (row + 1); i < 3 * sample->count && !substring_is_empty(cell); i++)
        if (substrings_are_equal(sample_cell(&sample->rows[i / 3], i % 3), cell))
            return true;
    return false;
}

static bool is_number_or_date(substring cell) {
    return substring_looks_numeric(cell) || cell_kind_of(cell) == CELL_DATE;
}

/* Words that are no vertices above a column of numbers or dates, or the empty corner above row labels. */
static bool stands_above_table(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    if (substring_is_empty(sample_cell(row, 0)) && !substring_is_empty(sample_cell(row + 1, 0)))
        return row->numbers == 0
                   ? row->filled >= 2
                   : substring_is(sample_cell(row, 1), "0") && substring_is(sample_cell(row, 2), "1");
    bool is_above = false;
    for (int column = 0; column < row->width && column < 64; column++) {
        const substring cell = sample_cell(row, column);
        if (is_number_or_date(cell) ||
            (column < 2 && (substring_means_missing(cell) || recurs_below(sample, r, cell))))
            return false;
        int numbers = 0;
        for (int below = r + 1; below < sample->count; below++)
            numbers += is_number_or_date(sample_cell(&sample->rows[below], column));
        is_above |= 2 * numbers >= sample->count - r - 1 && cell_kind_of(cell) == CELL_NAME &&
                    is_number_or_date(sample_cell(row + 1, column));
    }
    return is_above;
}

static bool has_header_words(const graph_file *file, const sample_row *row, const table_sample *sample,
                             int first) {
    for (int end = 0; end < 2; end++)
        if (file->wanted[end].number == 0 && file->options->columns)
            return sample_find(row, file->wanted[end].heading) >= 0;
    /* A title may say "from Bern to Basel" too, but is not as wide as the table. */
    const sample_row *next = first < sample->count ? &sample->rows[first] : row;
    return (row->at.separator != BLANKS || row->width == next->width || next->numbers >= 2) &&
           edge_columns_are_headed(row, sample, first);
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

/* When asked for a header whose words we do not know: the first row that is not a title. */
static int first_full_row(const table_sample *sample) {
    int r = 0;
    while (r + 1 < sample->count && r < MAX_TITLE_ROWS &&
           (sample->rows[r].filled < 2 ||
            (sample->rows[r + 1].follows_gap && sample->rows[r].filled != sample->rows[r + 1].filled)))
        r++;
    return r;
}

static yoke_status find_header(edge_layout *layout, const graph_file *file) {
    const table_sample *sample = &layout->sample;
    const yoke_header asked = file->options->header;
    for (int r = 0; r < sample->count && r < MAX_TITLE_ROWS && !layout->first; r++) {
        const bool has_words = has_header_words(file, &sample->rows[r], sample, r + 1);
        const bool is_below_edge = edge_stands_above(sample, r);
        if (has_words && is_below_edge && asked != YOKE_HAS_HEADER)
            return LINE_FAIL(&sample->rows[r].at,
                             "this line looks like a header, but one above it like an edge; give --header to "
                             "skip them all, or --no-header to read them all as edges");
        if (has_words || (!is_below_edge && r + 1 < sample->count && stands_above_table(sample, r)))
            layout->first = r + 1;
    }
    if (!layout->first && asked == YOKE_HAS_HEADER && sample->count > 0)
        layout->first = first_full_row(sample) + 1;
    return YOKE_OK;
}

/* SNAP and numpy.savetxt put the header in the last comment above the edges. */
static void take_commented_heading(edge_layout *layout, graph_file *file) {
    line_reader last = {0};
    for (line_reader at = file->text.reader; lines_next(&at) && lines_at_comment(&at);)
        last = at;
    if (!last.line.begin)
        return;
    lines_enter_comment(&last);
    const sample_row row = sample_row_at(last);
    if (row.width == layout->sample.rows[0].width && has_header_words(file, &row, &layout->sample, 0))
        layout->heading = row;
}

static yoke_status find_columns(edge_layout *layout, graph_file *file, bool is_declared) {
    const sample_row *heading = &layout->heading;
    const sample_row *row = &layout->sample.rows[layout->first];
    const bool is_quoted = *skip_blanks(row->at.line.begin) == '"';
    const bool counts_rows = sample_column_counts_rows(&layout->sample, layout->first, 0);
    layout->shift = heading->width >= 2 && heading->width + 1 == row->width &&
                    (counts_rows || (is_quoted && cell_kind_of(sample_cell(row, 0)) == CELL_ID));
    if (!file->options->columns && layout->shift && !(is_quoted && counts_rows))
        return LINE_FAIL(&heading->at, "the header is one column short, and the first column may be row "
                                       "numbers; give --columns 2,3 if it is, else --columns 1,2");
    layout->is_headed = file->options->columns != NULL;
    return layout->is_headed ? graph_wanted_columns(file, heading, layout->shift, layout->columns)
                             : edge_columns_choose(layout, file, is_declared);
}

/* Whether the row could be meant to split elsewhere, as in "a,b,x;y", "sp|P1|A sp|P2|B" or "a: b c". */
static bool has_rival_separator(const sample_row *row) {
    const char separator = row->at.separator;
    line_reader at = row->at;
    for (int column = 0; column < (separator == '|' ? row->width : 2); column++) {
        const substring cell = lines_field(&at);
        if (at.was_quoted || substring_is_empty(cell) || parse_real(cell, NULL))
            continue;
        if ((column == 0 && strchr(",;:", cell.end[-1])) ||
            (separator == ';' && memchr(cell.begin, ',', substring_length(cell))) ||
            (separator == '|' && row->width > 2 && memchr(cell.begin, ' ', substring_length(cell))))
            return true;
    }
    return false;
}

yoke_status edge_layout_find(edge_layout *layout, graph_file *file, bool is_declared) {
    const yoke_graph_options *options = file->options;
    const table_sample *sample = &layout->sample;
    TRY(options->header == YOKE_NO_HEADER ? YOKE_OK : find_header(layout, file));
    if (layout->first)
        layout->heading = sample->rows[layout->first - 1];
    else if (sample->count > 0 && options->header != YOKE_NO_HEADER)
        take_commented_heading(layout, file);
    file->text.reader = layout->heading.width ? layout->heading.at : file->text.reader;
    if (layout->first == sample->count)
        return LINE_FAIL(&file->text.reader, "the file has no edges%s%s",
                         file->text.is_last ? "" : " near its start",
                         layout->first ? "; if this line is one, give --no-header" : "");
    TRY(find_columns(layout, file, is_declared));
    const sample_row *row = &sample->rows[layout->first];
    layout->has_names = options->names || sample_holds_names(sample, layout->first, layout->columns);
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
                   "took this line as a header; --no-header makes it an edge");
    if (!options->header && !layout->heading.width && layout->has_names)
        lines_note(&row->at, file->notes,
                   "the vertices are names, and this line was taken as an edge; --header makes it a header");
    return YOKE_OK;
}
