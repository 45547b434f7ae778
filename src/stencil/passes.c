#include "stencil/passes.h"

#include "array/halos.h"

/* The taps that a core sums in a fraction of a second. */
#define SLICE_TAPS GIB

static stencil_arguments arguments_for(const passes *run, int p, range planes) {
    return (stencil_arguments){.pattern = &run->pattern,
                               .taps = run->taps[p],
                               .source = run->array->slabs[p].cells,
                               .forcing = run->forcing ? run->forcing->slabs[p].cells : NULL,
                               .target = run->spares[p].cells,
                               .origin = (int64_t)array_rows(run->array, p).begin,
                               .planes = planes,
                               .steps = run->steps,
                               .lengths = run->prepared,
                               .is_brief = run->is_brief};
}

static yoke_status propose_depth(partition *part, void *context) {
    passes *run = context;
    stencil_arguments wish = {&run->pattern, .steps = run->depth};
    TRY(prepare_stencil(&part->device, &wish));
    run->figures[part->index] = (uint64_t)wish.steps;
    return YOKE_OK;
}

yoke_status passes_limit_depth(passes *run) {
    TRY(team_run(run->array->team, propose_depth, run));
    TRY(team_gather(run->array->team, run->figures, sizeof *run->figures));
    for (int p = 0; p < run->array->team->size; p++)
        run->depth = (int)min_u64((uint64_t)run->depth, run->figures[p]);
    return YOKE_OK;
}

static halo_reach reach_of(const passes *run) {
    const stencil_frame *frame = &run->pattern.frame;
    return (halo_reach){(uint64_t)(run->depth * frame->before[AXIS_Z]),
                        (uint64_t)(run->depth * frame->after[AXIS_Z]), !has_border(frame, AXIS_Z)};
}

static yoke_status set_up_partition(partition *part, void *context) {
    passes *run = context;
    device *self = &part->device;
    const int p = part->index;
    const size_t tap_bytes = (size_t)run->pattern.frame.tap_count * sizeof(stencil_tap);
    part->share = array_rows(run->array, p);
    TRY(slab_allocate(run->array, part, run->halo, &run->spare_pools[p], &run->spares[p]));
    TRY(pool_allocate(&run->tap_pools[p], self, MEMORY_DEVICE, tap_bytes, &run->taps[p]));
    return device_write(self, run->taps[p], run->pattern.taps, tap_bytes);
}

static yoke_status prepare_partition(partition *part, void *run) {
    stencil_arguments work = arguments_for(run, part->index, part->share);
    return range_length(part->share) > 0 ? prepare_stencil(&part->device, &work) : YOKE_OK;
}

yoke_status passes_prepare(passes *run, uint64_t lengths) {
    run->prepared |= lengths;
    return team_run(run->array->team, prepare_partition, run);
}

static uint64_t count_slices(const passes *run) {
    const yoke_team *team = run->array->team;
    const uint64_t cell_work = (uint64_t)run->depth * (uint64_t)(run->pattern.frame.tap_count + 1);
    uint64_t slices = 0;
    for (int p = team->first; p < team->end; p++) {
        const device *self = &team->parts[p].device;
        const uint64_t work = multiply_capped(range_length(array_elements(run->array, p)), cell_work);
        const uint64_t most = (uint64_t)self->threads * team_piece(team, SLICE_TAPS / KIB) * KIB;
        if (self->hardware->is_synchronous)
            slices = max_u64(slices, min_u64(divide_up(work, most), range_length(array_rows(run->array, p))));
    }
    return slices;
}

static uint64_t halo_growth(const yoke_array *array, int p, uint64_t halo) {
    return array ? subtract_capped(slab_bytes(array, p, halo), slab_bytes(array, p, array->slabs[p].halo))
                 : 0;
}

yoke_status passes_set_up(passes *run) {
    yoke_array *array = run->array;
    yoke_team *team = array->team;
    const halo_reach reach = reach_of(run);
    run->halo = team->size > 1 || reach.wraps ? max_u64(reach.before, reach.after) : 0;
    run->slices = count_slices(run);

    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = slab_bytes(array, p, run->halo) + halo_growth(array, p, run->halo) +
                   halo_growth(run->forcing, p, run->halo);
    TRY(team_require_memory(team, bytes, "the stencil's second copy"));
    /* Slabs move before the second copy exists, into the room that it will take. */
    TRY(array_reserve_halo(array, run->halo));
    if (run->forcing) {
        TRY(array_reserve_halo(run->forcing, run->halo));
        TRY(halos_fill(run->forcing, reach));
    }
    TRY(team_run(team, set_up_partition, run));
    run->incoming.queue = run->outgoing.queue = QUEUE_BORDER;
    TRY(halos_plan(array, array->slabs, reach, &run->incoming));
    return halos_plan(array, run->spares, reach, &run->outgoing);
}

