/* Vertices in text, as ids or as names: what edge lists, adjacency lists and files of vertices share. */
#pragma once

#include "io/graph/numbering.h"
#include "io/text/numbers.h"
#include "io/text/pieces.h"

/* Among a piece's counts. A vertex without an edge is kept as a loop, which no search follows. */
enum { NOT_UTF8, UNLISTED_PAIRS, FIRST_FREE_COUNT };

/* The first member of a parser's context. */
typedef struct vertex_text {
    graph_file *file;
    bool has_names;
    name_table names;
    iconv_t converter; /* open if `is_converting` */
    bool is_converting;
} vertex_text;

/* Makes `field`, which the piece's reader has just passed, one end of an id_pair. Messages call it `what`. */
yoke_status vertex_parse(piece *own, const vertex_text *text, substring field, const char *what,
                         uint64_t *id);
/* A piece_parser's `settle`. */
yoke_status vertex_settle(piece *own, void *context);
/* Adds the file of vertices, if there is one, and makes the items the list's edges. `total` is of the items.
 */
yoke_status vertex_text_finish(vertex_text *text, tally total);
void vertex_text_close(vertex_text *text);

static inline yoke_status vertex_append(piece *own, uint64_t from, uint64_t to) {
    return buffer_append(&own->items, &(id_pair){{from, to}}, sizeof(id_pair), own->reader.error);
}
