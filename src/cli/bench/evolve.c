/* The models' benchmark, beside the copy limit. It is verified as the stencil's is: the host checks one
 * unfused step, and every fused run must match all the steps taken unfused. */
#include "base/arithmetic.h"
#include "base/hash.h"
#include "cli/bench/suite.h"
#include "cli/tasks/arrays.h"

#include <yoke/evolve.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FIELDS = 3, SHORTEST_SIDE = 16, ANY_DEPTH = INT32_MAX };

typedef struct recipe {
    const char *text;
    int axes;
    uint64_t steps;
    bool is_odd;
    uint64_t receivers; /* at random cells, beside one source */
} recipe;

static const char gray_scott[] = "start u = 1 - 0.5*random(); start v = 0.25*random(); r = u*v*v; "
                                 "u' = u + 0.16*laplace(u) - r + 0.035*(1 - u); "
                                 "v' = v + 0.08*laplace(v) + r - 0.1*v; boundary: wrap";
#define WAVE(order)                                                                                          \
    "start u = random(); start old = u; start c = 0.05 + 0.05*random(); "                                    \
    "u' = 2*u - old + c*laplace(u, " #order "); old' = u; boundary: constant:0"
static const char conduction[] =
    "start u = random(); start k = 0.5 + random(); boundary: reflect; u' = u + 0.04*("
    "(k + k[0,0,1])*(u[0,0,1] - u) + (k + k[0,0,-1])*(u[0,0,-1] - u) + (k + k[0,1,0])*(u[0,1,0] - u) + "
    "(k + k[0,-1,0])*(u[0,-1,0] - u) + (k + k[1,0,0])*(u[1,0,0] - u) + (k + k[-1,0,0])*(u[-1,0,0] - u))";
static const char maxwell[] =
    "start ez = random(); hx' = hx - 0.5*(ez[1,0] - ez); hy' = hy + 0.5*(ez[0,1] - ez); "
    "ez' = ez + 0.5*((hy' - hy'[0,-1]) - (hx' - hx'[-1,0]))";

#define RECIPE(...) (&(const recipe){__VA_ARGS__})

static const bench_case cases[] = {
    {"gray-scott", ON_ALL, RECIPE(gray_scott, 2, 480)},
    {"wave-2d", EXTRA, RECIPE(WAVE(2), 2, 480)},
    {"conduction-3d", EXTRA, RECIPE(conduction, 3, 120)},
    {"wave-3d", EXTRA, RECIPE(WAVE(8), 3, 60)},
    {"maxwell-2d", EXTRA, RECIPE(maxwell, 2, 480)},
    {"gray-scott-odd", EXTRA, RECIPE(gray_scott, 2, 480, true)},
    {"wave-3d-odd", EXTRA, RECIPE(WAVE(8), 3, 60, true)},
    {"shot-2d", EXTRA, RECIPE(WAVE(2), 2, 480, .receivers = 1000)},
    {"shot-3d", EXTRA, RECIPE(WAVE(8), 3, 60, .receivers = 4000)},
    {0},
};

typedef struct evolving {
    suite *job;
    measurement *result;
    yoke_model *model;
    yoke_array *fields[MOST_FIELDS];
    yoke_points source, receivers;
} evolving;

static void choose_work(const suite *job, const bench_case *chosen, measurement *result) {
    const recipe *rule = chosen->details;
    yoke_array_spec *spec = &result->spec;
    const uint64_t side = rule->axes == 3 ? 512 : 8192;
    *spec = (yoke_array_spec){sizeof *spec, YOKE_F32, rule->axes,
                              .shape = {side, side, rule->axes == 3 ? side : 0}};
    suite_fit(job, result, spec->shape, rule->axes);
    size_t length = 0;
    for (int axis = 0; axis < rule->axes; axis++) {
        spec->shape[axis] = max_u64(spec->shape[axis], SHORTEST_SIDE) - rule->is_odd;
        length += (size_t)sprintf(result->work + length, "%s%" PRIu64, axis ? "x" : "", spec->shape[axis]);
    }
    result->steps = job->is_brief ? 4 : rule->steps;
    result->unit = "Gcell/s";
    result->amount = spec_cells(spec) * (double)result->steps;
    result->model = rule->text;
    snprintf(result->work + length, sizeof result->work - length, " f32, %s, %" PRIu64 " steps", chosen->name,
             result->steps);
}

/* A pass reads every field once, and writes the updated ones; after a single step, `old' = u` writes nothing.
 */
