/* The sum, least or greatest of an array's cells. */
#include "array/array.h"
#include "array/exact_sum.h"
#include "base/abi.h"
#include "base/process.h"

#include <math.h>
#include <stdlib.h>

typedef struct reduce_job {
    const yoke_array *array;
    yoke_reduction reduction;
    reduce_totals *totals; /* one for each partition */
} reduce_job;

static yoke_status reduce_into(partition *part, const reduce_job *job, const reduce_step *work) {
    TRY(device_zero(&part->device, work->result, sizeof *work->result));
    TRY(device_submit(&part->device, QUEUE_MAIN, &(step){STEP_REDUCE, .reduce = *work}));
    return device_read(&part->device, &job->totals[part->index], work->result, sizeof *work->result);
}

static yoke_status reduce_slab(partition *part, void *context) {
    const reduce_job *job = context;
    reduce_step work = {.data = job->array->slabs[part->index].cells,
                        .count = range_length(array_elements(job->array, part->index)),
                        .dtype = job->array->spec.dtype,
                        .reduction = job->reduction};
    if (work.count == 0)
        return YOKE_OK;
    pool buffers = NULL;
    TRY(pool_allocate(&buffers, &part->device, MEMORY_DEVICE, sizeof *work.result, (void *)&work.result));
    const yoke_status status = reduce_into(part, job, &work);
    if (status != YOKE_OK)
        device_drain(&part->device, QUEUE_MAIN);
    const yoke_status released = pool_release(&buffers);
    return status ? status : released;
}

static yoke_status find_totals(const yoke_array *array, yoke_reduction reduction, reduce_totals *all) {
    yoke_team *team = array->team;
    reduce_job job = {array, reduction, calloc((size_t)team->size, sizeof *job.totals)};
    if (!job.totals)
        return FAIL_HOST_MEMORY(&team->error, (size_t)team->size * sizeof *job.totals);
    const yoke_status status = team_run(team, reduce_slab, &job);
    for (int p = team->first; p < team->end; p++)
        reduce_totals_add(all, &job.totals[p], reduction);
    free(job.totals);
    TRY(status);
    yoke_ranks *ranks = team->ranks;
    if (reduction == YOKE_SUM) {
        TRY(ranks_combine(ranks, COMBINE_SUM, all->low, SUM_BINS, &team->error));
        TRY(ranks_combine(ranks, COMBINE_SUM, all->high, SUM_BINS, &team->error));
    }
    return ranks_combine(ranks, COMBINE_MAX, &all->greatest, 1, &team->error);
}

/* Gives every NaN the same bits. */
static double standard(double value) {
    return isnan(value) ? (double)NAN : value;
}

static yoke_status find_extreme(const yoke_array *array, yoke_reduction reduction,
                                yoke_reduce_result *result) {
    const yoke_dtype dtype = array->spec.dtype;
    reduce_totals totals = {0};
    TRY(find_totals(array, reduction, &totals));
    const uint64_t bits = bits_of_key(dtype, reduction == YOKE_MIN, totals.greatest);
    if (dtype_is_float(dtype)) {
        const union {
            uint32_t bits;
            float value;
        } narrow = {(uint32_t)bits};
        const union {
            uint64_t bits;
            double value;
        } wide = {bits};
        result->value = standard(dtype == YOKE_F32 ? narrow.value : wide.value);
    } else {
        result->integer = dtype == YOKE_I32 ? (int32_t)bits : (int64_t)bits;
        result->value = (double)result->integer;
    }
    return YOKE_OK;
}

/* With an infinity or a NaN among the cells, the two extremes decide the sum. */
static yoke_status sum_non_finite(const yoke_array *array, yoke_reduce_result *result) {
    yoke_reduce_result least = {0};
    yoke_reduce_result greatest = {0};
    TRY(find_extreme(array, YOKE_MIN, &least));
    TRY(find_extreme(array, YOKE_MAX, &greatest));
    result->value = standard(least.value + greatest.value);
    return YOKE_OK;
}

static yoke_status find_sum(const yoke_array *array, yoke_reduce_result *result) {
    const yoke_dtype dtype = array->spec.dtype;
    reduce_totals totals = {0};
    TRY(find_totals(array, YOKE_SUM, &totals));
    if (totals.greatest == top_exponent(dtype))
        return sum_non_finite(array, result);
    if (exact_sum_round(&totals, dtype, array->spec.shape[0] * array->row_cells, result))
        return YOKE_OK;
    if (dtype_is_float(dtype))
        return FAIL(&array->team->error, YOKE_OVERFLOW,
                    "the cells are finite, but their sum does not fit in f64");
    return FAIL(&array->team->error, YOKE_OVERFLOW, "the sum, about %g, does not fit in i64", result->value);
}

yoke_status yoke_array_reduce(yoke_array *array, yoke_reduction reduction, yoke_reduce_result *result,
                              yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(result, error);
    TRY(abi_check(result, error));
    if ((unsigned)reduction > YOKE_MAX)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_reduction", reduction);
    USE_STANDARD_ARITHMETIC;
    yoke_reduce_result ours = {0};
    const yoke_status status =
        reduction == YOKE_SUM ? find_sum(array, &ours) : find_extreme(array, reduction, &ours);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(array->team, status, error);
}
