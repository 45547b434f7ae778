// A caller's edges, narrowed on the GPU where they lie.
#include "device/cuda/gpu.cuh"
#include "graph/narrowing.h"

namespace {

__device__ void note_fault(uint64_t *fault, uint64_t position) {
    atomicMax(reinterpret_cast<unsigned long long *>(fault), ~position);
}

// A warp's edges are neighbours, so its searches for their rows read the same few offsets.
__global__ void narrow_edges(const __grid_constant__ narrow_arguments work) {
    const yoke_edge_arrays *given = &work.given;
    for (uint64_t v = yoke_thread_index(); given->offsets && v <= given->vertices; v += yoke_thread_count())
        if (is_wrong_offset(given, v))
            note_fault(&work.faults->offset, v);
    for (uint64_t i = yoke_thread_index(); i < given->edges; i += yoke_thread_count())
        if (!narrow_edge(&work, i, row_of_edge(given, i)))
            note_fault(&work.faults->edge, i);
}

cudaError_t launch_narrow_edges(device *self, cudaStream_t stream, const narrow_arguments &work) {
    return yoke_launch(narrow_edges, resident_geometry(self, work.given.edges + work.given.vertices), stream,
                       work);
}

} // namespace

const gpu_code narrow_edges_on_gpu = gpu_code_of<launch_narrow_edges>();
