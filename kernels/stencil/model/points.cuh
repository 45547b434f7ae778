// A block's way through the sources and receivers of its tile. Every warp takes it alike.
//
// In general, each thread looks for the points in its own patch after each step. A flat tile takes too many
// and too short steps for that, so it has a board in shared memory, with a row for each step and field.
// Before a turn the lanes write the sources' values there, and after it they read the receivers'.

constexpr int FAR = 1 << 30; // more planes than a chunk has

class point_walk {
  public:
    // Planes count from `begin`.
    __device__ point_walk(const model_launch &job, int own_tile, int begin)
        : job(job), own_tile(own_tile), begin(begin) {}

    // A load from global memory queues behind the planes on their way, so the points from plane `first` to
    // `end` move into shared memory if they fit its `room`.
    __device__ void start(int first, int end, point_plane *room) {
        if (!HAS_POINTS)
            return;
        first_row = job.table_row(0);
        planes = first_from(first);
        const int plane_count = int(first_from(end) - planes);
        const unsigned skipped = planes->first, point_count = planes[plane_count].first - skipped;
        if (point_count * sizeof *points + (plane_count + 32) * sizeof *planes <= POINT_ROOM) {
            planes = copied(room, planes, plane_count + 32);
            points = copied(reinterpret_cast<tile_point *>(room + plane_count + 32), points + skipped,
                            point_count) -
                     skipped;
            meet();
        }
        look_ahead();
        leave(first - 1);
    }

    __device__ bool has_any_before(int plane) const {
        return HAS_POINTS && hindmost < plane;
    }

    __device__ bool has_source_before(int plane) const {
        return HAS_POINTS && hindmost_source < plane;
    }

    // Each lane takes one of the next planes that have points. A turn works on fewer than 32.
    __device__ void look_ahead() {
        const point_plane ahead = planes[thread_number() % 32];
        lane_plane = plane_of(ahead.tile, ahead.plane);
        lane_source_plane = plane_of(ahead.tile, ahead.source_plane);
        lane_first = ahead.first;
    }

    // No later turn works on this plane.
    __device__ void leave(int plane) {
        const int left = planes_up_to(plane);
        planes += left;
        hindmost = __shfl_sync(~0U, lane_plane, left);
        hindmost_source = __shfl_sync(~0U, lane_source_plane, left);
    }

    __device__ __forceinline__ void visit_patch(int plane, int field, int step, bool is_own,
                                                patch &cells) const {
        const unsigned holder = __ballot_sync(~0U, lane_plane == plane);
        if (holder == 0)
            return;
        const unsigned end = __shfl_sync(~0U, lane_first, __ffs(holder));
        unsigned i = first_own(__shfl_sync(~0U, lane_first, __ffs(holder) - 1), end);
#pragma unroll 1
        for (; i < end && within_patch(i) < ROWS * COLUMNS; i++) {
            const int within = within_patch(i);
            real cell = 0;
            FOR_EACH_CELL cell = y * COLUMNS + x == within ? cells.at[y][x] : cell;
            if (points[i].field == field)
                job.visit(points[i], row_of(step), is_own, cell);
            FOR_EACH_CELL cells.at[y][x] = y * COLUMNS + x == within ? cell : cells.at[y][x];
        }
        __syncwarp();
    }

    // For all the steps of the turn whose front is at that plane. The chunk has `count` planes.
    template <bool ARE_RECEIVERS>
    __device__ __forceinline__ void visit_board(int front, int count, real (*board)[TILE_CELLS]) const {
        __syncwarp();
        const unsigned end = __shfl_sync(~0U, lane_first, planes_up_to(front));
#pragma unroll 1
        for (unsigned i = __shfl_sync(~0U, lane_first, 0) + threadIdx.x; i < end; i += 32) {
            const tile_point point = points[i];
            const unsigned plane = point.plane - begin, lag_bit = 1U << (front - plane);
            const unsigned lags = lags_of(point.field);
            const int step = __popc(lags & (lag_bit - 1));
            if (point.is_receiver == ARE_RECEIVERS && lags & lag_bit)
                job.visit(point, row_of(step), plane < count,
                          board[step * POINTED + point.field][point.cell]);
        }
        __syncwarp();
    }

  private:
    const model_launch &job;
    const int own_tile, begin;
    const tile_point *points = job.tile_points;
    const point_plane *planes; // from the first that has not been left,
    int hindmost;              // which is this
    int hindmost_source;
    unsigned first_row;
    int lane_plane, lane_source_plane;
    unsigned lane_first;

    // A bit for each number of planes by which one of the field's steps runs behind the front.
    __device__ static unsigned lags_of(int field) {
        constexpr unsigned all[] = {POINT_LAGS};
        unsigned lags = all[0];
#pragma unroll
        for (int i = 1; i < POINTED; i++)
            lags = i == field ? all[i] : lags;
        return lags;
    }

    __device__ unsigned row_of(int step) const {
        return (first_row + step) & unsigned(job.window - 1);
    }

    __device__ int plane_of(int tile, int plane) const {
        return tile == own_tile ? plane - begin : tile < own_tile ? -FAR : FAR;
    }

    __device__ int planes_up_to(int plane) const {
        return __popc(__ballot_sync(~0U, lane_plane <= plane));
    }

    // A search in which each lane tries one entry.
    __device__ const point_plane *first_from(int plane) const {
        unsigned first = 0;
        for (unsigned stride = job.point_plane_count + 1; stride > 1;) {
            stride = (stride + 31) / 32;
            const point_plane &tried =
                job.point_planes[min(first + (thread_number() % 32 + 1) * stride - 1, job.point_plane_count)];
            first += stride * __popc(__ballot_sync(~0U, plane_of(tried.tile, tried.plane) < plane));
        }
        return job.point_planes + first;
    }

    template <typename Entry>
    __device__ static Entry *copied(Entry *target, const Entry *source, unsigned count) {
#pragma unroll 1
        for (unsigned i = thread_number(); i < count; i += THREADS)
            target[i] = source[i];
        return target;
    }

    __device__ int within_patch(unsigned point) const {
        return int(points[point].cell) - thread_number() * ROWS * COLUMNS;
    }

    __device__ unsigned first_own(unsigned first, unsigned end) const {
#pragma unroll 1
        while (first < end) {
            const unsigned middle = first + (end - first) / 2;
            if (within_patch(middle) < 0)
                first = middle + 1;
            else
                end = middle;
        }
        return first;
    }
};
