#include "kernels/stencil/tiling.cuh"

#include <algorithm>

namespace {

constexpr int LANES = 32;
constexpr int SECTOR_BYTES = 32;
constexpr int SUM_REGISTERS = 160; // of a thread's 255
// Multiply-adds in the unrolled loop. More would take too long to compile, and are not bound by memory.
constexpr int MOST_OPERATIONS = 1600;
constexpr int MOST_TAPS = 128;
constexpr int MOST_CHUNKS = 65535 - FUSED_END_CHUNKS;

const char fused_text[] =
// clang-format off
#include "text/kernels/stencil/fused/launch.cuh"
#include "text/kernels/stencil/fused/patch.cuh"
#include "text/kernels/stencil/fused/taps.cuh"
#include "text/kernels/stencil/fused/single.cuh"
#include "text/kernels/stencil/fused/several.cuh"
    ;
// clang-format on

int width_of(const stencil_pattern &pattern, int axis) {
    return pattern.frame.before[axis] + pattern.frame.after[axis];
}

int reach(const stencil_pattern &pattern, int axis) {
    return std::max(pattern.frame.before[axis], pattern.frame.after[axis]);
}

int cell_bytes(const stencil_pattern &pattern) {
    return int(dtype_size(pattern.dtype));
}

bool is_flat(const stencil_pattern &pattern) {
    return width_of(pattern, AXIS_Y) == 0;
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
    return shape.warps * shape.rows - shape.steps * width_of(pattern, AXIS_Y);
}

// A tile on the border has no stale rim there, so the last one can store that much more.
int tiles_over(const stencil_pattern &pattern, int axis, int steps, int size, int stride) {
    const int64_t extent = pattern.frame.extent[axis];
    if (pattern.frame.boundary == YOKE_WRAP)
        return int(divide_up(extent, stride));
    return extent == size ? 1 : int(divide_up(extent - steps * pattern.frame.after[axis], stride));
}

int shared_bytes_of(const stencil_pattern &pattern, const tiling &shape) {
    const int forcing_stages =
        pattern.has_forcing ? shape.stages + shape.steps * pattern.frame.after[AXIS_Z] : 0;
    const int rows = (shape.stages + forcing_stages) * shape.rows + 2 * width_of(pattern, AXIS_Y);
    return shape.warps * rows * LANES * shape.columns * cell_bytes(pattern);
}

bool is_workable(const stencil_pattern &pattern, const tiling &shape, int shared_bytes) {
    const int cells = shape.rows * shape.columns;
    const int sum_registers = shape.steps * width_of(pattern, AXIS_Z) * cells * cell_bytes(pattern) / 4;
    const int tile_columns = LANES * shape.columns;
    const int tile_rows = shape.warps * shape.rows;
    return tile_columns <= pattern.frame.extent[AXIS_X] && tile_rows <= pattern.frame.extent[AXIS_Y] &&
           4 * x_stride(pattern, shape) >= 3 * tile_columns &&
           4 * y_stride(pattern, shape) >= 3 * tile_rows && sum_registers <= SUM_REGISTERS &&
           shape.steps * pattern.frame.tap_count * cells <= MOST_OPERATIONS &&
           shape.shared_bytes <= shared_bytes;
}

int widest_pack(const stencil_pattern &pattern, int columns) {
    int pack = std::min(16 / cell_bytes(pattern), columns);
    while (pattern.frame.extent[AXIS_X] % pack != 0)
        pack /= 2;
    return pack;
}

tiling single_tiling(const stencil_pattern &pattern) {
    const int64_t *extent = pattern.frame.extent;
    tiling shape{};
    shape.steps = shape.rows = shape.min_blocks = shape.stages = 1;
    shape.columns = shape.pack = widest_pack(pattern, 4);
    shape.warps = 8;
    shape.width = extent[AXIS_Y] == 1 ? 8 * LANES : LANES;
    // Memory is the limit, so what counts is loads in flight: more planes, or in 3-D more threads.
    const int taps = pattern.frame.tap_count;
    shape.planes = taps > 27 ? 1 : taps > 9 || !is_flat(pattern) ? 2 : 4;
    if (!is_flat(pattern) && taps <= 7 && !pattern.has_forcing)
        shape.min_blocks = 5;
    while (shape.width / 2 * shape.pack >= extent[AXIS_X])
        shape.width /= 2;
    return shape;
}

// Found by measuring on an H200. Forcing takes registers and shared memory, and narrower patches make room.
tiling usual_tiling(const stencil_pattern &pattern) {
    const bool is_wide = is_flat(pattern) && !(pattern.has_forcing && pattern.dtype == YOKE_F32);
    tiling shape{};
    shape.rows = is_flat(pattern) ? 1 : 4;
    shape.columns = (is_wide ? 32 : 16) / cell_bytes(pattern);
    shape.warps = is_flat(pattern) ? 1 : 8;
    shape.min_blocks = is_flat(pattern) ? 8 : 1;
    shape.stages = 4;
    shape.width = LANES;
    return shape;
}

} // namespace

