// Searches side by side, one to a block. A level then costs a block's barrier instead of the grid's, and
// while one search waits for memory, the others run.
#include "device/cuda/gpu.cuh"
#include "graph/many/state.h"
#include "kernels/graph/warp_rows.cuh"

namespace {

constexpr unsigned FEWEST_THREADS = 256, MOST_THREADS = 1024; // in a block
constexpr unsigned LOADS = 3;     // in flight, per lane; a road's vertex has under three arcs
constexpr size_t MANY_BLOCKS = 8; // to a multiprocessor
constexpr size_t OTHER_SHARED_BYTES = 1024;

template <bool IS_BITMAP_SHARED>
struct block_search {
    const search_batch &batch;
    uint32_t *queue, *visited;
    int32_t *depths;

    __device__ bool claim(uint32_t vertex) const {
        const uint32_t bit = 1U << vertex % WORD_BITS;
        return vertex != NO_VERTEX && (IS_BITMAP_SHARED || !bit_is_set(visited, vertex)) &&
               !(atomicOr(&visited[vertex / WORD_BITS], bit) & bit);
    }

    // Appends the neighbours of queue[begin] up to queue[end] behind them, and counts them in `found`.
    __device__ void expand(uint32_t begin, uint32_t end, uint32_t depth, uint32_t &found) const {
        for (uint32_t i = begin + threadIdx.x; i - lane_id() < end; i += blockDim.x) {
            const warp_rows<uint64_t> rows(batch.graph.out, i < end ? queue[i] : 0, i < end);
            for (uint64_t first = 0; first < rows.total; first += LOADS * WARP) {
                uint32_t vertices[LOADS];
#pragma unroll
                for (unsigned j = 0; j < LOADS; j++) {
                    const uint64_t arc = first + j * WARP + lane_id();
                    vertices[j] = rows.neighbour(arc, rows.holder(arc));
                }
                bool is_won[LOADS];
#pragma unroll
                for (unsigned j = 0; j < LOADS; j++)
                    is_won[j] = claim(vertices[j]);
#pragma unroll
                for (unsigned j = 0; j < LOADS; j++) {
                    if (is_won[j])
                        queue[end + atomicAdd(&found, 1)] = vertices[j];
                    if (is_won[j] && depths)
                        depths[vertices[j]] = int32_t(depth);
                }
            }
        }
    }

    // The result is the last thread's, whose warp is the likeliest to be idle.
    __device__ search_sums run(uint32_t source, search_sums sums) const {
        __shared__ uint32_t found[3]; // by depth modulo 3: being read, being added to, being zeroed
        for (uint32_t word = threadIdx.x; word * uint64_t(WORD_BITS) < batch.graph.vertices;
             word += blockDim.x)
            visited[word] = word == source / WORD_BITS ? 1U << source % WORD_BITS : 0;
        if (threadIdx.x == 0) {
            queue[0] = source;
            found[1] = 0;
            if (depths)
                depths[source] = 0;
        }
        __syncthreads();
        for (uint32_t depth = 0, begin = 0, end = 1; begin < end; depth++) {
            if (threadIdx.x == blockDim.x - 1) {
                search_sums_add(&sums, depth, end - begin);
                found[(depth + 2) % 3] = 0;
            }
            expand(begin, end, depth + 1, found[(depth + 1) % 3]);
            __syncthreads();
            begin = end;
            end += found[(depth + 1) % 3];
        }
        __syncthreads();
        return sums;
    }
};

template <bool IS_BITMAP_SHARED>
__global__ void __launch_bounds__(MOST_THREADS)
    search_abreast(const __grid_constant__ abreast_arguments work) {
    extern __shared__ uint32_t shared_bitmap[];
    const uint64_t vertices = work.batch.graph.vertices;
    for (uint64_t search = blockIdx.x; search < work.batch.count; search += gridDim.x) {
        const block_search<IS_BITMAP_SHARED> own = {
            work.batch, work.queues + blockIdx.x * vertices,
            IS_BITMAP_SHARED ? shared_bitmap : work.visited + blockIdx.x * divide_up(vertices, WORD_BITS),
            work.batch.depths ? work.batch.depths + search * vertices : nullptr};
        const search_sums sums = own.run(work.batch.sources[search],
                                         threadIdx.x == blockDim.x - 1 ? work.sums[search] : search_sums{});
        if (threadIdx.x == blockDim.x - 1)
            work.sums[search] = sums;
    }
}

struct launch_shape {
    void (*kernel)(abreast_arguments);
    unsigned threads;
    size_t shared_bytes;
};

// The bitmap is in shared memory if it fits. The fewer blocks that leaves room for, the larger they are.
launch_shape shape_for(const device *self, const abreast_arguments &work) {
    const size_t bitmap = divide_up(work.batch.graph.vertices, WORD_BITS) * sizeof(uint32_t);
    const size_t blocks = size_t(gpu_of(self).shared_bytes) / (bitmap + OTHER_SHARED_BYTES);
    if (blocks == 0)
        return {search_abreast<false>, MOST_THREADS, 0};
    return {search_abreast<true>,
            blocks > MANY_BLOCKS ? FEWEST_THREADS
            : blocks > 2         ? MOST_THREADS / 2
                                 : MOST_THREADS,
            bitmap};
}

cudaError_t fit_abreast(device *self, abreast_arguments &work) {
    const launch_shape shape = shape_for(self, work);
    int blocks = 0;
    cudaError_t status =
        cudaFuncSetAttribute(search_abreast<true>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             gpu_of(self).shared_bytes - int(OTHER_SHARED_BYTES));
    status = status ? status
                    : cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, shape.kernel, int(shape.threads),
                                                                    shape.shared_bytes);
    work.slots = uint32_t(min_u64(work.slots, max_u64(blocks * gpu_of(self).multiprocessors, 1)));
    return status;
}

cudaError_t launch_abreast(device *self, cudaStream_t stream, const abreast_arguments &work) {
    const launch_shape shape = shape_for(self, work);
    void *arguments[] = {const_cast<abreast_arguments *>(&work)};
    return cudaLaunchKernel(reinterpret_cast<const void *>(shape.kernel), min(work.slots, work.batch.count),
                            shape.threads, arguments, shape.shared_bytes, stream);
}

} // namespace

const gpu_code abreast_on_gpu = gpu_code_of<launch_abreast, fit_abreast>();
