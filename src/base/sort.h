/* Sorting on the host, and what sorted values give. */
#pragma once

#include "base/sizes.h"

/* Sorts keys below 2^bits and drops repeats. `spare` is as long as `keys`. Returns how many remain.
 * qsort is ten times slower at the sizes that graphs have. */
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

void sort_reals(double values[], int count);
/* The value `fraction` of the way through `sorted`, interpolated. */
double quantile(const double sorted[], int count, double fraction);
/* Sorts `values`, of which there must be at least one. */
double median(double values[], int count);
