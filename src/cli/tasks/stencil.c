/* yoke stencil */
#include "cli/common/json.h"
#include "cli/tasks/stencil_job.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- The arguments ---- */

static int parse_field(stencil_job *job) {
    const option *own = job->own;
    if (!job->base.input == !own[SHAPE].value)
        return usage_error("stencil needs either a .npy file or --shape: %s", own[SHAPE].takes);
    if (job->base.input && (own[INIT].value || own[SEED].value))
        return usage_error("--init and --seed go with --shape, not with a file");
    TRY(parse_spec(&own[SHAPE], &own[DTYPE], &job->spec));
    if (job->spec.dtype == YOKE_I32 || job->spec.dtype == YOKE_I64)
        return option_refuse(&own[DTYPE]);
    if (job->spec.rank > 3)
        return option_refuse(&own[SHAPE]);
    job->spec.for_stencil = 1;
    int is_random = 0;
    TRY(option_choice(&own[INIT], (const char *const[]){"pulse", "random", NULL}, &is_random));
    job->fill = (yoke_fill_options){sizeof job->fill, is_random ? YOKE_FILL_RANDOM : YOKE_FILL_PULSE};
    if (own[SEED].value && !is_random)
        return usage_error("--seed goes with --init random");
    return option_number(&own[SEED], 0, UINT64_MAX, &job->fill.seed);
}

static int parse_rule(const option *own, yoke_stencil_options *stencil) {
    static const char *const presets[] = {"upwind", "heat", "jacobi", "box", NULL};
    static const char *const borders[] = {"fixed",  "wrap",     "nearest",  "reflect",
                                          "mirror", "constant", "periodic", NULL};
    if (!own[PRESET].value && !own[WEIGHTS].value)
        return usage_error("stencil needs --weights FILE or --preset: %s", own[PRESET].takes);
    TRY(options_exclude(&own[PRESET], 2));
    TRY(options_exclude(&own[WEIGHTS], 2));
    int preset = -1;
    int border = YOKE_FIXED;
    int count = 0;
    TRY(option_choice(&own[PRESET], presets, &preset));
    if (own[BOUNDARY].value && strcasestr(own[BOUNDARY].value, "neumann"))
        return usage_error("--boundary: for Neumann's zero flux, give reflect (at the cells' faces) or "
                           "mirror (at their centres)");
    if (own[BOUNDARY].value && strcasestr(own[BOUNDARY].value, "dirichlet"))
        return usage_error("--boundary: for Dirichlet's condition, give fixed (the edge cells keep their "
                           "values) or constant (--cval lies outside)");
    TRY(option_choice(&own[BOUNDARY], borders, &border));
    stencil->preset = (yoke_preset)(preset + 1);
    stencil->boundary = border > YOKE_CONSTANT ? YOKE_WRAP : (yoke_boundary)border;
    if (own[CVAL].value && stencil->boundary != YOKE_CONSTANT)
        return usage_error("--cval goes with --boundary constant");
    TRY(option_reals(&own[CVAL], &stencil->cval, 1, &count));
    TRY(option_reals(&own[COEF], stencil->coefficients, 3, &stencil->coefficient_count));
    for (int i = 0; i < stencil->coefficient_count; i++)
        if (!isfinite(stencil->coefficients[i]))
            return option_refuse(&own[COEF]);
    return EXIT_DONE;
}

static int parse_schedule(stencil_job *job) {
    const option *own = job->own;
    yoke_stencil_options *stencil = &job->stencil;
    if (!own[STEPS].value)
        return usage_error("stencil needs --steps: %s", own[STEPS].takes);
    uint64_t fuse = 0;
    TRY(option_number(&own[STEPS], 0, INT64_MAX, &stencil->steps));
    TRY(option_number(&own[FIRST_STEP], 0, INT64_MAX, &job->first_step));
    stencil->first_step = job->first_step;
    stencil->stops_at_non_finite = own[STRICT].value != NULL;
    TRY(option_number(&own[FUSE], 1, INT32_MAX, &fuse));
    stencil->fuse = (int)fuse;
    TRY(option_reals(&own[TOL], &stencil->tolerance, 1, &stencil->has_tolerance));
    if (!(stencil->tolerance >= 0 && isfinite(stencil->tolerance)))
        return option_refuse(&own[TOL]);
    TRY(option_number(&own[EVERY], 1, INT64_MAX, &stencil->snapshot_every));
    if (own[EVERY].value && !task_has(&job->base, OUTPUT) && !own[PNG].value)
        return usage_error("--every needs -o or --png, whose name the snapshots take");
    stencil->snapshot_path = own[EVERY].value ? job->base.common[OUTPUT].value : NULL;
    stencil->snapshot_picture_path = own[EVERY].value ? own[PNG].value : NULL;
#ifndef YOKE_HAS_PNG
    if (own[PNG].value)
        return usage_error("--png: this yoke was built without libpng (package libpng-dev)");
#endif
    return EXIT_DONE;
}

