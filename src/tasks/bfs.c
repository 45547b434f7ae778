/* The BFS task; core/bfs_state.h has the method.
 *
 * A lone partition runs level after level without the host. Several meet after each: top-down they send
 * each other lists of the vertices that they found, and before a bottom-up level they share bitmaps. */
#include "core/abi.h"
#include "core/host.h"
#include "core/sort.h"
#include "tasks/graph.h"
#include "team/exchange.h"
#include "verify/verify.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct search {
    yoke_graph *graph;
    yoke_bfs_options options;
    uint64_t *sources; /* positions, ascending and distinct */
    bfs_claim *claims; /* the same, as the devices take them */
    uint64_t source_count;

    bfs_rule rule;
    bfs_cursor cursor;
    bool goes_up;
    uint64_t levels, reached, depth_sum;
    exchange plan;
    uint64_t arriving[MAX_PARTITIONS]; /* claims in each inbox */
    bfs_sums sums[MAX_PARTITIONS];
} search;

static yoke_status submit(const search *job, partition *part, step_kind kind, uint64_t claim_count) {
    const graph_part *own = &job->graph->parts[part->index];
    const bfs_step work = {own->state, job->cursor, job->rule, job->goes_up,
                           own->inbox, claim_count, part->sums};
    return device_submit(&part->device, QUEUE_MAIN, &(step){kind, .bfs = work});
}

static yoke_status read_report(const search *job, partition *part) {
    const graph_part *own = &job->graph->parts[part->index];
    const size_t bytes = part->team->size == 1 ? sizeof(bfs_report) : offsetof(bfs_report, level_sizes);
    TRY(device_read(&part->device, own->report, own->state.report, bytes));
    part->seconds = host_seconds() - part->team->started;
    return YOKE_OK;
}

static yoke_status start(partition *part, void *context) {
    const search *job = context;
    const graph_part *own = &job->graph->parts[part->index];
    part->share = (range){own->state.begin, (uint64_t)own->state.begin + own->state.rows};
    TRY(submit(job, part, STEP_BFS_RESET, 0));
    const uint64_t end = lower_bound_u64(job->sources, job->source_count, part->share.end);
    for (uint64_t next = lower_bound_u64(job->sources, job->source_count, part->share.begin); next < end;) {
        const uint64_t count = min_u64(end - next, own->inbox_capacity);
        TRY(device_copy(&part->device, QUEUE_MAIN, COPY_FROM_HOST, own->inbox, job->claims + next,
                        count * sizeof(bfs_claim)));
        TRY(submit(job, part, STEP_BFS_ADMIT, count));
        next += count;
    }
    return part->team->size == 1 ? YOKE_OK : read_report(job, part);
}

static yoke_status note_level(search *job, uint64_t size) {
    yoke_graph *graph = job->graph;
    if (size == 0)
        return YOKE_OK;
    if (job->levels == graph->level_capacity) {
        const uint64_t capacity = 2 * graph->level_capacity + 64;
        uint64_t *grown = realloc(graph->level_sizes, capacity * sizeof *grown);
        if (!grown)
            return FAIL_HOST_MEMORY(&graph->team->error, capacity * sizeof *grown);
        graph->level_sizes = grown;
        graph->level_capacity = capacity;
    }
    job->reached += size;
    job->depth_sum += job->levels * size;
    graph->level_sizes[job->levels++] = size;
    return YOKE_OK;
}

static yoke_status report_progress(const search *job) {
    return team_progress(job->graph->team, "searching", job->reached, job->graph->input.vertices);
}

static yoke_status run_levels(partition *part, void *job) {
    TRY(submit(job, part, STEP_BFS_LEVELS, 0));
    return read_report(job, part);
}

static yoke_status search_alone(search *job) {
    const bfs_report *report = job->graph->parts[0].report;
    while (!job->cursor.finished) {
        TRY(team_run(job->graph->team, run_levels, job));
        const uint32_t end = report->cursor.depth + report->cursor.finished;
        for (uint32_t depth = job->cursor.depth; depth < end; depth++)
            TRY(note_level(job, report->level_sizes[depth % LEVELS_PER_STEP]));
        job->cursor = report->cursor;
        TRY(report_progress(job));
    }
    return YOKE_OK;
}

