/* Writing and reading JSON. Fields go through print_json, a comma first, so an object must already be open.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* For our own words: nothing is escaped. */
void json_word(const char *name, const char *word);
/* For any UTF-8; NULL is null. */
void json_text(const char *name, const char *text);
void json_count(const char *name, uint64_t count);
void json_counts(const char *name, const uint64_t counts[], size_t length);
/* A non-finite number is null. */
void json_real(const char *name, double number);
void json_flag(const char *name, bool flag);

/* A value alone, with no comma or name: any text, escaped. A byte that is not UTF-8 becomes a
 * lone surrogate, as in Python's file names. */
void json_string(const char *text);
/* The bytes at the start of `text` that are UTF-8 and need no escape. */
int json_plain_length(const char *text);

/* Enough of a reader for our own records. A value is a pointer into the text, and NULL is none. */

/* Past the value and the blanks after it, or NULL if it is cut short. */
const char *scan_past(const char *value);
const char *scan_member(const char *object, const char *name);
/* An array's first element, and the one after an element. */
const char *scan_first(const char *array);
const char *scan_next(const char *element);
/* Decoded, and to be freed. NULL if it is no string. */
char *scan_string(const char *value);
/* A whole number, or a string of hexadecimal digits. 0 if it is neither. */
uint64_t scan_number(const char *value);
