/* Sorting 64-bit keys on the host. qsort is ten times slower at the sizes that graphs have. */
#pragma once

#include "base/sizes.h"

/* Sorts keys below 2^bits and drops repeats. `spare` is as long as `keys`. Returns how many remain. */
uint64_t sort_unique(uint64_t *keys, uint64_t *spare, uint64_t count, int bits, int threads);

/* The position of the first sorted key that is not less than `key`. */
YOKE_INLINE uint64_t lower_bound_u64(const uint64_t *keys, uint64_t count, uint64_t key) {
    uint64_t low = 0;
    while (low < count) {
        const uint64_t middle = low + (count - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
