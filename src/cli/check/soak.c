/* Repeats the tests under load, while a thread of its own reads the devices' health. */
#include "cli/check/checkup.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

/* ---- What NVML's readings say of a device ---- */

/* A count that cannot always be read must neither hide a rise nor make one up. */
static void count_errors(error_count *errors, int64_t total) {
    if (errors->before < 0)
        errors->before = total;
    if (total >= 0 && total - errors->before > errors->during)
        errors->during = total - errors->before;
}

static void health_sample(yoke_monitor *monitor, patient *one) {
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

static void health_judge(patient *one) {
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

/* ---- The soak ---- */

/* Pairs are tested one at a time, which lets the devices cool, so only between long spells of load. */
static const double spell_seconds = 60;
static const struct timespec sample_interval = {0, 100000000};

static atomic_int stop_signal;

typedef struct soaking {
    checkup *run;
    yoke_monitor *monitor;
    double spell_ends;
    _Atomic double started; /* 0 during the first pass */
    atomic_bool is_over;
} soaking;

bool is_interrupted(void) {
    return stop_signal != 0;
}

static void note_signal(int number) {
    stop_signal = number;
}

/* A second signal ends the program as usual. One that the parent has us ignore stays ignored. */
static void catch_once(int number) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return;
    action = (struct sigaction){.sa_handler = note_signal, .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(number, &action, NULL);
}

static void sample_all(const soaking *state) {
    for (int p = 0; state->monitor && p < state->run->base.list.count; p++)
        health_sample(state->monitor, &state->run->devices[p]);
}

static void *watch(void *context) {
    soaking *state = context;
    while (!state->is_over) {
        nanosleep(&sample_interval, NULL);
        sample_all(state);
        const double started = state->started;
        if (started > 0)
            survey_progress(&state->run->base, "soak", (uint64_t)(host_seconds() - started),
                            (uint64_t)ceil(state->run->soak_seconds));
    }
    return NULL;
}

static void soak_device(void *context, int position) {
    const soaking *state = context;
    patient *one = &state->run->devices[position];
    if (!patient_is_sound(one))
        return;
    do {
        load_device(one);
        test_device(state->run, position);
        one->rounds += !is_interrupted();
    } while (patient_is_sound(one) && !is_interrupted() && host_seconds() < state->spell_ends);
    /* The report may be hours away. */
    char notice[160];
    snprintf(notice, sizeof notice, "%s did not pass, and leaves the soak", one->verdicts->label);
    if (!patient_is_sound(one))
        survey_notice(&state->run->base, notice);
}

static bool has_sound_device(const checkup *run) {
    for (int p = 0; p < run->base.list.count; p++)
        if (patient_is_sound(&run->devices[p]))
            return true;
    return false;
}

static void repeat_tests(soaking *state) {
    checkup *run = state->run;
    const double started = host_seconds();
    state->started = started;
    while (run->soaked_seconds < run->soak_seconds && has_sound_device(run) && !is_interrupted()) {
        state->spell_ends = fmin(host_seconds() + spell_seconds, started + run->soak_seconds);
        survey_side_by_side(&run->base, soak_device, state);
        /* At once, while the devices are hot. */
        compare_speeds(run);
        test_pairs(run);
        test_together(run);
        run->soaked_seconds = host_seconds() - started;
    }
    run->whole->tests[TEST_SOAK].seconds = run->soaked_seconds;
    if (is_interrupted() || run->soaked_seconds < run->soak_seconds)
        verdict_set(run->whole, TEST_SOAK, UNFINISHED, "%s after %.0f s of %.6g s",
                    is_interrupted() ? "interrupted" : "no sound device was left", run->soaked_seconds,
                    run->soak_seconds);
    verdict_set(run->whole, TEST_SOAK, PASSED, "%.1f s", run->soaked_seconds);
}

void soak(checkup *run, void (*first_pass)(checkup *run)) {
    catch_once(SIGINT);
    catch_once(SIGTERM);
    soaking state = {.run = run};
    yoke_error error;
    if (yoke_monitor_open(&state.monitor, &error) != YOKE_OK)
        for (int p = 0; p < run->base.list.count; p++)
            run->devices[p].health.error = error;
    sample_all(&state);
    pthread_t watcher;
    const bool is_watched = pthread_create(&watcher, NULL, watch, &state) == 0;
    first_pass(run);
    repeat_tests(&state);
    state.is_over = true;
    if (is_watched)
        pthread_join(watcher, NULL);
    sample_all(&state);
    yoke_monitor_close(state.monitor);
    for (int p = 0; p < run->base.list.count; p++)
        if (run->devices[p].facts.name[0])
            health_judge(&run->devices[p]);
}
