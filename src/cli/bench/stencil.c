/* The stencil benchmark, beside the copy and multiply-add limits.
 *
 * The host would need hours to repeat a whole run. So it verifies one unfused step of the whole field; that
 * kernel then takes all the steps; and every fused run must match it bit for bit. */
#include "cli/bench/suite.h"
#include "cli/tasks/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

typedef struct recipe {
    int axes;
    yoke_dtype dtype;
    yoke_preset preset; /* YOKE_BOX stands for a full box of unequal weights */
    yoke_boundary boundary;
    bool is_unfused, has_forcing, is_odd;
    int star_radius;   /* if not 0, a star of unequal weights takes the preset's place */
    uint64_t shape[3]; /* if not the usual one */
    uint64_t steps;    /* likewise */
} recipe;

#define RECIPE(...) (&(const recipe){__VA_ARGS__})
#define VARIANT(name, ...)                                                                                   \
    {"2d-" name, EXTRA, RECIPE(2, YOKE_F32, YOKE_HEAT, __VA_ARGS__)}, {                                      \
        "3d-" name, EXTRA, RECIPE(3, YOKE_F32, YOKE_HEAT, __VA_ARGS__)                                       \
    }

static const bench_case cases[] = {
    {"2d-upwind-f32", ON_ALL, RECIPE(2, YOKE_F32, YOKE_UPWIND)},
    {"2d-5pt-f32", SCALED_BOTH_WAYS, RECIPE(2, YOKE_F32, YOKE_HEAT)},
    {"2d-5pt-f64", ON_ALL, RECIPE(2, YOKE_F64, YOKE_HEAT)},
    {"2d-9pt-f64", EXTRA, RECIPE(2, YOKE_F64, YOKE_BOX)},
    {"3d-upwind-f32", EXTRA, RECIPE(3, YOKE_F32, YOKE_UPWIND)},
    {"3d-7pt-f32", SCALED_BOTH_WAYS, RECIPE(3, YOKE_F32, YOKE_HEAT)},
    {"3d-7pt-f64", ON_ALL, RECIPE(3, YOKE_F64, YOKE_HEAT)},
    {"3d-27pt-f64", EXTRA, RECIPE(3, YOKE_F64, YOKE_BOX)},
    VARIANT("odd", .is_odd = true),
    VARIANT("wrap", YOKE_WRAP),
    VARIANT("reflect", YOKE_REFLECT), /* which is `nearest` too, at a radius of 1 */
    VARIANT("forcing", .has_forcing = true),
    VARIANT("unfused-f32", .is_unfused = true),
    {"2d-unfused-f64", EXTRA, RECIPE(2, YOKE_F64, YOKE_HEAT, .is_unfused = true)},
    {"3d-unfused-f64", EXTRA, RECIPE(3, YOKE_F64, YOKE_HEAT, .is_unfused = true)},
    {"2d-small", SCALED_STRONGLY, RECIPE(2, YOKE_F32, YOKE_HEAT, .shape = {2048, 2048})},
    {"2d-1024", EXTRA, RECIPE(2, YOKE_F32, YOKE_HEAT, .shape = {1024, 1024}, .steps = 9600)},
    {"2d-256", EXTRA, RECIPE(2, YOKE_F32, YOKE_HEAT, .shape = {256, 256}, .steps = 9600)},
    {"2d-narrow", EXTRA, RECIPE(2, YOKE_F32, YOKE_HEAT, .shape = {16001, 2111}, .steps = 960)},
    {"1d-3pt-f32", EXTRA, RECIPE(1, YOKE_F32, YOKE_HEAT, .shape = {1 << 28})},
    {"3d-25pt-f32", EXTRA, RECIPE(3, YOKE_F32, .star_radius = 4, .shape = {512, 512, 512})},
    /* The shapes that FastStencil fits to an H100. */
    {"2d-5pt-fitted", EXTRA, RECIPE(2, YOKE_F64, YOKE_HEAT, .shape = {11616, 11616})},
    {"2d-9pt-fitted", EXTRA, RECIPE(2, YOKE_F64, YOKE_BOX, .shape = {9504, 9504})},
    {"3d-7pt-fitted", EXTRA, RECIPE(3, YOKE_F64, YOKE_HEAT, .shape = {2560, 216, 572})},
    {"3d-27pt-fitted", EXTRA, RECIPE(3, YOKE_F64, YOKE_BOX, .shape = {2560, 220, 540})},
    {0},
};

