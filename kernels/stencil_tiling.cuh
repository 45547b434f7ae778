// How the fused kernel is shaped for a pattern, and laid over an array.
#pragma once

#include "core/stencil_pattern.h"
#include "stencil_fused.cuh"

#include <string>

struct tiling {
    int steps;
    int rows, columns; // a thread's cells
    int warps;         // a block's, one below the other
    int pack;          // cells per access of global memory
    int min_blocks;    // per multiprocessor, which bounds the registers
    int lookahead;     // planes fetched into the L2 cache ahead of time
};

// The most steps worth fusing, or 0 if the pattern does not suit the fused kernel.
int deepest_fusion(const stencil_pattern &pattern);
tiling tiling_for(const stencil_pattern &pattern, int steps);
// The macros that specialise stencil_fused.cuh. The weights are arguments, not part of it.
std::string fused_definitions(const stencil_pattern &pattern, const tiling &shape);
// Fills in the sizes, tiles and chunks, for a GPU that runs `resident` blocks at once.
void lay_out(fused_launch &launch, const stencil_pattern &pattern, const tiling &shape, int resident);
