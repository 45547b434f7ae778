/* The verdicts on a benchmark: whether each case was right, and as fast as in an earlier report. */
#pragma once

#include "cli/bench/stored.h"
#include "cli/common/task.h"

typedef struct bench_judging {
    option baseline, junit;
    stored_results before; /* the baseline's */
    double tolerance;      /* the least noise, as a share */
    bool is_partial;       /* cases that were not run are only skipped */
    bool takes_any_hardware;
} bench_judging;

/* Prints the report as the options ask, by calling `report`, and then the comparison. Writes the JUnit file.
 * `report` must heed --json, and may be called twice. */
int bench_conclude(task *base, const bench_judging *rules, void (*report)(void *job), void *job);
/* The same for a stored report. */
int bench_replay(const task *base, const bench_judging *rules, const option *file);
