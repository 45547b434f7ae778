#include "device/checked/checker.h"

#include "device/checked/deferral.h"
#include "device/checked/faults.h"
#include "device/checked/ledger.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct watched {
    ledger buffers;
    pthread_t thread; /* the one that is bound, if any */
    bool is_bound, is_open;
    uint64_t calls, draws;
    uint64_t prepared_passes; /* a bit for each number of steps */
    fault_state faults;
} watched;

struct checker {
    check_settings settings;
    deferral deferred;
    watched parts[MAX_PARTITIONS];
};

yoke_status checker_open(checker **made, check_settings settings, yoke_error *error) {
    checker *check = calloc(1, sizeof *check);
    if (!check)
        return FAIL_HOST_MEMORY(error, sizeof *check);
    check->settings = settings;
    deferral_init(&check->deferred, settings.seed);
    for (int p = 0; p < MAX_PARTITIONS; p++)
        pthread_mutex_init(&check->parts[p].buffers.lock, NULL);
    *made = check;
    return YOKE_OK;
}

yoke_status checker_close(checker *check, yoke_error *error) {
    if (!check)
        return YOKE_OK;
    int leaked = 0;
    for (int p = 0; p < MAX_PARTITIONS; p++) {
        leaked += ledger_abandon(&check->parts[p].buffers) + check->parts[p].is_open;
        pthread_mutex_destroy(&check->parts[p].buffers.lock);
    }
    deferral_destroy(&check->deferred);
    free(check);
    return leaked ? FAIL(error, YOKE_WRONG_RESULT, "%d buffers or devices were leaked", leaked) : YOKE_OK;
}

static watched *watch(const device *self) {
    return &self->checker->parts[self->partition];
}

static bool is_deferred(const device *self) {
    return self->hardware->is_synchronous;
}

static bool check_is_bound(device *self) {
    const watched *own = watch(self);
    return own->is_bound && pthread_equal(own->thread, pthread_self()) && self->hardware->is_bound(self);
}

static yoke_status count_call(device *self, const char *operation) {
    const check_settings *settings = &self->checker->settings;
    const uint64_t call = ++watch(self)->calls;
    if (call == settings->failing_call && settings->positions[self->partition] == settings->failing_partition)
        return DEVICE_FAIL(self, operation, "injected failure of call %" PRIu64, call);
    return YOKE_OK;
}

static yoke_status admit(device *self, const char *operation) {
    if (!check_is_bound(self))
        return DEVICE_FAIL(self, operation, "the calling thread is not bound to this partition's device");
    return count_call(self, operation);
}

/* Calls that clean up do their work even when they are to fail, as CUDA's do. */
static yoke_status admit_after(device *self, const char *operation, yoke_status done) {
    const yoke_status admitted = admit(self, operation);
    return done ? done : admitted;
}

static yoke_status check_open(device *self) {
    TRY(admit(self, "open"));
    watch(self)->is_open = true;
    return self->hardware->open(self);
}

static yoke_status check_close(device *self) {
    watch(self)->is_open = false;
    return admit_after(self, "close", self->hardware->close(self));
}

/* A failure to bind is injected at unbind, so that a clean-up phase still runs. */
static yoke_status check_bind(device *self) {
    if (self->checker->settings.skips_bind)
        return YOKE_OK;
    TRY(self->hardware->bind(self));
    watch(self)->thread = pthread_self();
    watch(self)->is_bound = true;
    return YOKE_OK;
}

static yoke_status check_unbind(device *self) {
    if (!watch(self)->is_bound)
        return YOKE_OK;
    watch(self)->is_bound = false;
    TRY(self->hardware->unbind(self));
    return count_call(self, "bind");
}

static uint64_t pretended_free(const device *self) {
    const uint64_t memory = self->checker->settings.memory;
    return memory ? subtract_capped(memory, watch(self)->buffers.device_bytes) : UINT64_MAX;
}

static yoke_status check_free_memory(device *self, uint64_t *bytes) {
    TRY(admit(self, "ask for free memory"));
    TRY(self->hardware->free_memory(self, bytes));
    *bytes = min_u64(*bytes, multiply_capped(pretended_free(self), (uint64_t)self->sharers));
    return YOKE_OK;
}

static yoke_status check_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    TRY(admit(self, "allocate"));
    if (kind == MEMORY_DEVICE && bytes > pretended_free(self))
        return device_out_of_memory(self, bytes, pretended_free(self));
    return ledger_allocate(&watch(self)->buffers, self, kind, bytes, memory);
}

static yoke_status check_release(device *self, memory_kind kind, void *memory) {
    return admit_after(self, "release", ledger_release(&watch(self)->buffers, self, kind, memory));
}

static yoke_status check_connect(device *self, const device *peer, bool *is_offered) {
    TRY(admit(self, "enable peer access"));
    *is_offered = false;
    return self->checker->settings.hides_peers ? YOKE_OK : self->hardware->connect(self, peer, is_offered);
}

