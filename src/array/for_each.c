/* A user's callback on every partition. */
#include "array/halos.h"
#include "base/abi.h"
#include "device/traced/tracer.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct callback_job {
    yoke_work work;
    int (*last_error)(void);
    yoke_slab *slabs;           /* `array_count` for each partition */
    const yoke_slab **pointers; /* to them, so that yoke_slab can grow */
    atomic_bool has_failed[MAX_PARTITIONS];
} callback_job;

static yoke_slab slab_of(const yoke_array *array, int p) {
    const range rows = array_rows(array, p);
    const range cells = array_elements(array, p);
    const bool is_empty = range_length(rows) == 0;
    return (yoke_slab){.size = sizeof(yoke_slab),
                       .cells = is_empty ? NULL : array->slabs[p].cells,
                       .offset = cells.begin,
                       .count = range_length(cells),
                       .first_row = rows.begin,
                       .rows = range_length(rows),
                       .row_cells = array->row_cells,
                       .halo = is_empty ? 0 : array->spec.halo,
                       .dtype = array->spec.dtype};
}

/* Returns whether the partition has anything to be called for. */
static bool describe_slabs(callback_job *job, int p) {
    const size_t count = job->work.array_count;
    bool has_work = count == 0;
    for (size_t i = 0, at = (size_t)p * count; i < count; i++, at++) {
        job->slabs[at] = slab_of(job->work.arrays[i], p);
        job->pointers[at] = &job->slabs[at];
        has_work |= job->slabs[at].rows > 0;
    }
    return has_work;
}

/* Only higher partitions give way, so that the error that is reported does not depend on timing. */
static bool follows_failure(callback_job *job, int p) {
    for (int lower = 0; lower < p; lower++)
        if (atomic_load(&job->has_failed[lower]))
            return true;
    return false;
}

static yoke_status call(partition *part, const callback_job *job, yoke_error *error) {
    const device *self = &part->device;
    const bool is_gpu = self->ordinal != CPU_ORDINAL;
    const bool sees_errors = is_gpu && job->last_error;
    const yoke_part given = {.size = sizeof given,
                             .index = part->index,
                             .partitions = part->team->size,
                             .device = is_gpu ? self->ordinal : YOKE_CPU,
                             .threads = self->threads,
                             .stream = self->stream,
                             .counter = is_gpu ? part->sums : NULL,
                             .slabs = job->pointers + (size_t)part->index * job->work.array_count};
    if (sees_errors)
        job->last_error(); /* what the thread left there earlier is not this callback's */
    const yoke_status status = job->work.callback(job->work.context, &given, error);
    const int unchecked = sees_errors ? job->last_error() : 0;
    return status == YOKE_OK && unchecked ? self->hardware->explain_unchecked(unchecked, error) : status;
}

static yoke_status finish(device *self) {
    TRY(device_drain(self, QUEUE_MAIN));
    return self->hardware->drain_default_queue(self);
}

static yoke_status serve(partition *part, void *context) {
    callback_job *job = context;
    part->share = job->work.array_count ? array_rows(job->work.arrays[0], part->index) : (range){0, 0};
    part->seconds = 0;
    if (!describe_slabs(job, part->index) || follows_failure(job, part->index))
        return YOKE_OK;
    const double started = host_seconds();
    yoke_error error = {YOKE_OK, ""};
    struct lap *begun = tracer_begin_work(&part->device, job->work.name);
    const yoke_status status = call(part, job, &error);
    tracer_end_work(&part->device, begun);
    atomic_store(&job->has_failed[part->index], status != YOKE_OK);
    /* A kernel's fault comes first: it ends the team, and may be why the callback failed. */
    const yoke_status finished = finish(&part->device);
    part->seconds = host_seconds() - started;
    tracer_note(&part->device, job->work.name, started);
    TRY(finished);
    if (status != YOKE_OK)
        device_set_error(&part->device, status, job->work.name, "%.*s", (int)sizeof error.message,
                         error.message[0] ? error.message : "it failed, and gave no message");
    return status;
}

static yoke_status validate_work(const yoke_team *team, const yoke_work *work, yoke_error *error) {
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

static yoke_status run(yoke_team *team, callback_job *job) {
    TRY(validate_work(team, &job->work, &team->error));
    const size_t count = job->work.array_count * (size_t)team->size + 1;
    job->slabs = calloc(count, sizeof *job->slabs);
    job->pointers = (const yoke_slab **)calloc(count, sizeof(void *));
    if (!job->slabs || !job->pointers)
        return FAIL_HOST_MEMORY(&team->error, count * (sizeof *job->slabs + sizeof(void *)));
    for (size_t i = 0; i < job->work.array_count; i++)
        TRY(array_restore_halo(job->work.arrays[i]));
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
    callback_job job = {.last_error = last_error};
    TRY(abi_read(&job.work, sizeof job.work, work, error));
    job.work.name = job.work.name ? job.work.name : "callback";
    const yoke_status status = team_conclude(team, run(team, &job), error);
    free(job.slabs);
    free((void *)job.pointers);
    return status;
}
