// Models on the GPU. The streaming kernel fuses steps where it can. Otherwise stages run one by one, in a
// generated kernel, or in an interpreter that needs no compiler and is right for everything.
#include "kernels/stencil/model_points.cuh"
#include "kernels/stencil/model_source.cuh"

#include <algorithm>
#include <cstdio>
#include <memory>

namespace {

static_assert(sizeof(kernel_point) == sizeof(model_point) &&
              sizeof model_launch::before == sizeof model_sweep::before);

constexpr int INTERPRETER_BYTES = 48 * 1024;
// Stages that run one by one take so much of a field at a time, if they need scratch.
constexpr uint64_t TILE_BYTES = 8 * MIB;
constexpr uint64_t MOST_TILE_CELLS = 1 << 30;

struct interpreted_stage {
    const model_instruction *code;
    const field_rules *rules;
    int length;
    model_frame frame;
    uint64_t seed;
};

template <typename Real>
__device__ DEFINE_OPERATOR_SWITCH(Real)

    template <typename Real>
    __global__ void interpret(const __grid_constant__ model_launch job,
                              const __grid_constant__ interpreted_stage stage) {
    extern __shared__ double memory[];
    const auto slot = [](int number) -> Real & {
        return reinterpret_cast<Real *>(memory)[number * blockDim.x + threadIdx.x];
    };
    const int64_t columns = stage.frame.extent[AXIS_X];
    const int64_t cells = stage.frame.extent[AXIS_Y] * columns;
    for (int64_t i = yoke_thread_index(); i < (job.end - job.begin) * cells; i += yoke_thread_count()) {
        const int64_t at[AXES] = {job.begin + i / cells, i % cells / columns, i % cells % columns};
        for (const model_instruction *does = stage.code; does < stage.code + stage.length; does++) {
            const int16_t *from = does->operand_slots;
            if (does->op < OP_CONSTANT)
                slot(does->slot) = operate(does->op, slot(from[0]), slot(from[1]), slot(from[2]));
            else if (does->op == OP_CONSTANT || does->op == OP_NUMBER)
                slot(does->slot) = Real(does->value);
            else if (does->op == OP_TIMED)
                slot(does->slot) =
                    static_cast<const Real *>(job.inputs)[job.table_row(0) * job.input_width + does->index];
            else if (does->op != OP_STORE)
                slot(does->slot) = Real(leaf_at(&stage.frame, stage.rules,
                                                sizeof(Real) == 4 ? YOKE_F32 : YOKE_F64, stage.seed, does,
                                                does->op != OP_READ ? nullptr
                                                : does->is_new      ? job.after[does->index]
                                                                    : job.before[does->index],
                                                at));
            else if (job.after[does->index])
                static_cast<Real *>(job.after[does->index])[job.begin * cells + i] = slot(from[0]);
        }
    }
}

// The thread of a cell's first point of a field takes them all.
template <typename Real>
__global__ void visit_points(const __grid_constant__ model_launch job, unsigned count, int64_t plane_cells) {
    for (uint64_t i = yoke_thread_index(); i < count; i += yoke_thread_count()) {
        const kernel_point point = job.points[i];
        const auto is_alike = [&](uint64_t other) {
            return other < count && job.points[other].cell == point.cell &&
                   job.points[other].field == point.field;
        };
        if (point.cell < job.begin * plane_cells || point.cell >= job.end * plane_cells || is_alike(i - 1))
            continue;
        for (uint64_t next = i; is_alike(next); next++)
            job.visit(job.points[next], job.table_row(0), true,
                      static_cast<Real *>(job.after[point.field])[point.cell]);
    }
}

// What preparing leaves for the passes of one length.
struct prepared_pass {
    const compiled_kernel *kernel = nullptr;
    std::optional<model_pipeline> plan;
    tiled_points tiled;
    std::vector<char> numbers; // the kernel's model_numbers
};

struct prepared_passes {
    prepared_pass of_steps[MOST_MODEL_STEPS + 1];
};

std::vector<char> numbers_of(const model_form &form) {
    std::vector<double> numbers(form.number_count);
    for (const model_instruction *does = form.code; does < form.code + form.timed.first; does++)
        if (does->op == OP_NUMBER)
            numbers[does->index] = does->value;
    for (int side = 0; side < form.field_count * AXES * ENDS; side++)
        numbers.push_back(form.rules[side / (AXES * ENDS)].sides[side / ENDS % AXES][side % ENDS].cval);
    const std::vector<float> narrow(numbers.begin(), numbers.end());
    const char *bytes = form.dtype == YOKE_F32 ? reinterpret_cast<const char *>(narrow.data())
                                               : reinterpret_cast<const char *>(numbers.data());
    return {bytes, bytes + numbers.size() * dtype_size(form.dtype)};
}

uint64_t tile_planes(const model_form &form) {
    const uint64_t bytes = form_plane_bytes(&form);
    if (model_scratch_bytes(&form, 1, 1) == 0)
        return max_u64(MOST_TILE_CELLS * dtype_size(form.dtype) / bytes, 1);
    return min_u64(max_u64(TILE_BYTES / bytes, 4 * (form.before + form.after)), form.frame.extent[AXIS_Z]);
}

template <typename Entry>
made_table table_of(const std::vector<Entry> &entries) {
    return {entries.data(), entries.size() * sizeof(Entry)};
}

yoke_status load_model(device *self, model_arguments &work) {
    const model_form &form = *work.form;
    model_tables &tables = *work.tables;
    gpu &card = gpu_of(self);
    const bool is_wanted = !work.is_brief && suits_generated_kernels(form);
    const bool compiles = is_wanted && compiler_problem(card.architecture).empty();
    work.steps = compiles && work.steps > 1 ? best_depth(form, work.steps, card) : 1;
    if (work.lengths == 0 && is_wanted && !compiles)
        snprintf(self->notice, sizeof self->notice, "the model runs on a much slower kernel, since %s",
                 compiler_problem(card.architecture).c_str());
    if (!compiles || !plan_pipeline(form, 1, card))
        tables.scratch_bytes = model_scratch_bytes(&form, 1, tile_planes(form));
    TRY(checked(self, "load kernels",
                preload(interpret<float>, interpret<double>, visit_points<float>, visit_points<double>)));
    if (!compiles || work.lengths == 0)
        return YOKE_OK;
    if (!tables.prepared) {
        tables.prepared = new prepared_passes;
        tables.forget = [](void *prepared) { delete static_cast<prepared_passes *>(prepared); };
    }
    std::vector<kernel_source> sources;
    for (int steps = 1; steps <= MOST_MODEL_STEPS; steps++) {
        prepared_pass &pass = static_cast<prepared_passes *>(tables.prepared)->of_steps[steps];
        if (!has_bit(work.lengths, steps) || pass.kernel)
            continue;
        pass.plan = plan_pipeline(form, steps, card);
        if (!pass.plan && steps > 1)
            return DEVICE_FAIL(self, "model", "no kernel suits a pass of %d steps", steps);
        sources.push_back(pass.plan ? streaming_source(form, *pass.plan) : direct_source(form));
        pass.kernel = &card.kernels[sources.back().definitions];
        pass.numbers = numbers_of(form);
        if (!pass.plan || !pass.plan->has_points)
            continue;
        pass.tiled = tile_points(form, *pass.plan, tables);
        tables.tiled[steps][TILED_POINTS] = table_of(pass.tiled.points);
        tables.tiled[steps][TILED_PLANES] = table_of(pass.tiled.planes);
        tables.tiled[steps][TILED_PARTS] = table_of(pass.tiled.parts);
    }
    return load_kernels(self, sources);
}

struct launcher {
    device *self;
    cudaStream_t stream;
    const model_arguments &work;
    const prepared_pass *pass; // null for the interpreter

