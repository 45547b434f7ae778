// One level of many searches, a bit each; graph/many/state.h has the method.
//
// LANES neighbouring lanes form a group. It takes one piece of a row, and each of its lanes 128 of the
// searches, so a neighbour's bits arrive in one request. A lane stops loading once it misses nothing.
#include "device/cuda/gpu.cuh"
#include "graph/many/state.h"
#include "kernels/common/warp.cuh"

namespace {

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

// ---- Cutting rows into pieces ----

// The rows' first pieces come first, the longest in front. The others can then skip what those have found.
__device__ unsigned class_of_first(uint64_t length) {
    return unsigned((LONGEST_PIECE - min_u64(length, LONGEST_PIECE)) / STRIDE_ARCS);
}

// Gives a place to each lane that wants one, with an atomic for each counter.
__device__ uint64_t reserve_in_class(uint64_t *counts, unsigned kind, bool is_wanted) {
    const unsigned alike = __match_any_sync(ALL_LANES, is_wanted ? kind : PIECE_CLASSES);
    const uint64_t first =
        is_wanted && lanes_before(alike) == 0 ? atomic_add(&counts[kind], __popc(alike)) : 0;
    return from_lane(first, __ffs(alike) - 1) + lanes_before(alike);
}

template <bool WRITES_PIECES>
__global__ void cut_rows(const piece_list list) {
    const uint64_t row = yoke_thread_index();
    const uint64_t length = row < list.row_count ? row_length(list.rows, row) : 0;
    const uint64_t later = length ? (length - 1) / LONGEST_PIECE : 0;
    uint64_t *counts = list.counts + (WRITES_PIECES ? PIECE_CLASSES : 0);
    const uint64_t first_place = reserve_in_class(counts, class_of_first(length), length > 0);
    const uint64_t later_place = warp_reserve(&counts[PIECE_CLASSES - 1], later);
    for (uint64_t i = 0; WRITES_PIECES && i * LONGEST_PIECE < length; i++)
        list.pieces[i == 0 ? first_place : later_place + i - 1] = {
            list.rows.offsets[row] + i * LONGEST_PIECE, uint32_t(row),
            uint32_t(min_u64(length - i * LONGEST_PIECE, LONGEST_PIECE))};
}

__global__ void place_classes(uint64_t *counts) {
    for (int kind = 0; kind < PIECE_CLASSES; kind++)
        counts[PIECE_CLASSES + kind + 1] = counts[PIECE_CLASSES + kind] + counts[kind];
}

cudaError_t launch_list_pieces(device *, cudaStream_t stream, const piece_list &list) {
    const yoke_geometry rows = yoke_geometry_for(list.row_count);
    cudaError_t status = cudaMemsetAsync(list.counts, 0, PIECE_COUNTS * sizeof *list.counts, stream);
    status = status ? status : yoke_launch(cut_rows<false>, rows, stream, list);
    status = status ? status : yoke_launch(place_classes, {{1, 1, 1}, {1, 1, 1}}, stream, list.counts);
    return status ? status : yoke_launch(cut_rows<true>, rows, stream, list);
}

// ---- Finding the fresh bits ----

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

    __device__ static search_bits &of(uint64_t *bits, uint64_t vertex) {
        return reinterpret_cast<search_bits *>(bits)[vertex * LANES + member()];
    }
};

__device__ void mark_fresh(const sweep_arguments &work, uint32_t vertex) {
    atomicOr(&work.is_fresh[vertex / WORD_BITS], 1U << vertex % WORD_BITS);
}

__device__ void add_bits(search_bits &target, search_bits added) {
    if (added.low)
        atomicOr(reinterpret_cast<unsigned long long *>(&target.low), added.low);
    if (added.high)
        atomicOr(reinterpret_cast<unsigned long long *>(&target.high), added.high);
}

__global__ void mark_sources(const __grid_constant__ sweep_arguments work) {
    const uint64_t search = yoke_thread_index();
    if (search >= work.batch.count)
        return;
    const uint64_t vertex = work.batch.sources[search];
    atomicOr(reinterpret_cast<unsigned long long *>(&work.fresh[vertex * work.words + search / 64]),
             1ULL << search % 64);
    mark_fresh(work, uint32_t(vertex));
}

