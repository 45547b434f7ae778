// How lanes hold the bits of many searches. LANES neighbouring lanes form a group, which works on one vertex.
// Each of its lanes has 128 of the searches, so that a vertex's bits arrive in one request.
#pragma once

#include "graph/many/state.h"
#include "kernels/common/warp.cuh"

constexpr unsigned BLOCK = 256; // what yoke_geometry_for gives

struct __align__(16) search_bits {
    uint64_t low, high;

    __device__ explicit operator bool() const {
        return (low | high) != 0;
    }
    __device__ search_bits operator|(search_bits other) const {
        return {low | other.low, high | other.high};
    }
    __device__ search_bits operator&(search_bits other) const {
        return {low & other.low, high & other.high};
    }
    __device__ search_bits operator^(search_bits other) const {
        return {low ^ other.low, high ^ other.high};
    }
    __device__ search_bits without(search_bits other) const {
        return {low & ~other.low, high & ~other.high};
    }
};

template <unsigned LANES>
struct lane_group {
    static constexpr unsigned PER_WARP = WARP / LANES;

    __device__ static unsigned member() {
        return threadIdx.x % LANES;
    }
    __device__ static unsigned number() {
        return lane_id() / LANES;
    }

    // Every lane of the warp calls this together.
    __device__ static bool any(bool is_true) {
        return __ballot_sync(ALL_LANES, is_true) >> number() * LANES & ((1U << LANES) - 1);
    }

    __device__ static search_bits live(const sweep_arguments &work) {
        return {work.live[2 * member()], work.live[2 * member() + 1]};
    }

    __device__ static search_bits &of(uint64_t *bits, uint64_t vertex) {
        return reinterpret_cast<search_bits *>(bits)[vertex * LANES + member()];
    }
};
