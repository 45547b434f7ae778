/* Scanning of short option strings. */
#pragma once

#include "base/sizes.h"

#include <string.h>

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
