// What the CUDA back end and the kernels' launchers share.
#pragma once

#include "device/device.h"

#include <cuda.h>
#include <cuda_runtime.h>

#include <map>
#include <memory>
#include <string>

// The few driver calls that the runtime has no twin for. They are looked up through the runtime, so
// that the library loads on a machine with no driver.
struct driver_calls {
    decltype(&cuCtxGetCurrent) get_context;
    decltype(&cuCtxSetCurrent) set_context;
    decltype(&cuModuleLoadData) load_module;
    decltype(&cuModuleUnload) unload_module;
    decltype(&cuModuleGetFunction) get_function;
    decltype(&cuFuncSetAttribute) set_attribute;
    decltype(&cuOccupancyMaxActiveBlocksPerMultiprocessor) resident_blocks;
    decltype(&cuLaunchKernel) launch;
    decltype(&cuTensorMapEncodeTiled) map_tensor;
    decltype(&cuLaunchKernelEx) launch_with; // attributes
    decltype(&cuGetErrorString) error_string;
    decltype(&cuDeviceGet) get_device;
    decltype(&cuDeviceGetUuid) get_uuid; // a MIG instance's own
    decltype(&cuMemcpyPeerAsync) copy_from_peer;
    CUresult (*create_context)(CUcontext *, CUexecAffinityParam *, int, unsigned, CUdevice); // as in CUDA 12
    bool is_complete;
};

const driver_calls &driver();

extern const recording_calls cuda_recordings;

// One that was compiled at run time; see compiler.cuh.
struct compiled_kernel {
    std::shared_ptr<CUmod_st> module;
    CUfunction function = nullptr;
    int resident = 0; // blocks that the GPU runs at once
};

struct gpu {
    cudaStream_t streams[QUEUE_COUNT] = {};
    cudaEvent_t events[EVENT_COUNT] = {};
    int architecture = 0; // 90 for sm_90
    int multiprocessors = 0;
    int shared_bytes = 0;                           // the most that a block may ask for
    std::map<std::string, compiled_kernel> kernels; // by their definitions
    std::shared_ptr<void> launch_plans;
};

inline gpu &gpu_of(const device *self) {
    return *static_cast<gpu *>(self->state);
}

// Turns a CUDA status into ours, with a message that names the device, the operation and the cause.
yoke_status checked(device *self, const char *operation, cudaError_t status);
yoke_status checked(device *self, const char *operation, CUresult status);

inline yoke_status checked(device *, const char *, yoke_status status) {
    return status;
}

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

template <typename Status, typename Arguments>
Arguments arguments_of(Status (*)(device *, cudaStream_t, const Arguments &));

template <auto LAUNCH>
yoke_status launch_untyped(device *self, const char *name, cudaStream_t stream, const void *arguments) {
    return checked(self, name,
                   LAUNCH(self, stream, *static_cast<const decltype(arguments_of(LAUNCH)) *>(arguments)));
}

template <auto LAUNCH, auto PREPARE>
yoke_status prepare_untyped(device *self, const char *name, void *arguments) {
    return checked(self, name, PREPARE(self, *static_cast<decltype(arguments_of(LAUNCH)) *>(arguments)));
}

// From `LAUNCH(device *, cudaStream_t, const Arguments &)`, and `PREPARE(device *, Arguments &)` if there is
// one. Each returns a cudaError_t, a CUresult or a yoke_status, and may throw.
template <auto LAUNCH>
constexpr gpu_code gpu_code_of() {
    return {launch_untyped<LAUNCH>, nullptr};
}

template <auto LAUNCH, auto PREPARE>
constexpr gpu_code gpu_code_of() {
    return {launch_untyped<LAUNCH>, prepare_untyped<LAUNCH, PREPARE>};
}
