// Stencils on the GPU: the fused kernel where it serves, and a plain one that is right for everything.
#include "kernels/common/warp.cuh"
#include "kernels/stencil/tiling.cuh"

#include <cstdio>

namespace {

template <yoke_dtype DTYPE>
__global__ void plain_stencil(const char *source, const char *forcing, char *target, const stencil_tap *taps,
                              const __grid_constant__ stencil_frame frame, int64_t origin, range planes) {
    const uint64_t columns = frame.extent[AXIS_X];
    const uint64_t cells = plane_cells(&frame);
    for (uint64_t i = yoke_thread_index(); i < range_length(planes) * cells; i += yoke_thread_count()) {
        const int64_t at[AXES] = {int64_t(planes.begin + i / cells), int64_t(i % cells / columns),
                                  int64_t(i % cells % columns)};
        const uint64_t byte = ((planes.begin - origin) * cells + i) * dtype_size(DTYPE);
        step_any_cell(&frame, taps, DTYPE, at, source + byte, forcing ? forcing + byte : nullptr,
                      target + byte);
    }
}

__global__ void residual(const residual_arguments work) {
    uint64_t greatest = 0;
    for (uint64_t i = yoke_thread_index(); i < work.count; i += yoke_thread_count())
        greatest = max_u64(greatest, change_bits(work.dtype, work.before, work.after, i));
    for (unsigned distance = 1; distance < WARP; distance *= 2)
        greatest = max_u64(greatest, from_lane(greatest, lane_id() ^ distance));
    if (lane_id() == 0)
        atomicMax(reinterpret_cast<unsigned long long *>(work.greatest), greatest);
}

cudaError_t launch_plain(cudaStream_t stream, const stencil_arguments &work) {
    const stencil_pattern &pattern = *work.pattern;
    return yoke_launch(pattern.dtype == YOKE_F32 ? plain_stencil<YOKE_F32> : plain_stencil<YOKE_F64>,
                       yoke_geometry_for(range_length(work.planes) * plane_cells(&pattern.frame)), stream,
                       static_cast<const char *>(work.source), static_cast<const char *>(work.forcing),
                       static_cast<char *>(work.target), work.taps, pattern.frame, work.origin, work.planes);
}

// The most steps that the fused kernel should take, or 0 if the plain one is to run.
int fused_depth(const device *self, const stencil_arguments &work) {
    const gpu &own = gpu_of(self);
    const int deepest = work.is_brief ? 0 : deepest_fusion(*work.pattern, own.shared_bytes);
    return deepest > 0 && compiler_problem(own.architecture).empty() ? deepest : 0;
}

yoke_status load_stencil(device *self, stencil_arguments &work) {
    const gpu &own = gpu_of(self);
    const int depth = fused_depth(self, work);
    work.steps = std::min(work.steps, std::max(depth, 1));
    if (work.lengths == 0 && depth == 0 && !work.is_brief &&
        deepest_fusion(*work.pattern, own.shared_bytes) > 0)
        snprintf(self->notice, sizeof self->notice, "the stencil runs on a much slower kernel, since %s",
                 compiler_problem(own.architecture).c_str());
    TRY(checked(self, "load kernels", preload(plain_stencil<YOKE_F32>, plain_stencil<YOKE_F64>, residual)));
    std::vector<kernel_source> sources;
    for (int steps = 1; steps <= depth; steps++)
        if (work.lengths >> steps & 1)
            sources.push_back(
                fused_source(*work.pattern, tiling_for(*work.pattern, steps, own.shared_bytes)));
    return load_kernels(self, sources);
}

yoke_status launch_fused(device *self, cudaStream_t stream, const stencil_arguments &work) {
    const stencil_pattern &pattern = *work.pattern;
    const tiling shape = tiling_for(pattern, work.steps, gpu_of(self).shared_bytes);
    const compiled_kernel &kernel = gpu_of(self).kernels[fused_source(pattern, shape).definitions];
    if (kernel.resident == 0)
        return DEVICE_FAIL(self, "stencil", "no kernel was prepared for a pass of %d steps", work.steps);

    fused_launch launch =
        lay_out(pattern, shape, work.planes, int(divide_up(kernel.resident, self->sharers)));
    launch.source = work.source;
    launch.forcing = work.forcing;
    launch.target = work.target;
    launch.origin = work.origin;
    union {
        float f32[MAX_TAPS];
        double f64[MAX_TAPS];
    } weights;
    for (int t = 0; t < pattern.frame.tap_count; t++) {
        if (pattern.dtype == YOKE_F32)
            weights.f32[t] = float(pattern.taps[t].weight);
        else
            weights.f64[t] = pattern.taps[t].weight;
    }
    void *arguments[] = {&launch, &weights};
    const yoke_dim3 grid = grid_of(launch, shape);
    return checked(self, "stencil",
                   driver().launch(kernel.function, grid.x, grid.y, 1, shape.width,
                                   WARP * shape.warps / shape.width, 1, shape.shared_bytes, stream, arguments,
                                   nullptr));
}

yoke_status launch_stencil(device *self, cudaStream_t stream, const stencil_arguments &work) {
    TRY(fused_depth(self, work) > 0 ? launch_fused(self, stream, work)
                                    : checked(self, "stencil", launch_plain(stream, work)));
    const int64_t bytes = plane_cells(&work.pattern->frame) * int64_t(dtype_size(work.pattern->dtype));
    for (const stencil_mirror &mirror : work.mirrors) {
        const int64_t begin = int64_t(max_u64(mirror.planes.begin, work.planes.begin));
        const int64_t end = int64_t(min_u64(mirror.planes.end, work.planes.end));
        if (begin >= end)
            continue;
        char *to = static_cast<char *>(mirror.target) + (begin - int64_t(mirror.planes.begin)) * bytes;
        const char *from = static_cast<const char *>(work.target) + (begin - work.origin) * bytes;
        TRY(checked(self, "stencil",
                    cudaMemcpyAsync(to, from, (end - begin) * bytes, cudaMemcpyDefault, stream)));
    }
    return YOKE_OK;
}

cudaError_t launch_residual(device *self, cudaStream_t stream, const residual_arguments &work) {
    return yoke_launch(residual, resident_geometry(self, work.count), stream, work);
}

} // namespace

const gpu_code stencil_on_gpu = gpu_code_of<launch_stencil, load_stencil>();
const gpu_code residual_on_gpu = gpu_code_of<launch_residual>();
