/* Where and when a report was made. */
#pragma once

typedef struct stamp {
    char host[256];
    char date[32]; /* in UTC, as "2026-01-31T23:59:59Z" */
} stamp;

/* The date is that of the first call, so that all of a run's reports agree. For one thread only. */
const stamp *report_stamp(void);
