#include "cli/jobs/queue.h"

#include "cli/jobs/heap.h"

#include <stdlib.h>

static void push(task_queue *queue, job_line *line) {
    size_t at = queue->ready_count++;
    for (; at > 0 && queue->ready[(at - 1) / 2] > line; at = (at - 1) / 2)
        queue->ready[at] = queue->ready[(at - 1) / 2];
    queue->ready[at] = line;
}

static job_line *pop(task_queue *queue) {
    job_line **ready = queue->ready;
    job_line *first = ready[0];
    job_line *last = ready[--queue->ready_count];
    size_t at = 0;
    for (size_t child = 1; child < queue->ready_count; at = child, child = 2 * at + 1) {
        child += child + 1 < queue->ready_count && ready[child + 1] < ready[child];
        if (last < ready[child])
            break;
        ready[at] = ready[child];
    }
    ready[at] = last;
    return first;
}

void queue_open(task_queue *queue, job_plan *plan) {
    *queue = (task_queue){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
                          (job_line **)allocate(plan->count, sizeof(job_line *))};
    for (job_line *line = plan->lines; line < plan->lines + plan->count; line++) {
        if (line->status == LINE_PENDING && line->waits_for == 0)
            push(queue, line);
        for (const dependency *link = line->later; link; link = link->next_later)
            link->later->waits_for -= line->status != LINE_PENDING;
    }
}

job_line *queue_take(task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_stopped && queue->ready_count == 0 && queue->taken > 0)
        pthread_cond_wait(&queue->changed, &queue->lock);
    job_line *line = queue->is_stopped || queue->ready_count == 0 ? NULL : pop(queue);
    queue->taken += line != NULL;
    pthread_mutex_unlock(&queue->lock);
    return line;
}

void queue_finish(task_queue *queue, const job_line *line) {
    pthread_mutex_lock(&queue->lock);
    for (const dependency *link = line->later; link; link = link->next_later) {
        if (line->status != LINE_OK && !link->later->blocked_by)
            link->later->blocked_by = line->blocked_by ? line->blocked_by : line->number;
        if (--link->later->waits_for == 0)
            push(queue, link->later);
    }
    queue->taken--;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void queue_stop(task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    queue->is_stopped = true;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&queue->lock);
}

void queue_close(task_queue *queue) {
    free((void *)queue->ready);
}
