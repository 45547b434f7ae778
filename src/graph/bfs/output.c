/* A search's result as users get it, in memory or in a file: vertex, depth, parent. */
#include "base/text.h"
#include "graph/bfs/search.h"
#include "io/array/npy.h"
#include "io/shared_output.h"
#include "team/ring.h"

#include <stdlib.h>
#include <string.h>

enum { BFS_COLUMNS = 3 };

static inline void bfs_table_row(const edge_list *graph, const bfs_label *labels, uint64_t vertex,
                                 int64_t row[BFS_COLUMNS]) {
    const bfs_label label = labels[vertex];
    row[0] = edge_list_id(graph, vertex);
    row[1] = label.depth;
    row[2] = label.parent < graph->vertices ? edge_list_id(graph, label.parent) : -1;
}

enum { BLOCK_BYTES = 1 << 20, MAX_BLOCKS = 32, LONGEST_NUMBER = 21 };

typedef struct table {
    const edge_list *graph;
    const bfs_label *labels;
    bool is_npy;
    range own;
    char *buffer;
    uint64_t blocks;
} table;

/* printf would take most of the run's time. */
static char *put_number(char *text, int64_t number, char ending) {
    char digits[20];
    int count = 0;
    uint64_t rest = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    do
        digits[count++] = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *text++ = '-';
    while (count > 0)
        *text++ = digits[--count];
    *text++ = ending;
    return text;
}

static char *put_vertex(char *text, const edge_list *graph, int64_t id, char ending) {
    if (!graph->names || id < 0)
        return put_number(text, id, ending);
    text = csv_put(text, edge_list_name(graph, (uint64_t)id), true);
    *text++ = ending;
    return text;
}

static size_t put_rows(char *block, const table *result, range vertices) {
    char *end = block;
    for (uint64_t v = vertices.begin; v < vertices.end; v++) {
        int64_t row[BFS_COLUMNS];
        bfs_table_row(result->graph, result->labels, v, row);
        if (result->is_npy) {
            end = mempcpy(end, row, sizeof row);
        } else {
            end = put_number(put_vertex(end, result->graph, row[0], ','), row[1], ',');
            end = put_vertex(end, result->graph, row[2], '\n');
        }
    }
    return (size_t)(end - block);
}

static size_t longest_row(const edge_list *graph) {
    size_t longest = LONGEST_NUMBER;
    for (uint32_t v = 0; graph->names && v < graph->vertices; v++)
        longest = max_u64(longest, 2 * strlen(edge_list_name(graph, v)) + sizeof "\"'\"");
    return 2 * longest + LONGEST_NUMBER;
}

/* Blocks of rows are formatted on every core, and written in order, as a pipe needs. Without an `output`,
 * `offset` only moves on by their length. */
static yoke_status write_rows(const table *result, const shared_output *output, uint64_t *offset,
                              yoke_error *error) {
    const uint64_t rows = BLOCK_BYTES / longest_row(result->graph);
    for (uint64_t first = result->own.begin; first < result->own.end; first += result->blocks * rows) {
        size_t sizes[MAX_BLOCKS];
#pragma omp parallel for num_threads((int)result->blocks)                                                    \
    schedule(dynamic) if (result->own.end - first > rows)
        for (uint64_t b = 0; b < result->blocks; b++) {
            const range block = {first + b * rows, first + (b + 1) * rows};
            sizes[b] = put_rows(result->buffer + b * BLOCK_BYTES, result, range_overlap(block, result->own));
        }
        for (uint64_t b = 0; b < result->blocks; *offset += sizes[b++])
            if (output)
                TRY(shared_output_write(output, *offset, result->buffer + b * BLOCK_BYTES, sizes[b], error));
    }
    return YOKE_OK;
}

static size_t put_header(char header[NPY_HEADER_BYTES], const table *result) {
    const uint64_t shape[] = {result->graph->vertices, BFS_COLUMNS};
    return result->is_npy ? npy_header(header, YOKE_I64, 2, shape)
                          : (size_t)(stpcpy(header, "vertex,depth,parent\n") - header);
}

static yoke_status write_table(const table *result, yoke_ranks *ranks, const char *path, yoke_error *error) {
    char header[NPY_HEADER_BYTES];
    const size_t header_bytes = ranks_index(ranks) == 0 ? put_header(header, result) : 0;
    uint64_t own_bytes = header_bytes;
    if (result->is_npy)
        own_bytes += range_length(result->own) * BFS_COLUMNS * sizeof(int64_t);
    else if (ranks_size(ranks) > 1)
        TRY(write_rows(result, NULL, &own_bytes, error));
    shared_output output;
    yoke_status status = shared_output_open(&output, path, ranks, own_bytes, error);
    uint64_t offset = output.own.begin + header_bytes;
    status = status ? status : shared_output_write(&output, 0, header, header_bytes, error);
    status = status ? status : write_rows(result, &output, &offset, error);
    status = status ? status : shared_output_commit(&output, error);
    shared_output_close(&output);
    return status;
}

/* As .npy if the path ends so, else as CSV. This rank writes the rows of `own` vertices, and needs only
 * their labels. */
static yoke_status bfs_table_write(const edge_list *graph, const bfs_label *labels, range own,
                                   yoke_ranks *ranks, const char *path, yoke_error *error) {
    table result = {graph, labels, path_ends_with(path, ".npy"), own,
                    .blocks = min_u64((uint64_t)ranks_threads(ranks), MAX_BLOCKS)};
    if (result.is_npy && graph->names)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the vertices are names, which a .npy cannot hold; write a .csv");
    TRY(host_allocate(&result.buffer, result.blocks, BLOCK_BYTES, "writing the result", error));
    const yoke_status status = write_table(&result, ranks, path, error);
    free(result.buffer);
    return status;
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
    yoke_status status = bfs_fetch_labels(graph, false, &labels);
    status = status ? status : bfs_table_write(&graph->input, labels, own, team->ranks, path, &team->error);
    free(labels);
    return team_conclude(graph->team, status, error);
}
