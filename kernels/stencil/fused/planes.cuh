// Moves a tile's planes between global and shared memory. Neighbouring threads move neighbouring packs,
// whatever their patches, so rows of any width and alignment travel in full lines.

constexpr int THREADS = LANES * DOWN * TEAMS;
// In 3-D a plane comes with an apron: the tile's neighbours, so that the first step leaves no stale rim.
constexpr bool HAS_APRON = Y_WIDTH > 0;

constexpr int PITCH = SHARED_ROW + 2 * HAS_APRON * SLOT;
constexpr int LINE = 128 / sizeof(real);
constexpr int PLANE = ((TILE_ROWS + Y_WIDTH) * PITCH + LINE - 1) / LINE * LINE;
constexpr int FIRST_CELL = Y_BEFORE * PITCH + HAS_APRON * SLOT; // of the tile, in such a plane

// A thread's patch in each of a series of planes in shared memory.
class shared_patches {
  public:
    __device__ explicit shared_patches(real *planes)
        : own(pinned_shared(planes + FIRST_CELL + threadIdx.y * ROWS * PITCH + threadIdx.x * SLOT)) {}

    __device__ patch read(int plane) const {
        patch cells;
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            read_slot(cells.at[y], row(plane, y));
        return cells;
    }

    __device__ void write(int plane, const patch &cells) const {
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            write_slot(row(plane, y), cells.at[y]);
    }

    __device__ void read_with_apron(int plane, window &near) const {
#pragma unroll
        for (int y = -Y_BEFORE; y < ROWS + Y_AFTER; y++)
            read_slot(&near.cell(y, 0), row(plane, y));
#pragma unroll
        for (int y = window::FIRST_WIDE_ROW; y < window::END_WIDE_ROW; y++) {
            read_run<X_BEFORE>(&near.cell(y, -X_BEFORE), row(plane, y) - SLOT + COLUMNS - X_BEFORE);
            read_run<X_AFTER>(&near.cell(y, COLUMNS - 1) + 1, row(plane, y) + SLOT);
        }
    }

  private:
    real *const own;

    __device__ real *row(int plane, int y) const {
        return own + plane * PLANE + y * PITCH;
    }

    template <int COUNT>
    __device__ static void read_run(real *registers, const real *shared) {
        constexpr int RUN = COUNT % SHARED_PACK == 0 ? SHARED_PACK : 1;
#pragma unroll
        for (int x = 0; x < COUNT; x += RUN)
            load_pack<RUN>(registers + x, shared + x);
    }
};

// For copying, the block's threads stand in COPY_HEIGHT rows of COPY_WIDTH, and go over the tile in turns.
constexpr int COPY_WIDTH = TILE_ROWS == 1 ? THREADS : LANES;
constexpr int COPY_HEIGHT = THREADS / COPY_WIDTH;
constexpr int TURN_COLUMNS = COPY_WIDTH * PACK;
constexpr int TURNS_ACROSS = (TILE_COLUMNS + TURN_COLUMNS - 1) / TURN_COLUMNS;
// Patches that are one pack wide are stored straight from registers. Others go through shared memory.
constexpr bool STORES_PATCHES = TEAMS == 1 && COLUMNS == PACK;

class plane_copier {
  public:
    __device__ plane_copier(const fused_launch &job, const tile_place &tile, real *planes)
        : rows(int(job.down.extent)), columns(int(job.across.extent)), top(int(tile.down.first)),
          left(int(tile.across.first)) {
#pragma unroll
        for (int i = 0; i < TURNS_ACROSS; i++)
            shared_columns[i] =
                pinned_shared(planes + FIRST_CELL + y * PITCH + shared_column(x + i * TURN_COLUMNS));
#pragma unroll
        for (int i = 0; i < READING_TURNS; i++)
            read |= unsigned(y + read_row(i) < TILE_ROWS + Y_AFTER && x + turn_column(i) < TILE_COLUMNS &&
                             exists<Y_LOW>(top + y + read_row(i), rows))
                    << i;
#pragma unroll
        for (int i = 0; i < STORING_TURNS; i++)
            stored |= unsigned(tile.down.stores(first_stored_row() + stored_row(i)) &&
                               tile.across.stores(x + turn_column(i)))
                      << i;
#pragma unroll
        for (int i = 0; i < SIDE_TURNS; i++)
            plan_side(i, planes);
#pragma unroll
        for (int i = 0; i < READING_TURNS && Y_LOW == WRAP; i += TURNS_ACROSS)
            wrapped_rows[i / TURNS_ACROSS] =
                pinned((wrapped<Y_LOW>(top + y + read_row(i), rows) - top - y) * columns);
#pragma unroll
        for (int i = 0; i < TURNS_ACROSS && X_LOW == WRAP; i++)
            wrapped_columns[i] = pinned(wrapped<X_LOW>(left + x + turn_column(i), columns) - left - x);
        read = pinned(read);
        stored = pinned(stored);
    }

