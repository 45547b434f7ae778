// Warp-wide helpers. Every lane of the warp must call them together.
#pragma once

#include <stdint.h>

constexpr unsigned ALL_LANES = 0xffffffffU;
constexpr unsigned WARP = 32;

__device__ __forceinline__ unsigned lane_id() {
    return threadIdx.x % WARP;
}

// How many of the lanes in `lanes` come before this one.
__device__ __forceinline__ unsigned lanes_before(unsigned lanes) {
    return __popc(lanes & ((1U << lane_id()) - 1));
}

template <typename T>
__device__ __forceinline__ T from_lane(T value, unsigned lane) {
    return __shfl_sync(ALL_LANES, value, int(lane));
}

template <typename T>
__device__ __forceinline__ T warp_inclusive_sum(T value) {
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2) {
        const T lower = __shfl_up_sync(ALL_LANES, value, distance);
        value += lane_id() >= distance ? lower : 0;
    }
    return value;
}

__device__ __forceinline__ uint32_t warp_sum(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(ALL_LANES, value);
#else
    return from_lane(warp_inclusive_sum(value), WARP - 1);
#endif
}

__device__ __forceinline__ uint64_t atomic_add(uint64_t *total, uint64_t amount) {
    return atomicAdd(reinterpret_cast<unsigned long long *>(total), amount);
}

// Adds every lane's amount with one atomic.
__device__ __forceinline__ void warp_add(uint64_t *total, uint64_t amount) {
    amount = warp_inclusive_sum(amount);
    if (lane_id() == WARP - 1 && amount != 0)
        atomic_add(total, amount);
}

// Reserves `amount` for each lane with one atomic, and returns where this lane's begins.
__device__ __forceinline__ uint64_t warp_reserve(uint64_t *total, uint64_t amount) {
    const uint64_t through = warp_inclusive_sum(amount);
    const uint64_t base = lane_id() == WARP - 1 && through != 0 ? atomic_add(total, through) : 0;
    return from_lane(base, WARP - 1) + through - amount;
}
