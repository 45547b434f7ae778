/* Warns of a device that is much slower than its twins. Devices are timed one at a time, since neighbours
 * share PCIe switches and the host's memory. Noise only ever slows a run, so the best of several counts, and
 * a suspect has several more chances, each beside a fresh run of the twin. */
#include "cli/check/checkup.h"

#include <math.h>
#include <string.h>

enum { REPEATS = 4, CHANCES = 4 };

/* A PCIe link with half its lanes, or a clock held at half, is well under this. */
static const double least_share = 0.7;

static double measure(patient *one, test_id test) {
    const double rate = patient_is_sound(one) && !is_interrupted() ? probe_device(one, test, REPEATS) : 0;
    one->verdicts->tests[test].rate = fmax(one->verdicts->tests[test].rate, rate);
    return rate;
}

static int fastest_twin(const checkup *run, int position, const double rates[]) {
    const yoke_device_info *own = &run->devices[position].facts;
    int fastest = -1;
    for (int p = 0; p < run->base.list.count; p++)
        if (p != position && rates[p] > 0 && strcmp(run->devices[p].facts.name, own->name) == 0 &&
            (fastest < 0 || rates[p] > rates[fastest]))
            fastest = p;
    return fastest;
}

static void compare(patient *one, double rate, patient *twin, double twins_rate, test_id test) {
    for (int chance = 0; chance < CHANCES && rate < least_share * twins_rate; chance++) {
        rate = fmax(rate, measure(one, test));
        twins_rate = measure(twin, test);
    }
    const char *unit = test == TEST_MULTIPLY_ADD ? "G/s" : "GB/s";
    if (rate < least_share * twins_rate && patient_is_sound(one))
        verdict_set(one->verdicts, TEST_SPEED, WARNED, "%s is slow: %.4g %s, but %.4g %s on %s",
                    test_name(test), rate / 1e9, unit, twins_rate / 1e9, unit, twin->verdicts->label);
    verdict_set(one->verdicts, TEST_SPEED, PASSED, "like its twins'");
}

void compare_speeds(checkup *run) {
    const int count = run->base.list.count;
    for (test_id test = TEST_MULTIPLY_ADD; test >= TEST_UPLOAD; test--) {
        double rates[MOST_DEVICES] = {0};
        for (int p = 0; p < count; p++)
            rates[p] = measure(&run->devices[p], test);
        for (int p = 0; p < count; p++) {
            patient *one = &run->devices[p];
            const int twin = rates[p] > 0 ? fastest_twin(run, p, rates) : -1;
            /* One warning is enough, and a slow device takes long to time. */
            if (twin >= 0 && one->verdicts->tests[TEST_SPEED].outcome != WARNED)
                compare(one, rates[p], &run->devices[twin], rates[twin], test);
        }
    }
}
