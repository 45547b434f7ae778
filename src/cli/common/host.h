/* What a task says to yoke run, and borrows from it, when it is a line of a job file. */
#pragma once

#include "base/snapshot_names.h"

#include <yoke/yoke.h>

#include <stdbool.h>

typedef enum use_kind {
    USE_READ,
    USE_WRITE,
    USE_SNAPSHOTS,  /* writes out.000100.npy and so on, and not `path` itself */
    USE_PER_SOURCE, /* writes out.SOURCE.csv, or `path` if there proves to be one source */
} use_kind;

typedef struct file_use {
    const char *path;
    use_kind kind;
    snapshot_steps steps;
    bool may_stop_early;
} file_use;

/* Two tasks with the same origin search the same graph, unless its file changes in between. */
typedef struct graph_origin {
    const char *path, *generator; /* one of them */
    yoke_graph_options reading;
} graph_origin;

enum { MOST_USES = 8 };

/* Its strings point into the task's arguments. */
typedef struct task_needs {
    file_use files[MOST_USES];
    int file_count;
    graph_origin graph;
    const char *devices;
    bool wants_json, is_quiet;
} task_needs;

struct task;

typedef struct task_host {
    /* If not NULL, the task checks its arguments, fills this in, and touches no file or device. */
    task_needs *needs;
    /* The rest is for running. */
    const char *devices; /* for a task that names none */
    bool force_staging;
    /* Both return an exit code. A graph is the task's to destroy only if it is on a team of the task's own.
     */
    int (*lend_team)(struct task_host *self, struct task *job);
    int (*lend_graph)(struct task_host *self, struct task *job, const graph_origin *origin,
                      yoke_graph **graph);
    /* Hears of each file that is written. Beforehand, it may return another name to write it under. */
    const char *(*will_write)(struct task_host *self, const char *path);
    void (*has_written)(struct task_host *self, const char *path);
    /* A hash of the line and of all that it reads; 0 without --results, or if it reads a pipe. */
    uint64_t identity;
    bool (*is_named)(struct task_host *self, const char *path); /* by any line */
    bool resumes; /* the task may go on from what a run with the same identity left */
    /* The path of the task's notes for that, if it keeps any. The host frees it, and deletes the file once
     * the task's result is recorded. */
    char *journal;
    yoke_status failure; /* the library's latest */
} task_host;
