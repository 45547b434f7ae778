#include "device/checked/deferral.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

struct deferred {
    struct deferred *next;
    queue_mark after;
    const device *owner; /* NULL for a wait */
    const device_operation *work;
    max_align_t arguments[];
};

void deferral_init(deferral *plan, uint64_t seed) {
    memset(plan, 0, sizeof *plan);
    pthread_mutex_init(&plan->lock, NULL);
    plan->state = random_state(seed);
}

static void pop(deferred_queue *queue) {
    struct deferred *gone = queue->head;
    queue->head = gone->next;
    queue->done++;
    free(gone);
}

void deferral_destroy(deferral *plan) {
    for (int p = 0; p < plan->partitions; p++)
        for (int q = 0; q < QUEUE_COUNT; q++)
            while (plan->queues[p][q].head)
                pop(&plan->queues[p][q]);
    pthread_mutex_destroy(&plan->lock);
}

static yoke_status push(deferral *plan, device *self, queue_id id, const struct deferred *entry,
                        const void *arguments) {
    const size_t bytes = arguments ? entry->work->argument_bytes : 0;
    struct deferred *added = malloc(sizeof *added + bytes);
    if (!added)
        return FAIL_HOST_MEMORY(&self->error, sizeof *added);
    *added = *entry;
    if (arguments)
        memcpy(added->arguments, arguments, bytes);
    deferred_queue *queue = &plan->queues[self->partition][id];
    pthread_mutex_lock(&plan->lock);
    *(queue->head ? &queue->tail->next : &queue->head) = added;
    queue->tail = added;
    queue->issued++;
    if (self->partition >= plan->partitions)
        plan->partitions = self->partition + 1;
    pthread_mutex_unlock(&plan->lock);
    return YOKE_OK;
}

static bool is_reached(queue_mark mark) {
    return !mark.queue || mark.queue->done >= mark.count;
}

static bool can_run(const deferred_queue *queue) {
    return queue->head && is_reached(queue->head->after);
}

/* There is always one: a wait can only name entries that were issued before it. */
static deferred_queue *pick_queue(deferral *plan) {
    deferred_queue *picked = NULL;
    uint64_t candidates = 0;
    for (int p = 0; p < plan->partitions; p++)
        for (int q = 0; q < QUEUE_COUNT; q++)
            if (can_run(&plan->queues[p][q]) && random_at(plan->state, plan->draws++) % ++candidates == 0)
                picked = &plan->queues[p][q];
    return picked;
}

static yoke_status run_head(deferred_queue *queue, device *self) {
    const device *owner = queue->head->owner;
    yoke_status status = YOKE_OK;
    if (owner) {
        /* A stand-in, because the owner's thread may be writing to the real device's error. */
        device stand_in = {.partition = owner->partition, .threads = owner->threads, .name = "cpu"};
        status = owner->hardware->submit(&stand_in, QUEUE_MAIN, queue->head->work, queue->head->arguments);
        if (status != YOKE_OK)
            self->error = stand_in.error;
    }
    pop(queue);
    return status;
}

/* Long bursts let one queue run far ahead of the rest, as one GPU can. */
static yoke_status run_until(deferral *plan, device *self, queue_mark goal) {
    yoke_status first = YOKE_OK;
    pthread_mutex_lock(&plan->lock);
    while (!is_reached(goal)) {
        deferred_queue *queue = pick_queue(plan);
        uint64_t burst = (uint64_t)1 << random_at(plan->state, plan->draws++) % 6;
        for (; queue && burst > 0 && can_run(queue); burst--) {
            const yoke_status status = run_head(queue, self);
            first = first ? first : status;
        }
    }
    pthread_mutex_unlock(&plan->lock);
    return first;
}

static queue_mark end_of(deferral *plan, const device *self, queue_id id) {
    deferred_queue *queue = &plan->queues[self->partition][id];
    return (queue_mark){queue, queue->issued};
}

yoke_status deferral_submit(deferral *plan, device *self, queue_id queue, const device_operation *work,
                            const void *arguments) {
    return push(plan, self, queue, &(struct deferred){.owner = self, .work = work}, arguments);
}

/* Events are not locked: a wait in the same phase as its record is a race, and ThreadSanitizer says so. */
void deferral_record(deferral *plan, device *self, queue_id queue, event_id event) {
    plan->events[self->partition][event] = end_of(plan, self, queue);
}

yoke_status deferral_wait(deferral *plan, device *self, queue_id queue, const device *owner, event_id event) {
    return push(plan, self, queue, &(struct deferred){.after = plan->events[owner->partition][event]}, NULL);
}

yoke_status deferral_await(deferral *plan, device *self, event_id event) {
    return run_until(plan, self, plan->events[self->partition][event]);
}

yoke_status deferral_drain(deferral *plan, device *self, queue_id queue) {
    return run_until(plan, self, end_of(plan, self, queue));
}
