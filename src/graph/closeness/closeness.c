/* Closeness and harmonic centrality, from one search for each source. Closeness is scaled by the share of the
 * graph that is reached, as Wasserman and Faust propose in "Social Network Analysis", 1994. */
#include "base/abi.h"
#include "base/sort.h"
#include "graph/many/many.h"
#include "graph/table.h"

#include <stdlib.h>

enum { VERTEX, REACHED, ECCENTRICITY, DEPTH_SUM, CLOSENESS, HARMONIC, COLUMNS };

typedef struct closeness_table {
    graph_workspace link;
    const edge_list *graph;
    uint64_t rows; /* 0 until it is complete */
    table_cell *columns[COLUMNS];
} closeness_table;

static void clear(yoke_graph *graph, graph_workspace *link) {
    (void)graph;
    closeness_table *table = (closeness_table *)link;
    table->rows = 0;
    for (int c = 0; c < COLUMNS; c++) {
        free(table->columns[c]);
        table->columns[c] = NULL;
    }
}

static yoke_status take_rows(void *context, const many_results *batch) {
    const closeness_table *table = context;
    for (uint64_t i = 0, row = batch->first; i < batch->count; i++, row++) {
        const search_sums sums = batch->sums[i];
        const double others = (double)(sums.reached - 1);
        table->columns[VERTEX][row].integer = edge_list_id(table->graph, batch->sources[i]);
        table->columns[REACHED][row].integer = (int64_t)sums.reached;
        table->columns[ECCENTRICITY][row].integer = (int64_t)sums.eccentricity;
        table->columns[DEPTH_SUM][row].integer = (int64_t)sums.depth_sum;
        table->columns[CLOSENESS][row].real =
            sums.depth_sum ? others / (double)sums.depth_sum * (others / (table->graph->vertices - 1)) : 0;
        table->columns[HARMONIC][row].real = sums.harmonic;
    }
    return YOKE_OK;
}

static yoke_status sort_sources(uint32_t *sources, uint64_t *count, yoke_error *error) {
    uint64_t *keys = NULL;
    TRY(host_allocate(&keys, *count, 2 * sizeof *keys, "the sources", error));
    for (uint64_t i = 0; i < *count; i++)
        keys[i] = sources[i];
    *count = sort_unique(keys, keys + *count, *count, 32, 1);
    for (uint64_t i = 0; i < *count; i++)
        sources[i] = (uint32_t)keys[i];
    free(keys);
    return YOKE_OK;
}

static yoke_status run(yoke_graph *graph, const yoke_closeness_options *options, uint32_t **sources,
                       yoke_closeness_result *result) {
    yoke_error *error = &graph->team->error;
    closeness_table *table = NULL;
    TRY(graph_find_workspace(graph, sizeof *table, clear, (void *)&table));
    many_request request = {.count = options->source_count,
                            .verifies = options->verify != 0,
                            .receive = take_rows,
                            .context = table};
    TRY(many_find_sources(graph, options->sources, &request.count, sources));
    TRY(options->source_count ? sort_sources(*sources, &request.count, error) : YOKE_OK);
    request.sources = *sources;
    clear(graph, &table->link);
    table->graph = &graph->input;
    for (int c = 0; c < COLUMNS; c++)
        TRY(host_allocate(&table->columns[c], request.count, sizeof(table_cell), "the closeness", error));

    yoke_distances_result searches = {0};
    const yoke_status status = many_search(graph, &request, &searches);
    *result = (yoke_closeness_result){0, searches.checksum, searches.setup_seconds, searches.compute_seconds};
    if (status != YOKE_OK && status != YOKE_WRONG_RESULT)
        return status;
    result->source_count = table->rows = request.count;
    result->vertex = &table->columns[VERTEX]->integer;
    result->reached = &table->columns[REACHED]->integer;
    result->eccentricity = &table->columns[ECCENTRICITY]->integer;
    result->depth_sum = &table->columns[DEPTH_SUM]->integer;
    result->closeness = &table->columns[CLOSENESS]->real;
    result->harmonic = &table->columns[HARMONIC]->real;
    return status;
}

yoke_status yoke_closeness(yoke_graph *graph, const yoke_closeness_options *options,
                           yoke_closeness_result *result, yoke_error *error) {
    REQUIRE(graph, error);
    yoke_closeness_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
    yoke_closeness_result ours = {0};
    uint32_t *sources = NULL;
    const yoke_status status = run(graph, &given, &sources, &ours);
    free(sources);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}

static void get_row(const void *context, uint64_t row, table_cell cells[]) {
    const closeness_table *table = context;
    for (int c = 0; c < COLUMNS; c++)
        cells[c] = table->columns[c][row];
}

static yoke_status save(yoke_graph *graph, const char *path) {
    closeness_table *table = NULL;
    TRY(graph_find_workspace(graph, sizeof *table, clear, (void *)&table));
    if (table->rows == 0)
        return FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph's closeness has not been found");
    const result_table written = {{{"vertex", COLUMN_VERTEX},
                                   {"reached", COLUMN_INTEGER},
                                   {"eccentricity", COLUMN_INTEGER},
                                   {"depth_sum", COLUMN_INTEGER},
                                   {"closeness", COLUMN_REAL},
                                   {"harmonic", COLUMN_REAL}},
                                  table->rows,
                                  ranks_share(graph->team->ranks, table->rows),
                                  get_row,
                                  table};
    return table_write(graph, &written, path);
}

yoke_status yoke_closeness_save(yoke_graph *graph, const char *path, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(path, error);
    return team_conclude(graph->team, save(graph, path), error);
}
