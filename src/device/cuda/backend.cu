// The CUDA back end's table: devices, memory, streams and events.
#include "base/process.h"
#include "device/cuda/driver.cuh"
#include "device/cuda/gpu.cuh"
#include "device/cuda/nvtx.cuh"

#include <cstdio>
#include <exception>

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

namespace {

// C++ exceptions stop here.
template <typename Call>
yoke_status guarded(device *self, const char *operation, Call call) {
    try {
        return call();
    } catch (const std::exception &failure) {
        return DEVICE_FAIL(self, operation, "%s", failure.what());
    }
}

__global__ void stall(unsigned microseconds) {
    for (unsigned slept = 0; slept < microseconds; slept++)
        __nanosleep(1000);
}

yoke_status open_gpu(device *self) {
    const profiler_range shown(self, OPEN_LABEL);
    TRY(guarded(self, "open", [&] {
        self->state = new gpu;
        return YOKE_OK;
    }));
    gpu &own = gpu_of(self);
    cudaDeviceProp facts;
    TRY(checked(self, "open", cudaGetDeviceProperties(&facts, self->ordinal)));
    snprintf(self->model, sizeof self->model, "%.63s", facts.name);
    own.architecture = 10 * facts.major + facts.minor;
    own.shared_bytes = int(facts.sharedMemPerBlockOptin);
    own.multiprocessors = facts.multiProcessorCount;
    TRY(checked(self, "load kernels", preload(stall)));

    // Borders go first, so that their exchange can overlap the interior.
    int lowest = 0;
    int highest = 0;
    TRY(checked(self, "open", cudaDeviceGetStreamPriorityRange(&lowest, &highest)));
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        TRY(checked(self, "create a stream",
                    cudaStreamCreateWithPriority(&own.streams[queue], cudaStreamNonBlocking,
                                                 queue == QUEUE_BORDER ? highest : lowest)));
    self->stream = own.streams[QUEUE_MAIN];
    profiler_name_streams(self);
    for (cudaEvent_t &event : own.events)
        TRY(checked(self, "create an event", cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
    return YOKE_OK;
}

yoke_status close_gpu(device *self) {
    const profiler_range shown(self, CLOSE_LABEL);
    if (!self->state)
        return YOKE_OK;
    for (cudaEvent_t event : gpu_of(self).events)
        if (event)
            checked(self, "destroy an event", cudaEventDestroy(event));
    for (cudaStream_t stream : gpu_of(self).streams)
        if (stream)
            checked(self, "destroy a stream", cudaStreamDestroy(stream));
    delete &gpu_of(self);
    self->state = nullptr;
    return self->error.status;
}

CUcontext current_context() {
    CUcontext context = nullptr;
    return driver().get_context(&context) == CUDA_SUCCESS ? context : nullptr;
}

// The first time, the runtime sets the device. After that its context is known, and the driver swaps that
// in and out, which is quicker and does not start a context on GPU 0 for a thread that never had one.
yoke_status bind(device *self) {
    self->outer_context = current_context();
    if (self->context && driver().set_context(static_cast<CUcontext>(self->context)) == CUDA_SUCCESS)
        return YOKE_OK;
    TRY(checked(self, "set the device", cudaSetDevice(self->ordinal)));
    self->context = current_context();
    return YOKE_OK;
}

// A runtime's current device is that of the current context, so this restores the caller's too.
yoke_status unbind(device *self) {
    if (driver().set_context(static_cast<CUcontext>(self->outer_context)) != CUDA_SUCCESS)
        return DEVICE_FAIL(self, "restore the device", "the caller's context could not be made current");
    return YOKE_OK;
}

// An unbound thread has no context, which tells it from a bound one even on GPU 0.
bool is_bound(device *self) {
    return self->context && current_context() == self->context;
}

yoke_status free_memory(device *self, uint64_t *bytes) {
    size_t available = 0;
    size_t total = 0;
    TRY(checked(self, "ask for free memory", cudaMemGetInfo(&available, &total)));
    *bytes = available;
    return YOKE_OK;
}

yoke_status allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    const profiler_range shown(self, allocate_label(kind));
    const cudaError_t status =
        kind == MEMORY_HOST ? cudaHostAlloc(memory, bytes, cudaHostAllocPortable) : cudaMalloc(memory, bytes);
    if (status != cudaErrorMemoryAllocation)
        return checked(self, "allocate", status);
    cudaGetLastError();
    if (kind == MEMORY_HOST)
        return FAIL_HOST_MEMORY(&self->error, bytes);
    uint64_t available = 0;
    TRY(free_memory(self, &available));
    return device_out_of_memory(self, bytes, available);
}

yoke_status release(device *self, memory_kind kind, void *memory) {
    const profiler_range shown(self, RELEASE_LABEL);
    return checked(self, "release", kind == MEMORY_HOST ? cudaFreeHost(memory) : cudaFree(memory));
}

yoke_status connect(device *self, const device *peer, bool *is_offered) {
    const profiler_range shown(self, CONNECT_LABEL);
    *is_offered = peer->ordinal == self->ordinal;
    if (*is_offered)
        return YOKE_OK;
    int can_access = 0;
    TRY(checked(self, "ask for peer access",
                cudaDeviceCanAccessPeer(&can_access, self->ordinal, peer->ordinal)));
    if (!can_access)
        return YOKE_OK;
    const cudaError_t status = cudaDeviceEnablePeerAccess(peer->ordinal, 0);
    cudaGetLastError();
    *is_offered = status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled;
    if (*is_offered || status == cudaErrorTooManyPeers || status == cudaErrorPeerAccessUnsupported)
        return YOKE_OK;
    return checked(self, "enable peer access", status);
}

yoke_status stencil_depth(device *self, const stencil_pattern *pattern, int *steps) {
    const profiler_range shown(self, PLAN_LABEL);
    return guarded(self, "plan the stencil", [&] { return gpu_stencil_depth(self, *pattern, steps); });
}

yoke_status prepare(device *self, const step *work) {
    const profiler_range shown(self, prepare_label(work));
    if (work->kind == STEP_STENCIL)
        return guarded(self, "compile the stencil", [&] { return prepare_stencil(self, work->stencil); });
    return checked(self, "load kernels",
                   work->kind == STEP_FILL ? prepare_fill(work->fill) : prepare_bfs(self));
}

cudaError_t copy(const device *self, cudaStream_t stream, const copy_step &work) {
    if (work.route == COPY_FROM_PEER)
        return cudaMemcpyPeerAsync(work.target, self->ordinal, work.source, work.peer->ordinal, work.bytes,
                                   stream);
    const cudaMemcpyKind kind = work.route == COPY_WITHIN    ? cudaMemcpyDeviceToDevice
                                : work.route == COPY_TO_HOST ? cudaMemcpyDeviceToHost
                                                             : cudaMemcpyHostToDevice;
    return cudaMemcpyAsync(work.target, work.source, work.bytes, kind, stream);
}

cudaError_t launch(const device *self, cudaStream_t stream, const step &work) {
    switch (work.kind) {
    case STEP_COPY:
        return copy(self, stream, work.copy);
    case STEP_SET:
        return cudaMemsetAsync(work.set.target, work.set.byte, work.set.bytes, stream);
    case STEP_STALL:
        return yoke_launch(stall, {{1, 1, 1}, {1, 1, 1}}, stream, work.stall_microseconds);
    case STEP_FILL:
        return launch_fill(stream, work.fill);
    case STEP_CHECKSUM:
        return launch_checksum(self, stream, work.checksum);
    case STEP_REDUCE:
        return launch_reduce(self, stream, work.reduce);
    case STEP_PROBE:
        return launch_probe(self, stream, work.probe);
    case STEP_RESIDUAL:
        return launch_residual(self, stream, work.residual);
    case STEP_GENERATE:
    case STEP_COUNT:
    case STEP_SUM_WORDS:
    case STEP_COLLECT:
    case STEP_PACK:
        return launch_graph_step(stream, work);
    default:
        return launch_bfs(self, stream, work.kind, work.bfs);
    }
}

yoke_status submit(device *self, queue_id queue, const step *work) {
    const profiler_range shown(self, step_label(work, queue));
    const char *operation = step_name(work->kind);
    cudaStream_t stream = gpu_of(self).streams[queue];
    return guarded(self, operation, [&] {
        return work->kind == STEP_STENCIL ? launch_stencil(self, stream, work->stencil)
                                          : checked(self, operation, launch(self, stream, *work));
    });
}

yoke_status record(device *self, queue_id queue, event_id event) {
    const gpu &own = gpu_of(self);
    return checked(self, "record an event", cudaEventRecord(own.events[event], own.streams[queue]));
}

yoke_status wait(device *self, queue_id queue, const device *owner, event_id event) {
    return checked(self, "wait for an event",
                   cudaStreamWaitEvent(gpu_of(self).streams[queue], gpu_of(owner).events[event], 0));
}

yoke_status await(device *self, event_id event) {
    const profiler_range shown(self, AWAIT_LABEL);
    return checked(self, "wait for an event", cudaEventSynchronize(gpu_of(self).events[event]));
}

yoke_status drain(device *self, queue_id queue) {
    const profiler_range shown(self, drain_label(queue));
    return checked(self, "finish queued work", cudaStreamSynchronize(gpu_of(self).streams[queue]));
}

} // namespace

const backend *cuda_backend(void) {
    static const backend calls = {false,       open_gpu, close_gpu, bind,    unbind,        is_bound,
                                  free_memory, allocate, release,   connect, stencil_depth, prepare,
                                  submit,      record,   wait,      await,   drain,         gpu_stamps()};
    return &calls;
}

int cuda_device_count(char *reason, size_t size) {
    static const unsigned first_asked = process_forks();
    if (first_asked != process_forks()) {
        snprintf(reason, size, "%s", FORKED_CUDA);
        return 0;
    }
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess && count > 0 && driver().is_complete)
        return count;
    cudaGetLastError();
    int version = 0;
    if (cudaDriverGetVersion(&version) != cudaSuccess || version == 0)
        snprintf(reason, size, "no NVIDIA driver is installed");
    else if (status != cudaSuccess)
        snprintf(reason, size, "%s", cudaGetErrorString(status));
    else
        snprintf(reason, size, count ? "the NVIDIA driver is older than CUDA 12" : "CUDA sees no GPU");
    return 0;
}
