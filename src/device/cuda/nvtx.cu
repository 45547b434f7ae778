// NVTX is all in headers. Until a tool attaches, each of its calls is the test of a null pointer.
#include "device/cuda/nvtx.cuh"

#if __has_include(<nvtx3/nvToolsExtCudaRt.h>)
#include <nvtx3/nvToolsExtCudaRt.h>

#include <cstdio>

namespace {

nvtxDomainHandle_t domain() {
    static const nvtxDomainHandle_t ours = nvtxDomainCreateA("yoke");
    return ours;
}

} // namespace

void profiler_push(const device *self, const char *label) {
    nvtxEventAttributes_t range = {};
    range.version = NVTX_VERSION;
    range.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
    range.messageType = NVTX_MESSAGE_TYPE_ASCII;
    range.message.ascii = label;
    range.payloadType = NVTX_PAYLOAD_TYPE_INT64;
    range.payload.llValue = self->partition;
    nvtxDomainRangePushEx(domain(), &range);
}

void profiler_pop(void) {
    nvtxDomainRangePop(domain());
}

void profiler_name_streams(const device *self) {
    for (int queue = 0; queue < QUEUE_COUNT; queue++) {
        char name[48];
        snprintf(name, sizeof name, "yoke partition %d %s", self->partition,
                 queue == QUEUE_BORDER ? "border" : "main");
        nvtxNameCudaStreamA(gpu_of(self).streams[queue], name);
    }
}

#else
#pragma message("this toolkit was installed without its NVTX headers, so yoke will have no NVTX ranges")

void profiler_push(const device *, const char *) {}

void profiler_pop(void) {}

void profiler_name_streams(const device *) {}

#endif
