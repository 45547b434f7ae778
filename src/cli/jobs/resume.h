/* --resume: which lines need not run again. */
#pragma once

#include "cli/jobs/records.h"
#include "cli/jobs/results.h"

/* Marks them LINE_DONE_BEFORE. Refuses if running the others could not give what running all in order would.
 */
int resume_plan(job_plan *plan, const line_key *keys, const results_file *results);
