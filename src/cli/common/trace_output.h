/* Keeps a timeline from replacing another of the task's files. */
#pragma once

#include "base/output_file.h"
#include "cli/common/options.h"

#define TRACE_OPENING "{\"traceEvents\":["

typedef struct trace_output {
    option given;
    output_file file;
    struct stat older; /* what had the name before; zero if nothing */
} trace_output;

int trace_output_open(trace_output *output, const option *given);
int trace_output_finish(trace_output *output);
