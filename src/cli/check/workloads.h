/* The three tasks as tests: each at two sizes, with the CPU's result as the one that all must give. */
#pragma once

#include "cli/check/verdicts.h"

enum { TASKS = TEST_BFS - TEST_FILL + 1, SIZES = 2 };

typedef struct workload {
    test_id task;
    uint64_t rows, columns, steps; /* of an array */
    const char *recipe;            /* of a graph */
    bool is_verified;              /* also by the code behind --verify */
    uint64_t checksum, count;      /* the CPU's */
    void *elements;                /* likewise: floats, or 64-bit depths */
} workload;

typedef struct workloads {
    workload all[TASKS][SIZES];
} workloads;

/* Runs them on the CPU. Call workloads_free whatever this returns. */
yoke_status workloads_prepare(workloads *set, bool suits_gpus, yoke_error *error);
void workloads_free(workloads *set);

/* Gives `about` its verdict on one of them, and returns the library's status. */
yoke_status workloads_try(const workloads *set, test_id test, yoke_team *team, subject *about);
