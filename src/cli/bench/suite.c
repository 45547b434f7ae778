#include "cli/bench/suite.h"

#include "cli/bench/report.h"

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

static const benchmark *const benchmarks[] = {&limit_benchmark, &fill_benchmark, &stencil_benchmark,
                                              &bfs_benchmark,   &copy_benchmark, NULL};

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

static int check_case_name(const bench_request *request, const char *list) {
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

static int check_names(const bench_request *request) {
    bool is_known = false;
    for (const benchmark *const *kind = benchmarks + 1; *kind; kind++)
        is_known |= is_asked_for(request, *kind);
    if (!is_known)
        return usage_error("bench takes fill, stencil, bfs, copy or graph500, not '%s'", request->benchmark);
    for (const char *list = request->only; list; list = next_name(list))
        CHECK(check_case_name(request, list));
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
    const double started = clock_seconds();
    const yoke_status status = yoke_team_open(&options, team, &base->error);
    base->setup += clock_seconds() - started;
    return task_check(base, status, NULL);
}

static int open_whole_team(suite *job) {
    task *base = job->base;
    CHECK(task_open_team(base));
    job->partitions = yoke_team_size(base->team);
    const yoke_status status = yoke_team_close(base->team, &base->error);
    base->team = NULL;
    CHECK(task_check(base, status, NULL));
    CHECK(suite_open_team(job, NULL, job->partitions, &base->team));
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
        CHECK(task_check(job->base, yoke_team_device(job->base->team, p, &info, &job->base->error), NULL));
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

void suite_fit(const suite *job, const measurement *result, uint64_t axes[], int rank) {
    for (int i = 0; i < job->halvings; i++)
        axes[i % rank] /= 2;
    if (result->scaling == WEAK)
        axes[0] = axes[0] / WEAK_SHARES * (uint64_t)result->partitions;
}

/* ---- Results ---- */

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

int suite_check(suite *job, measurement *result, yoke_status status) {
    task *base = job->base;
    if (status != YOKE_WRONG_RESULT)
        return task_check(base, status, NULL);
    if (!result->is_wrong) {
        char devices[8 * MOST_PARTITIONS] = "";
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
    suite_check(job, result, YOKE_WRONG_RESULT);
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

    measurement *grown = realloc(job->results, (job->result_count + 1) * sizeof *grown);
    if (!grown) {
        print_error("out of host memory for the results");
        return EXIT_FAILED;
    }
    job->results = grown;
    job->results[job->result_count++] = *result;
    return EXIT_DONE;
}

/* ---- Running ---- */

static int measure_on(suite *job, const bench_case *chosen, measurer measure, scaling kind, int partitions) {
    if (!job->teams[partitions])
        CHECK(suite_open_team(job, NULL, partitions, &job->teams[partitions]));
    measurement result = {.name = chosen->name, .scaling = kind, .partitions = partitions};
    memcpy(result.devices, job->devices, sizeof result.devices);
    CHECK(measure(job, chosen, job->teams[partitions], &result));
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
                CHECK(measure_on(job, chosen, measure, kind, count));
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
            CHECK((*kind)->run(job, entry));
        }
    }
    progress_clear(&job->base->meter);
    return EXIT_DONE;
}

static int measure_and_report(suite *job) {
    CHECK(check_names(job->request));
    CHECK(open_whole_team(job));
    CHECK(choose_size(job));
    CHECK(run_cases(job));
    if (task_has(job->base, JSON))
        report_json(job);
    else
        report_text(job);
    return EXIT_DONE;
}

int suite_run(task *base, const bench_request *request) {
    suite job = {.base = base, .request = request};
    int code = measure_and_report(&job);
    for (int count = 1; count < job.partitions; count++) {
        const yoke_status status = yoke_team_close(job.teams[count], &base->error);
        code = code ? code : task_check(base, status, NULL);
    }
    free(job.results);
    return code;
}
