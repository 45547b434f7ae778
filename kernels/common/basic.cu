// The operations that every task needs.
#include "device/cuda/gpu.cuh"

namespace {

__global__ void stall(unsigned microseconds) {
    for (unsigned slept = 0; slept < microseconds; slept++)
        __nanosleep(1000);
}

template <typename Word>
__device__ void copy_words(const push_arguments::pushed_range &each) {
    for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < each.bytes / sizeof(Word);
         i += gridDim.x * blockDim.x)
        static_cast<Word *>(each.target)[i] = static_cast<const Word *>(each.source)[i];
}

// A row of blocks for each range.
__global__ void push(const __grid_constant__ push_arguments work) {
    const auto &each = work.ranges[blockIdx.y];
    if ((uintptr_t(each.target) | uintptr_t(each.source) | each.bytes) % sizeof(uint4) == 0)
        copy_words<uint4>(each);
    else
        copy_words<uint32_t>(each);
}

__global__ void advance(uint64_t *counter, uint64_t amount) {
    *counter += amount;
}

cudaError_t launch_push(device *self, cudaStream_t stream, const push_arguments &work) {
    uint64_t longest = 0;
    for (int i = 0; i < work.count; i++)
        longest = max_u64(longest, work.ranges[i].bytes);
    yoke_geometry geometry = resident_geometry(self, divide_up(longest, sizeof(uint4)));
    geometry.grid.y = work.count;
    return yoke_launch(push, geometry, stream, work);
}

cudaError_t launch_advance(device *, cudaStream_t stream, const advance_arguments &work) {
    return yoke_launch(advance, {{1, 1, 1}, {1, 1, 1}}, stream, work.counter, work.amount);
}

yoke_status launch_copy(device *self, cudaStream_t stream, const copy_arguments &work) {
    if (work.route == COPY_FROM_PEER)
        return checked(self, "copy",
                       driver().copy_from_peer(CUdeviceptr(work.target), CUcontext(self->context),
                                               CUdeviceptr(work.source), CUcontext(work.peer->context),
                                               work.bytes, stream));
    const cudaMemcpyKind kind = work.route == COPY_WITHIN    ? cudaMemcpyDeviceToDevice
                                : work.route == COPY_TO_HOST ? cudaMemcpyDeviceToHost
                                                             : cudaMemcpyHostToDevice;
    return checked(self, "copy", cudaMemcpyAsync(work.target, work.source, work.bytes, kind, stream));
}

cudaError_t launch_set(device *, cudaStream_t stream, const set_arguments &work) {
    return cudaMemsetAsync(work.target, work.byte, work.bytes, stream);
}

cudaError_t launch_stall(device *, cudaStream_t stream, const unsigned &microseconds) {
    return yoke_launch(stall, {{1, 1, 1}, {1, 1, 1}}, stream, microseconds);
}

cudaError_t load_stall(device *, unsigned &) {
    return preload(stall, push, advance);
}

} // namespace

const gpu_code copy_on_gpu = gpu_code_of<launch_copy>();
const gpu_code set_on_gpu = gpu_code_of<launch_set>();
const gpu_code push_on_gpu = gpu_code_of<launch_push>();
const gpu_code advance_on_gpu = gpu_code_of<launch_advance>();
const gpu_code stall_on_gpu = gpu_code_of<launch_stall, load_stall>();
