/* Stands in for kernels/ in a build without nvcc. */
#include "device/backend.h"

#include <stdio.h>

const backend *cuda_backend(void) {
    return NULL;
}

int cuda_device_count(char *reason, size_t size) {
    snprintf(reason, size, "this yoke was built without CUDA");
    return 0;
}
