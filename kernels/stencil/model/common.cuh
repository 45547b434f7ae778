// What a model's kernels share, whether NVRTC or nvcc compiles them.

// As model_point in src/stencil/model/step.h.
struct kernel_point {
    long long cell;
    int field, is_receiver;
    long long column;
};

// The streaming kernel has the points in an order of its own: by tile, plane and thread.
struct tile_point {
    int plane;
    unsigned column;
    unsigned short cell; // counts through the patches of the tile's threads
    unsigned char field; // among those that have points
    bool is_receiver;
};

// Where those of one tile and plane begin.
struct alignas(16) point_plane {
    int tile, plane;
    unsigned first;
    int source_plane; // the tile's first from here on that has a source
};

// A tile along one axis. It stores `stride` cells, and computes a rim around them that goes stale. Unless the
// axis wraps, a tile that would stick out is moved in, so that a border is always at the edge of a patch.
struct tile_span {
    int extent, rim;
    bool wraps;
    int first, store_begin, store_end;

    __host__ __device__ tile_span(int tile, int extent, int size, int stride, int rim, bool wraps)
        : extent(extent), rim(rim), wraps(wraps) {
        const int start = tile * stride;
        const bool is_last = start + (wraps ? stride : size) >= extent;
        first = wraps ? start - rim : is_last ? extent - size : start;
        store_begin = wraps || tile == 0 ? start : start + rim;
        store_end = is_last ? extent : start + stride + (wraps ? 0 : rim);
    }

    __host__ __device__ int position(int within) const {
        return wraps ? (first + within + rim * extent) % extent : first + within;
    }

    // Whether any of `count` cells is stored, or lies that near to one that is.
    __host__ __device__ bool is_near_stored(int within, int count, int before, int after) const {
        return first + within + count > store_begin - before && first + within < store_end + after;
    }
};

// What a column of the grid of blocks works on. Many points make a tile slower, so it then has several.
struct tile_part {
    int tile, part, parts;
};

struct model_launch {
    const void *before[64]; // where each field's plane 0 would be, before the pass and after it
    void *after[64];
    long long begin, end; // the planes to write
    long long planes;
    int rows, columns;
    int tiles_x;
    // The pass begins at step *clock + ahead. Tables hold a window of steps, whose size is a power of 2.
    const unsigned long long *clock;
    unsigned long long ahead, window;
    const void *inputs;
    void *records;
    long long input_width;
    const kernel_point *points;
    const tile_point *tile_points;
    const point_plane *point_planes; // a warp's worth of empty ones follows them
    unsigned point_plane_count;
    const tile_part *parts;

    __device__ unsigned long long table_row(int step) const {
        return (*clock + ahead + step) & (window - 1);
    }

    // Adds a source's value to the cell, or notes it for a receiver that `is_own`.
    template <typename Point, typename Real>
    __device__ void visit(const Point &point, unsigned long long row, bool is_own, Real &cell) const {
        if (!point.is_receiver)
            cell += static_cast<const Real *>(inputs)[row * input_width + point.column];
        else if (is_own)
            static_cast<Real *>(records)[point.column * window + row] = cell;
    }
};

__device__ inline float power_of_two(float k) {
    return __int_as_float(__float_as_uint(k + (0x1p23F + 127)) << 23);
}

__device__ inline double power_of_two(double k) {
    return __hiloint2double(unsigned(__double2loint(k + (0x1p52 + 1023))) << 20, 0);
}

__device__ inline float exponent_of(float x) {
    return float((__float_as_int(x) >> 23) - 127);
}

__device__ inline double exponent_of(double x) {
    return double((__double2hiint(x) >> 20) - 1023);
}
