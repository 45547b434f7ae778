/* The text of a job file, read whole and within limits. */
#pragma once

#include <stddef.h>

typedef struct job_text {
    char *bytes;          /* to be freed, whatever job_text_read returns */
    const char *line_end; /* "\n", or "\r" in a file that has no other */
    size_t line_count;
} job_text;

/* "-" is stdin. `name` is for messages. */
int job_text_read(job_text *text, const char *path, const char *name);
