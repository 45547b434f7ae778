#include "kernels/stencil/model_pipeline.cuh"

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace {

constexpr int MOST_CHUNKS = 65535;
constexpr int MOST_REGISTERS = 255;
constexpr int RESIDENT_THREADS = 256; // of a multiprocessor, at least
constexpr int LINE_BYTES = 64;
constexpr double BYTE_COST = 11; // instructions, in the time that a byte takes to or from memory
// More are read faster through the cache, unless steps are fused.
constexpr int MOST_STREAMED_FIELDS = 8;
// In the unrolled loop. More would take too long to compile, and overflow the instruction cache.
constexpr int MOST_UNROLLED = 3000;
constexpr int MOST_TIMED = 64;
constexpr int MOST_POINT_ROOM = 8192; // bytes of a block's shared memory
constexpr int BLOCK_RESERVE = 1024;   // which CUDA keeps for itself

void raise_to(int &value, int least) {
    value = std::max(value, least);
}

int cell_bytes(const model_form &form) {
    return int(dtype_size(form.dtype));
}

bool is_flat(const model_form &form) {
    return form.frame.extent[AXIS_Y] == 1;
}

bool is_unshifted_read(const model_instruction &does) {
    return does.op == OP_READ && !does.shift[AXIS_Z] && !does.shift[AXIS_Y] && !does.shift[AXIS_X];
}

void add_read(const model_form &form, pipeline_task &task, int number, const model_instruction &does,
              int value) {
    const auto is_same = [&](const pipeline_read &read) {
        return read.value == value && read.field == does.index && read.dz == does.shift[AXIS_Z];
    };
    const size_t found = std::find_if(task.reads.begin(), task.reads.end(), is_same) - task.reads.begin();
    if (found == task.reads.size()) {
        task.reads.push_back({value, does.index, does.shift[AXIS_Z]});
        task.reads[found].reach[AXIS_Z][LOW_END] = -does.shift[AXIS_Z];
        task.reads[found].reach[AXIS_Z][HIGH_END] = does.shift[AXIS_Z];
    }
    task.read_of[number] = int(found);
    pipeline_read &read = task.reads[found];
    read.has_corners |= does.shift[AXIS_Y] && does.shift[AXIS_X];
    for (int axis = 0; axis < AXES; axis++) {
        int low = does.shift[axis];
        int high = low;
        widen_by_folding(form.rules[does.index].sides[axis], does.shift[axis], &low, &high);
        raise_to(read.reach[axis][LOW_END], -low);
        raise_to(read.reach[axis][HIGH_END], high);
    }
}

int new_value(model_pipeline &plan) {
    plan.values.emplace_back();
    return int(plan.values.size()) - 1;
}

// A line that only copies a field, as `old' = u` does, gives a value a second name and computes nothing.
void add_stage(const model_form &form, model_pipeline &plan, int stage, int step, const int before[],
               int after[]) {
    pipeline_task task{pipeline_task::STAGE, stage, step};
    const model_instruction *code = form.code + form.stages[stage].first;
    const auto value_of = [&](const model_instruction &read) {
        return (read.is_new ? after : before)[read.index];
    };
    for_each_instruction(form, stage, [&](int number, const model_instruction &does) {
        if (does.op == OP_STORE && is_unshifted_read(code[does.operands[0]])) {
            after[does.index] = value_of(code[does.operands[0]]);
            return;
        }
        if (does.op == OP_STORE)
            after[does.index] = task.result_of[number] = new_value(plan);
        for (const int operand : does.operands)
            if (operand >= 0 && code[operand].op == OP_READ)
                add_read(form, task, operand, code[operand], value_of(code[operand]));
    });
    plan.tasks.push_back(task);
}

void list_tasks(const model_form &form, model_pipeline &plan) {
    int before[MODEL_FIELDS];
    int after[MODEL_FIELDS];
    for (int field = 0; field < form.field_count; field++) {
        after[field] = new_value(plan);
        plan.values.back().field = field;
    }
    for (int step = 0; step < plan.steps; step++) {
        std::copy_n(after, form.field_count, before);
        for (int stage = 0; stage < form.stage_count; stage++)
            add_stage(form, plan, stage, step, before, after);
        for (int field = 0; field < form.field_count; field++)
            if (plan.has_points && has_bit(form.pointed, field)) {
                plan.tasks.push_back({pipeline_task::POINTS, field, step, 0, {{after[field], field, 0}}});
                after[field] = plan.tasks.back().result_of[0] = new_value(plan);
            }
    }
    for (int field = 0; field < form.field_count; field++)
        if (has_bit(form.updated, field) && (plan.steps > 1 || form.copies[field] < 0))
            plan.tasks.push_back({pipeline_task::STORE, field, 0, 0, {{after[field], field, 0}}});
}

bool reads_other_rows(const pipeline_read &read) {
    return read.reach[AXIS_Y][LOW_END] > 0 || read.reach[AXIS_Y][HIGH_END] > 0;
}

// A task runs as early as its values allow, and a field is loaded as late as its readers do. Other rows see a
// computed plane only in the next turn, so that one barrier serves a whole turn.
void set_lags(model_pipeline &plan) {
    std::vector<int> latest(plan.values.size(), INT_MAX);
    for (pipeline_task &task : plan.tasks) {
        for (const pipeline_read &read : task.reads) {
            const pipeline_value &value = plan.values[read.value];
            raise_to(task.lag,
                     value.lag + read.reach[AXIS_Z][HIGH_END] + (value.field < 0 && reads_other_rows(read)));
        }
        for (const pipeline_read &read : task.reads)
            latest[read.value] = std::min(latest[read.value], task.lag - read.reach[AXIS_Z][HIGH_END]);
        for (const auto &[number, value] : task.result_of)
            plan.values[value].lag = task.lag;
        raise_to(plan.lead_out, task.lag);
    }
    for (size_t i = 0; i < plan.values.size(); i++)
        if (plan.values[i].field >= 0 && latest[i] != INT_MAX)
            plan.values[i].lag = latest[i];
}

void measure_needs(model_pipeline &plan) {
    for (auto task = plan.tasks.rbegin(); task != plan.tasks.rend(); ++task)
        for (const pipeline_read &read : task->reads) {
            pipeline_value &value = plan.values[read.value];
            const int oldest = task->lag - value.lag + read.reach[AXIS_Z][LOW_END];
            value.readers++;
            raise_to(value.oldest, oldest);
            raise_to(value.oldest_row, reads_other_rows(read) ? oldest : -1);
            for (int side = 0; side < AXES * ENDS; side++) {
                const int axis = side / ENDS, end = side % ENDS;
                int needed = 0;
                for (const auto &[number, result] : task->result_of)
                    raise_to(needed, plan.values[result].needed[axis][end]);
                raise_to(value.needed[axis][end], needed + read.reach[axis][end]);
                raise_to(plan.reach[axis][end], read.reach[axis][end]);
                raise_to(plan.rim[axis][end], value.needed[axis][end]);
            }
            raise_to(plan.lead_in, value.needed[AXIS_Z][LOW_END] - value.lag);
        }
}

// False if fields that are read along one axis disagree on whether it wraps.
bool find_wraps(const model_form &form, model_pipeline &plan) {
    bool is_bounded[AXES] = {};
    for (const model_instruction *does = form.code; does < form.code + form.length; does++)
        for (int axis = 0; axis < AXES && does->op == OP_READ; axis++)
            if (does->shift[axis])
                (form.rules[does->index].sides[axis][LOW_END].boundary == YOKE_WRAP ? plan.wraps
                                                                                    : is_bounded)[axis] =
                    true;
    for (int axis = 0; axis < AXES; axis++)
        if (plan.wraps[axis] && is_bounded[axis])
            return false;
    return true;
}

// Instructions for one step of a cell, roughly.
int operations_of(const model_form &form) {
    int count = 0;
    for (int stage = 0; stage < form.stage_count; stage++)
        for_each_instruction(form, stage, [&](int, const model_instruction &does) {
            count += does.op == OP_DIVIDE || does.op == OP_SQRT
                         ? 10
                         : does.op < OP_CONSTANT && does.op != OP_NEGATE && does.op != OP_ABS;
        });
    return std::max(count, 1);
}

// A field that many steps read, such as a coefficient, stays in shared memory where it arrived.
void place_values(const model_form &form, model_pipeline &plan) {
    for (pipeline_value &value : plan.values) {
        const bool is_loaded = value.field >= 0;
        value.kept = !is_loaded || (plan.shifts && value.oldest == 0) ||
                             (value.readers > 1 && (has_bit(form.updated, value.field) || value.oldest < 3))
                         ? value.oldest + 1
                         : 0;
        value.slots = !is_loaded       ? value.oldest_row + 1
                      : !value.readers ? 0
                                       : (value.kept ? std::max(value.oldest_row, 0) : value.oldest) + 1 +
                                             plan.shape.ahead;
        if (is_flat(form) && value.slots > 0)
            value.slots = 1 << bits_for(value.slots);
        value.first_slot = plan.slots;
        plan.slots += value.slots;
    }
}

// Whether a thread reads other rows of a plane in the turn in which it arrives.
bool shares_fresh_rows(const model_pipeline &plan) {
    for (const pipeline_task &task : plan.tasks)
        for (const pipeline_read &read : task.reads)
            if (reads_other_rows(read) &&
                task.lag - read.reach[AXIS_Z][HIGH_END] == plan.values[read.value].lag)
                return true;
    return false;
}

bool cover_axis(const model_form &form, model_pipeline &plan, int axis, int size, int unit) {
    const int64_t extent = form.frame.extent[axis];
    for (int &rim : plan.rim[axis])
        rim = int(round_up(rim, unit));
    const int stride = plan.stride[axis] = size - plan.rim[axis][LOW_END] - plan.rim[axis][HIGH_END];
    if (stride <= 0 || extent < size)
        return false;
    plan.tiles[axis] =
        int(plan.wraps[axis] ? divide_up(extent, stride) : 1 + divide_up(extent - size, stride));
    return true;
}

// Tiles that meet within a line of memory both move it, so they meet at the best border that costs no tile.
// Gives that border's unit in cells, or 0 if the tile does not suit the array.
int cover_plane(const model_form &form, model_pipeline &plan) {
    const model_tiling shape = plan.shape;
    const int width = shape.lanes * shape.columns;
    if (std::max(plan.reach[AXIS_X][LOW_END], plan.reach[AXIS_X][HIGH_END]) > shape.columns ||
        !cover_axis(form, plan, AXIS_X, width, shape.pack) ||
        !cover_axis(form, plan, AXIS_Y, shape.thread_rows * shape.rows, 1))
        return 0;
    int unit = shape.pack;
    for (; unit * cell_bytes(form) < LINE_BYTES && form.frame.extent[AXIS_X] % (2 * unit) == 0; unit *= 2) {
        model_pipeline aligned = plan;
        if (!cover_axis(form, aligned, AXIS_X, width, 2 * unit) || aligned.tiles[AXIS_X] > plan.tiles[AXIS_X])
            break;
        plan = aligned;
    }
    return unit;
}

struct pass_counts {
    int loaded = 0, stored = 0; // fields
    int kept = 0, longest = 1;  // planes in registers between turns, and the most of one value

    explicit pass_counts(const model_pipeline &plan) {
        for (const pipeline_value &value : plan.values) {
            loaded += value.field >= 0 && value.readers > 0;
            kept += std::max(value.kept - 1, 0);
            raise_to(longest, value.kept);
        }
        for (const pipeline_task &task : plan.tasks)
            stored += task.kind == pipeline_task::STORE;
    }

    int registers(const model_form &form, const model_tiling &shape) const {
        return (kept + 2 * stored + 2) * shape.rows * shape.columns * cell_bytes(form) / 4 + 30;
    }
};

// Narrow packs pass through the L1 cache, which a 3-D tile's requests overflow. With two planes ahead, a turn
// can spread them out.
bool crowds_cache(const model_form &form, const model_tiling &shape) {
    return !is_flat(form) && shape.pack * cell_bytes(form) < 16;
}

// In the time of one instruction. The figures were fitted on an H100.
double estimate_cost(const model_form &form, const model_pipeline &plan, const pass_counts &counts,
                     int unit) {
    const model_tiling &shape = plan.shape;
    const int bytes = cell_bytes(form);
    const double overlap = double(plan.tiles[AXIS_X]) * plan.tiles[AXIS_Y] * plan.threads() * shape.rows *
                           shape.columns / double(form.frame.extent[AXIS_Y] * form.frame.extent[AXIS_X]);
    const double neighbours = (is_flat(form) ? 12.0 : 16 + 48.0 / shape.rows) / shape.columns;
    const double renaming = shape.unroll < counts.longest ? double(counts.kept) / plan.steps : 0;
    const double accesses = 8.0 * (counts.loaded + counts.stored) / shape.pack / plan.steps;
    const double crowding = plan.shifts                           ? 1.7
                            : !is_flat(form)                      ? 1.45
                            : counts.registers(form, shape) > 190 ? 1.3
                                                                  : 1.1;
    const double computing =
        overlap * crowding * (operations_of(form) * bytes / 4 + neighbours + renaming + accesses);
    const int aligned_bytes = plan.shifts ? LINE_BYTES / 2 : unit * bytes;
    const double seams = 1 + (LINE_BYTES - aligned_bytes) / double(plan.stride[AXIS_X] * bytes);
    const double moving =
        BYTE_COST * bytes *
        (counts.loaded * (0.8 + 0.2 * overlap * (plan.steps > 1 ? overlap : 1)) + counts.stored) /
        plan.steps * seams * (shape.ahead > 1 ? 1 : 1.05);
    const double stalls = crowds_cache(form, shape) && shape.ahead == 1 ? 1.15 : 1;
    return stalls * (std::max(computing, moving) + 0.2 * std::min(computing, moving));
}

// Gives the plan its tile and its cost, or returns false if it does not fit.
bool fit(const model_form &form, model_pipeline &plan, model_tiling shape, const gpu &card) {
    const int bytes = cell_bytes(form);
    for (shape.pack = std::min(16 / bytes, shape.columns); form.frame.extent[AXIS_X] % shape.pack != 0;)
        shape.pack /= 2;
    plan.shape = shape;
    const int unit = cover_plane(form, plan);
    if (unit == 0)
        return false;
    // Fused steps hide narrow requests behind their arithmetic, and have no time for shifting.
    plan.shifts = plan.steps == 1 && !is_flat(form) && shape.pack < shape.columns &&
                  shape.columns * bytes == 16 && !plan.wraps[AXIS_X] && !shares_fresh_rows(plan);
    place_values(form, plan);
    const int cells = shape.rows * shape.columns;
    plan.slots += plan.has_board ? plan.steps * __builtin_popcountll(form.pointed) : 0;
    raise_to(plan.slots, 1);
    const int sorting = shape.pack < shape.columns ? plan.threads() * shape.columns : 1;
    const int slot_cells = (plan.threads() + plan.shifts * shape.thread_rows) * cells;
    plan.shared_bytes = int(
        round_up((plan.slots * slot_cells + sorting + plan.steps * (form.timed_count + 1)) * bytes + 16, 16));
    const pass_counts counts(plan);
    const int body = plan.steps * cells * operations_of(form);
    // In 3-D, unrolling gains nothing for its compiling.
    const bool unrolls = is_flat(form) && counts.longest <= 4 && counts.longest * body <= MOST_UNROLLED;
    plan.shape.unroll = unrolls ? counts.longest : 1;
    // A register that spills costs far more than a warp that is missing.
    plan.shape.min_blocks = (counts.registers(form, shape) > 100 ? 1 : 2) * RESIDENT_THREADS / plan.threads();
    const int spare = card.shared_bytes / plan.shape.min_blocks - plan.shared_bytes - BLOCK_RESERVE;
    plan.point_room = plan.has_points ? std::clamp(spare, 0, MOST_POINT_ROOM) / 16 * 16 : 0;
    plan.shared_bytes += plan.point_room;
    plan.request_parts = crowds_cache(form, shape) && shape.ahead > 1 ? plan.steps : 1;
    plan.cost = estimate_cost(form, plan, counts, unit);
    return counts.registers(form, shape) <= MOST_REGISTERS && body <= MOST_UNROLLED &&
           RESIDENT_THREADS / plan.threads() * plan.shared_bytes <= card.shared_bytes;
}

std::vector<model_tiling> candidate_tilings(const model_form &form) {
    if (is_flat(form))
        return {{1, 4, 32, 1, 3}, {1, 2, 32, 1, 3}, {1, 1, 32, 1, 3}};
    std::vector<model_tiling> found;
    for (const int ahead : {2, 1})
        for (const int rows : {4, 3, 2, 1})
            for (const int columns : {4, 2})
                for (const int lanes : {16, 32, 8})
                    found.push_back({rows, columns, lanes, RESIDENT_THREADS / lanes, ahead});
    return found;
}

} // namespace

