// What a compiled stencil kernel is told: the pattern and the tiling as macros, and the numbers as arguments.
#include "kernels/stencil/tiling.cuh"

namespace {

// clang-format off
const std::string common_text =
#include "text/kernels/stencil/fused/launch.cuh"
#include "text/kernels/stencil/fused/packs.cuh"
#include "text/kernels/stencil/fused/taps.cuh"
    ;
const std::string tiled_text = common_text +
#include "text/kernels/stencil/fused/tile.cuh"
    ;
const std::string texts[] = {
    common_text +
#include "text/kernels/stencil/fused/single.cuh"
    , tiled_text +
#include "text/kernels/stencil/fused/boxes.cuh"
#include "text/kernels/stencil/fused/planes.cuh"
#include "text/kernels/stencil/fused/sums.cuh"
#include "text/kernels/stencil/fused/traffic.cuh"
#include "text/kernels/stencil/fused/streaming.cuh"
    , tiled_text +
#include "text/kernels/stencil/fused/resident.cuh"
};
// clang-format on

std::string define(const std::string &name, int value) {
    return "#define " + name + " " + std::to_string(value) + "\n";
}

std::string define_pattern(const stencil_pattern &pattern, const oriented &view) {
    const stencil_frame &frame = view.frame;
    std::string text = pattern.dtype == YOKE_F32 ? "using real = float;\n" : "using real = double;\n";
    text += "#define FOR_EACH_TAP(DO)";
    for (int t = 0; t < frame.tap_count; t++) {
        text += " DO(" + std::to_string(t);
        for (const int axis : view.from)
            text += ", " + std::to_string(pattern.taps[t].shift[axis]);
        text += ")";
    }
    text += "\n" + define("TAP_COUNT", frame.tap_count) + define("HAS_CORNERS", view.has_corners) +
            define("HAS_FORCING", view.has_forcing);
    for (int axis = 0; axis < AXES; axis++) {
        const std::string name(1, "ZYX"[axis]);
        text += define(name + "_BEFORE", frame.before[axis]) + define(name + "_AFTER", frame.after[axis]) +
                define(name + "_LOW", frame.sides[axis][LOW_END].boundary) +
                define(name + "_HIGH", frame.sides[axis][HIGH_END].boundary) +
                define(name + "_HELD_LOW", frame.held[axis][LOW_END]) +
                define(name + "_HELD_HIGH", frame.held[axis][HIGH_END]);
    }
    return text + define("FIXED", YOKE_FIXED) + define("WRAP", YOKE_WRAP) + define("NEAREST", YOKE_NEAREST) +
           define("REFLECT", YOKE_REFLECT) + define("MIRROR", YOKE_MIRROR) +
           define("CONSTANT", YOKE_CONSTANT);
}

} // namespace

kernel_source fused_source(const stencil_pattern &pattern, const tiling &shape) {
    const oriented view(pattern, shape.kind);
    const int shared_bytes = shared_bytes_of(view, shape);
    // The resident kernel is told its steps as it starts, so one serves for passes of any length.
    const std::pair<const char *, int> constants[] = {
        {"METHOD", int(shape.kind)},
        {"STEPS", shape.kind == method::resident ? 0 : shape.steps},
        {"HAS_INNER_TILES", shape.border_cost > 1},
        {"READS_BOXES", shape.reads_boxes},
        {"TEAMS", shape.teams},
        {"ROWS", shape.rows},
        {"COLUMNS", shape.columns},
        {"LANES", shape.lanes},
        {"DOWN", shape.down},
        {"STAGES", shape.stages},
        {"MIN_BLOCKS", shape.min_blocks},
        {"FINISHES_ALONE", view.finishes_alone},
        {"SPLITS", splits(view, shape)},
        {"UNROLL", shape.unroll},
        {"PACK", global_pack(view, shape)},
        {"SHARED_PACK", shared_pack(view, shape)},
        {"SHARED_BYTES", shared_bytes}};
    std::string definitions = define_pattern(pattern, view);
    for (const auto &[name, value] : constants)
        definitions += define(name, value);
    return {definitions, texts[int(shape.kind)].c_str(), "fused_stencil", threads_of(shape), shared_bytes};
}

fused_numbers::fused_numbers(const stencil_pattern &pattern, const oriented &view) {
    constexpr int SIDES = AXES * ENDS;
    for (int i = 0; i < SIDES + pattern.frame.tap_count; i++) {
        const double number =
            i < SIDES ? view.frame.sides[i / ENDS][i % ENDS].cval : pattern.taps[i - SIDES].weight;
        if (pattern.dtype == YOKE_F32)
            f32[i] = float(number);
        else
            f64[i] = number;
    }
}
