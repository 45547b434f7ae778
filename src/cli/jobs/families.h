/* Outputs that no line spells out: out.000100.npy of --every, and out.SOURCE.csv of a batch. */
#pragma once

#include "cli/jobs/plan.h"

void families_add(family_set *set, job_line *line, file_use use);
/* Once all lines are in: each named file that a family covers becomes one that its lines write, or may. */
void families_apply(family_set *set, const file_set *files);
/* The same for a file that only a record names, and the last line that is sure to write it. */
void families_adopt(family_set *set, job_file *file);
/* After families_apply: a line that has a snapshot or a table of this name, or NULL. */
const job_line *families_likely_writer(const family_set *set, job_file *file);
void families_free(family_set *set);
