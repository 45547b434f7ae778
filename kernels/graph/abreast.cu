// Searches side by side, one to a block. A level then costs a block's barrier instead of the grid's, and
// while one search waits for memory, the others run.
#include "device/cuda/gpu.cuh"
#include "graph/many/state.h"
#include "kernels/graph/warp_rows.cuh"

namespace {

constexpr unsigned BLOCK = 256;
constexpr unsigned LOADS = 3; // in flight, per lane; a road's vertex has under three arcs
// A larger bitmap would leave a multiprocessor too few blocks, and stays in global memory.
constexpr size_t MOST_SHARED_BYTES = 47 * 1024;

struct block_search {
    const search_batch &batch;
    uint32_t *queue, *visited;
    int32_t *depths;

    __device__ bool claim(uint32_t vertex) const {
        const uint32_t bit = 1U << vertex % WORD_BITS;
        return vertex != NO_VERTEX && !(atomicOr(&visited[vertex / WORD_BITS], bit) & bit);
    }

    // Appends the neighbours of queue[begin] up to queue[end] behind them, and counts them in `found`.
    __device__ void expand(uint32_t begin, uint32_t end, uint32_t depth, uint32_t &found) const {
        for (uint32_t i = begin + threadIdx.x; i - lane_id() < end; i += BLOCK) {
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
        for (uint32_t word = threadIdx.x; word * uint64_t(WORD_BITS) < batch.graph.vertices; word += BLOCK)
            visited[word] = word == source / WORD_BITS ? 1U << source % WORD_BITS : 0;
        if (threadIdx.x == 0) {
            queue[0] = source;
            found[1] = 0;
            if (depths)
                depths[source] = 0;
        }
        __syncthreads();
        for (uint32_t depth = 0, begin = 0, end = 1; begin < end; depth++) {
            if (threadIdx.x == BLOCK - 1) {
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
__global__ void __launch_bounds__(BLOCK) search_abreast(const __grid_constant__ abreast_arguments work) {
    extern __shared__ uint32_t shared_bitmap[];
    const uint64_t vertices = work.batch.graph.vertices;
    for (uint64_t search = blockIdx.x; search < work.batch.count; search += gridDim.x) {
        const block_search own = {
            work.batch, work.queues + blockIdx.x * vertices,
            IS_BITMAP_SHARED ? shared_bitmap : work.visited + blockIdx.x * divide_up(vertices, WORD_BITS),
            work.batch.depths ? work.batch.depths + search * vertices : nullptr};
        const search_sums sums =
            own.run(work.batch.sources[search], threadIdx.x == BLOCK - 1 ? work.sums[search] : search_sums{});
        if (threadIdx.x == BLOCK - 1)
            work.sums[search] = sums;
    }
}

size_t shared_bytes(const abreast_arguments &work) {
    const size_t bytes = divide_up(work.batch.graph.vertices, WORD_BITS) * sizeof(uint32_t);
    return bytes <= MOST_SHARED_BYTES ? bytes : 0;
}

auto kernel_for(const abreast_arguments &work) {
    return shared_bytes(work) ? search_abreast<true> : search_abreast<false>;
}

cudaError_t fit_abreast(device *self, abreast_arguments &work) {
    int blocks = 0;
    const cudaError_t status =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel_for(work), BLOCK, shared_bytes(work));
    work.slots = uint32_t(min_u64(work.slots, max_u64(blocks * gpu_of(self).multiprocessors, 1)));
    return status;
}

cudaError_t launch_abreast(device *, cudaStream_t stream, const abreast_arguments &work) {
    void *arguments[] = {const_cast<abreast_arguments *>(&work)};
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernel_for(work)),
                            min(work.slots, work.batch.count), BLOCK, arguments, shared_bytes(work), stream);
}

} // namespace

const gpu_code abreast_on_gpu = gpu_code_of<launch_abreast, fit_abreast>();
