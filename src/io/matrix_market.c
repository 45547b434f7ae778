/* Matrix Market coordinate files: entry (row, column) is an edge from row to column. */
#include "core/host.h"
#include "io/graph_reader.h"

#include <inttypes.h>

enum { SHORTEST_ENTRY = 4 }; /* "1 1\n" */

static bool at_banner(line_reader *reader) {
    if (!lines_at_comment(reader))
        return false;
    while (!span_is_empty(reader->line) && (*reader->line.begin == '%' || *reader->line.begin == ' '))
        reader->line.begin++;
    return span_is(lines_field(reader), "MatrixMarket");
}

/* Comments may come before the banner. */
static bool find_banner(line_reader *reader) {
    while (lines_next(reader) && lines_at_comment(reader))
        if (at_banner(reader))
            return true;
    return false;
}

bool matrix_market_is_recognised(const input_file *file) {
    line_reader reader = lines_open(file, NULL);
    return find_banner(&reader);
}

static bool next_data_line(line_reader *reader) {
    while (lines_next(reader))
        if (!lines_at_comment(reader))
            return true;
    return false;
}

static yoke_status read_banner(edge_list *list, line_reader *reader, bool *has_values) {
    if (!find_banner(reader))
        return LINE_FAIL(reader, "a Matrix Market file begins with %%%%MatrixMarket");
    const span object = lines_field(reader);
    const span layout = lines_field(reader);
    const span field = lines_field(reader);
    const span symmetry = lines_field(reader);
    if (!span_is(object, "matrix") || !span_is(layout, "coordinate"))
        return LINE_FAIL(reader, "a graph is a 'matrix coordinate', not a '%.*s %.*s'", SPAN_TEXT(object),
                         SPAN_TEXT(layout));
    *has_values = !span_is(field, "pattern");
    if (*has_values && !span_is(field, "real") && !span_is(field, "double") && !span_is(field, "integer") &&
        !span_is(field, "complex"))
        return LINE_FAIL(reader, "the field is '%.*s', not pattern, real, integer or complex",
                         SPAN_TEXT(field));
    list->is_mirrored = span_is(symmetry, "symmetric") || span_is(symmetry, "skew-symmetric") ||
                        span_is(symmetry, "hermitian");
    if (!list->is_mirrored && !span_is(symmetry, "general"))
        return LINE_FAIL(reader,
                         "the symmetry is '%.*s', not general, symmetric, skew-symmetric or hermitian",
                         SPAN_TEXT(symmetry));
    list->declared = list->is_mirrored ? YOKE_UNDIRECTED : YOKE_DIRECTED;
    return YOKE_OK;
}

static yoke_status read_sizes(edge_list *list, line_reader *reader, uint64_t *entries) {
    if (!next_data_line(reader))
        return LINE_FAIL(reader, "the file ends before the line of rows, columns and entries");
    uint64_t rows = 0;
    uint64_t columns = 0;
    TRY(lines_number(reader, "the number of rows", &rows));
    TRY(lines_number(reader, "the number of columns", &columns));
    TRY(lines_number(reader, "the number of entries", entries));
    if (rows != columns)
        return LINE_FAIL(reader, "a graph's matrix is square, not %" PRIu64 " by %" PRIu64, rows, columns);
    if (rows == 0 || rows > MAX_VERTICES)
        return LINE_FAIL(reader, "a graph has 1 to %u vertices, not %" PRIu64, MAX_VERTICES, rows);
    list->vertices = (uint32_t)rows;
    list->first_id = 1;
    return YOKE_OK;
}

static yoke_status read_index(line_reader *reader, const char *what, uint32_t vertices, uint32_t *vertex) {
    uint64_t id = 0;
    TRY(lines_number(reader, what, &id));
    if (id == 0 || id > vertices)
        return LINE_FAIL(reader, "%s is %" PRIu64 ", but this matrix's run from 1 to %u", what, id, vertices);
    *vertex = (uint32_t)(id - 1);
    return YOKE_OK;
}

yoke_status matrix_market_read(edge_list *list, const input_file *file, yoke_error *error) {
    line_reader reader = lines_open(file, error);
    bool has_values = false;
    uint64_t promised = 0;
    TRY(read_banner(list, &reader, &has_values));
    TRY(read_sizes(list, &reader, &promised));
    const line_reader at_sizes = reader;

    /* The file's length bounds the allocation, whatever its header says. */
    const uint64_t capacity = min_u64(promised, file->size / SHORTEST_ENTRY);
    TRY(host_allocate(&list->edges, capacity, sizeof(edge), "the edges", error));
    uint64_t held = 0;
    for (; next_data_line(&reader); held++) {
        edge ends = {0, 0};
        TRY(read_index(&reader, "the row", list->vertices, &ends.from));
        TRY(read_index(&reader, "the column", list->vertices, &ends.to));
        if (has_values && span_is_empty(reader.line))
            return LINE_FAIL(&reader, "the value is missing");
        if (held < capacity)
            list->edges[held] = ends;
    }
    if (held != promised)
        return LINE_FAIL(&at_sizes, "the header promises %" PRIu64 " entries, but the file holds %" PRIu64,
                         promised, held);
    list->count = held;
    return YOKE_OK;
}
