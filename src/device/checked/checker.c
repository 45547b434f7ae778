#include "device/checked/checker.h"

#include "base/hash.h"
#include "device/checked/deferral.h"
#include "device/checked/faults.h"
#include "device/checked/ledger.h"
#include "device/checked/tape.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_PREPARED = 8 }; /* operations that have variants */

typedef struct watched {
    ledger buffers;
    pthread_t thread; /* the one that is bound, if any */
    bool is_bound, is_open;
    uint64_t calls, draws;
    struct {
        const device_operation *work;
        uint64_t variants;
    } prepared[MOST_PREPARED];
    fault_state faults;
} watched;

struct checker {
    checker_settings settings;
    deferral deferred;
    tape *recording; /* in progress, on the CPU */
    watched parts[MAX_PARTITIONS];
};

yoke_status checker_open(checker **made, checker_settings settings, yoke_error *error) {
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

static bool checked_is_bound(device *self) {
    const watched *own = watch(self);
    return own->is_bound && pthread_equal(own->thread, pthread_self()) && self->hardware->is_bound(self);
}

static yoke_status count_call(device *self, const char *operation) {
    return fault_strike(&self->checker->settings, self, operation, ++watch(self)->calls);
}

static yoke_status admit(device *self, const char *operation) {
    if (!checked_is_bound(self))
        return DEVICE_FAIL(self, operation, "the calling thread is not bound to this partition's device");
    return count_call(self, operation);
}

/* Calls that clean up do their work even when they are to fail, as CUDA's do. */
static yoke_status admit_after(device *self, const char *operation, yoke_status done) {
    const yoke_status admitted = admit(self, operation);
    return done ? done : admitted;
}

static yoke_status checked_open(device *self) {
    TRY(admit(self, "open"));
    watch(self)->is_open = true;
    return self->hardware->open(self);
}

static yoke_status checked_close(device *self) {
    watch(self)->is_open = false;
    return admit_after(self, "close", self->hardware->close(self));
}

/* A failure to bind is injected at unbind, so that a clean-up phase still runs. */
static yoke_status checked_bind(device *self) {
    if (self->checker->settings.skips_bind)
        return YOKE_OK;
    TRY(self->hardware->bind(self));
    watch(self)->thread = pthread_self();
    watch(self)->is_bound = true;
    return YOKE_OK;
}

static yoke_status checked_unbind(device *self) {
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

static yoke_status checked_free_memory(device *self, uint64_t *bytes) {
    TRY(admit(self, "ask for free memory"));
    TRY(self->hardware->free_memory(self, bytes));
    *bytes = min_u64(*bytes, multiply_capped(pretended_free(self), (uint64_t)self->sharers));
    return YOKE_OK;
}

static yoke_status checked_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    TRY(admit(self, "allocate"));
    if (kind == MEMORY_DEVICE && bytes > pretended_free(self))
        return device_out_of_memory(self, bytes, pretended_free(self));
    return ledger_allocate(&watch(self)->buffers, self, kind, bytes, memory);
}

static yoke_status checked_release(device *self, memory_kind kind, void *memory) {
    return admit_after(self, "release", ledger_release(&watch(self)->buffers, self, kind, memory));
}

yoke_status checker_borrow(device *self, void *memory, size_t bytes) {
    return self->checker ? ledger_borrow(&watch(self)->buffers, self, memory, bytes) : YOKE_OK;
}

yoke_status checker_return(device *self, void *memory) {
    return self->checker ? ledger_release(&watch(self)->buffers, self, MEMORY_DEVICE, memory) : YOKE_OK;
}

static yoke_status checked_connect(device *self, const device *peer, bool *is_offered) {
    TRY(admit(self, "enable peer access"));
    *is_offered = false;
    return self->checker->settings.hides_peers ? YOKE_OK : self->hardware->connect(self, peer, is_offered);
}

/* Those that the operation's latest preparing made ready. */
static uint64_t *ready_variants(const device *self, const device_operation *work) {
    watched *own = watch(self);
    int i = 0;
    while (i + 1 < MOST_PREPARED && own->prepared[i].work && own->prepared[i].work != work)
        i++;
    own->prepared[i].work = work;
    return &own->prepared[i].variants;
}

static yoke_status checked_prepare(device *self, const device_operation *work, void *arguments) {
    TRY(admit(self, "prepare"));
    footprint used = {0};
    work->list_extents(arguments, &used);
    if (used.needs)
        *ready_variants(self, work) = used.prepares;
    return self->hardware->prepare(self, work, arguments);
}

static bool is_overwritten(const memory_extent *read, const memory_extent *other) {
    const uintptr_t start = (uintptr_t)read->start;
    const uintptr_t other_start = (uintptr_t)other->start;
    return !(read->use & WRITES) && other->use & WRITES && other->start &&
           range_length(range_overlap((range){start, start + read->bytes},
                                      (range){other_start, other_start + other->bytes})) > 0;
}

static yoke_status inspect_footprint(device *self, const device_operation *work, const footprint *used) {
    if (used->needs && used->needs & ~*ready_variants(self, work))
        return DEVICE_FAIL(self, work->name, "it was not prepared");
    for (const memory_extent *each = used->extents; each < used->extents + used->count; each++) {
        if (!each->start)
            continue;
        ledger *buffers = &watch(each->owner ? each->owner : self)->buffers;
        if (!ledger_contains(buffers, each->use & IS_PINNED ? MEMORY_HOST : MEMORY_DEVICE, each->start,
                             each->bytes))
            return DEVICE_FAIL(self, work->name,
                               "a pointer is not within the partition's own buffers, for all of its %" PRIu64
                               " bytes",
                               each->bytes);
        for (int i = 0; i < used->count; i++)
            if (is_overwritten(each, &used->extents[i]))
                return DEVICE_FAIL(self, work->name, "it writes over its own input");
    }
    return YOKE_OK;
}

/* Real queues cannot be reordered, but they can be held up at random, for 1 to 256 microseconds. */
static yoke_status enqueue(device *self, queue_id queue, const device_operation *work,
                           const void *arguments) {
    if (self->checker->recording)
        return tape_submit(self->checker->recording, self, queue, work, arguments);
    if (is_deferred(self))
        return deferral_submit(&self->checker->deferred, self, queue, work, arguments);
    const uint64_t state = random_at(self->checker->settings.seed, (uint64_t)self->partition);
    const uint64_t draw = random_at(state, watch(self)->draws++);
    if (draw % 4 == 0)
        TRY(self->hardware->submit(self, queue, &stall_operation, &(unsigned){1U << draw / 4 % 9}));
    return self->hardware->submit(self, queue, work, arguments);
}

static yoke_status flip_bit(device *self, queue_id queue, void *byte) {
    unsigned char value = 0;
    TRY(enqueue(self, queue, &copy_operation, &(copy_arguments){COPY_TO_HOST, &value, byte, 1, NULL}));
    TRY(self->calls->drain(self, queue));
    return enqueue(self, queue, &set_operation, &(set_arguments){byte, value ^ 1, 1});
}

/* An operation cannot be kept from storing into a peer, but what it stored can be wiped. */
static yoke_status drop_stores(device *self, queue_id queue, const footprint *used) {
    for (const memory_extent *each = used->extents; each < used->extents + used->count; each++)
        if (fault_drops_store(&self->checker->settings, &watch(self)->faults, self, each))
            TRY(enqueue(self, queue, &set_operation, &(set_arguments){(void *)each->start, 0, each->bytes}));
    return YOKE_OK;
}

static yoke_status checked_submit(device *self, queue_id queue, const device_operation *work,
                                  const void *arguments) {
    TRY(admit(self, work->name));
    footprint used = {0};
    work->list_extents(arguments, &used);
    TRY(inspect_footprint(self, work, &used));
    const checker_settings *settings = &self->checker->settings;
    fault_note_work(settings, &watch(self)->faults, self);
    const copy_arguments *copy = work == &copy_operation ? arguments : NULL;
    if (copy && fault_drops(settings, &watch(self)->faults, self, copy))
        return YOKE_OK;
    if (copy && copy->route == COPY_FROM_PEER && copy->peer != self && settings->corrupts_peers)
        return enqueue(self, queue, &set_operation, &(set_arguments){copy->target, 0, copy->bytes});
    void *spoiled = fault_spoiled_byte(settings, self, &used);
    if (spoiled)
        TRY(flip_bit(self, queue, spoiled));
    TRY(enqueue(self, queue, work, arguments));
    return drop_stores(self, queue, &used);
}

static yoke_status checked_record(device *self, queue_id queue, event_id event) {
    TRY(admit(self, "record an event"));
    if (self->checker->recording)
        return tape_record(self->checker->recording, self, queue, event);
    if (!is_deferred(self))
        return self->hardware->record(self, queue, event);
    deferral_record(&self->checker->deferred, self, queue, event);
    return YOKE_OK;
}

static yoke_status checked_wait(device *self, queue_id queue, const device *owner, event_id event) {
    TRY(admit(self, "wait for an event"));
    if (self->checker->settings.drops_wait[event])
        return YOKE_OK;
    if (self->checker->recording)
        return tape_wait(self->checker->recording, self, queue, owner, event);
    return is_deferred(self) ? deferral_wait(&self->checker->deferred, self, queue, owner, event)
                             : self->hardware->wait(self, queue, owner, event);
}

static yoke_status checked_await(device *self, event_id event) {
    TRY(admit(self, "wait for an event"));
    return is_deferred(self) ? deferral_await(&self->checker->deferred, self, event)
                             : self->hardware->await(self, event);
}

static yoke_status checked_drain(device *self, queue_id queue) {
    if (self->checker->recording)
        return DEVICE_FAIL(self, "wait for a queue", "it is being recorded");
    const yoke_status drained = is_deferred(self) ? deferral_drain(&self->checker->deferred, self, queue)
                                                  : self->hardware->drain(self, queue);
    fault_dawdle(&self->checker->settings, &watch(self)->faults);
    return admit_after(self, "wait for a queue", drained);
}

static yoke_status checked_begin(device *lead) {
    TRY(admit(lead, "record a schedule"));
    return is_deferred(lead) ? tape_create(lead, &lead->checker->recording)
                             : lead->hardware->recordings->begin(lead);
}

static yoke_status checked_end(device *lead, void **recording, bool *is_refused) {
    *recording = lead->checker->recording;
    lead->checker->recording = NULL;
    return admit_after(lead, "record a schedule",
                       is_deferred(lead) ? YOKE_OK
                                         : lead->hardware->recordings->end(lead, recording, is_refused));
}

static yoke_status checked_replay(device *lead, void *recording) {
    TRY(admit(lead, "run a schedule"));
    return is_deferred(lead) ? tape_replay(recording, lead, &lead->checker->deferred)
                             : lead->hardware->recordings->replay(lead, recording);
}

static void checked_discard(device *lead, void *recording) {
    if (is_deferred(lead))
        tape_destroy(recording);
    else
        lead->hardware->recordings->discard(lead, recording);
}

/* It counts as no call, since how often it is made depends on the clock. */
static yoke_status checked_poll(device *self, queue_id queue, bool *is_idle) {
    if (is_deferred(self))
        TRY(deferral_drain(&self->checker->deferred, self, queue));
    return self->hardware->poll(self, queue, is_idle);
}

void checker_spoil_signals(const checker *check, resident_launch *launch) {
    fault_aim_at_signals(&check->settings, launch);
}

const backend *checking_backend(void) {
    static const recording_calls recordings = {checked_begin, checked_end, checked_replay, checked_discard};
    static const backend calls = {
        .open = checked_open,
        .close = checked_close,
        .bind = checked_bind,
        .unbind = checked_unbind,
        .is_bound = checked_is_bound,
        .free_memory = checked_free_memory,
        .allocate = checked_allocate,
        .release = checked_release,
        .connect = checked_connect,
        .prepare = checked_prepare,
        .submit = checked_submit,
        .record = checked_record,
        .wait = checked_wait,
        .await = checked_await,
        .drain = checked_drain,
        .poll = checked_poll,
        .recordings = &recordings,
    };
    return &calls;
}
