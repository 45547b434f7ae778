#include "array/exact_sum.h"

#include <float.h>
#include <math.h>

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

bool exact_sum_round(const reduce_totals *totals, yoke_dtype dtype, uint64_t count,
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
