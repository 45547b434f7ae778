/* Queues for a synchronous back end, which would otherwise hide every missing wait. Operations run only when
 * a thread blocks, in a seeded random order that keeps to queue order and waits, and to nothing else. */
#pragma once

#include "device/device.h"

#include <pthread.h>

typedef struct deferred_queue {
    struct deferred *head, *tail;
    uint64_t issued, done;
} deferred_queue;

/* Reached once `queue` has done `count` entries. */
typedef struct queue_mark {
    deferred_queue *queue;
    uint64_t count;
} queue_mark;

typedef struct deferral {
    pthread_mutex_t lock;
    uint64_t state, draws;
    int partitions; /* none from here on has queued anything */
    deferred_queue queues[MAX_PARTITIONS][QUEUE_COUNT];
    queue_mark events[MAX_PARTITIONS][EVENT_COUNT];
} deferral;

void deferral_init(deferral *plan, uint64_t seed);
void deferral_destroy(deferral *plan);

yoke_status deferral_submit(deferral *plan, device *self, queue_id queue, const device_operation *work,
                            const void *arguments);
void deferral_record(deferral *plan, device *self, queue_id queue, event_id event);
yoke_status deferral_wait(deferral *plan, device *self, queue_id queue, const device *owner, event_id event);
yoke_status deferral_await(deferral *plan, device *self, event_id event);
yoke_status deferral_drain(deferral *plan, device *self, queue_id queue);
