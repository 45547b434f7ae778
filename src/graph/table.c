#include "graph/table.h"

#include "base/text.h"
#include "io/array/npy.h"
#include "io/shared_output.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 1 << 20, MAX_BLOCKS = 32, LONGEST_NUMBER = 26 };

typedef struct writer {
    const edge_list *graph;
    const result_table *table;
    int columns;
    bool is_npy;
    locale_t plain; /* a caller's locale may have a decimal comma */
    char *buffer;
    uint64_t blocks;
} writer;

static char *put_cell(char *text, const edge_list *graph, column_kind kind, table_cell cell) {
    if (kind == COLUMN_REAL)
        return text + snprintf(text, LONGEST_NUMBER, "%.17g", cell.real);
    return kind == COLUMN_VERTEX ? edge_list_put_vertex(text, graph, cell.integer)
                                 : decimal_put(text, cell.integer);
}

static size_t put_rows(char *block, const writer *self, range rows) {
    const locale_t callers = uselocale(self->plain);
    char *end = block;
    for (uint64_t row = rows.begin; row < rows.end; row++) {
        table_cell cells[MOST_COLUMNS];
        self->table->get_row(self->table->context, row, cells);
        if (self->is_npy)
            end = mempcpy(end, cells, (size_t)self->columns * sizeof *cells);
        for (int c = 0; c < self->columns && !self->is_npy; c++) {
            end = put_cell(end, self->graph, self->table->columns[c].kind, cells[c]);
            *end++ = c + 1 < self->columns ? ',' : '\n';
        }
    }
    uselocale(callers);
    return (size_t)(end - block);
}

static size_t longest_row(const writer *self) {
    size_t longest_vertex = LONGEST_NUMBER;
    for (uint32_t v = 0; self->graph->names && v < self->graph->vertices; v++)
        longest_vertex = max_u64(longest_vertex, 2 * strlen(edge_list_name(self->graph, v)) + sizeof "\"'\"");
    size_t longest = 1;
    for (int c = 0; c < self->columns; c++)
        longest += self->table->columns[c].kind == COLUMN_VERTEX ? longest_vertex : LONGEST_NUMBER;
    return longest;
}

/* Blocks of rows are formatted on every core, and written in order, as a pipe needs. Without an `output`,
 * `offset` only moves on by their length. */
static yoke_status write_rows(const writer *self, const shared_output *output, uint64_t *offset,
                              yoke_error *error) {
    const range own = self->table->own;
    const uint64_t rows = BLOCK_BYTES / longest_row(self);
    for (uint64_t first = own.begin; first < own.end; first += self->blocks * rows) {
        size_t sizes[MAX_BLOCKS];
#pragma omp parallel for num_threads((int)self->blocks) schedule(dynamic) if (own.end - first > rows)
        for (uint64_t b = 0; b < self->blocks; b++) {
            const range block = {first + b * rows, first + (b + 1) * rows};
            sizes[b] = put_rows(self->buffer + b * BLOCK_BYTES, self, range_overlap(block, own));
        }
        for (uint64_t b = 0; b < self->blocks; *offset += sizes[b++])
            if (output)
                TRY(shared_output_write(output, *offset, self->buffer + b * BLOCK_BYTES, sizes[b], error));
    }
    return YOKE_OK;
}

static size_t put_header(char header[NPY_HEADER_BYTES], const writer *self) {
    if (self->is_npy)
        return npy_header(header, YOKE_I64, 2, (uint64_t[]){self->table->rows, (uint64_t)self->columns});
    char *end = header;
    for (int c = 0; c < self->columns; c++)
        end = stpcpy(stpcpy(end, self->table->columns[c].name), c + 1 < self->columns ? "," : "\n");
    return (size_t)(end - header);
}

static yoke_status write_file(const writer *self, yoke_ranks *ranks, const char *path, yoke_error *error) {
    char header[NPY_HEADER_BYTES];
    const size_t header_bytes = ranks_index(ranks) == 0 ? put_header(header, self) : 0;
    uint64_t own_bytes = header_bytes;
    if (self->is_npy)
        own_bytes += range_length(self->table->own) * (uint64_t)self->columns * sizeof(table_cell);
    else if (ranks_size(ranks) > 1)
        TRY(write_rows(self, NULL, &own_bytes, error));
    shared_output output;
    yoke_status status = shared_output_open(&output, path, ranks, own_bytes, error);
    uint64_t offset = output.own.begin + header_bytes;
    status = status ? status : shared_output_write(&output, 0, header, header_bytes, error);
    status = status ? status : write_rows(self, &output, &offset, error);
    status = status ? status : shared_output_commit(&output, error);
    shared_output_close(&output);
    return status;
}

yoke_status table_write(const yoke_graph *graph, const result_table *table, const char *path) {
    yoke_ranks *ranks = graph->team->ranks;
    yoke_error *error = &graph->team->error;
    writer self = {&graph->input, table, .is_npy = path_ends_with(path, ".npy"),
                   .blocks = min_u64((uint64_t)ranks_threads(ranks), MAX_BLOCKS)};
    if (self.is_npy && graph->input.names)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the vertices are names, which a .npy cannot hold; write a .csv");
    for (; table->columns[self.columns].name; self.columns++)
        if (self.is_npy && table->columns[self.columns].kind == COLUMN_REAL)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "the table mixes ids and fractions, which a .npy cannot hold; write a .csv");
    TRY(host_allocate(&self.buffer, self.blocks, BLOCK_BYTES, "writing the result", error));
    self.plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    const yoke_status status = write_file(&self, ranks, path, error);
    freelocale(self.plain);
    free(self.buffer);
    const char *notice = status == YOKE_OK ? edge_list_csv_notice(&graph->input) : NULL;
    if (notice)
        team_notice(graph->team, "%s: %s", path, notice);
    return status;
}
