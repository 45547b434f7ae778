// A block's tile: DOWN rows of LANES threads, each with a patch. Where it lies in the array, and how its
// threads trade cells through shared memory.

constexpr int TILE_ROWS = DOWN * ROWS;
constexpr int TILE_COLUMNS = LANES * COLUMNS;

// A tile along one axis. Unless the array wraps, a tile that would stick out is moved in, so that the border
// is always at the edge of a thread's patch.
struct tile_range {
    long long first;
    int store_begin, store_end; // from `first`
    bool is_low, is_high;

    __device__ tile_range(const tiled_axis &axis, int tile, int size, bool wraps) {
        const auto cut = [&](int k) {
            return k == 0                ? axis.begin
                   : k == axis.tiles     ? axis.end
                   : k == axis.tiles - 1 ? axis.last_begin
                                         : axis.start + (long long)k * axis.stride;
        };
        first = axis.start + (long long)tile * axis.stride - axis.rim;
        first = wraps ? first : min(max(first, 0LL), axis.extent - size);
        store_begin = int(cut(tile) - first);
        store_end = int(cut(tile + 1) - first);
        is_low = !wraps && first == 0;
        is_high = !wraps && first + size == axis.extent;
    }

    __device__ bool stores(int place) const {
        return place >= store_begin && place < store_end;
    }
};

struct tile_place {
    tile_range down, across;

    __device__ explicit tile_place(const fused_launch &job, unsigned number = blockIdx.x)
        : down(job.down, number / job.across.tiles, TILE_ROWS, Y_LOW == WRAP),
          across(job.across, number % job.across.tiles, TILE_COLUMNS, X_LOW == WRAP) {}

    __device__ bool is_outer() const {
        return (Y_WIDTH > 0 && (down.is_low || down.is_high)) || across.is_low || across.is_high;
    }

    __device__ borders own_borders() const {
        return {pinned(-(down.is_low && threadIdx.y == 0)),
                pinned(-(down.is_high && threadIdx.y == DOWN - 1)),
                pinned(-(across.is_low && threadIdx.x == 0)),
                pinned(-(across.is_high && threadIdx.x == LANES - 1))};
    }
};

// `position - first`, or a number that is as good for comparing with the places in a tile or a chunk.
__device__ inline int place_of(long long position, long long first) {
    return int(min(max(position - first, -1LL << 30), 1LL << 30));
}

// A row of a tile in shared memory has a slot for each lane. A slot takes an odd number of accesses, so that
// lanes do not meet in a bank.
constexpr int SLOT = (COLUMNS / SHARED_PACK | 1) * SHARED_PACK;
constexpr int SHARED_ROW = LANES * SLOT;

__device__ inline int shared_column(unsigned x) {
    return SLOT == COLUMNS ? x : x / COLUMNS * SLOT + x % COLUMNS;
}

__device__ __forceinline__ void read_slot(real *own, const real *slot) {
#pragma unroll
    for (int x = 0; x < COLUMNS; x += SHARED_PACK)
        load_pack<SHARED_PACK>(own + x, slot + x);
}

__device__ __forceinline__ void write_slot(real *slot, const real *own) {
#pragma unroll
    for (int x = 0; x < COLUMNS; x += SHARED_PACK)
        store_pack<SHARED_PACK>(slot + x, own + x);
}

// Boards on which each thread shows those above and below it its first Y_AFTER rows and its last Y_BEFORE.
// The tile's top and bottom threads look at rows that nobody writes, since their rims go stale anyway.
class row_boards {
    static constexpr int SHOWN = Y_WIDTH < ROWS ? Y_WIDTH : ROWS;

  public:
    static constexpr int BOARD_CELLS = (DOWN * SHOWN + Y_WIDTH) * SHARED_ROW;

    __device__ explicit row_boards(real *shared)
        : own(pinned_shared(shared + (Y_BEFORE + threadIdx.y * SHOWN) * SHARED_ROW + threadIdx.x * SLOT)) {}

    __device__ void show(int board, const patch &cells) const {
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            if (y < Y_AFTER || y >= ROWS - Y_BEFORE)
                write_slot(row(board, y < Y_AFTER ? y : y - ROWS + SHOWN), cells.at[y]);
    }

    __device__ void look(int board, window &near) const {
#pragma unroll
        for (int y = -Y_BEFORE; y < 0; y++)
            read_slot(&near.cell(y, 0), row(board, y));
#pragma unroll
        for (int y = 0; y < Y_AFTER; y++)
            read_slot(&near.cell(ROWS + y, 0), row(board, SHOWN + y));
    }

  private:
    real *const own;

    __device__ real *row(int board, int y) const {
        return own + board * BOARD_CELLS + y * SHARED_ROW;
    }
};