bool suits_generated_kernels(const model_form &form) {
    const int64_t *extent = form.frame.extent;
    bool suits = extent[AXIS_Y] * extent[AXIS_X] <= INT_MAX / 4 && extent[AXIS_Z] > form.before + form.after;
    for (const model_instruction *does = form.code; does < form.code + form.length; does++)
        for (int axis = 0; axis < AXES; axis++)
            suits &= std::abs(does->shift[axis]) < extent[axis];
    return suits;
}

unsigned point_lags(const model_pipeline &plan, int field) {
    unsigned lags = 0;
    for (const pipeline_task &task : plan.tasks)
        if (task.kind == pipeline_task::POINTS && task.index == field)
            lags |= 1U << task.lag;
    return lags;
}

std::optional<model_pipeline> plan_pipeline(const model_form &form, int steps, const gpu &card) {
    model_pipeline flow{steps, form.pointed && steps > 1};
    const int64_t *extent = form.frame.extent;
    if ((steps == 1 && form.field_count > MOST_STREAMED_FIELDS) || !find_wraps(form, flow) ||
        form.timed_count > MOST_TIMED || extent[AXIS_Z] > INT_MAX / 2 || extent[AXIS_X] > 1 << 24 ||
        extent[AXIS_Y] > 1 << 24 || form_plane_bytes(&form) > INT_MAX ||
        (flow.wraps[AXIS_Z] && extent[AXIS_Z] < steps * std::max(form.before, form.after)))
        return {};
    list_tasks(form, flow);
    set_lags(flow);
    measure_needs(flow);
    if (flow.has_points && flow.lead_out > 28)
        return {};
    flow.has_board = flow.has_points && is_flat(form) && !form.has_twin_sources;
    for (int field = 0; field < form.field_count && flow.has_board; field++)
        flow.has_board =
            !has_bit(form.pointed, field) || __builtin_popcount(point_lags(flow, field)) == steps;
    std::optional<model_pipeline> best;
    for (const model_tiling &shape : candidate_tilings(form)) {
        model_pipeline plan = flow;
        if (fit(form, plan, shape, card) && (!best || plan.cost < best->cost))
            best = plan;
    }
    return best;
}

