#include "io/bfs_table.h"

#include "core/host.h"
#include "io/npy.h"
#include "io/output_file.h"

#include <stdlib.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 20, LONGEST_ROW = BFS_COLUMNS * 21 };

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

static yoke_status write_rows(const edge_list *graph, const bfs_label *labels, output_file *output,
                              char *buffer, yoke_error *error) {
    const bool is_npy = path_ends_with(output->name, ".npy");
    const uint64_t shape[] = {graph->vertices, BFS_COLUMNS};
    char *end =
        is_npy ? buffer + npy_header(buffer, YOKE_I64, 2, shape) : stpcpy(buffer, "vertex,depth,parent\n");
    uint64_t written = 0;
    for (uint32_t v = 0; v < graph->vertices; v++) {
        int64_t row[BFS_COLUMNS];
        bfs_table_row(graph, labels, v, row);
        if (is_npy)
            end = mempcpy(end, row, sizeof row);
        else
            end = put_number(put_number(put_number(end, row[0], ','), row[1], ','), row[2], '\n');
        if (end - buffer > BUFFER_BYTES - LONGEST_ROW || v + 1 == graph->vertices) {
            TRY(output_write(output, written, buffer, (size_t)(end - buffer), error));
            written += (uint64_t)(end - buffer);
            end = buffer;
        }
    }
    return output_commit(output, error);
}

yoke_status bfs_table_write(const edge_list *graph, const bfs_label *labels, const char *path,
                            yoke_error *error) {
    output_file output;
    TRY(output_open(&output, path, error));
    char *buffer = NULL;
    yoke_status status = host_allocate(&buffer, BUFFER_BYTES, 1, "writing the result", error);
    status = status ? status : write_rows(graph, labels, &output, buffer, error);
    free(buffer);
    output_close(&output);
    return status;
}
