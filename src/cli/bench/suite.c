#include "cli/bench/suite.h"

#include "base/sort.h"

#include <yoke/server.h>

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CPU_HALVINGS = 4, QUICK_HALVINGS = 10, WEAK_SHARES = 4, EVERY_COUNT_UP_TO = 4 };
/* A usual case takes up to half of this at full size, on a device and again on the host to verify. */
static const double roomy_bytes = 16 * 0x1p30;

#define LIST_BENCHMARK(name) &name##_benchmark,
static const benchmark *const benchmarks[] = {BENCHMARKS(LIST_BENCHMARK) NULL};

/* ---- The choice of cases ---- */

static bool starts_with_name(const char *list, const char *name) {
    return strcspn(list, ",") == strlen(name) && strncmp(list, name, strlen(name)) == 0;
}

static const char *next_name(const char *list) {
    const char *comma = strchr(list, ',');
    return comma ? comma + 1 : NULL;
}

static bool is_asked_for(const bench_request *request, const benchmark *kind) {
    return !request->benchmark || strcmp(request->benchmark, kind->name) == 0;
}

static bool is_chosen(const bench_request *request, const benchmark *kind, const bench_case *entry) {
    if (kind == &limit_benchmark)
        return true;
    bool is_wanted = !request->only && (entry->role != EXTRA || request->wants_all);
    for (const char *list = request->only; list; list = next_name(list))
        is_wanted |= starts_with_name(list, entry->name);
    return is_wanted && is_asked_for(request, kind);
}

static int validate_case_name(const bench_request *request, const char *list) {
    char names[1024] = "";
    for (const benchmark *const *kind = benchmarks + 1; *kind; kind++) {
        for (const bench_case *entry = (*kind)->cases; entry->name && is_asked_for(request, *kind); entry++) {
            if (starts_with_name(list, entry->name))
                return EXIT_DONE;
            snprintf(names + strlen(names), sizeof names - strlen(names), " %s", entry->name);
        }
    }
    return usage_error("--only: there is no case '%.*s' among these:%s", (int)strcspn(list, ","), list,
                       names);
}

static int validate_names(const bench_request *request) {
    bool is_known = false;
    char names[256] = "";
    for (const benchmark *const *kind = benchmarks + 1; *kind; kind++) {
        is_known |= is_asked_for(request, *kind);
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", *names ? ", " : "",
                 (*kind)->name);
    }
    if (!is_known)
        return usage_error("bench takes %s or graph500, not '%s'", names, request->benchmark);
    for (const char *list = request->only; list; list = next_name(list))
        TRY(validate_case_name(request, list));
    return EXIT_DONE;
}

void suite_notice(suite *job, const char *format, ...) {
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (!task_has(job->base, QUIET))
        progress_notice(&job->base->meter, message);
}

/* ---- Teams and sizes ---- */

int suite_open_team(suite *job, const char *devices, int partitions, yoke_team **team) {
    task *base = job->base;
    yoke_team_options options = base->opening.options;
    options.devices = devices ? devices : options.devices;
    options.most_partitions = (size_t)partitions;
    /* The first team gave the notices, and the suite reports its own progress. */
    options.notice = NULL;
    options.progress = NULL;
    trace_attach(base->trace, &options);
    const double started = host_seconds();
    const yoke_status status = yoke_team_open(&options, team, &base->error);
    base->setup += host_seconds() - started;
    return task_call(base, status, NULL);
}

static int open_whole_team(suite *job) {
    task *base = job->base;
    TRY(task_open_team(base));
    job->partitions = yoke_team_size(base->team);
    const yoke_status status = yoke_team_close(base->team, &base->error);
    base->team = NULL;
    TRY(task_call(base, status, NULL));
    TRY(suite_open_team(job, NULL, job->partitions, &base->team));
    job->teams[job->partitions] = base->team;
    for (int p = 0; p < job->partitions; p++) {
        yoke_partition_info info = {.size = sizeof info};
        yoke_team_partition(base->team, p, &info, NULL);
        job->devices[p] = info.device;
    }
    return EXIT_DONE;
}

/* Weak scaling over many partitions takes more than a case's full size. */
static double room_for_one(double memory, int sharers) {
    return memory / fmax(1, (double)sharers / WEAK_SHARES);
}

