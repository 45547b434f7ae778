#include "stencil/passes.h"

#include "stencil/pattern.h"

#include <stdlib.h>

/* The multiply-adds that a core does in a fraction of a second. */
#define SLICE_WORK GIB
/* The host waits for the devices about this often, to report progress. */
static const double report_seconds = 0.05;

typedef struct second_copy {
    slab slabs[MAX_PARTITIONS]; /* the next pass's targets */
    pool pools[MAX_PARTITIONS];
    const void *previous[MAX_PARTITIONS]; /* the latest pass's sources */
} second_copy;

typedef struct pass_state {
    yoke_team *team;
    uint64_t halo;
    uint64_t prepared; /* a bit for each number of steps that a pass can take so far */
    /* A CPU's pass is cut into slices, between which it can be cancelled. GPUs alone have none. */
    uint64_t slices, slice;
    uint64_t batch, queued; /* passes between two waits, and since the latest */
    double batch_started;
    int steps;
    second_copy spares[MOST_FIELDS];
    pool pools[MAX_PARTITIONS];
    uint64_t *clocks[MAX_PARTITIONS];
    uint64_t figures[MAX_PARTITIONS]; /* each partition's answer in the latest phase */
    exchange incoming, outgoing;      /* of the halos of the next pass's sources, and of its targets */
} pass_state;

static yoke_array *layout_of(const passes *run) {
    return run->fields[0].array;
}

static bool is_written(const pass_field *field, int steps) {
    return !field->is_constant && !(field->follows && steps == 1);
}

typedef struct depth_vote {
    const passes *run;
    uint64_t depths[MAX_PARTITIONS];
} depth_vote;

static yoke_status propose_depth(partition *part, void *context) {
    depth_vote *vote = context;
    int steps = vote->run->depth;
    TRY(vote->run->method.limit_depth(vote->run->method.context, &part->device, &steps));
    vote->depths[part->index] = (uint64_t)steps;
    return YOKE_OK;
}

yoke_status passes_limit_depth(passes *run) {
    yoke_team *team = layout_of(run)->team;
    depth_vote vote = {run};
    TRY(team_run(team, propose_depth, &vote));
    TRY(team_gather(team, vote.depths, sizeof *vote.depths));
    for (int p = 0; p < team->size; p++)
        run->depth = (int)min_u64((uint64_t)run->depth, vote.depths[p]);
    return YOKE_OK;
}

static halo_reach reach_of(const passes *run) {
    const halo_reach step = run->method.reach;
    return (halo_reach){(uint64_t)run->depth * step.before, (uint64_t)run->depth * step.after, step.wraps};
}

static yoke_status set_up_partition(partition *part, void *context) {
    const passes *run = context;
    pass_state *state = run->state;
    const int p = part->index;
    part->share = array_rows(layout_of(run), p);
    for (int f = 0; f < run->field_count; f++)
        if (is_written(&run->fields[f], run->depth))
            TRY(slab_allocate(layout_of(run), part, state->halo, &state->spares[f].pools[p],
                              &state->spares[f].slabs[p]));
    if (run->method.reads_clock) {
        TRY(pool_allocate(&state->pools[p], &part->device, MEMORY_DEVICE, sizeof(uint64_t),
                          &state->clocks[p]));
        TRY(device_write(&part->device, state->clocks[p], &(uint64_t){0}, sizeof(uint64_t)));
    }
    return run->method.set_up ? run->method.set_up(run->method.context, &part->device, &state->pools[p])
                              : YOKE_OK;
}

static yoke_status prepare_partition(partition *part, void *context) {
    const passes *run = context;
    if (range_length(part->share) == 0)
        return YOKE_OK;
    return run->method.prepare(run->method.context, &part->device, run->state->prepared);
}

yoke_status passes_prepare(passes *run, uint64_t lengths) {
    run->state->prepared |= lengths;
    return team_run(run->state->team, prepare_partition, run);
}

static uint64_t count_slices(const passes *run) {
    const yoke_array *array = layout_of(run);
    const yoke_team *team = array->team;
    const uint64_t cell_work = (uint64_t)run->depth * run->method.cell_work;
    uint64_t slices = 0;
    for (int p = team->first; p < team->end; p++) {
        const device *self = &team->parts[p].device;
        const uint64_t work = multiply_capped(range_length(array_elements(array, p)), cell_work);
        const uint64_t most = (uint64_t)self->threads * team_piece(team, SLICE_WORK / KIB) * KIB;
        if (self->hardware->is_synchronous)
            slices = max_u64(slices, min_u64(divide_up(work, most), range_length(array_rows(array, p))));
    }
    return slices;
}

