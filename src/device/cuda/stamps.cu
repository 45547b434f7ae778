// A GPU's stamps are CUDA events with timing.
#include "device/cuda/gpu.cuh"

namespace {

// A fault of the device is left for the next call of the task itself to report.
bool succeeded(cudaError_t status) {
    if (status != cudaSuccess)
        cudaGetLastError();
    return status == cudaSuccess;
}

bool place(device *self, queue_id queue, stamp *mark) {
    if (!*mark) {
        cudaEvent_t made = nullptr;
        if (!succeeded(cudaEventCreate(&made)))
            return false;
        *mark = made;
    }
    return succeeded(cudaEventRecord(static_cast<cudaEvent_t>(*mark), gpu_of(self).streams[queue]));
}

bool measure(stamp from, stamp to, double *seconds) {
    float milliseconds = 0;
    const cudaError_t status =
        cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(from), static_cast<cudaEvent_t>(to));
    *seconds = 1e-3 * milliseconds;
    return succeeded(status);
}

void destroy(stamp mark) {
    if (mark)
        succeeded(cudaEventDestroy(static_cast<cudaEvent_t>(mark)));
}

} // namespace

const stamp_calls *gpu_stamps() {
    static const stamp_calls calls = {place, measure, destroy};
    return &calls;
}
