#include "device/checked/faults.h"

#include "base/host.h"

#include <math.h>
#include <time.h>

/* Shorter copies to and from the host carry counts and reports, without which nothing could be blamed. */
enum { SHORTEST_DROPPED = 64 * KIB };

static uint64_t position_of(const check_settings *settings, const device *self) {
    return settings->positions[self->partition];
}

static void *byte_within(void *data, uint64_t first, uint64_t bytes, uint64_t wanted) {
    return wanted >= first && wanted - first < bytes ? (char *)data + (wanted - first) : NULL;
}

void *fault_spoiled_byte(const check_settings *settings, const device *self, const step *work) {
    if (!settings->flips_bit || position_of(settings, self) != settings->flipped_partition)
        return NULL;
    if (work->kind == STEP_CHECKSUM)
        return byte_within(work->checksum.data, 0,
                           range_length(work->checksum.elements) * dtype_size(work->checksum.dtype),
                           settings->flipped_byte);
    if (work->kind == STEP_PROBE && work->probe.action == PROBE_COMPARE)
        return byte_within(work->probe.data, 8 * work->probe.words.begin, 8 * range_length(work->probe.words),
                           settings->flipped_byte);
    return work->kind == STEP_BFS_SUM ? work->bfs.part.labels : NULL;
}

bool fault_drops(const check_settings *settings, fault_state *state, const device *self, const step *work) {
    const copy_step *copy = &work->copy;
    if (settings->first_dropped == 0 || work->kind != STEP_COPY)
        return false;
    if (copy->route != COPY_FROM_PEER && copy->bytes < SHORTEST_DROPPED)
        return false;
    const device *sender = copy->route == COPY_FROM_PEER ? copy->peer : self;
    const uint64_t from = copy->route == COPY_FROM_HOST ? HOST_END : position_of(settings, sender);
    const uint64_t to = copy->route == COPY_TO_HOST ? HOST_END : position_of(settings, self);
    return from == settings->dropped_from && to == settings->dropped_to &&
           ++state->copies >= settings->first_dropped;
}

void fault_note_work(const check_settings *settings, fault_state *state, const device *self) {
    if (settings->slowdown > 1 && position_of(settings, self) == settings->slow_partition &&
        state->busy_since == 0)
        state->busy_since = host_seconds();
}

void fault_dawdle(const check_settings *settings, fault_state *state) {
    if (state->busy_since == 0)
        return;
    const double seconds = fmin((host_seconds() - state->busy_since) * (double)(settings->slowdown - 1), 60);
    nanosleep(&(struct timespec){(time_t)seconds, (long)(1e9 * fmod(seconds, 1))}, NULL);
    state->busy_since = 0;
}
