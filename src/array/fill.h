/* Fills and checksums: their operations, and the value of each element for every back end. */
#pragma once

#include "base/arithmetic.h"
#include "base/hash.h"
#include "device/operation.h"

typedef struct fill_rule {
    yoke_fill_pattern pattern;
    yoke_dtype dtype;
    uint64_t bits; /* the constant as stored, or the random state */
    int axes;
    uint64_t shape[YOKE_MAX_RANK];
} fill_rule;

YOKE_INLINE uint64_t bits_of_count(yoke_dtype dtype, uint64_t count) {
    if (dtype == YOKE_F32)
        return bits_of_f32((float)(int64_t)count);
    return dtype == YOKE_F64 ? bits_of_f64((double)(int64_t)count) : count;
}

YOKE_INLINE uint64_t bits_of_draw(yoke_dtype dtype, uint64_t draw) {
    if (dtype == YOKE_F32)
        return bits_of_f32((float)(int32_t)(draw >> 40) * 0x1p-24F);
    if (dtype == YOKE_F64)
        return bits_of_f64((double)(int64_t)(draw >> 11) * 0x1p-53);
    return dtype == YOKE_I32 ? draw >> 32 : draw;
}

YOKE_INLINE bool is_in_pulse(const fill_rule *rule, uint64_t index) {
    for (int axis = rule->axes - 1; axis >= 0; axis--) {
        const uint64_t extent = rule->shape[axis];
        const uint64_t position = index % extent;
        const uint64_t margin = 3 * extent / 8;
        if (position < margin || position >= extent - margin)
            return false;
        index /= extent;
    }
    return true;
}

/* `pattern` and `dtype` repeat the rule's, so that a caller can make them compile-time constants. */
YOKE_INLINE uint64_t fill_bits(const fill_rule *rule, yoke_fill_pattern pattern, yoke_dtype dtype,
                               uint64_t index) {
    switch (pattern) {
    case YOKE_FILL_IOTA:
        return bits_of_count(dtype, index);
    case YOKE_FILL_RANDOM:
        return bits_of_draw(dtype, random_at(rule->bits, index));
    case YOKE_FILL_PULSE:
        return bits_of_count(dtype, is_in_pulse(rule, index));
    default:
        return rule->bits;
    }
}

typedef struct fill_arguments {
    void *target;   /* 16-byte aligned, unless the geometry is forced */
    range elements; /* their indices in the whole array */
    fill_rule rule;
    yoke_geometry geometry; /* all zero lets the back end choose */
} fill_arguments;

typedef struct checksum_arguments {
    void *data;
    range elements;
    yoke_dtype dtype;
    bool standardise_nans; /* in `data` too: CPUs and GPUs make NaNs with different bits */
    array_sums *sums;      /* added to */
    bool skips_checksum;
} checksum_arguments;

DECLARE_OPERATION(fill, fill_arguments);
DECLARE_OPERATION(checksum, checksum_arguments);
