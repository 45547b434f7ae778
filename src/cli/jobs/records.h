/* The records of --results and --json. docs/jobs.md describes the format, which stays for good. */
#pragma once

#include "cli/jobs/files.h"
#include "cli/jobs/plan.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct line_report {
    const char *objects;        /* the task's JSON, one a line; may be NULL */
    const char *why;            /* it failed or was skipped */
    const output_list *outputs; /* if not NULL, a task that is ok gets its `done` */
} line_report;

/* One line or more, to be freed. */
char *records_format(const job_line *line, line_report report);

/* What a record and a line must share: the words, and how many lines had the same before. */
typedef struct line_key {
    uint64_t hash;
    uint32_t repeat, index;
} line_key;

/* Sets each line's `repeat`. Returns a key for each, to be freed. */
line_key *records_make_keys(job_plan *plan);
/* The line that a record is about, or NULL. */
job_line *records_find_line(const job_plan *plan, const line_key *keys, const char *record);

/* The file of --results. One run at a time appends to it, a task's records in one write. */
typedef struct results_file {
    const char *path; /* NULL without the option */
    int descriptor;
    bool is_plain, is_new, has_failed;
    pthread_mutex_t lock;
} results_file;

/* Locks the file, and changes nothing in it. Without `will_append` it is not made if it is missing. */
int results_open(results_file *results, const char *path, bool will_append);
/* Removes a record that a kill cut short. */
int results_mend(results_file *results);
/* For any thread. After one failure, which it reports, every call fails. */
int results_append(results_file *results, const char *records);
int results_close(results_file *results, int code);

/* resume.c. Marks the lines that need not run again as LINE_DONE_BEFORE. Refuses if running the others could
 * not give what running all in order would.
 */
int resume_plan(job_plan *plan, const line_key *keys, const results_file *results);
