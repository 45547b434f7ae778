/* Each device has a watcher, which reads NVML from before the first test until after the last. */
#include "cli/check/checkup.h"

#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>

enum { NAPS_A_SAMPLE = 10, NAP_MILLISECONDS = 10, SAMPLES_A_FULL_ONE = 100 };

/* ---- In a watcher ---- */

static yoke_monitor *monitor;

/* A count that cannot always be read must neither hide a rise nor make one up. */
static void count_errors(error_count *errors, int64_t total) {
    if (errors->before < 0)
        errors->before = total;
    if (total >= 0 && total - errors->before > errors->during)
        errors->during = total - errors->before;
}

static void keep_most(int64_t *most, int64_t reading) {
    *most = reading > *most ? reading : *most;
}

static void note_throttles(vitals *seen, int64_t throttles) {
    const bool is_braked = throttles & YOKE_THROTTLE_HARDWARE;
    seen->throttle_samples++;
    seen->capped += (throttles & YOKE_THROTTLE_POWER_CAP) != 0;
    seen->hot += (throttles & YOKE_THROTTLE_HEAT) != 0;
    seen->braked += is_braked;
    seen->stayed_braked |= seen->was_braked && is_braked;
    seen->was_braked = is_braked;
}

static void note_link(patient *one, const yoke_health *now) {
    vitals *seen = &one->health;
    if (!one->was_read_under_load)
        seen->pcie_width = seen->pcie_generation = -1;
    keep_most(&seen->pcie_width, now->pcie_width);
    keep_most(&seen->pcie_generation, now->pcie_generation);
    one->was_read_under_load = true;
}

static void note_counts(vitals *seen, const yoke_health *now) {
    count_errors(&seen->remapped_rows, now->remapped_rows);
    count_errors(&seen->nvlink_errors, now->nvlink_errors);
    count_errors(&seen->nvlink_recoveries, now->nvlink_recoveries);
    keep_most(&seen->is_remap_pending, now->is_remap_pending);
    keep_most(&seen->has_remap_failed, now->has_remap_failed);
}

static void sample(patient *one, bool is_full) {
    worker_begin(one->verdicts, TEST_HEALTH);
    vitals *seen = &one->health;
    const bool was_loaded = one->is_loaded;
    yoke_health now = {.size = is_full ? sizeof now : offsetof(yoke_health, remapped_rows)};
    const yoke_status status = yoke_monitor_read(monitor, &one->facts, &now, &seen->error);
    one->is_watched = status == YOKE_OK;
    /* Or NVML knew it, and does no longer. */
    one->is_lost = status == YOKE_DEVICE_FAILED || (status != YOKE_OK && seen->samples > 0);
    if (status != YOKE_OK)
        return;
    const error_count unknown = {-1, -1};
    if (seen->samples++ == 0)
        *seen = (vitals){-1, -1, unknown, unknown, unknown, unknown, unknown, -1, -1, -1, -1, -1, -1, 1};
    count_errors(&seen->corrected, now.corrected_errors);
    count_errors(&seen->uncorrected, now.uncorrected_errors);
    seen->hottest = fmax(seen->hottest, now.celsius);
    seen->most_watts = fmax(seen->most_watts, now.watts);
    keep_most(&seen->pcie_best_width, now.pcie_best_width);
    keep_most(&seen->pcie_best_generation, now.pcie_best_generation);
    if (now.throttles >= 0)
        note_throttles(seen, now.throttles);
    if (was_loaded && one->is_loaded)
        note_link(one, &now);
    if (is_full)
        note_counts(seen, &now);
}

static void name_links(checkup *run, int position) {
    const yoke_device_names *list = &run->base->list;
    for (subject *pair = run->subjects + list->count; pair < run->together; pair++) {
        if (pair->from != position)
            continue;
        if (strcmp(list->names[pair->from], list->names[pair->to]) == 0)
            strcpy(pair->link, "one device");
        else if (monitor)
            yoke_monitor_link(monitor, &run->devices[pair->from].facts, &run->devices[pair->to].facts,
                              pair->link, sizeof pair->link, NULL);
    }
}

static void take_first_sample(checkup *run, int position, test_id test) {
    (void)test;
    patient *one = &run->devices[position];
    if (yoke_monitor_open(&monitor, &one->health.error) == YOKE_OK)
        sample(one, true);
    name_links(run, position);
}

static void watch(checkup *run, int position, test_id test) {
    (void)test;
    patient *one = &run->devices[position];
    for (bool is_last = false; !is_last && one->is_watched;) {
        for (int nap = 0; nap < NAPS_A_SAMPLE && !run->is_over; nap++)
            poll(NULL, 0, NAP_MILLISECONDS);
        is_last = run->is_over;
        sample(one, is_last || one->health.samples % SAMPLES_A_FULL_ONE == 0);
    }
}

