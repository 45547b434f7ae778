#include "cli/tasks/stepping.h"

#include "base/text.h"
#include "cli/common/heap.h"
#include "cli/common/json.h"

#include <inttypes.h>
#include <math.h>

void stepping_describe_options(option own[STEPPING_OPTIONS]) {
    static const option shared[STEPPING_OPTIONS] = {
        [SHAPE] = {"--shape", "S", "1 to 3 " SHAPE_TAKES,
                   "make a field of this shape instead of reading one"},
        [DTYPE] = {"--dtype", "TYPE", "f32 or f64", "f32 or f64 (default: the file's, else f32)"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1", "the seed of random first values (default 0)"},
        [STEPS] = {"--steps", "N", "a whole number, 0 or more",
                   "how many steps to take, or at most with --tol"},
        [FIRST_STEP] = {"--first-step", "K", "a whole number, 0 or more",
                        "the input has taken K steps; number snapshots and checks from there"},
        [STRICT] = {"--strict", NULL, NULL, "exit 3 if the result is not finite or did not converge"},
        [TOL] = {"--tol", "T", "a finite number, 0 or more",
                 "stop once a step changes no cell by more; checked every 100"},
        [EVERY] = {"--every", "K", "a whole number, 1 or more",
                   "also write out.000100.npy and so on, every K steps"},
        [FUSE] = {"--fuse", "K", "a whole number, 1 or more",
                  "at most K steps per pass; the result is the same"},
        [PNG] = {"--png", "FILE", "a file name", "draw the result; in 3-D, a slice"},
        [RANGE] = {"--range", "LOW,HIGH", "two finite numbers, the lower first",
                   "the ends of the colour scale (default: each picture's own)"},
        [SLICE] = {"--slice", "AXIS=INDEX", "an axis and a cell's index, such as y=40",
                   "the slice that is drawn, such as y=40 (default: the middle of z)"}};
    memcpy(own, shared, sizeof shared);
}

static int parse_schedule(stepping_job *job) {
    const option *own = job->own;
    yoke_stencil_options *options = &job->options;
    if (!own[STEPS].value)
        return usage_error("%s needs --steps: %s", job->base.name, own[STEPS].takes);
    uint64_t fuse = 0;
    TRY(option_number(&own[STEPS], 0, INT64_MAX, &options->steps));
    TRY(option_number(&own[FIRST_STEP], 0, INT64_MAX, &job->first_step));
    options->first_step = job->first_step;
    options->stops_at_non_finite = own[STRICT].value != NULL;
    TRY(option_number(&own[FUSE], 1, INT32_MAX, &fuse));
    options->fuse = (int)fuse;
    TRY(option_reals(&own[TOL], &options->tolerance, 1, &options->has_tolerance));
    if (!(options->tolerance >= 0 && isfinite(options->tolerance)))
        return option_refuse(&own[TOL]);
    TRY(option_number(&own[EVERY], 1, INT64_MAX, &options->snapshot_every));
    if (own[EVERY].value && !task_has(&job->base, OUTPUT) && !own[PNG].value)
        return usage_error("--every needs -o or --png, whose name the snapshots take");
    options->snapshot_path = own[EVERY].value ? job->base.common[OUTPUT].value : NULL;
    options->snapshot_picture_path = own[EVERY].value ? own[PNG].value : NULL;
    return EXIT_DONE;
}

static int parse_picture(stepping_job *job) {
    const option *own = job->own;
    if (!own[PNG].value && (own[RANGE].value || own[SLICE].value))
        return usage_error("--range and --slice go with --png");
#ifndef YOKE_HAS_PNG
    if (own[PNG].value)
        return usage_error("--png: this yoke was built without libpng (package libpng-dev)");
#endif
    double ends[2] = {0};
    int count = 0;
    TRY(option_reals(&own[RANGE], ends, 2, &count));
    if (own[RANGE].value && !(count == 2 && ends[0] < ends[1] && isfinite(ends[0]) && isfinite(ends[1])))
        return option_refuse(&own[RANGE]);
    job->picture = (yoke_picture_options){sizeof job->picture, ends[0], ends[1]};
    job->options.picture = &job->picture;
    const char *slice = own[SLICE].value;
    if (!slice)
        return EXIT_DONE;
    job->picture.axis = (unsigned char)*slice++;
    const bool is_valid = strchr("xyz", job->picture.axis) && accept_word(&slice, "=") &&
                          accept_number(&slice, &job->picture.slice) && !*slice;
    return is_valid ? EXIT_DONE : option_refuse(&own[SLICE]);
}

int stepping_parse(stepping_job *job) {
    const option *own = job->own;
    job->options.size = sizeof job->options;
    job->options.verify = task_has(&job->base, VERIFY);
    job->result.size = sizeof job->result;
    TRY(parse_spec(&own[SHAPE], &own[DTYPE], &job->spec));
    if (job->spec.dtype == YOKE_I32 || job->spec.dtype == YOKE_I64)
        return option_refuse(&own[DTYPE]);
    if (job->spec.rank > 3)
        return option_refuse(&own[SHAPE]);
    TRY(option_number(&own[SEED], 0, UINT64_MAX, &job->seed));
    TRY(parse_schedule(job));
    TRY(parse_picture(job));
    return validate_array_name(&job->base);
}

const char *lasting_text(const char *text) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static void *known;
    pthread_mutex_lock(&lock);
    const char *copy = *(const char **)named_add(&known, text, sizeof copy);
    pthread_mutex_unlock(&lock);
    return copy;
}

