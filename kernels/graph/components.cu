// Union-find on the GPU; graph/components/forest.h has the method.
#include "device/cuda/gpu.cuh"
#include "graph/components/forest.h"
#include "kernels/graph/warp_rows.cuh"

namespace {

__global__ void plant(const __grid_constant__ forest_arguments work) {
    if (yoke_thread_index() < work.graph.vertices)
        forest_plant(&work, uint32_t(yoke_thread_index()));
}

// Each thread shows how far it has come, so a long path halves in every round.
__global__ void flatten(const __grid_constant__ forest_arguments work) {
    const uint64_t vertex = yoke_thread_index();
    if (vertex >= work.graph.vertices)
        return;
    uint32_t parent = work.parents[vertex];
    for (uint32_t above = 0; parent < vertex && (above = work.parents[parent]) < parent; parent = above)
        __stcg(&work.parents[vertex], above);
}

__global__ void join_firsts(const __grid_constant__ forest_arguments work) {
    const uint64_t row = yoke_thread_index();
    const uint32_t vertex = work.graph.begin + uint32_t(row);
    if (row < work.graph.rows && work.firsts[row] != vertex)
        forest_join(work.parents, vertex, work.firsts[row]);
}

// One block. Each thread counts its root among its warp's, and the most frequent of any warp wins.
__global__ void __launch_bounds__(ROOT_SAMPLES) find_giant(const __grid_constant__ forest_arguments work) {
    __shared__ unsigned long long best;
    if (threadIdx.x == 0)
        best = 0;
    __syncthreads();
    const uint32_t root = work.parents[forest_sample(&work, threadIdx.x)];
    const unsigned alike = __match_any_sync(ALL_LANES, root);
    if (lanes_before(alike) == 0)
        atomicMax(&best, uint64_t(__popc(alike)) << 32 | root);
    __syncthreads();
    if (threadIdx.x == 0)
        *work.giant = forest_may_skip(&work.graph) ? uint32_t(best) : NO_VERTEX;
}

__device__ void join_rows(const forest_arguments &work, adjacency side, uint32_t row, bool has_row) {
    const warp_rows<uint64_t> rows(side, row, has_row);
    for (uint64_t first = 0; first < rows.total; first += WARP) {
        const unsigned holder = rows.holder(first + lane_id());
        const uint32_t neighbour = rows.neighbour(first + lane_id(), holder);
        if (neighbour != NO_VERTEX)
            forest_join(work.parents, work.graph.begin + row - lane_id() + holder, neighbour);
    }
}

__global__ void join_rest(const __grid_constant__ forest_arguments work) {
    const uint32_t row = uint32_t(yoke_thread_index());
    const uint32_t vertex = work.graph.begin + row;
    const bool has_row =
        row < work.graph.rows && work.firsts[row] != vertex && work.parents[vertex] != *work.giant;
    if (!__any_sync(ALL_LANES, has_row))
        return;
    join_rows(work, work.graph.out, row, has_row);
    if (forest_needs_incoming(&work.graph))
        join_rows(work, work.graph.in, row, has_row);
}

__global__ void merge(const __grid_constant__ merger_arguments work) {
    if (yoke_thread_index() < work.vertices)
        forest_merge(&work, uint32_t(yoke_thread_index()));
}

// Most of a warp's vertices have one root, so a single lane adds them to its size.
__global__ void tally(const __grid_constant__ merger_arguments work) {
    forest_tally own = {};
    for (uint64_t vertex = yoke_thread_index(); vertex - lane_id() < work.vertices;
         vertex += yoke_thread_count()) {
        const bool exists = vertex < work.vertices;
        const uint32_t root =
            exists ? forest_sound_root(work.parents, uint32_t(vertex), work.tally) : NO_VERTEX;
        const unsigned alike = __match_any_sync(ALL_LANES, root);
        if (!exists)
            continue;
        own.checksum += checksum_term(vertex, root);
        own.components += root == vertex;
        if (lanes_before(alike) == 0)
            own.largest = max_u64(own.largest, atomicAdd(&work.spare[root], __popc(alike)) + __popc(alike));
    }
    warp_add(&work.tally->checksum, own.checksum);
    warp_add(&work.tally->components, own.components);
    if (own.largest > __ldcg(&work.tally->largest))
        atomicMax(reinterpret_cast<unsigned long long *>(&work.tally->largest), own.largest);
}

cudaError_t launch_merge(device *, cudaStream_t stream, const merger_arguments &work) {
    return yoke_launch(merge, yoke_geometry_for(work.vertices), stream, work);
}

cudaError_t launch_tally(device *self, cudaStream_t stream, const merger_arguments &work) {
    return yoke_launch(tally, resident_geometry(self, work.vertices), stream, work);
}

cudaError_t launch_forest(device *, cudaStream_t stream, const forest_arguments &work) {
    const yoke_geometry vertices = yoke_geometry_for(work.graph.vertices);
    const yoke_geometry rows = yoke_geometry_for(work.graph.rows);
    const struct {
        void (*kernel)(forest_arguments);
        yoke_geometry geometry;
    } stages[] = {{plant, vertices},
                  {flatten, vertices},
                  {join_firsts, rows},
                  {flatten, vertices},
                  {find_giant, {{1, 1, 1}, {ROOT_SAMPLES, 1, 1}}},
                  {join_rest, rows}};
    cudaError_t status = cudaSuccess;
    for (const auto &stage : stages)
        status = status ? status : yoke_launch(stage.kernel, stage.geometry, stream, work);
    return status;
}

cudaError_t launch_flatten(device *, cudaStream_t stream, const forest_arguments &work) {
    return yoke_launch(flatten, yoke_geometry_for(work.graph.vertices), stream, work);
}

cudaError_t load_forest(device *, forest_arguments &) {
    return preload(plant, flatten, join_firsts, find_giant, join_rest, merge);
}

} // namespace

const gpu_code grow_forest_on_gpu = gpu_code_of<launch_forest, load_forest>();
const gpu_code flatten_forest_on_gpu = gpu_code_of<launch_flatten>();
const gpu_code merge_forest_on_gpu = gpu_code_of<launch_merge>();
const gpu_code tally_forest_on_gpu = gpu_code_of<launch_tally>();
