// The CUDA back end's table: devices, memory, streams and events.
#include "base/process.h"
#include "device/cuda/gpu.cuh"

#ifdef YOKE_HAS_NVTX
#include <nvtx3/nvToolsExtCudaRt.h>
#endif

#include <cstdio>
#include <cstring>
#include <exception>
#include <mutex>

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

void name_streams([[maybe_unused]] const device *self) {
#ifdef YOKE_HAS_NVTX
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        char name[48];
        snprintf(name, sizeof name, "yoke partition %d %s", self->partition,
                 queue == QUEUE_BORDER ? "border" : "main");
        nvtxNameCudaStreamA(gpu_of(self).streams[queue], name);
    }
#endif
}

yoke_status open_gpu(device *self) {
    TRY(guarded(self, "open", [&] {
        self->state = new gpu;
        return YOKE_OK;
    }));
    gpu &own = gpu_of(self);
    cudaDeviceProp facts;
    TRY(checked(self, "open", cudaGetDeviceProperties(&facts, device_real_ordinal(self))));
    snprintf(self->model, sizeof self->model, "%.63s", facts.name);
    own.architecture = 10 * facts.major + facts.minor;
    own.shared_bytes = int(facts.sharedMemPerBlockOptin);
    own.multiprocessors = facts.multiProcessorCount;
    // A build that has no code for this GPU shows here.
    unsigned microseconds = 0;
    TRY(stall_on_gpu.prepare(self, "load kernels", &microseconds));

    // Borders go first, so that their exchange can overlap the interior.
    int lowest = 0;
    int highest = 0;
    TRY(checked(self, "open", cudaDeviceGetStreamPriorityRange(&lowest, &highest)));
    for (int queue = 0; queue < QUEUE_COUNT; queue++)
        TRY(checked(self, "create a stream",
                    cudaStreamCreateWithPriority(&own.streams[queue], cudaStreamNonBlocking,
                                                 queue == QUEUE_BORDER ? highest : lowest)));
    self->stream = own.streams[QUEUE_MAIN];
    name_streams(self);
    for (cudaEvent_t &event : own.events)
        TRY(checked(self, "create an event", cudaEventCreateWithFlags(&event, cudaEventDisableTiming)));
    return YOKE_OK;
}

