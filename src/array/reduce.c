/* The sum, least or greatest of an array's cells. */
#include "array/reduce.h"

#include "array/halos.h"
#include "array/reducer.h"
#include "base/abi.h"
#include "base/arithmetic.h"

#include <float.h>
#include <stdlib.h>

/* ---- On the CPU ---- */

/* Neighbouring cells often share a bin, and would wait for each other if it had only one copy. */
enum { COPIES = 4 };
/* So many digits cannot overflow a bin. */
#define BATCH_CELLS ((uint64_t)1 << 24)

#define SPECIALISED static inline __attribute__((always_inline))

SPECIALISED uint64_t cell_bits(const void *data, yoke_dtype dtype, uint64_t index) {
    return dtype_size(dtype) == 4 ? ((const uint32_t *)data)[index] : ((const uint64_t *)data)[index];
}

SPECIALISED void add_batch(const void *data, yoke_dtype dtype, range batch, reduce_totals *totals) {
    uint64_t bins[SUM_BINS][COPIES] = {{0}};
    for (uint64_t i = batch.begin; i < batch.end; i++) {
        const sum_term term = term_of(dtype, cell_bits(data, dtype, i));
        for (int d = 0; d < digits_per_cell(dtype); d++)
            bins[term.bin + (uint32_t)d][i % COPIES] += term.digits[d];
        if (term.exponent == top_exponent(dtype))
            totals->greatest = term.exponent;
    }
    for (int bin = 0; bin < SUM_BINS; bin++) {
        for (int copy = 0; copy < COPIES; copy++) {
            totals->low[bin] += (uint32_t)bins[bin][copy];
            totals->high[bin] += bins[bin][copy] >> DIGIT_BITS;
        }
    }
}

SPECIALISED void reduce_as(const reduce_arguments *work, yoke_dtype dtype, range cells,
                           reduce_totals *totals) {
    if (work->reduction == YOKE_SUM) {
        for (uint64_t first = cells.begin; first < cells.end; first += BATCH_CELLS)
            add_batch(work->data, dtype, (range){first, min_u64(first + BATCH_CELLS, cells.end)}, totals);
        return;
    }
    uint64_t greatest = 0;
    for (uint64_t i = cells.begin; i < cells.end; i++)
        greatest = max_u64(greatest,
                           extreme_key(dtype, work->reduction == YOKE_MIN, cell_bits(work->data, dtype, i)));
    totals->greatest = greatest;
}

static void reduce_range(const reduce_arguments *work, range cells, reduce_totals *totals) {
    if (work->dtype == YOKE_F32)
        reduce_as(work, YOKE_F32, cells, totals);
    else if (work->dtype == YOKE_F64)
        reduce_as(work, YOKE_F64, cells, totals);
    else if (work->dtype == YOKE_I32)
        reduce_as(work, YOKE_I32, cells, totals);
    else
        reduce_as(work, YOKE_I64, cells, totals);
}

static yoke_status reduce_on_cpu(device *self, const void *arguments) {
    const reduce_arguments *work = arguments;
    if (work->sum && work->sum->greatest != top_exponent(work->dtype))
        return YOKE_OK;
    const int shares = work->count > PARALLEL_ITEMS ? self->threads : 1;
#pragma omp parallel for num_threads(shares) ordered
    for (int share = 0; share < shares; share++) {
        reduce_totals own = {0};
        reduce_range(work, range_share(work->count, (uint64_t)shares, (uint64_t)share), &own);
#pragma omp ordered
        reduce_totals_add(work->result, &own, work->reduction);
    }
    return YOKE_OK;
}

static void list_reduced(const void *arguments, footprint *used) {
    const reduce_arguments *work = arguments;
    footprint_add(used, READS, work->data, work->count * dtype_size(work->dtype));
    footprint_add(used, READS, work->sum, sizeof *work->sum);
    footprint_add(used, READS | WRITES, work->result, sizeof *work->result);
}

DEFINE_OPERATION(reduce, "reduce", list_reduced, reduce_on_cpu);

/* ---- From the bins of a sum to its value ---- */

/* The bins that a double can reach, and room for 2^64 of them to add up. */
enum { LIMBS = 2048 / DIGIT_BITS + MOST_DIGITS + 5 };

/* Limb i is worth 2^(32 i). Limbs are wide, so that carries can wait until the end. */
typedef struct long_integer {
    int64_t limbs[LIMBS];
} long_integer;

