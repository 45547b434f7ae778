// The driver's entry points, and the messages for its errors and the runtime's.
#include "device/cuda/gpu.cuh"

namespace {

template <typename Function>
bool look_up(const char *name, Function &function) {
    void *address = nullptr;
#if CUDART_VERSION >= 12050
    const cudaError_t status = cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault);
#else
    const cudaError_t status = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault);
#endif
    function = reinterpret_cast<Function>(address);
    return status == cudaSuccess && address != nullptr;
}

driver_calls look_up_all() {
    driver_calls calls{};
    calls.is_complete =
        look_up("cuCtxGetCurrent", calls.get_context) && look_up("cuCtxSetCurrent", calls.set_context) &&
        look_up("cuModuleLoadData", calls.load_module) && look_up("cuModuleUnload", calls.unload_module) &&
        look_up("cuModuleGetFunction", calls.get_function) &&
        look_up("cuFuncSetAttribute", calls.set_attribute) &&
        look_up("cuOccupancyMaxActiveBlocksPerMultiprocessor", calls.resident_blocks) &&
        look_up("cuLaunchKernel", calls.launch) && look_up("cuTensorMapEncodeTiled", calls.map_tensor) &&
        look_up("cuLaunchKernelEx", calls.launch_with) && look_up("cuGetErrorString", calls.error_string) &&
        look_up("cuDeviceGet", calls.get_device) && look_up("cuDeviceGetUuid", calls.get_uuid) &&
        look_up("cuMemcpyPeerAsync", calls.copy_from_peer) && look_up("cuCtxCreate", calls.create_context);
    return calls;
}

} // namespace

const driver_calls &driver() {
    static const driver_calls calls = look_up_all();
    return calls;
}

yoke_status checked(device *self, const char *operation, cudaError_t status) {
    if (status == cudaSuccess)
        return YOKE_OK;
    cudaGetLastError(); // so that the caller's own CUDA code does not find it
    if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
        status == cudaErrorJitCompilationDisabled)
        return DEVICE_FAIL(self, operation,
                           "%s: the %s is sm_%d, and yoke was built for %s; set CMAKE_CUDA_ARCHITECTURES and "
                           "build it again",
                           cudaGetErrorString(status), self->model,
                           self->state ? gpu_of(self).architecture : 0, YOKE_CUDA_ARCHITECTURES);
    return DEVICE_FAIL(self, operation, "%s (%s)", cudaGetErrorString(status), cudaGetErrorName(status));
}

yoke_status checked(device *self, const char *operation, CUresult status) {
    if (status == CUDA_SUCCESS)
        return YOKE_OK;
    const char *cause = nullptr;
    driver().error_string(status, &cause);
    return DEVICE_FAIL(self, operation, "%s", cause ? cause : "unknown driver error");
}
