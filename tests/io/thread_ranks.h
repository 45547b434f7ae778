/* Ranks that are threads of one process, for running many small cases without MPI. */
#pragma once

#include "ranks/ranks.h"

enum { MOST_THREAD_RANKS = 8 };

typedef void rank_body(yoke_ranks *ranks, void *context);

/* Aborts if the two ends of a message do not match. */
void run_on_threads(int size, rank_body *body, void *context);
