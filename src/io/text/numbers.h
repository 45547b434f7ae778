/* Numbers as people and programs write them, whatever the locale. */
#pragma once

#include "io/text/lines.h"

/* Reads 7, +7, 7.0, 7,0 or 7.0e+00, up to 2^63 - 1. Returns what is wrong, to follow the field in a
 * message, or NULL. The table's `separator` decides whether 7.000 could mean 7000. */
const char *parse_whole(substring field, char separator, uint64_t *number);
/* With a decimal point or comma, or inf or nan. `number` may be NULL. */
bool parse_real(substring field, double *number);

/* Digits in threes with `mark` between them, as in 12,345. */
bool substring_is_grouped(substring field, char mark);
/* A number, or a damaged or grouped one: something that nobody meant as a name. */
bool substring_looks_numeric(substring field);

/* NA, null and the like: a bad value, and so never a heading. */
bool substring_means_missing(substring field);
/* Whether a cell labels its row or column as the sum of the others. */
bool substring_means_total(substring field);

/* Reads up to eight digits at once, by joining them into pairs, fours and eights. Returns how many. */
static inline int scan_eight_digits(const char *text, uint64_t *value) {
    const uint64_t ones = 0x0101010101010101ULL;
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word ^= ones * '0';
    const uint64_t others = ((word + ones * (0x80 - 10)) | word) & ones * 0x80;
    const int count = others ? __builtin_ctzll(others) / 8 : 8;
    word <<= (64 - 8 * count) % 64;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffULL;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffULL;
    *value = (uint32_t)(word * 10000 + (word >> 32));
    return count;
}

/* Takes the next field if it is plain digits, as nearly all are. */
static inline bool lines_take_digits(line_reader *reader, uint64_t *number) {
    const char *begin = reader->line.begin;
    uint64_t value;
    const char *c = begin + scan_eight_digits(begin, &value);
    for (; is_digit(*c); c++)
        value = value * 10 + (uint64_t)(*c - '0');
    const bool is_last = c == reader->line.end;
    const bool is_whole_field =
        is_last || (reader->separator == BLANKS ? is_blank(*c) : *c == reader->separator);
    if (c == begin || c - begin > 18 || !is_whole_field)
        return false;
    reader->line.begin = c + !is_last;
    *number = value;
    return true;
}

yoke_status lines_unusual_whole(line_reader *reader, const char *what, uint64_t *number);

/* Reads the next field as a whole number, or fails, calling the field `what`. */
static inline yoke_status lines_whole(line_reader *reader, const char *what, uint64_t *number) {
    return lines_take_digits(reader, number) ? YOKE_OK : lines_unusual_whole(reader, what, number);
}

/* Passes the next field, which must be a number. */
yoke_status lines_skip_real(line_reader *reader, const char *what);
