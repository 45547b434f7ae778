/* Matrix Market, DIMACS and METIS: formats with the counts in a header, and vertices numbered from 1. */
#include "base/hash.h"
#include "io/graph/reader.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"

#include <inttypes.h>
#include <stdio.h>

static inline yoke_status counted_vertex(line_reader *reader, const char *what, uint32_t vertices,
                                         uint32_t *vertex) {
    uint64_t id = 0;
    TRY(lines_whole(reader, what, &id));
    if (id == 0 || id > vertices)
        return LINE_FAIL(reader, "%s is %" PRIu64 ", but this file's ids run from 1 to %u", what, id,
                         vertices);
    *vertex = (uint32_t)(id - 1);
    return YOKE_OK;
}

static yoke_status counted_set_vertices(graph_file *file, uint64_t vertices) {
    if (vertices == 0 || vertices > MAX_VERTICES)
        return LINE_FAIL(&file->text.reader, "a graph has 1 to %u vertices, not %" PRIu64, MAX_VERTICES,
                         vertices);
    file->list->vertices = (uint32_t)vertices;
    file->list->first_id = 1;
    return YOKE_OK;
}

/* Moves the items, which are edges, to the list. */
static void counted_keep_edges(graph_file *file) {
    file->list->count = file->items.size / sizeof(edge);
    file->list->edges = buffer_release(&file->items, file->items.size);
}

/* Parses the rest of the file into `promised` edges, or fails at the current line with both counts. */
static yoke_status counted_read_edges(graph_file *file, piece_parser parser, uint64_t promised,
                                      const char *noun) {
    const line_reader at_header = file->text.reader;
    parser.enough_bytes = add_capped(multiply_capped(promised, sizeof(edge)), 1);
    tally total;
    TRY(pieces_parse(&file->text, &parser, &file->items, &total));
    const uint64_t held = total.item_bytes / sizeof(edge);
    if (held != promised)
        return LINE_FAIL(&at_header, "the header promises %" PRIu64 " %s, but the file holds %s%" PRIu64,
                         promised, noun, file->text.is_last ? "" : "at least ", held);
    counted_keep_edges(file);
    return YOKE_OK;
}

/* Matrix Market coordinate files: entry (row, column) is an edge from row to column. */

typedef struct matrix_shape {
    uint32_t vertices;
    int values; /* in each entry */
} matrix_shape;

/* Comments may come before the banner. */
static bool find_banner(line_reader *reader) {
    while (lines_next(reader) && lines_at_comment(reader)) {
        lines_enter_comment(reader);
        if (substring_is(lines_field(reader), "MatrixMarket"))
            return true;
    }
    return false;
}

bool matrix_market_is_recognised(const text_input *text) {
    line_reader reader = text->reader;
    return find_banner(&reader);
}

static yoke_status read_banner(graph_file *file, int *values) {
    edge_list *list = file->list;
    line_reader *reader = &file->text.reader;
    if (!find_banner(reader))
        return LINE_FAIL(reader, "a Matrix Market file begins with %%%%MatrixMarket; for an edge list, give "
                                 "--format edges");
    const substring object = lines_field(reader);
    const substring layout = lines_field(reader);
    const substring field = lines_at_end(reader) ? substring_of("pattern") : lines_field(reader);
    if (lines_at_end(reader))
        lines_note(reader, file->notes,
                   "the banner gives no symmetry, so the matrix was taken as general; --undirected makes it "
                   "symmetric");
    const substring symmetry = lines_at_end(reader) ? substring_of("general") : lines_field(reader);
    if (!substring_is(object, "matrix") || !substring_is(layout, "coordinate"))
        return LINE_FAIL(reader, "a graph is a 'matrix coordinate', not a '%.*s %.*s'",
                         SUBSTRING_TEXT(object), SUBSTRING_TEXT(layout));
    if (!substring_is_any(field, "pattern real double integer unsigned-integer complex"))
        return LINE_FAIL(reader, "the field is '%.*s', not pattern, real, integer or complex",
                         SUBSTRING_TEXT(field));
    *values = substring_is(field, "complex") ? 2 : !substring_is(field, "pattern");
    list->is_mirrored = substring_is_any(symmetry, "symmetric skew-symmetric hermitian");
    if (!list->is_mirrored && !substring_is(symmetry, "general"))
        return LINE_FAIL(reader,
                         "the symmetry is '%.*s', not general, symmetric, skew-symmetric or hermitian",
                         SUBSTRING_TEXT(symmetry));
    list->declared = list->is_mirrored ? YOKE_UNDIRECTED : YOKE_DIRECTED;
    return YOKE_OK;
}

