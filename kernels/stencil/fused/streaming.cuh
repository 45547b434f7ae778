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

constexpr int TEAM_STEPS = STEPS / TEAMS;
constexpr int TEAM_LAG = TEAM_STEPS * Z_AFTER + 1; // rounds from a plane's arrival at one team to the next
constexpr bool SPLITS = DEFERS && HAS_APRON && TEAM_STEPS > 1 && TEAMS == 1;
constexpr int LAG =
    TEAMS * TEAM_LAG - (STORES_PATCHES || SPLITS); // and from its arrival at the first to its storing
constexpr int FORCING_STAGES = HAS_FORCING ? STAGES + LAG : 0;
constexpr int AHEAD = STAGES - 1 + SPLITS;
// A single step reads the planes that stand in for those beyond the ends. Later steps must remember them.
constexpr bool REMEMBERS = (folds(Z_LOW) || folds(Z_HIGH)) && STEPS > 1 && Z_WIDTH > 0;

// The first and last planes of the array, counted from a chunk's first plane.
struct array_ends {
    int low, high;

    __device__ bool holds(int z) const {
        return (Z_HELD_LOW > 0 && z < low + Z_HELD_LOW) || (Z_HELD_HIGH > 0 && z > high - Z_HELD_HIGH);
    }

    __device__ int landing(int z) const {
        return z < low    ? (folds(Z_LOW) ? low + folded(Z_LOW, low - z) : z)
               : z > high ? (folds(Z_HIGH) ? high - folded(Z_HIGH, z - high) : z)
                          : z;
    }
};

// What the steps of a thread have in common. Only rounds that are AT_END look at `ends`.
struct surroundings {
    const numbers &given;
    borders edge;
    array_ends ends;

    template <bool AT_END>
    __device__ real hold(int z, int y, int x, real held, real stepped) const {
        stepped = edge.hold(y, x, held, stepped);
        return AT_END && Z_HELD_LOW + Z_HELD_HIGH > 0 ? choose(-ends.holds(z), held, stepped) : stepped;
    }

    template <bool AT_END>
    __device__ void apply_ends(window &near, int z) const {
        if (AT_END && Z_LOW == CONSTANT)
            near.fill_if(-(z < ends.low), given.outside[0][0]);
        if (AT_END && Z_HIGH == CONSTANT)
            near.fill_if(-(z > ends.high), given.outside[0][1]);
    }
};

// Where an end folds taps back, the sums next to it need planes out of their order. So the few planes there
// are also kept whole, in local memory, and those sums are made again from them.
class end_planes {
  public:
    __device__ void keep(const window &near, int z, const array_ends &ends) {
        if (z <= ends.low + Z_WIDTH || z >= ends.high - Z_WIDTH)
            plane(z) = near;
    }

    __device__ void correct(patch &cells, int z, const surroundings &around) {
        const array_ends &ends = around.ends;
        const bool is_folded =
            (folds(Z_LOW) && z < ends.low + Z_BEFORE) || (folds(Z_HIGH) && z > ends.high - Z_AFTER);
        if (is_folded && z >= ends.low && z <= ends.high && !ends.holds(z))
            gather<-Z_BEFORE>(cells, z, around);
    }

  private:
    window ring[Z_WIDTH + 1];

    __device__ window &plane(int z) {
        return ring[unsigned(z + (Z_WIDTH + 1) * 1024) % (Z_WIDTH + 1)];
    }

    template <int DZ>
    __device__ void gather(patch &cells, int z, const surroundings &around) {
        window &near = plane(around.ends.landing(z + DZ));
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            real &sum = cells.at[i / COLUMNS][i % COLUMNS];
            sum = around.edge.hold(i / COLUMNS, i % COLUMNS, sum,
                                   near.add_taps<DZ>(sum, i / COLUMNS, i % COLUMNS, around.given));
        }
        if constexpr (DZ < Z_AFTER)
            gather<DZ + 1>(cells, z, around);
    }
};

// The partial sums of one step: `of[k]` has the taps of the first k + 1 planes.
struct partial_sums {
    patch of[Z_WIDTH + 1];

    // Adds the taps in plane `z` to the sums that have it from DZ down to LAST_DZ away. The oldest goes
    // first, so that each moves into the place just vacated. A held cell takes its own value as its plane
    // goes by.
    template <bool AT_END, int DZ, int LAST_DZ>
    __device__ void add(window &near, int z, const surroundings &around) {
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            const int y = i / COLUMNS;
            const int x = i % COLUMNS;
            const real before = DZ > -Z_BEFORE ? of[DZ > -Z_BEFORE ? Z_BEFORE + DZ - 1 : 0].at[y][x] : 0;
            const real sum = near.add_taps<DZ>(before, y, x, around.given);
            of[Z_BEFORE + DZ].at[y][x] =
                DZ < 0 ? sum : around.hold<AT_END>(z - DZ, y, x, DZ == 0 ? near.cell(y, x) : before, sum);
        }
        if constexpr (DZ > LAST_DZ)
            add<AT_END, DZ - 1, LAST_DZ>(near, z, around);
    }
};

