// NVTX for the CUDA back end; core/labels.h has the part that the CPU's shares.
#pragma once

#include "device/cuda/gpu.cuh"
#include "device/labels.h"

class profiler_range {
  public:
    profiler_range(const device *self, const char *label) {
        profiler_push(self, label);
    }
    ~profiler_range() {
        profiler_pop();
    }
    profiler_range(const profiler_range &) = delete;
    profiler_range &operator=(const profiler_range &) = delete;
};

void profiler_name_streams(const device *self);
