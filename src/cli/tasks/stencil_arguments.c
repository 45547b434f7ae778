/* The arguments of yoke stencil. */
#include "cli/tasks/stencil_job.h"

#include <math.h>

static int parse_field(stencil_job *job) {
    const option *own = job->own;
    if (!job->base.input == !own[SHAPE].value)
        return usage_error("stencil needs either a .npy file or --shape: %s", own[SHAPE].takes);
    if (job->base.input && (own[INIT].value || own[SEED].value))
        return usage_error("--init and --seed go with --shape, not with a file");
    CHECK(parse_spec(&own[SHAPE], &own[DTYPE], &job->spec));
    if (job->spec.dtype == YOKE_I32 || job->spec.dtype == YOKE_I64)
        return option_refuse(&own[DTYPE]);
    if (job->spec.rank > 3)
        return option_refuse(&own[SHAPE]);
    job->spec.for_stencil = 1;
    int is_random = 0;
    CHECK(option_choice(&own[INIT], (const char *const[]){"pulse", "random", NULL}, &is_random));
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
    CHECK(options_exclude(&own[PRESET], 2));
    CHECK(options_exclude(&own[WEIGHTS], 2));
    int preset = -1;
    int border = YOKE_FIXED;
    int count = 0;
    CHECK(option_choice(&own[PRESET], presets, &preset));
    CHECK(option_choice(&own[BOUNDARY], borders, &border));
    stencil->preset = (yoke_preset)(preset + 1);
    stencil->boundary = border > YOKE_CONSTANT ? YOKE_WRAP : (yoke_boundary)border;
    if (own[CVAL].value && stencil->boundary != YOKE_CONSTANT)
        return usage_error("--cval goes with --boundary constant");
    CHECK(option_reals(&own[CVAL], &stencil->cval, 1, &count));
    CHECK(option_reals(&own[COEF], stencil->coefficients, 3, &stencil->coefficient_count));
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
    CHECK(option_number(&own[STEPS], 0, INT64_MAX, &stencil->steps));
    CHECK(option_number(&own[FIRST_STEP], 0, INT64_MAX, &job->first_step));
    stencil->first_step = job->first_step;
    stencil->stops_at_non_finite = own[STRICT].value != NULL;
    CHECK(option_number(&own[FUSE], 1, INT32_MAX, &fuse));
    stencil->fuse = (int)fuse;
    CHECK(option_reals(&own[TOL], &stencil->tolerance, 1, &stencil->has_tolerance));
    if (!(stencil->tolerance >= 0 && isfinite(stencil->tolerance)))
        return option_refuse(&own[TOL]);
    CHECK(option_number(&own[EVERY], 1, INT64_MAX, &stencil->snapshot_every));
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

int stencil_check_border(const stencil_job *job) {
    const double value = job->stencil.cval;
    const bool overflows = job->spec.dtype != YOKE_F64 && isfinite(value) && isinf((float)value);
    return overflows ? option_refuse(&job->own[CVAL]) : EXIT_DONE;
}

/* The library would refuse these too, but only once the field is on the devices. */
static int check_coefficients(const stencil_job *job) {
    const int count = job->stencil.coefficient_count;
    if (count > 0 && job->stencil.preset != YOKE_UPWIND && job->stencil.preset != YOKE_HEAT)
        return usage_error("--coef: only upwind and heat take coefficients");
    if (count > 1 && !job->base.input && count != job->spec.rank)
        return usage_error("--coef: a %d-D array takes 1 coefficient or one per axis, not %d", job->spec.rank,
                           count);
    return EXIT_DONE;
}

int stencil_parse(stencil_job *job) {
    job->stencil =
        (yoke_stencil_options){.size = sizeof job->stencil, .verify = task_has(&job->base, VERIFY)};
    CHECK(parse_field(job));
    CHECK(parse_rule(job->own, &job->stencil));
    CHECK(check_coefficients(job));
    CHECK(job->base.input ? EXIT_DONE : stencil_check_border(job));
    CHECK(parse_schedule(job));
    return check_array_name(&job->base);
}

void stencil_declare(const stencil_job *job) {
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