void stepping_declare_outputs(stepping_job *job) {
    char name[PATH_MAX];
    for (int kind = 0; kind < FILE_KINDS; kind++) {
        const option *output = stepping_output(job, kind);
        const bool is_image = kind == ARRAY_FILES && path_is_vti(output->value);
        for (int i = 0; i < (is_image ? 1 : job->saved_count) && output->value; i++) {
            field_file_name(name, output->value, job->names[i]);
            const char *path = job->paths[kind][i] =
                is_image || !job->names[i] ? output->value : lasting_text(name);
            task_declare(&job->base, (file_use){path, USE_WRITE, .option = output->name});
            if (job->own[EVERY].value)
                task_declare(&job->base, (file_use){path, USE_SNAPSHOTS, stepping_snapshots(job),
                                                    job->options.has_tolerance, output->name});
        }
        if (is_image && job->own[EVERY].value && snapshots_count(stepping_snapshots(job)) > 0) {
            series_name(name, output->value);
            task_declare(&job->base, (file_use){lasting_text(name), USE_WRITE, .option = output->name});
        }
    }
}

int stepping_require_room(const stepping_job *job) {
    const yoke_picture_options *picture = &job->picture;
    if (picture->axis && job->spec.rank != 3)
        return usage_error("--slice is for 3-D fields, and this one is %d-D", job->spec.rank);
    if (picture->axis && picture->slice >= job->spec.shape['z' - picture->axis])
        return usage_error("--slice: %c goes from 0 to %" PRIu64, picture->axis,
                           job->spec.shape['z' - picture->axis] - 1);
    const uint64_t bytes = (uint64_t)spec_bytes(&job->spec);
    for (int kind = 0; kind < FILE_KINDS; kind++)
        for (int i = 0; i < job->saved_count; i++) {
            const char *path = job->paths[kind][i];
            TRY(require_room(
                &(option){stepping_output(job, kind)->name, .value = path},
                kind == PICTURE_FILES ? 1 : bytes * (path_is_vti(path) ? (uint64_t)job->saved_count : 1)));
        }
    return EXIT_DONE;
}

int stepping_save(stepping_job *job) {
    task *base = &job->base;
    base->setup += job->result.setup_seconds;
    base->compute = job->result.compute_seconds;
    base->gather = job->result.snapshot_seconds;
    base->checksum = job->result.checksum;
    snapshots_announce(job);
    yoke_array *arrays[MOST_SAVED];
    for (int i = 0; i < job->saved_count; i++)
        arrays[i] = *job->saved[i];
    for (int i = 0; i < job->saved_count; i++)
        TRY(save_arrays(base, job->paths[ARRAY_FILES][i], arrays + i, job->names + i, job->saved_count - i));
    if (!job->own[PNG].value || base->is_wrong)
        return EXIT_DONE;
    const double started = host_seconds();
    for (int i = 0; i < job->saved_count; i++) {
        const char *path = task_output(base, job->paths[PICTURE_FILES][i]);
        TRY(task_call(base, yoke_array_draw_with(arrays[i], path, &job->picture, &base->error), "--png"));
    }
    task_note_format(base, &job->own[PNG], ".png", "PNG");
    base->gather += host_seconds() - started;
    return EXIT_DONE;
}

static double rate_of(const stepping_job *job) {
    return spec_cells(&job->spec) * (double)job->result.steps / job->base.compute / 1e9;
}

static uint64_t steps_of(const stepping_job *job) {
    return job->options.first_step - job->first_step + job->result.steps;
}

void stepping_json(stepping_job *job) {
    const yoke_stencil_result *result = &job->result;
    task_json_begin(&job->base);
    json_spec(&job->spec);
    if (job->own[FIRST_STEP].value)
        json_count("first_step", job->first_step);
    json_count("steps", steps_of(job));
    json_count("steps_per_pass", result->steps_per_pass);
    json_count("non_finite", result->non_finite);
    json_real("gcells_per_s", rate_of(job));
    if (job->options.has_tolerance) {
        json_flag("converged", result->converged);
        json_real("residual", result->residual);
    }
}

void stepping_print_summary(const stepping_job *job) {
    const yoke_stencil_result *result = &job->result;
    print_spec(&job->spec);
    print_summary(", %" PRIu64 " step%s, %.4g Gcell/s\n", steps_of(job), steps_of(job) == 1 ? "" : "s",
                  rate_of(job));
    if (job->options.has_tolerance)
        print_summary("  residual  %.3g, %s\n", result->residual,
                      result->converged ? "converged" : "NOT converged");
    if (result->non_finite > 0)
        print_summary("  %" PRIu64 " cells are NaN or infinite\n", result->non_finite);
    task_print_summary(&job->base);
}

int stepping_judge(const stepping_job *job) {
    const yoke_stencil_result *result = &job->result;
    if (!job->own[STRICT].value)
        return EXIT_DONE;
    if (result->non_finite > 0)
        print_error("--strict: the result is not finite after step %" PRIu64,
                    job->options.first_step + result->steps);
    else if (job->options.has_tolerance && !result->converged)
        print_error("--strict: it did not converge: the residual is %.3g, and --tol is %s", result->residual,
                    job->own[TOL].value);
    else
        return EXIT_DONE;
    return EXIT_WRONG;
}
