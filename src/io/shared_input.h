/* One file that several ranks read together. Rank 0 opens it and decides what it is. The others open it too
 * if it is a plain regular file, and otherwise get their shares from rank 0. */
#pragma once

#include "io/input_file.h"
#include "ranks/ranks.h"

/* input_open, after which every rank has the name and the head. Only rank 0 may call input_read. */
yoke_status shared_open(input_file *file, const char *path, yoke_ranks *ranks, yoke_error *error);
void shared_close(input_file *file);

/* Gives every rank the status and message of `root`. A fault of the file is everyone's, and so its message
 * names no rank. */
yoke_status shared_verdict(yoke_ranks *ranks, int root, yoke_status status, yoke_error *error);
