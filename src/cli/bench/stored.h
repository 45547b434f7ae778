/* Reading a report of yoke bench, or the several that bench/run.py stores in one file. */
#pragma once

#include "cli/common/options.h"

enum { MOST_RUNS = 4 };

typedef struct stored_case {
    char *title; /* tells it from all others of its report */
    char *work;  /* with the seed */
    char *unit, *checksum;
    double median, spread;
    bool is_verified;
} stored_case;

typedef struct stored_results {
    char *text;
    const char *runs[MOST_RUNS]; /* each report's object, in `text` */
    int run_count;
    stored_case *cases;
    size_t count, capacity;
} stored_results;

/* Takes `text`, and blames `name` for what is wrong with it. Call stored_free whatever these return. */
int stored_parse(stored_results *results, char *text, const char *name);
int stored_load(stored_results *results, const option *file);
void stored_free(stored_results *results);

/* The first with that title, since the limits recur in each run; or NULL. */
const stored_case *stored_find(const stored_results *results, const char *title);
/* A string decoded or a number as it is written, and "none" for null. To be freed. */
char *stored_text(const char *object, const char *name);