tiling tiling_for(const stencil_pattern &pattern, int steps, int shared_bytes) {
    if (steps == 1)
        return single_tiling(pattern);
    const int64_t *extent = pattern.frame.extent;
    tiling shape = usual_tiling(pattern);
    shape.steps = steps;
    // A tile lies within the array, and a patch is as wide as the taps reach.
    while (shape.columns > 1 && LANES * shape.columns > extent[AXIS_X])
        shape.columns /= 2;
    while (shape.columns < reach(pattern, AXIS_X))
        shape.columns *= 2;
    shape.warps = int(std::clamp<int64_t>(extent[AXIS_Y] / shape.rows, 1, shape.warps));
    shape.pack = widest_pack(pattern, shape.columns);
    shape.shared_bytes = shared_bytes_of(pattern, shape);
    if (shape.shared_bytes > shared_bytes) {
        shape.stages = 2;
        shape.shared_bytes = shared_bytes_of(pattern, shape);
    }
    return shape;
}

int deepest_fusion(const stencil_pattern &pattern, int shared_bytes) {
    const stencil_frame &frame = pattern.frame;
    if (plane_cells(&frame) < LANES || plane_cells(&frame) > INT32_MAX / 4 || frame.tap_count == 0 ||
        !frame.is_uniform || frame.tap_count > MOST_TAPS)
        return 0;
    // The compiled kernels fold a tap back only once.
    for (int axis = 0; axis < AXES; axis++)
        if (frame.extent[axis] <= reach(pattern, axis))
            return 0;
    // Past these depths arithmetic is the limit, and more steps only widen the rims.
    int steps = is_flat(pattern) ? (frame.tap_count <= 4   ? 16
                                    : frame.tap_count <= 6 ? 10
                                                           : 8)
                                 : (frame.tap_count <= 12 ? 4 : 2);
    while (steps > 1 && !is_workable(pattern, tiling_for(pattern, steps, shared_bytes), shared_bytes))
        steps--;
    return steps;
}

kernel_source fused_source(const stencil_pattern &pattern, const tiling &shape) {
    using std::to_string;
    const stencil_frame &frame = pattern.frame;
    std::string text = pattern.dtype == YOKE_F32 ? "using real = float;\n" : "using real = double;\n";
    text += "#define FOR_EACH_TAP(DO)";
    bool has_corners = false;
    for (int t = 0; t < frame.tap_count; t++) {
        const int *shift = pattern.taps[t].shift;
        text += " DO(" + to_string(t) + ", " + to_string(shift[AXIS_Z]) + ", " + to_string(shift[AXIS_Y]) +
                ", " + to_string(shift[AXIS_X]) + ")";
        has_corners |= shift[AXIS_Y] != 0 && shift[AXIS_X] != 0;
    }
    const std::pair<const char *, int> constants[] = {{"Z_BEFORE", frame.before[AXIS_Z]},
                                                      {"Z_AFTER", frame.after[AXIS_Z]},
                                                      {"Y_BEFORE", frame.before[AXIS_Y]},
                                                      {"Y_AFTER", frame.after[AXIS_Y]},
                                                      {"X_BEFORE", frame.before[AXIS_X]},
                                                      {"X_AFTER", frame.after[AXIS_X]},
                                                      {"TAP_COUNT", frame.tap_count},
                                                      {"HAS_CORNERS", has_corners},
                                                      {"HAS_FORCING", pattern.has_forcing},
                                                      {"BOUNDARY", frame.boundary},
                                                      {"FIXED", YOKE_FIXED},
                                                      {"WRAP", YOKE_WRAP},
                                                      {"REFLECT", YOKE_REFLECT},
                                                      {"MIRROR", YOKE_MIRROR},
                                                      {"CONSTANT", YOKE_CONSTANT},
                                                      {"STEPS", shape.steps},
                                                      {"ROWS", shape.rows},
                                                      {"COLUMNS", shape.columns},
                                                      {"WARPS", shape.warps},
                                                      {"PACK", shape.pack},
                                                      {"MIN_BLOCKS", shape.min_blocks},
                                                      {"STAGES", shape.stages},
                                                      {"PLANES", shape.planes},
                                                      {"X_RIM", x_rim(shape, frame.before[AXIS_X])},
                                                      {"X_STRIDE", x_stride(pattern, shape)},
                                                      {"Y_STRIDE", y_stride(pattern, shape)}};
    for (const auto &[name, value] : constants)
        text += std::string("\n#define ") + name + " " + to_string(value);
    return {text + "\n", fused_text, "fused_stencil", LANES * shape.warps, shape.shared_bytes};
}

