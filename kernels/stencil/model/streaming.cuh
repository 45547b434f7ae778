// The kernel for a pass of STEPS steps: 3.5-D temporal blocking (Nguyen et al., SC 2010), for any model.
//
// Why this shape: one step is bound by memory, so the way to go faster is to take many for each read and
// write. A block owns a tile in y and x, and streams through its chunk of planes. In each turn, every stage
// of every step computes one plane, a few planes behind the stages that feed it. A nonlinear model cannot
// keep partial sums, so each value that a stage makes keeps its latest planes: a thread's own cells in
// registers, and the whole tile in shared memory if other rows read it. Neighbours in x come by shuffle.
// Blocks cannot trade their rims, so they compute them twice.
//
// The loop is unrolled so that the kept planes change names instead of registers. The few turns near the
// array's ends or a point take a second, careful copy of the body, and the others pay next to nothing.

// The latest planes of a value: KEPT in registers, newest first, and SLOTS in a ring in shared memory.
template <int KEPT, int FIRST_SLOT, int SLOTS>
struct history {
    static constexpr int kept_count = KEPT, first_slot = FIRST_SLOT, slot_count = SLOTS;
    patch kept[KEPT ? KEPT : 1] = {};

    __device__ __forceinline__ void age() {
#pragma unroll
        for (int i = KEPT - 1; i > 0; i--)
            kept[i] = kept[i - 1];
    }
};

// A patch with the neighbours that a stage reads in its plane.
template <int ABOVE, int BELOW, int LEFT, int RIGHT>
struct neighbourhood {
    real at[ABOVE + ROWS + BELOW][LEFT + COLUMNS + RIGHT];

    __device__ __forceinline__ real &operator()(int y, int x) {
        return at[ABOVE + y][LEFT + x];
    }
};

// Dynamic shared memory.
struct alignas(16) block_memory {
    real slots[SLOTS_IN_ALL][TILE_CELLS]; // the values' rings, and then the board
    real sorting[PACKS > 1 ? THREADS *COLUMNS : 1];
    real timed[STEPS][TIMED + 1];
    point_plane points[POINT_ROOM / sizeof(point_plane) + 1];
};

class pipeline {
  public:
    __device__ pipeline(const model_launch &job, const model_numbers &numbers, block_memory &memory,
                        int tile_number, int begin, int end)
        : job(job), numbers(numbers), memory(memory), place(job, tile_number),
          plane_bytes(job.rows * job.columns * sizeof(real)), begin(begin), count(end - begin),
          lowest(Z_WRAPS ? -FAR : -begin), highest(Z_WRAPS ? FAR : int(job.planes) - begin),
          is_left(!X_WRAPS && place.across.first == 0 && threadIdx.x == 0),
          is_right(!X_WRAPS && place.across.first + TILE_COLUMNS == job.columns && threadIdx.x == LANES - 1),
          points(job, tile_number, begin) {}

    __device__ __forceinline__ void run() {
        const int turns = LEAD_IN + count + LEAD_OUT;
#pragma unroll 1
        for (turn = -AHEAD; turn < 0; turn++) {
            request_planes<0, 1>();
            group_requests();
        }
        for (int i = thread_number(); TIMED > 0 && i < STEPS * TIMED; i += THREADS)
            memory.timed[i % STEPS][i / STEPS] =
                static_cast<const real *>(job.inputs)[job.table_row(i % STEPS) * job.input_width + i / STEPS];
        points.start(plane_at(LEAD_OUT), count + LEAD_OUT + UNROLL, memory.points);
#pragma unroll 1
        while (turn < turns) {
            if (needs_care()) {
#pragma unroll 1
                for (int i = 0; i < UNROLL; i++)
                    take_turn<true>();
            } else {
#pragma unroll
                for (int i = 0; i < UNROLL; i++)
                    take_turn<false>();
            }
        }
    }

  private:
    const model_launch &job;
    const model_numbers &numbers;
    block_memory &memory;
    const tile place;
    const int plane_bytes, begin, count;
    const int lowest, highest; // the array's ends, like all planes here counted from `begin`
    const bool is_left, is_right;
    const unsigned stored = place.packs_near(0, 0, 0, 0);
    int turn;
    point_walk points;
    HISTORIES

    // Of what runs `lag` planes behind the front.
    __device__ int plane_at(int lag) const {
        return turn - LEAD_IN - lag;
    }

    __device__ real *plane_in(const void *field, int plane) const {
        return advanced((real *)((char *)field + (long long)begin * plane_bytes), plane, plane_bytes);
    }

    __device__ bool needs_care() const {
        const int end = plane_at(0) + UNROLL;
        return (HAS_BOARD ? points.has_source_before(end) : points.has_any_before(end)) ||
               (!Z_WRAPS && Z_REACH > 0 &&
                (plane_at(LEAD_OUT) < lowest + Z_REACH || end > highest - Z_REACH));
    }

