/* Finished spans on their way to the team's callback. Any thread may add to the log. */
#pragma once

#include <yoke/trace.h>

#include <pthread.h>
#include <stdbool.h>

typedef struct span_list {
    struct logged_span *items;
    size_t count, capacity;
} span_list;

typedef struct span_log {
    pthread_mutex_t lock;
    span_list filling, spare;
    uint64_t lost;
} span_log;

/* The log is worth emptying at the first, and takes no more than the second. */
enum { SPANS_WORTH_DELIVERING = 1 << 12, MOST_SPANS = 1 << 18 };

void span_log_init(span_log *log);
void span_log_destroy(span_log *log);
/* Copies the name, but not the device's. */
void span_log_add(span_log *log, const yoke_span *span);
void span_log_lose(span_log *log, uint64_t spans);
/* Returns how many were lost since it was last asked. */
uint64_t span_log_take_lost(span_log *log);
/* Empties the log into the options' callback, if it holds `least` spans. One thread at a time. */
void span_log_deliver(span_log *log, size_t least, const yoke_team_options *options);
