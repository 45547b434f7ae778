// Cuts rows into pieces, and lists those by length.
#pragma once

#include "graph/many/state.h"
#include "kernels/common/warp.cuh"

namespace {

// Rows' first pieces are listed from the longest down. Their later pieces come near the end, when they can
// skip what the first have found, but before the shortest rows, which leave no warp to finish alone.
constexpr unsigned LATER_CLASS = PIECE_CLASSES - 3;

__device__ unsigned class_of_first(uint64_t length) {
    const unsigned rank = unsigned((LONGEST_PIECE - min_u64(length, LONGEST_PIECE)) / STRIDE_ARCS);
    return rank + (rank >= LATER_CLASS);
}

// A block counts its pieces in shared memory, and then takes places for each class with one atomic.
template <bool WRITES_PIECES>
__global__ void cut_rows(const piece_list list) {
    __shared__ uint32_t counts[PIECE_CLASSES];
    __shared__ uint64_t starts[PIECE_CLASSES];
    if (threadIdx.x < PIECE_CLASSES)
        counts[threadIdx.x] = 0;
    __syncthreads();
    const uint64_t row = yoke_thread_index();
    const uint64_t length = row < list.row_count ? row_length(list.rows, row) : 0;
    const uint32_t later = length ? uint32_t((length - 1) / LONGEST_PIECE) : 0;
    const uint32_t first_turn = length ? atomicAdd(&counts[class_of_first(length)], 1) : 0;
    const uint32_t later_turn = later ? atomicAdd(&counts[LATER_CLASS], later) : 0;
    __syncthreads();
    if (threadIdx.x < PIECE_CLASSES && counts[threadIdx.x] != 0)
        starts[threadIdx.x] =
            atomic_add(&list.counts[WRITES_PIECES * PIECE_CLASSES + threadIdx.x], counts[threadIdx.x]);
    __syncthreads();
    for (uint64_t i = 0; WRITES_PIECES && i * LONGEST_PIECE < length; i++) {
        const uint64_t place =
            i == 0 ? starts[class_of_first(length)] + first_turn : starts[LATER_CLASS] + later_turn + i - 1;
        list.pieces[place] = {list.rows.offsets[row] + i * LONGEST_PIECE, uint32_t(row),
                              uint16_t(min_u64(length - i * LONGEST_PIECE, LONGEST_PIECE)), i == 0,
                              i == later};
    }
}

__global__ void place_classes(uint64_t *counts) {
    for (int kind = 0; kind < PIECE_CLASSES; kind++)
        counts[PIECE_CLASSES + kind + 1] = counts[PIECE_CLASSES + kind] + counts[kind];
}

} // namespace
