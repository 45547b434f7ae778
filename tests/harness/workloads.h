/* One small run of each task, for the tests of the machinery under them. */
#pragma once

#include "harness.h"

enum { FILL_WORKLOAD, STENCIL_WORKLOAD, BFS_WORKLOAD, WORKLOADS };

/* Verifies its result, and reports to last_error. `checksum` may be NULL. */
yoke_status run_workload(yoke_team *team, int workload, uint64_t *checksum);
