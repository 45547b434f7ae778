// The kernel for a pass of one step with few taps. With nothing to keep between steps it needs no overlapping
// tiles: a thread reads the neighbours of a pack in a few planes straight through the cache, and blocks go
// through memory in order. The compiler drops the loads that no tap uses.

template <int LOW, int HIGH>
__device__ void take_constant(real &cell, int position, int extent, const real (&outside)[2]) {
    cell = LOW == CONSTANT && position < 0          ? outside[0]
           : HIGH == CONSTANT && position >= extent ? outside[1]
                                                    : cell;
}

// A block's planes. They are counted from a nearby one, as if the array began and ended not far away, which
// keeps most arithmetic in 32 bits.
struct layer {
    static constexpr long long NEARBY = 16;
    long long skipped, skipped_cells;
    int first, end, planes, plane_cells;

    __device__ layer(const fused_launch &job, long long own)
        : skipped(max(own - NEARBY, 0LL)), first(int(own - skipped)),
          end(first + int(min(job.targets[0].end - own, 1LL * STAGES))),
          planes(first + int(min(job.planes - own, NEARBY))),
          plane_cells(int(job.down.extent) * int(job.across.extent)) {
        skipped_cells = (skipped - job.origin) * plane_cells;
    }

    // A cell in plane `z` of a slab.
    template <typename Cell>
    __device__ Cell *cell_of(Cell *slab, int z, int cell) const {
        return advanced(advanced(slab + skipped_cells, cell, sizeof(real)), z, plane_cells * sizeof(real));
    }
};

// The cells around (y, x) in one plane.
__device__ __forceinline__ void load_window(window &near, const fused_launch &job, const numbers &given,
                                            const layer &own, int z, int y, int x) {
    const int rows = int(job.down.extent);
    const int columns = int(job.across.extent);
    const real *source = static_cast<const real *>(job.source);
    const int plane = Z_LOW == WRAP ? z : landing<Z_LOW, Z_HIGH>(z, own.planes);
#pragma unroll
    for (int dy = -Y_BEFORE; dy <= Y_AFTER; dy++) {
        const int row = landing<Y_LOW, Y_HIGH>(y + dy, rows) * columns;
        load_pack<PACK>(&near.cell(dy, 0), own.cell_of(source, plane, row + x));
#pragma unroll
        for (int dx = -X_BEFORE; dx < PACK + X_AFTER; dx++) {
            // The compiler would drop these too, but takes seconds over it at large radii.
            if (!HAS_CORNERS && dy != 0 && (dx < 0 || dx >= PACK))
                continue;
            real &cell = near.cell(dy, dx);
            if (dx < 0 || dx >= PACK)
                cell = *own.cell_of(source, plane, row + landing<X_LOW, X_HIGH>(x + dx, columns));
            take_constant<Z_LOW, Z_HIGH>(cell, z, own.planes, given.outside[0]);
            take_constant<Y_LOW, Y_HIGH>(cell, y + dy, rows, given.outside[1]);
            take_constant<X_LOW, X_HIGH>(cell, x + dx, columns, given.outside[2]);
        }
    }
}

template <int DZ>
__device__ __forceinline__ real sum_taps(real sum, window *near, int x, const numbers &given) {
    sum = near[DZ].add_taps<DZ>(sum, 0, x, given);
    if constexpr (DZ < Z_AFTER)
        sum = sum_taps<DZ + 1>(sum, near, x, given);
    return sum;
}

template <int LOW, int HIGH>
__device__ bool is_held(int position, int extent) {
    return (LOW > 0 && position < LOW) || (HIGH > 0 && position >= extent - HIGH);
}

extern "C" __global__ void __launch_bounds__(LANES *DOWN, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ numbers given) {
    const int rows = int(job.down.extent);
    const int columns = int(job.across.extent);
    const int x = (blockIdx.x % job.across.tiles * LANES + threadIdx.x) * PACK;
    const int y = blockIdx.x / job.across.tiles % job.down.tiles * DOWN + threadIdx.y;
    const layer own(job,
                    job.targets[0].begin + 1LL * STAGES * (blockIdx.x / job.across.tiles / job.down.tiles));
    if (x >= columns || y >= rows)
        return;
    window near[STAGES + Z_WIDTH];
#pragma unroll
    for (int i = 0; i < STAGES + Z_WIDTH; i++)
        load_window(near[i], job, given, own, min(own.first + i - Z_BEFORE, own.end - 1 + Z_AFTER), y, x);
    // Planes past the end are computed too. With a branch here, the compiler delays some loads until the
    // others have arrived.
    const int at = y * columns + x;
    real cells[STAGES][PACK];
#pragma unroll
    for (int i = 0; i < STAGES; i++) {
        const bool is_row_held = is_held<Z_HELD_LOW, Z_HELD_HIGH>(own.first + i, own.planes) ||
                                 is_held<Y_HELD_LOW, Y_HELD_HIGH>(y, rows);
        if (HAS_FORCING)
            load_pack<PACK>(cells[i], own.cell_of(static_cast<const real *>(job.forcing),
                                                  min(own.first + i, own.end - 1), at));
#pragma unroll
        for (int j = 0; j < PACK; j++) {
            const real sum = sum_taps<-Z_BEFORE>(0, &near[Z_BEFORE + i], j, given);
            cells[i][j] = HAS_FORCING ? sum + cells[i][j] : sum;
            if (is_row_held || is_held<X_HELD_LOW, X_HELD_HIGH>(x + j, columns))
                cells[i][j] = near[Z_BEFORE + i].cell(0, j);
        }
    }
#pragma unroll
    for (int i = 0; i < STAGES; i++)
        store_pack_if<PACK>(own.first + i < own.end,
                            own.cell_of(static_cast<real *>(job.targets[0].cells), own.first + i, at),
                            cells[i]);
#pragma unroll 1
    for (int t = 1; t < job.target_count; t++) {
        const destination &mirror = job.targets[t];
#pragma unroll
        for (int i = 0; i < STAGES; i++) {
            const long long z = own.skipped + own.first + i;
            store_pack_if<PACK>(z >= mirror.begin && z < mirror.end,
                                own.cell_of(static_cast<real *>(mirror.cells), own.first + i, at), cells[i]);
        }
    }
}
