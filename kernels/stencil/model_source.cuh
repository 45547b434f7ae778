// A model's kernels as text for NVRTC. Only yoke's own names and numbers enter it: the user's numbers are
// arguments, and the user's names have become indices.
#pragma once

#include "device/cuda/compiler.cuh"
#include "kernels/stencil/model_pipeline.cuh"

constexpr int DIRECT_THREADS = 256;

kernel_source direct_source(const model_form &form);
kernel_source streaming_source(const model_form &form, const model_pipeline &plan);
