/* What the user asked of yoke bench. */
#pragma once

#include "cli/common/task.h"

enum { MOST_REPEATS = 100 };

typedef struct bench_request {
    char **arguments;      /* as typed after "bench" */
    const char *benchmark; /* NULL for the whole suite */
    const char *only;      /* names of cases with commas between them, or NULL */
    bool is_quick, wants_all;
    uint64_t repeats, seed;
    uint64_t scale; /* graph500's; 0 for its default */
} bench_request;
