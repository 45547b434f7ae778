/* A whole input as one block of memory: mapped if it is a plain file, else read. */
#pragma once

#include "core/error.h"

#include <stdbool.h>

typedef struct input_file {
    const char *name; /* for messages */
    const char *bytes;
    size_t size;
    bool is_mapped;
} input_file;

/* "-" is stdin. */
yoke_status input_open(input_file *file, const char *path, yoke_error *error);
void input_close(input_file *file);

bool input_starts_with(const input_file *file, const char *magic, size_t size);
/* Whether `path` ends in `suffix`, in any letter case. */
bool path_ends_with(const char *path, const char *suffix);
