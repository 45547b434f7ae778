/* Running a plan: runner.c starts the groups' threads and reports each line; worker.c is one such thread. */
#pragma once

#include "cli/jobs/interrupts.h"
#include "cli/jobs/plan.h"
#include "cli/jobs/records.h"
#include "cli/jobs/view.h"

/* Hands the groups their tasks: always the first line that has nothing left to wait for. */
typedef struct task_queue {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    job_line **ready; /* a heap */
    size_t ready_count, taken;
    bool is_stopped;
} task_queue;

/* Takes the lines that are LINE_PENDING. */
void queue_open(task_queue *queue, job_plan *plan);
/* Waits for a line. NULL once there will be no more. */
job_line *queue_take(task_queue *queue);
/* Frees the lines that waited for this one. Unless it is LINE_OK, they come out with `blocked_by` set. */
void queue_finish(task_queue *queue, const job_line *line);
void queue_stop(task_queue *queue);
bool queue_is_stopped(task_queue *queue);
void queue_close(task_queue *queue);

typedef struct runner {
    job_plan *plan;
    results_file *results;
    group_options devices;
    program_limits limits; /* for those whose lines give none */
    bool resumes, keeps_going, prints_json, is_quiet;

    group_set groups;
    task_queue queue;
    job_view view;
    bool has_said_stopping;
    /* Tasks share this. One that ran out of memory takes it for itself, to try again alone. */
    pthread_rwlock_t company;
} runner;

/* Returns the exit code of the first line that failed. */
int runner_run(runner *self);

/* Appends the line's records to the results. Returns them, to be freed, or NULL if nobody wants any. */
char *runner_record(runner *self, const job_line *line, line_report report, int *code);
void runner_skip(runner *self, job_line *line, const char *why);
/* Frees the line's graph, if no other will use it. */
void runner_leave_graph(runner *self, const job_line *line);

/* Takes tasks for one group until there are none. */
void worker_run(runner *run, int index);
