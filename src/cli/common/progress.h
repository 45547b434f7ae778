/* Progress and notices on stderr: a bar on a terminal, and a plain line now and then elsewhere. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    bool is_terminal, is_drawn;
    const char *stage;
    uint64_t first_done, last_done;
    double stage_started, next_report;
} progress;

double clock_seconds(void);

void progress_start(progress *meter);
/* The library's two callbacks. */
int progress_update(void *meter, const char *stage, uint64_t done, uint64_t total);
void progress_notice(void *meter, const char *message);
/* Call before printing anything else. */
void progress_clear(progress *meter);