static void add_shifted(long_integer *number, int64_t sign, uint64_t amount, int shift) {
    for (; amount != 0; amount >>= DIGIT_BITS, shift += DIGIT_BITS) {
        const uint64_t shifted = (uint64_t)(uint32_t)amount << shift % DIGIT_BITS;
        number->limbs[shift / DIGIT_BITS] += sign * (uint32_t)shifted;
        number->limbs[shift / DIGIT_BITS + 1] += sign * (int64_t)(shifted >> DIGIT_BITS);
    }
}

/* Multiplies by `sign`, and leaves a digit in each limb. Returns false if the product is negative. */
static bool carry(long_integer *number, int64_t sign) {
    int64_t carried = 0;
    for (int i = 0; i < LIMBS; i++) {
        const int64_t limb = sign * number->limbs[i] + carried;
        number->limbs[i] = (uint32_t)limb;
        carried = (limb - number->limbs[i]) / ((int64_t)1 << DIGIT_BITS);
    }
    return carried == 0;
}

static int bit_length(const long_integer *number) {
    for (int i = LIMBS - 1; i >= 0; i--)
        if (number->limbs[i] != 0)
            return i * DIGIT_BITS + bits_for((uint64_t)number->limbs[i] + 1);
    return 0;
}

static uint64_t bit_at(const long_integer *number, int position) {
    return (uint64_t)number->limbs[position / DIGIT_BITS] >> position % DIGIT_BITS & 1;
}

/* The nearest double to number * 2^scale, ties to even. A subnormal sum is exact, so is not rounded twice. */
static double nearest(const long_integer *number, int scale) {
    const int length = bit_length(number);
    const int dropped = length > DBL_MANT_DIG ? length - DBL_MANT_DIG : 0;
    uint64_t kept = 0;
    for (int position = length - 1; position >= dropped; position--)
        kept = kept << 1 | bit_at(number, position);
    if (dropped > 0 && bit_at(number, dropped - 1)) {
        uint64_t rounds_up = kept & 1;
        for (int position = 0; position < dropped - 1 && !rounds_up; position++)
            rounds_up = bit_at(number, position);
        kept += rounds_up;
    }
    return ldexp((double)kept, dropped + scale);
}

/* Rounds the sum of `count` finite cells. Returns false if it overflows, as yoke_array_reduce describes. */
static bool exact_sum_round(const reduce_totals *totals, yoke_dtype dtype, uint64_t count,
                            yoke_reduce_result *result) {
    long_integer sum = {{0}};
    for (int bin = 0; bin < SUM_BINS; bin++) {
        const int64_t sign = bin < NEGATIVE_BINS ? 1 : -1;
        const int shift = bin % NEGATIVE_BINS * bin_spacing(dtype);
        add_shifted(&sum, sign, totals->low[bin], shift);
        add_shifted(&sum, sign, totals->high[bin], shift + DIGIT_BITS);
    }
    if (!dtype_is_float(dtype))
        add_shifted(&sum, -1, count, bits_for(sign_bit(dtype))); /* what term_of raised them by */

    long_integer magnitude = sum;
    const bool is_negative = !carry(&sum, 1);
    carry(&magnitude, is_negative ? -1 : 1);
    const int scale = dtype_is_float(dtype) ? -(int)(top_exponent(dtype) / 2) - fraction_bits(dtype) : 0;
    result->value = (is_negative ? -1 : 1) * nearest(&magnitude, scale);
    if (dtype_is_float(dtype))
        return isfinite(result->value);

    /* `sum` is now in two's complement. */
    const int64_t lowest_bits = (int64_t)((uint64_t)sum.limbs[1] << DIGIT_BITS | (uint64_t)sum.limbs[0]);
    const bool fits = bit_length(&magnitude) <= 64 && (lowest_bits < 0) == is_negative;
    result->integer = fits ? lowest_bits : is_negative ? INT64_MIN : INT64_MAX;
    return fits;
}

/* ---- The task ---- */

/* A sum of floats that are not all finite needs both extremes, so there are totals for each kind. */
enum { KINDS = YOKE_MAX + 1 };

yoke_status reducer_open(reducer *self, yoke_array *array, yoke_reduction reduction, yoke_error *error) {
    if ((unsigned)reduction > YOKE_MAX)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_reduction", reduction);
    const size_t count = (size_t)(array->team->end - array->team->first) * KINDS;
    self->array = array;
    self->reduction = reduction;
    self->read = calloc(count, sizeof *self->read);
    return self->read ? YOKE_OK : FAIL_HOST_MEMORY(error, count * sizeof *self->read);
}

void reducer_close(reducer *self) {
    free(self->read);
}