/* Refuses a --cval that the field's type cannot hold. */
static int validate_border(const stencil_job *job) {
    const double value = job->stencil.cval;
    const bool overflows = job->spec.dtype != YOKE_F64 && isfinite(value) && isinf((float)value);
    return overflows ? option_refuse(&job->own[CVAL]) : EXIT_DONE;
}

/* The library would refuse these too, but only once the field is on the devices. */
static int validate_coefficients(const stencil_job *job) {
    const int count = job->stencil.coefficient_count;
    if (count > 0 && job->stencil.preset != YOKE_UPWIND && job->stencil.preset != YOKE_HEAT)
        return usage_error("--coef: only upwind and heat take coefficients");
    if (count > 1 && !job->base.input && count != job->spec.rank)
        return usage_error("--coef: a %d-D array takes 1 coefficient or one per axis, not %d", job->spec.rank,
                           count);
    return EXIT_DONE;
}

/* Touches no file or device. */
static int parse(stencil_job *job) {
    job->stencil =
        (yoke_stencil_options){.size = sizeof job->stencil, .verify = task_has(&job->base, VERIFY)};
    TRY(parse_field(job));
    TRY(parse_rule(job->own, &job->stencil));
    TRY(validate_coefficients(job));
    TRY(job->base.input ? EXIT_DONE : validate_border(job));
    TRY(parse_schedule(job));
    return validate_array_name(&job->base);
}

static void declare(const stencil_job *job) {
    const task *base = &job->base;
    const yoke_stencil_options *stencil = &job->stencil;
    task_declare(base, (file_use){job->own[WEIGHTS].value, USE_READ});
    task_declare(base, (file_use){job->own[FORCING].value, USE_READ});
    task_declare(base, (file_use){base->common[OUTPUT].value, USE_WRITE});
    task_declare(base, (file_use){job->own[PNG].value, USE_WRITE});
    file_use snapshots = {stencil->snapshot_path, USE_SNAPSHOTS, stencil_snapshot_steps(job),
                          stencil->has_tolerance};
    task_declare(base, snapshots);
    snapshots.path = stencil->snapshot_picture_path;
    task_declare(base, snapshots);
}

/* ---- The run ---- */

static int load(stencil_job *job, const char *path, yoke_array_spec *spec, yoke_array **array) {
    task *base = &job->base;
    TRY(task_call(base, yoke_array_load(base->team, path, spec, array, &base->error), NULL));
    yoke_array_describe(*array, spec, NULL);
    return EXIT_DONE;
}

/* A row or a column of text is 1-D, unless the weights or the coefficients are for two axes. */
static bool wants_two_axes(const stencil_job *job) {
    if (!job->table)
        return job->stencil.coefficient_count == 2;
    yoke_array_spec spec = {sizeof spec};
    yoke_array_describe(job->table, &spec, NULL);
    return spec.rank == 2 &&
           ((spec.shape[0] > 1 && spec.shape[1] > 1) || strcasestr(job->own[WEIGHTS].value, ".np"));
}

static int make_field(stencil_job *job) {
    task *base = &job->base;
    TRY(stencil_resume(job));
    if (!job->field && base->input) {
        job->spec.flattens = !wants_two_axes(job);
        TRY(load(job, base->input, &job->spec, &job->field));
    } else if (!job->field) {
        TRY(task_call(base, yoke_array_create(base->team, &job->spec, &job->field, &base->error), "--shape"));
        TRY(task_call(base, yoke_fill(job->field, &job->fill, NULL, &base->error), NULL));
    }
    yoke_array_describe(job->field, &job->spec, NULL);
    if (job->spec.rank > 3)
        return usage_error("%s: a stencil needs an array of 1 to 3 axes, not %d", base->input,
                           job->spec.rank);
    TRY(validate_border(job));
    return task_require_room(base, (uint64_t)spec_bytes(&job->spec));
}

static int load_weights(stencil_job *job) {
    yoke_array_spec spec = {sizeof spec, YOKE_F64, .most_file_bytes = MOST_WEIGHTS_BYTES};
    return load(job, job->own[WEIGHTS].value, &spec, &job->table);
}

