/* A user's callback on every partition. */
#include "array/for_each.h"

#include "array/halos.h"
#include "base/abi.h"
#include "device/traced/tracer.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct call_arguments {
    const user_work *work;
    const partition *part;
    bool is_whole; /* else the slabs show only `rows` */
    range rows;
} call_arguments;

static yoke_slab narrowed(yoke_slab whole, range rows) {
    const uint64_t skipped = (rows.begin - whole.first_row) * whole.row_cells;
    whole.cells = (char *)whole.cells + skipped * dtype_size(whole.dtype);
    whole.offset += skipped;
    whole.first_row = rows.begin;
    whole.rows = range_length(rows);
    whole.count = whole.rows * whole.row_cells;
    return whole;
}

static bool has_work(const yoke_work *work, int p) {
    bool has_rows = work->array_count == 0;
    for (size_t i = 0; i < work->array_count; i++)
        has_rows |= range_length(array_rows(work->arrays[i], p)) > 0;
    return has_rows;
}

static yoke_status call_with(const call_arguments *call, struct CUstream_st *stream,
                             const yoke_slab *const slabs[], yoke_error *error) {
    const partition *part = call->part;
    const device *self = &part->device;
    const bool is_gpu = self->ordinal != CPU_ORDINAL;
    int (*last_error)(void) = is_gpu ? call->work->last_error : NULL;
    const yoke_part given = {.size = sizeof given,
                             .index = part->index,
                             .partitions = part->team->size,
                             .device = is_gpu ? device_real_ordinal(self) : YOKE_CPU,
                             .threads = self->threads,
                             .stream = stream,
                             .counter = is_gpu ? part->sums : NULL,
                             .slabs = slabs};
    if (last_error)
        last_error(); /* what the thread left there earlier is not this callback's */
    const yoke_status status = call->work->given.callback(call->work->given.context, &given, error);
    const int unchecked = last_error ? last_error() : 0;
    return status == YOKE_OK && unchecked ? self->hardware->explain_unchecked(unchecked, error) : status;
}

static yoke_status call_back(const call_arguments *call, struct CUstream_st *stream, yoke_error *error) {
    const size_t count = call->work->given.array_count;
    /* The callback gets pointers to the slabs, so that yoke_slab can grow. */
    const size_t bytes = (count + 1) * (sizeof(yoke_slab) + sizeof(void *));
    yoke_slab *slabs = malloc(bytes);
    if (!slabs)
        return FAIL_HOST_MEMORY(error, bytes);
    const yoke_slab **pointers = (const yoke_slab **)(slabs + count);
    for (size_t i = 0; i < count; i++) {
        slabs[i] = array_describe_slab(call->work->given.arrays[i], call->part->index);
        slabs[i] = call->is_whole ? slabs[i] : narrowed(slabs[i], call->rows);
        pointers[i] = &slabs[i];
    }
    const yoke_status status = call_with(call, stream, pointers, error);
    free(slabs);
    return status;
}

static yoke_status blame(device *self, const user_work *work, yoke_status status, const yoke_error *error) {
    if (status != YOKE_OK)
        device_set_error(self, status, work->given.name, "%.*s", (int)sizeof error->message,
                         error->message[0] ? error->message : "it failed, and gave no message");
    return status;
}

yoke_status user_work_read(user_work *read, const yoke_team *team, const yoke_work *given,
                           yoke_error *error) {
    yoke_work *work = &read->given;
    TRY(abi_read(work, sizeof *work, given, error));
    work->name = work->name ? work->name : "callback";
    if (!work->callback)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the work has no callback");
    for (size_t i = 0; i < work->array_count; i++) {
        if (!work->arrays || !work->arrays[i])
            return FAIL(error, YOKE_BAD_ARGUMENT, "array %zu of the work is NULL", i);
        if (work->arrays[i]->team != team)
            return FAIL(error, YOKE_BAD_ARGUMENT, "array %zu of the work belongs to another team", i);
    }
    return YOKE_OK;
}

