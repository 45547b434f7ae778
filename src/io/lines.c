#include "io/lines.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static bool is_separator(char c) {
    return c == ',' || c == ';';
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text, const char *end) {
    while (text < end && is_blank(*text))
        text++;
    return text;
}

line_reader lines_open(const input_file *file, yoke_error *error) {
    const size_t mark = input_starts_with(file, "\xef\xbb\xbf", 3) ? 3 : 0;
    return (line_reader){.file = file, .next = file->bytes + mark, .error = error};
}

bool lines_next(line_reader *reader) {
    const char *end = reader->file->bytes + reader->file->size;
    while (reader->next < end) {
        const char *stop = reader->next;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        reader->line = (span){skip_blanks(reader->next, stop), stop};
        reader->next = stop + (stop < end) + (end - stop >= 2 && stop[0] == '\r' && stop[1] == '\n');
        reader->number++;
        for (const char *c = reader->line.begin; c < stop; c++)
            if (!is_separator(*c) && !is_blank(*c))
                return true;
    }
    return false;
}

bool lines_at_comment(const line_reader *reader) {
    return !span_is_empty(reader->line) && (*reader->line.begin == '#' || *reader->line.begin == '%');
}

span lines_field(line_reader *reader) {
    const char *end = reader->line.end;
    span field = {reader->line.begin, reader->line.begin};
    while (field.end < end && !is_blank(*field.end) && !is_separator(*field.end))
        field.end++;
    const char *rest = skip_blanks(field.end, end);
    reader->line.begin = rest < end && is_separator(*rest) ? skip_blanks(rest + 1, end) : rest;
    if (field.end - field.begin >= 2 && *field.begin == '"' && field.end[-1] == '"')
        return (span){field.begin + 1, field.end - 1};
    return field;
}

void lines_set_error(const line_reader *reader, const char *format, ...) {
    char what[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    /* A quoted field must not send control codes to the terminal. */
    for (char *c = what; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = '?';
    error_set(reader->error, YOKE_BAD_INPUT, "%s:%" PRIu64 ": %s", reader->file->name,
              max_u64(reader->number, 1), what);
}

yoke_status lines_number(line_reader *reader, const char *what, uint64_t *number) {
    const span field = lines_field(reader);
    if (span_is_empty(field))
        return LINE_FAIL(reader, "%s is missing", what);
    uint64_t value = 0;
    const char *c = field.begin;
    for (; c < field.end && is_digit(*c) && value <= INT64_MAX / 10; c++)
        value = value * 10 + (uint64_t)(*c - '0');
    /* Spreadsheets write 7 as 7.0. Three zeros could be a thousands separator's. */
    if (c > field.begin && field.end - c >= 2 && field.end - c != 4 && *c == '.')
        for (c++; c < field.end && *c == '0';)
            c++;
    if (c < field.end || value > INT64_MAX)
        return LINE_FAIL(reader, "%s is '%.*s', not a whole number from 0 to 2^63 - 1", what,
                         SPAN_TEXT(field));
    *number = value;
    return YOKE_OK;
}

bool span_is_number(span field) {
    const char *c = field.begin;
    while (c < field.end && (*c == '-' || *c == '+' || *c == '.'))
        c++;
    return c < field.end && is_digit(*c);
}

bool span_is(span field, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(field.end - field.begin) == length && strncasecmp(field.begin, word, length) == 0;
}

bool span_contains(span text, const char *word) {
    for (const char *c = text.begin; (size_t)(text.end - c) >= strlen(word); c++)
        if (strncasecmp(c, word, strlen(word)) == 0)
            return true;
    return false;
}
