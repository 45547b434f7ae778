/* A profiler that attaches as NVIDIA's do, through NVTX_INJECTION64_PATH, and counts what it is told. */
#pragma once

/* Ranges of that name and payload that were pushed in the domain "yoke". */
int tool_ranges(const char *name, int partition);
/* Those that were never popped, and pops or pushes that were out of place. */
int tool_faults(void);
/* Streams that were given the name. */
int tool_streams(const char *name);
