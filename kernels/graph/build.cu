// Building compressed rows on the GPU.
#include "base/sort.h"
#include "device/cuda/gpu.cuh"
#include "graph/rows.h"
#include "kernels/common/warp.cuh"

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>

namespace {

constexpr int BLOCK = 256; // what yoke_geometry_for gives
constexpr int EDGES_PER_THREAD = 4;

__global__ void generate(const generate_arguments work) {
    for (uint64_t i = yoke_thread_index(); i < range_length(work.numbers); i += yoke_thread_count())
        work.edges[i] = generated_edge(&work.rule, work.numbers.begin + i);
}

__global__ void count(const count_arguments work) {
    for (uint64_t i = yoke_thread_index(); i < work.count; i += yoke_thread_count()) {
        const edge ends = work.edges[i];
        if (ends.from != ends.to) {
            atomic_add(&work.out_degrees[ends.from], 1);
            atomic_add(&work.in_degrees[ends.to], 1);
        }
    }
}

__global__ void sum_words(const sum_words_arguments work) {
    for (uint64_t i = yoke_thread_index(); i < work.words * WORD_BITS; i += yoke_thread_count()) {
        const uint64_t sum = warp_inclusive_sum(work.degrees[i]);
        if (lane_id() == WARP - 1)
            work.sums[i / WORD_BITS] = sum;
    }
}

__device__ bool is_kept(const collect_arguments &work, edge arc, bool is_wanted) {
    return is_wanted && arc.from != arc.to && arc.from >= work.piece.begin && arc.from < work.piece.end;
}

// A block reserves room for all its arcs with one atomic.
__global__ void __launch_bounds__(BLOCK) collect(const collect_arguments work) {
    using scan = cub::BlockScan<unsigned, BLOCK>;
    __shared__ scan::TempStorage storage;
    __shared__ uint64_t base;

    edge arcs[2 * EDGES_PER_THREAD];
    unsigned kept = 0;
#pragma unroll
    for (int j = 0; j < EDGES_PER_THREAD; j++) {
        const uint64_t i = yoke_thread_index() + j * yoke_thread_count();
        arcs[2 * j] = i < work.count ? work.edges[i] : edge{0, 0};
        arcs[2 * j + 1] = {arcs[2 * j].to, arcs[2 * j].from};
        kept += is_kept(work, arcs[2 * j], work.forwards) + is_kept(work, arcs[2 * j + 1], work.backwards);
    }
    unsigned position = 0;
    unsigned total = 0;
    scan(storage).ExclusiveSum(kept, position, total);
    if (threadIdx.x == 0)
        base = atomic_add(work.key_count, total);
    __syncthreads();
#pragma unroll
    for (int j = 0; j < 2 * EDGES_PER_THREAD; j++)
        if (is_kept(work, arcs[j], j % 2 ? work.backwards : work.forwards))
            work.keys[base + position++] = arc_key(arcs[j].from - work.piece.begin, arcs[j].to,
                                                   work.degrees[arcs[j].to], work.vertex_bits);
}

__global__ void write_rows(const pack_arguments work, const uint64_t *keys) {
    const uint64_t count = work.count ? *work.key_count : 0;
    const uint64_t base = work.offsets[0];
    for (uint64_t i = yoke_thread_index(); i < count; i += yoke_thread_count())
        work.neighbours[base + i] = key_neighbour(keys[i], work.vertex_bits);
    for (uint64_t row = 1 + yoke_thread_index(); row <= work.row_count; row += yoke_thread_count()) {
        const uint64_t first_key = row << (work.vertex_bits + DEGREE_CLASS_BITS);
        work.offsets[row] = base + (row < work.row_count ? lower_bound_u64(keys, count, first_key) : count);
    }
}

// CUB refuses scratch memory that is too small, and the task keeps `count` well below 2^31.
cudaError_t launch_pack(device *, cudaStream_t stream, const pack_arguments &work) {
    cub::DoubleBuffer<uint64_t> keys(work.keys, work.spare_keys);
    const int bits = work.vertex_bits + DEGREE_CLASS_BITS + bits_for(work.row_count);
    const int count = int(work.count);
    size_t bytes = work.scratch_bytes;
    cudaError_t status = cudaSuccess;
    if (count > 0)
        status = cub::DeviceRadixSort::SortKeys(work.scratch, bytes, keys, count, 0, bits, stream);
    if (count > 0 && status == cudaSuccess)
        status = cub::DeviceSelect::Unique(work.scratch, bytes = work.scratch_bytes, keys.Current(),
                                           keys.Alternate(), work.key_count, count, stream);
    if (status != cudaSuccess)
        return status;
    return yoke_launch(write_rows, yoke_geometry_for(max_u64(work.count / 4, work.row_count)), stream, work,
                       keys.Alternate());
}

cudaError_t launch_generate(device *, cudaStream_t stream, const generate_arguments &work) {
    return yoke_launch(generate, yoke_geometry_for(range_length(work.numbers)), stream, work);
}

cudaError_t launch_count(device *, cudaStream_t stream, const count_arguments &work) {
    return yoke_launch(count, yoke_geometry_for(work.count), stream, work);
}

cudaError_t launch_sum_words(device *, cudaStream_t stream, const sum_words_arguments &work) {
    return yoke_launch(sum_words, yoke_geometry_for(work.words * WORD_BITS), stream, work);
}

cudaError_t launch_collect(device *, cudaStream_t stream, const collect_arguments &work) {
    return yoke_launch(collect, yoke_geometry_for(divide_up(work.count, EDGES_PER_THREAD)), stream, work);
}

} // namespace

const gpu_code generate_on_gpu = gpu_code_of<launch_generate>();
const gpu_code count_on_gpu = gpu_code_of<launch_count>();
const gpu_code sum_words_on_gpu = gpu_code_of<launch_sum_words>();
const gpu_code collect_on_gpu = gpu_code_of<launch_collect>();
const gpu_code pack_on_gpu = gpu_code_of<launch_pack>();
