// Reductions. A sum of floats does the same few shared-memory atomics for each cell, whatever its value.
#include "array/reduce.h"
#include "device/cuda/gpu.cuh"
#include "kernels/common/warp.cuh"

#include <type_traits>

namespace {

constexpr unsigned THREADS = 512;
constexpr int PACKS_IN_FLIGHT = 4;

template <yoke_dtype DTYPE>
using cell_of = std::conditional_t<DTYPE == YOKE_F32 || DTYPE == YOKE_I32, uint32_t, uint64_t>;

template <typename Cell>
struct alignas(16) cell_pack {
    Cell cells[16 / sizeof(Cell)];
};

// Shares the cells among the threads, which keep several wide loads in flight.
template <typename Cell, typename Visit>
__device__ __forceinline__ void visit_cells(const void *data, uint64_t count, Visit visit) {
    using pack = cell_pack<Cell>;
    constexpr uint64_t TILE_PACKS = THREADS * PACKS_IN_FLIGHT;
    constexpr uint64_t TILE_CELLS = TILE_PACKS * sizeof(pack) / sizeof(Cell);
    const uint64_t tiles = count / TILE_CELLS;
    for (uint64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        pack loaded[PACKS_IN_FLIGHT];
#pragma unroll
        for (int i = 0; i < PACKS_IN_FLIGHT; i++)
            loaded[i] = static_cast<const pack *>(data)[tile * TILE_PACKS + i * THREADS + threadIdx.x];
#pragma unroll
        for (const pack &each : loaded)
#pragma unroll
            for (const Cell bits : each.cells)
                visit(bits);
    }
    for (uint64_t i = tiles * TILE_CELLS + yoke_thread_index(); i < count; i += yoke_thread_count())
        visit(static_cast<const Cell *>(data)[i]);
}

__device__ __forceinline__ void warp_raise(uint64_t *greatest, unsigned long long value) {
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2)
        value = max(value, __shfl_xor_sync(ALL_LANES, value, int(distance)));
    if (lane_id() == 0)
        atomicMax(reinterpret_cast<unsigned long long *>(greatest), value);
}

template <yoke_dtype DTYPE, bool SEEKS_LEAST>
__global__ void __launch_bounds__(THREADS)
    find_extreme(const void *data, uint64_t count, reduce_totals *totals, const reduce_totals *sum) {
    if (sum && sum->greatest != top_exponent(DTYPE))
        return;
    using cell = cell_of<DTYPE>;
    cell greatest = 0;
    visit_cells<cell>(data, count, [&](cell bits) {
        greatest = max(greatest, cell(extreme_key(DTYPE, SEEKS_LEAST, bits)));
    });
    warp_raise(&totals->greatest, greatest);
}

// All integers fall in the same bins, so those can be registers.
template <yoke_dtype DTYPE>
__global__ void __launch_bounds__(THREADS)
    sum_integers(const void *data, uint64_t count, reduce_totals *totals, const reduce_totals *) {
    uint64_t bins[MOST_DIGITS] = {};
    visit_cells<cell_of<DTYPE>>(data, count, [&](cell_of<DTYPE> bits) {
        const sum_term term = term_of(DTYPE, bits);
        for (int d = 0; d < digits_per_cell(DTYPE); d++)
            bins[d] += term.digits[d];
    });
    for (int d = 0; d < digits_per_cell(DTYPE); d++) {
        warp_add(&totals->low[d], uint32_t(bins[d]));
        warp_add(&totals->high[d], bins[d] >> DIGIT_BITS);
    }
}

// Each lane has its own copy of a bin, in its own bank. They are 32 bits wide because wider atomics on shared
// memory are loops. A digit carries into the next, and the last, which is short and seldom carries, into
// `high`.
template <yoke_dtype DTYPE>
__global__ void __launch_bounds__(THREADS)
    sum_floats(const void *data, uint64_t count, reduce_totals *totals, const reduce_totals *) {
    __shared__ uint32_t low[SUM_BINS][WARP];
    __shared__ uint32_t high[SUM_BINS];
    for (unsigned bin = threadIdx.x / WARP; bin < SUM_BINS; bin += THREADS / WARP)
        low[bin][lane_id()] = 0;
    if (threadIdx.x < SUM_BINS)
        high[threadIdx.x] = 0;
    __syncthreads();

    uint32_t exponent = 0;
    visit_cells<cell_of<DTYPE>>(data, count, [&](cell_of<DTYPE> bits) {
        const sum_term term = term_of(DTYPE, bits);
        exponent = max(exponent, term.exponent);
        uint32_t carry = 0;
#pragma unroll
        for (int d = 0; d < digits_per_cell(DTYPE); d++) {
            const uint64_t amount = uint64_t(term.digits[d]) + carry;
            carry =
                uint32_t((amount + atomicAdd(&low[term.bin + d][lane_id()], uint32_t(amount))) >> DIGIT_BITS);
        }
        if (carry)
            atomicAdd(&high[term.bin + digits_per_cell(DTYPE) - 1], 1U);
    });
    if (exponent == top_exponent(DTYPE))
        totals->greatest = exponent;
    __syncthreads();

    if (const unsigned bin = threadIdx.x; bin < SUM_BINS) {
        uint64_t sum = 0;
        for (unsigned lane = 0; lane < WARP; lane++)
            sum += low[bin][(lane + bin) % WARP];
        if (sum != 0)
            atomic_add(&totals->low[bin], sum);
        if (high[bin] != 0)
            atomic_add(&totals->high[bin], high[bin]);
    }
}

using reduce_kernel = void (*)(const void *, uint64_t, reduce_totals *, const reduce_totals *);

template <yoke_dtype DTYPE>
reduce_kernel kernel_among(reduce_kernel sum, yoke_reduction reduction) {
    return reduction == YOKE_SUM   ? sum
           : reduction == YOKE_MIN ? find_extreme<DTYPE, true>
                                   : find_extreme<DTYPE, false>;
}

reduce_kernel kernel_for(const reduce_arguments &work) {
    switch (work.dtype) {
    case YOKE_F32:
        return kernel_among<YOKE_F32>(sum_floats<YOKE_F32>, work.reduction);
    case YOKE_F64:
        return kernel_among<YOKE_F64>(sum_floats<YOKE_F64>, work.reduction);
    case YOKE_I32:
        return kernel_among<YOKE_I32>(sum_integers<YOKE_I32>, work.reduction);
    default:
        return kernel_among<YOKE_I64>(sum_integers<YOKE_I64>, work.reduction);
    }
}

cudaError_t launch_reduce(device *self, cudaStream_t stream, const reduce_arguments &work) {
    const reduce_kernel kernel = kernel_for(work);
    int resident = 0;
    const cudaError_t status = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0);
    if (status != cudaSuccess)
        return status;
    const uint64_t blocks = min_u64(divide_up(work.count, THREADS * PACKS_IN_FLIGHT),
                                    uint64_t(resident) * gpu_of(self).multiprocessors);
    return yoke_launch(kernel, {{uint32_t(blocks), 1, 1}, {THREADS, 1, 1}}, stream, work.data, work.count,
                       work.result, work.sum);
}

} // namespace

const gpu_code reduce_on_gpu = gpu_code_of<launch_reduce>();
