/* METIS files: `VERTICES EDGES [FMT [NCON]]`, then each vertex's neighbours on a line of its own. */
#include "base/hash.h"
#include "io/graph/counted_graph.h"

#include <stdio.h>

typedef struct metis_shape {
    uint64_t vertices, edges;
    uint64_t leading; /* sizes and weights before a vertex's neighbours */
    bool has_edge_weights;
    uint64_t filled_rows; /* up to the last that is not blank */
} metis_shape;

static yoke_status parse_header(line_reader *reader, metis_shape *shape) {
    uint64_t format = 0;
    uint64_t weights = 1;
    TRY(lines_whole(reader, "the number of vertices", &shape->vertices));
    TRY(lines_whole(reader, "the number of edges", &shape->edges));
    if (!lines_at_end(reader))
        TRY(lines_whole(reader, "fmt", &format));
    if (!lines_at_end(reader))
        TRY(lines_whole(reader, "ncon", &weights));
    if (format > 111 || format / 10 % 10 > 1 || format % 10 > 1 || !lines_at_end(reader))
        return LINE_FAIL(reader, "the header is not 'VERTICES EDGES [FMT [NCON]]' with up to three binary "
                                 "digits in FMT");
    shape->has_edge_weights = format % 10;
    shape->leading = format / 100 + (format / 10 % 10 ? max_u64(weights, 1) : 0);
    return YOKE_OK;
}

static yoke_status skip_leading(line_reader *reader, const metis_shape *shape) {
    for (uint64_t i = 0; i < shape->leading; i++)
        TRY(lines_skip_real(reader, "a vertex's size or weight"));
    return YOKE_OK;
}

static yoke_status read_neighbour(line_reader *reader, const metis_shape *shape, uint32_t *vertex) {
    TRY(counted_vertex(reader, "a neighbour", (uint32_t)shape->vertices, vertex));
    return shape->has_edge_weights ? lines_skip_real(reader, "an edge's weight") : YOKE_OK;
}

static size_t count_fields(line_reader reader) {
    size_t count = 0;
    for (; !lines_at_end(&reader); count++)
        lines_field(&reader);
    return count;
}

/* METIS has no mark, so the first window is tried as METIS. A whole file must have the header's counts,
 * or at least lines too uneven for an edge list. */
metis_likeness metis_likeness_of(const text_input *text) {
    line_reader reader = text->reader;
    reader.error = NULL;
    do
        if (!lines_next(&reader))
            return NOT_METIS;
    while (lines_at_comment(&reader));
    const size_t header_fields = count_fields(reader);
    metis_shape shape = {0};
    if (parse_header(&reader, &shape) != YOKE_OK || shape.vertices == 0 || shape.vertices > MAX_VERTICES)
        return NOT_METIS;
    uint64_t rows = 0;
    uint64_t arcs = 0;
    uint64_t uneven = 0;
    while (lines_take(&reader)) {
        if (lines_at_comment(&reader))
            continue;
        rows++;
        if (lines_at_end(&reader))
            continue;
        uneven += count_fields(reader) != header_fields;
        if (rows > shape.vertices || skip_leading(&reader, &shape) != YOKE_OK)
            return NOT_METIS;
        for (uint32_t vertex = 0; !lines_at_end(&reader); arcs++)
            if (read_neighbour(&reader, &shape, &vertex) != YOKE_OK || vertex + 1 == rows)
                return NOT_METIS;
    }
    if (text->is_last && rows + 1 >= shape.vertices && arcs == 2 * shape.edges && arcs > 0)
        return uneven > 0 ? ONLY_METIS : METIS_OR_EDGES;
    return uneven > 2 && uneven > rows / 4 ? ONLY_METIS : NOT_METIS;
}

/* Vertices are numbered within the piece until it settles. `extra` ends up as the filled rows. */
static yoke_status parse_vertex(piece *own, const void *context) {
    const metis_shape *shape = context;
    line_reader *reader = &own->reader;
    if (lines_at_comment(reader))
        return YOKE_OK;
    edge arc = {(uint32_t)own->rows++, 0};
    if (lines_at_end(reader))
        return YOKE_OK;
    own->extra.size = 0;
    TRY(buffer_append(&own->extra, &own->rows, sizeof own->rows, reader->error));
    TRY(skip_leading(reader, shape));
    while (!lines_at_end(reader)) {
        TRY(read_neighbour(reader, shape, &arc.to));
        TRY(buffer_append(&own->items, &arc, sizeof arc, reader->error));
    }
    return YOKE_OK;
}

