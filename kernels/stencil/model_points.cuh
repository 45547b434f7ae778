// Sources and receivers, sorted into the tiles of a streaming kernel.
#pragma once

#include "kernels/stencil/model/common.cuh"
#include "kernels/stencil/model_pipeline.cuh"

struct tiled_points {
    std::vector<kernel_point> points;
    std::vector<point_plane> planes;
    unsigned plane_count = 0; // without the empty ones at the end
    // For each tile, modulo their number: how many times slower its points make it.
    std::vector<unsigned char> splits = std::vector<unsigned char>(SPLIT_TILES, 1);
};

tiled_points tile_points(const model_form &form, const model_pipeline &plan, const model_tables &tables);
