// Lays a row from each lane end to end, so that every lane gets a like number of arcs whatever the degrees.
// Prefix sums share out the arcs, as in Merrill et al., "Scalable GPU Graph Traversal", PPoPP 2012.
#pragma once

#include "graph/rows.h"
#include "kernels/common/warp.cuh"

// Every lane of the warp calls each function together. `Count` must hold the sum of the 32 degrees.
template <typename Count>
class warp_rows {
  public:
    Count total; // arcs

    __device__ warp_rows(adjacency rows, uint32_t row, bool has_row) : neighbours(rows.neighbours) {
        const uint64_t begin = has_row ? rows.offsets[row] : 0;
        const Count degree = has_row ? Count(rows.offsets[row + 1] - begin) : 0;
        through = warp_inclusive_sum(degree);
        origin = begin - (through - degree);
        total = from_lane(through, WARP - 1);
    }

    // The lane whose row has that arc.
    __device__ unsigned holder(Count arc) const {
        unsigned lane = 0;
#pragma unroll
        for (unsigned stride = WARP / 2; stride > 0; stride /= 2)
            lane += from_lane(through, lane + stride - 1) <= arc ? stride : 0;
        return lane;
    }

    // NO_VERTEX past the last arc.
    __device__ uint32_t neighbour(Count arc, unsigned holder) const {
        const uint64_t at = from_lane(origin, holder) + arc;
        return arc < total ? __ldg(&neighbours[at]) : NO_VERTEX;
    }

  private:
    const uint32_t *const neighbours;
    Count through;
    uint64_t origin;
};
