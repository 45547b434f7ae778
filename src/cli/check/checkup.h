/* One run of yoke check. check.c orders the stages, and each stage has a file.
 *
 * The first process calls neither CUDA nor NVML, either of which can hang or fail for good. It forks workers
 * for that, which share the `checkup` with it and write their findings there. */
#pragma once

#include "cli/check/junit.h"
#include "cli/check/survey.h"

#include <sys/types.h>

/* ---- verdicts.c: for each subject, a verdict for each test that it was given ---- */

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

/* Only one process at a time works on a test. */
typedef struct subject {
    subject_kind kind;
    int from, to; /* positions; both are a device's own */
    char label[104];
    char link[32];      /* what joins a pair, if that is known */
    double latest_rate; /* of its latest probe; 0 if that failed */
    verdict tests[TESTS];
} subject;

const char *test_name(test_id test);

/* Keeps the first message of the worst outcome. */
__attribute__((format(printf, 4, 5))) void verdict_set(subject *about, test_id test, outcome what,
                                                       const char *format, ...);
/* The same for a library call that failed. */
void verdict_blame(subject *about, test_id test, const yoke_error *error);

/* The worst of its tests'. */
outcome subject_outcome(const subject *about);

/* ---- What the processes share ---- */

/* The three tasks as tests: each at two sizes, with the CPU's result as the one that all must give. */
enum { TASKS = TEST_BFS - TEST_FILL + 1, SIZES = 2 };

typedef struct workload {
    test_id task;
    uint64_t rows, columns, steps; /* of an array */
    const char *recipe;            /* of a graph */
    bool is_verified;              /* also by the code behind --verify */
    uint64_t checksum, count;      /* the CPU's */
} workload;

typedef struct error_count {
    int64_t before, during; /* -1 if unknown */
} error_count;

/* The worst that NVML showed of one device. */
typedef struct vitals {
    double hottest, most_watts; /* -1 if unknown */
    error_count corrected, uncorrected, remapped_rows, nvlink_errors, nvlink_recoveries;
    int64_t is_remap_pending, has_remap_failed;
    /* The best under load since the device was last opened, and the best that it should have. */
    int64_t pcie_width, pcie_generation, pcie_best_width, pcie_best_generation;
    uint64_t samples;
    uint64_t throttle_samples, capped, hot, braked; /* that said what held the clocks down, and what did */
    bool was_braked, stayed_braked;                 /* in the latest reading, and in two in a row */
    yoke_error error;                               /* that ended the readings */
} vitals;

typedef struct patient {
    subject *verdicts;
    yoke_device_info facts;
    uint64_t room;         /* the most that it may hold at once, so that those sharing its device can too */
    uint64_t memory_bytes; /* to write patterns over */
    bool is_broken;        /* it cannot be used any more */
    uint64_t rounds;       /* of all its tests, in the soak */
    vitals health;
    /* Between its tester and its watcher. */
    _Atomic bool is_watched, is_lost, is_loaded, was_read_under_load;
} patient;

typedef struct worker {
    pid_t pid; /* 0 while there is none */
    int socket;
    bool is_busy;
    char fate[160]; /* why it last ended without finishing its errand */
    /* The step that it is on, which has until the time-out. `about` is NULL if no verdict hangs on it. */
    subject *_Atomic about;
    _Atomic test_id test;
    _Atomic unsigned steps;
    unsigned steps_seen;
    double stalled_seconds;
} worker;

/* A device's tester sees that GPU alone, and its watcher reads NVML. The crew does what is not one device's.
 */
enum { FIRST_TESTER = 0, CREW = MAX_DEVICES, FIRST_WATCHER, WORKERS = FIRST_WATCHER + MAX_DEVICES };

typedef struct checkup {
    survey *base;          /* each process has its own copy */
    double memory_percent; /* 0 for the default */
    double timeout;
    bool is_strict;
    double soak_seconds, soaked_seconds;
    double soak_started, spell_ends; /* 0 during the first pass */
    int stage;                       /* of the first pass */

    yoke_device_names listed; /* by CUDA, unless there is a `list_error` */
    yoke_error list_error;
    int mode_code; /* the exit code for YOKE_CHECK's settings */
    int counted_gpus;
    uint64_t lost_gpus; /* both by NVML */

    workload tasks[TASKS][SIZES];
    yoke_error task_error;
    patient devices[MAX_DEVICES];
    subject *subjects; /* the devices, the pairs, all together, and the run as a whole */
    int subject_count;
    subject *together, *whole;

    worker workers[WORKERS];
    int crew_devices;     /* how many were sound when it started */
    bool is_crew_spoiled; /* by a failure that may stick to its process */
    _Atomic bool is_over;
} checkup;

enum { STAGES = 4 };

static inline bool patient_is_gpu(const patient *one) {
    return one->facts.architecture != 0;
}

/* A device that is not takes no part in later stages, where its faults would be put down to others. */
static inline bool patient_is_sound(const patient *one) {
    return !one->is_broken && !one->is_lost && subject_outcome(one->verdicts) < UNFINISHED;
}

static inline bool subject_involves(const subject *about, int position) {
    return about->kind == SUBJECT_TOGETHER || about->from == position || about->to == position;
}

/* ---- workers.c ---- */

/* Runs in a worker. `index` is a position, or for the crew a subject's. */
typedef void (*errand)(checkup *run, int index, test_id test);

/* Zeroed memory that later workers share. It lasts as long as the program. */
void *allocate_shared(size_t bytes);
/* Starts the worker if need be, and does not wait. Its first step is `test` of `about`. */
void worker_send(checkup *run, int slot, errand work, int index, subject *about, test_id test);
/* Until their errands are done. Meanwhile any worker that hangs or dies is ended, and its step fails. */
void workers_await(checkup *run, int first, int count);
void workers_end(checkup *run, int first, int count);
/* In a worker, before each step after an errand's first. */
void worker_begin(subject *about, test_id test);
/* From now on, a first SIGINT or SIGTERM ends the tests and not the program. */
void workers_catch_signals(void);
bool is_interrupted(void);

/* ---- The stages. All but the errands run in the first process. ---- */

/* roll_call.c. Makes the list and the subjects, and starts a tester for each device. */
int call_roll(checkup *run);

/* workloads.c. An errand that runs them on the CPU. */
void prepare_workloads(checkup *run, int index, test_id test);
/* In a worker: gives `about` its verdict on one, and returns the library's status. */
yoke_status workloads_try(const checkup *run, test_id test, yoke_team *team, const int positions[],
                          subject *about);

/* device_tests.c. These are errands. */
void describe_device(checkup *run, int position, test_id test);
void test_device(checkup *run, int position, test_id test);
void soak_device(checkup *run, int position, test_id test);
void time_device(checkup *run, int position, test_id test);
/* Opens the sound devices that `group` involves. */
void open_devices(checkup *run, const subject *group);
/* Gives the errand to every open device at once, and waits. */
void send_to_devices(checkup *run, errand work, test_id test);
void close_devices(checkup *run);

/* team_tests.c. Closes the devices first, since a GPU may allow only one process at a time. */
void test_groups(checkup *run);
void test_group(checkup *run, subject *group);

/* speeds.c */
void compare_devices(checkup *run);
void compare_pairs(checkup *run);

/* health.c */
void start_watching(checkup *run);
void judge_health(checkup *run);

/* soak.c */
void soak(checkup *run);

/* report.c */
outcome checkup_outcome(const checkup *run);
void report_for_people(const checkup *run);
void report_as_json(const checkup *run);
int report_as_junit(const checkup *run, const option *file);
