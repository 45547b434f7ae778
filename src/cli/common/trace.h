/* --trace: a timeline in the Chrome trace format. Any thread may call these, and NULL is no timeline. */
#pragma once

#include "cli/common/options.h"

typedef struct trace_file trace_file;

/* Leaves NULL if the option is absent. */
int trace_open(trace_file **trace, const option *given);
/* Sends the spans of a team that is opened with `options` here, on rows of their own. */
void trace_attach(trace_file *trace, yoke_team_options *options);
/* A span on the program's own row `row`, between two readings of host_seconds. */
void trace_span(trace_file *trace, int row, const char *name, double started, double ended);
/* Once its teams are closed: finishes the file, and returns `code` or a failure of its own. */
int trace_close(trace_file *trace, int code);
