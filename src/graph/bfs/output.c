/* A search's result as users get it, in memory or in a file: vertex, depth, parent. */
#include "graph/bfs/search.h"
#include "graph/table.h"
#include "team/ring.h"

#include <stdlib.h>

enum { VERTEX, DEPTH, PARENT, BFS_COLUMNS };
enum { PAGE_LABELS = 2048 };

typedef struct labelled_graph {
    const edge_list *graph;
    const bfs_label *labels;
} labelled_graph;

static void get_row(const void *context, uint64_t vertex, table_cell cells[]) {
    const labelled_graph *self = context;
    const bfs_label label = self->labels[vertex];
    cells[VERTEX].integer = edge_list_id(self->graph, vertex);
    cells[DEPTH].integer = label.depth;
    cells[PARENT].integer =
        label.parent < self->graph->vertices ? edge_list_id(self->graph, label.parent) : -1;
}

typedef struct label_job {
    bfs_workspace *space;
    bfs_label *labels; /* with room for every vertex's */
    range wanted;
} label_job;

static yoke_status fetch_own_labels(partition *part, void *context) {
    const label_job *job = context;
    const bfs_part *state = &job->space->parts[part->index].state;
    const range own = {state->graph.begin, (uint64_t)state->graph.begin + state->graph.rows};
    const range both = range_overlap(own, job->wanted);
    return range_length(both) == 0
               ? YOKE_OK
               : ring_read(part, job->labels + both.begin, state->labels + (both.begin - own.begin),
                           range_length(both) * sizeof(bfs_label));
}

static yoke_status fetch_wanted(yoke_graph *graph, label_job *job, bool with_other_ranks) {
    yoke_team *team = graph->team;
    TRY(team_run(team, fetch_own_labels, job));
    uint64_t bounds[MAX_PARTITIONS + 1];
    for (int p = 0; p <= team->size; p++)
        bounds[p] = range_length(range_overlap((range){0, graph->cuts[p]}, job->wanted));
    return with_other_ranks
               ? team_gather_between(team, job->labels + job->wanted.begin, bounds, sizeof(bfs_label))
               : YOKE_OK;
}

static yoke_status find_finished_search(yoke_graph *graph, bfs_workspace **space) {
    TRY(bfs_find_workspace(graph, space));
    return (*space)->has_labels
               ? YOKE_OK
               : FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph has no finished search");
}

yoke_status bfs_fetch_labels(yoke_graph *graph, bool with_other_ranks, bfs_label **labels) {
    yoke_team *team = graph->team;
    bfs_workspace *space = NULL;
    TRY(find_finished_search(graph, &space));
    TRY(host_allocate(labels, graph->input.vertices, sizeof **labels, "the depths and parents",
                      &team->error));
    const yoke_status status =
        fetch_wanted(graph, &(label_job){space, *labels, {0, graph->input.vertices}}, with_other_ranks);
    if (status != YOKE_OK) {
        free(*labels);
        *labels = NULL;
    }
    return status;
}

yoke_status bfs_write_column(yoke_graph *graph, bool wants_parents, const column_target *target) {
    bfs_workspace *space = NULL;
    TRY(find_finished_search(graph, &space));
    const size_t offset = wants_parents ? offsetof(bfs_label, parent) : offsetof(bfs_label, depth);
    column_source labels = {.record_words = sizeof(bfs_label) / sizeof(uint32_t),
                            .word = (uint32_t)(offset / sizeof(uint32_t)),
                            .has_positions = wants_parents};
    for (int p = 0; p < graph->team->size; p++) {
        labels.held[p] = (range){graph->cuts[p], graph->cuts[p + 1]};
        labels.records[p] = (const uint32_t *)space->parts[p].state.labels;
    }
    return column_write(graph, &labels, target);
}

static yoke_status gather_to_host(yoke_graph *graph, int64_t *depths, int64_t *parents) {
    bfs_label *labels = NULL;
    TRY(bfs_fetch_labels(graph, true, &labels));
    for (uint32_t v = 0; v < graph->input.vertices; v++) {
        table_cell row[BFS_COLUMNS];
        get_row(&(labelled_graph){&graph->input, labels}, v, row);
        if (depths)
            depths[v] = row[DEPTH].integer;
        if (parents)
            parents[v] = row[PARENT].integer;
    }
    free(labels);
    return YOKE_OK;
}

