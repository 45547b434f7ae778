/* Repeats the tests under load. */
#include "cli/check/checkup.h"

#include <math.h>

/* Pairs are tested one at a time, which lets the devices cool, so only between long spells of load. */
static const double spell_seconds = 60;

/* The report may be hours away, so each device that has dropped out is named now. Returns those left. */
static uint64_t keep_sound(checkup *run, uint64_t soaking) {
    for (int p = 0; p < run->base->list.count; p++) {
        if (!(soaking >> p & 1) || patient_is_sound(&run->devices[p]))
            continue;
        char notice[160];
        snprintf(notice, sizeof notice, "%s did not pass, and leaves the soak", run->subjects[p].label);
        survey_notice(run->base, notice);
        soaking &= ~((uint64_t)1 << p);
    }
    return soaking;
}

void soak(checkup *run) {
    uint64_t soaking = keep_sound(run, UINT64_MAX >> (MAX_DEVICES - run->base->list.count));
    run->soak_started = host_seconds();
    while (run->soaked_seconds < run->soak_seconds && soaking && !is_interrupted()) {
        open_devices(run, run->together);
        run->spell_ends = fmin(host_seconds() + spell_seconds, run->soak_started + run->soak_seconds);
        send_to_devices(run, soak_device, TEST_MEMORY);
        /* At once, while the devices are hot. */
        compare_devices(run);
        test_groups(run);
        soaking = keep_sound(run, soaking);
        run->soaked_seconds = host_seconds() - run->soak_started;
    }
    run->whole->tests[TEST_SOAK].seconds = run->soaked_seconds;
    if (is_interrupted() || run->soaked_seconds < run->soak_seconds)
        verdict_set(run->whole, TEST_SOAK, UNFINISHED, "%s after %.0f s of %.6g s",
                    is_interrupted() ? "interrupted" : "no sound device was left", run->soaked_seconds,
                    run->soak_seconds);
    verdict_set(run->whole, TEST_SOAK, PASSED, "%.1f s", run->soaked_seconds);
}
