// Stencils on the GPU: the fused kernel where it serves, and a plain one that is right for everything.
#include "driver.cuh"
#include "gpu.cuh"
#include "nvrtc.cuh"
#include "stencil_tiling.cuh"

#include <cstdio>
#include <map>

// The kernels compiled for one device, by their definitions.
class fused_kernels {
  public:
    struct kernel {
        CUmodule module = nullptr;
        CUfunction function = nullptr;
        int resident = 0; // blocks that the GPU runs at once
    };
    std::map<std::string, kernel> loaded;

    ~fused_kernels() {
        for (const auto &entry : loaded)
            if (entry.second.module)
                driver().unload_module(entry.second.module);
    }
};

namespace {

template <typename Real>
__global__ void plain_stencil(const Real *source, Real *target, const stencil_tap *taps, int tap_count,
                              const __grid_constant__ stencil_frame frame, int64_t origin, range planes) {
    const uint64_t columns = frame.extent[AXIS_X];
    const uint64_t cells = plane_cells(&frame);
    const int64_t first = (int64_t(planes.begin) - origin) * int64_t(cells);
    for (uint64_t i = yoke_thread_index(); i < range_length(planes) * cells; i += yoke_thread_count()) {
        const Real *centre = source + first + i;
        Real sum = *centre;
        if (!is_near_border(&frame, AXIS_Z, int64_t(planes.begin + i / cells)) &&
            !is_near_border(&frame, AXIS_Y, int64_t(i % cells / columns)) &&
            !is_near_border(&frame, AXIS_X, int64_t(i % cells % columns))) {
            sum = Real(taps[0].weight) * centre[tap_offset(&frame, &taps[0])];
            for (int t = 1; t < tap_count; t++)
                sum = fma(Real(taps[t].weight), centre[tap_offset(&frame, &taps[t])], sum);
        }
        target[first + i] = sum;
    }
}

template <typename Real>
cudaError_t launch_plain(cudaStream_t stream, const stencil_step &work) {
    const stencil_pattern &pattern = *work.pattern;
    return yoke_launch(plain_stencil<Real>,
                       yoke_geometry_for(range_length(work.planes) * plane_cells(&pattern.frame)), stream,
                       static_cast<const Real *>(work.source), static_cast<Real *>(work.target), work.taps,
                       pattern.tap_count, pattern.frame, work.origin, work.planes);
}

yoke_status checked(device *self, const char *operation, CUresult status) {
    if (status == CUDA_SUCCESS)
        return YOKE_OK;
    const char *cause = nullptr;
    driver().error_string(status, &cause);
    return DEVICE_FAIL(self, operation, "%s", cause ? cause : "unknown driver error");
}

bool is_fused(const device *self, const stencil_step &work) {
    return !work.is_brief && gpu_of(self).fused && deepest_fusion(*work.pattern) > 0;
}

yoke_status find_kernel(device *self, const stencil_pattern &pattern, const tiling &shape,
                        const fused_kernels::kernel **found) {
    const gpu &own = gpu_of(self);
    const std::string definitions = fused_definitions(pattern, shape);
    fused_kernels::kernel &kernel = own.fused->loaded[definitions];
    *found = &kernel;
    if (kernel.resident > 0)
        return YOKE_OK;
    const compiled code = compile_fused(definitions, own.architecture);
    if (code.image.empty())
        return DEVICE_FAIL(self, "compile the stencil", "%s", code.problem.c_str());
    int blocks = 0;
    CUresult status = driver().load_module(&kernel.module, code.image.data());
    status = status ? status : driver().get_function(&kernel.function, kernel.module, "fused_stencil");
    status = status ? status : driver().resident_blocks(&blocks, kernel.function, 32 * shape.warps, 0);
    kernel.resident = blocks * own.multiprocessors;
    return checked(self, "load the stencil", status);
}

yoke_status launch_fused(device *self, cudaStream_t stream, const stencil_step &work) {
    const stencil_pattern &pattern = *work.pattern;
    const tiling shape = tiling_for(pattern, work.steps);
    const fused_kernels::kernel *kernel = nullptr;
    TRY(find_kernel(self, pattern, shape, &kernel));

    fused_launch launch{};
    launch.source = work.source;
    launch.target = work.target;
    launch.origin = work.origin;
    launch.begin = int64_t(work.planes.begin);
    launch.end = int64_t(work.planes.end);
    lay_out(launch, pattern, shape, kernel->resident);
    union {
        float f32[MAX_TAPS];
        double f64[MAX_TAPS];
    } weights;
    for (int t = 0; t < pattern.tap_count; t++) {
        if (pattern.dtype == YOKE_F32)
            weights.f32[t] = float(pattern.taps[t].weight);
        else
            weights.f64[t] = pattern.taps[t].weight;
    }
    void *arguments[] = {&launch, &weights};
    const unsigned chunks = unsigned(divide_up(range_length(work.planes), launch.chunk_planes));
    return checked(self, "stencil",
                   driver().launch(kernel->function, launch.tiles_x * launch.tiles_y, chunks, 1, 32,
                                   shape.warps, 1, 0, stream, arguments, nullptr));
}

} // namespace

yoke_status gpu_stencil_depth(device *self, const stencil_pattern &pattern, int *steps) {
    gpu &own = gpu_of(self);
    const int deepest = deepest_fusion(pattern);
    if (deepest > 0 && !own.fused) {
        const std::string problem = compiler_problem(own.architecture);
        if (problem.empty())
            own.fused = std::make_shared<fused_kernels>();
        else
            snprintf(self->notice, sizeof self->notice, "the stencil runs on a much slower kernel, since %s",
                     problem.c_str());
    }
    *steps = own.fused && deepest > 0 ? std::min(*steps, deepest) : 1;
    return YOKE_OK;
}

yoke_status prepare_stencil(device *self, const stencil_step &work) {
    const fused_kernels::kernel *kernel = nullptr;
    return is_fused(self, work)
               ? find_kernel(self, *work.pattern, tiling_for(*work.pattern, work.steps), &kernel)
               : ::checked(self, "load kernels", preload(plain_stencil<float>, plain_stencil<double>));
}

yoke_status launch_stencil(device *self, cudaStream_t stream, const stencil_step &work) {
    if (is_fused(self, work))
        return launch_fused(self, stream, work);
    return ::checked(self, "stencil",
                     work.pattern->dtype == YOKE_F32 ? launch_plain<float>(stream, work)
                                                     : launch_plain<double>(stream, work));
}
