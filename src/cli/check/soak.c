/* Repeats the tests under load, while a thread of its own reads the devices' health. */
#include "cli/check/checkup.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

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
            survey_progress(&state->run->base, "soak", (uint64_t)(clock_seconds() - started),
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
    } while (patient_is_sound(one) && !is_interrupted() && clock_seconds() < state->spell_ends);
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
    const double started = clock_seconds();
    state->started = started;
    while (run->soaked_seconds < run->soak_seconds && has_sound_device(run) && !is_interrupted()) {
        state->spell_ends = fmin(clock_seconds() + spell_seconds, started + run->soak_seconds);
        survey_side_by_side(&run->base, soak_device, state);
        /* At once, while the devices are hot. */
        compare_speeds(run);
        test_pairs(run);
        test_together(run);
        run->soaked_seconds = clock_seconds() - started;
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
