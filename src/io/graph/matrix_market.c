/* Matrix Market coordinate files: entry (row, column) is an edge from row to column. */
#include "io/graph/counted_graph.h"

typedef struct matrix_shape {
    uint32_t vertices;
    int values; /* in each entry */
} matrix_shape;

/* Comments may come before the banner. */
static bool find_banner(line_reader *reader) {
    while (lines_next(reader) && lines_at_comment(reader)) {
        lines_enter_comment(reader);
        if (span_is(lines_field(reader), "MatrixMarket"))
            return true;
    }
    return false;
}

bool matrix_market_is_recognised(const text_input *text) {
    line_reader reader = text->reader;
    return find_banner(&reader);
}

static yoke_status read_banner(edge_list *list, line_reader *reader, int *values) {
    if (!find_banner(reader))
        return LINE_FAIL(reader, "a Matrix Market file begins with %%%%MatrixMarket; for an edge list, give "
                                 "--format edges");
    const span object = lines_field(reader);
    const span layout = lines_field(reader);
    const span field = lines_field(reader);
    const span symmetry = lines_field(reader);
    if (!span_is(object, "matrix") || !span_is(layout, "coordinate"))
        return LINE_FAIL(reader, "a graph is a 'matrix coordinate', not a '%.*s %.*s'", SPAN_TEXT(object),
                         SPAN_TEXT(layout));
    if (!span_is_any(field, "pattern real double integer unsigned-integer complex"))
        return LINE_FAIL(reader, "the field is '%.*s', not pattern, real, integer or complex",
                         SPAN_TEXT(field));
    *values = span_is(field, "complex") ? 2 : !span_is(field, "pattern");
    list->is_mirrored = span_is_any(symmetry, "symmetric skew-symmetric hermitian");
    if (!list->is_mirrored && !span_is(symmetry, "general"))
        return LINE_FAIL(reader,
                         "the symmetry is '%.*s', not general, symmetric, skew-symmetric or hermitian",
                         SPAN_TEXT(symmetry));
    list->declared = list->is_mirrored ? YOKE_UNDIRECTED : YOKE_DIRECTED;
    return YOKE_OK;
}

static yoke_status read_sizes(graph_file *file, uint64_t *entries) {
    line_reader *reader = &file->text.reader;
    do
        TRY(text_next_line(&file->text, "the line of rows, columns and entries"));
    while (lines_at_comment(reader));
    uint64_t rows = 0;
    uint64_t columns = 0;
    TRY(lines_whole(reader, "the number of rows", &rows));
    TRY(lines_whole(reader, "the number of columns", &columns));
    TRY(lines_whole(reader, "the number of entries", entries));
    if (rows != columns)
        return LINE_FAIL(reader, "a graph's matrix is square, not %" PRIu64 " by %" PRIu64, rows, columns);
    return counted_set_vertices(file, rows);
}

static yoke_status parse_entry(piece *own, const void *context) {
    const matrix_shape *shape = context;
    line_reader *reader = &own->reader;
    if (!is_digit(*reader->line.begin) && (lines_at_end(reader) || lines_at_comment(reader)))
        return YOKE_OK;
    edge ends = {0, 0};
    TRY(counted_vertex(reader, "the row", shape->vertices, &ends.from));
    TRY(counted_vertex(reader, "the column", shape->vertices, &ends.to));
    /* Collections have patterns with values all the same. */
    for (int i = 0; i < shape->values || !(lines_at_end(reader) || lines_at_comment(reader)); i++)
        TRY(lines_skip_real(reader, "the value"));
    return buffer_append(&own->items, &ends, sizeof ends, reader->error);
}

yoke_status matrix_market_read(graph_file *file) {
    matrix_shape shape = {0};
    uint64_t promised = 0;
    TRY(read_banner(file->list, &file->text.reader, &shape.values));
    TRY(read_sizes(file, &promised));
    shape.vertices = file->list->vertices;
    return counted_read_edges(file, (piece_parser){.parse = parse_entry, .context = &shape}, promised,
                              "entries");
}
