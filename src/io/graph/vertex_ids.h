/* Gives the ids of an edge list dense positions, in memory that follows the edges and not the largest id. */
#pragma once

#include "io/graph/reader.h"

typedef struct id_pair {
    uint64_t ends[2];
} id_pair;

/* Numbers the ids that appear in any rank's items, which are id_pairs, and makes this rank's its edges. */
yoke_status edges_from_ids(graph_file *file);
/* The same where the positions are known, as positions[id]. */
void edges_from_positions(graph_file *file, const uint32_t *positions);
yoke_status check_vertex_count(const char *name, uint64_t count, yoke_error *error);
