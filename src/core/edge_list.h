/* A graph before it is partitioned: edges between positions 0 to vertices - 1, and each position's id. */
#pragma once

#include "core/error.h"
#include "core/graph_layout.h"

typedef struct edge_list {
    uint32_t vertices;
    uint64_t count;
    edge *edges; /* NULL for a generated graph until edge_list_materialise */
    generator rule;
    uint64_t *ids; /* ascending; NULL if they run on from first_id */
    uint64_t first_id;
    yoke_direction declared;
    bool is_mirrored; /* each edge stands for both directions, even in a directed graph */
} edge_list;

yoke_status edge_list_from_pairs(edge_list *list, uint64_t vertices, const int64_t *ends, uint64_t count,
                                 yoke_error *error);
yoke_status edge_list_from_generator(edge_list *list, const char *text, uint64_t seed, yoke_error *error);
/* Makes `edges` available on the host. */
yoke_status edge_list_materialise(edge_list *list, yoke_error *error);
void edge_list_free(edge_list *list);

/* The position of `id`, or NO_VERTEX. */
uint32_t edge_list_find(const edge_list *list, int64_t id);

static inline int64_t edge_list_id(const edge_list *list, uint64_t position) {
    return (int64_t)(list->ids ? list->ids[position] : list->first_id + position);
}
