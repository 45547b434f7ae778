/* What the commands share: their table, their common options, a task's team and files, and its report. */
#pragma once

#include "base/paths.h"
#include "base/snapshot_names.h"
#include "cli/common/console.h"
#include "cli/common/options.h"
#include "cli/common/trace.h"

#include <yoke/yoke.h>

#include <pthread.h>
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
    const char *option; /* for messages, if `path` is not the whole value of one */
    bool is_implied;    /* no argument names it, and it need not exist */
} file_use;

/* Two tasks with the same origin search the same graph, unless its file changes in between. */
typedef struct graph_origin {
    const char *path, *generator; /* one of them */
    yoke_graph_options reading;
} graph_origin;

/* A model may read each of its fields, and write each as an array and a picture, with their snapshots. */
enum { MOST_USES = 400 };

/* Its strings point into the task's arguments, or into `implied`. */
typedef struct task_needs {
    file_use files[MOST_USES];
    int file_count;
    char implied[VERTEX_FILE_NAMES][PATH_MAX];
    graph_origin graph;
    const char *devices;
    bool wants_json, is_quiet;
} task_needs;

struct task;

/* What a task says to yoke run, and borrows from it, when it is a line of a job file. */
typedef struct task_host {
    /* If not NULL, the task validates its arguments, fills this in, and touches no file or device. */
    task_needs *needs;
    /* The rest is for running. */
    const char *devices; /* for a task that names none */
    bool force_staging, force_host_route;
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

enum { DEVICES, OUTPUT, VERIFY, JSON, QUIET, STAGE, HOST_ROUTE, TRACE, COMMON_OPTIONS };

enum { JSON_SCHEMA = 1 };

typedef struct command {
    const char *name, *summary;
    const char *usage, *examples;
    int (*run)(const struct command *self, char **arguments);
    /* For a command that can be a line of a job file. With no host, it is `run`. */
    int (*run_hosted)(const struct command *self, char **arguments, task_host *host);
    unsigned lacks; /* a bit for each common option that it does not take */
} command;

/* Each line names a NAME_command. Those with `run_hosted` are the tasks. */
#define COMMANDS(X)                                                                                          \
    X(fill)                                                                                                  \
    X(stencil)                                                                                               \
    X(evolve)                                                                                                \
    X(bfs)                                                                                                   \
    X(closeness)                                                                                             \
    X(components)                                                                                            \
    X(run)                                                                                                   \
    X(devices)                                                                                               \
    X(check)                                                                                                 \
    X(bench)

#define DECLARE_COMMAND(name) extern const command name##_command;
COMMANDS(DECLARE_COMMAND)

/* Ends in NULL. */
extern const command *const commands[];
/* NULL if there is none of that name, or no name. */
const command *command_find(const char *name);
/* "fill, stencil or bfs", with `before_last` in place of " or ". */
void command_list_tasks(char list[256], const char *before_last);

/* A team on its way to being open, perhaps on another thread. */
typedef struct team_opening {
    yoke_team_options options;
    const char *blamed;
    pthread_t thread;
    bool has_thread;
    yoke_team *team;
    yoke_status status;
    yoke_error error;
    double seconds;
} team_opening;

typedef struct task {
    const char *name;
    option common[COMMON_OPTIONS + 1];
    const option *own;
    const char *input;
    bool may_update_input; /* -o may name it */
    task_needs *needs;     /* those of a host that is planning, or else `own_needs` */
    task_needs own_needs;
    task_host *host; /* NULL outside a job file */
    bool wants_help;
    size_t most_partitions; /* applies only if the user gave no devices */
    progress meter;
    trace_file *trace;
    team_opening opening;
    yoke_team *team;
    yoke_error error;

    double started, load, setup, compute, gather;
    uint64_t checksum;
    bool is_wrong; /* `verify` failed; the task is still reported */
} task;

/* Parses the arguments into `own` and the common options, or prints the help if that was asked for. */
int task_parse(task *job, const command *self, char **arguments, option *own);
int task_parse_hosted(task *job, const command *self, char **arguments, option *own, task_host *host);
/* The `run` of a command that has `run_hosted`. */
int task_run_alone(const command *self, char **arguments);

typedef struct device_choice {
    const char *list; /* NULL if the user gave none */
    const char *blamed;
} device_choice;

/* --devices, or else the host's list or YOKE_DEVICES. */
device_choice task_devices(const task *job);
int task_open_team(task *job);
/* The same in two halves, with the opening on another thread. Between them, leave `meter` alone. */
int task_start_team(task *job);
int task_await_team(task *job);
/* Closes the team, and returns `code` or a failure of its own. */
int task_end(task *job, int code);

/* Prints the library's error and returns its exit code. A bad argument is put down to `blamed`. */
int task_call(task *job, yoke_status status, const char *blamed);
/* The same for the call that computes, whose failed verification only sets `is_wrong`. */
int task_call_verified(task *job, yoke_status status, const char *blamed);

yoke_status graph_origin_load(const graph_origin *origin, yoke_edges **edges, yoke_error *error);
/* The same, through task_call. */
int task_load_edges(task *job, const graph_origin *origin, yoke_edges **edges);

/* task_files.c. Before its team opens, a task declares each file that it uses; a NULL path is none. */
void task_declare(const task *job, file_use use);
/* Refuses a declared output that would replace an input, another output or a log. Opening the team does it.
 */
int task_validate_files(const task *job);
/* Its parts, for a name that is known only later. The second also clears stdout for a file that goes there.
 */
int task_protect_inputs(const task *job, const option *output);
int protect_standard_streams(const option *file);
/* Refuses, before the computing, a file whose disk or size limit has no room for `bytes`. */
int require_room(const option *file, uint64_t bytes);
/* The same for -o. */
int task_require_room(const task *job, uint64_t bytes);
/* The name to write `path` under. Every output but snapshots goes through here. */
const char *task_output(const task *job, const char *path);
/* Prints a failure to write the option's file, and returns its exit code. */
int explain_write(const option *file, yoke_status status, const yoke_error *error);
/* Says what a file holds, if its name ends in something else than `usual_suffix`. */
void task_note_format(const task *job, const option *file, const char *usual_suffix, const char *format);

/* The JSON object's first fields, and its last. */
void task_json_begin(task *job);
void task_json_end(const task *job);
/* The summary's last lines. */
void task_print_summary(const task *job);

/* A timeline belongs to a team from its opening on, so a traced task needs a team of its own. */
static inline bool task_borrows_team(const task *job) {
    return job->host && !job->common[TRACE].value;
}

static inline bool task_is_planning(const task *job) {
    return job->host && job->host->needs;
}

/* A host gets the JSON object for its records, whether or not there is a summary too. */
static inline bool task_wants_json(const task *job) {
    return job->common[JSON].value || job->host;
}

static inline bool task_has(const task *job, int common) {
    return job->common[common].value != NULL;
}
