/* Launch geometries for the tests of the index function. */
#pragma once

#include "harness.h"

#include <yoke/launch.cuh>

static inline yoke_dim3 draw_extent(uint32_t most) {
    const uint32_t x = (uint32_t)draw(1, most);
    const uint32_t y = (uint32_t)draw(1, most);
    const yoke_dim3 extent = {x, y, (uint32_t)draw(1, most)};
    return extent;
}

enum { GEOMETRIES = 400 };

/* Each limit of CUDA's first, then random ones. */
static inline yoke_geometry geometry_number(int number) {
    static const yoke_geometry extremes[] = {{{1, 1, 1}, {1, 1, 1}},     {{3, 2, 2}, {1024, 1, 1}},
                                             {{2, 3, 2}, {1, 1024, 1}},  {{2, 2, 3}, {4, 4, 64}},
                                             {{1, 65535, 2}, {3, 1, 1}}, {{2, 1, 65535}, {1, 1, 3}},
                                             {{70000, 2, 1}, {1, 3, 1}}};
    if (number < (int)(sizeof extremes / sizeof *extremes))
        return extremes[number];
    const yoke_dim3 grid = draw_extent(7);
    const yoke_geometry geometry = {grid, draw_extent(10)};
    return geometry;
}
