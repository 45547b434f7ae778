// The kernel for large arrays: 3.5-D temporal blocking (Nguyen et al., SC 2010), held in registers as in AN5D
// (Matsumura et al., CGO 2020), with the steps dealt out to warps as in FastStencil (SC 2026).
//
// One step is bound by memory, so the way to go faster is to take many steps for each read and write. A
// whole 3-D tile for every step would not fit on the chip, but a few planes of partial sums do. Blocks cannot
// trade their rims without a grid-wide barrier, so they compute them twice instead.
//
// A block owns a tile in y and x, and streams through its chunk of planes, one in each round. For each step
// a thread keeps only the partial sums of the planes in progress: an arriving plane finishes one of them,
// which becomes the next step's arriving plane. Planes arrive in the order in which taps are summed, so the
// bits are those of plain stepping. Registers limit a thread to a few steps, so a block may have several
// teams, each of which covers the tile and hands its planes to the next.

class pipeline {
  public:
    __device__ pipeline(const traffic &memory, const surroundings &around, real *shared,
                        end_planes *remembered)
        : memory(memory), around(around), remembered(remembered), patches(shared + team * STAGES * PLANE),
          boards(shared + SHARED_PLANES * PLANE) {
#pragma unroll 1
        for (int z = 0; z < AHEAD; z++)
            memory.request<ENDS>(z);
        if (SPLITS) {
            memory.await<AHEAD - 1>(0);
            __syncthreads();
        }
        arrived = HAS_APRON ? patch{} : patches.read(0);
    }

    // Starts at a multiple of UNROLL, which makes stages constants, and stops short if fewer are left.
    template <heed HEED>
    __device__ __forceinline__ void take_rounds(int &round, int stop) {
#pragma unroll 1
        for (; round + UNROLL <= stop; round += UNROLL)
#pragma unroll
            for (int i = 0; i < UNROLL; i++)
                take_round<HEED>((round & -UNROLL) + i);
    }

    // Each step turns a plane that arrives into the plane that it finishes.
    //
    // If that needs no rows from other threads, as in 2-D or with a star of taps, the round SPLITS. First all
    // steps finish their planes, and show their rows. Then comes one barrier for them all, and the other
    // taps, whose arithmetic hides the wait for shared memory.
    template <heed HEED>
    __device__ __forceinline__ void take_round(int round) {
        if (!SPLITS)
            meet<HEED>(round);
        window near[TEAM_STEPS] = {};
        patch cells = arrived;
#pragma unroll
        for (int step = 0; step < TEAM_STEPS; step++)
            finish_plane<HEED>(round, step, near[step], cells);
        if (STORES_PATCHES)
            memory.store(round, cells);
        else
            patches.write(finished_stage(round + 1), cells);
        if constexpr (SPLITS) {
            meet<HEED>(round);
#pragma unroll
            for (int step = HAS_APRON; step < TEAM_STEPS; step++)
                add_other_taps<HEED>(round, step, near[step]);
        }
        // These would hold up the shuffles if they came right after the barrier.
        if (!READS_BOXES)
            memory.request<HEED>(round + AHEAD);
        if (!STORES_PATCHES)
            memory.store(round, {});
    }

  private:
    const traffic &memory;
    const surroundings &around;
    end_planes *const remembered;
    const int team = TEAMS == 1 ? 0 : threadIdx.z;
    const shared_patches patches;
    const row_boards boards;
    partial_sums sums[TEAM_STEPS] = {};
    patch arrived; // the next round's plane, unless that comes with an apron

    __device__ int arriving_plane(int round, int step) const {
        return round - team * TEAM_LAG - step * Z_AFTER;
    }

    // Boards take turns, so that none is written while a slower thread still looks at it.
    __device__ static int board(int round, int step) {
        return SPLITS ? (round & 1) * (TEAM_STEPS - 1) + step - 1 : step & 1;
    }

    __device__ static bool remembers(heed what, int step) {
        return what == ENDS && (folds(Z_LOW) || folds(Z_HIGH)) && Z_WIDTH > 0 && (step > 0 || TEAMS > 1);
    }

    __device__ end_planes &remembered_by(int step) const {
        return remembered[step - (TEAMS == 1)];
    }

