/* Text as the library and the command both need it: short option strings, UTF-8 and CSV's quotes. */
#pragma once

#include "base/sizes.h"

#include <string.h>

enum { LONGEST_UTF8 = 4 };

/* Each of these moves `*text` past what it accepts, and leaves it alone otherwise. */
static inline bool accept_word(const char **text, const char *word) {
    const bool matches = strncmp(*text, word, strlen(word)) == 0;
    *text += matches ? strlen(word) : 0;
    return matches;
}

/* A number past 2^64 - 1 reads as that. */
static inline bool accept_number(const char **text, uint64_t *number) {
    const char *start = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; ++*text)
        *number = add_capped(multiply_capped(*number, 10), (uint64_t)(**text - '0'));
    return *text != start;
}

/* The bytes of the UTF-8 character at `text`, or 0 if there is none. It never reads past a NUL. */
int utf8_length(const char *text);
bool utf8_is_valid(const char *text);

/* The functions that write return the end of what they wrote, and add no NUL. */
char *utf8_put(char *target, uint32_t code);
/* Several times as fast as printf, for tables of millions of rows. */
char *decimal_put(char *target, int64_t number);

/* A spreadsheet would run a field such as =A1, quoted or not. */
static inline bool csv_is_formula(const char *text) {
    return *text && strchr("=+-@", *text);
}

/* Writes up to twice the length of `text`, and three bytes more. With `guards_formulas`, an apostrophe keeps
 * a formula text. */
char *csv_put(char *target, const char *text, bool guards_formulas);
/* For `text` just past an opening quote: the closing one, or `end`. */
const char *csv_closing_quote(const char *text, const char *end);
/* Copies what lay between the quotes, in which "" means ". It may write over its source. */
char *csv_unquote(char *target, const char *text, const char *end);