/* ---- In a schedule ---- */

static yoke_status call_on_gpu(device *self, const char *name, struct CUstream_st *stream,
                               const void *arguments) {
    (void)name;
    const call_arguments *call = arguments;
    yoke_error error = {YOKE_OK, ""};
    return blame(self, call->work, call_back(call, stream, &error), &error);
}

static yoke_status call_on_cpu(device *self, const void *arguments) {
    return call_on_gpu(self, NULL, NULL, arguments);
}

/* Nothing says what a callback reads and writes. */
static void list_unknown(const void *arguments, footprint *used) {
    (void)arguments, (void)used;
}

static void annotate_call(const void *arguments, yoke_span *span) {
    span->name = ((const call_arguments *)arguments)->work->given.name;
}

yoke_status user_work_submit(const user_work *work, partition *part, const range *rows) {
    static const gpu_code on_gpu = {call_on_gpu};
    static const device_operation callback = {sizeof(call_arguments), &on_gpu,     "callback",
                                              list_unknown,           call_on_cpu, annotate_call};
    if (rows ? range_length(*rows) == 0 : !has_work(&work->given, part->index))
        return YOKE_OK;
    return device_submit(&part->device, QUEUE_MAIN, &callback,
                         &(call_arguments){work, part, !rows, rows ? *rows : (range){0, 0}});
}

/* ---- At once ---- */

typedef struct callback_job {
    user_work work;
    atomic_bool has_failed[MAX_PARTITIONS];
} callback_job;

/* Only higher partitions give way, so that the error that is reported does not depend on timing. */
static bool follows_failure(callback_job *job, int p) {
    for (int lower = 0; lower < p; lower++)
        if (atomic_load(&job->has_failed[lower]))
            return true;
    return false;
}

static yoke_status finish(device *self) {
    TRY(device_drain(self, QUEUE_MAIN));
    return self->hardware->drain_default_queue(self);
}

static yoke_status serve(partition *part, void *context) {
    callback_job *job = context;
    const yoke_work *work = &job->work.given;
    device *self = &part->device;
    part->share = work->array_count ? array_rows(work->arrays[0], part->index) : (range){0, 0};
    part->seconds = 0;
    if (!has_work(work, part->index) || follows_failure(job, part->index))
        return YOKE_OK;
    const double started = host_seconds();
    yoke_error error = {YOKE_OK, ""};
    struct lap *begun = tracer_begin_work(self, work->name);
    const yoke_status status = call_back(&(call_arguments){&job->work, part, true}, self->stream, &error);
    tracer_end_work(self, begun);
    atomic_store(&job->has_failed[part->index], status != YOKE_OK);
    /* A kernel's fault comes first: it ends the team, and may be why the callback failed. */
    const yoke_status finished = finish(self);
    part->seconds = host_seconds() - started;
    tracer_note(self, work->name, started);
    TRY(finished);
    return blame(self, &job->work, status, &error);
}

static yoke_status run(yoke_team *team, callback_job *job, const yoke_work *work) {
    TRY(user_work_read(&job->work, team, work, &team->error));
    for (size_t i = 0; i < job->work.given.array_count; i++)
        TRY(array_restore_halo(job->work.given.arrays[i]));
    const yoke_status status = team_run(team, serve, job);
    double slowest = 0;
    if (status == YOKE_OK)
        return team_stop_clock(team, &slowest);
    /* A lower partition's lesser error must not hide that the team has ended. */
    if (team->failure.status != YOKE_OK)
        team->error = team->failure;
    return team->error.status;
}

yoke_status yoke_for_each_with(yoke_team *team, const yoke_work *work, int (*last_error)(void),
                               yoke_error *error) {
    REQUIRE(team, error);
    REQUIRE(work, error);
    callback_job job = {.work.last_error = last_error};
    return team_conclude(team, run(team, &job, work), error);
}
