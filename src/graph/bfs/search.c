/* The BFS task; graph/bfs/state.h has the method. A lone partition runs level after level without the host,
 * and so do several in resident.c. In meetings.c the host ends each of their levels. */
#include "graph/bfs/search.h"
#include "base/abi.h"
#include "base/grow.h"
#include "base/sort.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

yoke_status search_submit(const bfs_search *job, partition *part, bfs_submitter submit,
                          uint64_t claim_count) {
    const search_part *own = &job->space->parts[part->index];
    const bfs_arguments work = {.part = own->state,
                                .cursor = job->cursor,
                                .rule = job->rule,
                                .goes_up = job->goes_up,
                                .claims = job->is_mailed ? NULL : own->inbox,
                                .claim_count = claim_count,
                                .mail = own->mail,
                                .sums = part->sums};
    return submit(&part->device, QUEUE_MAIN, &work);
}

yoke_status search_read_report(const bfs_search *job, partition *part) {
    const search_part *own = &job->space->parts[part->index];
    TRY(device_read(&part->device, own->report, own->state.report, bfs_report_bytes(part->team->size)));
    part->seconds = host_seconds() - part->team->started;
    return YOKE_OK;
}

yoke_status search_start(partition *part, void *context) {
    const bfs_search *job = context;
    const search_part *own = &job->space->parts[part->index];
    TRY(search_submit(job, part, submit_bfs_reset, 0));
    const uint64_t end = lower_bound_u64(job->sources, job->source_count, part->share.end);
    for (uint64_t next = lower_bound_u64(job->sources, job->source_count, part->share.begin); next < end;) {
        const uint64_t count = min_u64(end - next, own->inbox_capacity);
        const size_t bytes = count * sizeof(bfs_claim);
        if (job->is_mailed)
            memcpy(own->mail->incoming, job->claims + next, bytes);
        else
            TRY(device_copy(&part->device, QUEUE_MAIN, COPY_FROM_HOST, own->inbox, job->claims + next,
                            bytes));
        TRY(search_submit(job, part, submit_bfs_admit, count));
        next += count;
    }
    return part->team->size == 1 ? YOKE_OK : search_read_report(job, part);
}

yoke_status search_note_level(bfs_search *job, uint64_t size) {
    if (size == 0)
        return YOKE_OK;
    if (!GROW(job->space->level_sizes, job->space->level_capacity, job->levels + 1))
        return FAIL_HOST_MEMORY(&job->graph->team->error, 2 * job->levels * sizeof size);
    job->reached += size;
    job->depth_sum += job->levels * size;
    job->space->level_sizes[job->levels++] = size;
    return YOKE_OK;
}

yoke_status search_report_progress(const bfs_search *job) {
    return team_progress(job->graph->team, "searching", job->reached, job->graph->input.vertices);
}

static yoke_status run_levels(partition *part, void *job) {
    TRY(search_submit(job, part, submit_bfs_levels, 0));
    return search_read_report(job, part);
}

yoke_status search_follow(bfs_search *job, const bfs_report *report) {
    const uint32_t end = report->cursor.depth + report->cursor.finished;
    for (uint32_t depth = job->cursor.depth; depth < end; depth++)
        TRY(search_note_level(job, report->level_sizes[depth % LEVELS_PER_LAUNCH]));
    job->cursor = report->cursor;
    return search_report_progress(job);
}

static yoke_status search_alone(bfs_search *job) {
    while (!job->cursor.finished) {
        TRY(team_run(job->graph->team, run_levels, job));
        TRY(search_follow(job, job->space->parts[0].report));
    }
    return YOKE_OK;
}

static void go_back_to_sources(bfs_search *job) {
    job->cursor = (bfs_cursor){.unvisited_arcs = job->graph->arcs};
    job->is_mailed = job->source_count <= MAIL_CLAIMS;
    job->levels = job->reached = job->depth_sum = 0;
}

static yoke_status search_by_best_route(bfs_search *job) {
    yoke_team *team = job->graph->team;
    for (int p = team->first; p < team->end; p++)
        team->parts[p].share = (range){job->graph->cuts[p], job->graph->cuts[p + 1]};
    go_back_to_sources(job);
    if (team->has_device_route && job->space->blocks > 0) {
        TRY(search_resident(job));
        team->took_device_route = job->cursor.finished;
        if (job->cursor.finished)
            return YOKE_OK;
        go_back_to_sources(job);
    }
    TRY(search_meet(job, search_start));
    return team->size == 1 ? search_alone(job) : search_together(job);
}

