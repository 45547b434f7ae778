/* What users see work called, in timelines and in NVIDIA's profilers. */
#pragma once

#include "device/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

const char *step_label(const step *work, queue_id queue);
const char *prepare_label(const step *work);
const char *allocate_label(memory_kind kind);
const char *drain_label(queue_id queue);

/* An NVTX range in the domain "yoke", on the calling thread. Ranges nest. Without CUDA they do nothing. */
void profiler_push(const device *self, const char *label);
void profiler_pop(void);

#ifdef __cplusplus
}
#endif

#define OPEN_LABEL "open the device"
#define CLOSE_LABEL "close the device"
#define RELEASE_LABEL "release memory"
#define CONNECT_LABEL "enable peer access"
#define PLAN_LABEL "plan the stencil"
#define AWAIT_LABEL "wait for a copy"
