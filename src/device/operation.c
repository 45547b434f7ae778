/* The operations that every task needs. */
#include "device/device.h"

#include <string.h>

static void list_copied(const void *arguments, footprint *used) {
    const copy_arguments *copy = arguments;
    if (copy->route != COPY_TO_HOST)
        footprint_add(used, WRITES, copy->target, copy->bytes);
    if (copy->route != COPY_FROM_HOST)
        used->extents[used->count++] = (memory_extent){copy->source, copy->bytes, READS,
                                                       copy->route == COPY_FROM_PEER ? copy->peer : NULL};
}

static yoke_status copy_on_cpu(device *self, const void *arguments) {
    const copy_arguments *copy = arguments;
    host_copy(copy->target, copy->source, copy->bytes, self->threads);
    return YOKE_OK;
}

/* Only halos travel on the border queue. */
static void annotate_copy(const void *arguments, yoke_span *span) {
    static const char *const names[][2] = {[COPY_WITHIN] = {"copy", "copy"},
                                           [COPY_FROM_HOST] = {"upload", "halo upload"},
                                           [COPY_TO_HOST] = {"download", "halo download"},
                                           [COPY_FROM_PEER] = {"peer copy", "halo copy"}};
    const copy_arguments *copy = arguments;
    span->name = names[copy->route][span->lane == YOKE_LANE_BORDER];
    span->bytes = copy->bytes;
    span->source = copy->route == COPY_FROM_PEER ? copy->peer->partition : -1;
}

static void list_set(const void *arguments, footprint *used) {
    const set_arguments *set = arguments;
    footprint_add(used, WRITES, set->target, set->bytes);
}

static yoke_status set_on_cpu(device *self, const void *arguments) {
    (void)self;
    const set_arguments *set = arguments;
    memset(set->target, set->byte, set->bytes);
    return YOKE_OK;
}

static void annotate_set(const void *arguments, yoke_span *span) {
    span->bytes = ((const set_arguments *)arguments)->bytes;
}

static void list_pushed(const void *arguments, footprint *used) {
    const push_arguments *push = arguments;
    for (const struct pushed_range *each = push->ranges; each < push->ranges + push->count; each++) {
        footprint_add(used, READS, each->source, each->bytes);
        used->extents[used->count++] = (memory_extent){each->target, each->bytes, WRITES, each->owner};
    }
}

static yoke_status push_on_cpu(device *self, const void *arguments) {
    const push_arguments *push = arguments;
    for (int i = 0; i < push->count; i++)
        host_copy(push->ranges[i].target, push->ranges[i].source, push->ranges[i].bytes, self->threads);
    return YOKE_OK;
}

static void annotate_push(const void *arguments, yoke_span *span) {
    const push_arguments *push = arguments;
    for (int i = 0; i < push->count; i++)
        span->bytes += push->ranges[i].bytes;
}

static void list_advanced(const void *arguments, footprint *used) {
    footprint_add(used, READS | WRITES, ((const advance_arguments *)arguments)->counter, sizeof(uint64_t));
}

static yoke_status advance_on_cpu(device *self, const void *arguments) {
    (void)self;
    const advance_arguments *advance = arguments;
    *advance->counter += advance->amount;
    return YOKE_OK;
}

static void list_nothing(const void *arguments, footprint *used) {
    (void)arguments, (void)used;
}

static yoke_status stall_on_cpu(device *self, const void *arguments) {
    (void)self, (void)arguments;
    return YOKE_OK;
}

DEFINE_OPERATION(copy, "copy", list_copied, copy_on_cpu, annotate_copy);
DEFINE_OPERATION(set, "set memory", list_set, set_on_cpu, annotate_set);
DEFINE_OPERATION(push, "halo store", list_pushed, push_on_cpu, annotate_push);
DEFINE_OPERATION(advance, "count steps", list_advanced, advance_on_cpu);
DEFINE_OPERATION(stall, "stall", list_nothing, stall_on_cpu);
