/* Where a benchmark's figures came from. */
#pragma once

#include "cli/common/task.h"

/* The JSON fields command, date, commit, versions, host and hardware. */
void provenance_json(const task *base, char **arguments);
/* The same in short, for people. */
void provenance_print(const task *base);