static yoke_status gather(yoke_graph *graph, int64_t *columns[BFS_COLUMNS], size_t vertices) {
    static const char *const names[] = {"the ids", "the depths", "the parents"};
    column_target targets[BFS_COLUMNS];
    for (int c = 0; c < BFS_COLUMNS; c++)
        TRY(column_locate(graph, names[c], columns[c], vertices, &targets[c]));
    bfs_workspace *space = NULL;
    TRY(find_finished_search(graph, &space));
    TRY(column_write_ids(graph, &targets[VERTEX]));
    for (int c = DEPTH; c < BFS_COLUMNS; c++) {
        if (targets[c].holder == ON_HOST)
            continue;
        TRY(bfs_write_column(graph, c == PARENT, &targets[c]));
        columns[c] = NULL;
    }
    /* Another rank may want what this one does not. */
    const bool is_fetched = columns[DEPTH] || columns[PARENT] || graph->team->ranks;
    return is_fetched ? gather_to_host(graph, columns[DEPTH], columns[PARENT]) : YOKE_OK;
}

yoke_status yoke_bfs_gather(yoke_graph *graph, int64_t *ids, int64_t *depths, int64_t *parents,
                            size_t vertices, yoke_error *error) {
    REQUIRE(graph, error);
    return team_conclude(graph->team, gather(graph, (int64_t *[]){ids, depths, parents}, vertices), error);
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

/* A path meets few of the labels, so they come a page at a time. */
typedef struct path_walk {
    yoke_graph *graph;
    label_job fetched;
    bool *has_page;
} path_walk;

static yoke_status begin_walk(path_walk *walk) {
    yoke_error *error = &walk->graph->team->error;
    const uint64_t vertices = walk->graph->input.vertices;
    TRY(find_finished_search(walk->graph, &walk->fetched.space));
    TRY(host_allocate(&walk->fetched.labels, vertices, sizeof(bfs_label), "the path", error));
    walk->has_page = calloc(divide_up(vertices, PAGE_LABELS), sizeof(bool));
    return walk->has_page ? YOKE_OK : FAIL_HOST_MEMORY(error, divide_up(vertices, PAGE_LABELS));
}

static yoke_status fetch_page_of(path_walk *walk, uint32_t vertex) {
    const uint64_t page = vertex / PAGE_LABELS;
    if (walk->has_page[page])
        return YOKE_OK;
    walk->has_page[page] = true;
    walk->fetched.wanted = (range){page * PAGE_LABELS, (page + 1) * PAGE_LABELS};
    return fetch_wanted(walk->graph, &walk->fetched, true);
}

static yoke_status follow_parents(path_walk *walk, int64_t target, int64_t *ids, size_t capacity,
                                  size_t *length) {
    const yoke_graph *graph = walk->graph;
    const bfs_label *labels = walk->fetched.labels;
    yoke_error *error = &graph->team->error;
    uint32_t vertex = 0;
    TRY(graph_find_vertex(graph, target, &vertex));
    TRY(ranks_require_same(graph->team->ranks, &vertex, sizeof vertex, "the target", error));
    TRY(fetch_page_of(walk, vertex));
    const size_t count = labels[vertex].depth < 0 ? 0 : (size_t)labels[vertex].depth + 1;
    if (count > capacity)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the path has %zu vertices, but there is room for %zu", count,
                    capacity);
    for (size_t i = count; i > 0; i--, vertex = labels[vertex].parent) {
        if (vertex >= graph->input.vertices)
            return FAIL(error, YOKE_WRONG_RESULT, "a vertex on the path has no parent");
        TRY(fetch_page_of(walk, vertex));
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
    path_walk walk = {graph};
    yoke_status status = begin_walk(&walk);
    status = status ? status : follow_parents(&walk, target, ids, capacity, length);
    free(walk.fetched.labels);
    free(walk.has_page);
    return team_conclude(graph->team, status, error);
}
