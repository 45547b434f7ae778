/* Which lines wait for which, and which search the same graph. */
#pragma once

#include "cli/jobs/plan.h"

/* From the lines' accesses. A line waits directly only for a file's latest writer and its readers since. */
void order_lines(job_plan *plan);
/* Whether `line` reads a graph from the same path, and in the same way, as a task with these needs. */
bool order_shares_graph(const job_line *line, const task_needs *needs);
/* For --dry-run. */
void order_print(const job_plan *plan, bool as_json);
