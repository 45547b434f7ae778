#include "device/traced/span_log.h"

#include "base/grow.h"

enum { NAME_BYTES = 64 };

typedef struct logged_span {
    yoke_span span;
    char name[NAME_BYTES];
} logged_span;

void span_log_init(span_log *log) {
    memset(log, 0, sizeof *log);
    pthread_mutex_init(&log->lock, NULL);
}

void span_log_destroy(span_log *log) {
    free(log->filling.items);
    free(log->spare.items);
    pthread_mutex_destroy(&log->lock);
}

/* A long name is cut between two characters of UTF-8. */
static void copy_name(char copy[NAME_BYTES], const char *name) {
    size_t length = strnlen(name, NAME_BYTES - 1);
    while (length > 0 && (name[length] & 0xc0) == 0x80)
        length--;
    memcpy(copy, name, length);
    copy[length] = '\0';
}

void span_log_add(span_log *log, const yoke_span *span) {
    pthread_mutex_lock(&log->lock);
    span_list *list = &log->filling;
    if (list->count < MOST_SPANS && GROW(list->items, list->capacity, list->count + 1)) {
        logged_span *added = &list->items[list->count++];
        added->span = *span;
        copy_name(added->name, span->name);
    } else {
        log->lost++;
    }
    pthread_mutex_unlock(&log->lock);
}

void span_log_lose(span_log *log, uint64_t spans) {
    pthread_mutex_lock(&log->lock);
    log->lost += spans;
    pthread_mutex_unlock(&log->lock);
}

uint64_t span_log_take_lost(span_log *log) {
    pthread_mutex_lock(&log->lock);
    const uint64_t lost = log->lost;
    log->lost = 0;
    pthread_mutex_unlock(&log->lock);
    return lost;
}

/* The lists swap, so that a slow callback holds up no other thread. */
void span_log_deliver(span_log *log, size_t least, const yoke_team_options *options) {
    pthread_mutex_lock(&log->lock);
    if (log->filling.count >= least) {
        const span_list full = log->filling;
        log->filling = log->spare;
        log->spare = full;
    }
    pthread_mutex_unlock(&log->lock);
    for (size_t i = 0; i < log->spare.count; i++) {
        logged_span *next = &log->spare.items[i];
        next->span.name = next->name;
        options->trace(options->trace_context, &next->span);
    }
    log->spare.count = 0;
}
