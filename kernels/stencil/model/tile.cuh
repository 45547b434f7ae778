// A block's tile of a plane, and how its cells move between memory, shared memory and registers.

constexpr int TILE_COLUMNS = LANES * COLUMNS;
constexpr int TILE_ROWS = THREAD_ROWS * ROWS;
constexpr int PITCH = TILE_COLUMNS + (SHIFTS ? COLUMNS : 0); // of rows in shared memory
constexpr int TILE_CELLS = TILE_ROWS * PITCH;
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

__device__ inline const real *aligned(const real *cell) {
    return reinterpret_cast<const real *>(size_t(cell) & ~size_t(15));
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
// read and written in full lines. With SHIFTS, rows that begin anywhere are requested in the widest packs all
// the same: each arrives with up to a pack of the cells before it, so it is a pack longer.
struct tile {
    const tile_span down, across;
    const int top = THREAD_ROWS > 1 ? threadIdx.y *ROWS : 0;
    const int left = threadIdx.x * COLUMNS;
    const int own = top * PITCH + left;
    const int lane_pack = pinned(top * PITCH + threadIdx.x * PACK); // its first pack, within the tile
    // Its packs within a plane. Unless x wraps, those of a row are a constant apart, and share one address.
    int offsets[ROWS][X_WRAPS ? PACKS : 1];

    __device__ tile(const model_launch &job, int number)
        : down(IS_FLAT ? 0 : number / job.tiles_x, IS_FLAT ? 1 : job.rows, TILE_ROWS, Y_STRIDE, Y_RIM,
               Y_WRAPS),
          across(number % job.tiles_x, job.columns, TILE_COLUMNS, X_STRIDE, X_RIM, X_WRAPS) {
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

    // Likewise for requests. If rows shift, each has a bit for the thread's pack, and one for its last cells.
    __device__ unsigned requests_near(int above, int below, int before, int after) const {
        if (!SHIFTS)
            return packs_near(above, below, before, after);
        const bool has_last = threadIdx.x >= LANES - PACKS &&
                              across.is_near_stored(pack_column(PACKS - 1), PACK, before, after);
        const unsigned row = across.is_near_stored(left, COLUMNS, before, after + COLUMNS) | has_last << 1;
        unsigned bits = 0;
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            bits |= down.is_near_stored(top + y, 1, above, below) ? row << 2 * y : 0;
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
        return holder * PITCH + left + (DY - patches * ROWS) * PITCH;
    }

    // Modulo COLUMNS, the cells by which the row begins after a wide pack does.
    __device__ unsigned shift_of(const real *plane, int y) const {
        return unsigned(size_t(plane) / sizeof(real)) + offsets[y][0] - threadIdx.x * PACK;
    }

    __device__ void request_row(int y, real *slot, const real *plane, unsigned packs) const {
        if constexpr (SHIFTS) {
            const real *first = pack_in(plane, y * PACKS) + threadIdx.x * (COLUMNS - PACK);
            request_pack_if<COLUMNS>(packs & 1 << 2 * y, slot + own + y * PITCH, aligned(first));
            // The row's last cells come in narrow packs, since a wide one could reach past the array's end.
            real *last =
                slot + lane_pack + y * PITCH + (PACKS - 1) * LANES * PACK + shift_of(plane, y) % COLUMNS;
            request_pack_if<PACK>(packs & 2 << 2 * y, last, pack_in(plane, y * PACKS + PACKS - 1));
        } else {
#pragma unroll
            for (int i = y * PACKS; i < (y + 1) * PACKS; i++)
                request_pack_if<PACK>(packs & 1 << i, slot + lane_pack + i * LANES * PACK, pack_in(plane, i));
        }
    }

    // The thread's patch of a plane whose rows arrived shifted.
    __device__ patch straightened(const real *slot, const real *plane) const {
        patch cells;
#pragma unroll
        for (int y = 0; y < ROWS; y++) {
            real row[2 * COLUMNS];
            read_row(row, slot + own + y * PITCH);
            read_row(row + COLUMNS, slot + own + y * PITCH + COLUMNS);
#pragma unroll
            for (int by = COLUMNS / 2; by >= PACK; by /= 2)
#pragma unroll
                for (int x = 0; x < COLUMNS + by - 1; x++)
                    row[x] = shift_of(plane, y) & by ? row[x + by] : row[x];
            memcpy(cells.at[y], row, sizeof cells.at[y]);
        }
        return cells;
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