int best_depth(const model_form &form, int most, const gpu &card) {
    int best = 1;
    double least_cost =
        1.2 * BYTE_COST * cell_bytes(form) * (form.field_count + __builtin_popcountll(form.updated));
    for (int steps = 1; steps <= std::min<int>(most, MOST_MODEL_STEPS); steps++) {
        const std::optional<model_pipeline> plan = plan_pipeline(form, steps, card);
        if (!plan && steps > 1)
            break;
        if (plan && (steps == 1 || plan->cost < 0.99 * least_cost)) {
            best = steps;
            least_cost = plan->cost;
        }
    }
    return best;
}

// Every chunk pays for filling its pipeline, and the last wave of blocks leaves part of the GPU idle, so
// there is a best number of chunks.
int chunk_count(const model_pipeline &plan, uint64_t tiles, uint64_t planes, int resident) {
    const uint64_t filling = plan.lead_in + plan.lead_out + plan.shape.unroll + 1;
    uint64_t least_time = UINT64_MAX;
    uint64_t best = 0;
    for (uint64_t waves = 1; waves <= 64; waves++) {
        const uint64_t share =
            divide_up(planes, std::clamp<uint64_t>(waves * resident / tiles, 1, MOST_CHUNKS));
        const uint64_t time =
            (4 * divide_up(divide_up(planes, share) * tiles, resident) + (plan.threads() > 32)) *
            (share + filling);
        if (time < least_time) {
            least_time = time;
            best = share;
        }
    }
    return int(divide_up(planes, best));
}
