// The fused stencil kernel. NVRTC compiles this file for each pattern of taps, with the macros that
// stencil_tiling.cu defines; the host includes it for `fused_launch` alone.
//
// A block owns a tile in y and x and streams through the planes, doing STEPS steps on the way without
// touching memory. For each step a thread keeps only the partial sums of the planes in progress: an
// arriving plane finishes one of them, which becomes the next step's arriving plane. Planes arrive in
// the order in which taps are summed, so the bits are those of plain stepping. Neighbours in x come by
// shuffle and in y through shared memory. The tile's rim goes stale as the steps go, so tiles overlap.
#pragma once

struct fused_launch {
    const void *source; // plane `origin`
    void *target;
    long long origin, begin, end; // planes `begin` to `end` are written
    long long planes;
    int rows, columns;
    int tiles_x, tiles_y;
    int chunk_planes; // a block's share of the planes
    int inner_chunks; // an inner tile's block takes this many shares, being that much quicker
};

#ifdef __CUDACC_RTC__

constexpr int TILE_COLUMNS = 32 * COLUMNS;
constexpr int TILE_ROWS = WARPS * ROWS;
constexpr int PACKS = COLUMNS / PACK;
constexpr int Y_SPAN = Y_BEFORE + Y_AFTER;
constexpr int Z_SPAN = Z_BEFORE + Z_AFTER;
static_assert(ROWS * COLUMNS <= 32, "a thread's cells have a bit each");

template <int COUNT>
struct alignas(COUNT * sizeof(real)) pack_of {
    real cells[COUNT];
};
using pack = pack_of<PACK>;                   // of global memory
using wide_pack = pack_of<16 / sizeof(real)>; // of shared memory
constexpr int WIDE = 16 / sizeof(real);

struct weights {
    real of[TAP_COUNT];
};

// A thread's cells of one plane.
struct patch {
    real at[ROWS][COLUMNS];
};

// A patch with the neighbours that its taps reach.
struct window {
    real at[Y_BEFORE + ROWS + Y_AFTER][X_BEFORE + COLUMNS + X_AFTER];
};

// The rows that each warp shows its neighbours: its last Y_BEFORE, then its first Y_AFTER.
struct shared_rows {
    wide_pack at[WARPS][Y_SPAN ? Y_SPAN : 1][COLUMNS / WIDE][32];
};

__device__ __forceinline__ void fetch_rows(window &near, const patch &own, shared_rows &shown) {
    const int lane = threadIdx.x;
    const int warp = threadIdx.y;
#pragma unroll
    for (int i = 0; i < Y_SPAN; i++) {
#pragma unroll
        for (int p = 0; p < COLUMNS / WIDE; p++) {
            wide_pack cells;
#pragma unroll
            for (int x = 0; x < WIDE; x++)
                cells.cells[x] = own.at[i < Y_BEFORE ? ROWS - Y_BEFORE + i : i - Y_BEFORE][p * WIDE + x];
            shown.at[warp][i][p][lane] = cells;
        }
    }
    __syncthreads();
#pragma unroll
    for (int i = 0; i < Y_SPAN; i++) {
        const int neighbour = i < Y_BEFORE ? max(warp - 1, 0) : min(warp + 1, WARPS - 1);
#pragma unroll
        for (int p = 0; p < COLUMNS / WIDE; p++) {
            const wide_pack cells = shown.at[neighbour][i][p][lane];
#pragma unroll
            for (int x = 0; x < WIDE; x++)
                near.at[i < Y_BEFORE ? i : ROWS + i][X_BEFORE + p * WIDE + x] = cells.cells[x];
        }
    }
}

__device__ __forceinline__ void fetch_columns(window &near) {
#pragma unroll
    for (int y = HAS_CORNERS ? 0 : Y_BEFORE; y < (HAS_CORNERS ? Y_SPAN : Y_BEFORE) + ROWS; y++) {
        real *row = near.at[y] + X_BEFORE;
#pragma unroll
        for (int x = 1; x <= X_BEFORE; x++) {
            const int lanes = (x + COLUMNS - 1) / COLUMNS;
            row[-x] = __shfl_up_sync(~0U, row[lanes * COLUMNS - x], lanes);
        }
#pragma unroll
        for (int x = COLUMNS; x < COLUMNS + X_AFTER; x++)
            row[x] = __shfl_down_sync(~0U, row[x % COLUMNS], x / COLUMNS);
    }
}

