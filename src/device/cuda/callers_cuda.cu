#include "device/callers_cuda.h"
#include "device/cuda/gpu.cuh"

yoke_status cuda_drain_default_stream(device *self) {
    return checked(self, "finish the default stream's work", cudaStreamSynchronize(cudaStreamLegacy));
}

yoke_status cuda_explain_unchecked(int cuda_error, yoke_error *error) {
    const auto status = static_cast<cudaError_t>(cuda_error);
    return FAIL(error, YOKE_CALLBACK_FAILED, "a launch or another CUDA call failed unchecked: %s (%s)",
                cudaGetErrorString(status), cudaGetErrorName(status));
}
