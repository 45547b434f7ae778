// What a block of the streaming kernel reads and stores, when, and where in shared memory it waits.

constexpr int TEAM_STEPS = STEPS / TEAMS;
// Rounds from a plane's arrival at one team to that at the next, and from the first arrival to the storing.
constexpr int TEAM_LAG = TEAM_STEPS * Z_AFTER + 1;
constexpr int LAG = TEAMS * TEAM_LAG - (STORES_PATCHES || SPLITS);
constexpr int AHEAD = STAGES - 1 + SPLITS; // planes that are requested before their rounds

// Shared memory holds a ring of arriving planes for each team, one of finished planes and one of the forcing,
// then the boards, and then the counters of the copy engine.
constexpr int FINISHED_STAGES = STORES_PATCHES ? 0 : TEAMS == 1 ? 2 : STAGES;
constexpr int FORCING_STAGES = HAS_FORCING ? STAGES + LAG : 0;
constexpr int SHARED_PLANES = TEAMS * STAGES + FINISHED_STAGES + FORCING_STAGES;
constexpr int BOARDS = 2 * (SPLITS || TEAM_STEPS == 1 ? TEAM_STEPS - 1 : 1);
constexpr int SHARED_CELLS = SHARED_PLANES * PLANE + BOARDS * row_boards::BOARD_CELLS;
static_assert(SHARED_CELLS * sizeof(real) + READS_BOXES * STAGES * 8 == SHARED_BYTES);
static_assert(TEAMS == 1 || !HAS_APRON);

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

struct box_maps {
    box_map source, forcing;
};

// The planes that a block steps. They are counted from the first that it reads.
struct chunk {
    long long first;
    int begin, end; // those to store
    int read_end;
    array_ends ends;

    __device__ chunk(const fused_launch &job, const tile_place &tile, unsigned number = blockIdx.y) {
        const long long share = job.chunk_planes[tile.is_outer()];
        const long long own = job.targets[0].begin + number * share;
        first = Z_LOW == WRAP ? own - STEPS * Z_BEFORE : max(own - STEPS * Z_BEFORE, -1LL * Z_BEFORE);
        begin = int(own - first);
        end = begin + int(min(job.targets[0].end - own, share));
        read_end = end + STEPS * Z_AFTER;
        ends = Z_LOW == WRAP ? array_ends{-1 << 30, 1 << 30}
                             : array_ends{place_of(0, first), place_of(job.planes - 1, first)};
    }
};

// Brings a chunk's planes into their stages, and stores the finished ones.
class traffic {
  public:
    __device__ traffic(const fused_launch &job, const box_maps &maps, const tile_place &tile,
                       const chunk &planes, real *shared)
        : job(job), maps(maps), planes(planes), shared(shared), copier(job, tile, shared),
          plane_bytes(int(job.down.extent * job.across.extent * sizeof(real))),
          source(cell_in(job.source, copier.read_offset())),
          target(cell_in(job.targets[0].cells, copier.stored_offset())),
          corner{int(tile.across.first) - COLUMNS, int(tile.down.first) - Y_BEFORE,
                 int(planes.first - job.first_read)} {
        for (int z = 0; READS_BOXES && is_leader && z < STAGES; z++)
            arrival_of(z).set_up();
    }

    // A lone team reads the planes that stand in for those beyond the ends.
    template <heed HEED>
    __device__ void request(int z) const {
        const array_ends &ends = planes.ends;
        const int from = HEED == ENDS && TEAMS == 1 ? ends.landing(z) : z;
        if constexpr (READS_BOXES) {
            if (is_leader)
                request_boxes(z, from);
        } else {
            // Reading the last plane again costs less than a branch.
            if (HEED != ENDS)
                request_packs(z, min(z, planes.read_end - 1));
            else if (z < planes.read_end && from >= ends.low && from <= ends.high)
                request_packs(z, from);
            group_requests();
        }
    }

    // A barrier must follow. LATER planes have been requested since `z`.
    template <int LATER>
    __device__ void await(int z) const {
        if constexpr (!READS_BOXES)
            await_requests<LATER>();
        else if (is_leader)
            arrival_of(z).await(unsigned(z) / STAGES);
    }

