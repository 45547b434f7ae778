#include "io/text/lines.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

enum { LONGEST_JOINED_ROW = 1 << 20 };

void lines_take_unusual(line_reader *reader) {
    for (const char *c = reader->line.begin; reader->has_joints && c < reader->line.end; c++)
        reader->number += *c == JOINT;
    substring_take_prefix(&reader->line, "\xef\xbb\xbf");
}

bool substring_is_empty_row(substring line) {
    for (const char *c = line.begin; c < line.end; c++)
        if (!is_blank(*c) && *c != ',' && *c != ';' && *c != '|' && *c != '"')
            return false;
    return true;
}

bool starts_with_cell_error(const char *text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",  "#NAME?",
                                         "#NUM!", "#NULL!",  "#SPILL!", "#ERROR!"};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (strncmp(text, errors[i], strlen(errors[i])) == 0)
            return true;
    return false;
}

void lines_enter_comment(line_reader *reader) {
    const char *c = skip_blanks(reader->line.begin);
    while (*c == '#' || *c == '%')
        c++;
    reader->line.begin = skip_blanks(c);
}

substring substring_trimmed(substring text) {
    static const char no_break[] = "\xc2\xa0";
    for (;;) {
        if (!substring_is_empty(text) && is_blank(*text.begin))
            text.begin++;
        else if (!substring_is_empty(text) && is_blank(text.end[-1]))
            text.end--;
        else if (substring_length(text) >= 2 && memcmp(text.begin, no_break, 2) == 0)
            text.begin += 2;
        else if (substring_length(text) >= 2 && memcmp(text.end - 2, no_break, 2) == 0)
            text.end -= 2;
        else
            return text;
    }
}

static const char *skip_padding(const char *text, char separator) {
    while (is_blank(*text) && *text != separator)
        text++;
    return text;
}

static const char *find_separator(const char *text, const char *end, char separator) {
    if (separator == BLANKS)
        while (text < end && !is_blank(*text))
            text++;
    else
        while (text < end && *text != separator)
            text++;
    return text;
}

substring lines_field(line_reader *reader) {
    const char *end = reader->line.end;
    const char *begin = skip_padding(reader->line.begin, reader->separator);
    /* NetworkX ends a line with a dictionary, which may hold anything. */
    const bool is_dictionary = *begin == '{' && (begin[1] == '\'' || begin[1] == '"');
    reader->was_quoted = *begin == '"';
    const char *quote = reader->was_quoted ? csv_closing_quote(begin + 1, end) : begin;
    const char *stop = is_dictionary ? end : find_separator(quote, end, reader->separator);
    reader->line.begin = stop + (stop < end);
    if (reader->was_quoted) {
        reader->is_misquoted |=
            quote == end || !substring_is_empty(substring_trimmed((substring){quote + 1, stop}));
        return substring_trimmed((substring){begin + 1, quote});
    }
    const substring field = substring_trimmed((substring){begin, stop});
    if (substring_length(field) > 2 && *field.begin == '\'' && field.end[-1] == '\'')
        return (substring){field.begin + 1, field.end - 1};
    return field;
}

/* The opening quote of the current line's last field, if the line does not close it. */
static const char *find_open_quote(line_reader at) {
    if (lines_at_comment(&at) || !memchr(at.line.begin, '"', substring_length(at.line)))
        return NULL;
    while (!lines_at_end(&at)) {
        const char *begin = skip_padding(at.line.begin, at.separator);
        if (*begin == '"' && csv_closing_quote(begin + 1, at.line.end) == at.line.end)
            return begin;
        if (starts_remark(&at, lines_field(&at)))
            break;
    }
    return NULL;
}

const char *lines_join_rows(line_reader *reader, uint64_t rows) {
    line_reader at = *reader;
    at.has_joints = false;
    for (const char *row = at.rest.begin; rows > 0 && lines_take(&at); rows--, row = at.rest.begin) {
        for (char *opening; (opening = (char *)find_open_quote(at));) {
            const char *limit = row + min_u64((uint64_t)(at.rest.end - row), LONGEST_JOINED_ROW);
            const char *closing = csv_closing_quote(opening + 1, limit);
            if (closing >= limit)
                return limit == at.rest.end ? row : NULL;
            const char *next = at.separator == BLANKS ? closing + 1 : skip_padding(closing + 1, at.separator);
            if (!is_line_end(*next) && (at.separator == BLANKS ? !is_blank(*next) : *next != at.separator))
                return NULL;
            for (char *c = opening; c < closing; c++)
                if (is_line_end(*c))
                    *c = *c == '\r' && c[1] == '\n' ? ' ' : JOINT;
            reader->has_joints = true;
            at.rest.begin = opening;
            lines_take(&at);
        }
    }
    return NULL;
}

__attribute__((format(printf, 4, 0))) static void locate(char *target, size_t size, const line_reader *reader,
                                                         const char *format, va_list arguments) {
    const int written = snprintf(target, size, "%s:%" PRIu64 ": ", reader->name, max_u64(reader->number, 1));
    const size_t used = min_u64((uint64_t)written, size - 1);
    vsnprintf(target + used, size - used, format, arguments);
    /* A field that is shown must not send control codes to the terminal. */
    for (char *c = target; *c; c++)
        if ((unsigned char)*c < ' ')
            *c = is_blank(*c) ? ' ' : '?';
}

void lines_set_error(const line_reader *reader, const char *format, ...) {
    if (!reader->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    reader->error->status = YOKE_BAD_INPUT;
    locate(reader->error->message, sizeof reader->error->message, reader, format, arguments);
    va_end(arguments);
}

void lines_note(const line_reader *reader, note_list *notes, const char *format, ...) {
    if (notes->count == MAX_NOTES)
        return;
    va_list arguments;
    va_start(arguments, format);
    locate(notes->texts[notes->count++], NOTE_BYTES, reader, format, arguments);
    va_end(arguments);
}

bool substrings_match(substring a, substring b) {
    return substring_length(a) == substring_length(b) &&
           strncasecmp(a.begin, b.begin, substring_length(a)) == 0;
}

bool substring_is(substring field, const char *word) {
    return substrings_match(field, substring_of(word));
}

bool substring_is_any(substring field, const char *words) {
    while (*words) {
        const size_t length = (size_t)(strchrnul(words, ' ') - words);
        if (substring_length(field) == length && strncasecmp(field.begin, words, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

bool substring_take_prefix(substring *text, const char *word) {
    const size_t length = strlen(word);
    const bool is_there = substring_length(*text) >= length && memcmp(text->begin, word, length) == 0;
    text->begin += is_there ? length : 0;
    return is_there;
}

bool substring_take_suffix(substring *text, const char *word) {
    const size_t length = strlen(word);
    const bool is_there = substring_length(*text) >= length && memcmp(text->end - length, word, length) == 0;
    text->end -= is_there ? length : 0;
    return is_there;
}
