/* The stencil task.
 *
 * Each partition has two copies of its slab, swapped after every pass, and a pass fuses several steps,
 * so halos are that many steps deep. The border queue computes the planes that neighbours need and
 * exchanges them while the main queue computes the interior. The host only queues work. */
#include "core/abi.h"
#include "core/host.h"
#include "tasks/stencil_weights.h"
#include "team/exchange.h"
#include "verify/verify.h"

#include <inttypes.h>
#include <stdlib.h>

enum { DEEPEST_PASS = 64 };

/* A plain kernel does this many cell updates in less time than it takes to load a compiler. */
#define BRIEF_UPDATES ((uint64_t)1 << 26)
/* The host waits for the devices about this often, to report progress. */
static const double report_seconds = 0.05;

typedef struct stencil_job {
    yoke_array *array;
    yoke_stencil_options options;
    stencil_pattern pattern;
    bool is_brief;
    int depths[MAX_PARTITIONS]; /* that each device proposes */
    int depth;
    uint64_t halo;

    slab spares[MAX_PARTITIONS]; /* the next pass's targets */
    pool spare_pools[MAX_PARTITIONS];
    stencil_tap *taps[MAX_PARTITIONS];
    pool tap_pools[MAX_PARTITIONS];

    int pass_steps;
    bool is_last_pass;
    exchange incoming, outgoing; /* of the halos of this pass's source, and of its target */
} stencil_job;

static void swap_copies(stencil_job *job, int p) {
    const slab cells = job->array->slabs[p];
    pool buffers = job->array->pools[p];
    job->array->slabs[p] = job->spares[p];
    job->array->pools[p] = job->spare_pools[p];
    job->spares[p] = cells;
    job->spare_pools[p] = buffers;
}

static step step_for(const stencil_job *job, int p, range planes, int steps) {
    return (step){STEP_STENCIL,
                  .stencil = {&job->pattern, job->taps[p], job->array->slabs[p].cells, job->spares[p].cells,
                              (int64_t)array_rows(job->array, p).begin, planes, steps, job->is_brief}};
}

static yoke_status propose_depth(partition *part, void *context) {
    stencil_job *job = context;
    job->depths[part->index] = job->depth;
    return part->device.calls->stencil_depth(&part->device, &job->pattern, &job->depths[part->index]);
}

static yoke_status choose_depth(stencil_job *job) {
    yoke_team *team = job->array->team;
    const yoke_stencil_options *options = &job->options;
    const stencil_frame *frame = &job->pattern.frame;
    const uint64_t cells = job->array->spec.shape[0] * job->array->row_cells;
    job->is_brief = !options->fuse && multiply_capped(cells, options->steps) < BRIEF_UPDATES;
    const uint64_t cap = options->fuse ? (uint64_t)options->fuse : DEEPEST_PASS;
    job->depth = job->is_brief ? 1 : (int)min_u64(min_u64(cap, DEEPEST_PASS), max_u64(options->steps, 1));
    if (!job->is_brief)
        TRY(team_run(team, propose_depth, job));
    for (int p = 0; p < team->size && !job->is_brief; p++)
        job->depth = job->depths[p] < job->depth ? job->depths[p] : job->depth;
    const uint64_t reach = max_u64((uint64_t)frame->before[AXIS_Z], (uint64_t)frame->after[AXIS_Z]);
    job->halo = team->size > 1 ? (uint64_t)job->depth * reach : 0;
    return YOKE_OK;
}

