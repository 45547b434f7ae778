#include "stencil_tiling.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>

namespace {

constexpr int LANES = 32;
constexpr int SUM_REGISTERS = 192;   // of a thread's 255
constexpr int ARGUMENT_BYTES = 3968; // what a launch can carry besides fused_launch
constexpr int MOST_CHUNKS = 65535;

int span(const stencil_pattern &pattern, int axis) {
    return pattern.frame.before[axis] + pattern.frame.after[axis];
}

int cell_bytes(const stencil_pattern &pattern) {
    return int(dtype_size(pattern.dtype));
}

bool is_flat(const stencil_pattern &pattern) {
    return span(pattern, AXIS_Y) == 0;
}

int rim_before(const stencil_pattern &pattern, const tiling &shape) {
    return int(round_up(shape.steps * pattern.frame.before[AXIS_X], shape.pack));
}

int rim_after(const stencil_pattern &pattern, const tiling &shape) {
    return int(round_up(shape.steps * pattern.frame.after[AXIS_X], shape.pack));
}

int tiles_over(int64_t extent, int tile, int rims) {
    return int(divide_up(std::max<int64_t>(extent - rims, 1), tile - rims));
}

} // namespace

tiling tiling_for(const stencil_pattern &pattern, int steps) {
    tiling shape{};
    shape.steps = steps;
    shape.pack = 16 / cell_bytes(pattern);
    while (pattern.frame.extent[AXIS_X] % shape.pack != 0)
        shape.pack /= 2;
    if (is_flat(pattern)) {
        shape.rows = shape.warps = 1;
        shape.columns = (steps > 2 ? 32 : 16) / cell_bytes(pattern);
        shape.min_blocks = 8;
        shape.lookahead = 4;
    } else {
        shape.rows = 4;
        shape.warps = 8;
        shape.columns = 16 / cell_bytes(pattern);
        shape.min_blocks = 1;
        shape.lookahead = 2;
    }
    int k;
    if (const char *t = getenv("YOKE_TUNE")) // TUNING
        sscanf(t, "%d,%d,%d,%d,%d,%d", &k, &shape.rows, &shape.columns, &shape.warps, &shape.min_blocks,
               &shape.lookahead); // TUNING
    return shape;
}

int deepest_fusion(const stencil_pattern &pattern) {
    const stencil_frame &frame = pattern.frame;
    // A narrow array would leave most lanes of a tile idle.
    if (frame.extent[AXIS_X] < 16 || plane_cells(&frame) > INT32_MAX / 2 ||
        pattern.tap_count * cell_bytes(pattern) > ARGUMENT_BYTES)
        return 0;
    if (const char *t = getenv("YOKE_TUNE"))
        return atoi(t); // TUNING
    const int deepest = is_flat(pattern) ? 12 : 4;
    for (int steps = deepest; steps > 0; steps--) {
        const tiling shape = tiling_for(pattern, steps);
        const int sum_registers =
            steps * span(pattern, AXIS_Z) * shape.rows * shape.columns * cell_bytes(pattern) / 4;
        const bool rims_fit =
            4 * (rim_before(pattern, shape) + rim_after(pattern, shape)) <= LANES * shape.columns &&
            4 * steps * span(pattern, AXIS_Y) <= shape.rows * shape.warps;
        if (sum_registers <= SUM_REGISTERS && rims_fit)
            return steps;
    }
    return 0;
}

std::string fused_definitions(const stencil_pattern &pattern, const tiling &shape) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    const auto define = [&](const std::string &name, int value) {
        text << "#define " << name << ' ' << value << '\n';
    };
    text << "using real = " << (pattern.dtype == YOKE_F32 ? "float" : "double")
         << ";\n#define FOR_EACH_TAP(DO)";
    bool has_corners = false;
    for (int t = 0; t < pattern.tap_count; t++) {
        const int *shift = pattern.taps[t].shift;
        text << " DO(" << t << ", " << shift[AXIS_Z] << ", " << shift[AXIS_Y] << ", " << shift[AXIS_X] << ')';
        has_corners |= shift[AXIS_Y] != 0 && shift[AXIS_X] != 0;
    }
    text << '\n';
    for (int axis = 0; axis < AXES; axis++) {
        define("ZYX"[axis] + std::string("_BEFORE"), pattern.frame.before[axis]);
        define("ZYX"[axis] + std::string("_AFTER"), pattern.frame.after[axis]);
    }
    define("TAP_COUNT", pattern.tap_count);
    define("HAS_CORNERS", has_corners);
    define("X_RIM_BEFORE", rim_before(pattern, shape));
    define("X_RIM_AFTER", rim_after(pattern, shape));
    define("STEPS", shape.steps);
    define("ROWS", shape.rows);
    define("COLUMNS", shape.columns);
    define("WARPS", shape.warps);
    define("PACK", shape.pack);
    define("MIN_BLOCKS", shape.min_blocks);
    define("LOOKAHEAD", shape.lookahead);
    return text.str();
}

// Every chunk pays for filling its pipeline, and a last wave of blocks that is not full wastes the rest
// of the GPU, so the number of chunks is the one whose waves take the least time.
void lay_out(fused_launch &launch, const stencil_pattern &pattern, const tiling &shape, int resident) {
    const stencil_frame &frame = pattern.frame;
    launch.planes = frame.extent[AXIS_Z];
    launch.rows = int(frame.extent[AXIS_Y]);
    launch.columns = int(frame.extent[AXIS_X]);
    launch.tiles_x = tiles_over(launch.columns, LANES * shape.columns,
                                rim_before(pattern, shape) + rim_after(pattern, shape));
    launch.tiles_y = tiles_over(launch.rows, shape.warps * shape.rows, shape.steps * span(pattern, AXIS_Y));
    launch.inner_chunks = is_flat(pattern) && launch.tiles_x > 2 ? 2 : 1;

    const uint64_t planes = launch.end - launch.begin;
    const uint64_t outer_tiles = launch.inner_chunks > 1 ? 2 : 0;
    const uint64_t blocks_per_chunk = (launch.tiles_x + outer_tiles) * uint64_t(launch.tiles_y);
    const uint64_t fill = shape.steps * span(pattern, AXIS_Z) + 2;
    uint64_t least_time = UINT64_MAX;
    uint64_t first_wave = 1, last_wave = 32;
    if (const char *t = getenv("YOKE_WAVES"))
        first_wave = last_wave = atoi(t); // TUNING
    for (uint64_t waves = first_wave; waves <= last_wave; waves++) {
        const uint64_t chunks = std::clamp<uint64_t>(waves * resident / blocks_per_chunk, 1, MOST_CHUNKS / 2);
        const uint64_t share = divide_up(planes, chunks * launch.inner_chunks);
        const uint64_t time =
            divide_up(chunks * blocks_per_chunk, resident) * (share * launch.inner_chunks + fill);
        if (time < least_time) {
            least_time = time;
            launch.chunk_planes = int(share);
        }
    }
}
