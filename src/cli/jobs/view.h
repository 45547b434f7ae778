/* What a run shows. On a terminal each group has a row that says what it is doing, below all other output.
 * Any thread may call these. */
#pragma once

#include "cli/jobs/groups.h"

typedef struct activity {
    const job_line *line; /* NULL while idle */
    const char *stage;
    double started, fraction;
} activity;

typedef struct job_view {
    pthread_mutex_t lock;
    const job_plan *plan;
    const group_set *groups;
    activity *activities;
    bool is_quiet, is_live;
    int code;                /* of writing to stdout */
    bool has_records;        /* on stdout, so programs get stderr alone */
    bool is_joined;          /* stdout and stderr lead to the same place */
    const job_line *speaker; /* the program whose output is being shown */
    bool is_mid_line[2];     /* by stream, where a program's output stopped */
    size_t ended;
    int rows_drawn;
    double started, next_report;
} job_view;

void view_open(job_view *view, const job_plan *plan, bool is_quiet, bool has_records);
void view_show_groups(job_view *view, const group_set *groups);
/* With NULL, the group is idle. */
void view_begin(job_view *view, int index, const job_line *line);
void view_progress(job_view *view, int index, const char *stage, double fraction);
/* Passes on what a program has printed, byte for byte: a piece of it, or all that was held. The second closes
 * the files, which may be NULL. */
void view_output(job_view *view, const job_line *line, process_stream stream, const char *bytes,
                 size_t count);
void view_replay(job_view *view, const job_line *line, FILE *held[2]);
/* Counts a line as ended, and puts `text`, which may be NULL, on stdout. */
void view_end(job_view *view, const char *text, bool is_json);
/* `line` may be NULL. */
void view_error(job_view *view, const job_line *line, const char *message);
void view_notice(job_view *view, const job_line *line, const char *message);
/* Call several times a second. */
void view_tick(job_view *view);
/* Takes the rows away, and ends in the table or, without a terminal, in one line. */
void view_close(job_view *view, bool has_run);
