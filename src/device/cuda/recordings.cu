// Recordings as CUDA graphs. One graph holds every partition's work, and its edges are the waits between
// them. Nothing on a GPU spins, so kernels need not run side by side.
#include "device/cuda/gpu.cuh"

#include <cstdio>

namespace {

cudaStream_t main_stream(const device *self) {
    return gpu_of(self).streams[QUEUE_MAIN];
}

// Relaxed, because each partition's own thread adds its work.
yoke_status begin(device *lead) {
    return checked(lead, "record a schedule",
                   cudaStreamBeginCapture(main_stream(lead), cudaStreamCaptureModeRelaxed));
}

cudaError_t instantiate(device *lead, cudaGraphExec_t *runnable) {
    cudaGraph_t graph = nullptr;
    cudaError_t status = cudaStreamEndCapture(main_stream(lead), &graph);
    if (status != cudaSuccess)
        return status;
    status = cudaGraphInstantiateWithFlags(runnable, graph, cudaGraphInstantiateFlagUseNodePriority);
    cudaGraphDestroy(graph);
    return status;
}

// The first launch uploads the graph. After cudaGraphUpload, that launch often never ended on an H100 with
// CUDA 13.0 while other processes used the GPU.
yoke_status end(device *lead, void **recording, bool *is_refused) {
    cudaGraphExec_t runnable = nullptr;
    const cudaError_t status = instantiate(lead, &runnable);
    *recording = runnable;
    if (status == cudaSuccess)
        return YOKE_OK;
    cudaGetLastError();
    *is_refused = status != cudaErrorStreamCaptureUnjoined;
    if (*is_refused)
        snprintf(lead->notice, sizeof lead->notice,
                 "the host queues every step, since CUDA could not record a schedule: %s",
                 cudaGetErrorString(status));
    return YOKE_OK;
}

yoke_status replay(device *lead, void *recording) {
    return checked(lead, "run a schedule",
                   cudaGraphLaunch(static_cast<cudaGraphExec_t>(recording), main_stream(lead)));
}

// CUDA keeps one that is still running until it ends.
void discard(device *, void *recording) {
    if (cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(recording)) != cudaSuccess)
        cudaGetLastError();
}

} // namespace

const recording_calls cuda_recordings = {begin, end, replay, discard};
