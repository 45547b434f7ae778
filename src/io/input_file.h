/* A file or stdin as a stream of bytes, with gzip, zstd, zip and UTF-16 undone. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

#include <iconv.h>

enum { HEAD_BYTES = 512, MAX_NOTES = 8, NOTE_BYTES = 512 };

/* What a reader assumed about a file, kept until there is a team to tell the user. */
typedef struct note_list {
    int count;
    char texts[MAX_NOTES][NOTE_BYTES];
} note_list;

__attribute__((format(printf, 2, 3))) void notes_add(note_list *notes, const char *format, ...);

typedef struct input_file {
    const char *name;      /* for messages */
    char head[HEAD_BYTES]; /* the first bytes, to recognise the content by */
    size_t head_size, head_taken;
    yoke_status (*read)(struct input_file *file, char *target, size_t wanted, size_t *got, yoke_error *error);
    struct decoder *decoder; /* NULL if the bytes come from `descriptor` as they are */
    struct zip *archive;     /* see archive.h */
    struct zip_file *member; /* of the archive, if the bytes come from one */
    int descriptor;
    bool is_stdin;
    uint64_t plain_size; /* of a regular file that needs no decoder, else 0 */
    uint64_t offset;
    yoke_ranks *ranks;     /* NULL unless several read it: see shared_input.h */
    bool is_on_every_rank; /* and not only on rank 0 */
    int threads_before;    /* that the caller allowed, until shared_close */
} input_file;

/* "-" is stdin. A zip archive of one file stands for that file, and a sparse matrix from SciPy stays an
 * archive. Other archives, and binary formats that we do not read, are refused by name. */
yoke_status input_open(input_file *file, const char *path, yoke_error *error);
/* Gets fewer bytes than wanted only at the end, or on failure. */
yoke_status input_read(input_file *file, char *target, size_t wanted, size_t *got, yoke_error *error);
/* Makes input_read go on from `offset`, in a file that has a plain_size. */
void input_seek(input_file *file, uint64_t offset);
/* Any `bytes` of a file that has a plain_size. */
yoke_status input_read_at(const input_file *file, range bytes, char *target, yoke_error *error);
void input_close(input_file *file);

/* For iconv, from the encoding `from` to UTF-8. */
yoke_status converter_open(iconv_t *converter, const char *from, yoke_error *error);

/* What messages call `path`. */
const char *input_name(const char *path);
bool input_starts_with(const input_file *file, const char *magic, size_t size);
static inline bool input_is_archive(const input_file *file) {
    return input_starts_with(file, "PK\3\4", 4);
}
/* Whether `path` ends in `suffix`, in any letter case. */
bool path_ends_with(const char *path, const char *suffix);
