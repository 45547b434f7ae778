/* A line of a job file as words. Quotes, backslashes and comments are a shell's, and nothing else is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct word_list {
    char *first; /* each word follows the NUL of the one before */
    size_t count;
    bool is_verbatim; /* its one word is a whole line, for a shell */
} word_list;

/* Works in place. Returns NULL, or what is wrong with the line. */
const char *words_split(char *line, word_list *words);
/* The same for --shell, which only trims the line, and drops it if it is a comment. */
const char *words_keep_whole(char *line, word_list *words);
/* As an argv, to be freed. */
char **words_vector(word_list words);
/* As a line that splits into the same words, to be freed. Records hold it, so its form must not change. */
char *words_join(word_list words);
