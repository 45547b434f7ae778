#include "cli/bench/statistics.h"

#include <stdlib.h>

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
