// What the files of the CUDA back end share.
#pragma once

#include "device/backend.h"

#include <cuda_runtime.h>

#include <memory>

class fused_kernels;

struct gpu {
    cudaStream_t streams[QUEUE_COUNT] = {};
    cudaEvent_t events[EVENT_COUNT] = {};
    int architecture = 0; // 90 for sm_90
    int multiprocessors = 0;
    int shared_bytes = 0;  // the most that a block may ask for
    int search_blocks = 0; // the most that the search kernel can run at once
    std::shared_ptr<fused_kernels> fused;
};

inline gpu &gpu_of(const device *self) {
    return *static_cast<gpu *>(self->state);
}

// Turns a CUDA status into ours, with a message that names the device, the operation and the cause.
yoke_status checked(device *self, const char *operation, cudaError_t status);

// Enough blocks to fill the GPU, for a kernel that strides and ends in a reduction.
inline yoke_geometry resident_geometry(const device *self, uint64_t items) {
    yoke_geometry geometry = yoke_geometry_for(items);
    geometry.grid.x = uint32_t(min_u64(geometry.grid.x, 8 * uint64_t(gpu_of(self).multiprocessors)));
    return geometry;
}

// CUDA loads a kernel at its first use, unless asked about it earlier.
template <typename... Kernels>
cudaError_t preload(Kernels... kernels) {
    cudaFuncAttributes attributes;
    for (const cudaError_t status : {cudaFuncGetAttributes(&attributes, kernels)...})
        if (status != cudaSuccess)
            return status;
    return cudaSuccess;
}

const stamp_calls *gpu_stamps();

cudaError_t prepare_fill(const fill_step &work);
cudaError_t launch_fill(cudaStream_t stream, const fill_step &work);
cudaError_t launch_checksum(const device *self, cudaStream_t stream, const checksum_step &work);
cudaError_t launch_reduce(const device *self, cudaStream_t stream, const reduce_step &work);
cudaError_t launch_probe(const device *self, cudaStream_t stream, const probe_step &work);

yoke_status gpu_stencil_depth(device *self, const stencil_pattern &pattern, int *steps);
yoke_status prepare_stencil(device *self, const stencil_step &work);
yoke_status launch_stencil(device *self, cudaStream_t stream, const stencil_step &work);
cudaError_t launch_residual(const device *self, cudaStream_t stream, const residual_step &work);

cudaError_t launch_graph_step(cudaStream_t stream, const step &work);

cudaError_t prepare_bfs(const device *self);
cudaError_t launch_bfs(const device *self, cudaStream_t stream, step_kind kind, const bfs_step &work);
