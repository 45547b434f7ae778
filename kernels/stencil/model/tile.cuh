// A block's tile of a plane, and how its cells move between memory, shared memory and registers.

constexpr int TILE_COLUMNS = LANES * COLUMNS;
constexpr int TILE_ROWS = THREAD_ROWS * ROWS;
constexpr int TILE_CELLS = TILE_ROWS * TILE_COLUMNS;
constexpr int PACKS = COLUMNS / PACK;
constexpr int WIDE = COLUMNS * sizeof(real) < 16 ? COLUMNS : 16 / sizeof(real);

#define FOR_EACH_CELL                                                                                        \
    _Pragma("unroll") for (int y = 0; y < ROWS; y++) _Pragma("unroll") for (int x = 0; x < COLUMNS; x++)

// A thread's cells of one plane.
struct patch {
    real at[ROWS][COLUMNS];
};

template <int COUNT>
struct alignas(COUNT * sizeof(real)) cell_pack {
    real cells[COUNT];
};

__device__ __forceinline__ void read_row(real *registers, const real *shared) {
#pragma unroll
    for (int x = 0; x < COLUMNS; x += WIDE) {
        const cell_pack<WIDE> pack = *reinterpret_cast<const cell_pack<WIDE> *>(shared + x);
#pragma unroll
        for (int i = 0; i < WIDE; i++)
            registers[x + i] = pack.cells[i];
    }
}

template <int COUNT>
__device__ __forceinline__ void write_pack(real *memory, const real *registers) {
    cell_pack<COUNT> pack;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        pack.cells[i] = registers[i];
    *reinterpret_cast<cell_pack<COUNT> *>(memory) = pack;
}

__device__ __forceinline__ void write_patch(real *shared, const patch &cells) {
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i += WIDE)
        write_pack<WIDE>(shared + i / COLUMNS * TILE_COLUMNS + i % COLUMNS,
                         &cells.at[i / COLUMNS][i % COLUMNS]);
}

__device__ __forceinline__ void copy_ahead(real *shared, const real *global) {
#if __CUDA_ARCH__ >= 800
    const unsigned address = unsigned(__cvta_generic_to_shared(shared));
    if constexpr (PACK * sizeof(real) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                     "n"(PACK * sizeof(real))
                     : "memory");
#else
    *reinterpret_cast<cell_pack<PACK> *>(shared) = *reinterpret_cast<const cell_pack<PACK> *>(global);
#endif
}

__device__ __forceinline__ void end_requests() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

__device__ __forceinline__ void meet() {
    if (THREADS > 32)
        __syncthreads();
    else
        __syncwarp();
}

__device__ __forceinline__ void await_oldest_requests() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(AHEAD - 1) : "memory");
#endif
    meet();
}

// A tile along one axis. It stores STRIDE cells, and computes a rim around them that goes stale. Unless the
// axis wraps, a tile that would stick out is moved in, so that a border is always at the edge of a patch.
template <int SIZE, int STRIDE, int RIM, bool WRAPS>
struct tile_span {
    int first, store_begin, store_end, extent;

    __device__ tile_span(int tile, int extent) : extent(extent) {
        first = WRAPS ? tile * STRIDE - RIM : min(tile * STRIDE, extent - SIZE);
        store_begin = WRAPS || tile == 0 ? tile * STRIDE : tile * STRIDE + RIM;
        store_end = WRAPS                    ? min(store_begin + STRIDE, extent)
                    : first + SIZE == extent ? extent
                                             : (tile + 1) * STRIDE + RIM;
    }

    __device__ int position(int within) const {
        return WRAPS ? (first + within + RIM * extent) % extent : first + within;
    }

    __device__ int within(int position) const {
        return WRAPS ? (position - first + extent) % extent : position - first;
    }

    // Whether any of `count` cells is stored, or lies that near to one that is.
    __device__ bool is_near_stored(int within, int count, int before, int after) const {
        return first + within + count > store_begin - before && first + within < store_end + after;
    }
};

using row_span = tile_span<TILE_ROWS, Y_STRIDE, Y_RIM, Y_WRAPS>;
using column_span = tile_span<TILE_COLUMNS, X_STRIDE, X_RIM, X_WRAPS>;

// Neighbouring lanes move neighbouring packs, and shared memory sorts them into patches, so that any width is
// read and written in full lines.
struct tile {
    const row_span down;
    const column_span across;
    const int top = THREAD_ROWS > 1 ? threadIdx.y *ROWS : 0;
    const int left = threadIdx.x * COLUMNS;
    const int own = top * TILE_COLUMNS + left;
    int rows[ROWS], columns[PACKS]; // of its packs, as offsets within a plane

    __device__ explicit tile(const model_launch &job)
        : down(IS_FLAT ? 0 : blockIdx.x / job.tiles_x, IS_FLAT ? 1 : job.rows),
          across(blockIdx.x % job.tiles_x, job.columns) {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++) {
            rows[i / PACKS] = down.position(top + i / PACKS) * job.columns;
            columns[i % PACKS] = across.position(pack_column(i));
        }
    }

    __device__ static int pack_column(int pack) {
        return (pack % PACKS * LANES + threadIdx.x) * PACK;
    }

    __device__ int pack_place(int pack) const {
        return (top + pack / PACKS) * TILE_COLUMNS + pack_column(pack);
    }

    // A bit for each pack that lies that near to a stored cell. The compiler must not see how it came about,
    // or it saves a register by working it out again in every turn.
    __device__ unsigned packs_near(int above, int below, int left, int right) const {
        unsigned bits = 0;
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            bits |= unsigned((IS_FLAT || down.is_near_stored(top + i / PACKS, 1, above, below)) &&
                             across.is_near_stored(pack_column(i), PACK, left, right))
                    << i;
        return __shfl_sync(~0U, bits, (threadIdx.y * LANES + threadIdx.x) % 32);
    }

    // Unless x wraps, a row's packs are a constant apart, and share one address.
    template <typename Real>
    __device__ Real *pack_in(Real *plane, int i) const {
        return X_WRAPS ? plane + unsigned(rows[i / PACKS] + columns[i % PACKS])
                       : plane + unsigned(rows[i / PACKS] + columns[0]) + i % PACKS * LANES * PACK;
    }

    __device__ void request(real *slot, const real *plane, unsigned packs) const {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            if (packs >> i & 1)
                copy_ahead(slot + pack_place(i), pack_in(plane, i));
    }

    __device__ void store(real *plane, const patch &cells, real *sorting, unsigned packs) const {
        if (PACKS > 1) {
            __syncwarp();
            write_patch(sorting + own, cells);
            __syncwarp();
        }
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++) {
            cell_pack<PACK> sorted;
            if (PACKS > 1)
                sorted = *reinterpret_cast<const cell_pack<PACK> *>(sorting + pack_place(i));
            if (packs >> i & 1)
                write_pack<PACK>(pack_in(plane, i), PACKS > 1 ? sorted.cells : cells.at[i / PACKS]);
        }
    }
};
