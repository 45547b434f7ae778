/* The components task. Each partition grows a forest over all vertices from its own arcs, without meeting the
 * others. One partition of each rank then merges that rank's forests, and the hosts merge the ranks'. */
#include "graph/components/components.h"

#include "base/abi.h"
#include "graph/column.h"
#include "graph/table.h"
#include "graph/widening.h"
#include "team/ring.h"

#include <stdlib.h>

typedef struct components_table {
    graph_workspace link;
    const edge_list *graph;
    int64_t *component; /* NULL until it is complete */
} components_table;

typedef struct components_job {
    yoke_graph *graph;
    forest_arguments forests[MAX_DEVICES];
    pool pools[MAX_PARTITIONS];
    column_target target;
    int merger;               /* the partition that ends with the whole forest */
    merger_arguments whole;   /* on its device */
    merger_arguments on_host; /* on the host, once the roots have been needed there */
    forest_tally tally;
} components_job;

static forest_arguments *forest_of(components_job *job, const partition *part) {
    return &job->forests[part->index - part->team->first];
}

static uint64_t forest_bytes(const components_job *job) {
    return job->graph->input.vertices * sizeof(uint32_t);
}

static yoke_status allocate_forest(partition *part, void *context) {
    components_job *job = context;
    forest_arguments *work = forest_of(job, part);
    pool *buffers = &job->pools[part->index];
    *work = (forest_arguments){job->graph->parts[part->index], .giant = part->sums};
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, forest_bytes(job), &work->parents));
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, work->graph.rows * sizeof(uint32_t),
                      &work->firsts));
    part->share = (range){work->graph.begin, (uint64_t)work->graph.begin + work->graph.rows};
    if (part->index == job->merger && part->team->size == 1)
        job->whole = (merger_arguments){work->graph.vertices, work->parents, work->firsts, part->sums};
    if (part->index == job->merger && part->team->size > 1) {
        job->whole = (merger_arguments){work->graph.vertices, NULL, work->parents, part->sums};
        TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, forest_bytes(job), &job->whole.parents));
    }
    return prepare_grow_forest(&part->device, work);
}

static yoke_status allocate(components_job *job) {
    yoke_team *team = job->graph->team;
    uint64_t bytes[MAX_PARTITIONS];
    for (int p = 0; p < team->size; p++)
        bytes[p] = (p == job->merger && team->size > 1 ? 2 : 1) * forest_bytes(job) +
                   job->graph->parts[p].rows * sizeof(uint32_t);
    TRY(team_require_memory(team, bytes, "finding components"));
    return team_run(team, allocate_forest, job);
}

static yoke_status grow(partition *part, void *job) {
    TRY(submit_grow_forest(&part->device, QUEUE_MAIN, forest_of(job, part)));
    TRY(submit_flatten_forest(&part->device, QUEUE_MAIN, forest_of(job, part)));
    TRY(device_zero(&part->device, part->sums, sizeof(forest_tally)));
    return partition_finish(part, NULL);
}

/* ---- Merging ---- */

static yoke_status on_merger(components_job *job, phase work) {
    return team_run_on(job->graph->team, job->merger, work, job);
}

static yoke_status merge_spare(partition *part, void *job) {
    return submit_merge_forest(&part->device, QUEUE_MAIN, &((components_job *)job)->whole);
}

/* The whole forest starts with every vertex alone, so that no device's mistake can give it a cycle. */
static yoke_status merge_own(partition *part, void *context) {
    const merger_arguments *whole = &((components_job *)context)->whole;
    const widen_arguments alone = {.count = whole->vertices, .target = whole->parents, .dtype = YOKE_I32};
    TRY(submit_widen_column(&part->device, QUEUE_MAIN, &alone));
    return merge_spare(part, context);
}

static yoke_status flatten_whole(partition *part, void *job) {
    forest_arguments work = *forest_of(job, part);
    work.parents = ((components_job *)job)->whole.parents;
    return submit_flatten_forest(&part->device, QUEUE_MAIN, &work);
}

static yoke_status merge_partitions(components_job *job) {
    yoke_team *team = job->graph->team;
    TRY(on_merger(job, merge_own));
    for (int p = team->first; p < team->end; p++) {
        const transfer move = {p, job->merger, forest_of(job, &team->parts[p])->parents, job->whole.spare,
                               forest_bytes(job)};
        TRY(p == job->merger ? YOKE_OK : team_transfer(team, &move, 1));
        TRY(p == job->merger ? YOKE_OK : on_merger(job, merge_spare));
    }
    return on_merger(job, flatten_whole);
}

static yoke_status download_roots(partition *part, void *context) {
    const components_job *job = context;
    return ring_read(part, job->on_host.parents, job->whole.parents, forest_bytes(job));
}

static yoke_status fetch_roots(components_job *job) {
    if (job->on_host.parents)
        return YOKE_OK;
    TRY(host_allocate(&job->on_host.parents, 1, forest_bytes(job), "the components",
                      &job->graph->team->error));
    return on_merger(job, download_roots);
}

static yoke_status upload_roots(partition *part, void *context) {
    const components_job *job = context;
    return ring_write(part, job->whole.parents, job->on_host.parents, forest_bytes(job));
}

