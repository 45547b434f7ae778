/* Shorthand for driving one device, from the thread that is bound to it. */
#pragma once

#include "base/host.h"
#include "device/backend.h"

/* Buffers that are released together. NULL is an empty pool. */
typedef struct buffer *pool;

/* `pointer` is the address of a pointer. Zero bytes still give a valid one. */
yoke_status pool_allocate(pool *buffers, device *owner, memory_kind kind, uint64_t bytes, void *pointer);
/* Releases everything, whatever fails. No queue of any device may still be using the buffers. */
yoke_status pool_release(pool *buffers);
/* The same for the one buffer at `memory`. */
yoke_status pool_release_one(pool *buffers, const void *memory);

static inline yoke_status device_submit(device *self, queue_id queue, const step *work) {
    return self->calls->submit(self, queue, work);
}

static inline yoke_status device_record(device *self, queue_id queue, event_id event) {
    return self->calls->record(self, queue, event);
}

static inline yoke_status device_wait(device *self, queue_id queue, const device *owner, event_id event) {
    return self->calls->wait(self, queue, owner, event);
}

static inline yoke_status device_drain(device *self, queue_id queue) {
    return self->calls->drain(self, queue);
}

yoke_status device_drain_all(device *self);
yoke_status device_copy(device *self, queue_id queue, copy_route route, void *target, const void *source,
                        size_t bytes);
/* These three use the main queue, and the last two wait for it. */
yoke_status device_zero(device *self, void *target, size_t bytes);
yoke_status device_read(device *self, void *host, const void *source, size_t bytes);
yoke_status device_write(device *self, void *target, const void *host, size_t bytes);

/* For the limit that a message names. There is none on a GPU, or where the checking mode may have set its
 * own. */
host_room device_room(const device *self);
