/* One search for each of many sources. Whole searches never meet, so where the graph fits on every
 * device, each gets a copy and they take a source each. Otherwise, and across ranks, none of which has all
 * the edges, the partitioned graph takes them in turn. */
#include "base/abi.h"
#include "base/host.h"
#include "device/traced/tracer.h"
#include "graph/bfs/search.h"

#include <inttypes.h>
#include <omp.h>

/* One partition's device as a team of its own. */
typedef struct searcher {
    yoke_team *team;
    yoke_graph *graph;
    yoke_bfs_result result;
    yoke_status status;
    yoke_error error;
} searcher;

typedef struct batch {
    yoke_graph *graph;
    yoke_bfs_options options;
    yoke_bfs_receiver receive;
    void *context;
    double setup_seconds;
    size_t next; /* the first source of this round */
    searcher copies[MAX_DEVICES];
} batch;

static void make_copy(batch *job, int p) {
    const yoke_team *whole = job->graph->team;
    searcher *own = &job->copies[p];
    yoke_team_options options = {sizeof options, whole->parts[p].device.name, whole->check,
                                 .most_partitions = 1};
    tracer_share(&job->graph->team->parts[p].device, &options);
    own->status = yoke_team_open(&options, &own->team, &own->error);
    if (own->status != YOKE_OK)
        return;
    own->team->parts[0].device.threads = whole->parts[p].device.threads;
    own->team->parts[0].device.sharers = whole->parts[p].device.sharers;
    const yoke_edges edges = {.list = job->graph->input, .info = job->graph->info};
    own->status = yoke_graph_build(own->team, &edges, &own->graph, &own->error);
    bfs_workspace *space = NULL;
    if (own->status == YOKE_OK)
        own->status = team_conclude(own->team, bfs_allocate_workspace(own->graph, &space), &own->error);
}

static void search_from(const batch *job, yoke_graph *graph, size_t source, searcher *own) {
    yoke_bfs_options options = job->options;
    options.size = sizeof options;
    options.sources += source;
    options.source_count = 1;
    own->result = (yoke_bfs_result){.size = sizeof own->result};
    own->status = yoke_bfs(graph, &options, &own->result, &own->error);
}

static void search_copy(batch *job, int p) {
    if (job->next + (size_t)p < job->options.source_count)
        search_from(job, job->copies[p].graph, job->next + (size_t)p, &job->copies[p]);
}

static void on_each_device(batch *job, void (*work)(batch *, int)) {
    const int size = job->graph->team->size;
#pragma omp parallel for num_threads(size) schedule(static, 1)
    for (int p = 0; p < size; p++) {
        omp_set_max_active_levels(omp_get_active_level() + 1);
        work(job, p);
    }
}

static yoke_status outcome(const batch *job, const searcher *own) {
    if (own->status != YOKE_OK)
        job->graph->team->error = own->error;
    return own->status;
}

static yoke_status drop_copies(batch *job, yoke_status status) {
    for (int p = 0; p < MAX_DEVICES; p++) {
        searcher *own = &job->copies[p];
        yoke_graph_destroy(own->graph);
        own->status = yoke_team_close(own->team, &own->error);
        status = status ? status : outcome(job, own);
        own->graph = NULL;
        own->team = NULL;
    }
    return status;
}

/* Leaves no copies if any device lacks the room. */
static yoke_status make_copies(batch *job) {
    yoke_graph *graph = job->graph;
    const double started = host_seconds();
    if (job->options.verify)
        TRY(edge_list_materialise(&graph->input, &graph->team->error));
    TRY(edge_list_allow_sharing(&graph->input, &graph->team->error));
    on_each_device(job, make_copy);
    job->setup_seconds = host_seconds() - started;
    bool do_all_fit = true;
    for (int p = 0; p < graph->team->size; p++) {
        if (job->copies[p].status == YOKE_OUT_OF_MEMORY)
            do_all_fit = false;
        else
            TRY(outcome(job, &job->copies[p]));
    }
    return do_all_fit ? YOKE_OK : drop_copies(job, YOKE_OK);
}

/* A wrong result is handed over too, before it ends the batch. */
static yoke_status hand_over(batch *job, yoke_graph *searched, searcher *own) {
    yoke_team *team = job->graph->team;
    if (own->status != YOKE_OK && own->status != YOKE_WRONG_RESULT)
        return outcome(job, own);
    own->result.setup_seconds += job->setup_seconds;
    job->setup_seconds = 0;
    const int stops = job->receive(job->context, searched, &own->result, own->status);
    TRY(outcome(job, own));
    if (stops)
        return FAIL(&team->error, YOKE_CANCELLED, "the batch was stopped by its receiver");
    return YOKE_OK;
}

static yoke_status run_round(batch *job) {
    yoke_team *team = job->graph->team;
    if (!job->copies[0].graph) {
        search_from(job, job->graph, job->next++, &job->copies[0]);
        return hand_over(job, job->graph, &job->copies[0]);
    }
    on_each_device(job, search_copy);
    for (int p = 0; p < team->size && job->next < job->options.source_count; p++, job->next++) {
        for (int q = 0; q < team->size; q++) {
            team->parts[q].share = (range){0, q == p ? job->graph->input.vertices : 0};
            team->parts[q].seconds = q == p ? job->copies[p].result.compute_seconds : 0;
        }
        TRY(hand_over(job, job->copies[p].graph, &job->copies[p]));
    }
    return YOKE_OK;
}

static yoke_status run(batch *job) {
    yoke_team *team = job->graph->team;
    const size_t count = job->options.source_count;
    if (count == 0 || !job->options.sources)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a batch needs at least one source");
    for (size_t i = 0; i < count; i++)
        if (edge_list_find(&job->graph->input, job->options.sources[i]) == NO_VERTEX)
            return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the graph has no vertex %" PRId64,
                        job->options.sources[i]);
    TRY(team_conclude(team, YOKE_OK, NULL));
    if (team->size > 1 && count > 1 && !team->ranks)
        TRY(make_copies(job));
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
    const yoke_status status = drop_copies(&job, run(&job));
    ranks_nest(graph->team->ranks, -1);
    return team_conclude(graph->team, status, error);
}
