/* What ranks must get from a file: all that a lone process gets from it, between them. */
#pragma once

#include "io/text/text_input.h"
#include "thread_ranks.h"

enum { PATH_BYTES = 32 };

typedef struct trial {
    char path[PATH_BYTES];
    text_sizes sizes;
    yoke_graph_options options;
    bool is_even; /* enough so that no rank may have more than 1.25 shares of the edges */
    /* Set by rank 0, from the lone reading. */
    yoke_error outcome;
    int notes;
} trial;

/* Makes a file in memory, whose path is the same in every process, and returns its descriptor. With
 * `is_stream` it is in gzip, if this build has that, so that only rank 0 reads it. */
int make_file(char path[PATH_BYTES], const void *bytes, size_t size, bool is_stream);

/* The context is a trial. They abort if the ranks and a lone process disagree. */
rank_body agree_on_graph, agree_on_array;
