/* What the devices do with no task in the way: their limits, and the copy matrix. */
#include "cli/bench/suite.h"

#include <yoke/server.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct primitive {
    yoke_probe_kind kind;
    uint64_t amount; /* at full size */
} primitive;

#define LINK_BYTES ((uint64_t)256 << 20)
#define GATHER_BYTES ((uint64_t)1 << 30)
#define MULTIPLY_ADDS ((uint64_t)1 << 37)

/* A CPU's arithmetic lags a GPU's by this many more halvings than its memory does. */
enum { BRIEF_ARITHMETIC_HALVINGS = 2 };
/* An H200 copies a tenth slower for the first four runs after the previous probe has freed its memory. */
enum { SETTLING_RUNS = 12 };

static int probe(suite *job, const bench_case *chosen, yoke_team *team, int from, int to,
                 measurement *result) {
    const primitive *wanted = chosen->details;
    const bool is_arithmetic = wanted->kind == YOKE_PROBE_FMA_F32 || wanted->kind == YOKE_PROBE_FMA_F64;
    const int halvings = job->halvings + (is_arithmetic && job->is_brief ? BRIEF_ARITHMETIC_HALVINGS : 0);
    const int settling =
        wanted->kind == YOKE_PROBE_SET || wanted->kind == YOKE_PROBE_COPY ? SETTLING_RUNS : 0;
    double seconds[SETTLING_RUNS + MOST_REPEATS];
    const yoke_probe_options options = {.size = sizeof options,
                                        .kind = wanted->kind,
                                        .partition = to,
                                        .from = from,
                                        .repeats = settling + (int)job->request->repeats,
                                        .amount = wanted->amount >> halvings,
                                        .seconds = seconds};
    result->name = chosen->name;
    result->unit = is_arithmetic ? "GFMA/s" : "GB/s";
    result->verified_by = "every word that each run wrote, against a known pattern";
    if (is_arithmetic)
        snprintf(result->work, sizeof result->work, "2^%d multiply-adds", __builtin_ctzll(options.amount));
    else
        describe_bytes(result, options.amount);
    yoke_probe_result probed = {.size = sizeof probed};
    TRY(suite_call(job, result, yoke_probe(team, &options, &probed, &job->base->error)));
    result->amount = (double)probed.amount;
    result->repeats = result->is_wrong ? 0 : options.repeats - settling;
    memcpy(result->seconds, seconds + settling, (size_t)result->repeats * sizeof *seconds);
    return suite_record(job, result);
}

/* Each on a team of its own, where a CPU has all its threads. */
static int probe_devices(suite *job, const bench_case *chosen) {
    for (int p = 0; p < job->partitions; p++) {
        if (!is_first_listing(job->devices, p))
            continue;
        yoke_team *team = NULL;
        TRY(suite_open_team(job, job->devices[p], 1, &team));
        measurement result = {.partitions = 1, .devices = {job->devices[p]}};
        const int code = probe(job, chosen, team, 0, 0, &result);
        const yoke_status status = yoke_team_close(team, &job->base->error);
        TRY(code ? code : task_call(job->base, status, NULL));
    }
    return EXIT_DONE;
}

/* The first partition but `other` that lies on the same device as `p`, or -1. */
static int first_listing(const suite *job, int p, int other) {
    for (int q = 0; q < job->partitions; q++)
        if (q != other && strcmp(job->devices[q], job->devices[p]) == 0)
            return q;
    return -1;
}

/* Once for each ordered pair of devices. A repeated device makes a pair with itself. */
static int probe_pairs(suite *job, const bench_case *chosen) {
    if (job->partitions == 1 && job->request->only)
        suite_notice(job, "%s is left out, as it needs two devices", chosen->name);
    for (int from = 0; from < job->partitions; from++) {
        for (int to = 0; to < job->partitions; to++) {
            if (!is_first_listing(job->devices, from) || first_listing(job, to, from) != to)
                continue;
            yoke_link_info link = {.size = sizeof link};
            yoke_team_link(job->base->team, from, to, &link, NULL);
            measurement result = {.partitions = 2,
                                  .devices = {job->devices[from], job->devices[to]},
                                  .is_staged = !link.is_direct};
            TRY(probe(job, chosen, job->base->team, from, to, &result));
        }
    }
    return EXIT_DONE;
}

