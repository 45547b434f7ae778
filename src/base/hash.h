/* Counter-based random numbers and checksums. Neither depends on how the work is split. */
#pragma once

#include "base/sizes.h"

#define GOLDEN_GAMMA 0x9e3779b97f4a7c15ULL

/* SplitMix64's output function, a bijection. */
YOKE_INLINE uint64_t mix64(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ULL;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebULL;
    return bits ^ (bits >> 31);
}

/* Output number `index`, from 0, of SplitMix64 started in `state`. */
YOKE_INLINE uint64_t random_at(uint64_t state, uint64_t index) {
    return mix64(state + (index + 1) * GOLDEN_GAMMA);
}

/* Keeps the streams of neighbouring seeds apart. */
YOKE_INLINE uint64_t random_state(uint64_t seed) {
    return random_at(seed, 0);
}

/* A checksum is the sum of these modulo 2^64, so it can be added up in any order. */
YOKE_INLINE uint64_t checksum_term(uint64_t index, uint64_t bits) {
    return mix64(random_at(0, index) ^ bits);
}

/* What the checksum step adds up. */
typedef struct array_sums {
    uint64_t checksum, non_finite;
} array_sums;

/* Adds one element to `sums`. Returns its bits, with any NaN replaced by the one standard NaN. */
YOKE_INLINE uint64_t array_sums_add(array_sums *sums, yoke_dtype dtype, uint64_t index, uint64_t bits) {
    if (dtype_is_float(dtype)) {
        const bool wide = dtype == YOKE_F64;
        const uint64_t infinity = wide ? 0x7ff0000000000000ULL : 0x7f800000ULL;
        const uint64_t magnitude = bits & (wide ? 0x7fffffffffffffffULL : 0x7fffffffULL);
        sums->non_finite += magnitude >= infinity;
        if (magnitude > infinity)
            bits = wide ? 0x7ff8000000000000ULL : 0x7fc00000ULL;
    }
    sums->checksum += checksum_term(index, bits);
    return bits;
}