static int fit_weights(stencil_job *job) {
    task *base = &job->base;
    const char *path = job->own[WEIGHTS].value;
    yoke_array_spec spec = {sizeof spec};
    yoke_array_describe(job->table, &spec, NULL);
    /* A table in text has two axes, even if it is one row or column. */
    if (job->spec.rank == 1 && spec.rank == 2 && (spec.shape[0] == 1 || spec.shape[1] == 1))
        spec = (yoke_array_spec){sizeof spec, YOKE_F64, 1, .shape = {spec.shape[0] * spec.shape[1]}};
    if (spec.rank != job->spec.rank)
        return usage_error("--weights: %s has %d axes, but the field has %d", path, spec.rank,
                           job->spec.rank);
    for (int axis = 0; axis < spec.rank; axis++) {
        if (spec.shape[axis] % 2 == 0 || spec.shape[axis] > WIDEST_WEIGHTS)
            return usage_error(
                "--weights takes odd sides up to %d (a radius of %d), but %s has one of %" PRIu64,
                WIDEST_WEIGHTS, WIDEST_WEIGHTS / 2, path, spec.shape[axis]);
        job->stencil.weight_shape[axis] = (uint32_t)spec.shape[axis];
    }
    job->stencil.weights = job->weights;
    return task_call(
        base, yoke_array_gather(job->table, job->weights, (size_t)spec_bytes(&spec), &base->error), NULL);
}

static int load_forcing(stencil_job *job) {
    const char *path = job->own[FORCING].value;
    yoke_array_spec spec = {sizeof spec, job->spec.dtype, .flattens = job->spec.rank == 1};
    TRY(load(job, path, &spec, &job->forcing));
    if (spec.rank != job->spec.rank || memcmp(spec.shape, job->spec.shape, sizeof spec.shape) != 0)
        return usage_error("--forcing takes an array of the field's shape, and %s has another", path);
    job->stencil.forcing = job->forcing;
    return EXIT_DONE;
}

static void report(stencil_job *job) {
    task *base = &job->base;
    const yoke_stencil_result *result = &job->result;
    const double rate = spec_cells(&job->spec) * (double)result->steps / base->compute / 1e9;
    const uint64_t steps = job->stencil.first_step - job->first_step + result->steps;
    if (task_wants_json(base)) {
        task_json_begin(base);
        json_spec(&job->spec);
        if (job->own[FIRST_STEP].value)
            json_count("first_step", job->first_step);
        json_count("steps", steps);
        json_count("steps_per_pass", result->steps_per_pass);
        json_count("non_finite", result->non_finite);
        json_real("gcells_per_s", rate);
        if (job->stencil.has_tolerance) {
            json_flag("converged", result->converged);
            json_real("residual", result->residual);
        }
        task_json_end(base);
    }
    if (task_has(base, JSON))
        return;
    print_summary("stencil: %s on ", job->own[job->stencil.weights ? WEIGHTS : PRESET].value);
    print_spec(&job->spec);
    print_summary(", %" PRIu64 " step%s, %.4g Gcell/s\n", steps, steps == 1 ? "" : "s", rate);
    if (job->stencil.has_tolerance)
        print_summary("  residual  %.3g, %s\n", result->residual,
                      result->converged ? "converged" : "NOT converged");
    if (result->non_finite > 0)
        print_summary("  %" PRIu64 " cells are NaN or infinite\n", result->non_finite);
    task_print_summary(base);
}

static int judge_strictly(const stencil_job *job) {
    const yoke_stencil_result *result = &job->result;
    if (result->non_finite > 0)
        print_error("--strict: the result is not finite after step %" PRIu64,
                    job->stencil.first_step + result->steps);
    else if (job->stencil.has_tolerance && !result->converged)
        print_error("--strict: it did not converge: the residual is %.3g, and --tol is %s", result->residual,
                    job->own[TOL].value);
    else
        return EXIT_DONE;
    return EXIT_WRONG;
}

