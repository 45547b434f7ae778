/* The tests of one device alone, each in its own process. */
#include "cli/check/checkup.h"

#include <math.h>
#include <string.h>

enum { TIMED_REPEATS = 4, MOST_REPEATS = 64 };

static const double gpu_memory_percent = 90;
/* A CPU's memory is the host's, which has other work, so by default it gives only this much. */
static const double cpu_memory_bytes = 128.0 * MIB;
/* Left free whatever was asked for: drivers and kernels need some. The host, whose free memory is only an
 * estimate and which pins buffers for the GPUs, keeps a share of it if that is more. */
static const double spared_bytes = 1024.0 * MIB;
static const double spared_host_share = 0.1;
static const double gpu_copy_bytes = 2048.0 * MIB;

/* In a tester. */
static yoke_team *team;

void describe_device(checkup *run, int position, test_id test) {
    patient *one = &run->devices[position];
    survey_confine(run->base, &position, (const char *[]){one->facts.uuid}, 1);
    yoke_device_info facts = {.size = sizeof facts};
    yoke_error error;
    one->is_broken = yoke_device_describe(run->base->seen_as.names[position], &facts, &error) != YOKE_OK;
    if (one->is_broken)
        verdict_set(one->verdicts, test, FAILED, "CUDA does not find it: %s", survey_cause(&error));
    else if (!one->facts.name[0])
        one->facts = facts;
}

static void open_device(checkup *run, int position, test_id test) {
    patient *one = &run->devices[position];
    one->was_read_under_load = false;
    if (team)
        return;
    /* Its notices were given the first time. */
    if (one->verdicts->tests[test].outcome == PASSED)
        run->base->job.common[QUIET].value = "";
    const double started = host_seconds();
    yoke_error error;
    one->is_broken = survey_open(run->base, &position, 1, &team, &error) != YOKE_OK;
    if (one->is_broken)
        verdict_blame(one->verdicts, test, &error);
    one->verdicts->tests[test].seconds += host_seconds() - started;
}

static void plan_memory(checkup *run, int position, test_id test) {
    patient *one = &run->devices[position];
    yoke_device_info now = {.size = sizeof now};
    yoke_error error;
    if (yoke_team_device(team, 0, &now, &error) != YOKE_OK) {
        verdict_blame(one->verdicts, test, &error);
        one->is_broken = true;
        return;
    }
    verdict_set(one->verdicts, test, PASSED, "%s", one->facts.name);
    one->facts.free_memory = now.free_memory;
    const double available = (double)one->facts.free_memory;
    double bytes = available * (run->memory_percent > 0 ? run->memory_percent : gpu_memory_percent) / 100;
    if (run->memory_percent == 0 && !patient_is_gpu(one))
        bytes = fmin(bytes, cpu_memory_bytes);
    const int sharers = survey_sharers(run->base, position);
    const double spared = fmax(spared_bytes, patient_is_gpu(one) ? 0 : spared_host_share * available);
    const double room = fmax((available - fmin(spared, available / 2)) / sharers, 1);
    one->room = (uint64_t)room;
    one->memory_bytes = (uint64_t)ceil(fmin(bytes / sharers, room));
}

static void close_device(checkup *run, int position, test_id test) {
    yoke_error error;
    if (yoke_team_close(team, &error) != YOKE_OK)
        verdict_blame(run->devices[position].verdicts, test, &error);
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

/* Runs the probe behind a test, and returns its best rate, or 0 if it failed. */
static double probe_device(patient *one, test_id test, int repeats) {
    worker_begin(one->verdicts, test);
    double seconds[MOST_REPEATS];
    yoke_probe_options options = probe_for(one, test);
    options.repeats = repeats;
    options.seconds = seconds;
    yoke_probe_result result = {.size = sizeof result};
    yoke_error error;
    const double started = host_seconds();
    const yoke_status status = yoke_probe(team, &options, &result, &error);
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

/* An idle GPU slows its PCIe link, so that is kept busy until the watcher has seen it. */
static void load_link(patient *one) {
    const double deadline = host_seconds() + 2;
    while (patient_is_sound(one) && one->is_watched && !one->was_read_under_load && host_seconds() < deadline)
        probe_device(one, TEST_UPLOAD, 1);
}

void test_device(checkup *run, int position, test_id test) {
    patient *one = &run->devices[position];
    one->is_loaded = true;
    for (; test <= TEST_MULTIPLY_ADD && !one->is_broken; test++)
        probe_device(one, test, 1);
    load_link(one);
    one->is_loaded = false;
    for (test = TEST_FILL; test <= TEST_BFS && !one->is_broken; test++) {
        if (one->verdicts->tests[TEST_DOWNLOAD].outcome == FAILED)
            verdict_set(one->verdicts, test, SKIPPED, "its results could not be read back");
        else
            one->is_broken = workloads_try(run, test, team, &position, one->verdicts) == YOKE_DEVICE_FAILED;
    }
}

void soak_device(checkup *run, int position, test_id test) {
    patient *one = &run->devices[position];
    if (!patient_is_sound(one))
        return;
    const int repeats = patient_is_gpu(one) ? MOST_REPEATS : TIMED_REPEATS;
    do {
        if (probe_device(one, TEST_MULTIPLY_ADD, repeats) > 0)
            probe_device(one, TEST_COPY, repeats);
        test_device(run, position, test);
        one->rounds++;
    } while (patient_is_sound(one) && host_seconds() < run->spell_ends);
}

void time_device(checkup *run, int position, test_id test) {
    subject *about = run->devices[position].verdicts;
    about->latest_rate = probe_device(&run->devices[position], test, TIMED_REPEATS);
    about->tests[test].rate = fmax(about->tests[test].rate, about->latest_rate);
}

/* ---- In the first process ---- */

/* Then it is ended at once, and not closed: its calls might never return. */
static bool is_beyond_use(const patient *one) {
    return one->is_broken || one->is_lost;
}

static void skip_the_rest(const patient *one) {
    for (test_id test = TEST_MEMORY; test <= TEST_BFS; test++)
        if (test != TEST_PEER_COPY && test != TEST_SIGNALS)
            verdict_set(one->verdicts, test, SKIPPED, "the device cannot be used");
}

void send_to_devices(checkup *run, errand work, test_id test) {
    const int count = run->base->list.count;
    for (int p = 0; p < count; p++)
        if (run->workers[FIRST_TESTER + p].pid && !is_beyond_use(&run->devices[p]))
            worker_send(run, FIRST_TESTER + p, work, p, run->devices[p].verdicts, test);
    workers_await(run, FIRST_TESTER, count);
    for (int p = 0; p < count; p++) {
        if (is_beyond_use(&run->devices[p])) {
            workers_end(run, FIRST_TESTER + p, 1);
            skip_the_rest(&run->devices[p]);
        }
    }
}

void open_devices(checkup *run, const subject *group) {
    const int count = run->base->list.count;
    for (int p = 0; p < count; p++)
        if (!run->workers[FIRST_TESTER + p].pid && subject_involves(group, p) &&
            patient_is_sound(&run->devices[p]))
            worker_send(run, FIRST_TESTER + p, describe_device, p, run->devices[p].verdicts, TEST_OPEN);
    workers_await(run, FIRST_TESTER, count);
    send_to_devices(run, open_device, TEST_OPEN);
    /* Only now, so that partitions of one device all see the same free memory. */
    send_to_devices(run, plan_memory, TEST_OPEN);
}

void close_devices(checkup *run) {
    send_to_devices(run, close_device, TEST_OPEN);
    workers_end(run, FIRST_TESTER, MAX_DEVICES);
}
