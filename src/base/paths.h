/* Where a path leads. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

typedef enum path_kind {
    PATH_FILE,       /* a plain file, or nothing yet */
    PATH_SPECIAL,    /* a pipe, a device or a folder */
    PATH_DESCRIPTOR, /* a file that some process has open, reached through /proc as /dev/stdout is */
} path_kind;

/* `target` gets the name at the end of any links, whether or not a file has it yet. */
path_kind path_follow(char target[PATH_MAX], const char *path);
path_kind path_kind_of(const char *path);
/* The folder's name ends in a dot, and so is never empty. */
void path_folder(char folder[PATH_MAX], const char *path);
/* From the last dot of the file's name, or the empty string at its end. */
const char *path_suffix(const char *path);
enum { VERTEX_FILE_NAMES = 2 };
/* Where LDBC keeps the vertices of NAME.e: in NAME.v, compressed alike or else not at all. Returns how many
 * names that makes, which is 0 for any other file. */
int path_vertex_files(char names[VERTEX_FILE_NAMES][PATH_MAX], const char *edges);
/* Whether writing one path would replace the file at the other, or the one that is to be made there. */
bool paths_collide(const char *one, const char *other);
bool path_is_open_as(const char *path, int descriptor);

static inline bool is_same_file(const struct stat *one, const struct stat *other) {
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}
