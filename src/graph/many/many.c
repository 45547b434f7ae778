/* Deals out the searches in rounds. Each copy of the graph takes one batch of a round, and the ranks then
 * tell each other the results. A graph that has no copies takes every batch itself. */
#include "graph/many/many.h"

#include "base/abi.h"
#include "graph/bfs/search.h"
#include "graph/copies.h"
#include "graph/many/searcher.h"
#include "team/ring.h"

#include <stdlib.h>

#define MOST_MATRIX_BYTES GIB

typedef struct dealer {
    yoke_graph *graph;
    const many_request *request;
    yoke_distances_result *result;
    graph_copies copies;
    searcher searchers[MAX_DEVICES];
    plain_rows rows;
    bool is_wrong;
    yoke_error verdict;

    uint64_t takers, batch; /* of batches in a round, on all ranks; and the most searches in one */
    range round;
    search_sums *sums;
    int32_t *depths;
    int32_t *outboxes[MAX_DEVICES]; /* of a copy's rows, if the request's matrix is on another device */
    pool pools[MAX_DEVICES];
    double seconds[MAX_DEVICES]; /* of each searcher in this round, without its setting up */
} dealer;

static range batch_of(const dealer *job, uint64_t taker) {
    return range_share(range_length(job->round), job->takers, taker);
}

static many_results results_of(const dealer *job, range batch) {
    const uint64_t first = job->round.begin + batch.begin;
    return (many_results){first, range_length(batch), job->request->sources + first, job->sums + batch.begin,
                          job->depths ? job->depths + batch.begin * job->graph->input.vertices : NULL};
}

/* ---- A matrix on a device ---- */

static uint64_t row_bytes(const dealer *job) {
    return job->graph->input.vertices * sizeof *job->depths;
}

static int32_t *matrix_row(const dealer *job, uint64_t row) {
    return (int32_t *)job->request->matrix.start + row * job->graph->input.vertices;
}

static yoke_status allocate_outbox(partition *part, void *context) {
    dealer *job = context;
    return part->index == job->request->holder
               ? YOKE_OK
               : pool_allocate(&job->pools[part->index], &part->device, MEMORY_DEVICE,
                               job->batch * row_bytes(job), &job->outboxes[part->index]);
}

static yoke_status open_matrix(dealer *job) {
    yoke_team *team = job->graph->team;
    TRY(memory_borrow(team, &job->request->matrix, job->request->holder, job->pools));
    if (job->copies.count == 0)
        return YOKE_OK;
    uint64_t available = UINT64_MAX;
    TRY(team_free_share(team, &available));
    job->batch = min_u64(job->batch, max_u64(available / 4 / row_bytes(job), 1));
    return team_run(team, allocate_outbox, job);
}

static yoke_status empty_outboxes(dealer *job) {
    transfer moves[MAX_DEVICES];
    for (int p = 0; p < job->copies.count; p++) {
        const many_results batch = results_of(job, batch_of(job, (uint64_t)p));
        moves[p] = (transfer){p, job->request->holder, job->outboxes[p], matrix_row(job, batch.first),
                              job->outboxes[p] ? batch.count * row_bytes(job) : 0};
    }
    return team_transfer(job->graph->team, moves, job->copies.count);
}

static yoke_status fetch_round(partition *part, void *context) {
    const dealer *job = context;
    return ring_read(part, job->depths, matrix_row(job, job->round.begin),
                     range_length(job->round) * row_bytes(job));
}

/* ---- Rounds ---- */

static yoke_status take_batch(void *context, int index, yoke_graph *graph) {
    dealer *job = context;
    searcher *own = &job->searchers[index];
    const int taker = job->copies.count ? job->graph->team->first + index : 0;
    const many_results batch = results_of(job, batch_of(job, (uint64_t)taker));
    search_order order = {
        batch.sources, (uint32_t)batch.count, (search_sums *)batch.sums, (int32_t *)batch.depths,
        ON_HOST,       job->round.begin,      job->request->count,       job->takers};
    if (job->request->matrix.start) {
        order.depths = job->outboxes[index] ? job->outboxes[index] : matrix_row(job, batch.first);
        order.holder = job->copies.count ? 0 : job->request->holder;
    }
    const double started = host_seconds() - own->setup_seconds;
    own->graph = graph;
    TRY(searcher_run(own, order));
    job->seconds[index] = host_seconds() - own->setup_seconds - started;
    return YOKE_OK;
}

