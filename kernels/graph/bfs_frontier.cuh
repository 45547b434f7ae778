// How a warp adds the vertices that it finds to a frontier's queue.
#pragma once

#include "graph/bfs/state.h"
#include "kernels/common/warp.cuh"

constexpr unsigned SEARCH_BLOCK = 1024;
constexpr unsigned SEARCH_WARPS = SEARCH_BLOCK / WARP;
constexpr unsigned LOADS_IN_FLIGHT = 4; // per lane, in every inner loop
constexpr unsigned WARP_BATCH = WARP * LOADS_IN_FLIGHT;
constexpr unsigned TILE_ROWS = 16 * WARP; // what a warp takes at a time, bottom-up
constexpr int COUNTED_OUTBOXES = 64;
static_assert(WARP_BATCH == HUB_DEGREE, "a warp expands one chunk of a hub at a time");

// A warp's shared memory.
struct warp_space {
    union {
        uint32_t found_rows[2 * WARP_BATCH];
        uint16_t open_rows[TILE_ROWS];
    };
    union {
        uint32_t found_bits[TILE_ROWS / WORD_BITS];
        uint32_t outbox_places[COUNTED_OUTBOXES];
    };
};

// Consecutive numbers fall on different blocks, so that a little work spreads over the whole GPU.
__device__ __forceinline__ unsigned warp_number() {
    return threadIdx.x / WARP * gridDim.x + blockIdx.x;
}

__device__ __forceinline__ unsigned warp_count() {
    return gridDim.x * (blockDim.x / WARP);
}

// One lane's share of a bfs_tally.
struct lane_tally {
    uint32_t vertices = 0;
    uint64_t arcs = 0;
};

// Rows collect in shared memory, since an atomic for each handful would be the whole cost of a level.
class frontier_writer {
  public:
    lane_tally tally;

    __device__ frontier_writer(const bfs_part &part, uint32_t depth, warp_space &space)
        : part(part), depth(depth), rows(space.found_rows) {}

    // At most LOADS_IN_FLIGHT times between calls of make_room.
    __device__ void add(bool is_found, uint32_t row) {
        const unsigned lanes = __ballot_sync(ALL_LANES, is_found);
        if (is_found)
            rows[held + lanes_before(lanes)] = row;
        held += __popc(lanes);
    }

    __device__ void make_room() {
        if (held >= WARP_BATCH)
            write_batch();
    }

    __device__ void finish() {
        while (held > 0)
            write_batch();
    }

  private:
    const bfs_part &part;
    const uint32_t depth;
    uint32_t *const rows;
    unsigned held = 0;

    // One atomic gives a hub both its place in the list and its chunks' numbers, so those stay in order.
    __device__ static uint64_t hub_increment(uint32_t degree) {
        return degree >= HUB_DEGREE ? uint64_t(1) << 32 | (degree + HUB_DEGREE - 1) / HUB_DEGREE : 0;
    }

    __device__ void write_batch() {
        __syncwarp();
        const unsigned count = min(held, WARP_BATCH);
        held -= count;
        uint32_t degrees[LOADS_IN_FLIGHT];
        uint64_t hubs = 0;
        unsigned ordinary = 0;
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            const unsigned i = j * WARP + lane_id();
            degrees[j] = i < count ? uint32_t(row_length(part.graph.out, rows[held + i])) : 0;
            tally.vertices += i < count;
            tally.arcs += degrees[j];
            hubs += hub_increment(degrees[j]);
            ordinary += degrees[j] > 0 && degrees[j] < HUB_DEGREE;
        }
        bfs_tally &shared = part.report->tallies[depth % 3];
        uint64_t queue_at = warp_reserve(&shared.queued, ordinary);
        uint64_t hub_at = __any_sync(ALL_LANES, hubs != 0) ? warp_reserve(&shared.hubs, hubs) : 0;
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            if (degrees[j] == 0)
                continue;
            const uint32_t row = rows[held + j * WARP + lane_id()];
            if (degrees[j] < HUB_DEGREE)
                part.queue[depth % 2][queue_at++] = row;
            else
                part.hubs[depth % 2][hub_at >> 32] = {row, uint32_t(hub_at)};
            hub_at += hub_increment(degrees[j]);
        }
        __syncwarp();
    }
};
