// Stencils on the GPU: the fused kernel where it serves, and a plain one that is right for everything.
#include "device/cuda/compiler.cuh"
#include "device/cuda/driver.cuh"
#include "device/cuda/gpu.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/stencil/tiling.cuh"

#include <cstdio>
#include <future>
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

__global__ void residual(const residual_step work) {
    uint64_t greatest = 0;
    for (uint64_t i = yoke_thread_index(); i < work.count; i += yoke_thread_count())
        greatest = max_u64(greatest, change_bits(work.dtype, work.before, work.after, i));
    for (unsigned distance = 1; distance < WARP; distance *= 2)
        greatest = max_u64(greatest, from_lane(greatest, lane_id() ^ distance));
    if (lane_id() == 0)
        atomicMax(reinterpret_cast<unsigned long long *>(work.greatest), greatest);
}

cudaError_t launch_plain(cudaStream_t stream, const stencil_step &work) {
    const stencil_pattern &pattern = *work.pattern;
    return yoke_launch(pattern.dtype == YOKE_F32 ? plain_stencil<YOKE_F32> : plain_stencil<YOKE_F64>,
                       yoke_geometry_for(range_length(work.planes) * plane_cells(&pattern.frame)), stream,
                       static_cast<const char *>(work.source), static_cast<const char *>(work.forcing),
                       static_cast<char *>(work.target), work.taps, pattern.frame, work.origin, work.planes);
}

yoke_status checked(device *self, const char *operation, CUresult status) {
    if (status == CUDA_SUCCESS)
        return YOKE_OK;
    const char *cause = nullptr;
    driver().error_string(status, &cause);
    return DEVICE_FAIL(self, operation, "%s", cause ? cause : "unknown driver error");
}

bool is_fused(const device *self, const stencil_step &work) {
    return !work.is_brief && gpu_of(self).fused &&
           deepest_fusion(*work.pattern, gpu_of(self).shared_bytes) > 0;
}

yoke_status load_kernel(device *self, const compiled &code, const tiling &shape,
                        fused_kernels::kernel &kernel) {
    if (code.image.empty())
        return DEVICE_FAIL(self, "compile the stencil", "%s", code.problem.c_str());
    int blocks = 0;
    CUresult status = driver().load_module(&kernel.module, code.image.data());
    status = status ? status : driver().get_function(&kernel.function, kernel.module, "fused_stencil");
    status = status ? status
                    : driver().set_attribute(kernel.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                             shape.shared_bytes);
    status = status
                 ? status
                 : driver().resident_blocks(&blocks, kernel.function, WARP * shape.warps, shape.shared_bytes);
    kernel.resident = blocks * gpu_of(self).multiprocessors;
    return checked(self, "load the stencil", status);
}

// Compiles side by side, since most runs need a kernel for their full passes and one for the rest.
yoke_status prepare_fused(device *self, const stencil_pattern &pattern, uint64_t all_steps) {
    const gpu &own = gpu_of(self);
    struct order {
        tiling shape;
        fused_kernels::kernel *kernel;
        std::future<compiled> code;
    };
    std::vector<order> orders;
    for (; all_steps != 0; all_steps &= all_steps - 1) {
        const tiling shape = tiling_for(pattern, __builtin_ctzll(all_steps), own.shared_bytes);
        const std::string definitions = fused_definitions(pattern, shape);
        fused_kernels::kernel &kernel = own.fused->loaded[definitions];
        if (kernel.resident == 0)
            orders.push_back({shape, &kernel,
                              std::async(std::launch::async, compile_fused, definitions, own.architecture)});
    }
    for (order &due : orders)
        TRY(load_kernel(self, due.code.get(), due.shape, *due.kernel));
    return YOKE_OK;
}

yoke_status launch_fused(device *self, cudaStream_t stream, const stencil_step &work) {
    const stencil_pattern &pattern = *work.pattern;
    const tiling shape = tiling_for(pattern, work.steps, gpu_of(self).shared_bytes);
    const fused_kernels::kernel &kernel = gpu_of(self).fused->loaded[fused_definitions(pattern, shape)];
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

} // namespace

yoke_status gpu_stencil_depth(device *self, const stencil_pattern &pattern, int *steps) {
    gpu &own = gpu_of(self);
    const int deepest = deepest_fusion(pattern, own.shared_bytes);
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
    TRY(::checked(self, "load kernels", preload(plain_stencil<YOKE_F32>, plain_stencil<YOKE_F64>, residual)));
    return is_fused(self, work) ? prepare_fused(self, *work.pattern, work.all_steps) : YOKE_OK;
}

yoke_status launch_stencil(device *self, cudaStream_t stream, const stencil_step &work) {
    return is_fused(self, work) ? launch_fused(self, stream, work)
                                : ::checked(self, "stencil", launch_plain(stream, work));
}

cudaError_t launch_residual(const device *self, cudaStream_t stream, const residual_step &work) {
    return yoke_launch(residual, resident_geometry(self, work.count), stream, work);
}