yoke_status close_gpu(device *self) {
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

// Like a real GPU's, a pretended one's context is made once and lasts as long as the process.
yoke_status set_pretended_device(device *self) {
    static std::mutex lock;
    static std::map<int, CUcontext> contexts;
    const std::lock_guard<std::mutex> held(lock);
    CUcontext &context = contexts[self->ordinal];
    return checked(self, "set the device",
                   context ? driver().set_context(context)
                           : driver().create_context(&context, nullptr, 0, 0, device_real_ordinal(self)));
}

// The first time, the runtime sets the device. After that its context is known, and the driver swaps that
// in and out, which is quicker and does not start a context on GPU 0 for a thread that never had one.
yoke_status bind(device *self) {
    self->outer_context = current_context();
    if (self->context && driver().set_context(static_cast<CUcontext>(self->context)) == CUDA_SUCCESS)
        return YOKE_OK;
    TRY(self->ordinal >= PRETENDED_ORDINALS
            ? guarded(self, "set the device", [&] { return set_pretended_device(self); })
            : checked(self, "set the device", cudaSetDevice(self->ordinal)));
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
    return checked(self, "release", kind == MEMORY_HOST ? cudaFreeHost(memory) : cudaFree(memory));
}

yoke_status connect(device *self, const device *peer, bool *is_offered) {
    // Contexts on one GPU reach each other's memory as it is.
    *is_offered = device_real_ordinal(peer) == device_real_ordinal(self);
    if (*is_offered)
        return YOKE_OK;
    int can_access = 0;
    TRY(checked(self, "ask for peer access",
                cudaDeviceCanAccessPeer(&can_access, device_real_ordinal(self), device_real_ordinal(peer))));
    if (!can_access)
        return YOKE_OK;
    const cudaError_t status = cudaDeviceEnablePeerAccess(device_real_ordinal(peer), 0);
    cudaGetLastError();
    *is_offered = status == cudaSuccess || status == cudaErrorPeerAccessAlreadyEnabled;
    if (*is_offered || status == cudaErrorTooManyPeers || status == cudaErrorPeerAccessUnsupported)
        return YOKE_OK;
    return checked(self, "enable peer access", status);
}

yoke_status prepare(device *self, const device_operation *work, void *arguments) {
    return guarded(self, work->name, [&] {
        return work->gpu->prepare ? work->gpu->prepare(self, work->name, arguments) : YOKE_OK;
    });
}

yoke_status submit(device *self, queue_id queue, const device_operation *work, const void *arguments) {
    return guarded(self, work->name, [&] {
        return work->gpu->launch(self, work->name, gpu_of(self).streams[queue], arguments);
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
    return checked(self, "wait for an event", cudaEventSynchronize(gpu_of(self).events[event]));
}

yoke_status drain(device *self, queue_id queue) {
    return checked(self, "finish queued work", cudaStreamSynchronize(gpu_of(self).streams[queue]));
}

yoke_status poll(device *self, queue_id queue, bool *is_idle) {
    const cudaError_t status = cudaStreamQuery(gpu_of(self).streams[queue]);
    *is_idle = status == cudaSuccess;
    return status == cudaErrorNotReady ? YOKE_OK : checked(self, "finish queued work", status);
}

int count_gpus(char *reason, size_t size) {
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

// As nvidia-smi and NVML write it.
void write_uuid(char *text, const CUuuid &uuid, bool is_mig) {
    text += snprintf(text, sizeof "GPU", "%s", is_mig ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++) {
        const bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += snprintf(text, sizeof "-ff", "%s%02x", starts_group ? "-" : "", uint8_t(uuid.bytes[i]));
    }
}

template <size_t SIZE>
void write_version(char (&text)[SIZE], int version) {
    snprintf(text, SIZE, "%d.%d", version / 1000, version % 1000 / 10);
}

yoke_status describe(device *self, yoke_device_info *info) {
    cudaDeviceProp facts;
    int driver = 0;
    int runtime = 0;
    TRY(checked(self, "describe", cudaGetDeviceProperties(&facts, device_real_ordinal(self))));
    TRY(checked(self, "describe", cudaDriverGetVersion(&driver)));
    TRY(checked(self, "describe", cudaRuntimeGetVersion(&runtime)));
    snprintf(info->name, sizeof info->name, "%.63s", facts.name);
    CUdevice handle = 0;
    CUuuid uuid;
    TRY(checked(self, "describe", ::driver().get_device(&handle, self->ordinal)));
    TRY(checked(self, "describe", ::driver().get_uuid(&uuid, handle)));
    // CUDA names an instance as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb", and has no attribute for it.
    write_uuid(info->uuid, uuid, strstr(facts.name, " MIG ") != nullptr);
    // As Linux writes it.
    snprintf(info->pci_address, sizeof info->pci_address, "%04x:%02x:%02x.0", unsigned(facts.pciDomainID),
             uint8_t(facts.pciBusID), uint8_t(facts.pciDeviceID));
    info->memory = facts.totalGlobalMem;
    info->architecture = 10 * facts.major + facts.minor;
    write_version(info->driver_cuda_version, driver);
    write_version(info->runtime_version, runtime);
    return YOKE_OK;
}

yoke_status drain_default_queue(device *self) {
    return checked(self, "finish the default stream's work", cudaStreamSynchronize(cudaStreamLegacy));
}

yoke_status explain_unchecked(int cuda_error, yoke_error *error) {
    const auto status = static_cast<cudaError_t>(cuda_error);
    return FAIL(error, YOKE_CALLBACK_FAILED, "a launch or another CUDA call failed unchecked: %s (%s)",
                cudaGetErrorString(status), cudaGetErrorName(status));
}

yoke_status locate(device *self, const void *memory, int *ordinal) {
    cudaPointerAttributes facts;
    TRY(checked(self, "ask about a pointer", cudaPointerGetAttributes(&facts, memory)));
    const bool is_on_gpu = facts.type == cudaMemoryTypeDevice || facts.type == cudaMemoryTypeManaged;
    *ordinal = is_on_gpu ? facts.device : CPU_ORDINAL;
    return YOKE_OK;
}

yoke_status drain_device(device *self) {
    return checked(self, "finish the device's work", cudaDeviceSynchronize());
}

// A fault of the device is left for the next call of the task itself to report.
bool succeeded(cudaError_t status) {
    if (status != cudaSuccess)
        cudaGetLastError();
    return status == cudaSuccess;
}

// Timestamps are events with timing.
bool place_timestamp(device *self, queue_id queue, timestamp *mark) {
    if (!*mark) {
        cudaEvent_t made = nullptr;
        if (!succeeded(cudaEventCreate(&made)))
            return false;
        *mark = made;
    }
    return succeeded(cudaEventRecord(static_cast<cudaEvent_t>(*mark), gpu_of(self).streams[queue]));
}

bool measure_timestamps(timestamp from, timestamp to, double *seconds) {
    float milliseconds = 0;
    const cudaError_t status =
        cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(from), static_cast<cudaEvent_t>(to));
    *seconds = 1e-3 * milliseconds;
    return succeeded(status);
}

void destroy_timestamp(timestamp mark) {
    if (mark)
        succeeded(cudaEventDestroy(static_cast<cudaEvent_t>(mark)));
}

} // namespace

const backend *cuda_backend(void) {
    static const timestamp_calls timestamps = {place_timestamp, measure_timestamps, destroy_timestamp};
    static const backend calls = {false,
                                  open_gpu,
                                  close_gpu,
                                  bind,
                                  unbind,
                                  is_bound,
                                  free_memory,
                                  allocate,
                                  release,
                                  connect,
                                  prepare,
                                  submit,
                                  record,
                                  wait,
                                  await,
                                  drain,
                                  poll,
                                  &cuda_recordings,
                                  count_gpus,
                                  describe,
                                  drain_default_queue,
                                  explain_unchecked,
                                  locate,
                                  drain_device,
                                  &timestamps};
    return &calls;
}