    // The round's barrier, behind which the next plane has arrived, and the last one's stage is free.
    template <heed HEED>
    __device__ __forceinline__ void meet(int round) {
        memory.await<AHEAD - 1 - SPLITS>(round + SPLITS);
        __syncthreads();
        if (READS_BOXES)
            memory.request<HEED>(round + AHEAD);
        if (!HAS_APRON)
            arrived = patches.read(arriving_stage(round + 1));
    }

    template <heed HEED>
    __device__ __forceinline__ void finish_plane(int round, int step, window &near, patch &cells) {
        near.set_own(cells);
        if (HAS_APRON && step == 0) {
            patches.read_with_apron(arriving_stage(round), near);
        } else if (HAS_APRON) {
            boards.show(board(round, step), cells);
            if (!SPLITS) {
                __syncthreads();
                boards.look(board(round, step), near);
                near.shuffle_sides();
            }
        } else if (!FINISHES_ALONE) {
            near.shuffle_sides();
        }
        const int z = arriving_plane(round, step);
        if (SPLITS && step >= HAS_APRON)
            add_taps<HEED, Z_AFTER, Z_AFTER>(step, near, z);
        else
            add_taps<HEED, Z_AFTER, -Z_BEFORE>(step, near, z);
        cells = sums[step].of[Z_WIDTH];
        if (remembers(HEED, step))
            remembered_by(step).correct(cells, z - Z_AFTER, around);
        if (HAS_FORCING)
            add_forcing<HEED>(cells, z - Z_AFTER);
    }

    template <heed HEED>
    __device__ __forceinline__ void add_other_taps(int round, int step, window &near) {
        if (HAS_APRON)
            boards.look(board(round, step), near);
        if (FINISHES_ALONE)
            near.shuffle_sides();
        if constexpr (Z_WIDTH > 0)
            add_taps<HEED, Z_AFTER - 1, -Z_BEFORE>(step, near, arriving_plane(round, step));
    }

    template <heed HEED, int DZ, int LAST_DZ>
    __device__ __forceinline__ void add_taps(int step, window &near, int z) {
        around.apply<HEED>(near, z);
        if (remembers(HEED, step))
            remembered_by(step).keep(near, z, around.ends);
        sums[step].add<HEED, DZ, LAST_DZ>(near, z, around);
    }

    template <heed HEED>
    __device__ void add_forcing(patch &cells, int z) {
        if (HEED == ENDS && around.ends.holds(z))
            return;
        const patch held = cells;
        cells += patches.read(forcing_stage(z) - team * STAGES);
        if (HEED != NOTHING)
            around.edge.hold(cells, held);
    }
};

__device__ __forceinline__ void step_chunk(const fused_launch &job, const numbers &given,
                                           const box_maps &maps, const tile_place &tile,
                                           const chunk &planes) {
    extern __shared__ __align__(128) real shared[];
    if (planes.end <= planes.begin)
        return;
    const traffic memory(job, maps, tile, planes, shared);
    const surroundings around = {given, tile.own_borders(), planes.ends};
    end_planes remembered[TEAMS == 1 && STEPS > 1 ? STEPS - 1 : TEAM_STEPS];
    await_previous_kernel();
    pipeline steps(memory, around, shared, remembered);

    // Most rounds have nothing to do with the array's ends, and have faster code.
    const int rounds = planes.end + LAG;
    const int plain_begin = planes.ends.low + Z_WIDTH + 1 + LAG;
    const int plain_end = min(planes.ends.high - Z_WIDTH - AHEAD, rounds);
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        const bool is_plain = round >= plain_begin && round % UNROLL == 0;
        if (is_plain && HAS_INNER_TILES && !tile.is_outer())
            steps.take_rounds<NOTHING>(round, plain_end);
        else if (is_plain)
            steps.take_rounds<SIDES>(round, plain_end);
        if (round < rounds)
            steps.take_round<ENDS>(round);
    }
    memory.finish();
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ numbers given,
                  const __grid_constant__ box_maps maps) {
    const chunking &chunks = job.chunks;
    const unsigned cut = job.down.tiles * job.across.tiles - chunks.whole_tiles;
    const unsigned longs = chunks.whole_tiles + cut * chunks.long_count;
    const unsigned all = longs + cut * chunks.short_count;
#pragma unroll 1
    for (unsigned number = blockIdx.x; number < all; number += number < longs ? all : chunks.short_blocks) {
        const assignment task(job, number);
        const tile_place tile(job, task.tile);
        step_chunk(job, given, maps, tile, chunk(job, tile, task));
    }
}
