/* A job file, planned: its tasks, the files that they use, and which must wait for which. */
#pragma once

#include "cli/common/task.h"
#include "cli/jobs/files.h"
#include "cli/jobs/words.h"

typedef enum access_kind {
    ACCESS_READ,
    ACCESS_WRITE,
    ACCESS_MAY_WRITE,
    ACCESS_WITHIN /* of a folder, by a line that uses a file in it */
} access_kind;

typedef struct file_access {
    struct file_access *next, *next_reader, *earlier_named;
    struct job_line *line;
    job_file *file;
    const char *path; /* as the line spells it; NULL if it does not */
    access_kind kind;
    /* For --resume: what this needs is no longer on disk, and `source` wrote it, or no line did. */
    bool is_gone;
    struct job_line *source;
    uint64_t stamp; /* of an input, when the task began */
} file_access;

typedef struct dependency {
    struct job_line *earlier, *later;
    struct dependency *next_earlier, *next_later;
} dependency;

/* A graph that one or more lines search, with its file as they all find it. */
typedef struct shared_graph {
    const char *name;
    const job_file *file; /* NULL if it is generated */
    pthread_mutex_t lock; /* for the rest */
    yoke_edges *edges;
    uint64_t signature;   /* of the file that they came from */
    _Atomic size_t users; /* yet to end */
} shared_graph;

typedef enum line_status { LINE_PENDING, LINE_OK, LINE_FAILED, LINE_SKIPPED, LINE_DONE_BEFORE } line_status;

typedef struct job_line {
    uint32_t number;
    uint32_t repeat; /* how many identical lines come before it */
    word_list words;
    const command *command;
    file_access *accesses;
    dependency *earlier, *later;
    shared_graph *graph;
    bool wants_json, is_quiet, has_graph;

    line_status status;
    uint32_t waits_for;  /* lines yet to end */
    uint32_t blocked_by; /* the number of a failed line that it depends on */
    int code, group;
    double seconds;
} job_line;

/* See families.c. */
typedef struct family_set {
    void *families;
} family_set;

typedef struct job_plan {
    const char *name; /* for messages */
    char *text;
    job_line *lines;
    size_t count;
    file_set files;
    family_set families;
    void *graphs;
    const char *logs; /* the folder, or NULL */
} job_plan;

typedef struct plan_options {
    const char *path;                   /* "-" for stdin */
    const char *results, *trace, *logs; /* the run's own files, which no line may use; or NULL */
    bool is_for_shell;
} plan_options;

int plan_read(job_plan *plan, plan_options options);
void plan_free(job_plan *plan);

/* Validates the line's arguments, and says what it would use. */
int line_needs(const job_line *line, task_needs *needs);
int line_run(const job_line *line, task_host *host);
/* To be freed. */
char *line_log_name(const job_plan *plan, const job_line *line);
file_access *line_add_access(job_line *line, job_file *file, const char *path, access_kind kind);

/* Refuses a list that no task could open, without starting any of its devices. */
int validate_devices(const char *list, const char *blamed);

/* ---- program.c ---- */

/* It stands only in job files. */
extern const command exec_command;

typedef struct program_limits {
    uint64_t memory, retries;
    double timeout;
} program_limits;

/* An exec line takes these, and so does the run, for all its programs. */
enum { PROGRAM_MEMORY, PROGRAM_TIMEOUT, PROGRAM_RETRIES, PROGRAM_OPTIONS };
extern const option program_options[PROGRAM_OPTIONS];

/* Leaves alone what is not given. */
int program_limits_parse(program_limits *limits, const option options[PROGRAM_OPTIONS]);
/* Moves `*words` from "exec" to the program. `declare`, unless it is NULL, hears of each file. */
int program_parse(char ***words, program_limits *limits, int (*declare)(void *context, file_use use),
                  void *context);

static inline bool line_is_program(const job_line *line) {
    return line->command == &exec_command;
}

/* ---- order.c ---- */

/* From the lines' accesses. A line waits directly only for a file's latest writer and its readers since. */
void order_lines(job_plan *plan);
/* Whether `line` reads a graph from the same path, and in the same way, as a task with these needs. */
bool order_shares_graph(const job_line *line, const task_needs *needs);
/* For --dry-run. */
void order_print(const job_plan *plan, bool as_json);

/* ---- families.c ---- */

void families_add(family_set *set, job_line *line, file_use use);
/* Once all lines are in: each named file that a family covers becomes one that its lines write, or may. */
void families_apply(family_set *set, const file_set *files);
/* The same for a file that only a record names, and the last line that is sure to write it. */
void families_adopt(family_set *set, job_file *file);
/* After families_apply: a line that has a snapshot or a table of this name, or NULL. */
const job_line *families_likely_writer(const family_set *set, job_file *file);
void families_free(family_set *set);
