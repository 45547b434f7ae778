/* Sums, minima and maxima of an array, for every back end.
 *
 * A sum is exact, and so the same in any order. Each cell's significand is added, as an integer, to the bin
 * of its sign and the top of its exponent. Bins from anywhere add up word by word, and the host rounds once.
 * Such bins are a superaccumulator (Neal, arXiv:1505.05571).
 */
#pragma once

#include "device/operation.h"

enum { SUM_BINS = 256, NEGATIVE_BINS = SUM_BINS / 2, DIGIT_BITS = 32, MOST_DIGITS = 3 };

typedef struct reduce_totals {
    uint64_t greatest;                      /* extreme_key; for a sum, top_exponent if a cell has that */
    uint64_t low[SUM_BINS], high[SUM_BINS]; /* a bin holds low + high * 2^32; for sums only */
} reduce_totals;

typedef struct reduce_arguments {
    const void *data;      /* 16-byte aligned */
    reduce_totals *result; /* raised and added to */
    uint64_t count;
    yoke_dtype dtype;
    yoke_reduction reduction;
    const reduce_totals
        *sum; /* if given, an extreme is sought only if that sum met a cell that is not finite */
} reduce_arguments;

DECLARE_OPERATION(reduce, reduce_arguments);

YOKE_INLINE int fraction_bits(yoke_dtype dtype) {
    return dtype == YOKE_F32 ? 23 : 52;
}

/* That of infinities and NaNs. */
YOKE_INLINE uint32_t top_exponent(yoke_dtype dtype) {
    return dtype == YOKE_F32 ? 0xff : 0x7ff;
}

YOKE_INLINE uint64_t sign_bit(yoke_dtype dtype) {
    return (uint64_t)1 << (8 * dtype_size(dtype) - 1);
}

/* Each bin is worth 2 to this power times the one before. */
YOKE_INLINE int bin_spacing(yoke_dtype dtype) {
    return dtype == YOKE_F32 ? 2 : DIGIT_BITS;
}

YOKE_INLINE int digits_per_cell(yoke_dtype dtype) {
    return dtype == YOKE_F64 ? MOST_DIGITS : (int)dtype_size(dtype) / 4;
}

/* What a cell adds to `bin` and the next ones. */
typedef struct sum_term {
    uint32_t bin, exponent;
    uint32_t digits[MOST_DIGITS];
} sum_term;

/* A subnormal is doubled, since its exponent field is one less than it stands for. */
YOKE_INLINE sum_term term_of_f32(uint32_t bits) {
    const uint32_t exponent = bits >> 23 & 0xff;
    const uint32_t fraction = bits & 0x7fffff;
    const uint32_t significand = fraction + (exponent ? 0x800000 : fraction);
    const sum_term term = {bits >> 24, exponent, {significand << (exponent & 1), 0, 0}};
    return term;
}

YOKE_INLINE sum_term term_of_f64(uint64_t bits) {
    const uint32_t exponent = (uint32_t)(bits >> 52) & 0x7ff;
    const uint64_t fraction = bits & 0xfffffffffffff;
    const uint64_t significand = fraction + (exponent ? 0x10000000000000 : fraction);
    const uint32_t shift = exponent % DIGIT_BITS;
    const uint64_t upper = significand >> (DIGIT_BITS - shift);
    const sum_term term = {
        (uint32_t)(bits >> 63) * NEGATIVE_BINS + exponent / DIGIT_BITS,
        exponent,
        {(uint32_t)significand << shift, (uint32_t)upper, (uint32_t)(upper >> DIGIT_BITS)}};
    return term;
}

/* An integer is raised by sign_bit, which leaves none negative. */
YOKE_INLINE sum_term term_of(yoke_dtype dtype, uint64_t bits) {
    if (dtype_is_float(dtype))
        return dtype == YOKE_F32 ? term_of_f32((uint32_t)bits) : term_of_f64(bits);
    const uint64_t raised = bits ^ sign_bit(dtype);
    const sum_term term = {0, 0, {(uint32_t)raised, (uint32_t)(raised >> DIGIT_BITS), 0}};
    return term;
}

/* As wide as the cell, and greatest for the one that is sought. A NaN's is all ones, and wins. */
YOKE_INLINE uint64_t extreme_key(yoke_dtype dtype, bool seeks_least, uint64_t bits) {
    const uint64_t sign = sign_bit(dtype);
    const uint64_t ones = sign | (sign - 1);
    const uint64_t ordered = bits ^ (dtype_is_float(dtype) && (bits & sign) ? ones : sign);
    if (dtype_is_float(dtype) && (bits & (sign - 1)) > (uint64_t)top_exponent(dtype) << fraction_bits(dtype))
        return ones;
    return ordered ^ (seeks_least ? ones : 0);
}

/* The cell's bits again. */
YOKE_INLINE uint64_t bits_of_key(yoke_dtype dtype, bool seeks_least, uint64_t key) {
    const uint64_t sign = sign_bit(dtype);
    const uint64_t ones = sign | (sign - 1);
    const uint64_t ordered = key ^ (seeks_least ? ones : 0);
    return ordered ^ (dtype_is_float(dtype) && !(ordered & sign) ? ones : sign);
}

YOKE_INLINE void reduce_totals_add(reduce_totals *totals, const reduce_totals *more,
                                   yoke_reduction reduction) {
    totals->greatest = max_u64(totals->greatest, more->greatest);
    for (int bin = 0; bin < SUM_BINS && reduction == YOKE_SUM; bin++) {
        totals->low[bin] += more->low[bin];
        totals->high[bin] += more->high[bin];
    }
}