// Shared memory holds a ring of arriving planes for each team, one of finished planes, one of the forcing,
// and each team's boards.
constexpr int FINISHED_STAGES = STORES_PATCHES ? 0 : TEAMS == 1 ? 2 : STAGES;
constexpr int SHARED_PLANES = TEAMS * STAGES + FINISHED_STAGES + FORCING_STAGES;
constexpr int BOARDS = 2 * (DEFERS || TEAM_STEPS == 1 ? TEAM_STEPS - 1 : 1);

__device__ inline int arriving_stage(unsigned round) {
    return round % STAGES;
}

// In the next ring.
__device__ inline int finished_stage(unsigned round) {
    return STAGES + round % (STORES_PATCHES ? 1 : FINISHED_STAGES);
}

__device__ inline int forcing_stage(int z) {
    constexpr unsigned COUNT = HAS_FORCING ? FORCING_STAGES : 1;
    return SHARED_PLANES - FORCING_STAGES + (z + COUNT) % COUNT;
}

class chunk {
  public:
    __device__ chunk(const fused_launch &job, const numbers &given, const tile_place &tile, real *shared,
                     end_planes *remembered)
        : job(job), remembered(remembered), copier(job, tile, shared),
          patches(shared + team * STAGES * PLANE),
          boards(shared + SHARED_PLANES * PLANE + team * BOARDS * row_boards::BOARD_CELLS),
          plane_bytes(int(job.down.extent * job.across.extent * sizeof(real))), around{given,
                                                                                       tile.own_borders()} {
        const long long own = job.targets[0].begin + (long long)blockIdx.y * job.chunk_planes;
        first = Z_LOW == WRAP ? own - STEPS * Z_BEFORE : max(own - STEPS * Z_BEFORE, -1LL * Z_BEFORE);
        begin = int(own - first);
        end = begin + int(min(job.targets[0].end - own, (long long)job.chunk_planes));
        around.ends = Z_LOW == WRAP ? array_ends{-1 << 30, 1 << 30}
                                    : array_ends{place_of(0, first), place_of(job.planes - 1, first)};
        source = cell_in(job.source, copier.read_offset());
        target = cell_in(job.targets[0].cells, copier.stored_offset());
    }

    // Most rounds have nothing to do with the array's ends or with mirrors, and have code of their own.
    __device__ void run() {
        const int rounds = end + LAG;
        const int plain_begin =
            max(around.ends.low + Z_WIDTH + 1, place_of(job.unmirrored_begin, first)) + LAG;
        const int plain_end =
            min(min(around.ends.high - Z_WIDTH - AHEAD, rounds), place_of(job.unmirrored_end, first) + LAG);
        await_previous_kernel();
#pragma unroll 1
        for (int z = 0; z < AHEAD; z++)
            request<true>(z);
        if (SPLITS) {
            await_requests<AHEAD - 1>();
            __syncthreads();
        }
#pragma unroll 1
        for (int round = 0; round < rounds; round++) {
            if (round >= plain_begin) {
#pragma unroll 1
                for (; round < plain_end; round++)
                    take_round<false>(round);
            }
            if (round < rounds)
                take_round<true>(round);
        }
    }

  private:
    const fused_launch &job;
    const int team = TEAMS == 1 ? 0 : threadIdx.z;
    end_planes *const remembered;
    const plane_copier copier;
    const shared_patches patches;
    const row_boards boards;
    const int plane_bytes;
    surroundings around;
    long long first; // the first plane read, from which the others are counted
    int begin, end;  // the planes to store
    const real *source;
    real *target;
    partial_sums sums[TEAM_STEPS] = {};

    // In the first plane.
    __device__ real *cell_in(const void *slab, int offset) const {
        return advanced((real *)((char *)slab + (first - job.origin) * plane_bytes), offset, sizeof(real));
    }

    // The same cell of another slab.
    __device__ static real *moved(const real *cell, const void *from, const void *to) {
        return (real *)((char *)cell + ((char *)to - (char *)from));
    }

    template <bool AT_END>
    __device__ void request(int z) {
        const array_ends &ends = around.ends;
        const int from = AT_END && STEPS == 1 ? ends.landing(z) : z;
        if (!AT_END || (z < end + STEPS * Z_AFTER && from >= ends.low && from <= ends.high)) {
            const real *own =
                advanced(source, AT_END ? from : min(z, end + STEPS * Z_AFTER - 1), plane_bytes);
            copier.request(arriving_stage(z), own);
            if (HAS_FORCING)
                copier.request(forcing_stage(z), moved(own, job.source, job.forcing));
        }
        group_requests();
    }

