// What a block does in every kind of search kernel.
#pragma once

#include "kernels/graph/bfs_narrow.cuh"

struct block_space {
    union {
        warp_space warps[SEARCH_WARPS];
        narrow_arcs listed;
    };
    narrow_state narrow;
    bfs_tally frontier, found;
};

// One thread of a block reads and writes the shared tallies: thousands would queue up on them.
__device__ inline void read_tally(block_space &space, const bfs_tally &tally) {
    if (threadIdx.x == 0) {
        space.frontier = tally;
        space.found = {};
    }
    __syncthreads();
}

__device__ inline void add_tally(block_space &space, lane_tally own, bfs_tally &tally) {
    if (__any_sync(ALL_LANES, own.vertices != 0 || own.arcs != 0)) {
        warp_add(&space.found.vertices, own.vertices);
        warp_add(&space.found.arcs, own.arcs);
    }
    __syncthreads();
    if (threadIdx.x == 0 && (space.found.vertices != 0 || space.found.arcs != 0)) {
        atomic_add(&tally.vertices, space.found.vertices);
        atomic_add(&tally.arcs, space.found.arcs);
        space.found = {};
    }
}

// Of its partition.
__device__ inline bool is_leader() {
    return blockIdx.x == 0 && threadIdx.x == 0;
}

__device__ inline warp_space &own_space(block_space &space) {
    return space.warps[threadIdx.x / WARP];
}

// A warp's batches of claims.
struct claim_share {
    uint64_t first, end, stride;
};

__device__ inline claim_share share_of_grid(uint64_t count) {
    return {warp_number() * WARP_BATCH, count, warp_count() * WARP_BATCH};
}

// Gives `depth` to the unreached vertices of `claim_at(i)`, and passes over those of other partitions.
// Sources are distinct, and an isolated one is marked visited already.
template <typename ClaimAt>
__device__ lane_tally admit_claims(const bfs_part &part, uint32_t depth, uint32_t *visited, claim_share share,
                                   warp_space &space, ClaimAt claim_at) {
    frontier_writer frontier(part, depth, space);
    for (uint64_t batch = share.first; batch < share.end; batch += share.stride) {
        bfs_claim claims[LOADS_IN_FLIGHT];
        bool is_won[LOADS_IN_FLIGHT];
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            const uint64_t i = batch + j * WARP + lane_id();
            claims[j] = i < share.end ? claim_at(i) : bfs_claim{NO_VERTEX, 0};
        }
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++)
            is_won[j] = claims[j].vertex - part.graph.begin < part.graph.rows &&
                        (depth == 0 || !bit_is_set(visited, claims[j].vertex));
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            const uint32_t vertex = claims[j].vertex;
            const uint32_t bit = 1U << vertex % WORD_BITS;
            is_won[j] = is_won[j] && (!(atomicOr(&visited[vertex / WORD_BITS], bit) & bit) || depth == 0);
        }
#pragma unroll
        for (unsigned j = 0; j < LOADS_IN_FLIGHT; j++) {
            const uint32_t row = claims[j].vertex - part.graph.begin;
            if (is_won[j])
                part.labels[row] = {int32_t(depth), claims[j].parent};
            frontier.add(is_won[j], row);
        }
        frontier.make_room();
    }
    frontier.finish();
    return frontier.tally;
}

// For thread `first` of `stride`.
__device__ inline void reset_part(const bfs_part &part, uint64_t first, uint64_t stride) {
    for (uint64_t pair = first; pair < part.graph.rows / 2; pair += stride)
        reinterpret_cast<uint4 *>(part.labels)[pair] = {~0U, ~0U, ~0U, ~0U};
    if (first == 0 && part.graph.rows % 2 != 0)
        part.labels[part.graph.rows - 1] = {-1, NO_VERTEX};
    for (uint64_t word = first; word * WORD_BITS < part.graph.vertices; word += stride)
        part.visited[0][word] = part.visited[1][word] = bfs_initial_word(&part, word);
    for (uint64_t word = first; word < sizeof(bfs_report) / sizeof(uint32_t); word += stride)
        reinterpret_cast<uint32_t *>(part.report)[word] = 0;
}