static yoke_status verify_indices(const int32_t *host, uint64_t count, yoke_error *error) {
    for (uint64_t i = 0; i < count; i++) {
        if ((uint64_t)host[i] != i) {
            snprintf(error->message, sizeof error->message, "element %" PRIu64 " arrived as %" PRId32, i,
                     host[i]);
            return YOKE_WRONG_RESULT;
        }
    }
    return YOKE_OK;
}

static int time_gathers(suite *job, yoke_array *array, int32_t *host, measurement *result) {
    yoke_error *error = &job->base->error;
    const size_t bytes = (size_t)result->amount;
    const yoke_fill_options indices = {sizeof indices, YOKE_FILL_IOTA};
    TRY(suite_call(job, result, yoke_fill(array, &indices, NULL, error)));
    for (uint64_t run = 0; run <= job->request->repeats; run++) {
        memset(host, 0xff, bytes);
        const double started = host_seconds();
        TRY(suite_call(job, result, yoke_array_gather(array, host, bytes, error)));
        if (run > 0)
            result->seconds[result->repeats++] = host_seconds() - started;
        TRY(suite_call(job, result, verify_indices(host, bytes / sizeof *host, error)));
    }
    return EXIT_DONE;
}

/* Into ordinary host memory whose pages are mapped already. */
static int measure_gather(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    (void)chosen;
    const uint64_t bytes = GATHER_BYTES >> job->halvings;
    const yoke_array_spec spec = {sizeof spec, YOKE_I32, 1, .shape = {bytes / sizeof(int32_t)}};
    describe_bytes(result, bytes);
    result->unit = "GB/s";
    result->amount = (double)bytes;
    result->limit_name = "download";
    result->limit = suite_limit(job, result, "download");
    result->verified_by = "every element of every run on the host";

    yoke_array *array = NULL;
    TRY(suite_call(job, result, yoke_array_create(team, &spec, &array, &job->base->error)));
    int32_t *host = malloc(bytes);
    if (!host)
        print_error("out of host memory: the gather needs %s", result->work);
    const int code = host ? time_gathers(job, array, host, result) : EXIT_FAILED;
    free(host);
    yoke_array_destroy(array);
    return code;
}

static int run_copy(suite *job, const bench_case *chosen) {
    const primitive *wanted = chosen->details;
    if (!wanted)
        return suite_scale(job, chosen, measure_gather);
    return wanted->kind == YOKE_PROBE_PEER ? probe_pairs(job, chosen) : probe_devices(job, chosen);
}

/* The longer runs come first, and bring an idle GPU up to its clocks. */
static const bench_case limits[] = {
    {"multiply-add-f32", ON_ALL, &(const primitive){YOKE_PROBE_FMA_F32, MULTIPLY_ADDS}},
    {"multiply-add-f64", ON_ALL, &(const primitive){YOKE_PROBE_FMA_F64, MULTIPLY_ADDS}},
    {"memset", ON_ALL, &(const primitive){YOKE_PROBE_SET, SET_BYTES}},
    {"copy", ON_ALL, &(const primitive){YOKE_PROBE_COPY, SET_BYTES}},
    {0},
};

static const bench_case copies[] = {
    {"upload", ON_ALL, &(const primitive){YOKE_PROBE_UPLOAD, LINK_BYTES}},
    {"download", ON_ALL, &(const primitive){YOKE_PROBE_DOWNLOAD, LINK_BYTES}},
    {"peer", ON_ALL, &(const primitive){YOKE_PROBE_PEER, LINK_BYTES}},
    {"gather", ON_ALL},
    {0},
};

const benchmark limit_benchmark = {"limit", limits, probe_devices};
const benchmark copy_benchmark = {"copy", copies, run_copy};