static yoke_status require_memory(const passes *run, uint64_t halo) {
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < run->state->team->size; p++)
        for (const pass_field *field = run->fields; field < run->fields + run->field_count; field++) {
            const uint64_t roomy = slab_bytes(field->array, p, halo);
            bytes[p] += subtract_capped(roomy, slab_bytes(field->array, p, field->array->slabs[p].halo)) +
                        (is_written(field, run->depth) ? roomy : 0);
        }
    return team_require_memory(run->state->team, bytes, "the stencil's second copy");
}

yoke_status passes_set_up(passes *run) {
    yoke_team *team = layout_of(run)->team;
    pass_state *state = run->state = calloc(1, sizeof *state);
    if (!state)
        return FAIL_HOST_MEMORY(&team->error, sizeof *state);
    const halo_reach reach = reach_of(run);
    run->reached = run->first_step;
    state->team = team;
    state->halo = team->size > 1 || reach.wraps ? max_u64(reach.before, reach.after) : 0;
    state->slices = count_slices(run);
    state->batch = state->slices > 0 ? 1 : 8;
    state->incoming.queue = state->outgoing.queue = QUEUE_BORDER;
    TRY(require_memory(run, state->halo));
    /* Slabs move before the second copies exist, into the room that those will take. */
    for (const pass_field *field = run->fields; field < run->fields + run->field_count; field++) {
        TRY(array_reserve_halo(field->array, state->halo));
        if (field->is_constant)
            TRY(halos_fill(field->array, reach));
    }
    return team_run(team, set_up_partition, run);
}

yoke_status passes_start(passes *run) {
    for (const pass_field *field = run->fields; field < run->fields + run->field_count; field++)
        if (!field->is_constant)
            TRY(halos_plan(field->array, field->array->slabs, reach_of(run), &run->state->incoming));
    return exchange_start(run->state->team, &run->state->incoming);
}

static yoke_status submit_planes(const passes *run, partition *part, queue_id queue, range planes) {
    const pass_state *state = run->state;
    const int p = part->index;
    if (range_length(planes) == 0)
        return YOKE_OK;
    pass work = {.origin = (int64_t)part->share.begin,
                 .planes = planes,
                 .steps = state->steps,
                 .clock = state->clocks[p],
                 .ahead = run->reached};
    for (int f = 0; f < run->field_count; f++) {
        work.sources[f] = run->fields[f].array->slabs[p].cells;
        work.targets[f] = is_written(&run->fields[f], work.steps) ? state->spares[f].slabs[p].cells : NULL;
    }
    return run->method.submit(run->method.context, &part->device, queue, &work);
}

/* The planes that neither need a halo nor go into one. */
static range interior_of(const passes *run, range own) {
    const bool has_ends = !run->method.reach.wraps;
    const uint64_t halo = run->state->halo;
    const uint64_t low = has_ends && own.begin == 0 ? 0 : own.begin + halo;
    const uint64_t high =
        has_ends && own.end == layout_of(run)->spec.shape[0] ? own.end : subtract_capped(own.end, halo);
    return low < high ? (range){low, high} : (range){own.end, own.end};
}

static yoke_status submit_slice(const passes *run, partition *part, range planes) {
    const range slice = range_share(range_length(planes), max_u64(run->state->slices, 1), run->state->slice);
    return submit_planes(run, part, QUEUE_MAIN,
                         (range){planes.begin + slice.begin, planes.begin + slice.end});
}

static yoke_status run_slice(partition *part, void *context) {
    const passes *run = context;
    TRY(device_wait(&part->device, QUEUE_MAIN, &part->device, EVENT_BORDER));
    return submit_slice(run, part, interior_of(run, part->share));
}

static yoke_status queue_planes(partition *part, void *context) {
    const passes *run = context;
    device *self = &part->device;
    const range own = part->share;
    if (run->state->halo == 0)
        return submit_slice(run, part, own);
    const range interior = interior_of(run, own);
    TRY(exchange_settle(part, &run->state->incoming));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){own.begin, interior.begin}));
    TRY(submit_planes(run, part, QUEUE_BORDER, (range){interior.end, own.end}));
    TRY(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    TRY(submit_slice(run, part, interior));
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    return exchange_offer(part, &run->state->outgoing);
}

static yoke_array *follower_of(const passes *run, const yoke_array *array, int steps) {
    for (int f = 0; f < run->field_count && steps == 1; f++)
        if (run->fields[f].follows == array)
            return run->fields[f].array;
    return NULL;
}

