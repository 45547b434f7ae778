/* One run of yoke check. check.c orders the stages, and each stage has a file. */
#pragma once

#include "cli/check/survey.h"

/* What yoke check found: for each subject, a verdict for each test that it was given. */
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
    TEST_SIGNALS,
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

/* The three tasks as tests: each at two sizes, with the CPU's result as the one that all must give. */
enum { TASKS = TEST_BFS - TEST_FILL + 1, SIZES = 2 };

typedef struct workload {
    test_id task;
    uint64_t rows, columns, steps; /* of an array */
    const char *recipe;            /* of a graph */
    bool is_verified;              /* also by the code behind --verify */
    uint64_t checksum, count;      /* the CPU's */
    void *elements;                /* likewise: floats, or 64-bit depths */
} workload;

typedef struct workloads {
    workload all[TASKS][SIZES];
} workloads;

/* Runs them on the CPU. Call workloads_free whatever this returns. */
yoke_status workloads_prepare(workloads *set, bool suits_gpus, yoke_error *error);
void workloads_free(workloads *set);

/* Gives `about` its verdict on one of them, and returns the library's status. */
yoke_status workloads_try(const workloads *set, test_id test, yoke_team *team, subject *about);

typedef struct error_count {
    int64_t before, during; /* -1 if unknown */
} error_count;

/* The worst that NVML showed of one device. */
typedef struct vitals {
    double hottest, most_watts; /* -1 if unknown */
    error_count corrected, uncorrected;
    uint64_t samples;
    uint64_t throttle_samples, capped, hot, braked; /* that said what held the clocks down, and what did */
    yoke_error error;                               /* that ended the readings */
} vitals;

typedef struct patient {
    subject *verdicts;
    yoke_team *team; /* of this device alone; NULL if it did not open */
    yoke_device_info facts;
    uint64_t room;         /* the most that it may hold at once, so that those sharing its device can too */
    uint64_t memory_bytes; /* to write patterns over */
    bool is_broken;        /* its team has failed for good */
    uint64_t rounds;       /* of all its tests, in the soak */
    vitals health;
} patient;

typedef struct checkup {
    survey base;
    double memory_percent; /* 0 for the default */
    double soak_seconds;
    double soaked_seconds;
    workloads tasks;
    patient devices[MAX_DEVICES];
    subject *subjects; /* the devices, the pairs, all together, and the run as a whole */
    int subject_count;
    subject *together, *whole;
} checkup;

static inline bool patient_is_gpu(const patient *one) {
    return one->facts.architecture != 0;
}

/* A device that is not takes no part in later stages, where its faults would be put down to others. */
static inline bool patient_is_sound(const patient *one) {
    return one->team && subject_outcome(one->verdicts) < UNFINISHED;
}

/* device_tests.c. The first two suit survey_side_by_side. */
void open_device(void *run, int position);
void test_device(void *run, int position);
void plan_memory(checkup *run, int position);
void load_device(patient *one);
/* Runs the probe behind a test, and returns its best rate, or 0 if it failed. */
double probe_device(patient *one, test_id test, int repeats);
void compare_speeds(checkup *run);
void close_device(patient *one);

/* team_tests.c */
void test_pairs(checkup *run);
void test_together(checkup *run);

/* soak.c. Calls `first_pass`, and then repeats the tests, all while watching the devices' health. */
void soak(checkup *run, void (*first_pass)(checkup *run));
/* Whether a signal has asked a soak to end. */
bool is_interrupted(void);

/* report.c and junit.c */
outcome checkup_outcome(const checkup *run);
void report_for_people(const checkup *run);
void report_as_json(const checkup *run);
/* Refuses, before the tests, a file that could not take the report. */
int junit_reserve_file(const option *file);
int report_as_junit(const checkup *run, const option *file);
