#include "cli/bench/measurement.h"

#include "base/sort.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

double measurement_rate(const measurement *result, int repeat) {
    return result->amount / result->seconds[repeat] / 1e9;
}

void measurement_summarise(measurement *result) {
    const int count = result->repeats;
    result->median = result->spread = NAN;
    if (count == 0)
        return;
    double rates[MOST_REPEATS];
    for (int i = 0; i < count; i++)
        rates[i] = measurement_rate(result, i);
    sort_reals(rates, count);
    result->median = quantile(rates, count, 0.5);
    result->spread = (quantile(rates, count, 0.75) - quantile(rates, count, 0.25)) / result->median;
}

bool is_first_listing(const char *const devices[], int index) {
    for (int i = 0; i < index; i++)
        if (strcmp(devices[i], devices[index]) == 0)
            return false;
    return true;
}

void describe_sharing(const measurement *result, char text[64]) {
    int distinct = 0;
    for (int p = 0; p < result->partitions; p++)
        distinct += is_first_listing(result->devices, p);
    if (distinct == result->partitions)
        *text = '\0';
    else if (distinct > 1)
        snprintf(text, 64, "%d partitions share %d devices", result->partitions, distinct);
    else
        snprintf(text, 64, "%d partitions share %s", result->partitions,
                 strcmp(result->devices[0], "cpu") == 0 ? "the CPU" : "one GPU");
}

void describe_bytes(measurement *result, uint64_t bytes) {
    const bool is_large = bytes >> 30 != 0;
    snprintf(result->work, sizeof result->work, "%g %s", (double)bytes / (is_large ? 0x1p30 : 0x1p20),
             is_large ? "GiB" : "MiB");
}
