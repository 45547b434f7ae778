/* What Matrix Market, DIMACS and METIS share: a header with the counts, and vertices numbered from 1. */
#pragma once

#include "io/graph/reader.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"

#include <inttypes.h>

/* Takes the header's number of vertices. */
yoke_status counted_set_vertices(graph_file *file, uint64_t vertices);
/* Parses the rest of the file into `promised` edges, or fails at the current line with both counts. */
yoke_status counted_read_edges(graph_file *file, piece_parser parser, uint64_t promised, const char *noun);
/* Moves the items, which are edges, to the list. */
void counted_keep_edges(graph_file *file);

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
