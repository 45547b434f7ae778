// What a model's kernels share, whether NVRTC or nvcc compiles them.

// As model_point in src/stencil/model/step.h.
struct kernel_point {
    long long cell;
    int field, is_receiver;
    long long column;
};

constexpr int SPLIT_TILES = 512; // further tiles share the entries

struct model_launch {
    const void *before[64]; // where each field's plane 0 would be, before the pass and after it
    void *after[64];
    long long begin, end; // the planes to write
    long long planes;
    int rows, columns;
    int tiles_x, chunk_planes;
    // The pass begins at step *clock + ahead. Tables hold a window of steps, whose size is a power of 2.
    const unsigned long long *clock;
    unsigned long long ahead, window;
    const void *inputs;
    void *records;
    long long input_width;
    const kernel_point *points;
    const unsigned *row_starts;
    unsigned char
        splits[SPLIT_TILES]; // a tile with many points is slower, so its chunks are cut into so many

    __host__ __device__ int share_of(unsigned tile) const {
        return (chunk_planes + splits[tile % SPLIT_TILES] - 1) / splits[tile % SPLIT_TILES];
    }

    __device__ unsigned long long table_row(int step) const {
        return (*clock + ahead + step) & (window - 1);
    }

    __device__ bool is_first_of_its_cell(unsigned i) const {
        return i == 0 || points[i - 1].cell != points[i].cell || points[i - 1].field != points[i].field;
    }

    // Goes through the points of one cell of one field, from their first.
    template <typename Real>
    __device__ void visit(unsigned i, unsigned end, int step, bool is_own, Real &cell) const {
        const unsigned long long row = table_row(step);
#pragma unroll 1
        do {
            if (!points[i].is_receiver)
                cell += static_cast<const Real *>(inputs)[row * input_width + points[i].column];
            else if (is_own)
                static_cast<Real *>(records)[points[i].column * window + row] = cell;
        } while (++i < end && !is_first_of_its_cell(i));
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