// Adds to `sum` the taps of the cell (y, x) that lie `dz` planes from it.
__device__ __forceinline__ real add_taps(real sum, const window &near, int dz, int y, int x,
                                         const weights &w) {
#define ADD_TAP(number, tap_z, tap_y, tap_x)                                                                 \
    if (dz == (tap_z)) {                                                                                     \
        const real value = near.at[Y_BEFORE + y + (tap_y)][X_BEFORE + x + (tap_x)];                          \
        sum = (number) == 0 ? w.of[number] * value : fma(w.of[number], value, sum);                          \
    }
    FOR_EACH_TAP(ADD_TAP)
    return sum;
}

// Where a thread is. Planes count from the first that its block reads.
struct place {
    unsigned inside, stored;  // a bit per pack
    unsigned held;            // a bit per cell
    int free_begin, free_end; // the planes that are not held
};

class pipeline {
  public:
    // Takes in plane `plane` and turns it into plane `plane - STEPS * Z_AFTER`, STEPS steps on.
    template <bool NEAR_BORDER>
    __device__ __forceinline__ void advance(patch &cells, int plane, const place &here, const weights &w) {
        __shared__ shared_rows shown[Y_SPAN ? 2 : 1];
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            window near;
#pragma unroll
            for (int i = 0; i < ROWS * COLUMNS; i++)
                near.at[Y_BEFORE + i / COLUMNS][X_BEFORE + i % COLUMNS] = cells.at[i / COLUMNS][i % COLUMNS];
            if (Y_SPAN > 0)
                fetch_rows(near, cells, shown[Y_SPAN ? (plane * STEPS + step) & 1 : 0]);
            fetch_columns(near);
            // From the oldest sum to the newest, so that each moves into the place just vacated.
#pragma unroll
            for (int dz = Z_AFTER; dz >= -Z_BEFORE; dz--) {
                const int result = plane - step * Z_AFTER - dz;
                const unsigned held = result < here.free_begin || result >= here.free_end ? ~0U : here.held;
#pragma unroll
                for (int i = 0; i < ROWS * COLUMNS; i++) {
                    const int y = i / COLUMNS;
                    const int x = i % COLUMNS;
                    const real before = dz > -Z_BEFORE ? sums[step][Z_BEFORE + dz - 1].at[y][x] : 0;
                    real sum = add_taps(before, near, dz, y, x, w);
                    if (NEAR_BORDER && dz >= 0 && (held >> i & 1))
                        sum = dz == 0 ? near.at[Y_BEFORE + y][X_BEFORE + x] : before;
                    (dz == Z_AFTER ? cells : sums[step][Z_BEFORE + dz]).at[y][x] = sum;
                }
            }
        }
    }

  private:
    patch sums[STEPS][Z_SPAN ? Z_SPAN : 1] = {};
};

__device__ __forceinline__ void load(patch &cells, const real *first, int columns, unsigned packs) {
#pragma unroll
    for (int i = 0; i < ROWS * PACKS; i++) {
        if (packs >> i & 1) {
            const pack loaded =
                reinterpret_cast<const pack *>(first + (long long)(i / PACKS) * columns)[i % PACKS];
#pragma unroll
            for (int x = 0; x < PACK; x++)
                cells.at[i / PACKS][i % PACKS * PACK + x] = loaded.cells[x];
        }
    }
}

__device__ __forceinline__ void store(const patch &cells, real *first, int columns, unsigned packs) {
#pragma unroll
    for (int i = 0; i < ROWS * PACKS; i++) {
        pack stored;
#pragma unroll
        for (int x = 0; x < PACK; x++)
            stored.cells[x] = cells.at[i / PACKS][i % PACKS * PACK + x];
        if (packs >> i & 1)
            reinterpret_cast<pack *>(first + (long long)(i / PACKS) * columns)[i % PACKS] = stored;
    }
}

__device__ __forceinline__ void prefetch(const real *first, int columns, unsigned packs) {
#pragma unroll
    for (int y = 0; y < ROWS; y++)
        if (packs >> y * PACKS & 1)
            asm volatile("prefetch.global.L2 [%0];" ::"l"(first + (long long)y * columns));
}

template <bool VALUE>
struct constant {
    static constexpr bool value = VALUE;
};

