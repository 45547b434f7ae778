/* yoke stencil */
#include "arrays.h"
#include "json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { SHAPE, DTYPE, INIT, SEED, PRESET, COEF, STEPS, BOUNDARY, FUSE, OPTIONS };

static const char *const preset_names[] = {"upwind", "heat", "jacobi", "box", NULL};

static int parse_field(const task *job, const option *own, yoke_array_spec *spec, yoke_fill_options *fill) {
    if (!job->input == !own[SHAPE].value)
        return usage_error("stencil needs either a .npy file or --shape: %s", own[SHAPE].takes);
    if (job->input && (own[INIT].value || own[SEED].value))
        return usage_error("--init and --seed go with --shape, not with a file");
    CHECK(parse_spec(&own[SHAPE], &own[DTYPE], spec));
    if (spec->dtype == YOKE_I32 || spec->dtype == YOKE_I64)
        return option_refuse(&own[DTYPE]);
    if (spec->rank > 3)
        return option_refuse(&own[SHAPE]);
    spec->for_stencil = 1;
    int is_random = 0;
    CHECK(option_choice(&own[INIT], (const char *const[]){"pulse", "random", NULL}, &is_random));
    *fill =
        (yoke_fill_options){.size = sizeof *fill, .pattern = is_random ? YOKE_FILL_RANDOM : YOKE_FILL_PULSE};
    if (own[SEED].value && !is_random)
        return usage_error("--seed goes with --init random");
    return option_number(&own[SEED], 0, UINT64_MAX, &fill->seed);
}

static int parse_stencil(const option *own, yoke_stencil_options *stencil) {
    if (!own[PRESET].value)
        return usage_error("stencil needs --preset: %s", own[PRESET].takes);
    if (!own[STEPS].value)
        return usage_error("stencil needs --steps: %s", own[STEPS].takes);
    int index = 0;
    CHECK(option_choice(&own[BOUNDARY], (const char *const[]){"fixed", NULL}, &index));
    CHECK(option_choice(&own[PRESET], preset_names, &index));
    stencil->preset = (yoke_preset)(index + 1);
    CHECK(option_reals(&own[COEF], stencil->coefficients, 3, &stencil->coefficient_count));
    for (int i = 0; i < stencil->coefficient_count; i++)
        if (!isfinite(stencil->coefficients[i]))
            return option_refuse(&own[COEF]);
    uint64_t fuse = 0;
    CHECK(option_number(&own[FUSE], 1, INT32_MAX, &fuse));
    stencil->fuse = (int)fuse;
    return option_number(&own[STEPS], 0, INT64_MAX, &stencil->steps);
}

static int make_field(task *job, yoke_array_spec *spec, const yoke_fill_options *fill, yoke_array **array) {
    const double started = clock_seconds();
    if (job->input) {
        CHECK(task_check(job, yoke_array_load(job->team, job->input, spec, array, &job->error), NULL));
    } else {
        CHECK(task_check(job, yoke_array_create(job->team, spec, array, &job->error), "--shape"));
        CHECK(task_check(job, yoke_fill(*array, fill, NULL, &job->error), NULL));
    }
    job->load += clock_seconds() - started;
    yoke_array_describe(*array, spec, NULL);
    if (spec->rank > 3)
        return usage_error("%s: a stencil needs an array of 1 to 3 axes, not %d", job->input, spec->rank);
    return EXIT_DONE;
}

static void report(task *job, const yoke_array_spec *spec, const char *name,
                   const yoke_stencil_result *result) {
    const double rate = spec_cells(spec) * (double)result->steps / job->compute / 1e9;
    if (task_has(job, JSON)) {
        task_json_begin(job);
        json_spec(spec);
        json_count("steps", result->steps);
        json_count("steps_per_pass", result->steps_per_pass);
        json_count("non_finite", result->non_finite);
        json_real("gcells_per_s", rate);
        task_json_end(job);
        return;
    }
    printf("stencil: %s on ", name);
    print_spec(spec);
    printf(", %" PRIu64 " step%s, %.4g Gcell/s\n", result->steps, result->steps == 1 ? "" : "s", rate);
    task_print_summary(job);
}

static int step_array(task *job, const option *own, yoke_array **array) {
    yoke_array_spec spec = {0};
    yoke_fill_options fill = {0};
    yoke_stencil_options stencil = {.size = sizeof stencil, .verify = task_has(job, VERIFY)};
    CHECK(parse_field(job, own, &spec, &fill));
    CHECK(parse_stencil(own, &stencil));
    CHECK(task_open_team(job));
    CHECK(make_field(job, &spec, &fill, array));

    yoke_stencil_result result = {.size = sizeof result};
    CHECK(task_check_result(job, yoke_stencil(*array, &stencil, &result, &job->error), "--coef"));
    job->setup += result.setup_seconds;
    job->compute = result.compute_seconds;
    job->checksum = result.checksum;
    CHECK(save_array(job, *array));
    report(job, &spec, own[PRESET].value, &result);
    return EXIT_DONE;
}

static int run(const command *self, char **arguments) {
    option own[OPTIONS + 1] = {
        [SHAPE] = {"--shape", "S", "1 to 3 " SHAPE_TAKES,
                   "make a field of this shape instead of reading one"},
        [DTYPE] = {"--dtype", "TYPE", "f32 or f64", "f32 or f64 (default: the file's, else f32)"},
        [INIT] = {"--init", "KIND", "pulse or random", "pulse (default: 1 in the middle, else 0) or random"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1", "the seed of --init random (default 0)"},
        [PRESET] = {"--preset", "NAME", "upwind, heat, jacobi or box", "upwind, heat, jacobi or box"},
        [COEF] = {"--coef", "A[,B[,C]]", "1 to 3 finite numbers, in x,y,z order",
                  "in x,y,z order, or one for all (default: upwind 0.25, heat 0.125)"},
        [STEPS] = {"--steps", "N", "a whole number, 0 or more", "how many steps to take"},
        [BOUNDARY] = {"--boundary", "MODE", "fixed", "fixed: a cell with a tap outside keeps its value"},
        [FUSE] = {"--fuse", "K", "a whole number, 1 or more",
                  "at most K steps per pass; the result is the same"},
    };
    task job;
    CHECK(task_parse(&job, self, arguments, own));
    yoke_array *array = NULL;
    const int code = job.wants_help ? EXIT_DONE : step_array(&job, own, &array);
    yoke_array_destroy(array);
    return task_end(&job, code);
}

const command stencil_command = {
    .name = "stencil",
    .summary = "Step a 1-D, 2-D or 3-D field with a stencil.",
    .usage = "  yoke stencil (IN.npy | --shape S [--dtype TYPE] [--init KIND])\n"
             "               --preset NAME [--coef A[,B[,C]]] --steps N [--fuse K] [-o out.npy]\n",
    .examples = "  yoke stencil field.npy --preset heat --coef 0.2 --steps 500 -o later.npy\n"
                "  yoke stencil --shape 1024x1024 --preset upwind --coef 0.4,-0.3 --steps 100 --verify\n"
                "  yoke stencil --shape 128x128x128 --init random --preset jacobi --steps 50 --json\n",
    .run = run,
};
