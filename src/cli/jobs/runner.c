#include "cli/jobs/runner.h"

#include "cli/common/heap.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* ---- The queue ---- */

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

bool queue_is_stopped(task_queue *queue) {
    pthread_mutex_lock(&queue->lock);
    const bool is_stopped = queue->is_stopped;
    pthread_mutex_unlock(&queue->lock);
    return is_stopped;
}

void queue_close(task_queue *queue) {
    free((void *)queue->ready);
}

/* ---- The run ---- */

enum { TICK_NANOSECONDS = 100000000, SECOND = 1000000000 };

static void show_error(void *view, const char *message) {
    view_error(view, NULL, message);
}

static void show_notice(void *view, const char *message) {
    view_notice(view, NULL, message);
}

char *runner_record(runner *self, const job_line *line, line_report report, int *code) {
    *code = EXIT_DONE;
    if (!self->results->path && !self->prints_json)
        return NULL;
    char *records = records_format(line, report);
    const console *before = console_redirected();
    const console shown = {.error = show_error, .context = &self->view};
    console_redirect(&shown);
    *code = results_append(self->results, records);
    console_redirect(before);
    if (*code != EXIT_DONE)
        queue_stop(&self->queue);
    return records;
}

void runner_leave_graph(runner *self, const job_line *line) {
    if (!line->graph || !shared_graph_leave(line->graph))
        return;
    /* A group that is busy tidies up after its task. */
    for (int g = 0; g < self->groups.count; g++) {
        group *other = &self->groups.groups[g];
        if (pthread_mutex_trylock(&other->lock) == 0) {
            shelf_tidy(&other->shelf, NULL);
            pthread_mutex_unlock(&other->lock);
        }
    }
}

void runner_skip(runner *self, job_line *line, const char *why) {
    line->status = line->status == LINE_PENDING ? LINE_SKIPPED : line->status;
    int code = EXIT_DONE;
    char *records = runner_record(self, line, (line_report){.why = why}, &code);
    view_end(&self->view, self->prints_json ? records : NULL, true);
    free(records);
    runner_leave_graph(self, line);
}

typedef struct worker_thread {
    runner *run;
    int index;
    pthread_t thread;
} worker_thread;

static void *work(void *context) {
    const worker_thread *own = context;
    worker_run(own->run, own->index);
    return NULL;
}

static void await(runner *self, pthread_t thread) {
    struct timespec until;
    do {
        if (interruption() && !self->has_said_stopping)
            print_notice("stopping; another signal ends the run at once");
        self->has_said_stopping = interruption();
        view_tick(&self->view);
        clock_gettime(CLOCK_REALTIME, &until);
        const long later = until.tv_nsec + TICK_NANOSECONDS;
        until = (struct timespec){.tv_sec = until.tv_sec + later / SECOND, .tv_nsec = later % SECOND};
    } while (pthread_timedjoin_np(thread, NULL, &until) == ETIMEDOUT);
}

static int run_groups(runner *self) {
    pthread_rwlockattr_t fair;
    pthread_rwlockattr_init(&fair);
    pthread_rwlockattr_setkind_np(&fair, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&self->company, &fair);
    interrupts_defer();
    worker_thread *workers = allocate((size_t)self->groups.count, sizeof *workers);
    int started = 0;
    int cause = 0;
    for (; started < self->groups.count && cause == 0; started += cause == 0) {
        workers[started] = (worker_thread){self, started};
        cause = pthread_create(&workers[started].thread, NULL, work, &workers[started]);
    }
    if (cause != 0) {
        queue_stop(&self->queue);
        print_error("a thread for each group cannot be started: %s", strerror(cause));
    }
    for (int g = 0; g < started; g++)
        await(self, workers[g].thread);
    free(workers);
    pthread_rwlock_destroy(&self->company);
    return cause != 0 ? EXIT_FAILED : EXIT_DONE;
}

static int run_lines(runner *self) {
    job_line *const end = self->plan->lines + self->plan->count;
    for (job_line *line = self->plan->lines; line < end; line++)
        if (line->status == LINE_DONE_BEFORE)
            runner_skip(self, line, "done before");
    int code = run_groups(self);
    for (job_line *line = self->plan->lines; line < end; line++) {
        code = code ? code : line->code;
        if (line->status == LINE_PENDING)
            runner_skip(self, line,
                        interruption() ? "the run was interrupted" : "the run stopped after a failure");
    }
    return code;
}

int runner_run(runner *self) {
    for (const job_line *line = self->plan->lines; line < self->plan->lines + self->plan->count; line++) {
        self->devices.has_programs |= line->status == LINE_PENDING && line_is_program(line);
        self->devices.has_tasks |= line->status == LINE_PENDING && !line_is_program(line);
    }
    const char *results = self->results->path;
    view_open(&self->view, self->plan, self->is_quiet,
              self->prints_json || (results && path_is_open_as(results, STDOUT_FILENO)));
    const console shown = {.error = show_error, .notice = show_notice, .context = &self->view};
    console_redirect(&shown);
    queue_open(&self->queue, self->plan);
    const int opening = self->queue.ready_count > 0 ? groups_open(&self->groups, self->devices) : EXIT_DONE;
    if (opening == EXIT_DONE && self->groups.count > 0)
        view_show_groups(&self->view, &self->groups);
    int code = opening == EXIT_DONE ? run_lines(self) : opening;
    view_close(&self->view, opening == EXIT_DONE);
    console_redirect(NULL);
    code = groups_close(&self->groups, code ? code : self->view.code);
    queue_close(&self->queue);
    return code;
}
