#include "stencil_tiling.cuh"

#include <algorithm>
#include <cstdio>  // TUNING
#include <cstdlib> // TUNING

namespace {

constexpr int LANES = 32;
constexpr int SECTOR_BYTES = 32;
constexpr int SUM_REGISTERS = 160; // of a thread's 255
// Multiply-adds in the unrolled loop. More would take too long to compile, and are not bound by memory.
constexpr int MOST_OPERATIONS = 2100;
constexpr int ARGUMENT_BYTES = 4096 - sizeof(fused_launch);
constexpr int MOST_CHUNKS = 65535 - FUSED_END_CHUNKS;

int span(const stencil_pattern &pattern, int axis) {
    return pattern.frame.before[axis] + pattern.frame.after[axis];
}

int reach(const stencil_pattern &pattern, int axis) {
    return std::max(pattern.frame.before[axis], pattern.frame.after[axis]);
}

int cell_bytes(const stencil_pattern &pattern) {
    return int(dtype_size(pattern.dtype));
}

bool is_flat(const stencil_pattern &pattern) {
    return span(pattern, AXIS_Y) == 0;
}

int x_rim(const tiling &shape, int reach) {
    return int(round_up(shape.steps * reach, shape.pack));
}

// In whole sectors, so that no two tiles write parts of one.
int x_stride(const stencil_pattern &pattern, const tiling &shape) {
    const int sector = SECTOR_BYTES / cell_bytes(pattern);
    const int rims = x_rim(shape, pattern.frame.before[AXIS_X]) + x_rim(shape, pattern.frame.after[AXIS_X]);
    return (LANES * shape.columns - rims) / sector * sector;
}

int y_stride(const stencil_pattern &pattern, const tiling &shape) {
    return shape.warps * shape.rows - shape.steps * span(pattern, AXIS_Y);
}

// A tile on the border has no stale rim there, so the last one can store that much more.
int tiles_over(const stencil_pattern &pattern, int axis, int steps, int size, int stride) {
    const int64_t extent = pattern.frame.extent[axis];
    if (pattern.frame.boundary == YOKE_WRAP)
        return int(divide_up(extent, stride));
    return extent == size ? 1 : int(divide_up(extent - steps * pattern.frame.after[axis], stride));
}

bool is_workable(const stencil_pattern &pattern, const tiling &shape, int shared_bytes) {
    const int cells = shape.rows * shape.columns;
    const int sum_registers = shape.steps * span(pattern, AXIS_Z) * cells * cell_bytes(pattern) / 4;
    const int tile_columns = LANES * shape.columns;
    const int tile_rows = shape.warps * shape.rows;
    return tile_columns <= pattern.frame.extent[AXIS_X] && tile_rows <= pattern.frame.extent[AXIS_Y] &&
           4 * x_stride(pattern, shape) >= 3 * tile_columns && 4 * y_stride(pattern, shape) >= 3 * tile_rows &&
           sum_registers <= SUM_REGISTERS && shape.steps * pattern.frame.tap_count * cells <= MOST_OPERATIONS &&
           shape.shared_bytes <= shared_bytes;
}

} // namespace

tiling tiling_for(const stencil_pattern &pattern, int steps, int shared_bytes) {
    const int64_t *extent = pattern.frame.extent;
    const int bytes = cell_bytes(pattern);
    tiling shape = is_flat(pattern) ? tiling{steps, 1, 32 / bytes, 1, 0, 8, 4, 0} : tiling{steps, 4, 16 / bytes, 8, 0, 1, 4, 0};
    int k;                                                                                                             // TUNING
    if (const char *t = getenv("YOKE_TUNE"))                                                                           // TUNING
        sscanf(t, "%d,%d,%d,%d,%d,%d", &k, &shape.rows, &shape.columns, &shape.warps, &shape.min_blocks, &shape.stages); // TUNING
    // A tile lies within the array, and a patch is as wide as the taps reach.
    while (shape.columns > 1 && LANES * shape.columns > extent[AXIS_X])
        shape.columns /= 2;
    while (shape.columns < reach(pattern, AXIS_X))
        shape.columns *= 2;
    shape.warps = int(std::clamp<int64_t>(extent[AXIS_Y] / shape.rows, 1, shape.warps));
    shape.pack = std::min(16 / bytes, shape.columns);
    while (extent[AXIS_X] % shape.pack != 0)
        shape.pack /= 2;
    for (shape.stages *= 2; shape.stages > 2 && (shape.shared_bytes == 0 || shape.shared_bytes > shared_bytes);) {
        shape.stages /= 2;
        const int forcing_stages = pattern.has_forcing ? shape.stages + steps * pattern.frame.after[AXIS_Z] : 0;
        const int rows = shape.warps * ((shape.stages + forcing_stages) * shape.rows + 2 * span(pattern, AXIS_Y));
        shape.shared_bytes = rows * LANES * shape.columns * bytes;
    }
    return shape;
}

int deepest_fusion(const stencil_pattern &pattern, int shared_bytes) {
    const stencil_frame &frame = pattern.frame;
    if (plane_cells(&frame) > INT32_MAX / 4 || frame.extent[AXIS_Z] <= reach(pattern, AXIS_Z) ||
        frame.tap_count * cell_bytes(pattern) > ARGUMENT_BYTES)
        return 0;
    if (const char *t = getenv("YOKE_TUNE")) // TUNING
        return atoi(t);                      // TUNING
    int steps = is_flat(pattern) ? 16 : 4;
    while (steps > 0 && !is_workable(pattern, tiling_for(pattern, steps, shared_bytes), shared_bytes))
        steps--;
    return steps;
}

