/* The models' benchmark, beside the copy limit. It is verified as the stencil's is: the host checks one
 * unfused step, and every fused run must match all the steps taken unfused. */
#include "cli/bench/suite.h"
#include "cli/tasks/arrays.h"

#include <yoke/evolve.h>

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FIELDS = 3, SHORTEST_SIDE = 16, ANY_DEPTH = INT32_MAX };

typedef struct recipe {
    const char *text;
    int axes;
    uint64_t steps;
    bool is_odd;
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
    {0},
};

typedef struct evolving {
    suite *job;
    measurement *result;
    yoke_model *model;
    yoke_array *fields[MOST_FIELDS];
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

static int advance(const evolving *run, yoke_evolve_options options, yoke_stencil_result *stepped) {
    task *base = run->job->base;
    const yoke_start_options start = {sizeof start, run->job->request->seed};
    TRY(suite_call(run->job, run->result, yoke_model_start(run->model, run->fields, &start, &base->error)));
    options.size = sizeof options;
    *stepped = (yoke_stencil_result){.size = sizeof *stepped};
    TRY(suite_call(run->job, run->result,
                   yoke_evolve(run->model, run->fields, &options, stepped, &base->error)));
    base->setup += stepped->setup_seconds;
    return EXIT_DONE;
}

static int time_steps(evolving *run, yoke_team *team) {
    suite *job = run->job;
    measurement *result = run->result;
    yoke_error *error = &job->base->error;
    TRY(suite_call(job, result, yoke_model_parse(result->model, NULL, &run->model, error)));
    for (int field = 0; field < yoke_model_field_count(run->model); field++)
        TRY(suite_call(job, result, yoke_array_create(team, &result->spec, &run->fields[field], error)));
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
    const int code = time_steps(&run, team);
    for (int field = 0; field < MOST_FIELDS; field++)
        yoke_array_destroy(run.fields[field]);
    yoke_model_destroy(run.model);
    return code;
}

static int run(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure);
}

const benchmark evolve_benchmark = {"evolve", cases, run};
