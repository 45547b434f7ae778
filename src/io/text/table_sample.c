#include "io/text/table_sample.h"

#include "io/text/numbers.h"

#include <math.h>

/* Commas come after semicolons, since they may be decimal marks between those. */
static const char candidates[] = "\t;,|";

/* Such as 2024-01-31, 31.1.2024, 1/31/24 or 9:30, whatever follows a T or a blank. */
static bool is_date(substring field) {
    char shape[12] = "";
    for (char *next = shape; field.begin < field.end && !strchr("T ", *field.begin) && next < &shape[11];) {
        const size_t digits = strspn(field.begin, "0123456789");
        *next++ = (char)(digits == 0 ? *field.begin : digits <= 2 ? '2' : digits == 4 ? '4' : '9');
        field.begin += max_u64(digits, 1);
    }
    return substring_is_any(substring_of(shape), "4-2-2 4/2/2 2-2-4 2.2.4 2/2/4 2/2/2 2:2 2:2:2 2:2:2.9");
}

cell_kind cell_kind_of(substring field) {
    double number = 0;
    if (parse_real(field, &number) && isfinite(number))
        return number != floor(number) && !substring_is_grouped(field, ',') ? CELL_FRACTION : CELL_ID;
    if (substring_is_empty(field) || substring_means_missing(field))
        return CELL_EMPTY;
    substring bare = {field.begin + strspn(field.begin, "($"), field.end}; /* of (71.25), $3.50 or 48.1°N */
    while (bare.end > bare.begin && strchr(")% °NSEW", bare.end[-1]))
        bare.end--;
    const bool is_measure = bare.end > bare.begin && parse_real(bare, &number) && number != floor(number);
    if (is_digit(*field.begin) && is_date(field))
        return CELL_DATE;
    return substring_looks_numeric(field) ? CELL_ID : is_measure ? CELL_FRACTION : CELL_NAME;
}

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

int sample_find(const sample_row *row, substring heading) {
    line_reader at = row->at;
    for (int column = 0; column < row->width; column++)
        if (substrings_match(lines_field(&at), heading))
            return column;
    return -1;
}

bool sample_cell_is_quoted(const sample_row *row, int column) {
    const substring cell = sample_cell(row, column);
    return cell.begin > row->at.line.begin && cell.begin[-1] == '"';
}

bool sample_column_counts_rows(const table_sample *sample, int first, int column) {
    uint64_t start = 0;
    for (int r = first; r < sample->count; r++) {
        uint64_t number = UINT64_MAX;
        parse_whole(sample_cell(&sample->rows[r], column), BLANKS, &number);
        start = r == first ? number > 0 : start;
        if (number != start + (uint64_t)(r - first))
            return false;
    }
    return true;
}

/* Whether `cell` begins with two numbers that `inner` sets apart, and is not one number in groups. */
static bool holds_two_numbers(substring cell, char inner) {
    line_reader at = {.line = cell, .separator = (char)(inner == ' ' ? BLANKS : inner)};
    for (int i = 0; i < 2; i++)
        if (substring_is_empty(at.line) || !parse_real(lines_field(&at), NULL))
            return false;
    /* Around a single comma they are one number. */
    return !substring_is_grouped(cell, inner) && (inner != ',' || !substring_is_empty(at.line));
}

/* A mark within quotes, a dictionary or a remark does not count. Nor does one that would leave two numbers
 * in a cell, as the commas of "1 2 0,5" and "0,5 0,25" would. */
static bool is_split_by(line_reader at, char mark) {
    at.separator = mark;
    const substring first = lines_field(&at);
    const size_t bare = at.was_quoted ? 0 : substring_length(first);
    if (at.is_misquoted || at.line.begin[-1] != mark || memmem(first.begin, bare, " \"", 2) ||
        memmem(first.begin, bare, " {'", 3) || memmem(first.begin, bare, " # ", 3))
        return false;
    const substring second = lines_field(&at);
    return !(bare && (holds_two_numbers(first, ' ') || (mark != '\t' && holds_two_numbers(first, ',')))) &&
           (at.was_quoted || !holds_two_numbers(second, ' ') ||
            (lines_at_end(&at) && !parse_real(first, NULL)));
}

static void take_rows(table_sample *sample, line_reader at, bool measures) {
    sample->count = 0;
    for (const char *next = at.rest.begin; sample->count < SAMPLE_ROWS && lines_next(&at);
         next = at.rest.begin) {
        sample->rows[sample->count] = measures ? sample_row_at(at) : (sample_row){.at = at};
        sample->rows[sample->count].follows_gap = find_line_end(next) < at.line.begin;
        sample->count += !lines_at_comment(&at);
    }
}

/* Tabs that line up columns of numbers come in runs of any length, and mix with spaces. */
static bool tabs_only_align(table_sample *sample, line_reader at) {
    at.separator = '\t';
    take_rows(sample, at, true);
    const sample_row *last = &sample->rows[sample->count - 1];
    bool is_uneven = false;
    for (const sample_row *row = sample->rows; row < last; row++)
        is_uneven |= row->numbers == row->filled && row->filled == last->filled && row->width != last->width;
    return is_uneven && last->numbers == last->filled;
}

/* The mark that splits the most rows, if that is at least half of them: a title may have none. */
static char choose_separator(table_sample *sample, line_reader *reader) {
    for (const char *mark = candidates; (reader->separator = *mark); mark++)
        lines_join_rows(reader, SAMPLE_ROWS);
    take_rows(sample, *reader, false);
    char best = BLANKS;
    int most = 0;
    for (const char *mark = candidates; *mark; mark++) {
        int rows = 0;
        for (int r = 0; r < sample->count; r++)
            rows += is_split_by(sample->rows[r].at, *mark);
        if (rows > most && 2 * rows >= sample->count) {
            best = *mark;
            most = rows;
        }
    }
    return (char)(best == '\t' && tabs_only_align(sample, *reader) ? BLANKS : best);
}

void sample_take(table_sample *sample, line_reader *reader, const char *separator) {
    line_reader at = *reader;
    if (lines_take(&at) && substring_is_any(at.line, "sep=\t sep=; sep=, sep=|")) {
        separator = separator ? separator : at.line.end - 1;
        *reader = at;
    }
    const char mark = (char)(separator ? *separator : choose_separator(sample, reader));
    reader->separator = (char)(mark == ' ' ? BLANKS : mark);
    lines_join_rows(reader, SAMPLE_ROWS);
    take_rows(sample, *reader, true);
}