    // From `cells` if STORES_PATCHES, and else from the ring of finished planes.
    __device__ void store(int round, const patch &cells) const {
        const int z = round - LAG;
        const int stage = (TEAMS - 1) * STAGES + finished_stage(round + SPLITS);
        copier.store(z >= planes.begin, advanced(target, z, plane_bytes), cells, stage);
    }

  private:
    const fused_launch &job;
    const box_maps &maps;
    const chunk &planes;
    real *const shared;
    const plane_copier copier;
    const int plane_bytes;
    const real *const source;
    real *const target;
    const int3 corner; // of the first box
    const bool is_leader = pinned(threadIdx.x + threadIdx.y == 0);

    // In the first plane.
    __device__ real *cell_in(const void *slab, int offset) const {
        return advanced((real *)((char *)slab + (planes.first - job.origin) * plane_bytes), offset,
                        sizeof(real));
    }

    // The same cell of another slab.
    __device__ static real *moved(const real *cell, const void *from, const void *to) {
        return (real *)((char *)cell + ((char *)to - (char *)from));
    }

    __device__ arrival arrival_of(int z) const {
        return arrival(reinterpret_cast<long long *>(shared + SHARED_CELLS) + arriving_stage(z));
    }

    __device__ void request_packs(int z, int from) const {
        const real *own = advanced(source, from, plane_bytes);
        copier.request(arriving_stage(z), own);
        if (HAS_FORCING)
            copier.request(forcing_stage(z), moved(own, job.source, job.forcing));
    }

    __device__ void request_boxes(int z, int from) const {
        const bool is_needed = z < planes.read_end;
        const arrival stage = arrival_of(z);
        stage.expect(is_needed * (1 + HAS_FORCING) * (TILE_ROWS + Y_WIDTH) * PITCH * sizeof(real));
        if (is_needed)
            stage.request_box(shared + arriving_stage(z) * PLANE, maps.source, corner.x, corner.y,
                              corner.z + from);
        if (is_needed && HAS_FORCING)
            stage.request_box(shared + forcing_stage(z) * PLANE, maps.forcing, corner.x, corner.y,
                              corner.z + from);
    }
};

// Reads the block's part of a mirror's planes back from the cache, and stores it in the neighbour's halo.
// Doing that in the rounds would slow these blocks, and all others would wait for them.
__device__ inline void store_mirror(const fused_launch &job, const destination &mirror,
                                    const tile_place &tile, const chunk &planes) {
    constexpr int TOGETHER = 8;
    const long long first = max(planes.first + planes.begin, mirror.begin);
    const int depth = place_of(min(planes.first + planes.end, mirror.end), first);
    const int rows = tile.down.store_end - tile.down.store_begin;
    const int packs = (tile.across.store_end - tile.across.store_begin) / PACK;
    if (depth <= 0 || rows <= 0 || packs <= 0)
        return;
    const long long corner =
        ((first - job.origin) * job.down.extent + tile.down.first + tile.down.store_begin) *
            job.across.extent +
        tile.across.first + tile.across.store_begin;
    const unsigned count = depth * rows * packs;
    __syncthreads();
#pragma unroll 1
    for (unsigned i = threadIdx.x + LANES * (threadIdx.y + DOWN * threadIdx.z); i < count;
         i += TOGETHER * THREADS) {
        real cells[TOGETHER][PACK];
        long long at[TOGETHER];
#pragma unroll
        for (int k = 0; k < TOGETHER; k++) {
            const unsigned pack = min(i + k * THREADS, count - 1);
            const unsigned line = pack / packs;
            const long long row =
                TILE_ROWS == 1 ? line * job.down.extent : line / rows * job.down.extent + line % rows;
            at[k] = corner + row * job.across.extent + pack % packs * PACK;
            load_pack<PACK>(cells[k], static_cast<const real *>(job.targets[0].cells) + at[k]);
        }
#pragma unroll
        for (int k = 0; k < TOGETHER; k++)
            store_pack_if<PACK>(i + k * THREADS < count, static_cast<real *>(mirror.cells) + at[k], cells[k]);
    }
}
