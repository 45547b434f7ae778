/* Sets a run of passes up, and paces it. */
#include "stencil/pass_state.h"
#include "stencil/pattern.h"

#include <stdlib.h>

/* The multiply-adds that a core does in a fraction of a second. */
#define SLICE_WORK GIB
/* More in a pass, and a schedule of them might keep a GPU from being cancelled for a second. */
#define SLOW_PASS_WORK (4 * GIB)

/* Most rotations of buffers come full circle in so many passes, so one recording serves for all. */
enum { SCHEDULE_PASSES = 24 };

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

static yoke_status set_up_partition(partition *part, void *context) {
    const passes *run = context;
    pass_state *state = run->state;
    const int p = part->index;
    part->share = array_rows(layout_of(run), p);
    for (int f = 0; f < run->field_count; f++) {
        field_copy *current = &state->copies[state->now.current[f]];
        field_copy *spare = &state->copies[state->now.spare[f]];
        current->slabs[p] = run->fields[f].array->slabs[p];
        current->pools[p] = run->fields[f].array->pools[p];
        if (is_written(&run->fields[f], run->depth))
            TRY(slab_allocate(layout_of(run), part, state->halo, &spare->pools[p], &spare->slabs[p]));
    }
    if (run->method.reads_clock) {
        TRY(pool_allocate(&state->pools[p], &part->device, MEMORY_DEVICE, sizeof(uint64_t),
                          &state->clocks[p]));
        TRY(device_write(&part->device, state->clocks[p], &run->first_step, sizeof(uint64_t)));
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

static uint64_t work_of_pass(const passes *run, int p) {
    return multiply_capped(range_length(array_elements(layout_of(run), p)),
                           (uint64_t)run->depth * run->method.cell_work);
}

static uint64_t count_slices(const passes *run) {
    const yoke_team *team = run->state->team;
    uint64_t slices = 0;
    for (int p = team->first; p < team->end; p++) {
        const device *self = &team->parts[p].device;
        const uint64_t most = (uint64_t)self->threads * team_piece(team, SLICE_WORK / KIB) * KIB;
        const uint64_t planes = range_length(array_rows(layout_of(run), p));
        if (self->hardware->is_synchronous)
            slices = max_u64(slices, min_u64(divide_up(work_of_pass(run, p), most), planes));
    }
    return slices;
}

static uint64_t schedule_passes(const passes *run) {
    return team_piece(run->state->team, SCHEDULE_PASSES);
}

static void choose_route(const passes *run) {
    pass_state *state = run->state;
    const uint64_t work = multiply_capped(work_of_pass(run, 0), (uint64_t)state->team->size);
    state->slices = count_slices(run);
    state->runs_schedules = team_runs_schedules(state->team) && state->slices <= 1;
    state->schedules.team = state->team;
    state->passes.batch =
        work > (state->slices ? SLICE_WORK / KIB : SLOW_PASS_WORK) ? 1 : schedule_passes(run);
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

static yoke_status make_room(const passes *run, const pass_field *field) {
    pass_state *state = run->state;
    bool rotates = field->follows != NULL;
    for (int f = 0; f < run->field_count; f++)
        rotates |= run->fields[f].follows == field->array;
    /* A caller's memory must not be handed on to another array. */
    if (rotates)
        TRY(array_reserve_own_slabs(field->array, state->halo));
    if (field != run->fields || !run->start)
        return array_reserve_halo(field->array, state->halo);
    const bool may_stay = !rotates && run->last_step > run->first_step;
    return array_start_from(field->array, state->halo, run->start, state->pools,
                            may_stay ? &state->reads_start : NULL);
}

yoke_status passes_set_up(passes *run) {
    yoke_team *team = layout_of(run)->team;
    const size_t bytes = sizeof(pass_state) + 2 * (size_t)run->field_count * sizeof(field_copy);
    pass_state *state = run->state = calloc(1, bytes);
    if (!state)
        return FAIL_HOST_MEMORY(&team->error, bytes);
    for (int f = 0; f < run->field_count; f++) {
        state->now.current[f] = (uint8_t)(2 * f);
        state->now.spare[f] = (uint8_t)(2 * f + 1);
    }
    const halo_reach step = run->method.reach;
    const uint64_t depth = (uint64_t)run->depth;
    run->reached = run->first_step;
    state->team = team;
    state->reach = (halo_reach){depth * step.before, depth * step.after, step.wraps};
    state->halo = team->size > 1 || step.wraps ? depth * max_u64(step.before, step.after) : 0;
    choose_route(run);
    TRY(require_memory(run, state->halo));
    /* Slabs move before the second copies exist, into the room that those will take. */
    for (const pass_field *field = run->fields; field < run->fields + run->field_count; field++) {
        TRY(make_room(run, field));
        if (field->is_constant)
            TRY(halos_fill(field->array, state->reach));
    }
    return team_run(team, set_up_partition, run);
}

yoke_status passes_start(passes *run) {
    pass_state *state = run->state;
    state->team->took_device_route = state->runs_schedules && state->team->has_device_route;
    state->incoming.queue = state->runs_schedules ? QUEUE_MAIN : QUEUE_BORDER;
    for (const pass_field *field = run->fields; field < run->fields + run->field_count; field++)
        if (!field->is_constant)
            TRY(halos_plan(field->array, field->array->slabs, state->reach, &state->incoming));
    return exchange_start(state->team, &state->incoming);
}

/* Brings the host up to date with so many steps that were queued. */
static void count_steps(passes *run, uint64_t steps) {
    pass_state *state = run->state;
    for (uint64_t done = 0; done < steps; done += (uint64_t)run->depth) {
        state->passes_done++;
        state->before = state->now;
        arrangement_turn(&state->now, run, (int)min_u64((uint64_t)run->depth, steps - done));
    }
    for (int f = 0; f < run->field_count; f++) {
        const field_copy *current = &state->copies[state->now.current[f]];
        memcpy(run->fields[f].array->slabs, current->slabs, sizeof current->slabs);
        memcpy((void *)run->fields[f].array->pools, (const void *)current->pools, sizeof current->pools);
    }
    run->reached += steps;
}

static yoke_status finish_queued(passes *run) {
    TRY(scheduler_settle(&run->state->schedules));
    return team_run(run->state->team, partition_finish, NULL);
}

/* Compiling in the middle of a run counts as setting up. */
static yoke_status prepare_lengths(passes *run, uint64_t steps) {
    const uint64_t depth = (uint64_t)run->depth;
    const uint64_t lengths = ((uint64_t)1 << min_u64(steps, depth) | (uint64_t)1 << steps % depth) & ~1ULL;
    if ((lengths & ~run->state->prepared) == 0)
        return YOKE_OK;
    TRY(finish_queued(run));
    const double started = host_seconds();
    TRY(passes_prepare(run, lengths));
    const double waited = host_seconds() - started;
    team_discount(run->state->team, waited);
    run->setup_seconds += waited;
    return YOKE_OK;
}

yoke_status passes_report(const passes *run) {
    return team_progress(run->state->team, "stepping", run->reached - run->first_step,
                         run->last_step - run->first_step);
}

/* A store into a peer reports no error if it is lost. So the halos are checked at the first wait, at the
 * last, and about once a second. */
static yoke_status audit_halos(const passes *run) {
    pass_state *state = run->state;
    const double started = host_seconds();
    if (!state->team->took_device_route || (run->reached < run->last_step && started < state->audited + 1))
        return YOKE_OK;
    TRY(halos_audit(layout_of(run), state->reach));
    state->audited = host_seconds();
    team_discount(state->team, state->audited - started);
    return YOKE_OK;
}

yoke_status passes_wait(passes *run) {
    TRY(finish_queued(run));
    pace_adjust(&run->state->passes);
    TRY(audit_halos(run));
    return passes_report(run);
}

/* Queues a pass, or on the device route a schedule of them, of the steps that are left. */
static yoke_status queue_some(passes *run, uint64_t left) {
    pass_state *state = run->state;
    const uint64_t depth = (uint64_t)run->depth;
    const bool fits_schedule = state->runs_schedules && state->passes.batch >= schedule_passes(run);
    const uint64_t steps = min_u64(left, fits_schedule ? schedule_passes(run) * depth : depth);
    const bool repeats = fits_schedule && !starts_elsewhere(state, state->passes_done);
    TRY(prepare_lengths(run, steps));
    pace_add(&state->passes, divide_up(steps, depth));
    TRY(state->runs_schedules ? queue_on_device_route(run, steps, repeats ? left / steps : 1)
                              : queue_on_host_route(run, (int)steps));
    count_steps(run, steps);
    run->setup_seconds += state->schedules.recording_seconds;
    state->schedules.recording_seconds = 0;
    return YOKE_OK;
}

/* Ranks meet once for a batch of equal passes, and within it only trade with their neighbours. */
static yoke_status queue_across_ranks(passes *run, uint64_t left) {
    yoke_team *team = run->state->team;
    const uint64_t steps = min_u64(left, (uint64_t)run->depth);
    uint64_t count = min_u64(left / steps, run->state->passes.batch);
    TRY(promise_passes(run, (int)steps, &count));
    yoke_status status = YOKE_OK;
    for (; count > 0 && status == YOKE_OK; count--)
        status = queue_some(run, steps);
    return ranks_end_rounds(team->ranks, status, &team->error);
}

yoke_status passes_advance(passes *run, uint64_t steps) {
    for (const uint64_t goal = run->reached + steps; run->reached < goal;) {
        if (run->state->passes.queued >= run->state->passes.batch)
            TRY(passes_wait(run));
        TRY((run->state->team->ranks ? queue_across_ranks : queue_some)(run, goal - run->reached));
    }
    return YOKE_OK;
}

static yoke_status find_residual(partition *part, void *context) {
    const passes *run = context;
    const pass_state *state = run->state;
    const int p = part->index;
    TRY(device_zero(&part->device, part->sums, sizeof(uint64_t)));
    for (int f = 0; f < run->field_count; f++) {
        const yoke_array *array = run->fields[f].array;
        const void *before = f == 0 && starts_elsewhere(state, state->passes_done - 1)
                                 ? run->start
                                 : state->copies[state->before.current[f]].slabs[p].cells;
        const residual_arguments work = {before, array->slabs[p].cells,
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
    scheduler_release(&state->schedules);
    for (int f = 0; f < run->field_count; f++)
        if (is_written(&run->fields[f], run->depth))
            team_release(state->team, state->copies[state->now.spare[f]].pools);
    team_release(state->team, state->pools);
    exchange_free(&state->incoming);
    exchange_free(&state->outgoing);
    free(state);
    run->state = NULL;
}
