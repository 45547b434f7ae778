/* yoke stencil */
#include "cli/tasks/stepping.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { INIT = STEPPING_OPTIONS, PRESET, WEIGHTS, COEF, BOUNDARY, CVAL, FORCING, OPTIONS };
enum { WIDEST_WEIGHTS = 9, MOST_WEIGHTS_BYTES = 16 << 20 };

typedef struct stencil_job {
    stepping_job run;
    yoke_fill_options fill;
    yoke_array *field, *forcing, *table;
    double weights[WIDEST_WEIGHTS * WIDEST_WEIGHTS * WIDEST_WEIGHTS];
    yoke_side_rule sides[6];
} stencil_job;

/* ---- The arguments ---- */

static int parse_field(stencil_job *job) {
    const option *own = job->run.own;
    if (!job->run.base.input == !own[SHAPE].value)
        return usage_error("stencil needs either a .npy file or --shape: %s", own[SHAPE].takes);
    if (job->run.base.input && (own[INIT].value || own[SEED].value))
        return usage_error("--init and --seed go with --shape, not with a file");
    int is_random = 0;
    TRY(option_choice(&own[INIT], (const char *const[]){"pulse", "random", NULL}, &is_random));
    job->fill = (yoke_fill_options){sizeof job->fill, is_random ? YOKE_FILL_RANDOM : YOKE_FILL_PULSE};
    if (own[SEED].value && !is_random)
        return usage_error("--seed goes with --init random");
    return EXIT_DONE;
}

static int parse_rule(const option *own, yoke_stencil_options *stencil) {
    static const char *const presets[] = {"upwind", "heat", "jacobi", "box", NULL};
    if (!own[PRESET].value && !own[WEIGHTS].value)
        return usage_error("stencil needs --weights FILE or --preset: %s", own[PRESET].takes);
    TRY(options_exclude(&own[PRESET], 2));
    TRY(options_exclude(&own[WEIGHTS], 2));
    int preset = -1;
    int count = 0;
    TRY(option_choice(&own[PRESET], presets, &preset));
    stencil->preset = (yoke_preset)(preset + 1);
    if (own[CVAL].value && !(own[BOUNDARY].value && strstr(own[BOUNDARY].value, "constant")))
        return usage_error("--cval goes with --boundary constant");
    TRY(option_reals(&own[CVAL], &stencil->cval, 1, &count));
    TRY(option_reals(&own[COEF], stencil->coefficients, 3, &stencil->coefficient_count));
    for (int i = 0; i < stencil->coefficient_count; i++)
        if (!isfinite(stencil->coefficients[i]))
            return option_refuse(&own[COEF]);
    return EXIT_DONE;
}

/* Until the field is known, only what is wrong for any. */
static int parse_border(stencil_job *job, bool knows_field) {
    const option *rules = &job->run.own[BOUNDARY];
    const int rank = knows_field ? job->run.spec.rank : 3;
    if (!rules->value)
        return EXIT_DONE;
    if (yoke_sides_parse(rules->value, job->run.options.cval, rank, job->sides, &job->run.base.error) !=
        YOKE_OK)
        return usage_error("--boundary: %s", job->run.base.error.message);
    for (int side = 0; side < 2 * rank && knows_field && job->run.spec.dtype != YOKE_F64; side++)
        if (isfinite(job->sides[side].cval) && isinf((float)job->sides[side].cval))
            return job->run.own[CVAL].value
                       ? option_refuse(&job->run.own[CVAL])
                       : usage_error("--boundary: %g does not fit in f32", job->sides[side].cval);
    job->run.options.sides = job->sides;
    return EXIT_DONE;
}

/* The library would refuse these too, but only once the field is on the devices. */
static int validate_coefficients(const stencil_job *job) {
    const int count = job->run.options.coefficient_count;
    if (count > 0 && job->run.options.preset != YOKE_UPWIND && job->run.options.preset != YOKE_HEAT)
        return usage_error("--coef: only upwind and heat take coefficients");
    if (count > 1 && !job->run.base.input && count != job->run.spec.rank)
        return usage_error("--coef: a %d-D array takes 1 coefficient or one per axis, not %d",
                           job->run.spec.rank, count);
    return EXIT_DONE;
}