yoke_status passes_start(passes *run) {
    return exchange_start(run->array->team, &run->incoming);
}

static yoke_status submit_planes(const passes *run, partition *part, queue_id queue, range planes) {
    const stencil_arguments work = arguments_for(run, part->index, planes);
    return range_length(planes) > 0 ? submit_stencil(&part->device, queue, &work) : YOKE_OK;
}

/* The planes that neither need a halo nor go into one. */
static range interior_of(const passes *run, range own) {
    const bool has_ends = has_border(&run->pattern.frame, AXIS_Z);
    const uint64_t low = has_ends && own.begin == 0 ? 0 : own.begin + run->halo;
    const uint64_t high =
        has_ends && own.end == run->array->spec.shape[0] ? own.end : subtract_capped(own.end, run->halo);
    return low < high ? (range){low, high} : (range){own.end, own.end};
}

static yoke_status submit_slice(const passes *run, partition *part, range planes) {
    const range slice = range_share(range_length(planes), max_u64(run->slices, 1), run->slice);
    return submit_planes(run, part, QUEUE_MAIN,
                         (range){planes.begin + slice.begin, planes.begin + slice.end});
}

static yoke_status run_slice(partition *part, void *context) {
    const passes *run = context;
    TRY(device_wait(&part->device, QUEUE_MAIN, &part->device, EVENT_BORDER));
    return submit_slice(run, part, interior_of(run, part->share));
}

yoke_status passes_run_slice(passes *run, int steps, uint64_t slice) {
    run->steps = steps;
    run->slice = slice;
    return team_run(run->array->team, run_slice, run);
}

static yoke_status queue_pass(partition *part, void *context) {
    passes *run = context;
    device *self = &part->device;
    const range own = part->share;
    if (run->halo == 0)
        return submit_slice(run, part, own);
    const range interior = interior_of(run, own);
    TRY(exchange_settle(part, &run->incoming));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){own.begin, interior.begin}));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){interior.end, own.end}));
    TRY(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    TRY(submit_slice(run, part, interior));
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    return exchange_offer(part, &run->outgoing);
}

yoke_status passes_queue(passes *run, int steps) {
    yoke_team *team = run->array->team;
    run->steps = steps;
    run->slice = 0;
    TRY(team_run(team, queue_pass, run));
    /* Ranks that trade no halos still meet, or one's failure would wait for the others' last step. */
    TRY(run->halo > 0 ? exchange_take(team, &run->outgoing) : ranks_meet(team->ranks, &team->error));
    for (int p = team->first; p < team->end; p++)
        slab_swap(run->array, p, &run->spares[p], &run->spare_pools[p]);
    const exchange done = run->outgoing;
    run->outgoing = run->incoming;
    run->incoming = done;
    return YOKE_OK;
}

static yoke_status find_residual(partition *part, void *context) {
    passes *run = context;
    const int p = part->index;
    const residual_arguments work = {run->spares[p].cells, run->array->slabs[p].cells,
                                     range_length(array_elements(run->array, p)), run->pattern.dtype,
                                     part->sums};
    TRY(device_zero(&part->device, work.greatest, sizeof *work.greatest));
    TRY(submit_residual(&part->device, QUEUE_MAIN, &work));
    TRY(device_read(&part->device, &run->figures[p], work.greatest, sizeof *work.greatest));
    return partition_finish(part, NULL);
}

yoke_status passes_residual(passes *run, double *residual) {
    TRY(team_run(run->array->team, find_residual, run));
    TRY(team_gather(run->array->team, run->figures, sizeof *run->figures));
    uint64_t greatest = 0;
    for (int p = 0; p < run->array->team->size; p++)
        greatest = max_u64(greatest, run->figures[p]);
    memcpy(residual, &greatest, sizeof *residual);
    return YOKE_OK;
}

void passes_release(passes *run) {
    team_release(run->array->team, run->spare_pools);
    team_release(run->array->team, run->tap_pools);
    exchange_free(&run->incoming);
    exchange_free(&run->outgoing);
}
