#include "io/bfs_table.h"

#include "core/host.h"
#include "io/npy.h"
#include "io/output_file.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20, MAX_BLOCKS = 32, LONGEST_NUMBER = 21 };

typedef struct table {
    const edge_list *graph;
    const bfs_label *labels;
    bool is_npy;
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

/* Blocks of rows are formatted on every core, and written in order, as a pipe needs. */
static yoke_status write_rows(const table *result, output_file *output, char *buffer, uint64_t blocks,
                              yoke_error *error) {
    const uint64_t vertices = result->graph->vertices;
    const uint64_t shape[] = {vertices, BFS_COLUMNS};
    uint64_t written = result->is_npy ? npy_header(buffer, YOKE_I64, 2, shape)
                                      : (uint64_t)(stpcpy(buffer, "vertex,depth,parent\n") - buffer);
    TRY(output_write(output, 0, buffer, written, error));
    const uint64_t rows = BLOCK_BYTES / longest_row(result->graph);
    for (uint64_t first = 0; first < vertices; first += blocks * rows) {
        size_t sizes[MAX_BLOCKS];
#pragma omp parallel for schedule(dynamic) if (vertices - first > rows)
        for (uint64_t b = 0; b < blocks; b++) {
            const range own = {first + b * rows, first + (b + 1) * rows};
            sizes[b] = put_rows(buffer + b * BLOCK_BYTES, result, range_overlap(own, (range){0, vertices}));
        }
        for (uint64_t b = 0; b < blocks; written += sizes[b++])
            TRY(output_write(output, written, buffer + b * BLOCK_BYTES, sizes[b], error));
    }
    return output_commit(output, error);
}

yoke_status bfs_table_write(const edge_list *graph, const bfs_label *labels, const char *path,
                            yoke_error *error) {
    const table result = {graph, labels, path_ends_with(path, ".npy")};
    if (result.is_npy && graph->names)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the vertices are names, which a .npy cannot hold; write a .csv");
    output_file output;
    TRY(output_open(&output, path, error));
    const uint64_t blocks = min_u64((uint64_t)omp_get_max_threads(), MAX_BLOCKS);
    char *buffer = NULL;
    yoke_status status = host_allocate(&buffer, blocks, BLOCK_BYTES, "writing the result", error);
    status = status ? status : write_rows(&result, &output, buffer, blocks, error);
    free(buffer);
    output_close(&output);
    return status;
}