/* Touches no file or device. */
static int parse(stencil_job *job) {
    TRY(parse_field(job));
    TRY(parse_rule(job->run.own, &job->run.options));
    TRY(stepping_parse(&job->run));
    job->run.spec.for_stencil = 1;
    job->fill.seed = job->run.seed;
    TRY(validate_coefficients(job));
    TRY(parse_border(job, !job->run.base.input));
    return EXIT_DONE;
}

static void declare(stencil_job *job) {
    task_declare(&job->run.base, (file_use){job->run.own[WEIGHTS].value, USE_READ});
    task_declare(&job->run.base, (file_use){job->run.own[FORCING].value, USE_READ});
    job->run.saved[job->run.saved_count++] = &job->field;
    stepping_declare_outputs(&job->run);
}

/* ---- The run ---- */

static int load(stencil_job *job, const char *path, yoke_array_spec *spec, yoke_array **array) {
    task *base = &job->run.base;
    TRY(task_call(base, yoke_array_load(base->team, path, spec, array, &base->error), NULL));
    yoke_array_describe(*array, spec, NULL);
    return EXIT_DONE;
}

/* A row or a column of text is 1-D, unless the weights or the coefficients are for two axes. */
static bool wants_two_axes(const stencil_job *job) {
    if (!job->table)
        return job->run.options.coefficient_count == 2;
    yoke_array_spec spec = {sizeof spec};
    yoke_array_describe(job->table, &spec, NULL);
    return spec.rank == 2 &&
           ((spec.shape[0] > 1 && spec.shape[1] > 1) || strcasestr(job->run.own[WEIGHTS].value, ".np"));
}

static int make_field(stencil_job *job) {
    task *base = &job->run.base;
    TRY(snapshots_resume(&job->run, 1));
    if (!job->field && base->input) {
        job->run.spec.flattens = !wants_two_axes(job);
        TRY(load(job, base->input, &job->run.spec, &job->field));
    } else if (!job->field) {
        TRY(task_call(base, yoke_array_create(base->team, &job->run.spec, &job->field, &base->error),
                      "--shape"));
        TRY(task_call(base, yoke_fill(job->field, &job->fill, NULL, &base->error), NULL));
    }
    yoke_array_describe(job->field, &job->run.spec, NULL);
    if (job->run.spec.rank > 3)
        return usage_error("%s: a stencil needs an array of 1 to 3 axes, not %d", base->input,
                           job->run.spec.rank);
    TRY(parse_border(job, true));
    return stepping_require_room(&job->run);
}

static int load_weights(stencil_job *job) {
    yoke_array_spec spec = {sizeof spec, YOKE_F64, .most_file_bytes = MOST_WEIGHTS_BYTES};
    return load(job, job->run.own[WEIGHTS].value, &spec, &job->table);
}

static int fit_weights(stencil_job *job) {
    task *base = &job->run.base;
    const char *path = job->run.own[WEIGHTS].value;
    yoke_array_spec spec = {sizeof spec};
    yoke_array_describe(job->table, &spec, NULL);
    /* A table in text has two axes, even if it is one row or column. */
    if (job->run.spec.rank == 1 && spec.rank == 2 && (spec.shape[0] == 1 || spec.shape[1] == 1))
        spec = (yoke_array_spec){sizeof spec, YOKE_F64, 1, .shape = {spec.shape[0] * spec.shape[1]}};
    if (spec.rank != job->run.spec.rank)
        return usage_error("--weights: %s has %d axes, but the field has %d", path, spec.rank,
                           job->run.spec.rank);
    for (int axis = 0; axis < spec.rank; axis++) {
        if (spec.shape[axis] % 2 == 0 || spec.shape[axis] > WIDEST_WEIGHTS)
            return usage_error(
                "--weights takes odd sides up to %d (a radius of %d), but %s has one of %" PRIu64,
                WIDEST_WEIGHTS, WIDEST_WEIGHTS / 2, path, spec.shape[axis]);
        job->run.options.weight_shape[axis] = (uint32_t)spec.shape[axis];
    }
    job->run.options.weights = job->weights;
    return task_call(
        base, yoke_array_gather(job->table, job->weights, (size_t)spec_bytes(&spec), &base->error), NULL);
}

static int load_forcing(stencil_job *job) {
    const char *path = job->run.own[FORCING].value;
    yoke_array_spec spec = {sizeof spec, job->run.spec.dtype, .flattens = job->run.spec.rank == 1};
    TRY(load(job, path, &spec, &job->forcing));
    if (spec.rank != job->run.spec.rank || memcmp(spec.shape, job->run.spec.shape, sizeof spec.shape) != 0)
        return usage_error("--forcing takes an array of the field's shape, and %s has another", path);
    job->run.options.forcing = job->forcing;
    return EXIT_DONE;
}