static yoke_status gather_round(dealer *job) {
    yoke_team *team = job->graph->team;
    uint64_t bounds[MAX_PARTITIONS + 1] = {0};
    for (int p = 0; p < team->size; p++)
        bounds[p + 1] = batch_of(job, (uint64_t)p).end;
    TRY(team_gather_between(team, job->sums, bounds, sizeof *job->sums));
    if (job->request->matrix.start)
        return empty_outboxes(job);
    return job->depths ? team_gather_between(team, job->depths, bounds, row_bytes(job)) : YOKE_OK;
}

/* A round lasts as long as its slowest batch. */
static yoke_status time_round(dealer *job) {
    yoke_team *team = job->graph->team;
    uint64_t nanoseconds = 0;
    for (int p = team->first; p < team->end; p++) {
        const double seconds = job->seconds[job->copies.count ? p - team->first : 0];
        nanoseconds = max_u64(nanoseconds, (uint64_t)(seconds * 1e9));
        job->searchers[p - team->first].busy_seconds += seconds;
    }
    TRY(ranks_combine(team->ranks, COMBINE_MAX, &nanoseconds, 1, &team->error));
    job->result->compute_seconds += (double)nanoseconds / 1e9;
    return YOKE_OK;
}

/* Each rank checks a share. The first fault is kept for the end, so that the result is still complete. */
static yoke_status verify_round(dealer *job) {
    yoke_team *team = job->graph->team;
    TRY(job->request->matrix.start ? team_run_on(team, job->request->holder, fetch_round, job) : YOKE_OK);
    const many_results own = results_of(job, ranks_share(team->ranks, range_length(job->round)));
    const yoke_status status = plain_rows_verify(&job->rows, job->graph, &own, job->request->count);
    job->is_wrong = status == YOKE_WRONG_RESULT;
    job->verdict = team->error;
    return job->is_wrong ? YOKE_OK : status;
}

static yoke_status run_round(dealer *job) {
    TRY(job->copies.count ? copies_run(&job->copies, take_batch, job) : take_batch(job, 0, job->graph));
    TRY(job->copies.count ? gather_round(job) : YOKE_OK);
    TRY(time_round(job));
    TRY(job->request->verifies && !job->is_wrong ? verify_round(job) : YOKE_OK);
    for (uint64_t taker = 0; taker < job->takers; taker++) {
        const many_results batch = results_of(job, batch_of(job, taker));
        for (uint64_t i = 0; i < batch.count; i++)
            job->result->checksum += checksum_term(batch.sources[i], batch.sums[i].checksum);
        TRY(batch.count && job->request->receive ? job->request->receive(job->request->context, &batch)
                                                 : YOKE_OK);
    }
    return team_progress(job->graph->team, "searches", job->round.end, job->request->count);
}

/* A copy is of use only if it can at least search singly. */
static yoke_status equip_copy(yoke_graph *copy) {
    bfs_workspace *space = NULL;
    return bfs_allocate_workspace(copy, &space);
}

static yoke_status allocate_round(dealer *job) {
    yoke_team *team = job->graph->team;
    const many_request *request = job->request;
    job->takers = job->copies.count ? (uint64_t)team->size : 1;
    job->batch = min_u64(MOST_SEARCHES, divide_up(request->count, job->takers));
    job->batch = min_u64(job->batch, request->most_rows ? request->most_rows : UINT64_MAX);
    TRY(request->matrix.start ? open_matrix(job) : YOKE_OK);
    if (request->wants_depths || (request->matrix.start && request->verifies)) {
        const uint64_t sharers = team->ranks ? (uint64_t)team->ranks->host_size : 1;
        const uint64_t room =
            min_u64(host_free_memory() / 4 / sharers, request->most_rows ? UINT64_MAX : MOST_MATRIX_BYTES);
        uint64_t shortfall = subtract_capped(job->batch, max_u64(room / row_bytes(job) / job->takers, 1));
        TRY(ranks_combine(team->ranks, COMBINE_MAX, &shortfall, 1, &team->error));
        job->batch -= shortfall;
        TRY(host_allocate(&job->depths, job->takers * job->batch, row_bytes(job), "the depths",
                          &team->error));
    }
    return host_allocate(&job->sums, job->takers * job->batch, sizeof *job->sums, "the searches",
                         &team->error);
}

