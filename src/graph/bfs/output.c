/* A search's result as users get it, in memory or in a file: vertex, depth, parent. */
#include "graph/bfs/search.h"
#include "graph/table.h"
#include "team/ring.h"

#include <stdlib.h>

enum { BFS_COLUMNS = 3 };

typedef struct labelled_graph {
    const edge_list *graph;
    const bfs_label *labels;
} labelled_graph;

static void get_row(const void *context, uint64_t vertex, table_cell cells[]) {
    const labelled_graph *self = context;
    const bfs_label label = self->labels[vertex];
    cells[0].integer = edge_list_id(self->graph, vertex);
    cells[1].integer = label.depth;
    cells[2].integer = label.parent < self->graph->vertices ? edge_list_id(self->graph, label.parent) : -1;
}

typedef struct label_job {
    const bfs_workspace *space;
    bfs_label *labels;
} label_job;

static yoke_status fetch_own_labels(partition *part, void *context) {
    const label_job *job = context;
    const bfs_part *state = &job->space->parts[part->index].state;
    return ring_read(part, job->labels + state->graph.begin, state->labels,
                     state->graph.rows * sizeof(bfs_label));
}

yoke_status bfs_fetch_labels(yoke_graph *graph, bool with_other_ranks, bfs_label **labels) {
    yoke_team *team = graph->team;
    bfs_workspace *space = NULL;
    TRY(bfs_find_workspace(graph, &space));
    if (!space->has_labels)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the graph has no finished search");
    TRY(host_allocate(labels, graph->input.vertices, sizeof **labels, "the depths and parents",
                      &team->error));
    yoke_status status = team_run(team, fetch_own_labels, &(label_job){space, *labels});
    if (status == YOKE_OK && with_other_ranks)
        status = graph_gather(graph, *labels, sizeof **labels);
    if (status != YOKE_OK) {
        free(*labels);
        *labels = NULL;
    }
    return status;
}

yoke_status yoke_bfs_gather(yoke_graph *graph, int64_t *ids, int64_t *depths, int64_t *parents,
                            size_t vertices, yoke_error *error) {
    REQUIRE(graph, error);
    bfs_label *labels = NULL;
    const yoke_status status =
        vertices == graph->input.vertices
            ? bfs_fetch_labels(graph, true, &labels)
            : FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph has %u vertices, not %zu",
                   graph->input.vertices, vertices);
    int64_t *const columns[BFS_COLUMNS] = {ids, depths, parents};
    for (size_t v = 0; v < vertices && status == YOKE_OK; v++) {
        table_cell row[BFS_COLUMNS];
        get_row(&(labelled_graph){&graph->input, labels}, v, row);
        for (int c = 0; c < BFS_COLUMNS; c++)
            if (columns[c])
                columns[c][v] = row[c].integer;
    }
    free(labels);
    return team_conclude(graph->team, status, error);
}

yoke_status yoke_bfs_save(yoke_graph *graph, const char *path, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(path, error);
    bfs_label *labels = NULL;
    yoke_team *team = graph->team;
    yoke_status status = bfs_fetch_labels(graph, false, &labels);
    const result_table table = {
        {{"vertex", COLUMN_VERTEX}, {"depth", COLUMN_INTEGER}, {"parent", COLUMN_VERTEX}},
        graph->input.vertices,
        {graph->cuts[team->first], graph->cuts[team->end]},
        get_row,
        &(labelled_graph){&graph->input, labels}};
    status = status ? status : table_write(graph, &table, path);
    free(labels);
    return team_conclude(graph->team, status, error);
}

static yoke_status follow_parents(yoke_graph *graph, const bfs_label *labels, int64_t target, int64_t *ids,
                                  size_t capacity, size_t *length) {
    yoke_error *error = &graph->team->error;
    uint32_t vertex = 0;
    TRY(graph_find_vertex(graph, target, &vertex));
    const size_t count = labels[vertex].depth < 0 ? 0 : (size_t)labels[vertex].depth + 1;
    if (count > capacity)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the path has %zu vertices, but there is room for %zu", count,
                    capacity);
    for (size_t i = count; i > 0; i--, vertex = labels[vertex].parent) {
        if (vertex >= graph->input.vertices)
            return FAIL(error, YOKE_WRONG_RESULT, "a vertex on the path has no parent");
        ids[i - 1] = edge_list_id(&graph->input, vertex);
    }
    *length = count;
    return YOKE_OK;
}

yoke_status yoke_bfs_path(yoke_graph *graph, int64_t target, int64_t *ids, size_t capacity, size_t *length,
                          yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(ids, error);
    REQUIRE(length, error);
    bfs_label *labels = NULL;
    yoke_status status = bfs_fetch_labels(graph, true, &labels);
    status = status ? status : follow_parents(graph, labels, target, ids, capacity, length);
    free(labels);
    return team_conclude(graph->team, status, error);
}
