/* The two ways to queue passes. */
#include "stencil/pass_state.h"

typedef struct queued_pass {
    const passes *run;
    arrangement copies;
    int steps;
    uint64_t ahead; /* of the clock */
    uint64_t slice;
    uint64_t number; /* within its schedule */
} queued_pass;

static int follower_of(const passes *run, int f, int steps) {
    for (int other = 0; other < run->field_count && steps == 1; other++)
        if (run->fields[other].follows == run->fields[f].array)
            return other;
    return -1;
}

/* A written field takes its target, and hands its source down the chain of those that follow it. */
void arrangement_turn(arrangement *copies, const passes *run, int steps) {
    for (int f = 0; f < run->field_count; f++)
        for (int next = is_written(&run->fields[f], steps) ? f : -1; next >= 0;
             next = follower_of(run, next, steps)) {
            const uint8_t freed = copies->current[next];
            copies->current[next] = copies->spare[f];
            copies->spare[f] = freed;
        }
}

/* One field's transfers after another's, and alike for each. */
static yoke_status plan_outgoing(const queued_pass *job, queue_id queue) {
    const passes *run = job->run;
    pass_state *state = run->state;
    exchange_clear(&state->outgoing);
    state->outgoing.queue = queue;
    for (int f = 0; f < run->field_count && state->halo > 0; f++)
        if (is_written(&run->fields[f], job->steps))
            TRY(halos_plan(layout_of(run), state->copies[job->copies.spare[f]].slabs, state->reach,
                           &state->outgoing));
    return YOKE_OK;
}

static range interior_of(const passes *run, int p) {
    return halos_interior(layout_of(run), p, run->state->halo, run->method.reach.wraps);
}

static pass describe_pass(const queued_pass *job, const partition *part, range planes) {
    const pass_state *state = job->run->state;
    const int p = part->index;
    pass work = {.origin = (int64_t)part->share.begin,
                 .planes = planes,
                 .steps = job->steps,
                 .clock = state->clocks[p],
                 .ahead = job->ahead};
    for (int f = 0; f < job->run->field_count; f++) {
        work.sources[f] = state->copies[job->copies.current[f]].slabs[p].cells;
        if (is_written(&job->run->fields[f], job->steps))
            work.targets[f] = state->copies[job->copies.spare[f]].slabs[p].cells;
    }
    const range interior = interior_of(job->run, p);
    if (starts_elsewhere(state, state->passes_done + job->number) && planes.begin >= interior.begin &&
        planes.end <= interior.end)
        work.sources[0] = job->run->start;
    return work;
}

/* ---- The host route ----
 * The border queue computes the planes that neighbours need and exchanges them, while the main queue
 * computes the interior. The threads meet twice in each pass. */

static yoke_status submit_planes(const queued_pass *job, partition *part, queue_id queue, range planes) {
    const pass_method *method = &job->run->method;
    if (range_length(planes) == 0)
        return YOKE_OK;
    const pass work = describe_pass(job, part, planes);
    return method->submit(method->context, &part->device, queue, &work);
}

static yoke_status submit_slice(const queued_pass *job, partition *part, range planes) {
    const range slice = range_share(range_length(planes), max_u64(job->run->state->slices, 1), job->slice);
    return submit_planes(job, part, QUEUE_MAIN,
                         (range){planes.begin + slice.begin, planes.begin + slice.end});
}

static yoke_status run_slice(partition *part, void *context) {
    const queued_pass *job = context;
    TRY(device_wait(&part->device, QUEUE_MAIN, &part->device, EVENT_BORDER));
    return submit_slice(job, part, interior_of(job->run, part->index));
}

