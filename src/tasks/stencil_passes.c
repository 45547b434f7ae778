#include "tasks/stencil_passes.h"

#include <stdlib.h>

static step step_for(const passes *run, int p, range planes) {
    return (step){STEP_STENCIL, .stencil = {.pattern = &run->pattern,
                                            .taps = run->taps[p],
                                            .source = run->array->slabs[p].cells,
                                            .forcing = run->forcing ? run->forcing->slabs[p].cells : NULL,
                                            .target = run->spares[p].cells,
                                            .origin = (int64_t)array_rows(run->array, p).begin,
                                            .planes = planes,
                                            .steps = run->steps,
                                            .all_steps = run->all_steps,
                                            .is_brief = run->is_brief}};
}

static yoke_status propose_depth(partition *part, void *context) {
    passes *run = context;
    int depth = run->depth;
    TRY(part->device.calls->stencil_depth(&part->device, &run->pattern, &depth));
    run->figures[part->index] = (uint64_t)depth;
    return YOKE_OK;
}

yoke_status passes_limit_depth(passes *run) {
    TRY(team_run(run->array->team, propose_depth, run));
    for (int p = 0; p < run->array->team->size; p++)
        run->depth = (int)min_u64((uint64_t)run->depth, run->figures[p]);
    return YOKE_OK;
}

/* Adds the transfers that bring partition `to` the planes of `from` as they lie `shift` planes away. */
static yoke_status plan_halo(const passes *run, const slab copies[], int from, int to, int64_t shift,
                             exchange *plan) {
    const yoke_array *array = run->array;
    const stencil_frame *frame = &run->pattern.frame;
    const range own = array_rows(array, to);
    const range theirs = array_rows(array, from);
    const int64_t low = (int64_t)own.begin - run->depth * frame->before[AXIS_Z] - shift;
    const int64_t high = (int64_t)own.end + run->depth * frame->after[AXIS_Z] - shift;
    const range rows =
        range_overlap((range){low > 0 ? (uint64_t)low : 0, high > 0 ? (uint64_t)high : 0}, theirs);
    if ((from == to && shift == 0) || range_length(own) == 0 || range_length(rows) == 0)
        return YOKE_OK;
    const int64_t landing = (int64_t)rows.begin + shift - (int64_t)own.begin;
    return exchange_add(
        array->team, plan,
        (transfer){.from = from,
                   .to = to,
                   .source = copies[from].cells + (rows.begin - theirs.begin) * array->row_bytes,
                   .target = copies[to].cells + landing * (int64_t)array->row_bytes,
                   .bytes = range_length(rows) * array->row_bytes});
}

/* A halo may span several thin slabs, and may wrap around a short array more than once. */
static yoke_status plan_halos(const passes *run, const slab copies[], exchange *plan) {
    const int size = run->array->team->size;
    const int64_t planes = run->pattern.frame.extent[AXIS_Z];
    const int64_t laps =
        has_border(&run->pattern.frame, AXIS_Z) ? 0 : (int64_t)divide_up(run->halo, (uint64_t)planes);
    plan->queue = QUEUE_BORDER;
    for (int to = 0; to < size; to++)
        for (int from = 0; from < size; from++)
            for (int64_t lap = -laps; lap <= laps; lap++)
                TRY(plan_halo(run, copies, from, to, lap * planes, plan));
    return YOKE_OK;
}

static yoke_status share_forcing(passes *run) {
    yoke_team *team = run->array->team;
    TRY(array_reserve_halo(run->forcing, run->halo));
    exchange plan = {0};
    yoke_status status = plan_halos(run, run->forcing->slabs, &plan);
    status = status ? status : team_run(team, exchange_offer, &plan);
    status = status ? status : team_run(team, exchange_take, &plan);
    team_drain(team);
    free(plan.transfers);
    return status;
}

static yoke_status set_up_partition(partition *part, void *context) {
    passes *run = context;
    device *self = &part->device;
    const int p = part->index;
    const size_t tap_bytes = (size_t)run->pattern.frame.tap_count * sizeof(stencil_tap);
    part->share = array_rows(run->array, p);
    TRY(slab_allocate(run->array, part, run->halo, &run->spare_pools[p], &run->spares[p]));
    TRY(pool_allocate(&run->tap_pools[p], self, MEMORY_DEVICE, tap_bytes, &run->taps[p]));
    TRY(device_write(self, run->taps[p], run->pattern.taps, tap_bytes));
    const step work = step_for(run, p, part->share);
    return range_length(part->share) > 0 ? self->calls->prepare(self, &work) : YOKE_OK;
}

