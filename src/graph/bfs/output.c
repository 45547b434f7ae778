/* A search's depths and parents, brought to the host or to a file. */
#include "base/host.h"
#include "graph/bfs/table.h"
#include "graph/graph.h"
#include "team/ring.h"

#include <stdlib.h>

typedef struct label_job {
    const yoke_graph *graph;
    bfs_label *labels;
} label_job;

static yoke_status fetch_own_labels(partition *part, void *context) {
    const label_job *job = context;
    const bfs_part *state = &job->graph->parts[part->index].state;
    return ring_read(part, job->labels + state->begin, state->labels, state->rows * sizeof(bfs_label));
}

yoke_status graph_fetch_labels(yoke_graph *graph, bool with_other_ranks, bfs_label **labels) {
    yoke_team *team = graph->team;
    if (!graph->has_labels)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the graph has no finished search");
    TRY(host_allocate(labels, graph->input.vertices, sizeof **labels, "the depths and parents",
                      &team->error));
    yoke_status status = team_run(team, fetch_own_labels, &(label_job){graph, *labels});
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
            ? graph_fetch_labels(graph, true, &labels)
            : FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph has %u vertices, not %zu",
                   graph->input.vertices, vertices);
    int64_t *const columns[BFS_COLUMNS] = {ids, depths, parents};
    for (size_t v = 0; v < vertices && status == YOKE_OK; v++) {
        int64_t row[BFS_COLUMNS];
        bfs_table_row(&graph->input, labels, v, row);
        for (int c = 0; c < BFS_COLUMNS; c++)
            if (columns[c])
                columns[c][v] = row[c];
    }
    free(labels);
    return team_conclude(graph->team, status, error);
}

yoke_status yoke_bfs_save(yoke_graph *graph, const char *path, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(path, error);
    bfs_label *labels = NULL;
    yoke_team *team = graph->team;
    const range own = {graph->cuts[team->first], graph->cuts[team->end]};
    yoke_status status = graph_fetch_labels(graph, false, &labels);
    status = status ? status : bfs_table_write(&graph->input, labels, own, team->ranks, path, &team->error);
    free(labels);
    return team_conclude(graph->team, status, error);
}
