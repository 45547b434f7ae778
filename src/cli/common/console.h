/* Where a task's words go: stdout and stderr, unless the calling thread has sent them elsewhere. */
#pragma once

#include "base/host.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

enum { LONGEST_MESSAGE = 8192 };

typedef struct console {
    FILE *summary, *json;
    /* Messages come without "yoke: " and without a newline. */
    void (*error)(void *context, const char *message);
    void (*notice)(void *context, const char *message);
    /* Takes the place of the progress bar. A non-zero return cancels the task. */
    int (*progress)(void *context, const char *stage, uint64_t done, uint64_t total);
    void *context;
} console;

/* For the calling thread, until it passes NULL. A member that is NULL drops what would go there. */
void console_redirect(const console *target);
/* NULL if the calling thread prints to stdout and stderr. */
const console *console_redirected(void);

/* From now on stdout carries data, and what would be printed there goes to stderr. */
void console_yield_stdout(void);

/* To stdout. Summaries, errors and notices quote users' text, so their control characters are masked. */
PRINTF_LIKE void print_summary(const char *format, ...);
PRINTF_LIKE void print_json(const char *format, ...);
/* To stderr, as one line that starts with "yoke: ". */
PRINTF_LIKE void print_error(const char *format, ...);
PRINTF_LIKE void print_notice(const char *format, ...);
/* To stderr, as it is. */
PRINTF_LIKE void print_progress(const char *format, ...);

/* Whether stderr is a terminal that can redraw a line. */
bool console_is_terminal(void);

/* Progress and notices on stderr: a bar on a terminal, and a plain line now and then elsewhere. */
typedef struct progress {
    bool is_terminal, is_drawn;
    const char *stage;
    uint64_t first_done, last_done;
    double stage_started, next_report;
} progress;

void progress_start(progress *meter);
/* The library's two callbacks. */
int progress_update(void *meter, const char *stage, uint64_t done, uint64_t total);
void progress_notice(void *meter, const char *message);
/* Call before printing anything else. */
void progress_clear(progress *meter);
