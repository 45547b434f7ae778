// How the fused kernel is shaped for a pattern, and laid over an array.
#pragma once

#include "device/cuda/compiler.cuh"
#include "kernels/stencil/fused/launch.cuh"
#include "stencil/pattern.h"

struct tiling {
    int steps;
    int rows, columns; // a thread's cells
    int warps;         // a block's, one below the other
    int pack;          // cells per access of global memory
    int min_blocks;    // per multiprocessor, which bounds the registers
    int stages;        // planes on their way from memory
    int shared_bytes;
    int width;  // a block's threads along x
    int planes; // a thread's, in a pass of one step
};

// The most steps worth fusing, or 0 if the fused kernel does not suit the pattern or the array.
// `shared_bytes` is the most that the GPU gives a block.
int deepest_fusion(const stencil_pattern &pattern, int shared_bytes);
// For any number of steps up to the deepest.
tiling tiling_for(const stencil_pattern &pattern, int steps, int shared_bytes);
// The kernel, behind the macros that specialise it. The weights are arguments, not part of it.
kernel_source fused_source(const stencil_pattern &pattern, const tiling &shape);
// All but the pointers, for writing `planes` on a GPU that runs `resident` blocks at once.
fused_launch lay_out(const stencil_pattern &pattern, const tiling &shape, range planes, int resident);
yoke_dim3 grid_of(const fused_launch &launch, const tiling &shape);
