/* Verdicts as JUnit XML, for yoke check and yoke bench. */
#pragma once

#include "cli/common/options.h"

/* From best to worst. */
typedef enum outcome {
    UNTRIED,
    SKIPPED,
    PASSED,
    WARNED,
    UNFINISHED, /* nothing was wrong, but the test could not be done: for want of memory, say */
    FAILED
} outcome;

const char *outcome_name(outcome what);

/* A suite's cases must be consecutive. */
typedef struct junit_case {
    const char *suite, *name, *message;
    outcome outcome;
    double seconds;
} junit_case;

typedef struct junit_report {
    const char *title;
    const junit_case *cases;
    size_t count;
    bool is_strict; /* a warning is a failure */
} junit_report;

/* These do nothing if the option is absent. */
int junit_save(const option *file, const junit_report *report);
/* Refuses a file that could not take the report, and writes one with a single error, `suite` and `name`'s,
 * which stands until the real one replaces it. So no ending leaves an earlier pass. */
int junit_reserve(const option *file, const char *title, const char *suite, const char *name);
/* After a mistyped option, parsing may not have come to `file`. Gives it its value if that file exists. */
const option *junit_find_older(option *file, char **arguments);
