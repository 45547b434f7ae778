/* Splits text into lines and fields, and reports where something is wrong. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"
#include "io/input_file.h"

#include <string.h>

/* Text must end in a line end, and this many more bytes must be readable. */
enum { TEXT_PADDING = 8 };

/* The separator that stands for any run of spaces and tabs. */
enum { BLANKS = 0 };

/* Stands for a line end within quotes, once lines_join_rows has been there. */
enum { JOINT = '\v' };

typedef struct substring {
    const char *begin, *end;
} substring;

typedef struct line_reader {
    const char *name; /* the file's */
    substring rest;   /* the lines after the current one */
    substring line;   /* what is left of the current one */
    uint64_t number;
    char separator;
    bool has_tags;     /* #yoke is a name, so a comment needs a blank after its mark */
    bool was_quoted;   /* the latest field, so "" in it means " */
    bool is_misquoted; /* some field of this line */
    bool has_joints;   /* so a row may count as several lines */
    yoke_error *error;
} line_reader;

static inline size_t substring_length(substring text) {
    return (size_t)(text.end - text.begin);
}

static inline bool substring_is_empty(substring text) {
    return text.begin == text.end;
}

static inline bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static inline bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Any byte beyond ASCII counts as one. */
static inline bool is_letter(char c) {
    return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c & 0x80;
}

static inline const char *skip_blanks(const char *text) {
    while (is_blank(*text))
        text++;
    return text;
}

/* Tests eight bytes at a time for one that could be a line end. */
static inline const char *find_line_end(const char *text) {
    const uint64_t ones = 0x0101010101010101ULL;
    for (;;) {
        uint64_t word;
        memcpy(&word, text, sizeof word);
        const uint64_t low = (word - ones * ('\r' + 1)) & ~word & ones * 0x80;
        text += low ? __builtin_ctzll(low) / 8 : 8;
        if (low && (*text == '\n' || *text == '\r'))
            return text;
        text += low != 0;
    }
}

void lines_take_unusual(line_reader *reader);

/* Moves to the next line, even an empty one. Lines end in LF, CRLF or CR. Any may begin with a byte-order
 * mark, since files get joined. */
static inline bool lines_take(line_reader *reader) {
    if (substring_is_empty(reader->rest))
        return false;
    const char *stop = find_line_end(reader->rest.begin);
    reader->line = (substring){reader->rest.begin, stop};
    reader->rest.begin = stop + 1 + (*stop == '\r' && stop + 1 < reader->rest.end && stop[1] == '\n');
    reader->number++;
    if (reader->has_joints || *reader->line.begin == '\xef')
        lines_take_unusual(reader);
    reader->is_misquoted = false;
    return true;
}

/* Whether a line has only blanks, separators and quotes, as a spreadsheet's empty row does. */
bool substring_is_empty_row(substring line);

/* Moves to the next line that is not an empty row. */
static inline bool lines_next(line_reader *reader) {
    while (lines_take(reader))
        if (is_digit(*reader->line.begin) || !substring_is_empty_row(reader->line))
            return true;
    return false;
}

/* Whether text begins with what a spreadsheet puts in a cell that went wrong, such as #N/A. */
bool starts_with_cell_error(const char *text);

/* Whether a comment's mark is followed at once by text, as in #yoke. */
static inline bool is_tag(const char *mark) {
    return (unsigned char)mark[1] > ' ' && mark[1] != '#' && mark[1] != '%';
}

/* Whether the current line begins with # or %, and not with a bad cell. */
static inline bool lines_at_comment(const line_reader *reader) {
    const char *first = skip_blanks(reader->line.begin);
    return (*first == '%' || (*first == '#' && !starts_with_cell_error(first))) &&
           !(reader->has_tags && is_tag(first));
}

static inline bool lines_at_end(const line_reader *reader) {
    return skip_blanks(reader->line.begin) == reader->line.end;
}

/* Whether a field begins a comment that follows the data on its line. */
static inline bool starts_remark(const line_reader *reader, substring field) {
    return reader->separator == BLANKS && !reader->was_quoted && !substring_is_empty(field) &&
           *field.begin == '#' && !starts_with_cell_error(field.begin);
}

/* Moves past a comment's marks and the blanks after them. */
void lines_enter_comment(line_reader *reader);
/* The current line's next field, without quotes or padding. Past the last one they are all empty. */
substring lines_field(line_reader *reader);

/* Makes one line of each of the next `rows` whose quoted fields span several, by writing joints into the
 * text. Returns the start of a row that the text ends within, or NULL. A stray quote is left for the parser.
 */
const char *lines_join_rows(line_reader *reader, uint64_t rows);

/* Fails with "file:line: what". */
__attribute__((format(printf, 2, 3))) void lines_set_error(const line_reader *reader, const char *format,
                                                           ...);
#define LINE_FAIL(reader, ...) (lines_set_error((reader), __VA_ARGS__), YOKE_BAD_INPUT)
/* Adds "file:line: what" to the notes. */
__attribute__((format(printf, 3, 4))) void lines_note(const line_reader *reader, note_list *notes,
                                                      const char *format, ...);

static inline yoke_status lines_require_closed_quotes(const line_reader *reader) {
    if (reader->is_misquoted)
        return LINE_FAIL(reader, "a quoted field does not end at a closing quote");
    return YOKE_OK;
}

/* These ignore letter case. `words` are set apart by single spaces. */
bool substrings_match(substring a, substring b);
bool substring_is(substring field, const char *word);
bool substring_is_any(substring field, const char *words);

static inline bool substrings_are_equal(substring a, substring b) {
    return substring_length(a) == substring_length(b) && memcmp(a.begin, b.begin, substring_length(a)) == 0;
}

static inline substring substring_of(const char *text) {
    return (substring){text, text + strlen(text)};
}

/* These shorten `text` by `word` if it is there, and return whether it was. */
bool substring_take_prefix(substring *text, const char *word);
bool substring_take_suffix(substring *text, const char *word);

/* Without spaces, tabs and no-break spaces at either end. */
substring substring_trimmed(substring text);

/* For "%.*s": enough of a field to recognise it. */
#define SUBSTRING_TEXT(field) (int)min_u64(substring_length(field), 40), (field).begin