static yoke_status stop_clock(dealer *job) {
    yoke_team *team = job->graph->team;
    for (int p = team->first; p < team->end; p++) {
        const range own = {job->graph->cuts[p], job->graph->cuts[p + 1]};
        team->parts[p].share = job->copies.count ? (range){0, job->graph->input.vertices} : own;
        team->parts[p].seconds = job->searchers[p - team->first].busy_seconds;
    }
    job->result->setup_seconds += job->searchers[0].setup_seconds;
    double slowest = 0;
    return team_stop_clock(team, &slowest);
}

static yoke_status deal(dealer *job) {
    yoke_team *team = job->graph->team;
    const many_request *request = job->request;
    const uint64_t asked[] = {request->verifies, request->wants_depths, request->most_rows,
                              job->graph->is_reversed};
    TRY(ranks_require_same(team->ranks, asked, sizeof asked, "the searches' options", &team->error));
    TRY(ranks_require_same(team->ranks, request->sources, request->count * sizeof *request->sources,
                           "the sources", &team->error));
    TRY(request->verifies ? plain_rows_make(&job->rows, job->graph) : YOKE_OK);
    const double started = host_seconds();
    if (team->size > 1 && request->count > 1)
        TRY(copies_make(&job->copies, job->graph, equip_copy));
    if (team->size > 1 && request->count > 1 && job->copies.count == 0)
        team_notice(team,
                    "the graph does not fit on every device, so its partitions take one search at a time");
    TRY(allocate_round(job));
    job->result->setup_seconds = host_seconds() - started;
    while (job->round.end < request->count) {
        job->round =
            (range){job->round.end, min_u64(job->round.end + job->takers * job->batch, request->count)};
        TRY(run_round(job));
    }
    TRY(stop_clock(job));
    if (job->is_wrong)
        team->error = job->verdict;
    return job->is_wrong ? YOKE_WRONG_RESULT : YOKE_OK;
}

yoke_status many_search(yoke_graph *graph, const many_request *request, yoke_distances_result *result) {
    dealer *job = calloc(1, sizeof *job);
    if (!job)
        return FAIL_HOST_MEMORY(&graph->team->error, sizeof *job);
    job->graph = graph;
    job->request = request;
    job->result = result;
    ranks_nest(graph->team->ranks, 1);
    yoke_status status = deal(job);
    ranks_nest(graph->team->ranks, -1);
    for (int i = 0; i < MAX_DEVICES; i++)
        searcher_close(&job->searchers[i]);
    status = copies_drop(&job->copies, status);
    if (request->matrix.start)
        team_release(graph->team, job->pools);
    plain_rows_free(&job->rows);
    free(job->sums);
    free(job->depths);
    free(job);
    return status;
}

yoke_status many_find_sources(yoke_graph *graph, const int64_t *ids, uint64_t *count, uint32_t **sources) {
    yoke_error *error = &graph->team->error;
    const bool takes_all = *count == 0;
    if (!takes_all && !ids)
        return FAIL(error, YOKE_BAD_ARGUMENT, "source_count is %zu, but sources is NULL", (size_t)*count);
    *count = takes_all ? graph->input.vertices : *count;
    TRY(host_allocate(sources, *count, sizeof **sources, "the sources", error));
    for (uint64_t i = 0; i < *count; i++) {
        (*sources)[i] = (uint32_t)i;
        TRY(takes_all ? YOKE_OK : graph_find_vertex(graph, ids[i], &(*sources)[i]));
    }
    return YOKE_OK;
}
