/* The components task. Each partition grows a forest over all vertices from its own arcs, without meeting the
 * others. The host then joins the forests, first within each rank and then between ranks. */
#include "graph/components/components.h"

#include "base/abi.h"
#include "graph/table.h"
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
    uint32_t *roots; /* on the host, as is `spare`, with an entry for each vertex */
    uint32_t *spare;
    uint64_t is_unsound;
} components_job;

static forest_arguments *forest_of(components_job *job, const partition *part) {
    return &job->forests[part->index - part->team->first];
}

static yoke_status allocate_forest(partition *part, void *context) {
    components_job *job = context;
    forest_arguments *work = forest_of(job, part);
    pool *buffers = &job->pools[part->index];
    *work = (forest_arguments){job->graph->parts[part->index], .giant = part->sums};
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, work->graph.vertices * sizeof(uint32_t),
                      &work->parents));
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, work->graph.rows * sizeof(uint32_t),
                      &work->firsts));
    part->share = (range){work->graph.begin, (uint64_t)work->graph.begin + work->graph.rows};
    return prepare_grow_forest(&part->device, work);
}

static yoke_status allocate(components_job *job) {
    yoke_team *team = job->graph->team;
    const uint64_t vertices = job->graph->input.vertices;
    TRY(host_allocate(&job->roots, vertices, sizeof *job->roots, "the components", &team->error));
    TRY(host_allocate(&job->spare, vertices, sizeof *job->spare, "the components", &team->error));
#pragma omp parallel for num_threads(ranks_threads(team->ranks)) if (vertices > PARALLEL_ITEMS)
    for (uint64_t v = 0; v < vertices; v++)
        job->roots[v] = (uint32_t)v;
    uint64_t bytes[MAX_PARTITIONS];
    for (int p = 0; p < team->size; p++)
        bytes[p] = (vertices + job->graph->parts[p].rows) * sizeof(uint32_t);
    TRY(team_require_memory(team, bytes, "finding components"));
    return team_run(team, allocate_forest, job);
}

static yoke_status grow(partition *part, void *job) {
    TRY(submit_grow_forest(&part->device, QUEUE_MAIN, forest_of(job, part)));
    TRY(submit_flatten_forest(&part->device, QUEUE_MAIN, forest_of(job, part)));
    return partition_finish(part, NULL);
}

/* `others` has another forest's roots of `vertices`. A greater one could lead out of the array. */
static void join_forest(components_job *job, const uint32_t *others, range vertices, int threads) {
#pragma omp parallel for num_threads(threads) if (range_length(vertices) > PARALLEL_ITEMS)
    for (uint64_t v = vertices.begin; v < vertices.end; v++) {
        const uint32_t root = others[v - vertices.begin];
        if (root < v)
            forest_join(job->roots, (uint32_t)v, root);
        else if (root > v)
            __atomic_store_n(&job->is_unsound, 1, __ATOMIC_RELAXED);
    }
}

static yoke_status join_chunk(partition *part, void *job, void *chunk, uint64_t offset, uint64_t bytes) {
    join_forest(job, chunk, (range){offset / sizeof(uint32_t), (offset + bytes) / sizeof(uint32_t)},
                part->device.threads);
    return YOKE_OK;
}

static yoke_status fetch_forest(partition *part, void *context) {
    components_job *job = context;
    const forest_arguments *work = forest_of(job, part);
    return ring_download(part, work->parents, work->graph.vertices * sizeof(uint32_t), join_chunk, job);
}

/* In each round, half of the ranks that are left hand their forests to the other half. */
static yoke_status join_ranks(components_job *job) {
    yoke_ranks *ranks = job->graph->team->ranks;
    yoke_error *error = &job->graph->team->error;
    const uint32_t vertices = job->graph->input.vertices;
    const uint64_t bytes = vertices * sizeof *job->roots;
    const int own = ranks_index(ranks);
    for (int distance = 1; distance < ranks_size(ranks); distance *= 2) {
        const bool receives = own % (2 * distance) == 0 && own + distance < ranks_size(ranks);
        const bool sends = own % (2 * distance) == distance;
        const message forest = {own ^ distance, receives, receives ? job->spare : job->roots, bytes};
        TRY(ranks_exchange(ranks, &forest, sends || receives, error));
        if (receives)
            join_forest(job, job->spare, (range){0, vertices}, ranks_threads(ranks));
    }
    forest_flatten(job->roots, vertices, ranks_threads(ranks));
    return ranks_broadcast(ranks, 0, job->roots, bytes, error);
}

static void clear(yoke_graph *graph, graph_workspace *link) {
    (void)graph;
    components_table *table = (components_table *)link;
    free(table->component);
    table->component = NULL;
}

static yoke_status tabulate(const components_job *job, components_table *table,
                            yoke_components_result *result) {
    const edge_list *input = table->graph = &job->graph->input;
    TRY(host_allocate(&table->component, input->vertices, sizeof *table->component, "the components",
                      &job->graph->team->error));
    uint32_t *sizes = job->spare;
    uint64_t checksum = 0;
#pragma omp parallel for num_threads(ranks_threads(job->graph->team->ranks)) if (input->vertices > PARALLEL_ITEMS) reduction(+ : checksum)
    for (uint32_t v = 0; v < input->vertices; v++) {
        table->component[v] = edge_list_id(input, job->roots[v]);
        checksum += checksum_term(v, job->roots[v]);
        sizes[v] = 0;
    }
    for (uint32_t v = 0; v < input->vertices; v++) {
        result->components += job->roots[v] == v;
        result->largest = max_u64(result->largest, ++sizes[job->roots[v]]);
    }
    result->checksum = checksum;
    result->component = table->component;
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
    TRY(team_run(team, fetch_forest, job));
    TRY(join_ranks(job));
    /* A lone forest was complete on its device. */
    uint64_t nanoseconds = (uint64_t)((host_seconds() - team->started) * 1e9);
    TRY(ranks_combine(team->ranks, COMBINE_MAX, &nanoseconds, 1, &team->error));
    result->compute_seconds = team->size > 1 ? (double)nanoseconds / 1e9 : result->compute_seconds;
    TRY(tabulate(job, table, result));
    if (job->is_unsound)
        return FAIL(&team->error, YOKE_WRONG_RESULT,
                    "a device gave a vertex a component that is known by a greater one");
    return verifies ? verify_components(job->graph, job->roots) : YOKE_OK;
}

yoke_status yoke_components(yoke_graph *graph, const yoke_components_options *options,
                            yoke_components_result *result, yoke_error *error) {
    REQUIRE(graph, error);
    yoke_components_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
    components_job job = {graph};
    yoke_components_result ours = {0};
    const yoke_status status = run(&job, given.verify != 0, &ours);
    team_release(graph->team, job.pools);
    free(job.roots);
    free(job.spare);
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