    template <bool AT_END>
    __device__ void store(int round, const patch &cells) {
        const int z = round - LAG;
        const int stage = (TEAMS - 1) * STAGES + finished_stage(round);
        real *own = advanced(target, z, plane_bytes);
        if (z >= begin)
            copier.store(own, cells, stage);
#pragma unroll 1
        for (int t = 1; AT_END && z >= begin && t < job.target_count; t++)
            if (first + z >= job.targets[t].begin && first + z < job.targets[t].end)
                copier.store(moved(own, job.targets[0].cells, job.targets[t].cells), cells, stage);
    }

    // The round's barrier, behind which the next plane has arrived, and the last one's stage is free.
    template <bool AT_END>
    __device__ __forceinline__ void meet(int round) {
        await_requests<AHEAD - 1 - SPLITS>();
        __syncthreads();
        request<AT_END>(round + AHEAD);
        if (!STORES_PATCHES)
            store<AT_END>(round, {});
    }

    // Each step turns a plane that arrives into the plane that it finishes.
    //
    // If that takes no neighbours, as with a star of taps, the steps split in two. First they all finish
    // their planes and show their rows. Then, after one barrier for them all, they add the other taps.
    template <bool AT_END>
    __device__ __forceinline__ void take_round(int round) {
        const int z = round - team * TEAM_LAG;
        const int board = SPLITS ? (round & 1) * (TEAM_STEPS - 1) : 0;
        if (!SPLITS)
            meet<AT_END>(round);
        window near[TEAM_STEPS] = {};
        patch cells = patches.read(arriving_stage(round));
#pragma unroll
        for (int step = 0; step < TEAM_STEPS; step++) {
            near[step].set_own(cells);
            if (HAS_APRON && step == 0) {
                patches.read_with_apron(arriving_stage(round), near[0]);
            } else if (SPLITS) {
                boards.show(board + step - 1, cells);
            } else {
                if (HAS_APRON) {
                    boards.show(step & 1, cells);
                    __syncthreads();
                    boards.look(step & 1, near[step]);
                }
                near[step].shuffle_sides();
            }
            if (SPLITS && step > 0)
                add_taps<AT_END, Z_AFTER, Z_AFTER>(step, near[step], z);
            else
                add_taps<AT_END, Z_AFTER, -Z_BEFORE>(step, near[step], z);
            cells = sums[step].of[Z_WIDTH];
            if (AT_END && REMEMBERS)
                remembered[step].correct(cells, z - (step + 1) * Z_AFTER, around);
            if (HAS_FORCING)
                add_forcing<AT_END>(cells, z - (step + 1) * Z_AFTER);
        }
        if (STORES_PATCHES)
            store<AT_END>(round, cells);
        else
            patches.write(finished_stage(round + !SPLITS), cells);
        if constexpr (SPLITS) {
            meet<AT_END>(round);
#pragma unroll
            for (int step = 1; step < TEAM_STEPS; step++) {
                boards.look(board + step - 1, near[step]);
                near[step].shuffle_sides();
                add_taps<AT_END, Z_AFTER - 1, -Z_BEFORE>(step, near[step], z);
            }
        }
    }

    template <bool AT_END, int DZ, int LAST_DZ>
    __device__ __forceinline__ void add_taps(int step, window &near, int team_z) {
        const int z = team_z - step * Z_AFTER;
        around.apply_ends<AT_END>(near, z);
        near.apply(around.edge, around.given);
        if (AT_END && REMEMBERS)
            remembered[step].keep(near, z, around.ends);
        sums[step].add<AT_END, DZ, LAST_DZ>(near, z, around);
    }

    template <bool AT_END>
    __device__ void add_forcing(patch &cells, int z) {
        const patch forcing = patches.read(forcing_stage(z) - team * STAGES);
#pragma unroll
        for (int i = 0; i < ROWS * COLUMNS; i++) {
            real &cell = cells.at[i / COLUMNS][i % COLUMNS];
            cell = around.hold<AT_END>(z, i / COLUMNS, i % COLUMNS, cell,
                                       cell + forcing.at[i / COLUMNS][i % COLUMNS]);
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    fused_stencil(const __grid_constant__ fused_launch job, const __grid_constant__ numbers given) {
    extern __shared__ __align__(16) real shared[];
    static_assert((SHARED_PLANES * PLANE + TEAMS * BOARDS * row_boards::BOARD_CELLS) * sizeof(real) ==
                  SHARED_BYTES);
    end_planes remembered[TEAM_STEPS];
    chunk(job, given, tile_place(job), shared, remembered).run();
}