    model_launch launch_for(const model_sweep &sweep) const {
        const model_tables &tables = *work.tables;
        const int64_t *extent = work.form->frame.extent;
        model_launch job{};
        std::copy_n(sweep.before, MODEL_FIELDS, job.before);
        std::copy_n(sweep.after, MODEL_FIELDS, job.after);
        job.begin = sweep.low;
        job.end = sweep.high;
        job.planes = extent[AXIS_Z];
        job.rows = int(extent[AXIS_Y]);
        job.columns = int(extent[AXIS_X]);
        job.clock = reinterpret_cast<const unsigned long long *>(work.clock);
        job.ahead = work.ahead;
        job.window = tables.window;
        job.inputs = tables.inputs;
        job.records = tables.records;
        job.input_width = int64_t(tables.input_width);
        job.points = reinterpret_cast<const kernel_point *>(tables.points);
        return job;
    }

    yoke_status run_generated(model_launch &job, int stage, dim3 grid, dim3 block, int shared_bytes) const {
        void *arguments[] = {&job, const_cast<char *>(pass->numbers.data()), &stage};
        return checked(self, "model",
                       driver().launch(pass->kernel->function, grid.x, grid.y, 1, block.x, block.y, 1,
                                       shared_bytes, stream, arguments, nullptr));
    }

    yoke_status run_points(const model_sweep &sweep) const {
        const model_form &form = *work.form;
        const uint64_t count = work.tables->point_count;
        return checked(self, "model",
                       yoke_launch(form.dtype == YOKE_F32 ? visit_points<float> : visit_points<double>,
                                   yoke_geometry_for(count), stream, launch_for(sweep), unsigned(count),
                                   form.frame.extent[AXIS_Y] * form.frame.extent[AXIS_X]));
    }

