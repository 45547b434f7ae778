/* Every file that the library or the command writes. A plain file takes its name only once it is complete,
 * and through a link it is the file that is replaced or made. Anything else is a stream, written in place. */
#pragma once

#include "base/error.h"
#include "base/paths.h"

#include <stdio.h>

typedef enum output_use {
    OUTPUT_BYTES,  /* through output_write */
    OUTPUT_SHARED, /* the same, and other processes can open `draft` */
    OUTPUT_TEXT,   /* through `text` */
} output_use;

typedef struct output_file {
    const char *name; /* as given */
    int descriptor;
    FILE *text;
    int cause;      /* an errno, for whoever sees a write to `text` fail */
    bool is_stream; /* it must be written in order */
    bool is_named;  /* `draft` exists, and output_close would delete it */
    char target[PATH_MAX];
    char draft[PATH_MAX + 32]; /* empty if there is nothing to rename */
} output_file;

/* Fails if `bytes` could not be written there, without making anything. */
yoke_status output_require_room(const char *path, uint64_t bytes, yoke_error *error);

/* Whatever is returned, `file` may be closed. */
yoke_status output_open(output_file *file, const char *path, output_use use, yoke_error *error);
/* Several threads may write at once, unless it is a stream. */
yoke_status output_write(const output_file *file, uint64_t offset, const void *bytes, size_t count,
                         yoke_error *error);
/* Ends the writing, and leaves the complete file at `draft`. */
yoke_status output_finish(output_file *file, yoke_error *error);
/* Finishes the file if need be, and gives it its name. */
yoke_status output_commit(output_file *file, yoke_error *error);
/* Discards the file unless it was committed. */
void output_close(output_file *file);

/* All of the above, for a file that is in memory. `header` may be empty. */
yoke_status output_save(const char *path, const void *header, size_t header_bytes, const void *body,
                        size_t body_bytes, yoke_error *error);
