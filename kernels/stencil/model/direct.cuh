// The kernel for one stage of one step. A thread takes a cell, and reads its neighbours straight through the
// cache. It serves where nothing can be fused: in 1-D, on narrow arrays, and for models of very many fields.

struct cell {
    const model_launch &job;
    const model_numbers &numbers;
    const long long index, z;
    const int y, x;

    template <int FIELD, bool IS_NEW, int DZ, int DY, int DX>
    __device__ real read() const {
        const landing<FIELD, Z, DZ> plane(z, job.planes);
        const landing<FIELD, Y, DY> row(y, job.rows);
        const landing<FIELD, X, DX> column(x, job.columns);
        const real *cells = static_cast<const real *>(IS_NEW ? job.after[FIELD] : job.before[FIELD]);
        const real value =
            cells[index + ((long long)plane.shift * job.rows + row.shift) * job.columns + column.shift];
        return column.or_constant(row.or_constant(plane.or_constant(value, numbers), numbers), numbers);
    }

    template <int Z_LOW, int Z_HIGH, int Y_LOW, int Y_HIGH, int X_LOW, int X_HIGH>
    __device__ real held() const {
        return is_within_margin<Z_LOW, Z_HIGH>(z, job.planes) ||
               is_within_margin<Y_LOW, Y_HIGH>(y, job.rows) ||
               is_within_margin<X_LOW, X_HIGH>(x, job.columns);
    }

    __device__ real position(int axis) const {
        return axis == Z ? real(z) : real(axis == Y ? y : x);
    }

    __device__ void store(int field, real value) const {
        static_cast<real *>(job.after[field])[index] = value;
    }

    __device__ void compute(int stage) const {
        const real *timed =
            TIMED ? static_cast<const real *>(job.inputs) + job.table_row(0) * job.input_width : 0;
        STAGES
    }
};

extern "C" __global__ void __launch_bounds__(THREADS)
    model_kernel(const __grid_constant__ model_launch job, const __grid_constant__ model_numbers numbers,
                 int stage) {
    const int x = blockIdx.x % job.tiles_x * blockDim.x + threadIdx.x;
    const unsigned line = blockIdx.x / job.tiles_x * blockDim.y + threadIdx.y;
    const long long z = job.begin + (IS_FLAT ? line : line / job.rows);
    const int y = IS_FLAT ? 0 : line % job.rows;
    if (x < job.columns && z < job.end)
        cell{job, numbers, (z * job.rows + y) * job.columns + x, true_plane(z, job.planes), y, x}.compute(
            stage);
}