static yoke_status sum_labels(partition *part, void *context) {
    bfs_search *job = context;
    TRY(device_zero(&part->device, part->sums, sizeof(bfs_sums)));
    TRY(search_submit(job, part, submit_bfs_sum, 0));
    return device_read(&part->device, &job->sums[part->index], part->sums, sizeof(bfs_sums));
}

static yoke_status find_sources(bfs_search *job, int64_t *first_id) {
    yoke_graph *graph = job->graph;
    yoke_error *error = &graph->team->error;
    const uint64_t given = job->options.source_count;
    const uint64_t count = max_u64(given, 1);
    if (given > 0 && !job->options.sources)
        return FAIL(error, YOKE_BAD_ARGUMENT, "source_count is %" PRIu64 ", but sources is NULL", given);
    TRY(host_allocate(&job->sources, count, 2 * sizeof *job->sources, "the sources", error));
    TRY(host_allocate(&job->claims, count, sizeof *job->claims, "the sources", error));
    for (uint64_t i = 0; i < count; i++) {
        uint32_t vertex = 0;
        TRY(given ? graph_find_vertex(graph, job->options.sources[i], &vertex)
                  : graph_busiest_vertex(graph, &vertex));
        job->sources[i] = vertex;
    }
    *first_id = edge_list_id(&graph->input, job->sources[0]);
    job->source_count = sort_unique(job->sources, job->sources + count, count, 32, 1);
    for (uint64_t i = 0; i < job->source_count; i++)
        job->claims[i] = (bfs_claim){(uint32_t)job->sources[i], (uint32_t)job->sources[i]};
    return YOKE_OK;
}

static yoke_status require_same_options(const bfs_search *job) {
    yoke_team *team = job->graph->team;
    const uint64_t asked[] = {job->rule.max_depth, job->rule.target, job->options.verify != 0};
    TRY(ranks_require_same(team->ranks, asked, sizeof asked, "the search's options", &team->error));
    return ranks_require_same(team->ranks, job->sources, job->source_count * sizeof *job->sources,
                              "the sources", &team->error);
}

static yoke_status run(bfs_search *job, yoke_bfs_result *result) {
    yoke_graph *graph = job->graph;
    yoke_team *team = graph->team;
    const double started = host_seconds();
    TRY(find_sources(job, &result->source));
    uint32_t target = NO_VERTEX;
    if (job->options.target)
        TRY(graph_find_vertex(graph, *job->options.target, &target));
    TRY(bfs_allocate_workspace(graph, &job->space));
    job->rule = (bfs_rule){(uint32_t)min_u64(job->options.max_levels - 1, MAX_VERTICES), target,
                           job->space->forced, job->space->forced_up};
    result->setup_seconds = host_seconds() - started;

    job->space->has_labels = false;
    TRY(require_same_options(job));
    TRY(team_start_clock(team));
    TRY(search_by_best_route(job));
    TRY(team_stop_clock(team, &result->compute_seconds));
    job->space->has_labels = true;
    if (target != NO_VERTEX)
        job->rule.max_depth = job->cursor.depth;

    TRY(team_run(team, sum_labels, job));
    TRY(team_gather(team, job->sums, sizeof *job->sums));
    uint64_t arcs = 0;
    for (int p = 0; p < team->size; p++) {
        result->checksum += job->sums[p].checksum;
        arcs += job->sums[p].expanded_arcs;
    }
    result->traversed_edges = graph->info.directed ? arcs : arcs / 2;
    result->reached = job->reached;
    result->max_depth = job->levels - 1;
    result->depth_sum = job->depth_sum;
    result->level_sizes = job->space->level_sizes;
    result->bytes_exchanged = job->bytes_exchanged;
    result->meetings = job->meetings;
    return job->options.verify ? bfs_verify(job, &result->reached_input_edges) : YOKE_OK;
}

yoke_status yoke_bfs(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_result *result,
                     yoke_error *error) {
    REQUIRE(graph, error);
    bfs_search job = {.graph = graph, .plan.queue = QUEUE_MAIN};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    yoke_bfs_result ours = {0};
    const yoke_status status = run(&job, &ours);
    if (status != YOKE_OK)
        team_drain(graph->team);
    free(job.sources);
    free(job.claims);
    free(job.unsent);
    exchange_free(&job.plan);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}