static yoke_status settle_vertices(piece *own, void *context) {
    metis_shape *shape = context;
    edge *arcs = (edge *)own->items.bytes;
    const uint32_t first = (uint32_t)own->before.rows;
    for (size_t i = 0; i < own->items.size / sizeof *arcs; i++)
        arcs[i].from += first;
    if (own->extra.size > 0)
        shape->filled_rows = own->before.rows + *(const uint64_t *)own->extra.bytes;
    return YOKE_OK;
}

/* Each edge is listed at both ends, so a hash of the arcs equals that of their reverses. */
static yoke_status check_arcs(const graph_file *file, const metis_shape *shape,
                              const line_reader *at_header) {
    const edge_list *list = file->list;
    uint64_t imbalance = 0;
    uint64_t loops = 0;
#pragma omp parallel for reduction(+ : imbalance, loops) if (list->count > 100000)
    for (uint64_t i = 0; i < list->count; i++) {
        const uint64_t from = list->edges[i].from;
        const uint64_t to = list->edges[i].to;
        imbalance += mix64(from << 32 | to) - mix64(to << 32 | from);
        loops += from == to;
    }
    enum { ARCS, LOOPS, IMBALANCE, SUMS };
    uint64_t sums[SUMS] = {list->count, loops, imbalance};
    TRY(ranks_combine(file->input.ranks, COMBINE_SUM, sums, SUMS, file->error));
    /* A loop is listed once by some writers and twice by others. */
    if (sums[ARCS] != 2 * shape->edges && sums[ARCS] + sums[LOOPS] != 2 * shape->edges)
        return LINE_FAIL(at_header,
                         "the header promises %" PRIu64 " edges, so %" PRIu64
                         " neighbours, but the file holds %" PRIu64,
                         shape->edges, 2 * shape->edges, sums[ARCS]);
    if (sums[IMBALANCE] != 0)
        return LINE_FAIL(at_header,
                         "some edge is listed at only one of its ends, as happens when an isolated "
                         "vertex's blank line is lost");
    return YOKE_OK;
}

static yoke_status read_graph(graph_file *file) {
    line_reader *reader = &file->text.reader;
    do
        TRY(text_next_line(&file->text, "the line of vertices and edges"));
    while (lines_at_comment(reader));
    metis_shape shape = {0};
    TRY(parse_header(reader, &shape));
    TRY(counted_set_vertices(file, shape.vertices));
    const line_reader at_header = *reader;
    const piece_parser parser = {.parse = parse_vertex,
                                 .settle = settle_vertices,
                                 .context = &shape,
                                 .enough_bytes =
                                     add_capped(multiply_capped(shape.edges, 2 * sizeof(edge)), 1)};
    tally total;
    TRY(pieces_parse(&file->text, &parser, &file->items, &total));
    TRY(ranks_combine(file->input.ranks, COMBINE_MAX, &shape.filled_rows, 1, file->error));
    /* If the last vertex is isolated and the last newline is missing, so is that vertex's line. */
    const bool is_short =
        shape.leading ? shape.filled_rows < shape.vertices : total.rows + 1 < shape.vertices;
    if (shape.filled_rows > shape.vertices || (is_short && file->text.is_last))
        return LINE_FAIL(&at_header,
                         "the header promises %" PRIu64 " vertices, but the file has lines for %" PRIu64,
                         shape.vertices, is_short && !shape.leading ? total.rows : shape.filled_rows);
    counted_keep_edges(file);
    file->list->declared = YOKE_UNDIRECTED;
    return check_arcs(file, &shape, &at_header);
}

/* A file is taken for METIS on slight evidence, so every refusal names the way out. */
yoke_status metis_read(graph_file *file) {
    const yoke_status status = read_graph(file);
    if (status == YOKE_BAD_INPUT && file->error && !file->options->format) {
        char *text = file->error->message;
        snprintf(text + strlen(text), sizeof file->error->message - strlen(text),
                 "; if this is not a METIS file, give --format edges");
    }
    return status;
}
