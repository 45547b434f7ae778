/* Reductions on the CPU. */
#include "device/steps.h"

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

SPECIALISED void reduce_as(const reduce_step *work, yoke_dtype dtype, range span, reduce_totals *totals) {
    if (work->reduction == YOKE_SUM) {
        for (uint64_t first = span.begin; first < span.end; first += BATCH_CELLS)
            add_batch(work->data, dtype, (range){first, min_u64(first + BATCH_CELLS, span.end)}, totals);
        return;
    }
    uint64_t greatest = 0;
    for (uint64_t i = span.begin; i < span.end; i++)
        greatest = max_u64(greatest,
                           extreme_key(dtype, work->reduction == YOKE_MIN, cell_bits(work->data, dtype, i)));
    totals->greatest = greatest;
}

static void reduce_span(const reduce_step *work, range span, reduce_totals *totals) {
    if (work->dtype == YOKE_F32)
        reduce_as(work, YOKE_F32, span, totals);
    else if (work->dtype == YOKE_F64)
        reduce_as(work, YOKE_F64, span, totals);
    else if (work->dtype == YOKE_I32)
        reduce_as(work, YOKE_I32, span, totals);
    else
        reduce_as(work, YOKE_I64, span, totals);
}

void cpu_reduce(const device *self, const reduce_step *work) {
    const int shares = work->count > PARALLEL_ITEMS ? self->threads : 1;
#pragma omp parallel for num_threads(shares) ordered
    for (int share = 0; share < shares; share++) {
        reduce_totals own = {0};
        reduce_span(work, range_share(work->count, (uint64_t)shares, (uint64_t)share), &own);
#pragma omp ordered
        reduce_totals_add(work->result, &own, work->reduction);
    }
}
