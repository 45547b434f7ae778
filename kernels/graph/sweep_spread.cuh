// The first half of a sweep's level: finds the bits that are fresh at each vertex. A group takes one piece of
// a row, and a lane stops loading once it misses nothing.
#pragma once

#include "kernels/graph/sweep_bits.cuh"

namespace {

__device__ void mark_fresh(const sweep_arguments &work, uint32_t vertex) {
    atomicOr(&work.is_fresh[vertex / WORD_BITS], 1U << vertex % WORD_BITS);
}

__device__ void add_bits(search_bits &target, search_bits added) {
    if (added.low)
        atomicOr(reinterpret_cast<unsigned long long *>(&target.low), added.low);
    if (added.high)
        atomicOr(reinterpret_cast<unsigned long long *>(&target.high), added.high);
}

// How fast a search will spread, going by the degrees of its source's best neighbours.
__device__ uint64_t pace_of(adjacency rows, uint32_t source) {
    uint64_t pace = 0;
#pragma unroll
    for (unsigned i = 0; i < STRIDE_ARCS; i++)
        pace +=
            i < row_length(rows, source) ? row_length(rows, rows.neighbours[rows.offsets[source] + i]) : 0;
    return pace;
}

// One block. Searches of a like pace get the same lanes, so that the slow ones keep few lanes loading.
__global__ void __launch_bounds__(MOST_SEARCHES) mark_sources(const __grid_constant__ sweep_arguments work) {
    __shared__ uint32_t keys[MOST_SEARCHES];
    const uint32_t search = threadIdx.x;
    const uint32_t source = work.batch.sources[search];
    const uint32_t key = keys[search] =
        uint32_t(min_u64(pace_of(work.out.rows, source), UINT32_MAX / MOST_SEARCHES)) * MOST_SEARCHES +
        search;
    __syncthreads();
    uint32_t bit = 0;
    for (uint32_t other = 0; other < work.batch.count; other++)
        bit += keys[other] < key;
    work.report->searches[bit] = uint16_t(search);
    atomicOr(reinterpret_cast<unsigned long long *>(&work.fresh[uint64_t(source) * work.words + bit / 64]),
             1ULL << bit % 64);
    mark_fresh(work, source);
}

// The piece's neighbours from `first` on, dealt among the group's lanes.
template <unsigned LANES>
struct arc_stride {
    uint32_t own[STRIDE_ARCS / LANES];

    __device__ arc_stride(adjacency rows, row_piece piece, uint32_t first, bool is_wanted) {
#pragma unroll
        for (unsigned j = 0; j < STRIDE_ARCS / LANES; j++) {
            const uint32_t arc = first + j * LANES + lane_group<LANES>::member();
            own[j] =
                is_wanted && arc < piece.length ? __ldcs(&rows.neighbours[piece.begin + arc]) : NO_VERTEX;
        }
    }

    // Returns whether any is left.
    __device__ bool keep_only(const uint32_t *bitmap) {
        bool has_any = false;
#pragma unroll
        for (uint32_t &vertex : own) {
            vertex = vertex != NO_VERTEX && bit_is_set(bitmap, vertex) ? vertex : NO_VERTEX;
            has_any |= vertex != NO_VERTEX;
        }
        return has_any;
    }