static yoke_status run_level(partition *part, void *context) {
    search *job = context;
    bfs_report *report = job->graph->parts[part->index].state.report;
    TRY(exchange_settle(part, &job->plan));
    if (!job->goes_up)
        TRY(device_zero(&part->device, report->sent, sizeof report->sent));
    TRY(submit(job, part, STEP_BFS_LEVEL, 0));
    return read_report(job, part);
}

/* run_level settles this exchange. */
static yoke_status share_bitmaps(search *job) {
    const yoke_graph *graph = job->graph;
    for (int from = 0; from < graph->team->size; from++) {
        const bfs_part *owner = &graph->parts[from].state;
        const uint64_t word = owner->begin / WORD_BITS;
        for (int to = 0; to < graph->team->size; to++)
            if (to != from && graph->parts[to].state.rows > 0)
                TRY(exchange_add(graph->team, &job->plan,
                                 (transfer){.from = from,
                                            .to = to,
                                            .source = owner->visited[job->cursor.side] + word,
                                            .target = graph->parts[to].state.visited[job->cursor.side] + word,
                                            .bytes = divide_up(owner->rows, WORD_BITS) * sizeof(uint32_t)}));
    }
    TRY(team_run(graph->team, exchange_offer, &job->plan));
    return team_run(graph->team, exchange_take, &job->plan);
}

/* Plans as many of the unsent lists as fit in the inboxes. A list always fits in an empty one, because a
 * partition claims a vertex only once. */
static yoke_status plan_claims(search *job, uint32_t unsent[MAX_PARTITIONS][MAX_PARTITIONS]) {
    const yoke_graph *graph = job->graph;
    job->plan.count = 0;
    for (int to = 0; to < graph->team->size; to++) {
        const graph_part *receiver = &graph->parts[to];
        job->arriving[to] = 0;
        for (int from = 0; from < graph->team->size; from++) {
            const uint64_t count = unsent[from][to];
            if (job->arriving[to] + count > receiver->inbox_capacity)
                continue;
            TRY(exchange_add(graph->team, &job->plan,
                             (transfer){.from = from,
                                        .to = to,
                                        .source = graph->parts[from].state.outbox + graph->cuts[to],
                                        .target = receiver->inbox + job->arriving[to],
                                        .bytes = count * sizeof(bfs_claim)}));
            job->arriving[to] += count;
            unsent[from][to] = 0;
        }
    }
    return YOKE_OK;
}

static yoke_status admit_claims(partition *part, void *context) {
    search *job = context;
    TRY(exchange_settle(part, &job->plan));
    if (job->arriving[part->index] == 0)
        return YOKE_OK;
    TRY(submit(job, part, STEP_BFS_ADMIT, job->arriving[part->index]));
    return read_report(job, part);
}

static yoke_status deliver_claims(search *job) {
    yoke_team *team = job->graph->team;
    uint32_t unsent[MAX_PARTITIONS][MAX_PARTITIONS];
    for (int p = 0; p < team->size; p++)
        memcpy(unsent[p], job->graph->parts[p].report->sent, sizeof unsent[p]);
    for (;;) {
        TRY(plan_claims(job, unsent));
        if (job->plan.count == 0)
            return YOKE_OK;
        TRY(team_run(team, exchange_offer, &job->plan));
        TRY(team_run(team, exchange_take, &job->plan));
        TRY(team_run(team, admit_claims, job));
    }
}

static yoke_status search_together(search *job) {
    const yoke_graph *graph = job->graph;
    for (;;) {
        bfs_tally frontier = {0};
        for (int p = 0; p < graph->team->size; p++) {
            frontier.vertices += graph->parts[p].report->tallies[job->cursor.depth % 3].vertices;
            frontier.arcs += graph->parts[p].report->tallies[job->cursor.depth % 3].arcs;
        }
        TRY(note_level(job, frontier.vertices));
        TRY(report_progress(job));
        job->goes_up = bfs_decide(&job->cursor, frontier, job->rule, graph->input.vertices);
        if (job->cursor.finished)
            return YOKE_OK;
        job->plan.count = 0;
        if (job->goes_up)
            TRY(share_bitmaps(job));
        TRY(team_run(graph->team, run_level, job));
        bfs_descend(&job->cursor, job->goes_up);
        if (!job->goes_up)
            TRY(deliver_claims(job));
    }
}