static reduce_totals *read_by(const reducer *self, int p) {
    return self->read + (size_t)(p - self->array->team->first) * KINDS;
}

yoke_status reducer_allocate(reducer *self, partition *part, pool *buffers) {
    return pool_allocate(buffers, &part->device, MEMORY_DEVICE, KINDS * sizeof(reduce_totals),
                         (void *)&self->queued[part->index]);
}

yoke_status reducer_queue(const reducer *self, partition *part) {
    reduce_totals *totals = self->queued[part->index];
    reduce_arguments work = {self->array->slabs[part->index].cells, totals + self->reduction,
                             range_length(array_elements(self->array, part->index)), self->array->spec.dtype,
                             self->reduction};
    TRY(device_zero(&part->device, totals, KINDS * sizeof *totals));
    if (work.count == 0)
        return YOKE_OK;
    TRY(submit_reduce(&part->device, QUEUE_MAIN, &work));
    if (self->reduction != YOKE_SUM || !dtype_is_float(work.dtype))
        return YOKE_OK;
    work.sum = work.result;
    for (int kind = YOKE_MIN; kind < KINDS; kind++) {
        work.reduction = (yoke_reduction)kind;
        work.result = totals + kind;
        TRY(submit_reduce(&part->device, QUEUE_MAIN, &work));
    }
    return YOKE_OK;
}

yoke_status reducer_read(const reducer *self, partition *part) {
    return device_read(&part->device, read_by(self, part->index), self->queued[part->index],
                       KINDS * sizeof(reduce_totals));
}

static yoke_status find_totals(const reducer *self, yoke_reduction reduction, reduce_totals *all) {
    yoke_team *team = self->array->team;
    for (int p = team->first; p < team->end; p++)
        reduce_totals_add(all, read_by(self, p) + reduction, reduction);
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

static yoke_status find_extreme(const reducer *self, yoke_reduction reduction, yoke_reduce_result *result) {
    const yoke_dtype dtype = self->array->spec.dtype;
    reduce_totals totals = {0};
    TRY(find_totals(self, reduction, &totals));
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
static yoke_status sum_non_finite(const reducer *self, yoke_reduce_result *result) {
    yoke_reduce_result least = {0};
    yoke_reduce_result greatest = {0};
    TRY(find_extreme(self, YOKE_MIN, &least));
    TRY(find_extreme(self, YOKE_MAX, &greatest));
    result->value = standard(least.value + greatest.value);
    return YOKE_OK;
}

static yoke_status find_sum(const reducer *self, yoke_reduce_result *result) {
    const yoke_array *array = self->array;
    const yoke_dtype dtype = array->spec.dtype;
    reduce_totals totals = {0};
    TRY(find_totals(self, YOKE_SUM, &totals));
    if (totals.greatest == top_exponent(dtype))
        return sum_non_finite(self, result);
    if (exact_sum_round(&totals, dtype, array->spec.shape[0] * array->row_cells, result))
        return YOKE_OK;
    if (dtype_is_float(dtype))
        return FAIL(&array->team->error, YOKE_OVERFLOW,
                    "the cells are finite, but their sum does not fit in f64");
    return FAIL(&array->team->error, YOKE_OVERFLOW, "the sum, about %g, does not fit in i64", result->value);
}

yoke_status reducer_finish(const reducer *self, yoke_reduce_result *result) {
    yoke_reduce_result ours = {0};
    const yoke_status status =
        self->reduction == YOKE_SUM ? find_sum(self, &ours) : find_extreme(self, self->reduction, &ours);
    abi_write(result, &ours, sizeof ours);
    return status;
}

static yoke_status reduce_now(partition *part, void *self) {
    pool buffers = NULL;
    TRY(reducer_allocate(self, part, &buffers));
    yoke_status status = reducer_queue(self, part);
    status = status ? status : reducer_read(self, part);
    if (status != YOKE_OK)
        device_drain(&part->device, QUEUE_MAIN);
    const yoke_status released = pool_release(&buffers);
    return status ? status : released;
}

yoke_status yoke_array_reduce(yoke_array *array, yoke_reduction reduction, yoke_reduce_result *result,
                              yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(result, error);
    TRY(abi_check(result, error));
    reducer job = {0};
    TRY(reducer_open(&job, array, reduction, error));
    USE_STANDARD_ARITHMETIC;
    yoke_status status = array_restore_halo(array);
    status = status ? status : team_run(array->team, reduce_now, &job);
    status = status ? status : reducer_finish(&job, result);
    reducer_close(&job);
    return team_conclude(array->team, status, error);
}
