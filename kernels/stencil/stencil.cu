// Stencils on the GPU: the fused kernel where it serves, and a plain one that is right for everything.
#include "kernels/common/warp.cuh"
#include "kernels/stencil/choice.cuh"
#include "kernels/stencil/chunks.cuh"

#include <cstdio>
#include <type_traits>

namespace {

template <yoke_dtype DTYPE>
__global__ void plain_stencil(const __grid_constant__ stencil_arguments work,
                              const __grid_constant__ stencil_frame frame) {
    using real = std::conditional_t<DTYPE == YOKE_F32, float, double>;
    const uint64_t columns = frame.extent[AXIS_X];
    const uint64_t cells = plane_cells(&frame);
    for (uint64_t i = yoke_thread_index(); i < range_length(work.planes) * cells; i += yoke_thread_count()) {
        const uint64_t plane = work.planes.begin + i / cells;
        const int64_t at[AXES] = {int64_t(plane), int64_t(i % cells / columns), int64_t(i % cells % columns)};
        const uint64_t cell = (work.planes.begin - work.origin) * cells + i;
        real result;
        step_any_cell(&frame, work.taps, DTYPE, at, static_cast<const real *>(work.source) + cell,
                      work.forcing ? static_cast<const real *>(work.forcing) + cell : nullptr, &result);
        static_cast<real *>(work.target)[cell] = result;
        for (const stencil_mirror &mirror : work.mirrors)
            if (plane >= mirror.planes.begin && plane < mirror.planes.end)
                static_cast<real *>(mirror.target)[(plane - mirror.planes.begin) * cells + i % cells] =
                    result;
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
                       work, pattern.frame);
}

// What a GPU has chosen for the latest pattern, so that neither a launch nor another run has to choose again.
struct stencil_plans {
    struct plan {
        tiling shape;
        const compiled_kernel *kernel;
        block_room room;
    };

    std::string key;           // all that the choices depend on
    std::map<int, int> depths; // by the most steps allowed; 0 where the plain kernel is to run
    std::map<int, plan> by_steps;
};

stencil_plans &plans_of(device *self) {
    std::shared_ptr<void> &plans = gpu_of(self).launch_plans;
    if (!plans)
        plans = std::make_shared<stencil_plans>();
    return *static_cast<stencil_plans *>(plans.get());
}

std::string key_of(const stencil_arguments &work) {
    std::string key = fused_source(*work.pattern, {method::single, 1, 1, 1, 1}).definitions;
    for (const int64_t extent : work.pattern->frame.extent)
        key += std::to_string(extent) + " ";
    return key + std::to_string(work.partitions) + " " + std::to_string(work.tiling_seed);
}

yoke_status load_stencil(device *self, stencil_arguments &work) {
    gpu &own = gpu_of(self);
    const stencil_pattern &pattern = *work.pattern;
    TRY(checked(self, "load kernels", preload(plain_stencil<YOKE_F32>, plain_stencil<YOKE_F64>, residual)));
    stencil_plans &plans = plans_of(self);
    const std::string key = work.is_brief ? "" : key_of(work);
    if (plans.key != key)
        plans = {key};
    const workplace place = {double(own.multiprocessors) / self->sharers,
                             own.shared_bytes,
                             own.architecture,
                             std::max(work.partitions, 1),
                             work.tiling_seed,
                             self->sharers > 1};
    const auto depth_within = [&](int most) {
        const auto [known, is_new] = plans.depths.emplace(most, 0);
        return is_new ? known->second = choose_depth(pattern, most, place) : known->second;
    };
    const bool is_suited = !work.is_brief && depth_within(1) > 0;
    if (!is_suited || !compiler_problem(own.architecture).empty()) {
        if (is_suited && work.lengths == 0)
            snprintf(self->notice, sizeof self->notice, "the stencil runs on a much slower kernel, since %s",
                     compiler_problem(own.architecture).c_str());
        work.steps = std::min(work.steps, 1);
        return YOKE_OK;
    }
    work.steps = depth_within(work.steps);

    std::vector<tiling> shapes;
    std::vector<kernel_source> sources;
    for (int steps = 1; steps < 64; steps++)
        if ((work.lengths >> steps & 1) && !plans.by_steps.count(steps))
            if (const std::optional<choice> found = choose_tiling(pattern, steps, place)) {
                shapes.push_back(found->shape);
                sources.push_back(fused_source(pattern, found->shape));
            }
    TRY(load_kernels(self, sources));
    for (size_t i = 0; i < shapes.size(); i++) {
        const compiled_kernel &kernel = own.kernels[sources[i].definitions];
        // A seed also shrinks the GPU, so that small arrays are cut into chunks as large ones are.
        const double places =
            place.seed ? double(1 + place.seed % 24) : double(kernel.resident) / self->sharers;
        plans.by_steps[shapes[i].steps] = {shapes[i], &kernel, {places, place.is_shared}};
    }
    return YOKE_OK;
}

// See await_previous_kernel. Blocks that wait would take room from other partitions, and graphs record such
// launches from CUDA 12.3 on.
bool can_start_early(const device *self, const stencil_arguments &work, const tiling &shape) {
    int version = 0;
    return gpu_of(self).architecture >= 90 && work.partitions == 1 && shape.kind != method::single &&
           cudaDriverGetVersion(&version) == cudaSuccess && version >= 12030;
}

CUresult launch_fused(device *self, cudaStream_t stream, const stencil_arguments &work,
                      const stencil_plans::plan &plan) {
    const tiling &shape = plan.shape;
    const oriented view(*work.pattern, shape.kind);
    fused_launch launch = lay_out(view, shape, work);
    if (shape.kind == method::streaming)
        launch.chunks = chunk_planes(view, shape, work.planes, plan.room);
    fused_numbers numbers(*work.pattern, view);
    CUtensorMap maps[2] = {};
    if (const CUresult status = shape.reads_boxes ? map_boxes(maps, view, shape, launch) : CUDA_SUCCESS)
        return status;
    void *arguments[] = {&launch, &numbers, maps};
    const yoke_dim3 grid = grid_of(launch, shape);
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    early.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config = {
        grid.x, grid.y, 1, unsigned(shape.lanes), unsigned(shape.down), unsigned(shape.teams)};
    config.sharedMemBytes = shared_bytes_of(view, shape);
    config.hStream = stream;
    config.attrs = &early;
    config.numAttrs = can_start_early(self, work, shape);
    return driver().launch_with(&config, plan.kernel->function, arguments, nullptr);
}

yoke_status launch_stencil(device *self, cudaStream_t stream, const stencil_arguments &work) {
    const auto &plans = plans_of(self).by_steps;
    const auto plan = plans.find(work.steps);
    if (plan != plans.end())
        return checked(self, "stencil", launch_fused(self, stream, work, plan->second));
    if (work.steps != 1)
        return DEVICE_FAIL(self, "stencil", "no kernel was prepared for a pass of %d steps", work.steps);
    return checked(self, "stencil", launch_plain(stream, work));
}

cudaError_t launch_residual(device *self, cudaStream_t stream, const residual_arguments &work) {
    return yoke_launch(residual, resident_geometry(self, work.count), stream, work);
}

} // namespace

const gpu_code stencil_on_gpu = gpu_code_of<launch_stencil, load_stencil>();
const gpu_code residual_on_gpu = gpu_code_of<launch_residual>();
