/* One file of which each rank writes a share, the shares lying in the order of the ranks.
 *
 * An NFS client sends whole pages, so two hosts that write parts of one page overwrite each other's bytes.
 * Locks would prevent that, but not every mount has them. So each page has one writer: the rank whose share
 * holds its first byte. The others send it their parts of that page at the end. */
#pragma once

#include "base/output_file.h"
#include "ranks/ranks.h"

enum { LARGEST_PAGE = 1 << 16 };

typedef struct shared_output {
    output_file file;
    yoke_ranks *ranks; /* NULL for a lone writer */
    range own;
    range head; /* the part of `own` that lies in another rank's page */
    int head_writer;
    char *head_bytes;
} shared_output;

/* Collective. `own_bytes` matters only among several ranks. Whatever is returned, it is to be closed. */
yoke_status shared_output_open(shared_output *output, const char *path, yoke_ranks *ranks, uint64_t own_bytes,
                               yoke_error *error);
/* As output_write, at an offset in the whole file, and within `own`. */
yoke_status shared_output_write(const shared_output *output, uint64_t offset, const void *bytes, size_t count,
                                yoke_error *error);
/* Collective. */
yoke_status shared_output_commit(shared_output *output, yoke_error *error);
void shared_output_close(shared_output *output);