    template <bool IS_CAREFUL>
    __device__ __forceinline__ void take_turn() {
        if (IS_CAREFUL && HAS_POINTS)
            points.look_ahead();
        if (IS_CAREFUL && HAS_BOARD)
            post_sources();
        await_requests<AHEAD - 1>();
        meet();
        TURN;
        group_requests();
        if (HAS_BOARD && points.has_any_before(plane_at(0) + 1))
            note_receivers();
        if (IS_CAREFUL && HAS_POINTS && !HAS_BOARD)
            points.leave(plane_at(LEAD_OUT));
        turn++;
    }

    // Adding -0 changes no number, not even a zero.
    __device__ __forceinline__ void post_sources() const {
        patch nothing;
        FOR_EACH_CELL nothing.at[y][x] = -real(0);
#pragma unroll
        for (int row = 0; row < STEPS * POINTED; row++)
            post(row, nothing);
        points.visit_board<false>(plane_at(0), count, memory.slots + BOARD);
    }

    __device__ __forceinline__ void note_receivers() {
        points.look_ahead();
        POSTS
        points.visit_board<true>(plane_at(0), count, memory.slots + BOARD);
        points.leave(plane_at(LEAD_OUT));
    }

    __device__ __forceinline__ void post(int row, const patch &cells) const {
        write_row(memory.slots[BOARD + row] + place.own, cells.at[0]);
    }

    template <typename History>
    __device__ real *slot(const History &, int age) const {
        constexpr unsigned length = History::slot_count ? History::slot_count : 1;
        return memory.slots[History::first_slot + unsigned(turn - age + 256 * length) % length];
    }

    // A turn may make its requests in PARTS, between its steps, since too many narrow ones stall the block.
    template <int PART, int PARTS>
    __device__ __forceinline__ void request_planes() const {
        REQUESTS
    }

    // The field is needed up to `front` and `back` planes from those that are stored.
    template <int PART, int PARTS, typename History>
    __device__ __forceinline__ void request(const History &value, int field, int lag, int front, int back,
                                            unsigned packs) const {
        const int plane = plane_at(lag) + AHEAD;
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            if ((field * ROWS + y) % PARTS == PART)
                place.request_row(y, slot(value, -AHEAD), plane_in(job.before[field], plane),
                                  plane >= max(-front, lowest) && plane < min(count + back, highest) ? packs
                                                                                                     : 0);
    }

    // IS_SHARED if its slot will be read later.
    template <bool IS_SHARED, typename History>
    __device__ __forceinline__ void receive(History &value, int field, int lag) const {
        value.age();
        if constexpr (SHIFTS) {
            value.kept[0] = place.straightened(slot(value, 0), plane_in(job.before[field], plane_at(lag)));
            if (IS_SHARED) {
                __syncwarp();
                share(value);
            }
        } else {
#pragma unroll
            for (int y = 0; y < ROWS && History::kept_count > 0; y++)
                read_row(value.kept[0].at[y], slot(value, 0) + place.own + y * PITCH);
        }
    }

    template <typename History>
    __device__ __forceinline__ void share(const History &value) const {
#pragma unroll
        for (int y = 0; y < ROWS; y++)
            write_row(slot(value, 0) + place.own + y * PITCH, value.kept[0].at[y]);
    }

    // Row DY of the patch, for one above or below it, from the thread that has it.
    template <int FIELD, int DY, typename Near>
    __device__ __forceinline__ void fetch_row(Near &near, const real *shared) const {
        constexpr int from = DY < 0 ? 0 : ROWS - 1;
        const landing<FIELD, Y, DY - from> row(place.down.first + place.top + from, job.rows);
        const int landed = min(max(place.top + from + row.shift, 0), TILE_ROWS - 1);
        read_row(&near(DY, 0),
                 shared + (folds(row.mode) ? landed * PITCH + place.left : place.row_place<DY>()));
    }

    template <int FIELD, int DY, typename Near>
    __device__ __forceinline__ void pad_row(Near &near) const {
        constexpr int from = DY < 0 ? 0 : ROWS - 1;
        const landing<FIELD, Y, DY - from> row(place.down.first + place.top + from, job.rows);
#pragma unroll
        for (int x = 0; x < COLUMNS; x++)
            near(DY, x) = row.or_constant(near(DY, x), numbers);
    }

    template <int FIELD, int DY, int END, typename Near, typename Landing>
    __device__ __forceinline__ void fetch_rows(Near &near, const real *shared, const Landing &plane) const {
        if constexpr (DY < END) {
            fetch_row<FIELD, DY>(near, shared);
#pragma unroll
            for (int x = 0; x < COLUMNS; x++)
                near(DY, x) = plane.or_constant(near(DY, x), numbers);
            pad_row<FIELD, DY>(near);
            fetch_rows<FIELD, DY + 1, END>(near, shared, plane);
        }
    }

