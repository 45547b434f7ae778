#pragma once

#include "cli/bench/request.h"

/* Opens the team, measures and reports. */
int graph500_run(task *base, const bench_request *request);