static bool holds_three_numbers(line_reader line, uint64_t numbers[3]) {
    for (int i = 0; i < 3; i++)
        if (parse_whole(lines_field(&line), BLANKS, &numbers[i]))
            return false;
    return lines_at_end(&line);
}

/* The Network Repository has files whose sizes are only in a comment, often in KONECT's order: the entries
 * first. */
static yoke_status read_sizes(graph_file *file, uint64_t *entries) {
    line_reader *reader = &file->text.reader;
    uint64_t commented[3] = {0};
    uint64_t sizes[3];
    for (;;) {
        TRY(text_next_line(&file->text, "the line of rows, columns and entries"));
        if (!lines_at_comment(reader))
            break;
        lines_enter_comment(reader);
        if (holds_three_numbers(*reader, sizes))
            memcpy(commented, sizes, sizeof sizes);
    }
    const bool are_sizes = holds_three_numbers(*reader, sizes) && sizes[0] == sizes[1];
    if (!are_sizes && commented[1] > 0 && (commented[0] == commented[1] || commented[1] == commented[2])) {
        lines_note(reader, file->notes,
                   "took this line as an entry, and the sizes from the comment above it");
        reader->rest.begin = reader->line.begin;
        reader->number--;
        *entries = commented[commented[0] == commented[1] ? 2 : 0];
        return counted_set_vertices(file, commented[1]);
    }
    uint64_t rows = 0;
    uint64_t columns = 0;
    TRY(lines_whole(reader, "the number of rows", &rows));
    TRY(lines_whole(reader, "the number of columns", &columns));
    if (lines_at_end(reader))
        return LINE_FAIL(
            reader, "the number of entries is missing; if this line is the first edge, give --format edges");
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
    TRY(read_banner(file, &shape.values));
    TRY(read_sizes(file, &promised));
    shape.vertices = file->list->vertices;
    return counted_read_edges(file, (piece_parser){.parse = parse_entry, .context = &shape}, promised,
                              "entries");
}

/* DIMACS files: `c` comments, one `p KIND VERTICES EDGES` line, then an edge a line. */

typedef struct dimacs_shape {
    uint32_t vertices;
    char letter; /* that begins an edge's line; PACE's `p tw` has none */
} dimacs_shape;

static char first_letter(const line_reader *reader) {
    return (char)(*skip_blanks(reader->line.begin) | 0x20);
}

static bool at_comment(const line_reader *reader) {
    return first_letter(reader) == 'c' || lines_at_comment(reader);
}

static bool two_numbers_follow(line_reader *reader) {
    const substring first = lines_field(reader);
    return substring_looks_numeric(first) && substring_looks_numeric(lines_field(reader));
}

/* Edges without their `p` line count too, or they would pass for a list of names. */
bool dimacs_is_recognised(const text_input *text) {
    line_reader reader = text->reader;
    while (lines_next(&reader)) {
        if (at_comment(&reader))
            continue;
        const substring first = lines_field(&reader);
        if (substring_is(first, "p") && !substring_looks_numeric(lines_field(&reader)))
            return two_numbers_follow(&reader);
        return substring_is_any(first, "a e") && two_numbers_follow(&reader);
    }
    return false;
}

