// Compiles the fused stencil kernel. NVRTC is loaded on demand, so that yoke starts without it. From
// CUDA 12.9 on it keeps what it compiles in CUDA's own cache, so a pattern is slow only the first time.
#pragma once

#include <string>
#include <vector>

struct compiled {
    std::vector<char> image;
    std::string problem; // why there is no image
};

// Empty if NVRTC is there and knows the architecture; else why not.
std::string compiler_problem(int architecture);
compiled compile_fused(const std::string &definitions, int architecture);
