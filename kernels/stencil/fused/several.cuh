// The kernel for a pass of several steps: 3.5-D temporal blocking (Nguyen et al., SC 2010), held in registers
// as in AN5D (Matsumura et al., CGO 2020).
//
// Why this shape: one step is bound by memory, so the way to go faster is to take many steps for each read
// and write. A whole 3-D tile for every step would not fit on the chip, but a few planes of partial sums do.
// Blocks cannot trade their rims without a grid-wide barrier, so they compute them twice instead.
//
// A block owns a tile in y and x and streams through its chunk of planes, doing STEPS steps on the way
// without touching memory. For each step a thread keeps only the partial sums of the planes in progress:
// an arriving plane finishes one of them, which becomes the next step's arriving plane. Planes arrive in
// the order in which taps are summed, so the bits are those of plain stepping. The tile's rim goes stale
// as the steps go, so tiles overlap. The array's two ends in z have blocks of their own.

#if STEPS > 1

class tile {
  public:
    __device__ tile(const fused_launch &job, const weights &w, shared_row *shared)
        : job(job), w(w), plane_cells((long long)job.rows * job.columns),
          down(blockIdx.x / job.tiles_x, job.tiles_y, job.rows, TILE_ROWS, Y_STRIDE, STEPS * Y_BEFORE),
          across(blockIdx.x % job.tiles_x, job.tiles_x, job.columns, TILE_COLUMNS, X_STRIDE, X_RIM),
          edge{across.is_low && threadIdx.x == 0, across.is_high && threadIdx.x == 31,
               down.is_low && threadIdx.y == 0, down.is_high && threadIdx.y == WARPS - 1, real(job.cval)},
          own(job, down, across, COLUMNS, PACK), shared(shared),
          rows(shared + WARPS * plane_stream::WARP_ROWS) {}

    __device__ bool is_outer() const {
        return (across.is_low && X_BEFORE > 0) || (across.is_high && X_AFTER > 0) ||
               (down.is_low && Y_BEFORE > 0) || (down.is_high && Y_AFTER > 0);
    }