/* A written field takes its target, and hands its source down the chain of those that follow it. */
static void turn_buffers(passes *run, int steps) {
    pass_state *state = run->state;
    for (int p = state->team->first; p < state->team->end; p++) {
        for (int f = 0; f < run->field_count; f++)
            state->spares[f].previous[p] = run->fields[f].array->slabs[p].cells;
        for (int f = 0; f < run->field_count; f++)
            for (yoke_array *array = is_written(&run->fields[f], steps) ? run->fields[f].array : NULL; array;
                 array = follower_of(run, array, steps))
                slab_swap(array, p, &state->spares[f].slabs[p], &state->spares[f].pools[p]);
    }
    run->reached += (uint64_t)steps;
}

static yoke_status report_progress(const passes *run) {
    return team_progress(run->state->team, "stepping", run->reached - run->first_step,
                         run->last_step - run->first_step);
}

static yoke_status queue_pass(passes *run, int steps) {
    pass_state *state = run->state;
    yoke_team *team = state->team;
    state->steps = steps;
    for (state->slice = 1; state->slice < state->slices; state->slice++) {
        TRY(team_run(team, run_slice, run));
        TRY(report_progress(run));
    }
    state->slice = 0;
    exchange_clear(&state->outgoing);
    for (int f = 0; f < run->field_count && state->halo > 0; f++)
        if (is_written(&run->fields[f], steps))
            TRY(halos_plan(layout_of(run), state->spares[f].slabs, reach_of(run), &state->outgoing));
    TRY(team_run(team, queue_planes, run));
    /* Ranks that trade no halos still meet, or one's failure would wait for the others' last step. */
    TRY(state->halo > 0 ? exchange_take(team, &state->outgoing) : ranks_meet(team->ranks, &team->error));
    turn_buffers(run, steps);
    const exchange done = state->outgoing;
    state->outgoing = state->incoming;
    state->incoming = done;
    return YOKE_OK;
}

/* Compiling in the middle of a run counts as setting up. */
static yoke_status prepare_length(passes *run, int steps) {
    if (run->state->prepared >> steps & 1)
        return YOKE_OK;
    TRY(team_run(run->state->team, partition_finish, NULL));
    const double started = host_seconds();
    TRY(passes_prepare(run, (uint64_t)1 << steps));
    const double waited = host_seconds() - started;
    team_discount(run->state->team, waited);
    run->setup_seconds += waited;
    return YOKE_OK;
}

yoke_status passes_wait(passes *run) {
    pass_state *state = run->state;
    TRY(team_run(state->team, partition_finish, NULL));
    if (state->queued > 0)
        state->batch = host_seconds() - state->batch_started < report_seconds
                           ? max_u64(state->batch, 2 * state->queued)
                           : divide_up(state->queued, 2);
    state->queued = 0;
    return report_progress(run);
}

yoke_status passes_advance(passes *run, uint64_t steps) {
    pass_state *state = run->state;
    for (const uint64_t goal = run->reached + steps; run->reached < goal; state->queued++) {
        const int length = (int)min_u64((uint64_t)run->depth, goal - run->reached);
        if (state->queued >= state->batch)
            TRY(passes_wait(run));
        TRY(prepare_length(run, length));
        state->batch_started = state->queued ? state->batch_started : host_seconds();
        TRY(queue_pass(run, length));
    }
    return YOKE_OK;
}

static yoke_status find_residual(partition *part, void *context) {
    const passes *run = context;
    const int p = part->index;
    TRY(device_zero(&part->device, part->sums, sizeof(uint64_t)));
    for (int f = 0; f < run->field_count; f++) {
        const yoke_array *array = run->fields[f].array;
        const residual_arguments work = {run->state->spares[f].previous[p], array->slabs[p].cells,
                                         range_length(array_elements(array, p)), array->spec.dtype,
                                         part->sums};
        if (!run->fields[f].is_constant)
            TRY(submit_residual(&part->device, QUEUE_MAIN, &work));
    }
    TRY(device_read(&part->device, &run->state->figures[p], part->sums, sizeof(uint64_t)));
    return partition_finish(part, NULL);
}

yoke_status passes_residual(passes *run, double *residual) {
    pass_state *state = run->state;
    TRY(team_run(state->team, find_residual, run));
    TRY(team_gather(state->team, state->figures, sizeof *state->figures));
    uint64_t greatest = 0;
    for (int p = 0; p < state->team->size; p++)
        greatest = max_u64(greatest, state->figures[p]);
    memcpy(residual, &greatest, sizeof *residual);
    return YOKE_OK;
}

void passes_release(passes *run) {
    pass_state *state = run->state;
    if (!state)
        return;
    for (int f = 0; f < run->field_count; f++)
        if (is_written(&run->fields[f], run->depth))
            team_release(state->team, state->spares[f].pools);
    team_release(state->team, state->pools);
    exchange_free(&state->incoming);
    exchange_free(&state->outgoing);
    free(state);
    run->state = NULL;
}
