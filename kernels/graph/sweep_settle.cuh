// The second half of a sweep's level: takes the fresh bits in, and counts them for each search.
#pragma once

#include "kernels/graph/sweep_bits.cuh"

namespace {

// Counts, for each of a lane's 128 searches, the vertices that it has reached. Plane k holds bit k of all the
// counts, so that one vertex costs a few logical operations.
class search_counts {
  public:
    static constexpr unsigned PLANES = 7, CAPACITY = (1U << PLANES) - 1;

    __device__ void add(search_bits carry) {
#pragma unroll
        for (search_bits &plane : planes) {
            const search_bits both = plane & carry;
            plane = plane ^ carry;
            carry = both;
        }
    }

    // Lanes start at different searches, and so in different banks.
    __device__ void empty_into(uint32_t *totals) {
        for (unsigned turn = 0; turn < 64; turn++) {
            const unsigned bit = (turn + lane_id()) % 64;
            uint32_t low = 0;
            uint32_t high = 0;
#pragma unroll
            for (unsigned k = 0; k < PLANES; k++) {
                low |= uint32_t(planes[k].low >> bit & 1) << k;
                high |= uint32_t(planes[k].high >> bit & 1) << k;
            }
            if (low)
                atomicAdd(&totals[bit], low);
            if (high)
                atomicAdd(&totals[64 + bit], high);
        }
        *this = {};
    }

  private:
    search_bits planes[PLANES] = {};
};

__device__ void write_depths(const sweep_arguments &work, uint64_t first_bit, uint64_t bits,
                             uint64_t vertex) {
    for (; bits; bits &= bits - 1) {
        const uint64_t search = work.report->searches[first_bit + __ffsll(bits) - 1];
        work.batch.depths[search * work.batch.graph.vertices + vertex] = int32_t(work.depth);
    }
}

// Settles one word's vertices, of which a lane counts up to LANES. Returns those that are now full.
template <unsigned LANES>
__device__ uint32_t settle_word(const sweep_arguments &work, uint64_t word, uint32_t vertices,
                                search_counts &counts) {
    using group = lane_group<LANES>;
    constexpr unsigned AT_ONCE = LANES < 4 ? LANES : 4;
    uint32_t unfilled = 0;
    for (unsigned first = 0; first < LANES; first += AT_ONCE) {
        search_bits fresh[AT_ONCE], seen[AT_ONCE];
#pragma unroll
        for (unsigned j = 0; j < AT_ONCE; j++) {
            const unsigned bit = (first + j) * group::PER_WARP + group::number();
            fresh[j] = vertices >> bit & 1 ? group::of(work.fresh, word * WORD_BITS + bit) : search_bits{};
            seen[j] = vertices >> bit & 1 ? group::of(work.seen, word * WORD_BITS + bit) : search_bits{};
        }
#pragma unroll
        for (unsigned j = 0; j < AT_ONCE; j++) {
            const unsigned bit = (first + j) * group::PER_WARP + group::number();
            const search_bits found = fresh[j].without(seen[j]);
            unfilled |= uint32_t(bool(group::live(work).without(seen[j] | found))) << bit;
            if (!found)
                continue;
            const uint64_t vertex = word * WORD_BITS + bit;
            group::of(work.seen, vertex) = seen[j] | found;
            counts.add(found);
            if (work.batch.depths) {
                write_depths(work, group::member() * LANE_SEARCHES, found.low, vertex);
                write_depths(work, group::member() * LANE_SEARCHES + 64, found.high, vertex);
            }
        }
    }
#pragma unroll
    for (unsigned distance = 1; distance < WARP; distance *= 2)
        unfilled |= __shfl_xor_sync(ALL_LANES, unfilled, int(distance));
    return vertices & ~unfilled;
}

constexpr unsigned SETTLING_BLOCKS = 2; // to a multiprocessor

// A warp reads 32 of its words at a time, since in some levels nearly all are zero.
template <unsigned LANES>
__global__ void __launch_bounds__(BLOCK, SETTLING_BLOCKS)
    settle(const __grid_constant__ sweep_arguments work) {
    __shared__ uint32_t totals[LANES * LANE_SEARCHES];
    for (unsigned i = threadIdx.x; i < LANES * LANE_SEARCHES; i += BLOCK)
        totals[i] = 0;
    __syncthreads();
    uint32_t *own_totals = totals + lane_group<LANES>::member() * LANE_SEARCHES;
    search_counts counts;
    unsigned counted = 0;
    uint64_t arcs = 0;
    const uint64_t warps = yoke_thread_count() / WARP;
    const uint64_t words = divide_up(work.batch.graph.vertices, WORD_BITS);
    for (uint64_t first = yoke_thread_index() / WARP; first < words; first += WARP * warps) {
        const uint64_t own_word = first + lane_id() * warps;
        uint32_t own_vertices = 0;
        if (own_word < words) {
            work.has_news[own_word] = own_vertices = work.is_fresh[own_word];
            work.is_fresh[own_word] = 0;
        }
        for (unsigned lanes = __ballot_sync(ALL_LANES, own_vertices != 0); lanes; lanes &= lanes - 1) {
            const uint64_t word = from_lane(own_word, __ffs(lanes) - 1);
            const uint32_t vertices = from_lane(own_vertices, __ffs(lanes) - 1);
            const uint64_t degree =
                vertices >> lane_id() & 1 ? row_length(work.out.rows, word * WORD_BITS + lane_id()) : 0;
            const uint32_t filled = settle_word<LANES>(work, word, vertices, counts);
            if (lane_id() == 0 && filled != 0)
                atomicOr(&work.is_full[word], filled);
            arcs += degree;
            if ((counted += LANES) + LANES > search_counts::CAPACITY) {
                counts.empty_into(own_totals);
                counted = 0;
            }
        }
    }
    if (counted > 0)
        counts.empty_into(own_totals);
    warp_add(&work.report->arcs, arcs);
    __syncthreads();
    for (unsigned i = threadIdx.x; i < LANES * LANE_SEARCHES; i += BLOCK)
        if (totals[i] != 0)
            atomicAdd(&work.report->vertices[i], totals[i]);
}

} // namespace
