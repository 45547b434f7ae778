#include "cli/check/checkup.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *test_name(test_id test) {
    static const char *const names[TESTS] = {"gpus",    "open",         "memory",    "upload",  "download",
                                             "copy",    "multiply-add", "peer copy", "signals", "fill",
                                             "stencil", "bfs",          "speed",     "health",  "soak"};
    return names[test];
}

void verdict_set(subject *about, test_id test, outcome what, const char *format, ...) {
    verdict *given = &about->tests[test];
    if (what <= given->outcome)
        return;
    given->outcome = what;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(given->message, sizeof given->message, format, arguments);
    va_end(arguments);
}

/* Other programs have all of the GPU's memory, or its one context in an exclusive compute mode. */
static bool is_only_busy(const yoke_error *error) {
    return error->status == YOKE_DEVICE_FAILED && (strstr(error->message, "out of memory") ||
                                                   strstr(error->message, "cudaErrorDevicesUnavailable") ||
                                                   strstr(error->message, "cudaErrorMpsMax"));
}

void verdict_blame(subject *about, test_id test, const yoke_error *error) {
    const bool is_faulty = error->status == YOKE_WRONG_RESULT || error->status == YOKE_DEVICE_FAILED;
    const char *cause = survey_cause(error);
    const size_t length = strlen(test_name(test));
    if (strncmp(cause, test_name(test), length) == 0 && strncmp(cause + length, ": ", 2) == 0)
        cause += length + 2;
    if (is_only_busy(error))
        verdict_set(about, test, UNFINISHED, "the GPU is busy with other programs: %s", cause);
    else
        verdict_set(about, test, is_faulty ? FAILED : UNFINISHED, "%s", cause);
}

outcome subject_outcome(const subject *about) {
    outcome worst = UNTRIED;
    for (int test = 0; test < TESTS; test++)
        worst = about->tests[test].outcome > worst ? about->tests[test].outcome : worst;
    return worst;
}