    // The thread's own places in a plane of the array, which `request` and `store` are given.
    __device__ int read_offset() const {
        return (top + y) * columns + left + x;
    }

    __device__ int stored_offset() const {
        return (top + first_stored_row()) * columns + left + x;
    }

    __device__ void request(int plane, const real *own) const {
#pragma unroll
        for (int i = 0; i < READING_TURNS; i++) {
            const int down = read_row(i);
            const bool is_inner =
                down >= 0 && down + COPY_HEIGHT <= TILE_ROWS && turn_column(i) + TURN_COLUMNS <= TILE_COLUMNS;
            const real *row = Y_LOW == WRAP ? advanced(own, wrapped_rows[i / TURNS_ACROSS], sizeof(real))
                              : down != 0   ? advanced(own, columns, down * sizeof(real))
                                            : own;
            if (is_inner || (read >> i & 1))
                request_pack<PACK>(shared_cell(plane, down, i),
                                   X_LOW == WRAP
                                       ? advanced(row, wrapped_columns[i % TURNS_ACROSS], sizeof(real))
                                       : row + turn_column(i));
        }
#pragma unroll
        for (int i = 0; i < SIDE_TURNS; i++)
            if (sides[i].offset != NOWHERE)
                request_pack<PACK>(sides[i].shared + plane * PLANE,
                                   advanced(own, sides[i].offset, sizeof(real)));
    }

    // From `cells` if STORES_PATCHES, and else from a plane of shared memory.
    __device__ void store(bool is_wanted, real *own, const patch &cells, int plane) const {
        const unsigned turns = is_wanted ? stored : 0;
#pragma unroll
        for (int i = 0; i < STORING_TURNS; i++) {
            const int down = stored_row(i);
            real *row = down != 0 ? advanced(own, columns, down * sizeof(real)) : own;
            real staged[PACK];
            if (!STORES_PATCHES && (turn_column(i) + TURN_COLUMNS <= TILE_COLUMNS || (turns >> i & 1)))
                load_pack<PACK>(staged, shared_cell(plane, down, i));
            store_pack_if<PACK>(turns & 1 << i, row + turn_column(i),
                                STORES_PATCHES ? cells.at[down] : staged);
        }
    }

    // In 2-D: copies what the thread has stored in `count` planes to another slab. A batch of loads is on its
    // way at once. With conditions they would tie up their registers in the rounds too, so some are repeats.
    __device__ void store_again(const real *own, real *other, int count, int plane_bytes) const {
        constexpr int REGISTERS = 96 * 256 / (THREADS * MIN_BLOCKS > 256 ? THREADS * MIN_BLOCKS : 256);
        constexpr int BATCH = (REGISTERS - 1) / (TURNS_ACROSS * PACK * int(sizeof(real)) / 4) + 1;
#pragma unroll 1
        for (int first = 0; stored != 0 && first < count; first += BATCH) {
            real cells[BATCH * TURNS_ACROSS][PACK];
#pragma unroll
            for (int i = 0; i < BATCH * TURNS_ACROSS; i++) {
                const int turn = stored >> i % TURNS_ACROSS & 1 ? i % TURNS_ACROSS : __ffs(stored) - 1;
                load_pack<PACK>(cells[i], advanced(own + turn * TURN_COLUMNS,
                                                   min(first + i / TURNS_ACROSS, count - 1), plane_bytes));
            }
#pragma unroll
            for (int i = 0; i < BATCH * TURNS_ACROSS; i++) {
                const int z = first + i / TURNS_ACROSS;
                store_pack_if<PACK>((z < count ? stored : 0) & 1 << i % TURNS_ACROSS,
                                    advanced(other, z, plane_bytes) + turn_column(i), cells[i]);
            }
        }
    }

