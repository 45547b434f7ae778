#include "io/graph/edge_layout.h"

#include "io/text/numbers.h"
#include "io/text/table_sample.h"

#include <stdio.h>

enum { MAX_HEADINGS = 64, MAX_COLUMN = 1 << 20, SEARCHED_COLUMNS = 64, NO_HEADER = -1 };

typedef enum header_match {
    NO_MATCH,
    MATCHES_LETTERS,  /* u and v: these are names as well */
    MATCHES_NUMBERED, /* node1 and node2: a header, unless there is a node3 */
    MATCHES_ROLES     /* source and target */
} header_match;

/* In order of preference, since a column "source" or "start" may also describe the edge. */
static const struct {
    const char *from, *to;
    header_match match;
} pairs[] = {
    {"source", "target", MATCHES_ROLES},
    {"from", "to", MATCHES_ROLES},
    {"src", "dst", MATCHES_ROLES},
    {"src", "dest", MATCHES_ROLES},
    {"src", "tgt", MATCHES_ROLES},
    {"src", "trg", MATCHES_ROLES},
    {"src", "target", MATCHES_ROLES},
    {"origin", "destination", MATCHES_ROLES},
    {"origin", "dest", MATCHES_ROLES},
    {"source", "destination", MATCHES_ROLES},
    {"source", "dest", MATCHES_ROLES},
    {"source", "sink", MATCHES_ROLES},
    {"sender", "receiver", MATCHES_ROLES},
    {"sender", "recipient", MATCHES_ROLES},
    {"parent", "child", MATCHES_ROLES},
    {"citing", "cited", MATCHES_ROLES},
    {"follower", "followee", MATCHES_ROLES},
    {"subject", "object", MATCHES_ROLES},
    {"1", "2", MATCHES_NUMBERED},
    {"a", "b", MATCHES_NUMBERED},
    {"u", "v", MATCHES_LETTERS},
    {"start", "end", MATCHES_ROLES},
};

/* What is left of a heading that begins or ends with `word`. */
static bool take_word(const plain_heading *whole, const char *word, substring *rest) {
    const size_t length = strlen(word);
    if (whole->length < length)
        return false;
    *rest = (substring){whole->text + length, whole->text + whole->length};
    if (memcmp(whole->text, word, length) == 0)
        return true;
    *rest = (substring){whole->text, whole->text + whole->length - length};
    return memcmp(rest->end, word, length) == 0;
}

static bool means_vertex(substring rest) {
    return substring_is_any(rest,
                            "id nid node nodeid vertex vertexid name nodename index idx user userid protein "
                            "gene person");
}

/* "from_station" and "to_station" are a pair, but "start_time" and "end_time" are not. */
static bool rests_agree(substring from, substring to, header_match match, bool is_strict) {
    if (match == MATCHES_NUMBERED)
        return substrings_are_equal(from, to) && means_vertex(from);
    if (is_strict || match == MATCHES_LETTERS)
        return substrings_are_equal(from, to) && (substring_is_empty(from) || means_vertex(from));
    const size_t length = substring_length(from);
    return length >= 2 && substrings_are_equal(from, to) && !memmem(from.begin, length, "time", 4) &&
           !memmem(from.begin, length, "date", 4);
}

static bool find_pair(const plain_heading headings[], int count, size_t pair, bool is_strict,
                      int columns[2]) {
    for (int from = 0; from < count; from++) {
        substring rests[2];
        if (!take_word(&headings[from], pairs[pair].from, &rests[0]))
            continue;
        for (int to = 0; to < count; to++) {
            if (to != from && take_word(&headings[to], pairs[pair].to, &rests[1]) &&
                rests_agree(rests[0], rests[1], pairs[pair].match, is_strict)) {
                columns[0] = from;
                columns[1] = to;
                return true;
            }
        }
    }
    return false;
}

/* Finds the columns of the edges' sources and targets. */
static header_match header_find_ends(const sample_row *row, int columns[2]) {
    plain_heading headings[MAX_HEADINGS];
    const int count = row->width < MAX_HEADINGS ? row->width : MAX_HEADINGS;
    line_reader at = row->at;
    for (int column = 0; column < count; column++)
        headings[column] = heading_of(lines_field(&at));
    for (size_t pair = 0; pair < COUNT_OF(pairs); pair++)
        if (find_pair(headings, count, pair, true, columns) ||
            find_pair(headings, count, pair, false, columns))
            return pairs[pair].match;
    return NO_MATCH;
}

