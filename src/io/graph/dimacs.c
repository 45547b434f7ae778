/* DIMACS files: `c` comments, one `p KIND VERTICES EDGES` line, then an edge a line. */
#include "io/graph/counted_graph.h"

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
    const span first = lines_field(reader);
    return span_looks_numeric(first) && span_looks_numeric(lines_field(reader));
}

/* Edges without their `p` line count too, or they would pass for a list of names. */
bool dimacs_is_recognised(const text_input *text) {
    line_reader reader = text->reader;
    while (lines_next(&reader)) {
        if (at_comment(&reader))
            continue;
        const span first = lines_field(&reader);
        if (span_is(first, "p") && !span_looks_numeric(lines_field(&reader)))
            return two_numbers_follow(&reader);
        return span_is_any(first, "a e") && two_numbers_follow(&reader);
    }
    return false;
}

static yoke_status read_problem(graph_file *file, dimacs_shape *shape, uint64_t *promised) {
    line_reader *reader = &file->text.reader;
    do
        TRY(text_next_line(&file->text, "the 'p' line of a DIMACS file"));
    while (at_comment(reader));
    if (!span_is(lines_field(reader), "p"))
        return LINE_FAIL(reader, "a DIMACS file has a line 'p KIND VERTICES EDGES' before its edges; for an "
                                 "edge list, give --format edges");
    const span kind = lines_field(reader);
    if (span_is(kind, "sp"))
        shape->letter = 'a';
    else if (span_is_any(kind, "edge edges col"))
        shape->letter = 'e';
    else if (!span_is(kind, "tw"))
        return LINE_FAIL(reader, "the DIMACS problem is '%.*s', not sp, edge or tw", SPAN_TEXT(kind));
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
        const span word = lines_field(reader);
        if (shape->letter == 'e' && span_is(word, "n")) /* a vertex's weight */
            return counted_vertex(reader, "the vertex", shape->vertices, &ends.from);
        if (span_length(word) != 1 || (*word.begin | 0x20) != shape->letter)
            return LINE_FAIL(reader, "the line begins with '%.*s', not with '%c' or 'c'", SPAN_TEXT(word),
                             shape->letter);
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
