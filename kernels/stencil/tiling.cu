#include "kernels/stencil/tiling.cuh"

#include <algorithm>

namespace {

constexpr long long FAR = 1LL << 62;

bool has_apron(const oriented &view, const tiling &shape) {
    return shape.kind == method::streaming && view.width(AXIS_Y) > 0;
}

bool stores_patches(const oriented &view, const tiling &shape) {
    return shape.teams == 1 && shape.columns == global_pack(view, shape);
}

// The pass's own target and its mirrors, and the longest run of its planes that no mirror takes.
void add_targets(fused_launch &launch, const oriented &view, const stencil_arguments &work) {
    const long long begin = int64_t(work.planes.begin);
    const long long end = int64_t(work.planes.end);
    const long long plane_bytes = plane_cells(&work.pattern->frame) * view.cell_bytes;
    launch.targets[launch.target_count++] = {work.target, begin, end};
    launch.unmirrored_begin = -FAR;
    launch.unmirrored_end = FAR;
    for (const stencil_mirror &mirror : work.mirrors) {
        const long long first = int64_t(mirror.planes.begin);
        destination to = {mirror.target, std::max(begin, first),
                          std::min<long long>(end, int64_t(mirror.planes.end))};
        if (to.begin >= to.end)
            continue;
        to.cells =
            reinterpret_cast<void *>(uintptr_t(to.cells) + uintptr_t((work.origin - first) * plane_bytes));
        launch.targets[launch.target_count++] = to;
        if (to.begin - begin < end - to.end)
            launch.unmirrored_begin = std::max(launch.unmirrored_begin, to.end);
        else
            launch.unmirrored_end = std::min(launch.unmirrored_end, to.begin);
    }
}

} // namespace

oriented::oriented(const stencil_pattern &pattern, method kind)
    : frame(pattern.frame), from{AXIS_Z, AXIS_Y, AXIS_X}, cell_bytes(int(dtype_size(pattern.dtype))),
      has_forcing(pattern.has_forcing), has_corners(false) {
    if (kind == method::resident)
        std::swap(from[AXIS_Z], from[plane_cells(&frame) == 1 ? AXIS_X : AXIS_Y]);
    for (int axis = 0; axis < AXES; axis++) {
        frame.extent[axis] = pattern.frame.extent[from[axis]];
        frame.before[axis] = pattern.frame.before[from[axis]];
        frame.after[axis] = pattern.frame.after[from[axis]];
        std::copy_n(pattern.frame.sides[from[axis]], ENDS, frame.sides[axis]);
        std::copy_n(pattern.frame.held[from[axis]], ENDS, frame.held[axis]);
    }
    // A mirror at the low end sends the taps of the oldest plane to the newest.
    const bool is_mirrored = frame.sides[AXIS_Z][LOW_END].boundary == YOKE_MIRROR;
    finishes_alone = frame.after[AXIS_Z] > 0;
    for (int t = 0; t < frame.tap_count; t++) {
        const int *shift = pattern.taps[t].shift;
        const int z = is_mirrored ? std::abs(shift[from[AXIS_Z]]) : shift[from[AXIS_Z]];
        has_corners |= shift[from[AXIS_Y]] != 0 && shift[from[AXIS_X]] != 0;
        finishes_alone &= z != frame.after[AXIS_Z] || (shift[from[AXIS_Y]] == 0 && shift[from[AXIS_X]] == 0);
    }
}

int shared_pack(const oriented &view, const tiling &shape) {
    return std::min(16 / view.cell_bytes, shape.columns & -shape.columns);
}

// The slabs of a 1-D array may start anywhere.
int global_pack(const oriented &view, const tiling &shape) {
    const int64_t columns = view.from[AXIS_X] == AXIS_Z ? 1 : view.frame.extent[AXIS_X];
    return int(std::min<int64_t>(shared_pack(view, shape), columns & -columns));
}

bool splits(const oriented &view, const tiling &shape) {
    return view.width(AXIS_Y) == 0 || (view.finishes_alone && shape.steps > 1);
}

// The kernels check that this is what they use.
int shared_bytes_of(const oriented &view, const tiling &shape) {
    const int pack = shared_pack(view, shape);
    const int slot = (shape.columns / pack | 1) * pack * view.cell_bytes;
    const int apron_rows = view.width(AXIS_Y);
    const int board = (shape.down * std::min(apron_rows, shape.rows) + apron_rows) * shape.lanes * slot;
    if (shape.kind != method::streaming)
        return shape.kind == method::resident ? shape.down * shape.lanes * slot + 2 * board : 0;
    const bool is_direct = stores_patches(view, shape);
    const int lag = shape.steps * view.frame.after[AXIS_Z] + shape.teams - (is_direct || splits(view, shape));
    const int finished = is_direct ? 0 : shape.teams == 1 ? 2 : shape.stages;
    const int planes = shape.teams * shape.stages + finished + (view.has_forcing ? shape.stages + lag : 0);
    const int pitch = (shape.lanes + 2 * has_apron(view, shape)) * slot;
    const int plane = int(round_up((shape.down * shape.rows + apron_rows) * pitch, 128));
    const int later_steps = shape.steps / shape.teams - 1;
    return shape.reads_boxes * shape.stages * 8 + planes * plane +
           (splits(view, shape) ? later_steps : std::min(later_steps, 1)) * 2 * board;
}

