/* CUDA work that a callback did behind the back end's back. */
#pragma once

#include "device/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Waits for the default stream of the GPU that the thread is bound to. Our queues are not ordered with it. */
yoke_status cuda_drain_default_stream(device *self);
/* Explains a cudaError_t of the caller's runtime in `error`, as YOKE_CALLBACK_FAILED. */
yoke_status cuda_explain_unchecked(int cuda_error, yoke_error *error);

#ifdef __cplusplus
}
#endif
