// The kernel for a pass of one step. With nothing to keep between steps it needs no overlapping tiles: a
// thread reads the neighbours of a pack in a few planes straight through the cache, and blocks go through
// memory in order. The compiler drops the loads that no tap uses.

#if STEPS == 1

// Where a tap at `position` reads. It stays inside even if its value will not be used.
template <typename Index>
__device__ Index landing(Index position, Index extent) {
    if (BOUNDARY == WRAP)
        return position < 0 ? position + extent : position >= extent ? position - extent : position;
    return position < 0         ? folded(int(-position))
           : position >= extent ? extent - 1 - folded(int(position - extent + 1))
                                : position;
}

template <typename Index>
__device__ bool is_outside(Index position, Index extent) {
    return position < 0 || position >= extent;
}

// The cells around (y, x) in one plane.
__device__ __forceinline__ void load_window(window &near, const fused_launch &job, long long z, int y,
                                            int x) {
    const long long plane = BOUNDARY == WRAP ? z : landing(z, job.planes);
    const real *cells = static_cast<const real *>(job.source) + (plane - job.origin) * job.rows * job.columns;
#pragma unroll
    for (int dy = -Y_BEFORE; dy <= Y_AFTER; dy++) {
        const real *row = cells + landing(y + dy, job.rows) * job.columns;
        load_pack<PACK>(&near.cell(dy, 0), row + x);
#pragma unroll
        for (int dx = -X_BEFORE; dx < PACK + X_AFTER; dx++) {
            // The compiler would drop these too, but takes seconds over it at large radii.
            if (!HAS_CORNERS && dy != 0 && (dx < 0 || dx >= PACK))
                continue;
            if (dx < 0 || dx >= PACK)
                near.cell(dy, dx) = row[landing(x + dx, job.columns)];
            if (BOUNDARY == CONSTANT && (is_outside(z, job.planes) || is_outside(y + dy, job.rows) ||
                                         is_outside(x + dx, job.columns)))
                near.cell(dy, dx) = real(job.cval);
        }
    }
}

template <int DZ>
__device__ __forceinline__ real sum_taps(real sum, window *near, int x, const weights &w) {
    sum = near[DZ].add_taps<DZ>(sum, 0, x, w);
    if constexpr (DZ < Z_AFTER)
        sum = sum_taps<DZ + 1>(sum, near, x, w);
    return sum;
}

extern "C" __global__ void __launch_bounds__(32 * WARPS, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ weights w) {
    const int x = (blockIdx.x % job.tiles_x * blockDim.x + threadIdx.x) * PACK;
    const int y = blockIdx.x / job.tiles_x % job.tiles_y * blockDim.y + threadIdx.y;
    const long long first = job.begin + (long long)(blockIdx.x / job.tiles_x / job.tiles_y) * PLANES;
    if (x >= job.columns || y >= job.rows)
        return;
    window near[PLANES + Z_WIDTH];
#pragma unroll
    for (int i = 0; i < PLANES + Z_WIDTH; i++)
        load_window(near[i], job, min(first + i - Z_BEFORE, job.end - 1 + Z_AFTER), y, x);
#pragma unroll
    for (int i = 0; i < PLANES; i++) {
        const long long z = first + i;
        if (z >= job.end)
            break;
        const long long at = ((z - job.origin) * job.rows + y) * job.columns + x;
        const bool is_row_held =
            z < Z_BEFORE || z >= job.planes - Z_AFTER || y < Y_BEFORE || y >= job.rows - Y_AFTER;
        real cells[PACK];
        if (HAS_FORCING)
            load_pack<PACK>(cells, static_cast<const real *>(job.forcing) + at);
#pragma unroll
        for (int j = 0; j < PACK; j++) {
            const real sum = sum_taps<-Z_BEFORE>(0, &near[Z_BEFORE + i], j, w);
            cells[j] = HAS_FORCING ? sum + cells[j] : sum;
            if (BOUNDARY == FIXED && (is_row_held || x + j < X_BEFORE || x + j >= job.columns - X_AFTER))
                cells[j] = near[Z_BEFORE + i].cell(0, j);
        }
        store_pack<PACK>(static_cast<real *>(job.target) + at, cells);
    }
}

#endif
