/* From the bins of a sum to its value. */
#pragma once

#include "array/reduce.h"

/* Rounds the sum of `count` finite cells. Returns false if it overflows, as yoke_array_reduce describes. */
bool exact_sum_round(const reduce_totals *totals, yoke_dtype dtype, uint64_t count,
                     yoke_reduce_result *result);
