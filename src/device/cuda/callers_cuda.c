/* Without CUDA no partition is a GPU, so these are only here to be linked. */
#include "device/callers_cuda.h"

yoke_status cuda_drain_default_stream(device *self) {
    return DEVICE_FAIL(self, "finish the default stream's work", "this yoke was built without CUDA");
}

yoke_status cuda_explain_unchecked(int cuda_error, yoke_error *error) {
    return FAIL(error, YOKE_CALLBACK_FAILED, "CUDA error %d", cuda_error);
}
