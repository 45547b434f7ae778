// Cuts the planes of each tile into chunks, so that the streaming kernel's blocks fill the GPU evenly.
#pragma once

#include "kernels/stencil/tiling.cuh"

// How many blocks a GPU runs at once for one partition.
struct block_room {
    double places;
    bool is_shared; // other partitions' blocks take the places that this one leaves empty
};

struct timed_chunking : chunking {
    double blocks;  // that have planes to step
    double rounds;  // that they take in all
    double longest; // the pass takes as long as so many rounds of an inner tile
};

timed_chunking chunk_planes(const oriented &view, const tiling &shape, range planes, block_room room);
