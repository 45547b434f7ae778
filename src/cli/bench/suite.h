/* The suite behind yoke bench: which cases run, on which teams and at what size. */
#pragma once

#include "cli/bench/baseline.h"

enum { MOST_REPEATS = 100 };

/* What the user asked for. */
typedef struct bench_request {
    char **arguments;      /* as typed after "bench" */
    const char *benchmark; /* NULL for the whole suite */
    const char *only;      /* names of cases with commas between them, or NULL */
    const char *graph;     /* a file for the cases that take one, or NULL */
    bool is_quick, wants_all;
    uint64_t repeats, seed;
    uint64_t scale; /* graph500's; 0 for its default */
    bench_judging judging;
} bench_request;

enum { MOST_SOURCES = 8 };

/* Strong scaling keeps a case's size. Weak scaling gives each partition a quarter of it. */
typedef enum scaling { NO_SCALING, STRONG, WEAK } scaling;

/* One result of the suite: a case, on some devices, at one size. */
typedef struct measurement {
    const char *benchmark, *name;
    scaling scaling;
    int partitions;
    const char *devices[MAX_DEVICES];
    char work[96]; /* results with the same work must have the same checksum */

    const char *unit; /* 10^9 of `amount` a second */
    double amount;
    int repeats;
    double seconds[MOST_REPEATS];
    double median, spread; /* of the rates; the spread is their interquartile range over the median */
    double speedup;        /* over the first partition alone, when scaling */
    const char *limit_name;
    double limit;

    const char *verified_by;
    bool is_wrong, has_checksum;
    uint64_t checksum;

    const char *route;    /* where a task's partitions met, or NULL */
    bool is_staged;       /* a copy between partitions went through the host */
    yoke_array_spec spec; /* with no axes if there is no array */
    uint64_t steps, steps_per_pass;
    const char *model; /* its text, or NULL */
    char graph[48];
    uint64_t sources[MOST_SOURCES];
    int source_count;
    uint64_t levels, bytes_exchanged, meetings; /* of all the searches together */
    uint64_t searches;                          /* of closeness */
    double singly_rate;                         /* of the same searches, one by one on one device */
} measurement;

double measurement_rate(const measurement *result, int repeat);
/* Whether no earlier entry of `devices` names the same device. */
bool is_first_listing(const char *const devices[], int index);
/* "3 partitions share one GPU", or the empty string if each has a device to itself. */
void describe_sharing(const measurement *result, char text[64]);
/* Gives the work as "256 MiB". */
void describe_bytes(measurement *result, uint64_t bytes);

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

/* Each line names a NAME_benchmark. The limits come first, and always run. */
#define BENCHMARKS(X)                                                                                        \
    X(limit)                                                                                                 \
    X(fill)                                                                                                  \
    X(stencil)                                                                                               \
    X(evolve)                                                                                                \
    X(bfs)                                                                                                   \
    X(closeness)                                                                                             \
    X(components)                                                                                            \
    X(copy)

#define DECLARE_BENCHMARK(name) extern const benchmark name##_benchmark;
BENCHMARKS(DECLARE_BENCHMARK)

struct suite {
    task *base;
    const bench_request *request;
    int partitions;
    const char *devices[MAX_DEVICES];
    yoke_team *teams[MAX_DEVICES + 1]; /* of the first so many partitions, once needed */
    int halvings;                      /* of every case's full size */
    bool is_brief;                     /* few steps, for --quick or a CPU */
    bool has_double_room;              /* for the one case that outgrows the others */
    const benchmark *running;
    measurement *results;
    size_t result_count, result_capacity;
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

/* Halves `sizes` in turn from the first to suit the devices, and stretches the first for weak scaling. */
void suite_fit(const suite *job, const measurement *result, uint64_t sizes[], int axes);
/* An earlier, right result of the same work, or NULL. */
const measurement *suite_twin(const suite *job, const measurement *result);
/* The sum of a limit's rate over the distinct devices of `result`. */
double suite_limit(const suite *job, const measurement *result, const char *name);

/* Like task_call, but a failed verification marks `result` and lets the suite go on. */
int suite_call(suite *job, measurement *result, yoke_status status);
/* Notes one run, whose checksum must be that of `result`. Run 0 is the warm-up. */
void suite_note_run(suite *job, measurement *result, uint64_t run, double seconds, uint64_t checksum);

/* report.c */
void report_json(const suite *job);
void report_text(const suite *job);

/* provenance.c. The JSON fields command, date, commit, versions, host and hardware. */
void provenance_json(const task *base, char **arguments);
/* The same in short, for people. */
void provenance_print(const task *base);

/* graph500.c. Opens the team, measures and reports. */
int graph500_run(task *base, const bench_request *request);
