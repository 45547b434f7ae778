// A thread's cells of one plane, and how they move to and from memory.

constexpr int TILE_COLUMNS = 32 * COLUMNS;
constexpr int TILE_ROWS = WARPS * ROWS;
constexpr int PACKS = COLUMNS / PACK;
constexpr int WIDE = COLUMNS * sizeof(real) < 16 ? COLUMNS : 16 / sizeof(real);

template <int COUNT>
struct alignas(COUNT * sizeof(real)) pack_of {
    real cells[COUNT];
};

// Between registers and memory, COUNT cells at a time.
template <int COUNT>
__device__ __forceinline__ void load_pack(real *registers, const real *memory) {
    const pack_of<COUNT> pack = *reinterpret_cast<const pack_of<COUNT> *>(memory);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        registers[i] = pack.cells[i];
}

template <int COUNT>
__device__ __forceinline__ void store_pack(real *memory, const real *registers) {
    pack_of<COUNT> pack;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        pack.cells[i] = registers[i];
    *reinterpret_cast<pack_of<COUNT> *>(memory) = pack;
}

struct patch {
    real at[ROWS][COLUMNS];
};

// A warp's row of a tile, in shared memory.
struct alignas(16) shared_row {
    real cells[TILE_COLUMNS];

    __device__ void read(real *own) const {
#pragma unroll
        for (int x = 0; x < COLUMNS; x += WIDE)
            load_pack<WIDE>(own + x, cells + threadIdx.x * COLUMNS + x);
    }

    __device__ void write(const real *own) {
#pragma unroll
        for (int x = 0; x < COLUMNS; x += WIDE)
            store_pack<WIDE>(cells + threadIdx.x * COLUMNS + x, own + x);
    }
};

// A tile along one axis. It stores STRIDE cells, and reads a rim around them. Unless the array wraps, a
// tile that would stick out is moved in, so that the border is always at the edge of a thread's patch.
struct tile_range {
    int first, store_begin, store_end;
    bool is_low, is_high;

    __device__ tile_range(int tile, int tiles, int extent, int size, int stride, int rim) {
        store_begin = tile * stride;
        store_end = tile == tiles - 1 ? extent : store_begin + stride;
        first = BOUNDARY == WRAP ? store_begin - rim : min(max(store_begin - rim, 0), extent - size);
        is_low = BOUNDARY != WRAP && first == 0;
        is_high = BOUNDARY != WRAP && first + size == extent;
    }

    __device__ bool stores(int position) const {
        return position >= store_begin && position < store_end;
    }
};

// Where a thread's packs are within a plane.
struct layout {
    int rows[ROWS], columns[PACKS];
    unsigned stored = 0; // a bit per pack

    __device__ layout(const fused_launch &job, tile_range down, tile_range across, int lane_gap,
                      int pack_gap) {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++) {
            const int y = down.first + threadIdx.y * ROWS + i / PACKS;
            const int x = across.first + threadIdx.x * lane_gap + i % PACKS * pack_gap;
            rows[i / PACKS] = (BOUNDARY == WRAP ? (y + job.rows) % job.rows : y) * job.columns;
            columns[i % PACKS] = BOUNDARY == WRAP ? (x + job.columns) % job.columns : x;
            stored |= unsigned(down.stores(y) && across.stores(x)) << i;
        }
    }

    __device__ void load(patch &cells, const real *plane) const {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            load_pack<PACK>(&cells.at[i / PACKS][i % PACKS * PACK],
                            plane + rows[i / PACKS] + columns[i % PACKS]);
    }

    __device__ void store(real *plane, const patch &cells) const {
#pragma unroll
        for (int i = 0; i < ROWS * PACKS; i++)
            if (stored >> i & 1)
                store_pack<PACK>(plane + rows[i / PACKS] + columns[i % PACKS],
                                 &cells.at[i / PACKS][i % PACKS * PACK]);
    }
};

// Keeps STAGES planes on their way from memory, without holding registers for them. Neighbouring lanes
// move neighbouring packs, and shared memory sorts them into patches, so any width is read in full lines.
// The forcing travels with them, and stays until the last step has used it.
class plane_stream {
  public:
    static constexpr int FORCING_STAGES = HAS_FORCING ? STAGES + STEPS * Z_AFTER : 0;
    static constexpr int WARP_ROWS = (STAGES + FORCING_STAGES) * ROWS;

    __device__ plane_stream(shared_row *memory, const layout &spread, const real *source, const real *forcing,
                            long long plane_cells, int count)
        : memory(memory), spread(spread), source(source), forcing(forcing), plane_cells(plane_cells),
          count(count) {
#pragma unroll 1
        for (int plane = 0; plane < STAGES - 1; plane++)
            request(plane);
    }

    __device__ void take(patch &cells, int plane) {
        __syncwarp();
        request(plane + STAGES - 1);
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 1) : "memory");
#endif
        __syncwarp();
        read(cells, stage(plane));
    }

    // Of the plane that came `age` planes before the one just taken.
    __device__ void take_forcing(patch &cells, int age) const {
        const int turn = next_forcing - STAGES - age;
        read(cells, forcing_stage(turn < 0 ? turn + FORCING_STAGES : turn));
    }

    // Goes through the stage that `plane` came in.
    __device__ void put(real *target, patch cells, int plane) {
        if (PACKS > 1) {
#pragma unroll
            for (int y = 0; y < ROWS; y++)
                stage(plane)[y].write(cells.at[y]);
            __syncwarp();
#pragma unroll
            for (int i = 0; i < ROWS * PACKS; i++)
                load_pack<PACK>(&cells.at[i / PACKS][i % PACKS * PACK], slot(stage(plane), i));
        }
        spread.store(target, cells);
    }

  private:
    shared_row *const memory;
    const layout spread;
    const real *source, *forcing;
    const long long plane_cells;
    const int count;
    int next_forcing = 0;

    __device__ shared_row *stage(int plane) const {
        return memory + unsigned(plane) % STAGES * ROWS;
    }

    __device__ shared_row *forcing_stage(int turn) const {
        return memory + (STAGES + turn) * ROWS;
    }

    __device__ static void read(patch &cells, const shared_row *rows) {
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            rows[y].read(cells.at[y]);
    }

    __device__ static real *slot(shared_row *rows, int pack) {
        return rows[pack / PACKS].cells + (pack % PACKS * 32 + threadIdx.x) * PACK;
    }

    __device__ static void copy(real *shared, const real *global) {
#if __CUDA_ARCH__ >= 800
        const unsigned address = unsigned(__cvta_generic_to_shared(shared));
        if constexpr (sizeof(pack_of<PACK>) == 16)
            asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
        else
            asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                         "n"(sizeof(pack_of<PACK>))
                         : "memory");
#else
        *reinterpret_cast<pack_of<PACK> *>(shared) = *reinterpret_cast<const pack_of<PACK> *>(global);
#endif
    }

    __device__ void request(int plane) {
        if (plane < count) {
#pragma unroll
            for (int i = 0; i < ROWS * PACKS; i++) {
                copy(slot(stage(plane), i), source + spread.rows[i / PACKS] + spread.columns[i % PACKS]);
                if (HAS_FORCING)
                    copy(slot(forcing_stage(next_forcing), i),
                         forcing + spread.rows[i / PACKS] + spread.columns[i % PACKS]);
            }
        }
        source += plane_cells;
        forcing += plane_cells;
        next_forcing = next_forcing + 1 < FORCING_STAGES ? next_forcing + 1 : 0;
#if __CUDA_ARCH__ >= 800
        asm volatile("cp.async.commit_group;" ::: "memory");
#endif
    }
};