static int choose_size(suite *job) {
    double room =
        room_for_one((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), job->partitions);
    bool has_cpu = false;
    for (int p = 0; p < job->partitions; p++) {
        yoke_device_info info = {.size = sizeof info};
        TRY(task_call(job->base, yoke_team_device(job->base->team, p, &info, &job->base->error), NULL));
        int sharers = 0;
        for (int q = 0; q < job->partitions; q++)
            sharers += strcmp(job->devices[p], job->devices[q]) == 0;
        room = fmin(room, room_for_one((double)info.free_memory, sharers));
        has_cpu |= strcmp(job->devices[p], "cpu") == 0;
    }
    job->is_brief = has_cpu || job->request->is_quick;
    job->halvings = job->request->is_quick ? QUICK_HALVINGS : has_cpu ? CPU_HALVINGS : 0;
    const int usual = job->halvings;
    while (job->halvings < QUICK_HALVINGS && ldexp(room, job->halvings) < roomy_bytes)
        job->halvings++;
    job->has_double_room = ldexp(room, job->halvings) >= 2 * roomy_bytes;
    if (job->halvings > usual)
        suite_notice(job,
                     "a device or the host is short of memory, so the cases have 1/%d of their usual size",
                     1 << (job->halvings - usual));
    return EXIT_DONE;
}

void suite_fit(const suite *job, const measurement *result, uint64_t sizes[], int axes) {
    for (int i = 0; i < job->halvings; i++)
        sizes[i % axes] /= 2;
    if (result->scaling == WEAK)
        sizes[0] = sizes[0] / WEAK_SHARES * (uint64_t)result->partitions;
}

/* ---- Results ---- */

double measurement_rate(const measurement *result, int repeat) {
    return result->amount / result->seconds[repeat] / 1e9;
}

static void measurement_summarise(measurement *result) {
    const int count = result->repeats;
    result->median = result->spread = NAN;
    if (count == 0)
        return;
    double rates[MOST_REPEATS];
    for (int i = 0; i < count; i++)
        rates[i] = measurement_rate(result, i);
    sort_reals(rates, count);
    result->median = quantile(rates, count, 0.5);
    result->spread = (quantile(rates, count, 0.75) - quantile(rates, count, 0.25)) / result->median;
}

bool is_first_listing(const char *const devices[], int index) {
    for (int i = 0; i < index; i++)
        if (strcmp(devices[i], devices[index]) == 0)
            return false;
    return true;
}

void describe_sharing(const measurement *result, char text[64]) {
    int distinct = 0;
    for (int p = 0; p < result->partitions; p++)
        distinct += is_first_listing(result->devices, p);
    if (distinct == result->partitions)
        *text = '\0';
    else if (distinct > 1)
        snprintf(text, 64, "%d partitions share %d devices", result->partitions, distinct);
    else
        snprintf(text, 64, "%d partitions share %s", result->partitions,
                 strcmp(result->devices[0], "cpu") == 0 ? "the CPU" : "one GPU");
}

void describe_bytes(measurement *result, uint64_t bytes) {
    const bool is_large = bytes >> 30 != 0;
    snprintf(result->work, sizeof result->work, "%g %s", (double)bytes / (is_large ? 0x1p30 : 0x1p20),
             is_large ? "GiB" : "MiB");
}

static const measurement *find_alone(const suite *job, const char *name, scaling kind, const char *device) {
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *entry = &job->results[i];
        if (entry->partitions == 1 && entry->scaling == kind && strcmp(entry->name, name) == 0 &&
            strcmp(entry->devices[0], device) == 0)
            return entry;
    }
    return NULL;
}

const measurement *suite_twin(const suite *job, const measurement *result) {
    for (size_t i = 0; i < job->result_count; i++) {
        const measurement *entry = &job->results[i];
        if (entry->has_checksum && !entry->is_wrong && strcmp(entry->work, result->work) == 0)
            return entry;
    }
    return NULL;
}

double suite_limit(const suite *job, const measurement *result, const char *name) {
    double sum = 0;
    for (int p = 0; p < result->partitions; p++) {
        const measurement *limit = find_alone(job, name, NO_SCALING, result->devices[p]);
        if (is_first_listing(result->devices, p))
            sum += limit && !limit->is_wrong ? limit->median : NAN;
    }
    return sum;
}

int suite_call(suite *job, measurement *result, yoke_status status) {
    task *base = job->base;
    if (status != YOKE_WRONG_RESULT)
        return task_call(base, status, NULL);
    if (!result->is_wrong) {
        char devices[8 * MAX_DEVICES] = "";
        for (int p = 0; p < result->partitions; p++)
            snprintf(devices + strlen(devices), sizeof devices - strlen(devices), "%s%s", p ? "," : "",
                     result->devices[p]);
        progress_clear(&base->meter);
        print_error("the check failed: %s on %s (%s): %s", result->name, devices, result->work,
                    base->error.message);
    }
    result->is_wrong = base->is_wrong = true;
    return EXIT_DONE;
}

