/* A search by several partitions, which meet after each level. Top-down they send each other lists of the
 * vertices that they found, and before a bottom-up level they share bitmaps. Every phase ends with its queues
 * drained, so these exchanges need no events. */
#include "base/host.h"
#include "graph/bfs/search.h"

#include <string.h>

static yoke_status look_for_target(partition *part, void *context) {
    const bfs_search *job = context;
    const search_part *own = &job->space->parts[part->index];
    const uint32_t row = job->rule.target - own->state.graph.begin;
    bfs_label label = {.depth = -1};
    if (row < own->state.graph.rows)
        TRY(device_read(&part->device, &label, own->state.labels + row, sizeof label));
    own->report->holds_target = label.depth >= 0;
    return YOKE_OK;
}

yoke_status search_meet(bfs_search *job, phase work) {
    yoke_graph *graph = job->graph;
    yoke_team *team = graph->team;
    job->meetings += team->size > 1;
    TRY(team_run(team, work, job));
    if (team->size > 1 && job->rule.target != NO_VERTEX)
        TRY(team_run(team, look_for_target, job));
    if (!team->ranks)
        return YOKE_OK;
    const size_t bytes = bfs_report_bytes(team->size);
    for (int p = team->first; p < team->end; p++)
        memcpy(job->space->heard + (size_t)p * bytes, job->space->parts[p].report, bytes);
    return team_gather(team, job->space->heard, bytes);
}

/* The next phase fetches what is planned. */
static yoke_status begin_exchange(bfs_search *job) {
    yoke_graph *graph = job->graph;
    job->bytes_exchanged += job->plan.bytes;
    if (!exchange_is_staged(graph->team, &job->plan))
        return YOKE_OK;
    job->meetings++;
    TRY(team_run(graph->team, exchange_stage, &job->plan));
    return exchange_messages(graph->team, &job->plan);
}

/* A level would find nothing here, and has no old tally to clear. */
static bool is_idle(const bfs_search *job, int p) {
    static const bfs_tally empty[3];
    return !job->goes_up && job->arriving[p] == 0 &&
           memcmp(job->space->parts[p].report->tallies, empty, sizeof empty) == 0;
}

static yoke_status run_level(partition *part, void *context) {
    const bfs_search *job = context;
    if (is_idle(job, part->index))
        return YOKE_OK;
    TRY(exchange_fetch(part, &job->plan));
    TRY(search_submit(job, part, submit_bfs_level, job->arriving[part->index]));
    TRY(device_drain(&part->device, QUEUE_MAIN));
    part->seconds = host_seconds() - part->team->started;
    return YOKE_OK;
}

/* The level that fetches them writes only the other side's bitmaps. */
static yoke_status share_bitmaps(bfs_search *job) {
    const yoke_graph *graph = job->graph;
    for (int from = 0; from < graph->team->size; from++) {
        const bfs_part *owner = &job->space->parts[from].state;
        const int64_t offset = owner->graph.begin / WORD_BITS * (int64_t)sizeof(uint32_t);
        for (int to = 0; to < graph->team->size; to++)
            if (to != from && job->space->parts[to].state.graph.rows > 0)
                TRY(exchange_add(
                    graph->team, &job->plan,
                    (transfer){.from = from,
                               .to = to,
                               .source = exchange_place(owner->visited[job->cursor.side], offset),
                               .target = exchange_place(job->space->parts[to].state.visited[job->cursor.side],
                                                        offset),
                               .bytes = divide_up(owner->graph.rows, WORD_BITS) * sizeof(uint32_t)}));
    }
    return begin_exchange(job);
}

static void *claim_place(bfs_claim *box, uint64_t index) {
    return exchange_place(box, (int64_t)(index * sizeof *box));
}

/* Plans as many of the unsent lists as fit in the inboxes. A list always fits in an empty one, because a
 * partition claims a vertex only once. */
static yoke_status plan_claims(bfs_search *job) {
    const yoke_graph *graph = job->graph;
    exchange_clear(&job->plan);
    for (int to = 0; to < graph->team->size; to++) {
        const search_part *receiver = &job->space->parts[to];
        job->arriving[to] = 0;
        for (int from = 0; from < graph->team->size; from++) {
            uint32_t *unsent = &job->unsent[from * graph->team->size + to];
            const uint64_t count = *unsent;
            if (job->arriving[to] + count > receiver->inbox_capacity)
                continue;
            TRY(exchange_add(
                graph->team, &job->plan,
                (transfer){.from = from,
                           .to = to,
                           .source = claim_place(job->space->parts[from].state.lists, graph->cuts[to]),
                           .target = claim_place(receiver->inbox, job->arriving[to]),
                           .bytes = count * sizeof(bfs_claim)}));
            job->arriving[to] += count;
            *unsent = 0;
        }
    }
    return YOKE_OK;
}

static yoke_status admit_claims(partition *part, void *context) {
    bfs_search *job = context;
    const uint64_t count = job->arriving[part->index];
    if (count == 0)
        return YOKE_OK;
    job->arriving[part->index] = 0;
    TRY(exchange_fetch(part, &job->plan));
    TRY(search_submit(job, part, submit_bfs_admit, count));
    return search_read_report(job, part);
}

