/* Constant weights, as a method for passes. The field comes first, and the forcing, if any, second. */
#pragma once

#include "stencil/passes.h"
#include "stencil/pattern.h"

typedef struct linear_stencil {
    stencil_pattern pattern;
    bool is_brief;
    int partitions;       /* the team's */
    uint64_t tiling_seed; /* likewise */
    stencil_tap *taps[MAX_PARTITIONS];
} linear_stencil;

/* From a preset, or the caller's weights, to the pattern that the back ends run. */
yoke_status stencil_pattern_make(stencil_pattern *pattern, const yoke_array *array,
                                 const yoke_stencil_options *options);

pass_method linear_method(linear_stencil *stencil);