static yoke_status queue_borders_first(partition *part, void *context) {
    const queued_pass *job = context;
    pass_state *state = job->run->state;
    device *self = &part->device;
    const range own = part->share;
    if (state->halo == 0)
        return submit_slice(job, part, own);
    const range interior = interior_of(job->run, part->index);
    TRY(exchange_settle(part, &state->incoming));
    TRY(device_wait(self, QUEUE_BORDER, self, EVENT_INTERIOR));
    TRY(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    TRY(submit_planes(job, part, QUEUE_BORDER, (range){own.begin, interior.begin}));
    TRY(submit_planes(job, part, QUEUE_BORDER, (range){interior.end, own.end}));
    TRY(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    TRY(submit_slice(job, part, interior));
    TRY(device_record(self, QUEUE_MAIN, EVENT_INTERIOR));
    return exchange_offer(part, &state->outgoing);
}

yoke_status queue_on_host_route(passes *run, int steps) {
    pass_state *state = run->state;
    yoke_team *team = state->team;
    queued_pass job = {run, state->now, steps, .ahead = run->reached - run->first_step};
    for (job.slice = 1; job.slice < state->slices; job.slice++) {
        TRY(team_run(team, run_slice, &job));
        TRY(passes_report(run));
    }
    job.slice = 0;
    TRY(plan_outgoing(&job, QUEUE_BORDER));
    TRY(team_run(team, queue_borders_first, &job));
    if (state->halo > 0)
        TRY(exchange_take(team, &state->outgoing));
    const exchange done = state->outgoing;
    state->outgoing = state->incoming;
    state->incoming = done;
    return YOKE_OK;
}

yoke_status promise_passes(passes *run, int steps, uint64_t *count) {
    TRY(plan_outgoing(&(queued_pass){run, run->state->now, steps}, QUEUE_BORDER));
    return exchange_begin_rounds(run->state->team, &run->state->outgoing, count);
}

/* ---- The device route ----
 * A pass is one kernel on each partition, which also stores into its neighbours' halos. It waits for their
 * previous passes only: those wrote the halos that it reads, and read the ones that it writes. */

/* Hands the kernel the partition's first two transfers of each field. */
static void add_mirrors(const passes *run, const partition *part, pass *work) {
    const exchange *plan = &run->state->outgoing;
    const uint64_t row_bytes = layout_of(run)->row_bytes;
    int written[MOST_FIELDS];
    int fields = 0;
    for (int f = 0; f < run->field_count; f++)
        if (work->targets[f])
            written[fields++] = f;
    const int transfers = fields ? plan->count / fields : 0;
    pass_mirror *mirror = work->mirrors;
    for (int i = 0; i < transfers && mirror < work->mirrors + PASS_MIRRORS; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->from != part->index)
            continue;
        const uint64_t offset = (uint64_t)((const char *)move->source - (char *)work->targets[written[0]]);
        const uint64_t first = part->share.begin + offset / row_bytes;
        mirror->planes = (range){first, first + move->bytes / row_bytes};
        mirror->owner = &part->team->parts[move->to].device;
        for (int k = 0; k < fields; k++) {
            plan->transfers[k * transfers + i].is_stored = true;
            mirror->targets[written[k]] = plan->transfers[k * transfers + i].target;
        }
        mirror++;
    }
}

static event_id event_after(uint64_t pass_number) {
    return pass_number % 2 ? EVENT_PASSED_1 : EVENT_PASSED_0;
}

/* A caller's memory has no halo, so only the interior can be read from there. */
static yoke_status queue_in_three(const queued_pass *job, partition *part) {
    const range interior = interior_of(job->run, part->index);
    TRY(submit_planes(job, part, QUEUE_MAIN, (range){part->share.begin, interior.begin}));
    TRY(submit_planes(job, part, QUEUE_MAIN, (range){interior.end, part->share.end}));
    TRY(submit_planes(job, part, QUEUE_MAIN, interior));
    return exchange_push(part, &job->run->state->outgoing);
}

static yoke_status queue_whole_slab(partition *part, void *context) {
    const queued_pass *job = context;
    const passes *run = job->run;
    const exchange *plan = &run->state->outgoing;
    if (range_length(part->share) == 0)
        return YOKE_OK;
    if (job->number > 0)
        TRY(exchange_follow_partners(part, plan, event_after(job->number - 1)));
    if (run->state->halo > 0 && starts_elsewhere(run->state, run->state->passes_done + job->number))
        return queue_in_three(job, part);
    pass work = describe_pass(job, part, part->share);
    if (run->method.stores_mirrors)
        add_mirrors(run, part, &work);
    TRY(run->method.submit(run->method.context, &part->device, QUEUE_MAIN, &work));
    TRY(exchange_push(part, plan));
    return part->team->size > 1 ? device_record(&part->device, QUEUE_MAIN, event_after(job->number))
                                : YOKE_OK;
}

static yoke_status advance_clock(partition *part, void *context) {
    const queued_pass *job = context;
    return submit_advance(&part->device, QUEUE_MAIN,
                          &(advance_arguments){job->run->state->clocks[part->index], job->ahead});
}

typedef struct stretch {
    const passes *run;
    uint64_t steps;
} stretch;

static yoke_status queue_stretch(void *context) {
    const stretch *whole = context;
    const passes *run = whole->run;
    queued_pass job = {run, run->state->now};
    for (; job.ahead < whole->steps; job.ahead += (uint64_t)job.steps, job.number++) {
        job.steps = (int)min_u64((uint64_t)run->depth, whole->steps - job.ahead);
        TRY(plan_outgoing(&job, QUEUE_MAIN));
        TRY(team_run(run->state->team, queue_whole_slab, &job));
        arrangement_turn(&job.copies, run, job.steps);
    }
    return run->method.reads_clock ? team_run(run->state->team, advance_clock, &job) : YOKE_OK;
}

yoke_status queue_on_device_route(passes *run, uint64_t steps, uint64_t runs) {
    const arrangement *copies = &run->state->now;
    uint64_t key = random_at(steps, starts_elsewhere(run->state, run->state->passes_done));
    for (int f = 0; f < run->field_count; f++)
        key = random_at(random_at(key, copies->current[f]), copies->spare[f]);
    return scheduler_run(&run->state->schedules,
                         &(team_schedule){queue_stretch, &(stretch){run, steps}, key, runs});
}