static yoke_status copy_claims(bfs_search *job) {
    yoke_team *team = job->graph->team;
    const size_t size = (size_t)team->size;
    if (!job->unsent)
        TRY(host_allocate(&job->unsent, size * size, sizeof *job->unsent, "the claims", &team->error));
    for (size_t p = 0; p < size; p++)
        memcpy(job->unsent + p * size, job->space->parts[p].report->sent, size * sizeof *job->unsent);
    for (;;) {
        TRY(plan_claims(job));
        if (job->plan.bytes == 0)
            return YOKE_OK;
        TRY(begin_exchange(job));
        TRY(search_meet(job, admit_claims));
    }
}

static yoke_status sort_mail(bfs_search *job) {
    yoke_graph *graph = job->graph;
    yoke_team *team = graph->team;
    bfs_claim bag[MAIL_CLAIMS];
    uint64_t bounds[MAX_PARTITIONS + 1];
    bounds[0] = 0;
    for (int p = 0; p < team->size; p++) {
        const uint64_t count = bfs_claims_sent(job->space->parts[p].report, team->size);
        if (team_drives(team, p))
            memcpy(bag + bounds[p], job->space->parts[p].mail->outgoing, count * sizeof *bag);
        bounds[p + 1] = bounds[p] + count;
    }
    if (bounds[team->size] == 0)
        return YOKE_OK;
    TRY(team_gather_between(team, bag, bounds, sizeof *bag));
    job->bytes_exchanged += bounds[team->size] * sizeof *bag;
    const bfs_claim *next = bag;
    for (int from = 0; from < team->size; from++) {
        for (int to = 0; to < team->size; to++) {
            const uint32_t count = job->space->parts[from].report->sent[to];
            if (team_drives(team, to))
                memcpy(job->space->parts[to].mail->incoming + job->arriving[to], next, count * sizeof *next);
            job->arriving[to] += count;
            next += count;
        }
    }
    return YOKE_OK;
}

static bfs_tally whole_frontier(const bfs_search *job) {
    bfs_tally frontier = {0};
    for (int p = 0; p < job->graph->team->size; p++) {
        const bfs_tally *share = &job->space->parts[p].report->tallies[job->cursor.depth % 3];
        frontier.vertices += share->vertices;
        frontier.arcs += share->arcs;
    }
    return frontier;
}

/* Whether top-down suits the next level even if the claims add all they can to its frontier. */
static bool stays_top_down(const bfs_search *job, uint64_t claims) {
    bfs_cursor trial = job->cursor;
    bfs_tally most = whole_frontier(job);
    most.vertices += claims;
    most.arcs += claims * job->graph->degree_bound;
    return !bfs_decide(&trial, most, job->rule, job->graph->input.vertices) && !trial.finished;
}

/* Where it can, leaves the claims for the next level to admit, which saves a meeting. */
static yoke_status deliver_claims(bfs_search *job, bool *are_left) {
    const yoke_graph *graph = job->graph;
    uint64_t claims = 0;
    for (int p = 0; p < graph->team->size; p++)
        claims += bfs_claims_sent(job->space->parts[p].report, graph->team->size);
    job->is_mailed = claims <= MAIL_CLAIMS;
    if (!job->is_mailed)
        return copy_claims(job);
    TRY(sort_mail(job));
    *are_left = claims > 0 && job->rule.target == NO_VERTEX && stays_top_down(job, claims);
    return claims == 0 || *are_left ? YOKE_OK : search_meet(job, admit_claims);
}

static yoke_status take_in_frontier(bfs_search *job, bool *should_go_up) {
    const bfs_tally frontier = whole_frontier(job);
    *should_go_up = bfs_decide(&job->cursor, frontier, job->rule, job->graph->input.vertices);
    for (int p = 0; p < job->graph->team->size; p++)
        job->cursor.finished |= job->space->parts[p].report->holds_target != 0;
    TRY(search_note_level(job, frontier.vertices));
    return search_report_progress(job);
}

static yoke_status meet_for_level(bfs_search *job) {
    if (job->goes_up)
        TRY(share_bitmaps(job));
    TRY(search_meet(job, run_level));
    exchange_clear(&job->plan);
    memset(job->arriving, 0, (size_t)job->graph->team->size * sizeof *job->arriving);
    return YOKE_OK;
}

yoke_status search_together(bfs_search *job) {
    for (bool are_claims_left = false;;) {
        /* Then the frontier is known only once its level has run. */
        if (are_claims_left)
            TRY(meet_for_level(job));
        bool should_go_up = false;
        TRY(take_in_frontier(job, &should_go_up));
        job->goes_up = should_go_up && !are_claims_left;
        if (job->cursor.finished)
            return YOKE_OK;
        if (!are_claims_left)
            TRY(meet_for_level(job));
        bfs_descend(&job->cursor, job->goes_up);
        are_claims_left = false;
        if (!job->goes_up)
            TRY(deliver_claims(job, &are_claims_left));
    }
}
