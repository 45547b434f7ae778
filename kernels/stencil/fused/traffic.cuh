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

// The tile that a chunk's number stands for, and which of that tile's chunks.
struct assignment {
    bool is_whole;
    int tile, chunk = 0;

    __device__ assignment(const fused_launch &job, unsigned number)
        : is_whole(number < job.chunks.whole_tiles), tile(number) {
        const unsigned whole = job.chunks.whole_tiles;
        const unsigned cut = job.down.tiles * job.across.tiles - whole;
        if (!is_whole) {
            tile = whole + (number - whole) % cut;
            chunk = (number - whole) / cut;
        }
    }
};

// The planes that a block steps. They are counted from the first that it reads.
struct chunk {
    long long first;
    int begin, end; // those to store
    int read_end;
    array_ends ends;

    __device__ chunk(const fused_launch &job, const tile_place &tile, assignment task) {
        const destination &all = job.targets[0];
        const chunk_sizes &sizes = job.chunks.sizes[tile.is_outer()];
        const int longs = min(task.chunk, sizes.long_count);
        const int shorts = task.chunk - job.chunks.long_count;
        const int share = shorts >= 0 ? sizes.short_planes : longs < sizes.long_count ? sizes.long_planes : 0;
        const long long start = all.begin - sizes.spared + 1LL * longs * sizes.long_planes +
                                1LL * max(shorts, 0) * sizes.short_planes;
        const long long own = max(start, all.begin);
        first = Z_LOW == WRAP ? own - STEPS * Z_BEFORE : max(own - STEPS * Z_BEFORE, -1LL * Z_BEFORE);
        begin = int(own - first);
        end = begin + place_of(task.is_whole ? all.end : min(start + share, all.end), own);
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
                 int(planes.first - job.first_read)},
          unmirrored_begin(place_of(job.unmirrored_begin, planes.first)),
          unmirrored_end(place_of(job.unmirrored_end, planes.first)) {
        for (int z = 0; READS_BOXES && is_leader && z < STAGES; z++)
            arrival_of(z).set_up();
        if (READS_BOXES)
            __syncthreads();
    }

    // Leaves shared memory to the next chunk. In 2-D, where a branch in every round would cost a twentieth of
    // the speed, this also stores the mirrors.
    __device__ void finish() const {
        await_requests<0>();
        __syncthreads();
        for (int z = 0; READS_BOXES && is_leader && z < STAGES; z++)
            arrival_of(z).take_down();
#pragma unroll 1
        for (int t = 1; !HAS_APRON && t < job.target_count; t++) {
            const destination &mirror = job.targets[t];
            const int begin = max(planes.begin, place_of(mirror.begin, planes.first));
            const int end = min(planes.end, place_of(mirror.end, planes.first));
            const real *own = advanced(target, begin, plane_bytes);
            copier.store_again(own, moved(own, job.targets[0].cells, mirror.cells), end - begin, plane_bytes);
        }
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
        else if (threadIdx.y >= DOWN - 32 / LANES) // the last warp, since the first is busy with requests
            arrival_of(z).await(unsigned(z) / STAGES);
    }

    // From `cells` if STORES_PATCHES, and else from the ring of finished planes.
    __device__ void store(int round, const patch &cells) const {
        const int z = round - LAG;
        const int stage = (TEAMS - 1) * STAGES + finished_stage(round + SPLITS);
        real *own = advanced(target, z, plane_bytes);
        copier.store(z >= planes.begin, own, cells, stage);
        if (!HAS_APRON || (z >= unmirrored_begin && z < unmirrored_end) || z < planes.begin)
            return;
#pragma unroll 1
        for (int t = 1; t < job.target_count; t++)
            if (planes.first + z >= job.targets[t].begin && planes.first + z < job.targets[t].end)
                copier.store(true, moved(own, job.targets[0].cells, job.targets[t].cells), cells, stage);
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
    const int unmirrored_begin, unmirrored_end;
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