fused_launch lay_out(const stencil_pattern &pattern, const tiling &shape, range planes, int resident) {
    const stencil_frame &frame = pattern.frame;
    fused_launch launch{};
    launch.planes = frame.extent[AXIS_Z];
    launch.rows = int(frame.extent[AXIS_Y]);
    launch.columns = int(frame.extent[AXIS_X]);
    launch.cval = frame.cval;
    launch.inner_begin = launch.begin = int64_t(planes.begin);
    launch.inner_end = launch.end = int64_t(planes.end);
    if (shape.steps == 1) {
        launch.tiles_x = int(divide_up(launch.columns, shape.width * shape.pack));
        launch.tiles_y = int(divide_up(launch.rows, LANES * shape.warps / shape.width));
        launch.chunk_planes = shape.planes;
        return launch;
    }
    launch.tiles_x =
        tiles_over(pattern, AXIS_X, shape.steps, LANES * shape.columns, x_stride(pattern, shape));
    launch.tiles_y =
        tiles_over(pattern, AXIS_Y, shape.steps, shape.warps * shape.rows, y_stride(pattern, shape));
    if (has_border(&frame, AXIS_Z)) {
        launch.inner_begin =
            std::clamp<long long>(shape.steps * frame.before[AXIS_Z], launch.begin, launch.end);
        launch.inner_end = std::clamp<long long>(launch.planes - shape.steps * frame.after[AXIS_Z],
                                                 launch.inner_begin, launch.end);
    }

    // Every chunk pays for filling its pipeline, and the last wave of blocks leaves part of the GPU
    // idle, so there is a best number of chunks.
    const uint64_t inner = std::max<long long>(launch.inner_end - launch.inner_begin, 1);
    const uint64_t tiles = uint64_t(launch.tiles_x) * launch.tiles_y;
    const uint64_t fill = shape.steps * width_of(pattern, AXIS_Z) + 2;
    uint64_t least_time = UINT64_MAX;
    for (uint64_t waves = 1; waves <= 64; waves++) {
        const uint64_t chunks = std::clamp<uint64_t>(waves * resident / tiles, 1, MOST_CHUNKS);
        const uint64_t share = divide_up(inner, chunks);
        const uint64_t time = (4 * divide_up(chunks * tiles, resident) + 1) * (share + fill);
        if (time < least_time) {
            least_time = time;
            launch.chunk_planes = int(share);
        }
    }
    return launch;
}

yoke_dim3 grid_of(const fused_launch &launch, const tiling &shape) {
    const uint32_t tiles = launch.tiles_x * launch.tiles_y;
    const uint64_t chunks = divide_up(launch.inner_end - launch.inner_begin, launch.chunk_planes);
    // A count past the grid's limit stays past it, so that the launch fails instead of falling short.
    if (shape.steps == 1)
        return {uint32_t(min_u64(tiles * chunks, UINT32_MAX)), 1, 1};
    return {tiles, uint32_t(FUSED_END_CHUNKS + chunks), 1};
}
