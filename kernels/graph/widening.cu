// A result, widened on the GPU where the caller wants it.
#include "device/cuda/gpu.cuh"
#include "graph/widening.h"

namespace {

__global__ void widen_column(const __grid_constant__ widen_arguments work) {
    if (yoke_thread_index() < work.count)
        widen_entry(&work, yoke_thread_index());
}

cudaError_t launch_widen_column(device *, cudaStream_t stream, const widen_arguments &work) {
    return yoke_launch(widen_column, yoke_geometry_for(work.count), stream, work);
}

} // namespace

const gpu_code widen_column_on_gpu = gpu_code_of<launch_widen_column>();
