/* One search for each of many sources, with its parents. Where the graph fits on every device, each gets a
 * copy and they take a source each. Otherwise, and across ranks, whose receivers all expect the same search,
 * the partitioned graph takes them in turn. */
#include "base/abi.h"
#include "base/host.h"
#include "graph/bfs/search.h"
#include "graph/copies.h"

typedef struct outcome {
    yoke_bfs_result result;
    yoke_status status;
    yoke_error error;
} outcome;

typedef struct batch {
    yoke_graph *graph;
    yoke_bfs_options options;
    yoke_bfs_receiver receive;
    void *context;
    double setup_seconds;
    size_t next; /* the first source of this round */
    graph_copies copies;
    outcome outcomes[MAX_DEVICES];
} batch;

static yoke_status equip_copy(yoke_graph *copy) {
    bfs_workspace *space = NULL;
    return bfs_allocate_workspace(copy, &space);
}

yoke_status bfs_quietly(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_result *result,
                        yoke_error *error) {
    const yoke_team_options usual = graph->team->options;
    graph->team->options.progress = NULL;
    const yoke_status status = yoke_bfs(graph, options, result, error);
    graph->team->options = usual;
    return status;
}

static void search_from(const batch *job, yoke_graph *graph, size_t source, outcome *own) {
    yoke_bfs_options options = job->options;
    options.size = sizeof options;
    options.sources += source;
    options.source_count = 1;
    own->result = (yoke_bfs_result){.size = sizeof own->result};
    own->status = bfs_quietly(graph, &options, &own->result, &own->error);
}

/* A failure waits for its turn among the results. */
static yoke_status search_copy(void *context, int p, yoke_graph *copy) {
    batch *job = context;
    if (job->next + (size_t)p < job->options.source_count)
        search_from(job, copy, job->next + (size_t)p, &job->outcomes[p]);
    return YOKE_OK;
}

/* A wrong result is handed over too, before it ends the batch. */
static yoke_status hand_over(batch *job, yoke_graph *searched, outcome *own) {
    yoke_team *team = job->graph->team;
    own->result.setup_seconds += job->setup_seconds;
    job->setup_seconds = 0;
    const bool has_result = own->status == YOKE_OK || own->status == YOKE_WRONG_RESULT;
    const bool stops = has_result && job->receive(job->context, searched, &own->result, own->status);
    if (own->status != YOKE_OK) {
        team->error = own->error;
        return own->status;
    }
    return stops ? FAIL(&team->error, YOKE_CANCELLED, "the batch was stopped by its receiver") : YOKE_OK;
}

static yoke_status run_round(batch *job) {
    yoke_team *team = job->graph->team;
    if (job->copies.count == 0) {
        search_from(job, job->graph, job->next++, &job->outcomes[0]);
        return hand_over(job, job->graph, &job->outcomes[0]);
    }
    TRY(copies_run(&job->copies, search_copy, job));
    for (int p = 0; p < team->size && job->next < job->options.source_count; p++, job->next++) {
        for (int q = 0; q < team->size; q++) {
            team->parts[q].share = (range){0, q == p ? job->graph->input.vertices : 0};
            team->parts[q].seconds = q == p ? job->outcomes[p].result.compute_seconds : 0;
        }
        TRY(hand_over(job, job->copies.of[p].graph, &job->outcomes[p]));
    }
    return YOKE_OK;
}

static yoke_status run(batch *job) {
    yoke_team *team = job->graph->team;
    const size_t count = job->options.source_count;
    if (count == 0 || !job->options.sources)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a batch needs at least one source");
    uint32_t vertex = 0;
    for (size_t i = 0; i < count; i++)
        TRY(graph_find_vertex(job->graph, job->options.sources[i], &vertex));
    TRY(team_conclude(team, YOKE_OK, NULL));
    if (team->size > 1 && count > 1 && !team->ranks) {
        const double started = host_seconds();
        TRY(job->options.verify ? edge_list_materialise(&job->graph->input, &team->error) : YOKE_OK);
        TRY(copies_make(&job->copies, job->graph, equip_copy));
        job->setup_seconds = host_seconds() - started;
    }
    while (job->next < count) {
        TRY(run_round(job));
        TRY(team_progress(team, "searches", job->next, count));
    }
    return YOKE_OK;
}

yoke_status yoke_bfs_each(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_receiver receive,
                          void *context, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(receive, error);
    batch job = {.graph = graph, .receive = receive, .context = context};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    ranks_nest(graph->team->ranks, 1);
    const yoke_status status = copies_drop(&job.copies, run(&job));
    ranks_nest(graph->team->ranks, -1);
    return team_conclude(graph->team, status, error);
}