static yoke_status check_stencil_depth(device *self, const stencil_pattern *pattern, int *steps) {
    TRY(admit(self, "plan the stencil"));
    return self->hardware->stencil_depth(self, pattern, steps);
}

static yoke_status check_prepare(device *self, const step *work) {
    TRY(admit(self, "prepare"));
    if (work->kind == STEP_STENCIL)
        watch(self)->prepared_passes = work->stencil.all_steps;
    return self->hardware->prepare(self, work);
}

static yoke_status check_ownership(device *self, const step *work) {
    const void *pointers[MAX_STEP_POINTERS];
    const int count = step_pointers(work, pointers);
    const size_t bytes = work->kind == STEP_COPY ? work->copy.bytes : 0;
    bool is_owned = work->kind != STEP_COPY || work->copy.route != COPY_FROM_PEER ||
                    ledger_contains(&watch(work->copy.peer)->buffers, work->copy.source, bytes);
    for (int i = 0; i < count; i++)
        is_owned &= !pointers[i] || ledger_contains(&watch(self)->buffers, pointers[i], bytes);
    if (!is_owned)
        return DEVICE_FAIL(self, step_name(work->kind),
                           "a pointer is not within the partition's own buffers");
    return YOKE_OK;
}

/* Real queues cannot be reordered, but they can be held up at random. */
static yoke_status enqueue(device *self, queue_id queue, const step *work) {
    if (is_deferred(self))
        return deferral_submit(&self->checker->deferred, self, queue, work);
    const uint64_t state = random_at(self->checker->settings.seed, (uint64_t)self->partition);
    const uint64_t draw = random_at(state, watch(self)->draws++);
    if (draw % 4 == 0)
        TRY(self->hardware->submit(self, queue,
                                   &(step){STEP_STALL, .stall_microseconds = (unsigned)(draw / 4 % 400)}));
    return self->hardware->submit(self, queue, work);
}

static yoke_status flip_bit(device *self, queue_id queue, void *byte) {
    unsigned char value = 0;
    TRY(enqueue(self, queue, &(step){STEP_COPY, .copy = {COPY_TO_HOST, &value, byte, 1, NULL}}));
    TRY(self->calls->drain(self, queue));
    return enqueue(self, queue, &(step){STEP_SET, .set = {byte, value ^ 1, 1}});
}

static yoke_status check_submit(device *self, queue_id queue, const step *work) {
    TRY(admit(self, step_name(work->kind)));
    TRY(check_ownership(self, work));
    if (work->kind == STEP_STENCIL && !(watch(self)->prepared_passes >> work->stencil.steps & 1))
        return DEVICE_FAIL(self, "stencil", "it was not prepared");
    const check_settings *settings = &self->checker->settings;
    fault_note_work(settings, &watch(self)->faults, self);
    if (fault_drops(settings, &watch(self)->faults, self, work))
        return YOKE_OK;
    if (work->kind == STEP_COPY && work->copy.route == COPY_FROM_PEER && work->copy.peer != self &&
        settings->corrupts_peers)
        return enqueue(self, queue, &(step){STEP_SET, .set = {work->copy.target, 0, work->copy.bytes}});
    void *spoiled = fault_spoiled_byte(settings, self, work);
    if (spoiled)
        TRY(flip_bit(self, queue, spoiled));
    return enqueue(self, queue, work);
}

static yoke_status check_record(device *self, queue_id queue, event_id event) {
    TRY(admit(self, "record an event"));
    if (!is_deferred(self))
        return self->hardware->record(self, queue, event);
    deferral_record(&self->checker->deferred, self, queue, event);
    return YOKE_OK;
}

static yoke_status check_wait(device *self, queue_id queue, const device *owner, event_id event) {
    TRY(admit(self, "wait for an event"));
    if (self->checker->settings.drops_wait[event])
        return YOKE_OK;
    return is_deferred(self) ? deferral_wait(&self->checker->deferred, self, queue, owner, event)
                             : self->hardware->wait(self, queue, owner, event);
}

static yoke_status check_await(device *self, event_id event) {
    TRY(admit(self, "wait for an event"));
    return is_deferred(self) ? deferral_await(&self->checker->deferred, self, event)
                             : self->hardware->await(self, event);
}

static yoke_status check_drain(device *self, queue_id queue) {
    const yoke_status drained = is_deferred(self) ? deferral_drain(&self->checker->deferred, self, queue)
                                                  : self->hardware->drain(self, queue);
    fault_dawdle(&self->checker->settings, &watch(self)->faults);
    return admit_after(self, "wait for a queue", drained);
}

const backend *checking_backend(void) {
    static const backend calls = {
        .open = check_open,
        .close = check_close,
        .bind = check_bind,
        .unbind = check_unbind,
        .is_bound = check_is_bound,
        .free_memory = check_free_memory,
        .allocate = check_allocate,
        .release = check_release,
        .connect = check_connect,
        .stencil_depth = check_stencil_depth,
        .prepare = check_prepare,
        .submit = check_submit,
        .record = check_record,
        .wait = check_wait,
        .await = check_await,
        .drain = check_drain,
    };
    return &calls;
}