int filling_rounds(const oriented &view, const tiling &shape) {
    return shape.steps * view.width(AXIS_Z) + shape.teams;
}

tiled_axis tile_axis(const oriented &view, const tiling &shape, int axis, range planes) {
    const stencil_frame &frame = view.frame;
    const bool is_split = view.from[axis] == AXIS_Z;
    const long long extent = frame.extent[axis];
    const int size = axis == AXIS_X ? shape.lanes * shape.columns : shape.down * shape.rows;
    tiled_axis tiles = {extent, is_split ? int64_t(planes.begin) : 0,
                        is_split ? int64_t(planes.end) : extent};
    if (shape.kind == method::single) {
        tiles.tiles = int(divide_up(extent, size));
        return tiles;
    }
    const bool wraps = view.wraps(axis);
    const int stale_steps = shape.steps - has_apron(view, shape);
    const int pack = axis == AXIS_X ? global_pack(view, shape) : 1;
    // Where rows are whole sectors, so is what a tile stores, and no two write parts of one.
    const int unit = axis == AXIS_X && view.has_sectors() ? SECTOR_BYTES / view.cell_bytes : pack;
    tiles.rim = int(round_up(stale_steps * frame.before[axis], pack));
    tiles.stride = (size - tiles.rim - stale_steps * frame.after[axis]) / unit * unit;
    tiles.start = wraps ? tiles.begin : std::max<long long>(tiles.begin, tiles.rim / unit * unit);
    if (size == extent && !wraps) {
        tiles.tiles = 1;
        return tiles;
    }
    if (size > extent || tiles.stride < unit + view.width(axis))
        return tiles;
    // A tile on the border has no stale rim there, so the last one can store that much more.
    const long long last_start = wraps ? FAR : extent - size + tiles.rim + tiles.stride;
    const long long covered = std::max(std::min(tiles.end, last_start) - tiles.start, 1LL);
    tiles.tiles = int(divide_up(covered, tiles.stride));
    tiles.last_begin = tiles.start + (tiles.tiles - 1LL) * tiles.stride;
    // A tile that ends just short of the border has an apron that crosses it, which is of no use.
    if (has_apron(view, shape) && !wraps)
        tiles.last_begin =
            std::min(tiles.last_begin, (extent - shape.steps * frame.after[axis]) / unit * unit);
    return tiles;
}

fused_launch lay_out(const oriented &view, const tiling &shape, const stencil_arguments &work) {
    fused_launch launch{work.source, work.forcing};
    add_targets(launch, view, work);
    launch.origin = work.origin;
    launch.first_read = launch.targets[0].begin - shape.steps * view.frame.before[AXIS_Z];
    if (has_border(&view.frame, AXIS_Z))
        launch.first_read = std::max(launch.first_read, 0LL);
    launch.planes = view.frame.extent[AXIS_Z];
    launch.down = tile_axis(view, shape, AXIS_Y, work.planes);
    launch.across = tile_axis(view, shape, AXIS_X, work.planes);
    launch.steps = shape.steps;
    return launch;
}

CUresult map_boxes(CUtensorMap maps[2], const oriented &view, const tiling &shape,
                   const fused_launch &launch) {
    const stencil_frame &frame = view.frame;
    const long long beyond = launch.targets[0].end + shape.steps * frame.after[AXIS_Z];
    const long long end = has_border(&frame, AXIS_Z) ? std::min(beyond, launch.planes) : beyond;
    const cuuint64_t extents[] = {cuuint64_t(frame.extent[AXIS_X]), cuuint64_t(frame.extent[AXIS_Y]),
                                  cuuint64_t(end - launch.first_read)};
    const cuuint64_t strides[] = {extents[0] * view.cell_bytes, extents[0] * extents[1] * view.cell_bytes};
    const cuuint32_t box[] = {cuuint32_t((shape.lanes + 2) * shape.columns),
                              cuuint32_t(shape.down * shape.rows + view.width(AXIS_Y)), 1};
    const cuuint32_t dense[] = {1, 1, 1};
    const void *const slabs[] = {launch.source, launch.forcing};
    CUresult status = CUDA_SUCCESS;
    for (int i = 0; i <= view.has_forcing && !status; i++)
        status = driver().map_tensor(
            &maps[i],
            view.cell_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT32 : CU_TENSOR_MAP_DATA_TYPE_FLOAT64, AXES,
            const_cast<char *>(static_cast<const char *>(slabs[i])) +
                (launch.first_read - launch.origin) * int64_t(strides[1]),
            extents, strides, box, dense, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
            CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return status;
}

yoke_dim3 grid_of(const fused_launch &launch, const tiling &shape) {
    const uint32_t tiles = launch.down.tiles * launch.across.tiles;
    const chunking &chunks = launch.chunks;
    if (shape.kind == method::resident)
        return {tiles, 1, 1};
    if (shape.kind == method::streaming)
        return {chunks.whole_tiles + (tiles - chunks.whole_tiles) * chunks.long_count + chunks.short_blocks,
                1, 1};
    const uint64_t layers = divide_up(launch.targets[0].end - launch.targets[0].begin, shape.stages);
    // A count past the grid's limit stays past it, so that the launch fails instead of falling short.
    return {uint32_t(min_u64(tiles * layers, UINT32_MAX)), 1, 1};
}
