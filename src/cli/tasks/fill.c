/* yoke fill */
#include "cli/common/json.h"
#include "cli/tasks/arrays.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum { SHAPE, DTYPE, VALUE, IOTA, RANDOM, GRID, BLOCK, OPTIONS };

static int parse_value(const option *given, yoke_dtype dtype, yoke_fill_options *fill) {
    const bool is_integer = dtype == YOKE_I32 || dtype == YOKE_I64;
    double value = 1;
    int count = 0;
    TRY(option_reals(given, &value, 1, &count));
    if (!is_integer) {
        fill->value = value;
        return dtype != YOKE_F64 && isfinite(value) && isinf((float)value) ? option_refuse(given) : EXIT_DONE;
    }
    /* Digits are read exactly; 1e6 and 2.0 as far as a double is exact. */
    char *end = NULL;
    errno = 0;
    fill->integer = given->value ? strtoll(given->value, &end, 10) : 1;
    if (errno != 0 || (end && *end && !(value == floor(value) && fabs(value) < 0x1p53)))
        return option_refuse(given);
    fill->integer = end && *end ? (int64_t)value : fill->integer;
    return dtype == YOKE_I32 && fill->integer != (int32_t)fill->integer ? option_refuse(given) : EXIT_DONE;
}

static int parse_extent(const option *given, const uint64_t limits[3], uint32_t extent[3]) {
    uint64_t numbers[3] = {1, 1, 1};
    int count = 0;
    TRY(option_numbers(given, ",", 1, limits[0], numbers, 3, &count));
    for (int axis = 0; axis < 3; axis++) {
        if (numbers[axis] > limits[axis])
            return option_refuse(given);
        extent[axis] = (uint32_t)numbers[axis];
    }
    return EXIT_DONE;
}

static int parse_fill(const option *own, yoke_dtype dtype, yoke_fill_options *fill) {
    TRY(options_exclude(&own[VALUE], 3));
    TRY(option_number(&own[RANDOM], 0, UINT64_MAX, &fill->seed));
    TRY(parse_value(&own[VALUE], dtype, fill));
    if (own[IOTA].value || own[RANDOM].value)
        fill->pattern = own[IOTA].value ? YOKE_FILL_IOTA : YOKE_FILL_RANDOM;
    if (!own[GRID].value != !own[BLOCK].value)
        return usage_error("--grid and --block go together, each as X,Y,Z");
    if (!own[GRID].value)
        return EXIT_DONE;
    TRY(parse_extent(&own[GRID], (const uint64_t[]){INT32_MAX, 65535, 65535}, fill->grid));
    TRY(parse_extent(&own[BLOCK], (const uint64_t[]){1024, 1024, 64}, fill->block));
    return fill->block[0] * fill->block[1] * fill->block[2] > 1024 ? option_refuse(&own[BLOCK]) : EXIT_DONE;
}

static void report(task *job, const yoke_array *array) {
    yoke_array_spec spec = {.size = sizeof spec};
    yoke_array_describe(array, &spec, NULL);
    const double rate = spec_bytes(&spec) / job->compute / 1e9;
    if (task_wants_json(job)) {
        task_json_begin(job);
        json_spec(&spec);
        json_real("gb_per_s", rate);
        task_json_end(job);
    }
    if (task_has(job, JSON))
        return;
    print_summary("fill: ");
    print_spec(&spec);
    print_summary(", %.4g GB/s\n", rate);
    task_print_summary(job);
}

static int fill_array(task *job, const option *own, yoke_array **array) {
    if (job->input)
        return usage_error("fill reads no file, but '%s' was given; the output goes after -o", job->input);
    if (!own[SHAPE].value)
        return usage_error("fill needs --shape: %s", own[SHAPE].takes);
    yoke_array_spec spec;
    yoke_fill_options fill = {.size = sizeof fill, .verify = task_has(job, VERIFY)};
    TRY(parse_spec(&own[SHAPE], &own[DTYPE], &spec));
    TRY(parse_fill(own, spec.dtype, &fill));
    TRY(validate_array_name(job));
    task_declare(job, (file_use){job->common[OUTPUT].value, USE_WRITE});
    if (task_is_planning(job))
        return EXIT_DONE;
    TRY(task_open_team(job));

    const double started = host_seconds();
    TRY(task_call(job, yoke_array_create(job->team, &spec, array, &job->error), "--shape"));
    job->setup += host_seconds() - started;
    TRY(task_require_room(job, (uint64_t)spec_bytes(&spec)));
    yoke_fill_result result = {.size = sizeof result};
    TRY(task_call_verified(job, yoke_fill(*array, &fill, &result, &job->error), NULL));
    job->setup += result.setup_seconds;
    job->compute = result.compute_seconds;
    job->checksum = result.checksum;
    TRY(save_arrays(job, job->common[OUTPUT].value, array, NULL, 1));
    report(job, *array);
    return EXIT_DONE;
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[OPTIONS + 1] = {
        [SHAPE] = {"--shape", "S", "up to 8 " SHAPE_TAKES, "sizes in NumPy's order, slowest axis first"},
        [DTYPE] = {"--dtype", "TYPE", "f32, f64, i32 or i64", "f32 (default), f64, i32 or i64"},
        [VALUE] = {"--value", "V", "a number that the --dtype can hold", "every element is V (default 1)"},
        [IOTA] = {"--iota", NULL, NULL, "every element is its index in the whole array"},
        [RANDOM] = {"--random", "SEED", "a seed from 0 to 2^64 - 1", "floats in [0, 1), or any integers"},
        [GRID] = {"--grid", "X,Y,Z", "X,Y,Z from 1,1,1 to 2147483647,65535,65535", "force the launch's grid"},
        [BLOCK] = {"--block", "X,Y,Z", "X,Y,Z from 1,1,1 to 1024,1024,64, with at most 1024 threads in all",
                   "and its block; any legal pair gives the same array"},
    };
    task job;
    TRY(task_parse_hosted(&job, self, arguments, own, host));
    yoke_array *array = NULL;
    const int code = job.wants_help ? EXIT_DONE : fill_array(&job, own, &array);
    yoke_array_destroy(array);
    return task_end(&job, code);
}

const command fill_command = {
    .name = "fill",
    .summary = "Fill an array with a value, its indices or random numbers.",
    .usage = "  yoke fill --shape S [--dtype TYPE] [--value V | --iota | --random SEED]\n"
             "            [--grid X,Y,Z --block X,Y,Z] [-o out.npy|out.vti]\n",
    .examples = "  yoke fill --shape 256x256x256 --iota --dtype i64 --verify\n"
                "  yoke fill --shape 1000x1000 --random 7 -o noise.npy\n"
                "  yoke fill --shape 100x100x100 --grid 4,4,4 --block 8,8,8 --json\n",
    .run = task_run_alone,
    .run_hosted = run,
};