static yoke_status set_up(partition *part, void *context) {
    stencil_job *job = context;
    device *self = &part->device;
    const int p = part->index;
    yoke_array *array = job->array;
    part->share = array_rows(array, p);
    TRY(slab_allocate(array, part, job->halo, &job->spare_pools[p], &job->spares[p]));
    if (array->slabs[p].halo < job->halo) {
        /* Move into the new copy and replace the old one, so that there are never three. */
        TRY(device_copy(self, QUEUE_MAIN, COPY_WITHIN, job->spares[p].cells, array->slabs[p].cells,
                        range_length(array_span(array, p))));
        TRY(device_drain(self, QUEUE_MAIN));
        swap_copies(job, p);
        TRY(pool_release(&job->spare_pools[p]));
        TRY(slab_allocate(array, part, job->halo, &job->spare_pools[p], &job->spares[p]));
    }
    const size_t tap_bytes = (size_t)job->pattern.tap_count * sizeof(stencil_tap);
    TRY(pool_allocate(&job->tap_pools[p], self, MEMORY_DEVICE, tap_bytes, &job->taps[p]));
    TRY(device_write(self, job->taps[p], job->pattern.taps, tap_bytes));

    const int pass_steps[] = {job->depth, (int)(job->options.steps % (uint64_t)job->depth)};
    for (size_t i = 0; i < COUNT_OF(pass_steps) && pass_steps[i] > 0 && range_length(part->share) > 0; i++) {
        const step work = step_for(job, p, part->share, pass_steps[i]);
        TRY(self->calls->prepare(self, &work));
    }
    return YOKE_OK;
}

/* A halo may span several thin slabs, so every pair of partitions is considered. */
static yoke_status plan_halos(const stencil_job *job, const slab copies[], exchange *plan) {
    const yoke_array *array = job->array;
    const stencil_frame *frame = &job->pattern.frame;
    const int64_t row_bytes = (int64_t)array->row_bytes;
    plan->queue = QUEUE_BORDER;
    for (int to = 0; to < array->team->size; to++) {
        const range own = array_rows(array, to);
        const range read = {
            subtract_capped(own.begin, (uint64_t)job->depth * (uint64_t)frame->before[AXIS_Z]),
            own.end + (uint64_t)job->depth * (uint64_t)frame->after[AXIS_Z]};
        for (int from = 0; from < array->team->size && range_length(own) > 0; from++) {
            const range theirs = array_rows(array, from);
            const range rows = range_overlap(read, theirs);
            if (from == to || range_length(rows) == 0)
                continue;
            TRY(exchange_add(
                array->team, plan,
                (transfer){.from = from,
                           .to = to,
                           .source = copies[from].cells + (int64_t)(rows.begin - theirs.begin) * row_bytes,
                           .target = copies[to].cells + (int64_t)(rows.begin - own.begin) * row_bytes,
                           .bytes = range_length(rows) * array->row_bytes}));
        }
    }
    return YOKE_OK;
}

static yoke_status submit_planes(const stencil_job *job, partition *part, queue_id queue, range planes) {
    const step work = step_for(job, part->index, planes, job->pass_steps);
    return range_length(planes) > 0 ? device_submit(&part->device, queue, &work) : YOKE_OK;
}