static uint64_t halo_growth(const yoke_array *array, int p, uint64_t halo) {
    return array ? subtract_capped(slab_bytes(array, p, halo), slab_bytes(array, p, array->slabs[p].halo))
                 : 0;
}

yoke_status passes_set_up(passes *run, uint64_t all_steps) {
    yoke_array *array = run->array;
    yoke_team *team = array->team;
    const stencil_frame *frame = &run->pattern.frame;
    const uint64_t reach = max_u64((uint64_t)frame->before[AXIS_Z], (uint64_t)frame->after[AXIS_Z]);
    run->halo = team->size > 1 || !has_border(frame, AXIS_Z) ? (uint64_t)run->depth * reach : 0;
    run->all_steps = all_steps;

    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = slab_bytes(array, p, run->halo) + halo_growth(array, p, run->halo) +
                   halo_growth(run->forcing, p, run->halo);
    TRY(team_require_memory(team, bytes, "the stencil's second copy"));
    /* Slabs move before the second copy exists, into the room that it will take. */
    TRY(array_reserve_halo(array, run->halo));
    if (run->forcing)
        TRY(share_forcing(run));
    TRY(team_run(team, set_up_partition, run));
    TRY(plan_halos(run, array->slabs, &run->incoming));
    return plan_halos(run, run->spares, &run->outgoing);
}

yoke_status passes_start(passes *run) {
    TRY(team_run(run->array->team, exchange_offer, &run->incoming));
    return team_run(run->array->team, exchange_take, &run->incoming);
}

static yoke_status submit_planes(const passes *run, partition *part, queue_id queue, range planes) {
    const step work = step_for(run, part->index, planes);
    return range_length(planes) > 0 ? device_submit(&part->device, queue, &work) : YOKE_OK;
}

/* The planes that neither need a halo nor go into one. */
static range interior_of(const passes *run, range own) {
    const bool has_ends = has_border(&run->pattern.frame, AXIS_Z);
    const uint64_t low = has_ends && own.begin == 0 ? 0 : own.begin + run->halo;
    const uint64_t high =
        has_ends && own.end == run->array->spec.shape[0] ? own.end : subtract_capped(own.end, run->halo);
    return low < high ? (range){low, high} : (range){own.end, own.end};
}

static yoke_status queue_pass(partition *part, void *context) {
    passes *run = context;
    device *self = &part->device;
    const range own = part->share;
    if (run->halo == 0)
        return submit_planes(run, part, QUEUE_MAIN, own);
    const range interior = interior_of(run, own);
    TRY(exchange_settle(part, &run->incoming));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){own.begin, interior.begin}));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){interior.end, own.end}));
    TRY(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    TRY(submit_planes(run, part, QUEUE_MAIN, interior));
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    return exchange_offer(part, &run->outgoing);
}

yoke_status passes_queue(passes *run, int steps) {
    yoke_team *team = run->array->team;
    run->steps = steps;
    TRY(team_run(team, queue_pass, run));
    if (run->halo > 0)
        TRY(team_run(team, exchange_take, &run->outgoing));
    for (int p = 0; p < team->size; p++)
        slab_swap(run->array, p, &run->spares[p], &run->spare_pools[p]);
    const exchange done = run->outgoing;
    run->outgoing = run->incoming;
    run->incoming = done;
    return YOKE_OK;
}

static yoke_status find_residual(partition *part, void *context) {
    passes *run = context;
    const int p = part->index;
    const residual_step work = {run->spares[p].cells, run->array->slabs[p].cells,
                                range_length(array_elements(run->array, p)), run->pattern.dtype, part->sums};
    TRY(device_zero(&part->device, work.greatest, sizeof *work.greatest));
    TRY(device_submit(&part->device, QUEUE_MAIN, &(step){STEP_RESIDUAL, .residual = work}));
    TRY(device_read(&part->device, &run->figures[p], work.greatest, sizeof *work.greatest));
    return partition_finish(part, NULL);
}

yoke_status passes_residual(passes *run, double *residual) {
    TRY(team_run(run->array->team, find_residual, run));
    uint64_t greatest = 0;
    for (int p = 0; p < run->array->team->size; p++)
        greatest = max_u64(greatest, run->figures[p]);
    memcpy(residual, &greatest, sizeof *residual);
    return YOKE_OK;
}

void passes_release(passes *run) {
    team_release(run->array->team, run->spare_pools);
    team_release(run->array->team, run->tap_pools);
    free(run->incoming.transfers);
    free(run->outgoing.transfers);
}
