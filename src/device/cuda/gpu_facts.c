#include "device/gpu_facts.h"

yoke_status gpu_describe(device *self, yoke_device_info *info) {
    (void)info;
    return DEVICE_FAIL(self, "describe", "this yoke was built without CUDA");
}