  private:
    static constexpr int READING_TURNS = (TILE_ROWS + Y_WIDTH + COPY_HEIGHT - 1) / COPY_HEIGHT * TURNS_ACROSS;
    static constexpr int STORING_TURNS = (TILE_ROWS + COPY_HEIGHT - 1) / COPY_HEIGHT * TURNS_ACROSS;
    static constexpr int LEFT_PACKS = (X_BEFORE + PACK - 1) / PACK;
    static constexpr int SIDE_PACKS = LEFT_PACKS + (X_AFTER + PACK - 1) / PACK;
    static constexpr int SIDE_TURNS =
        HAS_APRON * ((TILE_ROWS + Y_WIDTH) * SIDE_PACKS + THREADS - 1) / THREADS;
    static constexpr int NOWHERE = 1 << 30;
    static_assert(READING_TURNS <= 32);

    const int thread = threadIdx.x + LANES * (threadIdx.y + DOWN * threadIdx.z);
    const int y = COPY_HEIGHT == 1 ? 0 : thread / COPY_WIDTH;
    const int x = (COPY_HEIGHT == 1 ? thread : threadIdx.x) * PACK;
    const int rows, columns, top, left;
    unsigned read = 0, stored = 0; // a bit for each turn
    real *shared_columns[TURNS_ACROSS];
    int wrapped_rows[READING_TURNS / TURNS_ACROSS], wrapped_columns[TURNS_ACROSS]; // from its own place
    // The thread's packs of the apron's sides.
    struct {
        real *shared;
        int offset; // from the thread's own place, or NOWHERE
    } sides[SIDE_TURNS + 1];

    __device__ static int turn_column(int turn) {
        return turn % TURNS_ACROSS * TURN_COLUMNS;
    }

    __device__ static int read_row(int turn) {
        return turn / TURNS_ACROSS * COPY_HEIGHT - Y_BEFORE;
    }

    __device__ static int stored_row(int turn) {
        return turn / TURNS_ACROSS * (STORES_PATCHES ? 1 : COPY_HEIGHT);
    }

    __device__ int first_stored_row() const {
        return STORES_PATCHES ? y * ROWS : y;
    }

    // Turns are evenly spaced, unless they cut padded slots.
    __device__ real *shared_cell(int plane, int down, int turn) const {
        real *first = SLOT == COLUMNS || TURN_COLUMNS % COLUMNS == 0
                          ? shared_columns[0] + shared_column(turn_column(turn))
                          : shared_columns[turn % TURNS_ACROSS];
        return first + plane * PLANE + down * PITCH;
    }

    template <int RULE>
    __device__ static bool exists(int position, int extent) {
        return RULE == WRAP || unsigned(position) < unsigned(extent);
    }

    template <int RULE>
    __device__ static int wrapped(int position, int extent) {
        return RULE == WRAP ? unsigned(position + extent) % extent : position;
    }

    __device__ void plan_side(int turn, real *planes) {
        constexpr int PACKS = SIDE_PACKS > 0 ? SIDE_PACKS : 1;
        const int down = (turn * THREADS + thread) / PACKS - Y_BEFORE;
        const int pack = (turn * THREADS + thread) % PACKS - LEFT_PACKS;
        const int across = pack * PACK + (pack < 0 ? 0 : TILE_COLUMNS);
        const bool is_read = down < TILE_ROWS + Y_AFTER && exists<Y_LOW>(top + down, rows) &&
                             exists<X_LOW>(left + across, columns);
        const int offset =
            wrapped<Y_LOW>(top + down, rows) * columns + wrapped<X_LOW>(left + across, columns);
        sides[turn] = {
            pinned_shared(planes + FIRST_CELL + down * PITCH + shared_column(COLUMNS + across) - SLOT),
            int(pinned(is_read ? offset - read_offset() : NOWHERE))};
    }
};
