#include "device/traced/stopwatch.h"

#include "base/host.h"

#include <math.h>
#include <stdlib.h>

/* So that timestamps are reused even while nothing waits for the device. */
enum { READ_EVERY = 128 };

/* Between spans that a pull has pushed together, since viewers drop those that rounding makes overlap. */
static const double least_gap = 2e-8;

struct lap {
    lap *next;
    timestamp start, stop;
    queue_id queue;
    double submitted, seen; /* the bounds, on the host's clock */
    yoke_span span;
};

static void push(lap_queue *queue, lap *added) {
    added->next = NULL;
    *(queue->head ? &queue->tail->next : &queue->head) = added;
    queue->tail = added;
}

static lap *pop(lap **head) {
    lap *first = *head;
    if (first)
        *head = first->next;
    return first;
}

static void recycle(stopwatch *watch, lap *done) {
    done->next = watch->unused;
    watch->unused = done;
}

static void abandon(stopwatch *watch, lap *failed) {
    span_log_lose(watch->log, 1);
    if (failed)
        recycle(watch, failed);
}

static bool place(const stopwatch *watch, queue_id queue, timestamp *mark) {
    return watch->owner->hardware->timestamps->place(watch->owner, queue, mark);
}

lap *stopwatch_start(stopwatch *watch, queue_id queue, const yoke_span *span) {
    if (!watch->reference) {
        watch->reference_time = span->begin;
        place(watch, queue, &watch->reference);
    }
    lap *timed = watch->unused ? pop(&watch->unused) : calloc(1, sizeof *timed);
    if (!timed || !watch->reference || !place(watch, queue, &timed->start)) {
        abandon(watch, timed);
        return NULL;
    }
    timed->queue = queue;
    timed->submitted = span->begin;
    timed->span = *span;
    return timed;
}

void stopwatch_stop(stopwatch *watch, queue_id queue, lap *timed) {
    if (!timed)
        return;
    if (place(watch, queue, &timed->stop))
        push(&watch->running[queue], timed);
    else
        abandon(watch, timed);
    if (++watch->stopped % READ_EVERY == 0)
        stopwatch_read(watch, QUEUE_COUNT);
}

/* If the lap has ended, times it and makes its start the reference. */
static bool measure(stopwatch *watch, lap *timed) {
    const timestamp_calls *timestamps = watch->owner->hardware->timestamps;
    double length = 0;
    double delay = 0;
    if (!timestamps->measure(timed->start, timed->stop, &length) ||
        !timestamps->measure(watch->reference, timed->start, &delay))
        return false;
    timed->span.begin = watch->reference_time += delay;
    timed->span.end = timed->span.begin + length;
    timestamp older = watch->reference;
    watch->reference = timed->start;
    timed->start = older;
    return true;
}

/* The least shift that brings the laps within their bounds. */
static double find_pull(const lap *ended) {
    double least = -INFINITY;
    double most = INFINITY;
    for (; ended; ended = ended->next) {
        least = fmax(least, ended->submitted - ended->span.begin);
        most = fmin(most, ended->seen - ended->span.end);
    }
    return fmin(fmax(0, least), most);
}

static void log_lap(stopwatch *watch, lap *timed, double pull) {
    yoke_span *span = &timed->span;
    double *busy_until = &watch->busy_until[timed->queue];
    span->begin = fmax(span->begin + pull, fmax(timed->submitted, *busy_until + least_gap));
    span->end = *busy_until = fmax(span->end + pull, span->begin);
    span_log_add(watch->log, span);
}

void stopwatch_read(stopwatch *watch, queue_id drained) {
    const double drained_at = host_seconds();
    lap_queue ended = {0};
    for (queue_id queue = 0; queue < QUEUE_COUNT; queue++) {
        lap **head = &watch->running[queue].head;
        while (*head && measure(watch, *head)) {
            (*head)->seen = queue == drained ? drained_at : host_seconds();
            push(&ended, pop(head));
        }
    }
    const double pull = find_pull(ended.head);
    watch->reference_time += pull;
    while (ended.head) {
        lap *timed = pop(&ended.head);
        log_lap(watch, timed, pull);
        recycle(watch, timed);
    }
}

void stopwatch_close(stopwatch *watch) {
    const timestamp_calls *timestamps = watch->owner->hardware->timestamps;
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        while (watch->running[queue].head)
            abandon(watch, pop(&watch->running[queue].head));
    while (watch->unused) {
        lap *gone = pop(&watch->unused);
        timestamps->destroy(gone->start);
        timestamps->destroy(gone->stop);
        free(gone);
    }
    if (watch->reference)
        timestamps->destroy(watch->reference);
    watch->reference = NULL;
}
