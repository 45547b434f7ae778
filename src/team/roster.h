/* Which devices a team will have, on this rank and on the others. */
#pragma once

#include "device/checked/faults.h"
#include "ranks/ranks.h"

typedef struct device_list {
    int count;
    int ordinals[MAX_DEVICES];
    bool is_all_gpus;   /* it was just "all", and there are some */
    char fallback[256]; /* why "all" came to mean the CPU, if it did */
} device_list;

typedef int (*gpu_counter)(char *reason, size_t size);

/* Asks `count_gpus` only if the list needs a GPU, so that "cpu" never starts CUDA. */
yoke_status device_list_parse(device_list *list, const char *text, gpu_counter count_gpus, yoke_error *error);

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

typedef struct roster {
    yoke_ranks *ranks; /* NULL unless there are several */
    device_list own;
    checker_settings checking;
    int listed; /* on all ranks, without `most_partitions` */
    bool is_fallback_everywhere;
    int starts[MAX_PARTITIONS + 1]; /* each rank's first partition, and then the team's size */
} roster;

yoke_status roster_make(roster *made, const yoke_team_options *options, yoke_error *error);