__device__ __forceinline__ int clamped(long long plane) {
    return int(max(min(plane, 1LL << 30), -(1LL << 30)));
}

extern "C" __global__ void __launch_bounds__(32 * WARPS, MIN_BLOCKS)
    fused_stencil(const fused_launch job, const __grid_constant__ weights w) {
    const int tile_x = blockIdx.x % job.tiles_x;
    const int tile_y = blockIdx.x / job.tiles_x;
    const int left = tile_x * (TILE_COLUMNS - X_RIM_BEFORE - X_RIM_AFTER);
    const int top = tile_y * (TILE_ROWS - STEPS * Y_SPAN);
    const bool is_inner = left >= X_BEFORE && left + TILE_COLUMNS <= job.columns - X_AFTER &&
                          top >= Y_BEFORE && top + TILE_ROWS <= job.rows - Y_AFTER;
    const int shares = is_inner ? job.inner_chunks : 1;
    if (blockIdx.y % shares != 0)
        return;
    const long long begin = job.begin + (long long)blockIdx.y * job.chunk_planes;
    const long long first_read = begin - STEPS * Z_BEFORE;
    const int reads = int(min(job.end - begin, (long long)shares * job.chunk_planes)) + STEPS * Z_SPAN;

    // At the array's border the rim is held, not stale, so the outer tiles store theirs too.
    const int store_left = tile_x == 0 ? 0 : left + X_RIM_BEFORE;
    const int store_right = tile_x == job.tiles_x - 1 ? job.columns : left + TILE_COLUMNS - X_RIM_AFTER;
    const int store_top = tile_y == 0 ? 0 : top + STEPS * Y_BEFORE;
    const int store_bottom = tile_y == job.tiles_y - 1 ? job.rows : top + TILE_ROWS - STEPS * Y_AFTER;
    const int first_x = left + threadIdx.x * COLUMNS;
    const int first_y = top + threadIdx.y * ROWS;
    place here = {0, 0, 0, clamped(Z_BEFORE - first_read), clamped(job.planes - Z_AFTER - first_read)};
#pragma unroll
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        const int y = first_y + i / COLUMNS;
        const int x = first_x + i % COLUMNS;
        here.held |=
            unsigned(y < Y_BEFORE || y >= job.rows - Y_AFTER || x < X_BEFORE || x >= job.columns - X_AFTER)
            << i;
        here.inside |= unsigned(y < job.rows && x < job.columns) << i / PACK;
        here.stored |= unsigned(y >= store_top && y < store_bottom && x >= store_left && x < store_right)
                       << i / PACK;
    }

    const long long plane_cells = (long long)job.rows * job.columns;
    const long long offset =
        (first_read - job.origin) * plane_cells + (long long)first_y * job.columns + first_x;
    const real *source = static_cast<const real *>(job.source) + offset;
    real *target = static_cast<real *>(job.target) + offset - STEPS * Z_AFTER * plane_cells;
    const int read_begin = here.free_begin - Z_BEFORE;
    const int read_end = min(here.free_end + Z_AFTER, reads);

    pipeline steps;
    patch next = {};
    load(next, source, job.columns, read_begin <= 0 ? here.inside : 0);
    int plane = 0;
    const auto take_plane = [&](auto near_border) {
        patch cells = next;
        source += plane_cells;
        load(next, source, job.columns, plane + 1 >= read_begin && plane + 1 < read_end ? here.inside : 0);
        if (LOOKAHEAD > 0 && plane + 1 >= read_begin && plane + 1 + LOOKAHEAD < read_end)
            prefetch(source + LOOKAHEAD * plane_cells, job.columns, here.inside);
        steps.advance<decltype(near_border)::value>(cells, plane, here, w);
        store(cells, target, job.columns, plane >= STEPS * Z_SPAN ? here.stored : 0);
        target += plane_cells;
    };
    // Two loops, so that the usual one carries none of the border's tests or registers.
    const int quick_begin = here.free_begin + STEPS * Z_AFTER;
    const int quick_end = is_inner ? min(here.free_end, reads) : 0;
    while (plane < reads) {
#pragma unroll 1
        for (; plane < reads && (plane < quick_begin || plane >= quick_end); plane++)
            take_plane(constant<true>());
#pragma unroll 1
        for (; plane < quick_end; plane++)
            take_plane(constant<false>());
    }
}

#endif
