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

__device__ __forceinline__ void read_row(real *registers, const real *shared) {
#pragma unroll
    for (int x = 0; x < COLUMNS; x += WIDE)
        load_pack<WIDE>(registers + x, shared + x);
}

__device__ __forceinline__ void write_row(real *shared, const real *registers) {
#pragma unroll
    for (int x = 0; x < COLUMNS; x += WIDE)
        store_pack<WIDE>(shared + x, registers + x);
}

__device__ inline int thread_number() {
    return THREAD_ROWS > 1 ? threadIdx.y * LANES + threadIdx.x : threadIdx.x;
}

__device__ __forceinline__ void meet() {
    if (THREADS > 32)
        __syncthreads();
    else
        __syncwarp();
}

// Neighbouring lanes move neighbouring packs, and shared memory sorts them into patches, so that any width is
// read and written in full lines.
struct tile {
    const tile_span down, across;
    const int top = THREAD_ROWS > 1 ? threadIdx.y *ROWS : 0;
    const int left = threadIdx.x * COLUMNS;
    const int own = top * TILE_COLUMNS + left;
    const int lane_pack = pinned(top * TILE_COLUMNS + threadIdx.x * PACK); // its first pack, within the tile
    // Its packs within a plane. Unless x wraps, those of a row are a constant apart, and share one address.
    int offsets[ROWS][X_WRAPS ? PACKS : 1];

    __device__ explicit tile(const model_launch &job)
        : down(IS_FLAT ? 0 : blockIdx.x / job.tiles_x, IS_FLAT ? 1 : job.rows, TILE_ROWS, Y_STRIDE, Y_RIM,
               Y_WRAPS),
          across(blockIdx.x % job.tiles_x, job.columns, TILE_COLUMNS, X_STRIDE, X_RIM, X_WRAPS) {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i += X_WRAPS ? 1 : PACKS)
            offsets[i / PACKS][i % PACKS] =
                pinned(down.position(top + i / PACKS) * job.columns + across.position(pack_column(i)));
    }

    __device__ static int pack_column(int pack) {
        return (pack % PACKS * LANES + threadIdx.x) * PACK;
    }

    // A bit for each pack that lies that near to a stored cell.
    __device__ unsigned packs_near(int above, int below, int left, int right) const {
        unsigned bits = 0;
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            bits |= unsigned((IS_FLAT || down.is_near_stored(top + i / PACKS, 1, above, below)) &&
                             across.is_near_stored(pack_column(i), PACK, left, right))
                    << i;
        return pinned(bits);
    }

    template <typename Real>
    __device__ Real *pack_in(Real *plane, int i) const {
        return advanced(plane, offsets[i / PACKS][X_WRAPS ? i % PACKS : 0], sizeof(real)) +
               (X_WRAPS ? 0 : i % PACKS * LANES * PACK);
    }

    // Row DY of the thread's patch, which may be another thread's. Beyond the tile, any row serves.
    template <int DY>
    __device__ int row_place() const {
        constexpr int patches = (DY < 0 ? DY - ROWS + 1 : DY) / ROWS;
        const int holder = min(max(top + patches * ROWS, 0), TILE_ROWS - ROWS);
        return holder * TILE_COLUMNS + left + (DY - patches * ROWS) * TILE_COLUMNS;
    }

    __device__ void request(real *slot, const real *plane, unsigned packs) const {
        real *first = slot + lane_pack;
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            request_pack_if<PACK>(packs & 1 << i, first + i * LANES * PACK, pack_in(plane, i));
    }

    // `sorting` has room for a row of each thread's patch.
    __device__ void store(real *plane, const patch &cells, real *sorting, unsigned packs) const {
        real *line = sorting + top / ROWS * TILE_COLUMNS;
#pragma unroll
        for (int y = 0; y < ROWS; y++) {
            if (PACKS > 1) {
                __syncwarp();
                write_row(line + left, cells.at[y]);
                __syncwarp();
            }
#pragma unroll
            for (int i = y * PACKS; i < (y + 1) * PACKS; i++) {
                real sorted[PACK];
                if (PACKS > 1)
                    load_pack<PACK>(sorted, line + threadIdx.x * PACK + i % PACKS * LANES * PACK);
                store_pack_if<PACK>(packs & 1 << i, pack_in(plane, i), PACKS > 1 ? sorted : cells.at[y]);
            }
        }
    }
};