static void report(stencil_job *job) {
    task *base = &job->run.base;
    if (task_wants_json(base)) {
        stepping_json(&job->run);
        task_json_end(base);
    }
    if (task_has(base, JSON))
        return;
    print_summary("stencil: %s on ", job->run.own[job->run.options.weights ? WEIGHTS : PRESET].value);
    stepping_print_summary(&job->run);
}

static int run_job(stencil_job *job) {
    task *base = &job->run.base;
    const option *own = job->run.own;
    TRY(parse(job));
    declare(job);
    if (task_is_planning(base))
        return EXIT_DONE;
    TRY(snapshots_validate(&job->run, base->input, true));
    TRY(snapshots_validate(&job->run, own[WEIGHTS].value, false));
    TRY(snapshots_validate(&job->run, own[FORCING].value, false));
    TRY(task_open_team(base));
    const double started = host_seconds();
    TRY(own[WEIGHTS].value ? load_weights(job) : EXIT_DONE);
    TRY(make_field(job));
    TRY(own[WEIGHTS].value ? fit_weights(job) : EXIT_DONE);
    TRY(own[FORCING].value ? load_forcing(job) : EXIT_DONE);
    base->load += host_seconds() - started;

    TRY(task_call_verified(base, yoke_stencil(job->field, &job->run.options, &job->run.result, &base->error),
                           own[WEIGHTS].value ? "--weights" : "--coef"));
    TRY(stepping_save(&job->run));
    report(job);
    return stepping_judge(&job->run);
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[OPTIONS + 1] = {
        [INIT] = {"--init", "KIND", "pulse or random", "pulse (default: 1 in the middle, else 0) or random"},
        [PRESET] = {"--preset", "NAME", "upwind, heat, jacobi or box", "upwind, heat, jacobi or box"},
        [WEIGHTS] = {"--weights", "FILE", "a .npy file or a table in text",
                     "your own, as .npy or text: odd sides up to 9"},
        [COEF] = {"--coef", "A[,B[,C]]", "1 to 3 finite numbers, in x,y,z order",
                  "in x,y,z order, or one for all (default: upwind 0.25, heat 0.125)"},
        [BOUNDARY] =
            {"--boundary", "RULES", "fixed, wrap (or periodic), nearest, reflect, mirror or constant",
             "fixed (default), wrap, nearest, reflect, mirror, constant (or as y=wrap,x-=constant:9)"},
        [CVAL] = {"--cval", "V", "a number that the field's type can hold",
                  "the value outside a constant border (default 0)"},
        [FORCING] = {"--forcing", "F.npy", "an array of the field's shape",
                     "added to the field at every step"},
    };
    stepping_describe_options(own);
    stencil_job job = {.run.own = own};
    TRY(task_parse_hosted(&job.run.base, self, arguments, own, host));
    const int code = job.run.base.wants_help ? EXIT_DONE : run_job(&job);
    yoke_array_destroy(job.field);
    yoke_array_destroy(job.forcing);
    yoke_array_destroy(job.table);
    return task_end(&job.run.base, code);
}

const command stencil_command = {
    .name = "stencil",
    .summary = "Step a 1-D, 2-D or 3-D field with a stencil.",
    .usage = "  yoke stencil (IN.npy | --shape S [--dtype TYPE] [--init KIND])\n"
             "               (--preset NAME [--coef A[,B[,C]]] | --weights FILE) --steps N\n"
             "               [--boundary RULES] [--cval V] [--forcing F.npy] [--tol T] [--strict]\n"
             "               [--first-step K] [--every K] [--fuse K] [-o out.npy|out.vti]\n"
             "               [--png out.png [--range LOW,HIGH] [--slice AXIS=INDEX]]\n",
    .examples = "  yoke stencil field.npy --preset heat --coef 0.2 --steps 500 --every 100 -o later.npy\n"
                "  yoke stencil field.npy --weights weights.txt --steps 100000 --tol 1e-6\n"
                "  yoke stencil --shape 512x512 --preset upwind --coef 0.4,-0.3 --boundary wrap --steps 100 "
                "--verify\n"
                "  yoke stencil --shape 128x128x128 --init random --preset jacobi --steps 50 --json\n",
    .run = task_run_alone,
    .run_hosted = run,
};
