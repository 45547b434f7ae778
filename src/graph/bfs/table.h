/* A search's result as the table that users get: vertex, depth, parent. */
#pragma once

#include "graph/bfs/state.h"
#include "io/graph/edge_list.h"
#include "ranks/ranks.h"

enum { BFS_COLUMNS = 3 };

static inline void bfs_table_row(const edge_list *graph, const bfs_label *labels, uint64_t vertex,
                                 int64_t row[BFS_COLUMNS]) {
    const bfs_label label = labels[vertex];
    row[0] = edge_list_id(graph, vertex);
    row[1] = label.depth;
    row[2] = label.parent < graph->vertices ? edge_list_id(graph, label.parent) : -1;
}

/* As .npy if the path ends so, else as CSV. This rank writes the rows of `own` vertices, and needs only
 * their labels. */
yoke_status bfs_table_write(const edge_list *graph, const bfs_label *labels, range own, yoke_ranks *ranks,
                            const char *path, yoke_error *error);
