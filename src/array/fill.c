/* The fill task. */
#include "array/fill.h"
#include "array/array.h"
#include "base/abi.h"
#include "team/ring.h"

#include <inttypes.h>

typedef struct fill_job {
    yoke_array *array;
    yoke_fill_options options;
    fill_rule rule;
    yoke_geometry geometry;
} fill_job;

static yoke_status constant_bits(const fill_job *job, uint64_t *bits, yoke_error *error) {
    const double value = job->options.value;
    const int64_t integer = job->options.integer;
    const yoke_dtype dtype = job->rule.dtype;
    if (dtype_is_float(dtype) ? integer != 0 : value != 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "fill floats through `value` and integers through `integer`");
    if (dtype == YOKE_F32 && isfinite(value) && isinf((float)value))
        return FAIL(error, YOKE_BAD_ARGUMENT, "%g does not fit in f32", value);
    if (dtype == YOKE_I32 && (integer < INT32_MIN || integer > INT32_MAX))
        return FAIL(error, YOKE_BAD_ARGUMENT, "%" PRId64 " does not fit in i32", integer);
    if (dtype_is_float(dtype))
        *bits = dtype == YOKE_F32 ? bits_of_f32((float)value) : bits_of_f64(value);
    else
        *bits = (uint64_t)integer;
    return YOKE_OK;
}

static yoke_status plan(fill_job *job) {
    yoke_team *team = job->array->team;
    const yoke_fill_options *options = &job->options;
    const yoke_array_spec *spec = &job->array->spec;
    if ((unsigned)options->pattern > YOKE_FILL_PULSE)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%d is not a yoke_fill_pattern", options->pattern);
    job->rule = (fill_rule){options->pattern, spec->dtype, random_state(options->seed), spec->rank, {0}};
    memcpy(job->rule.shape, spec->shape, sizeof spec->shape);
    if (options->pattern == YOKE_FILL_VALUE)
        TRY(constant_bits(job, &job->rule.bits, &team->error));

    const uint32_t *grid = options->grid;
    const uint32_t *block = options->block;
    job->geometry = (yoke_geometry){{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}};
    const bool is_forced = grid[0] | grid[1] | grid[2] | block[0] | block[1] | block[2];
    if (is_forced && !yoke_geometry_is_legal(job->geometry))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                    "a grid is 1,1,1 to 2147483647,65535,65535, and a block 1,1,1 to 1024,1024,64 with at "
                    "most 1024 threads in all");

    const uint64_t last = spec->shape[0] * job->array->row_cells - 1;
    if (options->pattern == YOKE_FILL_IOTA && spec->dtype == YOKE_F32 && last > 1 << 24)
        team_notice(team, "f32 rounds the indices past 2^24; f64 and i64 hold them all");
    if (options->pattern == YOKE_FILL_IOTA && spec->dtype == YOKE_I32 && last > INT32_MAX)
        team_notice(team, "i32 wraps the indices past 2^31 - 1; f64 and i64 hold them all");
    return YOKE_OK;
}

/* The largest legal grid has 2^63 blocks and would never end. Its planes and rows that lie wholly past
 * the data do nothing, and dropping them changes no thread's index. */
static yoke_geometry trimmed(yoke_geometry geometry, uint64_t count) {
    if (yoke_volume(geometry.grid) <= UINT32_MAX)
        return geometry;
    yoke_dim3 *grid = &geometry.grid;
    const uint64_t rows = divide_up(divide_up(count, yoke_volume(geometry.block)), grid->x);
    grid->z = (uint32_t)min_u64(grid->z, divide_up(rows, grid->y));
    grid->y = (uint32_t)min_u64(grid->y, rows);
    return geometry;
}

static fill_arguments arguments_for(const fill_job *job, int p) {
    const range elements = array_elements(job->array, p);
    const uint64_t count = max_u64(range_length(elements), 1);
    char *cells = job->array->slabs[p].cells;
    const bool stores_singly = job->geometry.grid.x == 0 && !cells_are_aligned(cells);
    return (fill_arguments){cells, elements, job->rule,
                            stores_singly ? yoke_geometry_for(count) : trimmed(job->geometry, count)};
}

static yoke_status prepare(partition *part, void *job) {
    fill_arguments work = arguments_for(job, part->index);
    return prepare_fill(&part->device, &work);
}

static yoke_status fill_slab(partition *part, void *context) {
    const fill_job *job = context;
    const fill_arguments work = arguments_for(job, part->index);
    part->share = array_rows(job->array, part->index);
    if (range_length(part->share) > 0)
        TRY(submit_fill(&part->device, QUEUE_MAIN, &work));
    return partition_finish(part, NULL);
}

static yoke_status verify_chunk(partition *part, void *context, void *chunk, uint64_t offset,
                                uint64_t bytes) {
    const fill_job *job = context;
    const size_t width = dtype_size(job->rule.dtype);
    const uint64_t first = array_elements(job->array, part->index).begin + offset / width;
    return verify_fill(&job->array->spec, &job->options, chunk, (range){first, first + bytes / width},
                       part->device.threads, &part->device.error);
}

static yoke_status verify_slab(partition *part, void *context) {
    const fill_job *job = context;
    return ring_download(part, job->array->slabs[part->index].cells,
                         range_length(array_byte_range(job->array, part->index)), verify_chunk, context);
}

static yoke_status run(fill_job *job, yoke_fill_result *result) {
    yoke_team *team = job->array->team;
    const double started = host_seconds();
    TRY(plan(job));
    TRY(team_run(team, prepare, job));
    result->setup_seconds = host_seconds() - started;

    const uint64_t asked[] = {job->rule.pattern, job->rule.bits, (uint64_t)job->options.verify};
    TRY(ranks_require_same(team->ranks, asked, sizeof asked, "the fill's options", &team->error));
    TRY(team_start_clock(team));
    TRY(team_run(team, fill_slab, job));
    TRY(team_stop_clock(team, &result->compute_seconds));

    array_sums sums;
    TRY(array_checksum(job->array, false, &sums));
    result->checksum = sums.checksum;
    return job->options.verify ? team_run(team, verify_slab, job) : YOKE_OK;
}

yoke_status yoke_fill(yoke_array *array, const yoke_fill_options *options, yoke_fill_result *result,
                      yoke_error *error) {
    REQUIRE(array, error);
    USE_STANDARD_ARITHMETIC;
    fill_job job = {.array = array};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    yoke_fill_result ours = {0};
    const yoke_status status = run(&job, &ours);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(array->team, status, error);
}