/* In each round, half of the ranks that are left hand their forests to the other half. */
static yoke_status merge_ranks(components_job *job) {
    yoke_ranks *ranks = job->graph->team->ranks;
    yoke_error *error = &job->graph->team->error;
    merger_arguments *work = &job->on_host;
    TRY(fetch_roots(job));
    TRY(host_allocate(&work->spare, 1, forest_bytes(job), "the components", error));
    const int own = ranks_index(ranks);
    for (int distance = 1; distance < ranks_size(ranks); distance *= 2) {
        const bool receives = own % (2 * distance) == 0 && own + distance < ranks_size(ranks);
        const bool sends = own % (2 * distance) == distance;
        const message forest = {own ^ distance, receives, receives ? work->spare : work->parents,
                                forest_bytes(job)};
        TRY(ranks_exchange(ranks, &forest, sends || receives, error));
        if (receives)
            forest_merge_on_host(work, ranks_threads(ranks));
    }
    forest_flatten(work->parents, work->vertices, ranks_threads(ranks));
    TRY(ranks_broadcast(ranks, 0, work->parents, forest_bytes(job), error));
    return on_merger(job, upload_roots);
}

/* ---- The result ---- */

static yoke_status count_trees(partition *part, void *context) {
    components_job *job = context;
    TRY(device_zero(&part->device, job->whole.spare, forest_bytes(job)));
    TRY(submit_tally_forest(&part->device, QUEUE_MAIN, &job->whole));
    return device_read(&part->device, &job->tally, job->whole.tally, sizeof job->tally);
}

static void clear(yoke_graph *graph, graph_workspace *link) {
    (void)graph;
    components_table *table = (components_table *)link;
    free(table->component);
    table->component = NULL;
}

static yoke_status deliver(components_job *job, components_table *table) {
    yoke_team *team = job->graph->team;
    const edge_list *input = table->graph = &job->graph->input;
    if (job->target.holder != ON_HOST) {
        column_source roots = {.record_words = 1, .has_positions = true};
        roots.held[job->merger].end = input->vertices;
        roots.records[job->merger] = job->whole.parents;
        return column_write(job->graph, &roots, &job->target);
    }
    TRY(fetch_roots(job));
    int64_t *column = (int64_t *)job->target.memory.start;
    if (!column) {
        TRY(host_allocate(&table->component, input->vertices, sizeof *column, "the components",
                          &team->error));
        column = table->component;
    }
#pragma omp parallel for num_threads(ranks_threads(team->ranks)) if (input->vertices > PARALLEL_ITEMS)
    for (uint32_t v = 0; v < input->vertices; v++)
        column[v] = edge_list_id(input, job->on_host.parents[v]);
    return YOKE_OK;
}

static yoke_status run(components_job *job, uint64_t verifies, yoke_components_result *result) {
    yoke_team *team = job->graph->team;
    const double started = host_seconds();
    components_table *table = NULL;
    TRY(graph_find_workspace(job->graph, sizeof *table, clear, (void *)&table));
    clear(job->graph, &table->link);
    TRY(ranks_require_same(team->ranks, &verifies, sizeof verifies, "the options", &team->error));
    TRY(allocate(job));
    result->setup_seconds = host_seconds() - started;

    TRY(team_start_clock(team));
    TRY(team_run(team, grow, job));
    TRY(team_stop_clock(team, &result->compute_seconds));
    TRY(team->size > 1 ? merge_partitions(job) : YOKE_OK);
    TRY(team->ranks ? merge_ranks(job) : YOKE_OK);
    /* A lone forest was complete on its device. */
    uint64_t nanoseconds = (uint64_t)((host_seconds() - team->started) * 1e9);
    TRY(ranks_combine(team->ranks, COMBINE_MAX, &nanoseconds, 1, &team->error));
    result->compute_seconds = team->size > 1 ? (double)nanoseconds / 1e9 : result->compute_seconds;
    TRY(on_merger(job, count_trees));
    TRY(deliver(job, table));
    result->checksum = job->tally.checksum;
    result->components = job->tally.components;
    result->largest = job->tally.largest;
    result->component = table->component;
    if (job->tally.is_unsound || job->on_host.tally->is_unsound)
        return FAIL(&team->error, YOKE_WRONG_RESULT,
                    "a device gave a vertex a component that is known by a greater one");
    TRY(verifies ? fetch_roots(job) : YOKE_OK);
    return verifies ? verify_components(job->graph, job->on_host.parents) : YOKE_OK;
}

yoke_status yoke_components(yoke_graph *graph, const yoke_components_options *options,
                            yoke_components_result *result, yoke_error *error) {
    REQUIRE(graph, error);
    yoke_components_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
    components_job job = {graph, .on_host = {graph->input.vertices, .tally = &(forest_tally){0}}};
    yoke_components_result ours = {0};
    yoke_status status =
        column_locate(graph, "the components", given.component, graph->input.vertices, &job.target);
    job.merger = job.target.holder == ON_HOST ? graph->team->first : job.target.holder;
    status = status ? status : run(&job, given.verify != 0, &ours);
    team_release(graph->team, job.pools);
    free(job.on_host.parents);
    free(job.on_host.spare);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}

static void get_row(const void *context, uint64_t vertex, table_cell cells[]) {
    const components_table *table = context;
    cells[0].integer = edge_list_id(table->graph, vertex);
    cells[1].integer = table->component[vertex];
}

static yoke_status save(yoke_graph *graph, const char *path) {
    components_table *table = NULL;
    TRY(graph_find_workspace(graph, sizeof *table, clear, (void *)&table));
    if (!table->component)
        return FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph's components have not been found");
    const result_table written = {{{"vertex", COLUMN_VERTEX}, {"component", COLUMN_VERTEX}},
                                  graph->input.vertices,
                                  ranks_share(graph->team->ranks, graph->input.vertices),
                                  get_row,
                                  table};
    return table_write(graph, &written, path);
}

yoke_status yoke_components_save(yoke_graph *graph, const char *path, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(path, error);
    return team_conclude(graph->team, save(graph, path), error);
}
