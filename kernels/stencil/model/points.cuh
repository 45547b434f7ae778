// A block's way through the sources and receivers of its tile. Every warp takes it alike, and each thread
// visits the points in its own patch, so it needs neither shared memory nor a barrier.

constexpr int FAR = 1 << 30; // more planes than a chunk has

class point_walk {
  public:
    // Planes count from `begin`.
    __device__ point_walk(const model_launch &job, long long begin) : job(job), begin(begin) {}

    __device__ void start(int plane) {
        for (unsigned end = HAS_POINTS ? job.point_plane_count : 0; cursor < end;) {
            const unsigned middle = cursor + (end - cursor) / 2;
            if (plane_of(job.point_planes[middle]) < plane)
                cursor = middle + 1;
            else
                end = middle;
        }
        look_ahead();
        leave(plane - 1);
    }

    __device__ bool has_any_before(int plane) const {
        return HAS_POINTS && hindmost < plane;
    }

    // Each lane takes one of the next planes that have points. A turn works on fewer than 32.
    __device__ void look_ahead() {
        if (!HAS_POINTS)
            return;
        const point_plane ahead = job.point_planes[cursor + thread_number() % 32];
        lane_plane = plane_of(ahead);
        lane_first = ahead.first;
    }

    // No later turn works on this plane.
    __device__ void leave(int plane) {
        if (!HAS_POINTS)
            return;
        const int left = __popc(__ballot_sync(~0U, lane_plane <= plane));
        cursor += left;
        hindmost = __shfl_sync(~0U, lane_plane, left);
    }

    __device__ __forceinline__ void visit(int plane, int field, int step, bool is_own, patch &cells) const {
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
            if (job.points[i].field == field)
                job.visit(job.points[i], step, is_own, cell);
            FOR_EACH_CELL cells.at[y][x] = y * COLUMNS + x == within ? cell : cells.at[y][x];
        }
        __syncwarp();
    }

  private:
    const model_launch &job;
    const long long begin;
    unsigned cursor = 0; // the first of `point_planes` that has not been left,
    int hindmost;        // and its plane
    int lane_plane;
    unsigned lane_first;

    __device__ int plane_of(const point_plane &entry) const {
        const int tile = blockIdx.x;
        return entry.tile == tile ? int(entry.plane - begin) : entry.tile < tile ? -FAR : FAR;
    }

    __device__ int within_patch(unsigned point) const {
        return int(job.points[point].cell) - thread_number() * ROWS * COLUMNS;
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
