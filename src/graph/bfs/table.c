#include "graph/bfs/table.h"

#include "base/host.h"
#include "io/array/npy.h"
#include "io/shared_output.h"

#include <stdlib.h>
#include <string.h>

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

/* A spreadsheet would run a name such as =A1 as a formula, quoted or not; an apostrophe keeps it text. */
static char *put_name(char *text, const char *name, char ending) {
    const bool needs_quotes = strpbrk(name, ",;\"") != NULL;
    if (needs_quotes)
        *text++ = '"';
    if (strchr("=+-@", *name))
        *text++ = '\'';
    for (; *name; name++) {
        if (*name == '"')
            *text++ = '"';
        *text++ = *name;
    }
    if (needs_quotes)
        *text++ = '"';
    *text++ = ending;
    return text;
}

static char *put_vertex(char *text, const edge_list *graph, int64_t id, char ending) {
    return graph->names && id >= 0 ? put_name(text, edge_list_name(graph, (uint64_t)id), ending)
                                   : put_number(text, id, ending);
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

yoke_status bfs_table_write(const edge_list *graph, const bfs_label *labels, range own, yoke_ranks *ranks,
                            const char *path, yoke_error *error) {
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