/* Whether a heading is that of a row number, a weight, a time or the like. */
static bool header_is_attribute(substring cell) {
    const plain_heading word = heading_of(cell);
    return header_is_index(cell) ||
           substring_is_any(substring_of(word.text),
                            "id idx no nr row edge edgeid weight cost distance length value "
                            "time timestamp date year label type relation");
}

typedef struct survey {
    graph_file *file;
    table_sample sample;
    substring wanted[2]; /* from the `columns` option */
    int header;          /* its row in the sample; the edges follow it */
    sample_row heading;  /* that row, or a comment that serves as one; of width 0 if there is neither */
    bool is_guess;       /* nothing named the columns */
    edge_layout *layout;
} survey;

static const sample_row *first_edge(const survey *seen) {
    return &seen->sample.rows[seen->header + 1];
}

static bool is_column_number(substring wanted, uint64_t *number) {
    return !parse_whole(wanted, BLANKS, number);
}

static yoke_status parse_wanted(survey *seen) {
    const char *given = seen->file->options->columns;
    const char *comma = strchr(given, ',');
    bool is_valid = comma && !strchr(comma + 1, ',');
    for (int end = 0; end < 2 && is_valid; end++) {
        seen->wanted[end] = substring_trimmed(end == 0 ? (substring){given, comma} : substring_of(comma + 1));
        uint64_t number = 1;
        is_column_number(seen->wanted[end], &number);
        is_valid = !substring_is_empty(seen->wanted[end]) && number >= 1 && number <= MAX_COLUMN;
    }
    if (!is_valid)
        return FAIL(
            seen->file->error, YOKE_BAD_ARGUMENT,
            "--columns takes two header names or two numbers from 1, such as from,to or 2,3, not '%s'",
            given);
    return YOKE_OK;
}

/* Returns the column, or -1. */
static int find_heading(const sample_row *row, substring wanted) {
    line_reader at = row->at;
    for (int column = 0; column < row->width; column++) {
        const substring cell = lines_field(&at);
        if (substring_length(cell) == substring_length(wanted) &&
            strncasecmp(cell.begin, wanted.begin, substring_length(cell)) == 0)
            return column;
    }
    return -1;
}

/* Whether a later row has a cell that begins with all but the last `ignored` bytes of `cell`. */
static bool recurs_below(const table_sample *sample, int row, substring cell, size_t ignored) {
    const size_t length = subtract_capped(substring_length(cell), ignored);
    for (int r = row + 1; r < sample->count && length > 0; r++) {
        line_reader at = sample->rows[r].at;
        for (int column = 0; column < sample->rows[r].width && column < SEARCHED_COLUMNS; column++) {
            const substring other = lines_field(&at);
            if (substring_length(other) >= length && (ignored || substring_length(other) == length) &&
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
        const substring cell = sample_cell(row, column);
        if (column < 2 && (substring_means_missing(cell) || recurs_below(sample, r, cell, 0)))
            return false;
        int numbers = 0;
        for (int below = r + 1; below < sample->count; below++)
            numbers += substring_looks_numeric(sample_cell(&sample->rows[below], column));
        is_above |= 2 * numbers >= sample->count - r - 1 && !substring_is_empty(cell) &&
                    substring_looks_numeric(sample_cell(row + 1, column));
    }
    return is_above;
}

/* pandas heads unnamed columns with 0, 1, and its index with nothing. */
static bool is_unnamed_header(const table_sample *sample, int r) {
    const sample_row *row = &sample->rows[r];
    return substring_is_empty(sample_cell(row, 0)) && substring_is(sample_cell(row, 1), "0") &&
           substring_is(sample_cell(row, 2), "1") && !sample_column_is_empty(sample, r + 1, 0);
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
                             "--columns: no header names a column '%.*s'", SUBSTRING_TEXT(seen->wanted[end]));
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
              substring_is_any(sample_cell(row, column), "-> -- - => <->") ||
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
            const substring cell = sample_cell(&sample->rows[r], seen->layout->columns[end]);
            has_name |= !substring_is_empty(cell) && !substring_looks_numeric(cell);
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

/* Numbers that are split wrongly fail to parse, and a header shows its separator. Bare names do neither. */
static yoke_status require_one_separator(const survey *seen) {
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
        const substring cell = sample_cell(&seen->heading, layout->columns[end]);
        snprintf(layout->headings[end], HEADING_BYTES, "%.*s", (int)substring_length(cell), cell.begin);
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
    TRY(require_one_separator(&seen));
    note_assumptions(&seen);
    return YOKE_OK;
}