static int run_job(stencil_job *job) {
    task *base = &job->base;
    const option *own = job->own;
    TRY(parse(job));
    declare(job);
    if (task_is_planning(base))
        return EXIT_DONE;
    TRY(stencil_validate_snapshots(job, &base->common[OUTPUT]));
    TRY(stencil_validate_snapshots(job, &own[PNG]));
    TRY(require_room(&own[PNG], 1));
    TRY(task_open_team(base));
    double started = host_seconds();
    TRY(own[WEIGHTS].value ? load_weights(job) : EXIT_DONE);
    TRY(make_field(job));
    TRY(own[WEIGHTS].value ? fit_weights(job) : EXIT_DONE);
    TRY(own[FORCING].value ? load_forcing(job) : EXIT_DONE);
    base->load += host_seconds() - started;

    job->result.size = sizeof job->result;
    TRY(task_call_verified(base, yoke_stencil(job->field, &job->stencil, &job->result, &base->error),
                           own[WEIGHTS].value ? "--weights" : "--coef"));
    base->setup += job->result.setup_seconds;
    base->compute = job->result.compute_seconds;
    base->gather = job->result.snapshot_seconds;
    base->checksum = job->result.checksum;
    stencil_announce_snapshots(job, job->stencil.snapshot_path);
    stencil_announce_snapshots(job, job->stencil.snapshot_picture_path);
    TRY(save_array(base, job->field));
    if (own[PNG].value && !base->is_wrong) {
        started = host_seconds();
        const char *path = task_output(base, own[PNG].value);
        TRY(task_call(base, yoke_array_draw(job->field, path, &base->error), "--png"));
        task_note_format(base, &own[PNG], ".png", "PNG");
        base->gather += host_seconds() - started;
    }
    report(job);
    return own[STRICT].value ? judge_strictly(job) : EXIT_DONE;
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[OPTIONS + 1] = {
        [SHAPE] = {"--shape", "S", "1 to 3 " SHAPE_TAKES,
                   "make a field of this shape instead of reading one"},
        [DTYPE] = {"--dtype", "TYPE", "f32 or f64", "f32 or f64 (default: the file's, else f32)"},
        [INIT] = {"--init", "KIND", "pulse or random", "pulse (default: 1 in the middle, else 0) or random"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1", "the seed of --init random (default 0)"},
        [PRESET] = {"--preset", "NAME", "upwind, heat, jacobi or box", "upwind, heat, jacobi or box"},
        [WEIGHTS] = {"--weights", "FILE", "a .npy file or a table in text",
                     "your own, as .npy or text: odd sides up to 9"},
        [COEF] = {"--coef", "A[,B[,C]]", "1 to 3 finite numbers, in x,y,z order",
                  "in x,y,z order, or one for all (default: upwind 0.25, heat 0.125)"},
        [STEPS] = {"--steps", "N", "a whole number, 0 or more",
                   "how many steps to take, or at most with --tol"},
        [BOUNDARY] = {"--boundary", "MODE", "fixed, wrap (or periodic), nearest, reflect, mirror or constant",
                      "fixed (default), or SciPy's wrap, nearest, reflect, mirror, constant"},
        [CVAL] = {"--cval", "V", "a number that the field's type can hold",
                  "the value outside a constant border (default 0)"},
        [FORCING] = {"--forcing", "F.npy", "an array of the field's shape",
                     "added to the field at every step"},
        [FIRST_STEP] = {"--first-step", "K", "a whole number, 0 or more",
                        "the input has taken K steps; number snapshots and checks from there"},
        [STRICT] = {"--strict", NULL, NULL, "exit 3 if the result is not finite or did not converge"},
        [TOL] = {"--tol", "T", "a finite number, 0 or more",
                 "stop once a step changes no cell by more; checked every 100"},
        [EVERY] = {"--every", "K", "a whole number, 1 or more",
                   "also write out.000100.npy and so on, every K steps"},
        [FUSE] = {"--fuse", "K", "a whole number, 1 or more",
                  "at most K steps per pass; the result is the same"},
        [PNG] = {"--png", "FILE", "a file name", "draw the result; in 3-D, its middle slice"},
    };
    stencil_job job = {.own = own};
    TRY(task_parse_hosted(&job.base, self, arguments, own, host));
    const int code = job.base.wants_help ? EXIT_DONE : run_job(&job);
    yoke_array_destroy(job.field);
    yoke_array_destroy(job.forcing);
    yoke_array_destroy(job.table);
    return task_end(&job.base, code);
}

const command stencil_command = {
    .name = "stencil",
    .summary = "Step a 1-D, 2-D or 3-D field with a stencil.",
    .usage = "  yoke stencil (IN.npy | --shape S [--dtype TYPE] [--init KIND])\n"
             "               (--preset NAME [--coef A[,B[,C]]] | --weights FILE) --steps N\n"
             "               [--boundary MODE] [--cval V] [--forcing F.npy] [--tol T] [--strict]\n"
             "               [--first-step K] [--every K] [--fuse K] [-o out.npy] [--png out.png]\n",
    .examples = "  yoke stencil field.npy --preset heat --coef 0.2 --steps 500 --every 100 -o later.npy\n"
                "  yoke stencil field.npy --weights weights.txt --steps 100000 --tol 1e-6\n"
                "  yoke stencil --shape 512x512 --preset upwind --coef 0.4,-0.3 --boundary wrap --steps 100 "
                "--verify\n"
                "  yoke stencil --shape 128x128x128 --init random --preset jacobi --steps 50 --json\n",
    .run = task_run_alone,
    .run_hosted = run,
};