/* ---- In the first process ---- */

void start_watching(checkup *run) {
    const int count = run->base->list.count;
    for (int p = 0; p < count; p++)
        if (run->devices[p].facts.name[0])
            worker_send(run, FIRST_WATCHER + p, take_first_sample, p, run->devices[p].verdicts, TEST_HEALTH);
    workers_await(run, FIRST_WATCHER, count);
    for (int p = 0; p < count; p++)
        if (run->devices[p].is_watched)
            worker_send(run, FIRST_WATCHER + p, watch, p, run->devices[p].verdicts, TEST_HEALTH);
}

/* Unlike verdict_set, this keeps every finding. Give the worst first. */
__attribute__((format(printf, 3, 4))) static void add_finding(subject *about, outcome what,
                                                              const char *format, ...) {
    verdict *given = &about->tests[TEST_HEALTH];
    given->outcome = what > given->outcome ? what : given->outcome;
    size_t length = strlen(given->message);
    if (length + 3 > sizeof given->message)
        return;
    length += (size_t)snprintf(given->message + length, 3, "%s", length ? "; " : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(given->message + length, sizeof given->message - length, format, arguments);
    va_end(arguments);
}

static void judge_counts(subject *about, const vitals *seen, const char *period) {
    const struct {
        int64_t count;
        outcome what;
        const char *name;
    } counts[] = {{seen->uncorrected.during, FAILED, "uncorrected ECC errors during"},
                  {seen->nvlink_recoveries.during, FAILED, "NVLink recoveries during"},
                  {seen->uncorrected.before, WARNED, "uncorrected ECC errors before"},
                  {seen->corrected.during, WARNED, "corrected ECC errors during"},
                  {seen->remapped_rows.during, WARNED, "rows of memory remapped during"},
                  {seen->nvlink_errors.during, WARNED, "NVLink errors during"}};
    if (seen->has_remap_failed > 0)
        add_finding(about, FAILED, "a bad row of memory could not be remapped");
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].count > 0)
            add_finding(about, counts[i].what, "%s the %s: %" PRId64, counts[i].name, period,
                        counts[i].count);
    if (seen->is_remap_pending > 0)
        add_finding(about, WARNED, "a bad row of memory will be remapped when the GPU is reset");
}

static void judge_limits(subject *about, const vitals *seen) {
    if (seen->pcie_width > 0 && seen->pcie_width < seen->pcie_best_width)
        add_finding(about, WARNED, "its PCIe link has %" PRId64 " of its %" PRId64 " lanes under load",
                    seen->pcie_width, seen->pcie_best_width);
    if (seen->pcie_generation > 0 && seen->pcie_generation < seen->pcie_best_generation)
        add_finding(about, WARNED, "its PCIe link runs at generation %" PRId64 " under load, not %" PRId64,
                    seen->pcie_generation, seen->pcie_best_generation);
    /* A mere change of clock can set the hardware's bit for a moment. */
    const bool is_braked = seen->stayed_braked || (seen->braked >= 5 && seen->braked * 100 >= seen->samples);
    if (seen->hot > 0 || is_braked)
        add_finding(about, WARNED, "throttled by %s in %" PRIu64 " of %" PRIu64 " readings",
                    seen->hot ? "heat" : "the hardware", seen->hot ? seen->hot : seen->braked, seen->samples);
}

static void judge(const checkup *run, const patient *one) {
    const vitals *seen = &one->health;
    subject *about = one->verdicts;
    const bool is_soak = run->soak_seconds > 0;
    if (one->is_lost)
        add_finding(about, FAILED, "%s%s",
                    seen->error.status == YOKE_DEVICE_FAILED ? "" : "it has vanished: ", seen->error.message);
    if (seen->samples == 0) {
        if (seen->error.status != YOKE_OK && (is_soak || patient_is_gpu(one)))
            verdict_set(about, TEST_HEALTH, SKIPPED, "%s", seen->error.message);
        return;
    }
    judge_counts(about, seen, is_soak ? "soak" : "check");
    judge_limits(about, seen);
    if (seen->hottest < 0 && seen->most_watts < 0 && seen->throttle_samples == 0 &&
        seen->corrected.before < 0)
        verdict_set(about, TEST_HEALTH, SKIPPED, "NVML offers no readings of this GPU");
    else
        verdict_set(about, TEST_HEALTH, PASSED, "%" PRIu64 " readings", seen->samples);
}

void judge_health(checkup *run) {
    const int count = run->base->list.count;
    run->is_over = true;
    workers_await(run, FIRST_WATCHER, count);
    for (int p = 0; p < count; p++)
        judge(run, &run->devices[p]);
}
