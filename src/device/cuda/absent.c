/* Stands in for the rest of this folder in a build without nvcc. */
#include "device/device.h"

#include <stdio.h>

static int count_none(char *reason, size_t size) {
    snprintf(reason, size, "this yoke was built without CUDA");
    return 0;
}

const backend *cuda_backend(void) {
    static const backend calls = {.count = count_none};
    return &calls;
}
