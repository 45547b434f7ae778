/* The suite behind yoke bench: which cases run, on which teams and at what size. */
#pragma once

#include "cli/bench/measurement.h"

/* The full size of a fill, and of the memset beside it. */
#define SET_BYTES ((uint64_t)4 << 30)

typedef struct suite suite;

typedef struct bench_case {
    const char *name;
    enum { ON_ALL, SCALED_STRONGLY, SCALED_BOTH_WAYS, EXTRA } role; /* an extra needs --all or --only */
    const void *details;
} bench_case;

typedef struct benchmark {
    const char *name;
    const bench_case *cases; /* ending in one with no name */
    int (*run)(suite *job, const bench_case *chosen);
} benchmark;

extern const benchmark limit_benchmark, fill_benchmark, stencil_benchmark, bfs_benchmark, copy_benchmark;

struct suite {
    task *base;
    const bench_request *request;
    int partitions;
    const char *devices[MOST_PARTITIONS];
    yoke_team *teams[MOST_PARTITIONS + 1]; /* of the first so many partitions, once needed */
    int halvings;                          /* of every case's full size */
    bool is_brief;                         /* few steps, for --quick or a CPU */
    bool has_double_room;                  /* for the one case that outgrows the others */
    const benchmark *running;
    measurement *results;
    size_t result_count;
};

/* Opens the team, measures and reports. */
int suite_run(task *base, const bench_request *request);

/* Fills in all but the identity of `result`. A wrong result is not a failure to measure. */
typedef int (*measurer)(suite *job, const bench_case *chosen, yoke_team *team, measurement *result);
/* Measures a case on all the partitions, or on each count of them that it scales over. */
int suite_scale(suite *job, const bench_case *chosen, measurer measure);
/* For results that suite_scale does not make. */
int suite_open_team(suite *job, const char *devices, int partitions, yoke_team **team);
int suite_record(suite *job, measurement *result);

__attribute__((format(printf, 2, 3))) void suite_notice(suite *job, const char *format, ...);

/* Halves `axes` in turn from the first to suit the devices, and stretches the first for weak scaling. */
void suite_fit(const suite *job, const measurement *result, uint64_t axes[], int rank);
/* An earlier, right result of the same work, or NULL. */
const measurement *suite_twin(const suite *job, const measurement *result);
/* The sum of a limit's rate over the distinct devices of `result`. */
double suite_limit(const suite *job, const measurement *result, const char *name);

/* Like task_check, but a failed verification marks `result` and lets the suite go on. */
int suite_check(suite *job, measurement *result, yoke_status status);
/* Notes one run, whose checksum must be that of `result`. Run 0 is the warm-up. */
void suite_note_run(suite *job, measurement *result, uint64_t run, double seconds, uint64_t checksum);
