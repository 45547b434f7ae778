/* What NVML's readings during a soak say of a device. */
#include "cli/check/checkup.h"

#include <inttypes.h>
#include <math.h>

/* A count that cannot always be read must neither hide a rise nor make one up. */
static void count_errors(error_count *errors, int64_t total) {
    if (errors->before < 0)
        errors->before = total;
    if (total >= 0 && total - errors->before > errors->during)
        errors->during = total - errors->before;
}

void health_sample(yoke_monitor *monitor, patient *one) {
    vitals *seen = &one->health;
    yoke_health now = {.size = sizeof now};
    if (seen->error.status != YOKE_OK ||
        yoke_monitor_read(monitor, &one->facts, &now, &seen->error) != YOKE_OK)
        return;
    if (seen->samples++ == 0)
        *seen = (vitals){-1, -1, {-1, -1}, {-1, -1}, .samples = 1};
    count_errors(&seen->corrected, now.corrected_errors);
    count_errors(&seen->uncorrected, now.uncorrected_errors);
    seen->hottest = fmax(seen->hottest, now.celsius);
    seen->most_watts = fmax(seen->most_watts, now.watts);
    if (now.throttles < 0)
        return;
    seen->throttle_samples++;
    seen->capped += (now.throttles & YOKE_THROTTLE_POWER_CAP) != 0;
    seen->hot += (now.throttles & YOKE_THROTTLE_HEAT) != 0;
    seen->braked += (now.throttles & YOKE_THROTTLE_HARDWARE) != 0;
}

void health_judge(patient *one) {
    const vitals *seen = &one->health;
    subject *about = one->verdicts;
    if (seen->error.status == YOKE_DEVICE_FAILED)
        verdict_blame(about, TEST_HEALTH, &seen->error);
    if (seen->samples == 0) {
        verdict_set(about, TEST_HEALTH, SKIPPED, "%s", seen->error.message);
        return;
    }
    const int64_t uncorrected = seen->uncorrected.during;
    const int64_t corrected = seen->corrected.during;
    if (uncorrected > 0)
        verdict_set(about, TEST_HEALTH, FAILED, "uncorrected ECC errors during the soak: %" PRId64,
                    uncorrected);
    if (seen->error.status != YOKE_OK)
        verdict_set(about, TEST_HEALTH, WARNED, "the readings ended early: %s", seen->error.message);
    if (seen->uncorrected.before > 0)
        verdict_set(about, TEST_HEALTH, WARNED, "uncorrected ECC errors before the soak: %" PRId64,
                    seen->uncorrected.before);
    if (seen->hot + seen->braked > 0)
        verdict_set(about, TEST_HEALTH, WARNED, "throttled by %s in %" PRIu64 " of %" PRIu64 " readings",
                    seen->hot ? "heat" : "the hardware", seen->hot ? seen->hot : seen->braked, seen->samples);
    if (corrected > 0)
        verdict_set(about, TEST_HEALTH, WARNED, "corrected ECC errors during the soak: %" PRId64, corrected);
    verdict_set(about, TEST_HEALTH, PASSED, "%" PRIu64 " readings", seen->samples);
}
