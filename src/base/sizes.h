/* Size and partition arithmetic, for the host and for kernels. */
#pragma once

#include <yoke/launch.cuh>
#include <yoke/yoke.h>

#include <stdbool.h>

/* Of one process, and of all the ranks together. */
enum { MAX_DEVICES = 64, MAX_PARTITIONS = 1024 };

#define KIB ((uint64_t)1 << 10)
#define MIB ((uint64_t)1 << 20)
#define GIB ((uint64_t)1 << 30)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct range {
    uint64_t begin, end;
} range;

YOKE_INLINE uint64_t min_u64(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

YOKE_INLINE uint64_t max_u64(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

YOKE_INLINE uint64_t divide_up(uint64_t a, uint64_t b) {
    return a / b + (a % b != 0);
}

YOKE_INLINE uint64_t round_up(uint64_t a, uint64_t multiple) {
    return divide_up(a, multiple) * multiple;
}

/* Saturating arithmetic: a size that overflows stays too large, and so is refused. */
YOKE_INLINE uint64_t add_capped(uint64_t a, uint64_t b) {
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

YOKE_INLINE uint64_t multiply_capped(uint64_t a, uint64_t b) {
    return b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

YOKE_INLINE uint64_t subtract_capped(uint64_t a, uint64_t b) {
    return a > b ? a - b : 0;
}

/* The bits needed to tell `count` values apart. */
YOKE_INLINE int bits_for(uint64_t count) {
    int bits = 0;
    while (bits < 64 && ((uint64_t)1 << bits) < count)
        bits++;
    return bits;
}

YOKE_INLINE uint64_t range_length(range items) {
    return items.end - items.begin;
}

/* Share `index` of `parts` shares of `count` items, which differ by one at most. */
YOKE_INLINE range range_share(uint64_t count, uint64_t parts, uint64_t index) {
    const uint64_t begin = index * (count / parts) + min_u64(index, count % parts);
    const range share = {begin, begin + count / parts + (index < count % parts)};
    return share;
}

YOKE_INLINE range range_overlap(range a, range b) {
    const uint64_t begin = max_u64(a.begin, b.begin);
    const range both = {begin, max_u64(begin, min_u64(a.end, b.end))};
    return both;
}

/* Where `position` lands on an axis of so many cells. Past a fixed or constant border it stays outside. */
YOKE_INLINE int64_t fold_index(yoke_boundary boundary, int64_t cells, int64_t position) {
    const int64_t last = cells - 1;
    const int64_t repeats_end = boundary == YOKE_REFLECT;
    while ((position < 0 || position > last) && boundary != YOKE_CONSTANT && boundary != YOKE_FIXED) {
        if (boundary == YOKE_NEAREST || last == 0)
            position = position < 0 ? 0 : last;
        else if (boundary == YOKE_WRAP)
            position += position < 0 ? cells : -cells;
        else
            position = position < 0 ? -position - repeats_end : 2 * last + repeats_end - position;
    }
    return position;
}

YOKE_INLINE size_t dtype_size(yoke_dtype dtype) {
    return dtype == YOKE_F64 || dtype == YOKE_I64 ? 8 : 4;
}

YOKE_INLINE bool dtype_is_float(yoke_dtype dtype) {
    return dtype == YOKE_F32 || dtype == YOKE_F64;
}
