/* The tests of this folder run on every rank alike, and draw the same numbers there. */
#pragma once

#include "harness.h"

#include "ranks/ranks.h"

/* Starts MPI at the first call. */
yoke_ranks *world(void);
/* Like open_any_team, with 1 to 3 partitions on each rank, and short messages and pieces now and then. */
yoke_team *open_any_wide_team(void);
/* A name in a folder that all ranks share. It lasts until the next call but one. */
const char *shared_path(const char *name);
/* The number of files in that folder, once all ranks have come. */
int shared_files(void);
