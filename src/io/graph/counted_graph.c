#include "io/graph/counted_graph.h"

yoke_status counted_set_vertices(graph_file *file, uint64_t vertices) {
    if (vertices == 0 || vertices > MAX_VERTICES)
        return LINE_FAIL(&file->text.reader, "a graph has 1 to %u vertices, not %" PRIu64, MAX_VERTICES,
                         vertices);
    file->list->vertices = (uint32_t)vertices;
    file->list->first_id = 1;
    return YOKE_OK;
}

void counted_keep_edges(graph_file *file) {
    file->list->count = file->items.size / sizeof(edge);
    file->list->edges = buffer_release(&file->items, file->items.size);
}

yoke_status counted_read_edges(graph_file *file, piece_parser parser, uint64_t promised, const char *noun) {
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
