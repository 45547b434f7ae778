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