    __device__ uint32_t operator[](unsigned j) const {
        return LANES == 1 ? own[j / LANES] : __shfl_sync(ALL_LANES, own[j / LANES], int(j % LANES), LANES);
    }
};

template <unsigned LANES>
__device__ void pull_piece(const sweep_arguments &work, row_piece piece) {
    using group = lane_group<LANES>;
    arc_stride<LANES> next(work.in.rows, piece, 0, true);
    search_bits &fresh = group::of(work.fresh, piece.row);
    // What the row's other pieces add to `fresh` meanwhile is merely found twice.
    const search_bits wanted = piece.length
                                   ? group::live(work).without(group::of(work.seen, piece.row) |
                                                               (piece.is_first ? search_bits{} : fresh))
                                   : search_bits{};
    search_bits missing = wanted;
    // A stride's neighbours are read two turns ahead, and sifted one turn ahead.
    arc_stride<LANES> after(work.in.rows, piece, STRIDE_ARCS, true);
    bool has_any = work.is_all_news || next.keep_only(work.has_news);
    for (uint32_t first = 0; __any_sync(ALL_LANES, missing && first < piece.length); first += STRIDE_ARCS) {
        search_bits offered[STRIDE_ARCS] = {};
        if (__any_sync(ALL_LANES, has_any)) {
#pragma unroll
            for (unsigned j = 0; j < STRIDE_ARCS; j++) {
                const uint32_t vertex = next[j];
                if (vertex != NO_VERTEX && missing)
                    offered[j] = group::of(work.seen, vertex);
            }
        }
        next = after;
        after = arc_stride<LANES>(work.in.rows, piece, first + 2 * STRIDE_ARCS, group::any(bool(missing)));
        has_any = work.is_all_news || next.keep_only(work.has_news);
#pragma unroll
        for (const search_bits &bits : offered)
            missing = missing.without(bits);
    }
    const search_bits found = wanted.without(missing);
    if (!piece.is_first || !piece.is_last)
        add_bits(fresh, found);
    else if (found)
        fresh = found;
    if (group::any(bool(found)) && group::member() == 0)
        mark_fresh(work, piece.row);
}

template <unsigned LANES>
__device__ void push_piece(const sweep_arguments &work, row_piece piece) {
    using group = lane_group<LANES>;
    const search_bits own = piece.length ? group::of(work.seen, piece.row) : search_bits{};
    for (uint32_t first = 0; __any_sync(ALL_LANES, first < piece.length); first += STRIDE_ARCS) {
        const arc_stride<LANES> arcs(work.out.rows, piece, first, true);
        uint32_t vertices[STRIDE_ARCS];
        search_bits added[STRIDE_ARCS];
#pragma unroll
        for (unsigned j = 0; j < STRIDE_ARCS; j++) {
            vertices[j] = arcs[j];
            added[j] = vertices[j] != NO_VERTEX && own ? own.without(group::of(work.seen, vertices[j]))
                                                       : search_bits{};
        }
#pragma unroll
        for (unsigned j = 0; j < STRIDE_ARCS; j++) {
            if (added[j]) {
                add_bits(group::of(work.fresh, vertices[j]), added[j]);
                mark_fresh(work, vertices[j]);
            }
        }
    }
}

// Each lane looks at a piece, and the warp's groups share out those that have work to do.
template <unsigned LANES, bool PUSHES>
__global__ void __launch_bounds__(BLOCK, 4) spread(const __grid_constant__ sweep_arguments work) {
    using group = lane_group<LANES>;
    __shared__ row_piece block_pieces[BLOCK];
    row_piece *chosen = block_pieces + threadIdx.x - lane_id();
    const piece_list &list = PUSHES ? work.out : work.in;
    const uint64_t i = yoke_thread_index();
    const row_piece own = i < list.counts[PIECE_COUNTS - 1] ? list.pieces[i] : row_piece{};
    const bool has_work =
        own.length && (PUSHES ? bit_is_set(work.has_news, own.row) : !bit_is_set(work.is_full, own.row));
    const unsigned lanes = __ballot_sync(ALL_LANES, has_work);
    if (has_work)
        chosen[lanes_before(lanes)] = own;
    __syncwarp();
    for (unsigned turn = group::number(); turn - group::number() < unsigned(__popc(lanes));
         turn += group::PER_WARP) {
        const row_piece piece = turn < unsigned(__popc(lanes)) ? chosen[turn] : row_piece{};
        if (PUSHES)
            push_piece<LANES>(work, piece);
        else
            pull_piece<LANES>(work, piece);
    }
}

} // namespace
