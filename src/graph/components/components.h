/* What the host's files for components share. */
#pragma once

#include "graph/components/forest.h"
#include "graph/graph.h"

/* Makes every vertex's parent its root. */
void forest_flatten(uint32_t *parents, uint32_t vertices, int threads);

/* merge_forest's CPU code, for memory on the host. */
void forest_merge_on_host(const merger_arguments *work, int threads);

/* `least` has the position that each vertex's component is said to be known by. It shares no code with the
 * forests, and goes by the edges as they were given. Fails through the team's error. */
yoke_status verify_components(yoke_graph *graph, const uint32_t *least);
