// Chooses the kernel and the tiling for each length of pass, and the best length, from estimates of their
// times.
#pragma once

#include "kernels/stencil/tiling.cuh"

#include <optional>

// What a partition has to work with.
struct workplace {
    double multiprocessors; // its share of them
    int shared_bytes;       // the most that a block may have
    int architecture;       // 90 for sm_90
    int partitions;         // among which the planes are split
    uint64_t seed;          // if not 0, chooses at random, so that tests on small arrays meet every tiling
    bool is_shared;         // with other partitions
};

struct choice {
    tiling shape;
    double clocks; // of one pass
};

// None if no compiled kernel suits the pattern and the array.
std::optional<choice> choose_tiling(const stencil_pattern &pattern, int steps, const workplace &place);
// The length of pass, up to `most`, that makes a step cheapest, or 0. Every shorter pass has a tiling too.
int choose_depth(const stencil_pattern &pattern, int most, const workplace &place);
