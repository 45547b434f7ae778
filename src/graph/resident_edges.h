/* A graph's edges on one partition's device, where they came from. */
#pragma once

#include "io/graph/edge_list.h"
#include "team/team.h"

typedef struct resident_edges {
    edge_store store;
    yoke_team *team;
    int holder;
    edge *edges;
    pool pools[MAX_DEVICES];
} resident_edges;

/* NULL unless the list's edges are on a device and nowhere else. */
static inline const resident_edges *resident_edges_of(const edge_list *list) {
    return list->edges ? NULL : (const resident_edges *)list->store;
}