static yoke_status read_problem(graph_file *file, dimacs_shape *shape, uint64_t *promised) {
    line_reader *reader = &file->text.reader;
    do
        TRY(text_next_line(&file->text, "the 'p' line of a DIMACS file"));
    while (at_comment(reader));
    if (!substring_is(lines_field(reader), "p"))
        return LINE_FAIL(reader, "a DIMACS file has a line 'p KIND VERTICES EDGES' before its edges; for an "
                                 "edge list, give --format edges");
    const substring kind = lines_field(reader);
    if (substring_is_any(kind, "sp max min asn"))
        shape->letter = 'a';
    else if (substring_is_any(kind, "edge edges col"))
        shape->letter = 'e';
    else if (!substring_is(kind, "tw"))
        return LINE_FAIL(reader, "the DIMACS problem is '%.*s', not sp, max, min, asn, edge or tw",
                         SUBSTRING_TEXT(kind));
    file->list->declared = shape->letter == 'a' ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    uint64_t vertices = 0;
    TRY(lines_whole(reader, "the number of vertices", &vertices));
    TRY(lines_whole(reader, "the number of edges", promised));
    shape->vertices = (uint32_t)vertices;
    return counted_set_vertices(file, vertices);
}

static yoke_status parse_edge(piece *own, const void *context) {
    const dimacs_shape *shape = context;
    line_reader *reader = &own->reader;
    if (lines_at_end(reader) || at_comment(reader))
        return YOKE_OK;
    edge ends = {0, 0};
    if (shape->letter) {
        const substring word = lines_field(reader);
        if (substring_is(word, "n")) /* a vertex's weight or role */
            return counted_vertex(reader, "the vertex", shape->vertices, &ends.from);
        if (substring_length(word) != 1 || (*word.begin | 0x20) != shape->letter)
            return LINE_FAIL(reader, "the line begins with '%.*s', not with '%c' or 'c'",
                             SUBSTRING_TEXT(word), shape->letter);
    }
    TRY(counted_vertex(reader, "the first id", shape->vertices, &ends.from));
    TRY(counted_vertex(reader, "the second id", shape->vertices, &ends.to));
    while (!lines_at_end(reader))
        TRY(lines_skip_real(reader, "the weight"));
    return buffer_append(&own->items, &ends, sizeof ends, reader->error);
}

yoke_status dimacs_read(graph_file *file) {
    dimacs_shape shape = {0};
    uint64_t promised = 0;
    TRY(read_problem(file, &shape, &promised));
    return counted_read_edges(file, (piece_parser){.parse = parse_edge, .context = &shape}, promised,
                              "edges");
}

/* METIS files: `VERTICES EDGES [FMT [NCON]]`, then each vertex's neighbours on a line of its own. */

enum { ROWS }; /* among a piece's counts */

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
    edge arc = {(uint32_t)own->counts[ROWS]++, 0};
    if (lines_at_end(reader))
        return YOKE_OK;
    own->extra.size = 0;
    TRY(buffer_append(&own->extra, &own->counts[ROWS], sizeof own->counts[ROWS], reader->error));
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
    const uint32_t first = (uint32_t)own->before.counts[ROWS];
    for (size_t i = 0; i < own->items.size / sizeof *arcs; i++)
        arcs[i].from += first;
    if (own->extra.size > 0)
        shape->filled_rows = own->before.counts[ROWS] + *(const uint64_t *)own->extra.bytes;
    return YOKE_OK;
}

/* Each edge is listed at both ends, so a hash of the arcs equals that of their reverses. */
static yoke_status require_both_ends(const graph_file *file, const metis_shape *shape,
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
        shape.leading ? shape.filled_rows < shape.vertices : total.counts[ROWS] + 1 < shape.vertices;
    if (shape.filled_rows > shape.vertices || (is_short && file->text.is_last))
        return LINE_FAIL(&at_header,
                         "the header promises %" PRIu64 " vertices, but the file has lines for %" PRIu64,
                         shape.vertices, is_short && !shape.leading ? total.counts[ROWS] : shape.filled_rows);
    counted_keep_edges(file);
    file->list->declared = YOKE_UNDIRECTED;
    return require_both_ends(file, &shape, &at_header);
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
