// Kernels that are compiled at run time. NVRTC is loaded on demand, so that yoke starts without it. From
// CUDA 12.9 on it keeps what it compiles in CUDA's own cache, so a kernel is slow only the first time.
#pragma once

#include "device/cuda/gpu.cuh"

#include <vector>

struct kernel_source {
    std::string definitions; // go in front of `text`, and tell the kernel from all others
    const char *text;
    const char *function;
    int threads, shared_bytes; // of a block
};

struct compiled {
    std::vector<char> image;
    std::string problem; // why there is no image
};

// Empty if NVRTC is there and knows the architecture; else why not.
const std::string &compiler_problem(int architecture);
compiled compile_source(const std::string &source, int architecture);
// Compiles, side by side, those that the GPU's `kernels` lack.
yoke_status load_kernels(device *self, const std::vector<kernel_source> &sources);
