/* The lines that run a program: those that begin with exec, and all those of --shell. */
#pragma once

#include "cli/jobs/runner.h"

/* Not an exit code: the run stopped while the line was waiting for memory. */
enum { NOT_BEGUN = -1 };

/* Under the worker's console, as a task runs. `log` may be NULL. Returns the line's exit code. */
int program_run(runner *run, const job_line *line, FILE *log, task_host *host);
