// Sources and receivers, sorted into the tiles of a streaming kernel.
#pragma once

#include "kernels/stencil/model/common.cuh"
#include "kernels/stencil/model_pipeline.cuh"

struct tiled_points {
    std::vector<tile_point> points;
    std::vector<point_plane> planes;
    unsigned plane_count = 0; // without the empty ones at the end
    std::vector<tile_part> parts;
};

tiled_points tile_points(const model_form &form, const model_pipeline &plan, const model_tables &tables);