enum { MOST_WEIGHTS = 9 * 9 * 9, SHORTEST_SIDE = 16, ANY_DEPTH = INT32_MAX };

typedef struct stepping {
    suite *job;
    const recipe *recipe;
    measurement *result;
    yoke_array *field;
    yoke_stencil_options options;
    double weights[MOST_WEIGHTS];
} stepping;

static int tap_count(const recipe *rule) {
    if (rule->star_radius)
        return 1 + 2 * rule->axes * rule->star_radius;
    if (rule->preset == YOKE_BOX)
        return rule->axes == 2 ? 9 : 27;
    return 1 + rule->axes * (rule->preset == YOKE_HEAT ? 2 : 1);
}

/* The weights differ, so that no kernel could gain from a symmetry. */
static void choose_weights(stepping *run) {
    const recipe *rule = run->recipe;
    run->options = (yoke_stencil_options){sizeof run->options, rule->preset, rule->axes, {0.11, 0.13, 0.17}};
    if (rule->preset == YOKE_BOX || rule->star_radius) {
        const int taps = tap_count(rule);
        const uint32_t middle = rule->star_radius ? (uint32_t)rule->star_radius : 1;
        const uint32_t side = 2 * middle + 1;
        for (uint32_t i = 0, t = 0; t < (uint32_t)taps; i++) {
            const int centred =
                (i % side == middle) + (i / side % side == middle) + (i / side / side == middle);
            if (!rule->star_radius || centred >= rule->axes - 1)
                run->weights[i] = 2.0 * ++t / (taps * (taps + 1));
        }
        run->options = (yoke_stencil_options){sizeof run->options, .weights = run->weights,
                                              .weight_shape = {side, side, rule->axes == 3 ? side : 0}};
    }
    run->options.boundary = rule->boundary;
}

static void choose_work(const suite *job, const recipe *rule, measurement *result) {
    static const char *const borders[] = {"", ", wrap", ", nearest", ", reflect", ", mirror", ", constant"};
    yoke_array_spec *spec = &result->spec;
    *spec = (yoke_array_spec){sizeof *spec, rule->dtype, rule->axes, .for_stencil = 1};
    for (int axis = 0; axis < rule->axes; axis++)
        spec->shape[axis] = rule->shape[0] ? rule->shape[axis] : rule->axes == 3 ? 768 : 16384;
    suite_fit(job, result, spec->shape, rule->axes);
    for (int axis = 0; axis < rule->axes; axis++)
        spec->shape[axis] = max_u64(spec->shape[axis], SHORTEST_SIDE) - rule->is_odd;
    /* Multiples of the usual steps to a pass. */
    const uint64_t steps = rule->steps ? rule->steps : rule->axes == 3 ? 120 : 480;
    result->steps = !job->is_brief ? steps : rule->axes == 3 ? 4 : 12;
    result->unit = "Gcell/s";
    result->amount = spec_cells(spec) * (double)result->steps;

    char shape[64] = "";
    for (int axis = 0; axis < rule->axes; axis++)
        snprintf(shape + strlen(shape), sizeof shape - strlen(shape), "%s%" PRIu64, axis ? "x" : "",
                 spec->shape[axis]);
    snprintf(result->work, sizeof result->work, "%s %s, %d taps, %" PRIu64 " steps%s%s", shape,
             dtype_names[rule->dtype - 1], tap_count(rule), result->steps, borders[rule->boundary],
             rule->has_forcing ? ", forcing" : "");
}

