/* One small run of each task, for the tests of the machinery under them. */
#pragma once

#include "harness.h"

enum { FILL_WORKLOAD, STENCIL_WORKLOAD, BFS_WORKLOAD, WORKLOADS };

/* Verifies its result, and reports to last_error. `checksum` may be NULL. */
yoke_status run_workload(yoke_team *team, int workload, uint64_t *checksum);
/* Bit (depth % 64) of `forced` makes that level of later searches go bottom-up if the same bit of `up` is
 * set, and else top-down. */
void force_directions(yoke_graph *graph, uint64_t forced, uint64_t up);