    yoke_status run_streaming() const {
        const model_form &form = *work.form;
        const model_pipeline &plan = *pass->plan;
        model_sweep whole{{}, {}, int64_t(work.planes.begin), int64_t(work.planes.end)};
        for (int field = 0; field < form.field_count; field++) {
            whole.before[field] = plane_zero(&form, work.sources[field], work.origin);
            whole.after[field] = plane_zero(&form, work.targets[field], work.origin);
        }
        model_launch job = launch_for(whole);
        job.tiles_x = plan.tiles[AXIS_X];
        const made_table *tiled = work.tables->tiled[work.steps];
        job.tile_points = static_cast<const tile_point *>(tiled[TILED_POINTS].copy);
        job.point_planes = static_cast<const point_plane *>(tiled[TILED_PLANES].copy);
        job.point_plane_count = pass->tiled.plane_count;
        job.parts = static_cast<const tile_part *>(tiled[TILED_PARTS].copy);
        const size_t parts =
            plan.has_points ? pass->tiled.parts.size() : plan.tiles[AXIS_X] * plan.tiles[AXIS_Y];
        const int chunks = chunk_count(plan, parts, range_length(work.planes),
                                       int(divide_up(pass->kernel->resident, self->sharers)));
        TRY(run_generated(job, 0, dim3(unsigned(parts), chunks),
                          dim3(plan.shape.lanes, plan.shape.thread_rows), plan.shared_bytes));
        return form.pointed && !plan.has_points ? run_points(whole) : YOKE_OK;
    }

    yoke_status run_direct(const model_sweep &sweep) const {
        model_launch job = launch_for(sweep);
        const int width = std::min(1 << bits_for(job.columns), job.rows > 1 ? 64 : DIRECT_THREADS);
        job.tiles_x = int(divide_up(job.columns, width));
        const uint64_t blocks =
            job.tiles_x * divide_up((job.end - job.begin) * job.rows, DIRECT_THREADS / width);
        return run_generated(job, sweep.stage, dim3(unsigned(blocks)), dim3(width, DIRECT_THREADS / width),
                             0);
    }

    yoke_status run_interpreter(const model_sweep &sweep) const {
        const model_form &form = *work.form;
        const model_stage &stage = form.stages[sweep.stage];
        const unsigned thread_bytes = form.slot_count * unsigned(dtype_size(form.dtype));
        const unsigned threads = std::min(INTERPRETER_BYTES / thread_bytes, 128U);
        const uint64_t cells =
            (sweep.high - sweep.low) * form.frame.extent[AXIS_Y] * form.frame.extent[AXIS_X];
        (form.dtype == YOKE_F32 ? interpret<float>
                                : interpret<double>)<<<unsigned(min_u64(divide_up(cells, threads), 1 << 20)),
                                                       threads, threads * thread_bytes, stream>>>(
            launch_for(sweep), {work.tables->code + stage.first, work.tables->rules, stage.end - stage.first,
                                form.frame, form.seed});
        return checked(self, "model", cudaGetLastError());
    }

    static yoke_status compute(void *context, const model_sweep *sweep) {
        const launcher &own = *static_cast<launcher *>(context);
        return own.pass ? own.run_direct(*sweep) : own.run_interpreter(*sweep);
    }

    static yoke_status visit(void *context, const model_sweep *sweep, range) {
        return static_cast<launcher *>(context)->run_points(*sweep);
    }

    static yoke_status copy(void *context, void *target, const void *source, size_t bytes) {
        const launcher &own = *static_cast<launcher *>(context);
        return checked(own.self, "model",
                       cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToDevice, own.stream));
    }
};

yoke_status launch_model(device *self, cudaStream_t stream, const model_arguments &work) {
    const auto *prepared = static_cast<const prepared_passes *>(work.tables->prepared);
    launcher own{self, stream, work, prepared ? &prepared->of_steps[work.steps] : nullptr};
    if (own.pass ? !own.pass->kernel || own.pass->kernel->resident == 0 : work.steps > 1)
        return DEVICE_FAIL(self, "model", "no kernel was prepared for a pass of %d steps", work.steps);
    if (own.pass && own.pass->plan)
        return own.run_streaming();
    const sweeper how = {&own, launcher::compute, launcher::visit, launcher::copy};
    const uint64_t planes = tile_planes(*work.form);
    for (uint64_t z = work.planes.begin; z < work.planes.end; z += planes)
        TRY(model_sweep_tile(&work, {z, min_u64(z + planes, work.planes.end)}, work.scratch, &how));
    return YOKE_OK;
}

} // namespace

const gpu_code model_on_gpu = gpu_code_of<launch_model, load_model>();
