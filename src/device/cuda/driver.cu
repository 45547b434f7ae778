#include "device/cuda/driver.cuh"

#include <cuda_runtime.h>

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
        look_up("cuLaunchKernel", calls.launch) && look_up("cuGetErrorString", calls.error_string);
    return calls;
}

} // namespace

const driver_calls &driver() {
    static const driver_calls calls = look_up_all();
    return calls;
}