    template <int FIELD, int LEFT, int RIGHT>
    __device__ __forceinline__ void fetch_columns(real *row) const {
        constexpr int low = MODE<FIELD, X, false>, high = MODE<FIELD, X, true>;
#pragma unroll
        for (int x = 1; x <= LEFT; x++)
            row[-x] = __shfl_up_sync(~0U, row[COLUMNS - x], 1);
#pragma unroll
        for (int x = 0; x < RIGHT; x++)
            row[COLUMNS + x] = __shfl_down_sync(~0U, row[x], 1);
#pragma unroll
        for (int x = 1; x <= LEFT && (folds(low) || low == CONSTANT); x++)
            row[-x] = choose(is_left, folds(low) ? row[folded(low, x)] : numbers.constant(FIELD, X, false),
                             row[-x]);
#pragma unroll
        for (int x = 1; x <= RIGHT && (folds(high) || high == CONSTANT); x++)
            row[COLUMNS - 1 + x] = choose(
                is_right, folds(high) ? row[COLUMNS - 1 - folded(high, x)] : numbers.constant(FIELD, X, true),
                row[COLUMNS - 1 + x]);
    }

    // What a stage at `lag` reads of FIELD in the plane DZ away. The value of its own plane is AGE turns old.
    template <bool IS_CAREFUL, int FIELD, int AGE, int DZ, int ABOVE, int BELOW, int LEFT, int RIGHT,
              bool HAS_CORNERS, typename History>
    __device__ __forceinline__ auto gather(const History &value, int lag) const {
        constexpr int far = 1 << 20;
        const landing<FIELD, Z, DZ> plane =
            IS_CAREFUL && !Z_WRAPS ? landing<FIELD, Z, DZ>(begin + plane_at(lag), int(job.planes))
                                   : landing<FIELD, Z, DZ>(far / 2, far);
        const int age = AGE - (folds(plane.mode) ? plane.shift : DZ);
        neighbourhood<ABOVE, BELOW, LEFT, RIGHT> near;
        if constexpr (History::kept_count == 0) {
#pragma unroll
            for (int y = 0; y < ROWS; y++)
                read_row(&near(y, 0), slot(value, age) + place.own + y * PITCH);
        } else {
            FOR_EACH_CELL near(y, x) = value.kept[AGE - DZ].at[y][x];
#pragma unroll
            for (int i = 0; i < History::kept_count && IS_CAREFUL && folds(plane.mode); i++)
                FOR_EACH_CELL near(y, x) = age == i ? value.kept[i].at[y][x] : near(y, x);
        }
        FOR_EACH_CELL near(y, x) = plane.or_constant(near(y, x), numbers);
        fetch_rows<FIELD, -ABOVE, 0>(near, slot(value, age), plane);
        fetch_rows<FIELD, ROWS, ROWS + BELOW>(near, slot(value, age), plane);
#pragma unroll
        for (int y = HAS_CORNERS ? -ABOVE : 0; y < ROWS + (HAS_CORNERS ? BELOW : 0); y++)
            fetch_columns<FIELD, LEFT, RIGHT>(&near(y, 0));
        return near;
    }

    template <bool IS_CAREFUL, int FRONT, int BACK, int ABOVE, int BELOW, int LEFT, int RIGHT>
    __device__ __forceinline__ real held(int lag, int y, int x) const {
        return (IS_CAREFUL && is_within_margin<FRONT, BACK>(begin + plane_at(lag), int(job.planes))) |
               is_within_margin<ABOVE, BELOW>(place.down.first + place.top + y, job.rows) |
               (x < LEFT && is_left) | (x >= COLUMNS - RIGHT && is_right);
    }

    __device__ __forceinline__ real position(int axis, int lag, int y, int x) const {
        return axis == Z ? real(int(true_plane(begin + plane_at(lag), job.planes)))
                         : real(axis == Y ? place.down.position(place.top + y)
                                          : place.across.position(place.left + x));
    }

    __device__ __forceinline__ void store(int field, int lag, const patch &cells) const {
        const int plane = plane_at(lag);
        place.store(plane_in(job.after[field], plane), cells, memory.sorting,
                    plane >= 0 && plane < count ? stored : 0);
    }

    __device__ __forceinline__ void visit_points(int field, int step, int lag, patch &cells) const {
        const int plane = plane_at(lag);
        if constexpr (HAS_BOARD) {
            patch added;
            read_row(added.at[0], memory.slots[BOARD + step * POINTED + field] + place.own);
            FOR_EACH_CELL cells.at[y][x] += added.at[y][x];
        } else {
            points.visit_patch(plane, field, step, plane >= 0 && plane < count, cells);
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS)
    model_kernel(const __grid_constant__ model_launch job, const __grid_constant__ model_numbers numbers) {
    extern __shared__ block_memory memory[];
    const tile_part own = HAS_POINTS ? job.parts[blockIdx.x] : tile_part{int(blockIdx.x), 0, 1};
    const int chunks = gridDim.y * own.parts;
    const int share = (int(job.end - job.begin) + chunks - 1) / chunks;
    const long long begin = job.begin + (long long)(blockIdx.y * own.parts + own.part) * share;
    if (begin < job.end)
        pipeline(job, numbers, *memory, own.tile, int(begin), int(min(begin + share, job.end))).run();
}