std::string fused_definitions(const stencil_pattern &pattern, const tiling &shape) {
    using std::to_string;
    const stencil_frame &frame = pattern.frame;
    std::string text = pattern.dtype == YOKE_F32 ? "using real = float;\n" : "using real = double;\n";
    text += "#define FOR_EACH_TAP(DO)";
    bool has_corners = false;
    for (int t = 0; t < frame.tap_count; t++) {
        const int *shift = pattern.taps[t].shift;
        text += " DO(" + to_string(t) + ", " + to_string(shift[AXIS_Z]) + ", " + to_string(shift[AXIS_Y]) + ", " + to_string(shift[AXIS_X]) + ")";
        has_corners |= shift[AXIS_Y] != 0 && shift[AXIS_X] != 0;
    }
    const std::pair<const char *, int> constants[] = {
        {"Z_BEFORE", frame.before[AXIS_Z]}, {"Z_AFTER", frame.after[AXIS_Z]},
        {"Y_BEFORE", frame.before[AXIS_Y]}, {"Y_AFTER", frame.after[AXIS_Y]},
        {"X_BEFORE", frame.before[AXIS_X]}, {"X_AFTER", frame.after[AXIS_X]},
        {"TAP_COUNT", frame.tap_count}, {"HAS_CORNERS", has_corners},
        {"HAS_FORCING", pattern.has_forcing}, {"BOUNDARY", frame.boundary},
        {"FIXED", YOKE_FIXED}, {"WRAP", YOKE_WRAP}, {"REFLECT", YOKE_REFLECT}, {"MIRROR", YOKE_MIRROR}, {"CONSTANT", YOKE_CONSTANT},
        {"STEPS", shape.steps}, {"ROWS", shape.rows}, {"COLUMNS", shape.columns}, {"WARPS", shape.warps},
        {"PACK", shape.pack}, {"MIN_BLOCKS", shape.min_blocks}, {"STAGES", shape.stages},
        {"X_RIM", x_rim(shape, frame.before[AXIS_X])}, {"X_STRIDE", x_stride(pattern, shape)}, {"Y_STRIDE", y_stride(pattern, shape)}};
    for (const auto &[name, value] : constants)
        text += std::string("\n#define ") + name + " " + to_string(value);
    return text + "\n";
}

fused_launch lay_out(const stencil_pattern &pattern, const tiling &shape, range planes, int resident) {
    const stencil_frame &frame = pattern.frame;
    fused_launch launch{};
    launch.planes = frame.extent[AXIS_Z];
    launch.rows = int(frame.extent[AXIS_Y]);
    launch.columns = int(frame.extent[AXIS_X]);
    launch.cval = frame.cval;
    launch.tiles_x = tiles_over(pattern, AXIS_X, shape.steps, LANES * shape.columns, x_stride(pattern, shape));
    launch.tiles_y = tiles_over(pattern, AXIS_Y, shape.steps, shape.warps * shape.rows, y_stride(pattern, shape));
    launch.inner_begin = launch.begin = int64_t(planes.begin);
    launch.inner_end = launch.end = int64_t(planes.end);
    if (has_border(&frame, AXIS_Z)) {
        launch.inner_begin = std::clamp<long long>(shape.steps * frame.before[AXIS_Z], launch.begin, launch.end);
        launch.inner_end = std::clamp<long long>(launch.planes - shape.steps * frame.after[AXIS_Z], launch.inner_begin, launch.end);
    }

    // Every chunk pays for filling its pipeline, and the last wave of blocks leaves part of the GPU
    // idle, so there is a best number of chunks.
    const uint64_t inner = std::max<long long>(launch.inner_end - launch.inner_begin, 1);
    const uint64_t tiles = uint64_t(launch.tiles_x) * launch.tiles_y;
    const uint64_t fill = shape.steps * span(pattern, AXIS_Z) + 2;
    uint64_t least_time = UINT64_MAX;
    uint64_t first_wave = 1, last_wave = 64;
    if (const char *t = getenv("YOKE_WAVES")) // TUNING
        first_wave = last_wave = atoi(t);     // TUNING
    for (uint64_t waves = first_wave; waves <= last_wave; waves++) {
        const uint64_t chunks = std::clamp<uint64_t>(waves * resident / tiles, 1, MOST_CHUNKS);
        const uint64_t share = divide_up(inner, chunks);
        const uint64_t time = (4 * divide_up(chunks * tiles, resident) + 1) * (share + fill);
        if (time < least_time) {
            least_time = time;
            launch.chunk_planes = int(share);
        }
    }
    if (const char *t = getenv("YOKE_WAVES")) if (t[0]=='0') launch.chunk_planes = atoi(t); // TUNING
    launch.band_tiles = int(tiles);
    if (const char *t = getenv("YOKE_WAVES")) if (strchr(t,44)) launch.band_tiles = launch.tiles_x * atoi(strchr(t,44)+1); // TUNING
    return launch;
}
