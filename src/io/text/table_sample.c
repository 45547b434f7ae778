#include "io/text/table_sample.h"

#include "io/text/numbers.h"

/* Commas come after semicolons, since they may be decimal marks between those. */
static const char candidates[] = "\t;,|";

sample_row sample_row_at(line_reader at) {
    sample_row row = {.at = at};
    for (int column = 1; !lines_at_end(&at); column++) {
        const substring cell = lines_field(&at);
        if (column > 2 && starts_remark(&at, cell))
            break;
        row.width = substring_is_empty(cell) ? row.width : column;
        row.filled += !substring_is_empty(cell);
        row.numbers += substring_looks_numeric(cell);
    }
    return row;
}

substring sample_cell(const sample_row *row, int column) {
    line_reader at = row->at;
    for (int i = 0; i < column && !substring_is_empty(at.line); i++)
        lines_field(&at);
    return lines_field(&at);
}

bool sample_column_is_empty(const table_sample *sample, int first, int column) {
    for (int r = first; r < sample->count; r++)
        if (!substring_is_empty(sample_cell(&sample->rows[r], column)))
            return false;
    return true;
}

bool sample_column_counts_rows(const table_sample *sample, int first, int column) {
    uint64_t start = 0;
    for (int r = first; r < sample->count; r++) {
        uint64_t number = 0;
        if (parse_whole(sample_cell(&sample->rows[r], column), BLANKS, &number))
            return false;
        start = r == first ? number : start;
        if (start > 1 || number != start + (uint64_t)(r - first))
            return false;
    }
    return true;
}

plain_heading heading_of(substring cell) {
    plain_heading result = {.length = 0};
    for (const char *c = cell.begin; c < cell.end && result.length + 1 < LONGEST_HEADING; c++) {
        const char lower = (char)(*c | 0x20);
        if (is_digit(*c) || (lower >= 'a' && lower <= 'z') || (unsigned char)*c >= 0x80)
            result.text[result.length++] = (char)((unsigned char)*c >= 0x80 ? *c : lower);
    }
    return result;
}

bool header_is_index(substring cell) {
    const plain_heading word = heading_of(cell);
    return substring_is_empty(cell) || substring_is_any(substring_of(word.text), "unnamed0 index");
}

/* Whether `cell` begins with two numbers that `inner` sets apart, and is not one number in groups. */
static bool holds_two_numbers(substring cell, char inner) {
    cell = substring_trimmed(cell);
    const char *gap = memchr(cell.begin, inner, substring_length(cell));
    if (!gap || substring_is_grouped(cell, inner))
        return false;
    const substring rest = substring_trimmed((substring){gap + 1, cell.end});
    const char *next = memchr(rest.begin, inner, substring_length(rest));
    /* Around a single comma they are one number. */
    return (next || inner != ',') && parse_real((substring){cell.begin, gap}, NULL) &&
           parse_real((substring){rest.begin, next ? next : rest.end}, NULL);
}

/* A mark within quotes, a dictionary or a remark does not count. Nor does one that would leave two numbers
 * in a cell, as the commas of "1 2 0,5" and "0,5 0,25" would. */
static bool is_split_by(substring line, char mark) {
    const char *cell = line.begin;
    int cells = 0;
    bool is_quoted = false;
    for (const char *c = line.begin; c < line.end && cells < 2; c++) {
        is_quoted ^= *c == '"';
        if (!is_quoted && ((*c == '{' && c[1] == '\'') || (*c == ' ' && c[1] == '#' && c[2] == ' ')))
            break;
        if (is_quoted || *c != mark)
            continue;
        const substring before = {cell, c};
        if (holds_two_numbers(before, ' ') || (cells == 0 && mark != '\t' && holds_two_numbers(before, ',')))
            return false;
        cell = c + 1;
        cells++;
    }
    return cells > 0;
}

static void measure_rows(table_sample *sample, char separator) {
    for (int r = 0; r < sample->count; r++) {
        sample_row *row = &sample->rows[r];
        const bool follows_gap = row->follows_gap;
        row->at.separator = separator;
        *row = sample_row_at(row->at);
        row->follows_gap = follows_gap;
    }
}

/* Tabs that line up columns of numbers come in runs of any length, and mix with spaces. */
static bool tabs_only_align(table_sample *sample) {
    measure_rows(sample, '\t');
    const sample_row *last = &sample->rows[sample->count - 1];
    bool is_uneven = false;
    for (int r = 0; r < sample->count; r++) {
        const sample_row *row = &sample->rows[r];
        if (row->numbers == row->filled && row->filled == last->filled && row->width != last->width)
            is_uneven = true;
    }
    return is_uneven && last->numbers == last->filled;
}

/* The mark that splits the most rows, if that is at least half of them: a title may have none. */
static char choose_separator(table_sample *sample) {
    char best = BLANKS;
    int most = 0;
    for (const char *mark = candidates; *mark; mark++) {
        int rows = 0;
        for (int r = 0; r < sample->count; r++)
            rows += is_split_by(sample->rows[r].at.line, *mark);
        if (rows > most && 2 * rows >= sample->count) {
            best = *mark;
            most = rows;
        }
    }
    return (char)(best == '\t' && tabs_only_align(sample) ? BLANKS : best);
}

void sample_take(table_sample *sample, line_reader *reader, char separator) {
    line_reader at = *reader;
    if (lines_take(&at) && substring_length(at.line) == 5 && strncasecmp(at.line.begin, "sep=", 4) == 0 &&
        memchr(candidates, at.line.begin[4], sizeof candidates - 1)) {
        separator = (char)(separator ? separator : at.line.begin[4]);
        *reader = at;
    }
    at = *reader;
    sample->count = 0;
    for (uint64_t previous = at.number; sample->count < SAMPLE_ROWS && lines_next(&at); previous = at.number)
        if (!lines_at_comment(&at))
            sample->rows[sample->count++] = (sample_row){.at = at, .follows_gap = at.number > previous + 1};
    reader->separator = (char)(separator == ' ' ? BLANKS : separator ? separator : choose_separator(sample));
    measure_rows(sample, reader->separator);
}
