/* One run of yoke check. check.c orders the stages, and each stage has a file. */
#pragma once

#include "cli/check/workloads.h"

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
    patient devices[MOST_DEVICES];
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
void close_device(patient *one);

/* team_tests.c */
void test_pairs(checkup *run);
void test_together(checkup *run);

/* speeds.c */
void compare_speeds(checkup *run);

/* soak.c. Calls `first_pass`, and then repeats the tests, all while watching the devices' health. */
void soak(checkup *run, void (*first_pass)(checkup *run));
/* Whether a signal has asked a soak to end. */
bool is_interrupted(void);

/* health.c */
void health_sample(yoke_monitor *monitor, patient *one);
void health_judge(patient *one);

/* report.c and junit.c */
outcome checkup_outcome(const checkup *run);
void report_for_people(const checkup *run);
void report_as_json(const checkup *run);
/* Refuses, before the tests, a file that could not take the report. */
int junit_check_file(const option *file);
int report_as_junit(const checkup *run, const option *file);