    template <bool IS_OUTER>
    __device__ void stream(long long begin, int planes) {
        const long long first = begin - STEPS * Z_BEFORE;
        const int reads = planes + STEPS * Z_WIDTH;
        plane_stream incoming(shared + threadIdx.y * plane_stream::WARP_ROWS,
                              layout(job, down, across, PACK, 32 * PACK), plane_of(job.source, first),
                              plane_of(job.forcing, first), plane_cells, reads);
        real *target = plane_of(job.target, first - STEPS * Z_AFTER);
        patch sums[STEPS][Z_WIDTH + 1] = {};
#pragma unroll 1
        for (int plane = 0; plane < reads; plane++, target += plane_cells) {
            patch cells;
            incoming.take(cells, plane);
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                window near(cells);
                near.fetch_neighbours<IS_OUTER>(rows, edge);
                pass_on<IS_OUTER, Z_AFTER>(sums[step], near);
                cells = sums[step][Z_WIDTH];
                if (HAS_FORCING) {
                    patch forcing;
                    incoming.take_forcing(forcing, (step + 1) * Z_AFTER);
                    add_forcing<IS_OUTER>(cells, forcing);
                }
            }
            if (plane >= STEPS * Z_WIDTH)
                incoming.put(target, cells, plane);
        }
    }

    // Near an end a plane may need planes that come after it, so these few are all loaded, into local
    // memory, and stepped there. Each result overwrites a plane that is no longer needed.
    __device__ void step_end(long long begin, long long end) {
        const long long first = max(begin - STEPS * Z_BEFORE, 0LL);
        const int last = int(min(job.planes - 1 - first, 1LL << 20));
        const int low = int(begin - first);
        const int high = int(end - first);
        patch ring[RING];
#pragma unroll 1
        for (int z = 0; z <= min(high - 1 + STEPS * Z_AFTER, last); z++)
            own.load(ring[z], plane_of(job.source, first + z));
        int turn = 0;
#pragma unroll 1
        for (int left = STEPS - 1; left >= 0; left--) {
            const int next_turn = (turn + RING - Z_BEFORE - 1) % RING;
#pragma unroll 1
            for (int z = max(low - left * Z_BEFORE, 0); z <= min(high - 1 + left * Z_AFTER, last); z++) {
                patch cells = ring[(turn + z) % RING];
                if (BOUNDARY != FIXED || (z >= Z_BEFORE && z <= last - Z_AFTER)) {
                    patch sums = {};
                    gather<-Z_BEFORE>(sums, ring, turn, z, last);
                    if (HAS_FORCING) {
                        patch forcing;
                        own.load(forcing, plane_of(job.forcing, first + z));
                        add_forcing<false>(sums, forcing);
                    }
#pragma unroll
                    for (int i = 0; i < ROWS * COLUMNS; i++)
                        if (!edge.holds(i / COLUMNS, i % COLUMNS))
                            cells.at[i / COLUMNS][i % COLUMNS] = sums.at[i / COLUMNS][i % COLUMNS];
                }
                ring[(next_turn + z) % RING] = cells;
            }
            turn = next_turn;
        }
#pragma unroll 1
        for (int z = low; z < high; z++)
            own.store(plane_of(job.target, first + z), ring[(turn + z) % RING]);
    }

  private:
    static constexpr int RING = STEPS * Z_WIDTH + Z_BEFORE + 1;

    const fused_launch &job;
    const weights &w;
    const long long plane_cells;
    const tile_range down, across;
    const borders edge;
    const layout own;
    shared_row *const shared;
    row_exchange rows;

    __device__ real *plane_of(const void *buffer, long long plane) const {
        return (real *)buffer + (plane - job.origin) * plane_cells;
    }

    // From the oldest sum to the newest, so that each moves into the place just vacated. A held cell
    // takes its own value as its plane goes by, and keeps it.
    template <bool IS_OUTER, int DZ>
    __device__ void pass_on(patch (&sums)[Z_WIDTH + 1], window &near) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            const int y = i / COLUMNS;
            const int x = i % COLUMNS;
            const real before = DZ > -Z_BEFORE ? sums[DZ > -Z_BEFORE ? Z_BEFORE + DZ - 1 : 0].at[y][x] : 0;
            const real sum = near.add_taps<DZ>(before, y, x, w);
            const bool is_held = IS_OUTER && DZ >= 0 && edge.holds(y, x);
            sums[Z_BEFORE + DZ].at[y][x] = is_held ? (DZ == 0 ? near.cell(y, x) : before) : sum;
        }
        if constexpr (DZ > -Z_BEFORE)
            pass_on<IS_OUTER, DZ - 1>(sums, near);
    }

    template <int DZ>
    __device__ void gather(patch &sums, const patch *ring, int turn, int z, int last) {
        const int at = z + DZ;
        patch cells = ring[(turn + (at < 0      ? folded(-at)
                                    : at > last ? last - folded(at - last)
                                                : at)) %
                           RING];
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            if (BOUNDARY == CONSTANT && (at < 0 || at > last))
                cells.at[i / COLUMNS][i % COLUMNS] = edge.cval;
        window near(cells);
        if (has_side_taps<DZ>())
            near.fetch_neighbours<true>(rows, edge);
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            sums.at[i / COLUMNS][i % COLUMNS] =
                near.add_taps<DZ>(sums.at[i / COLUMNS][i % COLUMNS], i / COLUMNS, i % COLUMNS, w);
        if constexpr (DZ < Z_AFTER)
            gather<DZ + 1>(sums, ring, turn, z, last);
    }

    template <bool IS_OUTER>
    __device__ void add_forcing(patch &cells, const patch &forcing) const {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++)
            if (!IS_OUTER || !edge.holds(i / COLUMNS, i % COLUMNS))
                cells.at[i / COLUMNS][i % COLUMNS] += forcing.at[i / COLUMNS][i % COLUMNS];
    }
};

extern "C" __global__ void __launch_bounds__(32 * WARPS, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ weights w) {
    extern __shared__ shared_row shared[];
    if (blockIdx.y < FUSED_END_CHUNKS) {
        const long long begin = blockIdx.y == 0 ? job.begin : job.inner_end;
        const long long end = blockIdx.y == 0 ? job.inner_begin : job.end;
        if (BOUNDARY != WRAP && Z_WIDTH > 0 && begin < end)
            tile(job, w, shared).step_end(begin, end);
        return;
    }
    tile own(job, w, shared);
    const long long begin = job.inner_begin + (long long)(blockIdx.y - FUSED_END_CHUNKS) * job.chunk_planes;
    const int planes = int(min(job.inner_end - begin, (long long)job.chunk_planes));
    if (own.is_outer())
        own.stream<true>(begin, planes);
    else
        own.stream<false>(begin, planes);
}

#endif
