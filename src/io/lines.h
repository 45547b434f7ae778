/* Splits text into lines and fields, and reports where something is wrong. */
#pragma once

#include "core/sizes.h"
#include "io/input_file.h"

typedef struct span {
    const char *begin, *end;
} span;

typedef struct line_reader {
    const input_file *file;
    const char *next;
    span line; /* what is left of the current one */
    uint64_t number;
    yoke_error *error;
} line_reader;

/* Skips a byte-order mark. */
line_reader lines_open(const input_file *file, yoke_error *error);
/* Moves to the next line that has a field. Lines end in LF, CRLF or CR. */
bool lines_next(line_reader *reader);
/* Whether the current line begins with # or %. */
bool lines_at_comment(const line_reader *reader);
/* The current line's next field, without quotes. Fields are set apart by blanks, or by one comma or
 * semicolon, so a field may be empty; past the last one they all are. */
span lines_field(line_reader *reader);

/* Fails with "file:line: what". */
__attribute__((format(printf, 2, 3))) void lines_set_error(const line_reader *reader, const char *format,
                                                           ...);
#define LINE_FAIL(reader, ...) (lines_set_error((reader), __VA_ARGS__), YOKE_BAD_INPUT)

/* Reads the next field as a whole number up to 2^63 - 1, or fails, calling the field `what`. */
yoke_status lines_number(line_reader *reader, const char *what, uint64_t *number);

bool span_is_number(span field);
/* These two ignore letter case. */
bool span_is(span field, const char *word);
bool span_contains(span text, const char *word);

static inline bool span_is_empty(span field) {
    return field.begin == field.end;
}

/* For "%.*s": enough of a field to recognise it. */
#define SPAN_TEXT(field) (int)min_u64((uint64_t)((field).end - (field).begin), 40), (field).begin