void suite_note_run(suite *job, measurement *result, uint64_t run, double seconds, uint64_t checksum) {
    result->has_checksum = true;
    if (run > 0)
        result->seconds[result->repeats++] = seconds;
    if (checksum == result->checksum)
        return;
    snprintf(job->base->error.message, sizeof job->base->error.message,
             "run %" PRIu64 " has the checksum %016" PRIx64 ", not %016" PRIx64, run, checksum,
             result->checksum);
    suite_call(job, result, YOKE_WRONG_RESULT);
}

int suite_record(suite *job, measurement *result) {
    result->benchmark = job->running->name;
    measurement_summarise(result);
    const measurement *alone = find_alone(job, result->name, result->scaling, result->devices[0]);
    result->speedup = result->median / (alone ? alone : result)->median;
    for (int i = 0; i < result->repeats; i++)
        job->base->compute += result->seconds[i];
    if (result->partitions == job->partitions && result->scaling != WEAK)
        job->base->checksum += result->checksum;

    if (!GROW(job->results, job->result_capacity, job->result_count + 1)) {
        print_error("out of host memory for the results");
        return EXIT_FAILED;
    }
    job->results[job->result_count++] = *result;
    return EXIT_DONE;
}

/* ---- Running ---- */

static int measure_on(suite *job, const bench_case *chosen, measurer measure, scaling kind, int partitions) {
    if (!job->teams[partitions])
        TRY(suite_open_team(job, NULL, partitions, &job->teams[partitions]));
    measurement result = {.name = chosen->name, .scaling = kind, .partitions = partitions};
    memcpy(result.devices, job->devices, sizeof result.devices);
    TRY(measure(job, chosen, job->teams[partitions], &result));
    yoke_partition_info first = {.size = sizeof first};
    if (result.meetings + result.steps > 0 && !yoke_team_partition(job->teams[partitions], 0, &first, NULL))
        result.route = first.route;
    /* A case leaves the work empty if it has no such size. */
    return *result.work ? suite_record(job, &result) : EXIT_DONE;
}

static bool is_scaling_count(const suite *job, int count) {
    return job->request->wants_all || count <= EVERY_COUNT_UP_TO || count == job->partitions ||
           (count & (count - 1)) == 0;
}

int suite_scale(suite *job, const bench_case *chosen, measurer measure) {
    if (job->partitions == 1 || chosen->role == ON_ALL || chosen->role == EXTRA)
        return measure_on(job, chosen, measure, NO_SCALING, job->partitions);
    for (scaling kind = STRONG; kind <= (chosen->role == SCALED_BOTH_WAYS ? WEAK : STRONG); kind++)
        for (int count = 1; count <= job->partitions; count++)
            if (is_scaling_count(job, count))
                TRY(measure_on(job, chosen, measure, kind, count));
    return EXIT_DONE;
}

static int run_cases(suite *job) {
    uint64_t total = 0;
    for (const benchmark *const *kind = benchmarks; *kind; kind++)
        for (const bench_case *entry = (*kind)->cases; entry->name; entry++)
            total += is_chosen(job->request, *kind, entry);
    uint64_t done = 0;
    for (const benchmark *const *kind = benchmarks; *kind; kind++) {
        job->running = *kind;
        for (const bench_case *entry = (*kind)->cases; entry->name; entry++) {
            if (!is_chosen(job->request, *kind, entry))
                continue;
            if (!task_has(job->base, QUIET))
                progress_update(&job->base->meter, "measuring", done++, total);
            TRY((*kind)->run(job, entry));
        }
    }
    progress_clear(&job->base->meter);
    return EXIT_DONE;
}

static void report(void *job) {
    if (task_has(((suite *)job)->base, JSON))
        report_json(job);
    else
        report_text(job);
}

static int measure_and_report(suite *job) {
    TRY(validate_names(job->request));
    TRY(open_whole_team(job));
    TRY(choose_size(job));
    TRY(run_cases(job));
    return bench_conclude(job->base, &job->request->judging, report, job);
}

int suite_run(task *base, const bench_request *request) {
    suite job = {.base = base, .request = request};
    int code = measure_and_report(&job);
    for (int count = 1; count < job.partitions; count++) {
        const yoke_status status = yoke_team_close(job.teams[count], &base->error);
        code = code ? code : task_call(base, status, NULL);
    }
    free(job.results);
    return code;
}
