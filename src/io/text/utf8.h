/* Writing and checking UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LONGEST_UTF8 = 4 };

/* Returns the end of what it wrote. */
char *utf8_put(char *target, uint32_t code);
bool utf8_is_valid(const char *text, size_t size);
/* Writes up to three bytes for each, and returns their end. */
char *utf8_from_windows_1252(char *target, const char *text, size_t size);
