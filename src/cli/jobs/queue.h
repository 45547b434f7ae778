/* Hands the groups their tasks: always the first line that has nothing left to wait for. */
#pragma once

#include "cli/jobs/plan.h"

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
void queue_close(task_queue *queue);
