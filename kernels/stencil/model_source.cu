#include "kernels/stencil/model_source.cuh"

#include <algorithm>
#include <utility>

namespace {

using std::string;
using std::to_string;

// clang-format off
const char shared_text[] =
#include "text/kernels/stencil/model/common.cuh"
#include "text/kernels/stencil/model/borders.cuh"
    ;
const char direct_text[] =
#include "text/kernels/stencil/model/direct.cuh"
    ;
const char streaming_text[] =
#include "text/kernels/stencil/fused/packs.cuh"
#include "text/kernels/stencil/model/tile.cuh"
#include "text/kernels/stencil/model/points.cuh"
#include "text/kernels/stencil/model/streaming.cuh"
    ;
// clang-format on

string text_of(const string &text) {
    return text;
}

string text_of(int number) {
    return to_string(number);
}

// Puts the items in the places of the pattern's dollar signs.
template <typename... Items>
string substitute(string pattern, const Items &...items) {
    size_t at = 0;
    for (const string &item : {text_of(items)...}) {
        at = pattern.find('$', at);
        pattern.replace(at, 1, item);
        at += item.size();
    }
    return pattern;
}

template <typename Number>
string list_sides(const Number (&sides)[AXES][ENDS]) {
    return substitute("$, $, $, $, $, $", sides[0][0], sides[0][1], sides[1][0], sides[1][1], sides[2][0],
                      sides[2][1]);
}

string define(std::initializer_list<std::pair<const char *, int>> constants) {
    string text;
    for (const auto &[name, value] : constants)
        text += substitute("constexpr int $ = $;\n", name, value);
    return text;
}

string name_of(model_op op) {
    return "operator_" + to_string(op);
}

string expression_of(const model_instruction &does, int &leaves) {
    if (does.op == OP_CONSTANT)
        return "real(__longlong_as_double(" + to_string(int64_t(bits_of_f64(does.value))) + "LL))";
    if (does.op == OP_NUMBER || does.op == OP_TIMED)
        return substitute(does.op == OP_NUMBER ? "numbers.of[$]" : "timed[$]", does.index);
    if (is_cell_leaf(does))
        return substitute("in[$]", leaves++);
    string call = name_of(does.op);
    for (int k = 0; k < 3 && does.operands[k] >= 0; k++)
        call += substitute(k ? ", r$" : "(r$", does.operands[k]);
    return call + ")";
}

// A function for each stage, from the leaves that differ between cells to what it stores, both in their
// order.
string stage_functions(const model_form &form) {
    string text;
#define WRITE_OPERATOR(name, operands, expression)                                                           \
    text += substitute("__forceinline__ real $(real a, real b = 0, real c = 0) { return $; }\n",             \
                       name_of(OP_##name), #expression);
    FOR_EACH_OPERATOR(WRITE_OPERATOR)
    for (int stage = 0; stage < form.stage_count; stage++) {
        text += substitute(
            "__forceinline__ void stage_$(const real *in, const model_numbers &numbers, const real *timed, "
            "real *out) {\n",
            stage);
        int leaves = 0;
        for_each_instruction(form, stage, [&](int number, const model_instruction &does) {
            text += does.op == OP_STORE
                        ? substitute("    out[$] = r$;\n", does.index, does.operands[0])
                        : substitute("    const real r$ = $;\n", number, expression_of(does, leaves));
        });
        text += "}\n";
    }
    return text;
}

string preamble(const model_form &form, int threads) {
    string modes;
    for (int side = 0; side < form.field_count * AXES * ENDS; side++)
        modes += substitute("$, ",
                            form.rules[side / (AXES * ENDS)].sides[side / ENDS % AXES][side % ENDS].boundary);
    return substitute("using real = $;\nconstexpr int SIDE_MODES[] = {$};\n",
                      form.dtype == YOKE_F32 ? "float" : "double", modes) +
           define({{"WRAP", YOKE_WRAP},
                   {"NEAREST", YOKE_NEAREST},
                   {"REFLECT", YOKE_REFLECT},
                   {"MIRROR", YOKE_MIRROR},
                   {"CONSTANT", YOKE_CONSTANT},
                   {"FIELDS", form.field_count},
                   {"NUMBERS", form.number_count},
                   {"TIMED", form.timed_count},
                   {"Z_WRAPS", form.frame.wraps},
                   {"IS_FLAT", form.frame.extent[AXIS_Y] == 1},
                   {"THREADS", threads}}) +
           shared_text + stage_functions(form);
}

string call_stage(int stage, const string &leaves, const string &timed) {
    return substitute("const real in[] = {$0}; real out[FIELDS]; stage_$(in, numbers, $, out); ", leaves,
                      stage, timed);
}

string direct_stage(const model_form &form, int stage) {
    string leaves;
    string stores;
    for_each_instruction(form, stage, [&](int, const model_instruction &does) {
        if (does.op == OP_READ)
            leaves += substitute("read<$, $, $, $, $>(), ", does.index, does.is_new, does.shift[AXIS_Z],
                                 does.shift[AXIS_Y], does.shift[AXIS_X]);
        else if (is_cell_leaf(does))
            leaves += does.op == OP_HELD ? substitute("held<$>(), ", list_sides(does.margins))
                                         : substitute("position($), ", does.index);
        else if (does.op == OP_STORE && form.copies[does.index] < 0)
            stores += substitute("store($, out[$]); ", does.index, does.index);
    });
    return substitute("if (stage == $) { $$} ", stage, call_stage(stage, leaves, "timed"), stores);
}

string streaming_leaf(const pipeline_task &task, int number, const model_instruction &does) {
    if (does.op == OP_HELD)
        return substitute("held<IS_CAREFUL, $>($, y, x)", list_sides(does.margins), task.lag);
    if (does.op == OP_POSITION)
        return substitute("position($, $, y, x)", does.index, task.lag);
    const auto read = task.read_of.find(number);
    return read == task.read_of.end()
               ? "0"
               : substitute("near$(y + $, x + $)", read->second, does.shift[AXIS_Y], does.shift[AXIS_X]);
}

string streaming_stage(const model_form &form, const pipeline_task &task) {
    string leaves;
    string results;
    for_each_instruction(form, task.index, [&](int number, const model_instruction &does) {
        if (is_cell_leaf(does))
            leaves += streaming_leaf(task, number, does) + ", ";
        if (task.result_of.count(number))
            results +=
                substitute("value$.kept[0].at[y][x] = out[$]; ", task.result_of.at(number), does.index);
    });
    return substitute("FOR_EACH_CELL { $$} ",
                      call_stage(task.index, leaves, substitute("memory.timed[$]", task.step)), results);
}

string streaming_task(const model_form &form, const model_pipeline &plan, const pipeline_task &task) {
    string text = "{ ";
    for (size_t i = 0; i < task.reads.size(); i++) {
        const pipeline_read &read = task.reads[i];
        text +=
            substitute("auto near$ = gather<IS_CAREFUL, $, $, $, $, $, $, $, $>(value$, $); ", int(i),
                       read.field, task.lag - plan.values[read.value].lag, read.dz,
                       read.reach[AXIS_Y][LOW_END], read.reach[AXIS_Y][HIGH_END], read.reach[AXIS_X][LOW_END],
                       read.reach[AXIS_X][HIGH_END], read.has_corners, read.value, task.lag);
    }
    for (const auto &[number, value] : task.result_of)
        text += substitute("value$.age(); ", value);
    text += task.kind == pipeline_task::STAGE ? streaming_stage(form, task)
                                              : "patch cells; FOR_EACH_CELL cells.at[y][x] = near0(y, x); ";
    if (task.kind == pipeline_task::POINTS)
        text += substitute("if (IS_CAREFUL) visit_points($, $, $, cells); value$.kept[0] = cells; ",
                           pointed_before(form, task.index), task.step, task.lag, task.result_of.at(0));
    if (task.kind == pipeline_task::STORE)
        text += substitute("store($, $, cells); ", task.index, task.lag);
    for (const auto &[number, value] : task.result_of)
        text += plan.values[value].slots ? substitute("share(value$); ", value) : "";
    return text + "} ";
}

string streaming_macros(const model_form &form, const model_pipeline &plan) {
    string histories;
    string requests;
    string receives;
    string turn;
    for (int i = 0; i < int(plan.values.size()); i++) {
        const pipeline_value &value = plan.values[i];
        histories += substitute("history<$, $, $> value$; ", value.kept, value.first_slot, value.slots, i);
        if (value.field >= 0 && value.readers > 0) {
            const distances &far = value.needed;
            histories += substitute("const unsigned packs$ = place.requests_near($, $, $, $); ", i,
                                    far[AXIS_Y][LOW_END], far[AXIS_Y][HIGH_END], far[AXIS_X][LOW_END],
                                    far[AXIS_X][HIGH_END]);
            requests += substitute("request<PART, PARTS>(value$, $, $, $, $, packs$); ", i, value.field,
                                   value.lag, far[AXIS_Z][LOW_END], far[AXIS_Z][HIGH_END], i);
            receives += substitute("receive<$>(value$, $, $); ", !value.kept || value.oldest_row >= 0, i,
                                   value.field, value.lag);
        }
    }
    int part = 0;
    for (const pipeline_task &task : plan.tasks) {
        if (part < plan.request_parts && task.step == part)
            turn += substitute("request_planes<$, $>(); ", part++, plan.request_parts);
        turn += std::exchange(receives, "") + streaming_task(form, plan, task);
    }
    return substitute("#define HISTORIES $\n#define REQUESTS $\n#define TURN $\n", histories, requests, turn);
}

string board_macros(const model_pipeline &plan) {
    string lags;
    string posts;
    int row = 0;
    for (const pipeline_task &task : plan.tasks)
        if (task.kind == pipeline_task::POINTS && plan.has_board) {
            lags += task.step == 0 ? substitute("$, ", int(point_lags(plan, task.index))) : "";
            posts += substitute("post($, value$.kept[0]); ", row++, task.result_of.at(0));
        }
    return substitute("#define POINT_LAGS $0\n#define POSTS $\n", lags, posts) +
           define(
               {{"HAS_BOARD", plan.has_board}, {"BOARD", plan.slots - row}, {"POINTED", row / plan.steps}});
}

} // namespace

kernel_source direct_source(const model_form &form) {
    string stages;
    for (int stage = 0; stage < form.stage_count; stage++)
        stages += direct_stage(form, stage);
    return {preamble(form, DIRECT_THREADS) + substitute("#define STAGES $\n", stages), direct_text,
            "model_kernel", DIRECT_THREADS, 0};
}

kernel_source streaming_source(const model_form &form, const model_pipeline &plan) {
    const model_tiling &shape = plan.shape;
    const string constants =
        define({{"STEPS", plan.steps},
                {"ROWS", shape.rows},
                {"COLUMNS", shape.columns},
                {"LANES", shape.lanes},
                {"THREAD_ROWS", shape.thread_rows},
                {"PACK", shape.pack},
                {"SHIFTS", plan.shifts},
                {"AHEAD", shape.ahead},
                {"UNROLL", shape.unroll},
                {"MIN_BLOCKS", shape.min_blocks},
                {"SLOTS_IN_ALL", plan.slots},
                {"LEAD_IN", plan.lead_in},
                {"LEAD_OUT", plan.lead_out},
                {"Z_REACH", std::max(plan.reach[AXIS_Z][LOW_END], plan.reach[AXIS_Z][HIGH_END])},
                {"Y_WRAPS", plan.wraps[AXIS_Y]},
                {"X_WRAPS", plan.wraps[AXIS_X]},
                {"Y_RIM", plan.rim[AXIS_Y][LOW_END]},
                {"X_RIM", plan.rim[AXIS_X][LOW_END]},
                {"Y_STRIDE", plan.stride[AXIS_Y]},
                {"X_STRIDE", plan.stride[AXIS_X]},
                {"HAS_POINTS", plan.has_points},
                {"POINT_ROOM", plan.point_room}});
    return {preamble(form, plan.threads()) + constants + board_macros(plan) + streaming_macros(form, plan),
            streaming_text, "model_kernel", plan.threads(), plan.shared_bytes};
}