/* A pass reads and writes each cell once, and a step takes a multiply or a multiply-add for each tap. */
static void choose_limit(const suite *job, const recipe *rule, measurement *result) {
    const bool is_wide = rule->dtype == YOKE_F64;
    const double cell_bytes = (2 + rule->has_forcing) * (is_wide ? 8 : 4);
    const char *arithmetic = is_wide ? "multiply-add-f64" : "multiply-add-f32";
    const double by_copy = suite_limit(job, result, "copy") / cell_bytes * (double)result->steps_per_pass;
    const double by_arithmetic = suite_limit(job, result, arithmetic) / (tap_count(rule) + rule->has_forcing);
    const bool is_copy = by_copy < by_arithmetic || isnan(by_copy);
    result->limit_name = is_copy ? "copy" : arithmetic;
    result->limit = is_copy ? by_copy : by_arithmetic;
}

static int randomise(const stepping *run, yoke_array *array, uint64_t seed) {
    const yoke_fill_options options = {sizeof options, YOKE_FILL_RANDOM, .seed = seed};
    return suite_call(run->job, run->result, yoke_fill(array, &options, NULL, &run->job->base->error));
}

static int advance(const stepping *run, uint64_t steps, int fuse, bool verify, yoke_stencil_result *stepped) {
    task *base = run->job->base;
    TRY(randomise(run, run->field, run->job->request->seed));
    yoke_stencil_options options = run->options;
    options.steps = steps;
    options.fuse = fuse;
    options.verify = verify;
    *stepped = (yoke_stencil_result){.size = sizeof *stepped};
    TRY(suite_call(run->job, run->result, yoke_stencil(run->field, &options, stepped, &base->error)));
    base->setup += stepped->setup_seconds;
    return EXIT_DONE;
}

static int find_checksum(const stepping *run) {
    measurement *result = run->result;
    const measurement *twin = suite_twin(run->job, result);
    if (twin) {
        result->verified_by = "every run has the checksum of an earlier, verified result of the same work";
        result->checksum = twin->checksum;
        return EXIT_DONE;
    }
    result->verified_by =
        "one unfused step of the whole field on the host; every run has the checksum of all "
        "the steps taken unfused";
    yoke_stencil_result stepped;
    TRY(advance(run, 1, 1, true, &stepped));
    TRY(advance(run, result->steps, 1, false, &stepped));
    result->checksum = stepped.checksum;
    return EXIT_DONE;
}

static int time_steps(stepping *run, yoke_team *team) {
    suite *job = run->job;
    measurement *result = run->result;
    yoke_error *error = &job->base->error;
    TRY(suite_call(job, result, yoke_array_create(team, &result->spec, &run->field, error)));
    if (run->recipe->has_forcing) {
        TRY(suite_call(job, result, yoke_array_create(team, &result->spec, &run->options.forcing, error)));
        TRY(randomise(run, run->options.forcing, job->request->seed + 1));
    }
    TRY(find_checksum(run));
    for (uint64_t number = 0; number <= job->request->repeats; number++) {
        yoke_stencil_result stepped;
        TRY(advance(run, result->steps, run->recipe->is_unfused ? 1 : ANY_DEPTH, false, &stepped));
        result->steps_per_pass = stepped.steps_per_pass;
        suite_note_run(job, result, number, stepped.compute_seconds, stepped.checksum);
    }
    choose_limit(job, run->recipe, result);
    return EXIT_DONE;
}

static int measure(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    stepping run = {job, chosen->details, result};
    choose_weights(&run);
    choose_work(job, run.recipe, result);
    const int code = time_steps(&run, team);
    yoke_array_destroy(run.field);
    yoke_array_destroy(run.options.forcing);
    return code;
}

static int run(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure);
}

const benchmark stencil_benchmark = {"stencil", cases, run};
