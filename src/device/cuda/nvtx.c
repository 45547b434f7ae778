/* NVTX comes with the CUDA toolkit. */
#include "device/labels.h"

void profiler_push(const device *self, const char *label) {
    (void)self, (void)label;
}

void profiler_pop(void) {}
