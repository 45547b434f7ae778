/* Warns of a device or a pair that is much slower than its twins. They are timed one at a time, since
 * neighbours share PCIe switches and the host's memory. Noise only ever slows a run, so the best of several
 * counts, and a suspect has several more chances, each beside a fresh run of the twin. */
#include "cli/check/checkup.h"
#include "cli/common/heap.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { CHANCES = 4 };

/* A PCIe link with half its lanes, or a clock held at half, is well under this. */
static const double least_share = 0.7;
/* Sound links of one kind differ more, and half of them is still under this. */
static const double least_share_of_pair = 0.6;

/* The CPU's partitions are one device, and differ by where the scheduler has put their processes. */
static const double least_share_of_cpu = 0.2;

static bool is_sound(const checkup *run, const subject *about) {
    return subject_outcome(about) < UNFINISHED && patient_is_sound(&run->devices[about->from]) &&
           patient_is_sound(&run->devices[about->to]);
}

static double measure(checkup *run, subject *about, test_id test) {
    about->latest_rate = 0;
    if (!is_sound(run, about))
        return 0;
    if (about->kind == SUBJECT_PAIR) {
        test_group(run, about);
    } else {
        worker_send(run, FIRST_TESTER + about->from, time_device, about->from, about, test);
        workers_await(run, FIRST_TESTER + about->from, 1);
    }
    return about->latest_rate;
}

/* Devices of one name, or pairs of such with the same known link and the same route over it. */
static bool are_twins(const checkup *run, const subject *a, const subject *b) {
    return a != b && strcmp(run->devices[a->from].facts.name, run->devices[b->from].facts.name) == 0 &&
           strcmp(run->devices[a->to].facts.name, run->devices[b->to].facts.name) == 0 &&
           (a->kind == SUBJECT_DEVICE || a->link[0]) && strcmp(a->link, b->link) == 0 &&
           strcmp(a->tests[TEST_PEER_COPY].message, b->tests[TEST_PEER_COPY].message) == 0;
}

static void compare(checkup *run, subject *about, double rate, subject *twin, double twins_rate,
                    test_id test) {
    const double share = !patient_is_gpu(&run->devices[about->from]) ? least_share_of_cpu
                         : about->kind == SUBJECT_PAIR               ? least_share_of_pair
                                                                     : least_share;
    for (int chance = 0; chance < CHANCES && rate < share * twins_rate; chance++) {
        rate = fmax(rate, measure(run, about, test));
        twins_rate = measure(run, twin, test);
    }
    const char *unit = test == TEST_MULTIPLY_ADD ? "G/s" : "GB/s";
    if (rate < share * twins_rate && is_sound(run, about))
        verdict_set(about, TEST_SPEED, WARNED, "%s is slow: %.4g %s, but %.4g %s on %s", test_name(test),
                    rate / 1e9, unit, twins_rate / 1e9, unit, twin->label);
    verdict_set(about, TEST_SPEED, PASSED, "like its twins'");
}

/* By the latest rates of `count` consecutive subjects. */
static void compare_each(checkup *run, subject *first, int count, test_id test) {
    double *rates = allocate((size_t)count + 1, sizeof *rates);
    for (int i = 0; i < count; i++)
        rates[i] = is_sound(run, &first[i]) ? first[i].latest_rate : 0;
    for (int i = 0; i < count; i++) {
        int fastest = count;
        for (int j = 0; j < count && rates[i] > 0; j++)
            if (rates[j] > rates[fastest] && are_twins(run, &first[i], &first[j]))
                fastest = j;
        /* One warning is enough, and what is slow takes long to time. */
        if (fastest < count && first[i].tests[TEST_SPEED].outcome != WARNED)
            compare(run, &first[i], rates[i], &first[fastest], rates[fastest], test);
    }
    free(rates);
}

void compare_devices(checkup *run) {
    const int count = run->base->list.count;
    for (test_id test = TEST_MULTIPLY_ADD; test >= TEST_UPLOAD; test--) {
        for (int p = 0; p < count; p++)
            measure(run, &run->subjects[p], test);
        compare_each(run, run->subjects, count, test);
    }
}

void compare_pairs(checkup *run) {
    const int count = run->base->list.count;
    compare_each(run, run->subjects + count, count * (count - 1), TEST_PEER_COPY);
}
