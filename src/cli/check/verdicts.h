/* What yoke check found: for each subject, a verdict for each test that it was given. */
#pragma once

#include "cli/check/survey.h"

/* From best to worst. A subject's is the worst of its tests'. */
typedef enum outcome {
    UNTRIED,
    SKIPPED,
    PASSED,
    WARNED,
    UNFINISHED, /* nothing was wrong, but the test could not be done: for want of memory, say */
    FAILED
} outcome;

typedef enum test_id {
    TEST_GPUS,
    TEST_OPEN,
    TEST_MEMORY,
    TEST_UPLOAD,
    TEST_DOWNLOAD,
    TEST_COPY,
    TEST_MULTIPLY_ADD,
    TEST_PEER_COPY,
    TEST_FILL,
    TEST_STENCIL,
    TEST_BFS,
    TEST_SPEED,
    TEST_HEALTH,
    TEST_SOAK,
    TESTS
} test_id;

typedef struct verdict {
    outcome outcome;
    double seconds; /* of all its runs */
    double rate;    /* the best, in bytes or multiply-adds a second; 0 if it was not measured */
    char message[512];
} verdict;

typedef enum subject_kind { SUBJECT_DEVICE, SUBJECT_PAIR, SUBJECT_TOGETHER, SUBJECT_RUN } subject_kind;

/* Only one thread at a time works on a subject. */
typedef struct subject {
    subject_kind kind;
    int from, to; /* positions; both are a device's own */
    char label[104];
    verdict tests[TESTS];
} subject;

const char *test_name(test_id test);
const char *outcome_name(outcome what);

/* Keeps the first message of the worst outcome. */
__attribute__((format(printf, 4, 5))) void verdict_set(subject *about, test_id test, outcome what,
                                                       const char *format, ...);
/* The same for a library call that failed. */
void verdict_blame(subject *about, test_id test, const yoke_error *error);

outcome subject_outcome(const subject *about);
