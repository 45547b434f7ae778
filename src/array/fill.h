/* The value of each element of a fill, for every back end. */
#pragma once

#include "base/hash.h"

#include <string.h>

typedef struct fill_rule {
    yoke_fill_pattern pattern;
    yoke_dtype dtype;
    uint64_t bits; /* the constant as stored, or the random state */
    int rank;
    uint64_t shape[YOKE_MAX_RANK];
} fill_rule;

YOKE_INLINE uint64_t bits_of_f32(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

YOKE_INLINE uint64_t bits_of_f64(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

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
    for (int axis = rule->rank - 1; axis >= 0; axis--) {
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
