/* The tests of one device alone. */
#include "cli/check/checkup.h"

#include <math.h>
#include <string.h>

enum { MOST_REPEATS = 64 };

static const double gpu_memory_percent = 90;
/* A CPU's memory is the host's, which has other work, so by default it gives only this much. */
static const double cpu_memory_bytes = 128.0 * MIB;
/* Left free whatever was asked for: drivers and kernels need some. The host, whose free memory is only an
 * estimate and which pins buffers for the GPUs, keeps a share of it if that is more. */
static const double spared_bytes = 1024.0 * MIB;
static const double spared_host_share = 0.1;
static const double gpu_copy_bytes = 2048.0 * MIB;

void open_device(void *context, int position) {
    checkup *run = context;
    patient *one = &run->devices[position];
    const double started = host_seconds();
    yoke_error error;
    if (survey_open(&run->base, &position, 1, &one->team, &error) != YOKE_OK)
        verdict_blame(one->verdicts, TEST_OPEN, &error);
    one->is_broken = !one->team;
    one->verdicts->tests[TEST_OPEN].seconds = host_seconds() - started;
}

void plan_memory(checkup *run, int position) {
    patient *one = &run->devices[position];
    yoke_error error;
    one->facts.size = sizeof one->facts;
    if (one->is_broken)
        return;
    if (yoke_team_device(one->team, 0, &one->facts, &error) != YOKE_OK) {
        verdict_blame(one->verdicts, TEST_OPEN, &error);
        one->is_broken = true;
        return;
    }
    verdict_set(one->verdicts, TEST_OPEN, PASSED, "%s", one->facts.name);
    const double available = (double)one->facts.free_memory;
    double bytes = available * (run->memory_percent > 0 ? run->memory_percent : gpu_memory_percent) / 100;
    if (run->memory_percent == 0 && !patient_is_gpu(one))
        bytes = fmin(bytes, cpu_memory_bytes);
    const int sharers = survey_sharers(&run->base, position);
    const double spared = fmax(spared_bytes, patient_is_gpu(one) ? 0 : spared_host_share * available);
    const double room = fmax((available - fmin(spared, available / 2)) / sharers, 1);
    one->room = (uint64_t)room;
    one->memory_bytes = (uint64_t)ceil(fmin(bytes / sharers, room));
}

void close_device(patient *one) {
    yoke_error error;
    if (yoke_team_close(one->team, &error) != YOKE_OK && !one->is_broken)
        verdict_blame(one->verdicts, TEST_OPEN, &error);
    one->team = NULL;
}

/* A GPU mostly takes the library's amounts, which reach its limits. A CPU's would take too long. */
static uint64_t amount_for(const patient *one, test_id test) {
    if (test == TEST_MEMORY)
        return one->memory_bytes;
    if (!patient_is_gpu(one))
        return 2 * MIB;
    return test == TEST_COPY ? (uint64_t)fmin(gpu_copy_bytes, (double)one->room) : 0;
}

static yoke_probe_options probe_for(const patient *one, test_id test) {
    static const yoke_probe_kind kinds[TESTS] = {[TEST_MEMORY] = YOKE_PROBE_MEMORY,
                                                 [TEST_UPLOAD] = YOKE_PROBE_UPLOAD,
                                                 [TEST_DOWNLOAD] = YOKE_PROBE_DOWNLOAD,
                                                 [TEST_COPY] = YOKE_PROBE_COPY,
                                                 [TEST_MULTIPLY_ADD] = YOKE_PROBE_FMA_F32};
    return (yoke_probe_options){sizeof(yoke_probe_options), kinds[test], .amount = amount_for(one, test)};
}

double probe_device(patient *one, test_id test, int repeats) {
    double seconds[MOST_REPEATS];
    yoke_probe_options options = probe_for(one, test);
    options.repeats = repeats;
    options.seconds = seconds;
    yoke_probe_result result = {.size = sizeof result};
    yoke_error error;
    const double started = host_seconds();
    const yoke_status status = yoke_probe(one->team, &options, &result, &error);
    one->verdicts->tests[test].seconds += host_seconds() - started;
    if (status != YOKE_OK) {
        verdict_blame(one->verdicts, test, &error);
        one->is_broken = status == YOKE_DEVICE_FAILED;
        return 0;
    }
    if (test == TEST_MEMORY)
        verdict_set(one->verdicts, test, PASSED, "%.4g of %.4g GiB", (double)result.amount / 0x1p30,
                    (double)one->facts.memory / 0x1p30);
    else
        verdict_set(one->verdicts, test, PASSED, "every word is right");
    double best = INFINITY;
    for (int i = 0; i < repeats; i++)
        best = fmin(best, seconds[i]);
    return (double)result.amount / best;
}

void test_device(void *context, int position) {
    checkup *run = context;
    patient *one = &run->devices[position];
    for (test_id test = TEST_MEMORY; test <= TEST_BFS && !is_interrupted(); test++) {
        if (test == TEST_PEER_COPY || test == TEST_SIGNALS)
            continue;
        if (one->is_broken)
            verdict_set(one->verdicts, test, SKIPPED, "the device cannot be used");
        else if (test < TEST_FILL)
            probe_device(one, test, 1);
        else if (one->verdicts->tests[TEST_DOWNLOAD].outcome == FAILED)
            verdict_set(one->verdicts, test, SKIPPED, "its results could not be read back");
        else
            one->is_broken = workloads_try(&run->tasks, test, one->team, one->verdicts) == YOKE_DEVICE_FAILED;
    }
}

void load_device(patient *one) {
    const int repeats = patient_is_gpu(one) ? MOST_REPEATS : 4;
    if (probe_device(one, TEST_MULTIPLY_ADD, repeats) > 0)
        probe_device(one, TEST_COPY, repeats);
}

/* ---- Speed ---- */

/* Warns of a device that is much slower than its twins. Devices are timed one at a time, since neighbours
 * share PCIe switches and the host's memory. Noise only ever slows a run, so the best of several counts, and
 * a suspect has several more chances, each beside a fresh run of the twin. */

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
        double rates[MAX_DEVICES] = {0};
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