static yoke_status queue_pass(partition *part, void *context) {
    stencil_job *job = context;
    device *self = &part->device;
    const range own = part->share;
    if (job->halo == 0)
        return submit_planes(job, part, QUEUE_MAIN, own);

    const uint64_t low = own.begin == 0 ? 0 : own.begin + job->halo;
    const uint64_t high =
        own.end == job->array->spec.shape[0] ? own.end : subtract_capped(own.end, job->halo);
    const range interior = low < high ? (range){low, high} : (range){own.end, own.end};
    TRY(exchange_settle(part, &job->incoming));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    TRY(submit_planes(job, part, QUEUE_BORDER, (range){own.begin, interior.begin}));
    TRY(submit_planes(job, part, QUEUE_BORDER, (range){interior.end, own.end}));
    TRY(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    TRY(submit_planes(job, part, QUEUE_MAIN, interior));
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    return job->is_last_pass ? YOKE_OK : exchange_offer(part, &job->outgoing);
}

static yoke_status run_pass(stencil_job *job) {
    yoke_team *team = job->array->team;
    TRY(team_run(team, queue_pass, job));
    if (job->halo > 0 && !job->is_last_pass)
        TRY(team_run(team, exchange_take, &job->outgoing));
    for (int p = 0; p < team->size; p++)
        swap_copies(job, p);
    const exchange done = job->outgoing;
    job->outgoing = job->incoming;
    job->incoming = done;
    return YOKE_OK;
}

static yoke_status run_passes(stencil_job *job) {
    yoke_team *team = job->array->team;
    const uint64_t steps = job->options.steps;
    team_start_clock(team);
    if (steps > 0) {
        TRY(team_run(team, exchange_offer, &job->incoming));
        TRY(team_run(team, exchange_take, &job->incoming));
    }
    uint64_t done = 0;
    uint64_t batch = 8;
    do {
        const double started = host_seconds();
        for (uint64_t pass = 0; pass < batch && done < steps; pass++) {
            job->pass_steps = (int)min_u64((uint64_t)job->depth, steps - done);
            done += (uint64_t)job->pass_steps;
            job->is_last_pass = done == steps;
            TRY(run_pass(job));
        }
        TRY(team_run(team, partition_finish, NULL));
        TRY(team_progress(team, "stepping", done, steps));
        batch = host_seconds() - started < report_seconds ? 2 * batch : divide_up(batch, 2);
    } while (done < steps);
    return YOKE_OK;
}

static yoke_status compute(stencil_job *job, yoke_stencil_result *result) {
    yoke_array *array = job->array;
    yoke_team *team = array->team;
    const double started = host_seconds();
    TRY(choose_depth(job));
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] =
            slab_bytes(array, p, job->halo) +
            subtract_capped(slab_bytes(array, p, job->halo), slab_bytes(array, p, array->slabs[p].halo));
    TRY(team_require_memory(team, bytes, "the stencil's second copy"));
    TRY(team_run(team, set_up, job));
    TRY(plan_halos(job, array->slabs, &job->incoming));
    TRY(plan_halos(job, job->spares, &job->outgoing));
    result->setup_seconds = host_seconds() - started;

    TRY(run_passes(job));
    result->compute_seconds = team_slowest_seconds(team);
    result->steps = job->options.steps;
    result->steps_per_pass = (uint64_t)job->depth;

    array_sums sums;
    TRY(array_checksum(array, true, &sums));
    result->checksum = sums.checksum;
    result->non_finite = sums.non_finite;
    if (sums.non_finite > 0)
        team_notice(team, "%" PRIu64 " cells of the result are NaN or infinite", sums.non_finite);
    return YOKE_OK;
}

/* `copies` has room for the array twice. */
static yoke_status compute_and_verify(stencil_job *job, yoke_stencil_result *result, char *copies) {
    yoke_array *array = job->array;
    yoke_team *team = array->team;
    char *expected = copies;
    char *other = copies + array_bytes(array);
    TRY(array_gather(array, expected));
    TRY(compute(job, result));
    for (uint64_t done = 0; done < result->steps; done++) {
        reference_step(&job->pattern, expected, other);
        char *next = other;
        other = expected;
        expected = next;
        TRY(team_progress(team, "verifying", done + 1, result->steps));
    }
    TRY(array_gather(array, other));
    return verify_cells(&array->spec, expected, other, &team->error);
}

static yoke_status run(stencil_job *job, yoke_stencil_result *result) {
    yoke_error *error = &job->array->team->error;
    if (job->options.fuse < 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "fuse is 0 or more, not %d", job->options.fuse);
    TRY(stencil_pattern_make(&job->pattern, job->array, &job->options));
    if (!job->options.verify)
        return compute(job, result);
    char *copies = NULL;
    TRY(host_allocate(&copies, array_bytes(job->array), 2, "verifying the stencil", error));
    const yoke_status status = compute_and_verify(job, result, copies);
    free(copies);
    return status;
}

yoke_status yoke_stencil(yoke_array *array, const yoke_stencil_options *options, yoke_stencil_result *result,
                         yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(options, error);
    stencil_job job = {.array = array};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    yoke_stencil_result ours = {0};
    const yoke_status status = run(&job, &ours);
    team_release(array->team, job.spare_pools);
    team_release(array->team, job.tap_pools);
    free(job.incoming.transfers);
    free(job.outgoing.transfers);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(array->team, status, error);
}
