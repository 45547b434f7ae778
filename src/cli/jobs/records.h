/* The records of --results and --json. docs/jobs.md describes the format, which stays for good. */
#pragma once

#include "cli/jobs/outputs.h"
#include "cli/jobs/plan.h"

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
