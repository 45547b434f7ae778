// The kernel for 1-D arrays and small 2-D ones: a block loads a whole tile into registers, takes all the
// steps there, and stores what has not gone stale. It has no pipeline to fill, so it suits short passes over
// few planes. The host presents the array as one plane, so the axis that is split is y, or in 1-D x.

constexpr bool IS_LINE = TILE_ROWS == 1;
constexpr int PACKS = COLUMNS / PACK;

// Some rows and columns of the tile.
struct rectangle {
    int top, bottom, left, right;

    // Its part in the planes from `begin` to `end`.
    __device__ rectangle within(const tile_place &tile, long long begin, long long end) const {
        const long long first = IS_LINE ? tile.across.first : tile.down.first;
        const int low = max(place_of(begin, first), IS_LINE ? left : top);
        const int high = min(place_of(end, first), IS_LINE ? right : bottom);
        return IS_LINE ? rectangle{top, bottom, low, high} : rectangle{low, high, left, right};
    }

    __device__ bool has(int y, int x) const {
        return y >= top && y < bottom && x >= left && x < right;
    }
};

// Neighbouring lanes move neighbouring packs, and a row of shared memory sorts them into patches.
class patch_mover {
  public:
    __device__ patch_mover(const fused_launch &job, const tile_place &tile, real *shared)
        : sorter(shared + threadIdx.y * SHARED_ROW), columns(IS_LINE ? 0 : int(job.across.extent)),
          left(IS_LINE ? 0 : int(tile.across.first)),
          offset(IS_LINE ? tile.across.first - job.origin : (tile.down.first + top - job.origin) * columns) {}

    __device__ patch load(const void *slab, rectangle part) const {
        patch own = {};
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++) {
            const int y = i / PACKS;
            const int x = column(i % PACKS);
            const int from = X_LOW == WRAP && !IS_LINE ? landing<WRAP, WRAP>(left + x, columns) : left + x;
            if (part.has(top + y, x))
                load_pack<PACK>(&own.at[y][i % PACKS * PACK],
                                static_cast<const real *>(slab) + offset + y * columns + from);
        }
#pragma unroll
        for (int y = 0; y < ROWS && PACKS > 1; y++) {
            __syncwarp();
#pragma unroll
            for (int pack = 0; pack < PACKS; pack++)
                store_pack<PACK>(sorter + shared_column(column(pack)), &own.at[y][pack * PACK]);
            __syncwarp();
            read_slot(own.at[y], sorter + threadIdx.x * SLOT);
        }
        return own;
    }

    __device__ void spread(patch &own) const {
#pragma unroll
        for (int y = 0; y < ROWS && PACKS > 1; y++) {
            __syncwarp();
            write_slot(sorter + threadIdx.x * SLOT, own.at[y]);
            __syncwarp();
#pragma unroll
            for (int pack = 0; pack < PACKS; pack++)
                load_pack<PACK>(&own.at[y][pack * PACK], sorter + shared_column(column(pack)));
        }
    }

    __device__ void store(void *slab, rectangle part, const patch &spread) const {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++) {
            const int y = i / PACKS;
            const int x = column(i % PACKS);
            if (part.has(top + y, x))
                store_pack<PACK>(static_cast<real *>(slab) + offset + y * columns + (left + x),
                                 &spread.at[y][i % PACKS * PACK]);
        }
    }

  private:
    real *const sorter;
    const int top = IS_LINE ? 0 : threadIdx.y * ROWS;
    const int columns, left;
    const long long offset;

    __device__ static int column(int pack) {
        return (pack * LANES + threadIdx.x) * PACK;
    }
};

// Two boards take turns, so that one barrier serves for each step.
__device__ __forceinline__ void take_step(int step, patch &cells, const patch &forcing,
                                          const row_boards &boards, const borders &edge,
                                          const numbers &given) {
    window near;
    near.set_own(cells);
    if (Y_WIDTH > 0) {
        boards.show(step & 1, cells);
        __syncthreads();
        boards.look(step & 1, near);
    }
    near.shuffle_sides();
    near.apply(edge, given);
    near.add_taps<0>(cells, given);
    if (HAS_FORCING)
        cells += forcing;
    edge.hold(cells, near.own());
}

extern "C" __global__ void __launch_bounds__(LANES *DOWN, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ numbers given) {
    extern __shared__ __align__(16) real shared[];
    static_assert((DOWN * SHARED_ROW + 2 * row_boards::BOARD_CELLS) * sizeof(real) == SHARED_BYTES);
    const row_boards boards(shared + DOWN * SHARED_ROW);
    const tile_place tile(job);
    const borders edge = tile.own_borders();
    const patch_mover mover(job, tile, shared);
    // A tile may reach past the slab's halos, but what it would find there cannot reach the planes to store.
    const rectangle needed = rectangle{0, TILE_ROWS, 0, TILE_COLUMNS}.within(
        tile, job.targets[0].begin - job.steps * (IS_LINE ? X_BEFORE : Y_BEFORE),
        job.targets[0].end + job.steps * (IS_LINE ? X_AFTER : Y_AFTER));
    await_previous_kernel();
    patch cells = mover.load(job.source, needed);
    const patch forcing = HAS_FORCING ? mover.load(job.forcing, needed) : patch{};
#pragma unroll 1
    for (int step = 0; step < job.steps; step++)
        take_step(step, cells, forcing, boards, edge, given);
    mover.spread(cells);
    const rectangle fresh = {tile.down.store_begin, tile.down.store_end, tile.across.store_begin,
                             tile.across.store_end};
#pragma unroll 1
    for (int t = 0; t < job.target_count; t++)
        mover.store(job.targets[t].cells, fresh.within(tile, job.targets[t].begin, job.targets[t].end),
                    cells);
}
