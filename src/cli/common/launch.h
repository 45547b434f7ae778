/* Starting a command, alone or as one of the ranks that mpirun or srun started. Rank 0 speaks for them all.
 */
#pragma once

#include "cli/common/task.h"

/* Runs the command, and returns the same exit code on every rank. */
int launch_command(const command *chosen, char **arguments);
/* After help, the version or an unknown command: tells any ranks that did start a task not to wait. */
int launch_without_task(int code);
/* Starts the program afresh, with the same `arguments`, if a setting of OpenMP must change. Call it first. */
void openmp_settle(char **arguments, bool has_workers);
/* Undoes that, for other programs that this one starts. */
void openmp_restore_environment(void);
/* NULL for a lone process. */
yoke_ranks *launched_ranks(void);
/* Refuses stdin and pipes, which only one rank could read, for a file that each rank reads whole. */
int launch_require_plain_file(const option *file);
/* Across ranks, turns "t.json" into "t.rank2.json", for a file that each writes alone. One at a time. */
const option *launch_own_file(const option *file);

/* Help is then printed, and nothing is run. */
bool asks_for_help(char **arguments);
/* Returns `code`, or a failure if what was printed could not be written. */
int flush_output(int code);