static yoke_status sum_labels(partition *part, void *context) {
    search *job = context;
    TRY(device_zero(&part->device, part->sums, sizeof(bfs_sums)));
    TRY(submit(job, part, STEP_BFS_SUM, 0));
    return device_read(&part->device, &job->sums[part->index], part->sums, sizeof(bfs_sums));
}

static yoke_status find_sources(search *job, int64_t *first_id) {
    yoke_graph *graph = job->graph;
    yoke_error *error = &graph->team->error;
    const uint64_t given = job->options.source_count;
    const uint64_t count = max_u64(given, 1);
    if (given > 0 && !job->options.sources)
        return FAIL(error, YOKE_BAD_ARGUMENT, "source_count is %" PRIu64 ", but sources is NULL", given);
    TRY(host_allocate(&job->sources, count, 2 * sizeof *job->sources, "the sources", error));
    TRY(host_allocate(&job->claims, count, sizeof *job->claims, "the sources", error));
    for (uint64_t i = 0; i < count; i++) {
        uint32_t vertex = given ? edge_list_find(&graph->input, job->options.sources[i]) : 0;
        if (!given)
            TRY(graph_busiest_vertex(graph, &vertex));
        else if (vertex == NO_VERTEX)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "the graph has no vertex %" PRId64 "; its ids lie between %" PRId64 " and %" PRId64,
                        job->options.sources[i], edge_list_id(&graph->input, 0),
                        edge_list_id(&graph->input, graph->input.vertices - 1));
        job->sources[i] = vertex;
    }
    *first_id = edge_list_id(&graph->input, job->sources[0]);
    job->source_count = sort_unique(job->sources, job->sources + count, count, 32, 1);
    for (uint64_t i = 0; i < job->source_count; i++)
        job->claims[i] = (bfs_claim){(uint32_t)job->sources[i], (uint32_t)job->sources[i]};
    return YOKE_OK;
}

static yoke_status verify(search *job) {
    yoke_graph *graph = job->graph;
    TRY(edge_list_materialise(&graph->input, &graph->team->error));
    bfs_label *labels = NULL;
    TRY(graph_fetch_labels(graph, &labels));
    const bfs_claimed_result claimed = {.labels = labels,
                                        .sources = job->sources,
                                        .source_count = job->source_count,
                                        .max_depth = job->rule.max_depth,
                                        .level_sizes = graph->level_sizes,
                                        .levels = job->levels};
    const yoke_status status = verify_bfs(&graph->input, graph->is_symmetric, &claimed, &graph->team->error);
    free(labels);
    return status;
}

static yoke_status run(search *job, yoke_bfs_result *result) {
    yoke_graph *graph = job->graph;
    yoke_team *team = graph->team;
    const double started = host_seconds();
    TRY(find_sources(job, &result->source));
    job->rule = (bfs_rule){(uint32_t)min_u64(job->options.max_levels - 1, MAX_VERTICES), graph->forced,
                           graph->forced_up};
    job->cursor.unvisited_arcs = graph->arcs;
    result->setup_seconds = host_seconds() - started;

    graph->has_labels = false;
    team_start_clock(team);
    TRY(team_run(team, start, job));
    TRY(team->size == 1 ? search_alone(job) : search_together(job));
    result->compute_seconds = team_slowest_seconds(team);
    graph->has_labels = true;

    TRY(team_run(team, sum_labels, job));
    uint64_t arcs = 0;
    for (int p = 0; p < team->size; p++) {
        result->checksum += job->sums[p].checksum;
        arcs += job->sums[p].expanded_arcs;
    }
    result->traversed_edges = graph->info.directed ? arcs : arcs / 2;
    result->reached = job->reached;
    result->max_depth = job->levels - 1;
    result->depth_sum = job->depth_sum;
    result->level_sizes = graph->level_sizes;
    return job->options.verify ? verify(job) : YOKE_OK;
}

yoke_status yoke_bfs(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_result *result,
                     yoke_error *error) {
    REQUIRE(graph, error);
    search job = {.graph = graph, .plan.queue = QUEUE_MAIN};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    yoke_bfs_result ours = {0};
    const yoke_status status = run(&job, &ours);
    if (status != YOKE_OK)
        team_drain(graph->team);
    free(job.sources);
    free(job.claims);
    free(job.plan.transfers);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}
