// The operations that every task needs.
#include "device/cuda/gpu.cuh"

namespace {

__global__ void stall(unsigned microseconds) {
    for (unsigned slept = 0; slept < microseconds; slept++)
        __nanosleep(1000);
}

cudaError_t launch_copy(device *self, cudaStream_t stream, const copy_arguments &work) {
    if (work.route == COPY_FROM_PEER)
        return cudaMemcpyPeerAsync(work.target, self->ordinal, work.source, work.peer->ordinal, work.bytes,
                                   stream);
    const cudaMemcpyKind kind = work.route == COPY_WITHIN    ? cudaMemcpyDeviceToDevice
                                : work.route == COPY_TO_HOST ? cudaMemcpyDeviceToHost
                                                             : cudaMemcpyHostToDevice;
    return cudaMemcpyAsync(work.target, work.source, work.bytes, kind, stream);
}

cudaError_t launch_set(device *, cudaStream_t stream, const set_arguments &work) {
    return cudaMemsetAsync(work.target, work.byte, work.bytes, stream);
}

cudaError_t launch_stall(device *, cudaStream_t stream, const unsigned &microseconds) {
    return yoke_launch(stall, {{1, 1, 1}, {1, 1, 1}}, stream, microseconds);
}

cudaError_t load_stall(device *, unsigned &) {
    return preload(stall);
}

} // namespace

const gpu_code copy_on_gpu = gpu_code_of<launch_copy>();
const gpu_code set_on_gpu = gpu_code_of<launch_set>();
const gpu_code stall_on_gpu = gpu_code_of<launch_stall, load_stall>();
