/* Deals the GPUs out among the ranks that see them. */
#pragma once

#include "device/backend.h"

/* What one rank sees, by its own numbering. */
typedef struct gpu_view {
    int count;
    uint64_t ids[MAX_DEVICES]; /* the same for one GPU on every rank */
    bool is_near[MAX_DEVICES]; /* to a core that the rank may use */
    bool is_taken[MAX_DEVICES];
} gpu_view;

/* Sets `is_taken` for `rank` and for those that it competes with, which each come to the same result. Every
 * GPU goes to one rank, a near one if the shares allow. A rank that is left with none shares one. */
void deal_gpus(gpu_view views[], int ranks, int rank);
