#include "base/sort.h"

#include <stdlib.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, MAX_SHARES = 32, KEYS_PER_SHARE = 1 << 15 };

/* One stable pass of a radix sort. Each share of the keys gets its own range within each digit's. */
static void sort_by_digit(const uint64_t *source, uint64_t *target, uint64_t count, int shift, int threads) {
    const uint64_t shares = min_u64(min_u64((uint64_t)threads, MAX_SHARES), count / KEYS_PER_SHARE + 1);
    uint64_t next[MAX_SHARES][DIGITS];
#pragma omp parallel for num_threads(threads) if (shares > 1)
    for (uint64_t share = 0; share < shares; share++) {
        const range own = range_share(count, shares, share);
        for (int digit = 0; digit < DIGITS; digit++)
            next[share][digit] = 0;
        for (uint64_t i = own.begin; i < own.end; i++)
            next[share][(source[i] >> shift) % DIGITS]++;
    }
    uint64_t position = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        for (uint64_t share = 0; share < shares; share++) {
            const uint64_t length = next[share][digit];
            next[share][digit] = position;
            position += length;
        }
    }
#pragma omp parallel for num_threads(threads) if (shares > 1)
    for (uint64_t share = 0; share < shares; share++) {
        const range own = range_share(count, shares, share);
        for (uint64_t i = own.begin; i < own.end; i++)
            target[next[share][(source[i] >> shift) % DIGITS]++] = source[i];
    }
}

uint64_t sort_unique(uint64_t *keys, uint64_t *spare, uint64_t count, int bits, int threads) {
    uint64_t *sorted = keys;
    for (int shift = 0; shift < bits; shift += DIGIT_BITS) {
        uint64_t *target = sorted == keys ? spare : keys;
        sort_by_digit(sorted, target, count, shift, threads);
        sorted = target;
    }
    uint64_t kept = 0;
    for (uint64_t i = 0; i < count; i++)
        if (kept == 0 || sorted[i] != keys[kept - 1])
            keys[kept++] = sorted[i];
    return kept;
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void sort_reals(double values[], int count) {
    qsort(values, (size_t)count, sizeof *values, by_value);
}

double quantile(const double sorted[], int count, double fraction) {
    const double position = fraction * (count - 1);
    const int below = (int)position;
    if (below + 1 == count)
        return sorted[below];
    return sorted[below] + (position - below) * (sorted[below + 1] - sorted[below]);
}

double median(double values[], int count) {
    sort_reals(values, count);
    return quantile(values, count, 0.5);
}
