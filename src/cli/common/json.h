/* The fields of a JSON object, through print_json. Each prints a comma first, so one must already be open. */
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