static void choose_limit(const evolving *run) {
    measurement *result = run->result;
    int moved = 0;
    for (int field = 0; field < yoke_model_field_count(run->model); field++) {
        yoke_field_info info = {.size = sizeof info};
        yoke_model_field(run->model, field, &info, NULL);
        moved += 1 + (info.is_updated && (result->steps_per_pass > 1 || strcmp(info.name, "old") != 0));
    }
    result->limit_name = "copy";
    result->limit = suite_limit(run->job, result, "copy") / (moved * (double)sizeof(float)) *
                    (double)result->steps_per_pass;
}

/* The source has the first of the cells, and the first rows of the series. */
static yoke_status place_points(evolving *run, uint64_t count) {
    const yoke_array_spec *spec = &run->result->spec;
    const uint64_t steps = run->result->steps;
    const uint64_t seed = run->job->request->seed;
    yoke_error *error = &run->job->base->error;
    int64_t *cells = NULL;
    TRY(host_allocate(&cells, (count + 1) * (uint64_t)spec->rank, sizeof *cells, "the points", error));
    run->source = (yoke_points){sizeof run->source, "u", cells, 1, .rows = steps};
    TRY(host_allocate(&run->source.series, (count + 1) * steps, sizeof(double), "the series", error));
    run->receivers =
        (yoke_points){sizeof run->source, "u", cells + spec->rank, count, run->source.series + steps, steps};
    for (uint64_t i = 0; i < (count + 1) * (uint64_t)spec->rank; i++)
        cells[i] = (int64_t)(random_at(seed, i) % spec->shape[i % (uint64_t)spec->rank]);
    for (uint64_t t = 0; t < steps; t++)
        run->source.series[t] = sin(0.1 * (double)(t + 1));
    return YOKE_OK;
}

/* The checksum covers the records too. */
static int advance(const evolving *run, yoke_evolve_options options, yoke_stencil_result *stepped) {
    task *base = run->job->base;
    const yoke_start_options start = {sizeof start, run->job->request->seed};
    TRY(suite_call(run->job, run->result, yoke_model_start(run->model, run->fields, &start, &base->error)));
    const yoke_points *const points[] = {&run->source, &run->receivers};
    options.size = sizeof options;
    options.sources = &points[0];
    options.receivers = &points[1];
    options.source_count = options.receiver_count = run->receivers.count > 0;
    for (uint64_t i = 0; i < options.steps * run->receivers.count; i++)
        run->receivers.series[i] = NAN;
    *stepped = (yoke_stencil_result){.size = sizeof *stepped};
    TRY(suite_call(run->job, run->result,
                   yoke_evolve(run->model, run->fields, &options, stepped, &base->error)));
    base->setup += stepped->setup_seconds;
    for (uint64_t i = 0; i < options.steps * run->receivers.count; i++)
        stepped->checksum += checksum_term(i, bits_of_f64(run->receivers.series[i]));
    return EXIT_DONE;
}

static int time_steps(evolving *run, const recipe *rule, yoke_team *team) {
    suite *job = run->job;
    measurement *result = run->result;
    yoke_error *error = &job->base->error;
    TRY(suite_call(job, result, yoke_model_parse(result->model, NULL, &run->model, error)));
    for (int field = 0; field < yoke_model_field_count(run->model); field++)
        TRY(suite_call(job, result, yoke_array_create(team, &result->spec, &run->fields[field], error)));
    TRY(suite_call(job, result, rule->receivers > 0 ? place_points(run, rule->receivers) : YOKE_OK));
    result->verified_by = "one unfused step of all the fields on the host; every run has the checksum of all "
                          "the steps taken unfused";
    yoke_stencil_result stepped;
    TRY(advance(run, (yoke_evolve_options){.steps = 1, .fuse = 1, .verify = 1}, &stepped));
    TRY(advance(run, (yoke_evolve_options){.steps = result->steps, .fuse = 1}, &stepped));
    result->checksum = stepped.checksum;
    for (uint64_t number = 0; number <= job->request->repeats; number++) {
        TRY(advance(run, (yoke_evolve_options){.steps = result->steps, .fuse = ANY_DEPTH}, &stepped));
        result->steps_per_pass = stepped.steps_per_pass;
        suite_note_run(job, result, number, stepped.compute_seconds, stepped.checksum);
    }
    choose_limit(run);
    return EXIT_DONE;
}

static int measure(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    evolving run = {job, result};
    choose_work(job, chosen, result);
    const int code = time_steps(&run, chosen->details, team);
    for (int field = 0; field < MOST_FIELDS; field++)
        yoke_array_destroy(run.fields[field]);
    yoke_model_destroy(run.model);
    free((void *)run.source.cells);
    free(run.source.series);
    return code;
}

static int run(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure);
}

const benchmark evolve_benchmark = {"evolve", cases, run};
