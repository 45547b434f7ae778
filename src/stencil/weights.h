/* From a preset, or the caller's weights, to the pattern that the back ends run. */
#pragma once

#include "array/array.h"

yoke_status stencil_pattern_make(stencil_pattern *pattern, const yoke_array *array,
                                 const yoke_stencil_options *options);
