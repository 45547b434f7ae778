/* A stamp tells whether a file has changed. Records hold stamps, so how they are made must not change. */
#pragma once

#include "cli/jobs/files.h"

#include <stddef.h>

/* Of a file that is missing, unreadable or a stream. It matches nothing. */
enum { NO_STAMP = 0 };

uint64_t hash_bytes(uint64_t state, const void *bytes, size_t count);
/* Of what stat says: quick, and good within one run. */
uint64_t path_signature(const char *path);
/* Of the contents; or of the size and the time, if the file is large and not `must_read`. */
uint64_t path_stamp(const char *path, bool must_read);

/* The same, but a file is read again only once its signature or file_forget says that it changed. */
uint64_t file_stamp(job_file *file);
void file_forget(job_file *file);
/* The file's stamp, for a line that is about to read it. The first is kept as that of its original. */
uint64_t file_stamp_input(job_file *file);