// The piece's neighbours from `first` on, dealt among the group's lanes.
template <unsigned LANES>
struct arc_stride {
    uint32_t own[STRIDE_ARCS / LANES];

    __device__ arc_stride(adjacency rows, row_piece piece, uint32_t first, bool is_wanted) {
#pragma unroll
        for (unsigned j = 0; j < STRIDE_ARCS / LANES; j++) {
            const uint32_t arc = first + j * LANES + lane_group<LANES>::member();
            own[j] = is_wanted && arc < piece.length ? __ldg(&rows.neighbours[piece.begin + arc]) : NO_VERTEX;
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

// Returns the bits of `missing` that the piece's neighbours have.
template <unsigned LANES>
__device__ search_bits pull_piece(const sweep_arguments &work, row_piece piece, const search_bits wanted) {
    using group = lane_group<LANES>;
    search_bits missing = wanted;
    arc_stride<LANES> next(work.in.rows, piece, 0, group::any(bool(missing)));
    for (uint32_t first = 0; __any_sync(ALL_LANES, missing && first < piece.length); first += STRIDE_ARCS) {
        arc_stride<LANES> arcs = next;
        next = arc_stride<LANES>(work.in.rows, piece, first + STRIDE_ARCS, group::any(bool(missing)));
        if (!__any_sync(ALL_LANES, arcs.keep_only(work.has_news)))
            continue;
        search_bits offered[STRIDE_ARCS];
#pragma unroll
        for (unsigned j = 0; j < STRIDE_ARCS; j++) {
            const uint32_t vertex = arcs[j];
            offered[j] = vertex != NO_VERTEX && missing ? group::of(work.seen, vertex) : search_bits{};
        }
#pragma unroll
        for (const search_bits &bits : offered)
            missing = missing.without(bits);
    }
    return wanted.without(missing);
}

template <unsigned LANES>
__global__ void __launch_bounds__(BLOCK) pull(const __grid_constant__ sweep_arguments work) {
    using group = lane_group<LANES>;
    const uint64_t count = work.in.counts[PIECE_COUNTS - 1];
    const uint64_t later_pieces = work.in.counts[PIECE_CLASSES - 1];
    const search_bits live = {work.live[2 * group::member()], work.live[2 * group::member() + 1]};
    for (uint64_t i = yoke_thread_index() / LANES; i - group::number() < count;
         i += yoke_thread_count() / LANES) {
        const row_piece piece = i < count ? work.in.pieces[i] : row_piece{};
        search_bits &fresh = group::of(work.fresh, piece.row);
        search_bits missing = i < count ? live.without(group::of(work.seen, piece.row)) : search_bits{};
        // Only a hint: what other pieces add meanwhile is merely found twice.
        if (missing && i >= count - later_pieces)
            missing = missing.without(fresh);
        const search_bits found = pull_piece<LANES>(work, piece, missing);
        if (piece.length == LONGEST_PIECE || i >= count - later_pieces)
            add_bits(fresh, found);
        else if (found)
            fresh = found;
        if (group::any(bool(found)) && group::member() == 0)
            mark_fresh(work, piece.row);
    }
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

// Few pieces have news, so each lane looks at one, and the groups share out those that do.
template <unsigned LANES>
__global__ void __launch_bounds__(BLOCK) push(const __grid_constant__ sweep_arguments work) {
    using group = lane_group<LANES>;
    const uint64_t count = work.out.counts[PIECE_COUNTS - 1];
    for (uint64_t i = yoke_thread_index(); i - lane_id() < count; i += yoke_thread_count()) {
        unsigned chosen =
            __ballot_sync(ALL_LANES, i < count && bit_is_set(work.has_news, work.out.pieces[i].row));
        for (unsigned taken = 0; taken < unsigned(__popc(chosen)); taken += group::PER_WARP) {
            const unsigned lane = __fns(chosen, 0, int(taken + group::number() + 1));
            push_piece<LANES>(work, lane < WARP ? work.out.pieces[i - lane_id() + lane] : row_piece{});
        }
    }
}

// ---- Taking the fresh bits in ----

// Counts, for each of a lane's 128 searches, the vertices that it has reached. Plane k holds bit k of all the
// counts, so that one vertex costs a few logical operations.
class search_counts {
  public:
    static constexpr unsigned PLANES = 6, CAPACITY = (1U << PLANES) - 1;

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

__device__ void write_depths(const sweep_arguments &work, uint64_t first_search, uint64_t bits,
                             uint64_t vertex) {
    for (; bits; bits &= bits - 1)
        work.batch.depths[(first_search + __ffsll(bits) - 1) * work.batch.graph.vertices + vertex] =
            int32_t(work.depth);
}

// Settles one word's vertices, and returns the most that a lane has counted.
template <unsigned LANES>
__device__ unsigned settle_word(const sweep_arguments &work, uint64_t word, uint32_t vertices,
                                search_counts &counts) {
    using group = lane_group<LANES>;
    constexpr unsigned AT_ONCE = LANES < 4 ? LANES : 4;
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
            const uint64_t vertex = word * WORD_BITS + (first + j) * group::PER_WARP + group::number();
            if (!fresh[j])
                continue;
            group::of(work.seen, vertex) = seen[j] | fresh[j];
            group::of(work.fresh, vertex) = {};
            counts.add(fresh[j]);
            if (work.batch.depths) {
                write_depths(work, group::member() * LANE_SEARCHES, fresh[j].low, vertex);
                write_depths(work, group::member() * LANE_SEARCHES + 64, fresh[j].high, vertex);
            }
        }
    }
    return LANES;
}

template <unsigned LANES>
__global__ void __launch_bounds__(BLOCK) settle(const __grid_constant__ sweep_arguments work) {
    __shared__ uint32_t totals[LANES * LANE_SEARCHES];
    for (unsigned i = threadIdx.x; i < LANES * LANE_SEARCHES; i += BLOCK)
        totals[i] = 0;
    __syncthreads();
    uint32_t *own_totals = totals + lane_group<LANES>::member() * LANE_SEARCHES;
    search_counts counts;
    unsigned counted = 0;
    uint64_t arcs = 0;
    for (uint64_t word = yoke_thread_index() / WARP; word * WORD_BITS < work.batch.graph.vertices;
         word += yoke_thread_count() / WARP) {
        const uint32_t vertices = work.is_fresh[word];
        __syncwarp();
        if (lane_id() == 0) {
            work.has_news[word] = vertices;
            work.is_fresh[word] = 0;
        }
        if (vertices == 0)
            continue;
        arcs += vertices >> lane_id() & 1 ? row_length(work.out.rows, word * WORD_BITS + lane_id()) : 0;
        counted += settle_word<LANES>(work, word, vertices, counts);
        if (counted + LANES > search_counts::CAPACITY) {
            counts.empty_into(own_totals);
            counted = 0;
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

template <unsigned LANES>
cudaError_t launch_level(device *self, cudaStream_t stream, const sweep_arguments &work) {
    const cudaError_t status =
        work.depth == 0 ? yoke_launch(mark_sources, yoke_geometry_for(work.batch.count), stream, work)
        : work.pushes
            ? yoke_launch(push<LANES>, yoke_geometry_for(piece_capacity(&work.out)), stream, work)
            : yoke_launch(pull<LANES>, yoke_geometry_for(piece_capacity(&work.in) * LANES), stream, work);
    return status
               ? status
               : yoke_launch(settle<LANES>, resident_geometry(self, work.batch.graph.vertices), stream, work);
}

cudaError_t launch_sweep(device *self, cudaStream_t stream, const sweep_arguments &work) {
    const unsigned lanes = work.words * 64 / LANE_SEARCHES;
    const auto launch = lanes == 8   ? launch_level<8>
                        : lanes == 4 ? launch_level<4>
                        : lanes == 2 ? launch_level<2>
                                     : launch_level<1>;
    return launch(self, stream, work);
}

template <unsigned... LANES>
cudaError_t load_widths() {
    return preload(cut_rows<false>, cut_rows<true>, place_classes, mark_sources, push<LANES>...,
                   pull<LANES>..., settle<LANES>...);
}

cudaError_t load_sweep(device *, piece_list &) {
    return load_widths<1, 2, 4, 8>();
}

} // namespace

const gpu_code list_pieces_on_gpu = gpu_code_of<launch_list_pieces, load_sweep>();
const gpu_code sweep_on_gpu = gpu_code_of<launch_sweep>();
