#include "base/hash.h"
#include "kernels/stencil/choice.cuh"
#include "kernels/stencil/chunks.cuh"

#include <algorithm>
#include <cmath>
#include <set>

namespace {

// Of a multiprocessor.
constexpr int REGISTERS = 65536;
constexpr int SCHEDULERS = 4;
constexpr int WARP = 32;
constexpr int THREAD_REGISTERS = 255;
// The rest were measured on an H100. Only their ratios matter, which other GPUs share roughly.
constexpr double MEMORY_BYTES_A_CLOCK = 10.5;
constexpr double CACHE_BYTES_A_CLOCK = 26;
constexpr double CACHED_BYTES = 200e3;
constexpr double BARRIER_CLOCKS = 170;
constexpr double LAUNCH_CLOCKS = 4000;

// Multiply-adds in an unrolled loop. More would take too long to compile, and are not bound by memory.
constexpr int MOST_OPERATIONS = 1600;
constexpr int MOST_TAPS = 128;
constexpr int MOST_COPYING_TURNS = 32;
constexpr int MOST_BOX_ROWS = 256;
// CUDA sets a thread's local memory aside for as many threads as the GPU can hold.
constexpr int MOST_LOCAL_BYTES = 2400;

// Weighs the tilings of one kernel for one length of pass.
class estimator {
  public:
    estimator(const stencil_pattern &pattern, method kind, const workplace &place)
        : view(pattern, kind), place(place), words(view.cell_bytes / 4),
          planes(divide_up(pattern.frame.extent[AXIS_Z], place.partitions)),
          slab_bytes(double(planes) * double(plane_cells(&pattern.frame)) * view.cell_bytes) {}

    const oriented view;

    void consider(tiling shape, std::optional<choice> &best) const {
        if (shape.kind == method::streaming)
            refine(shape);
        shape.min_blocks = blocks_that_fit(shape);
        if (shape.min_blocks == 0)
            return;
        const uint64_t first = place.partitions > 1 ? planes : 0; // a slab with a neighbour in front
        const range slab = {first,
                            std::max(first + 1, min_u64(first + planes, view.frame.extent[split_axis()]))};
        const double tiles =
            double(tile_axis(view, shape, AXIS_Y, slab).tiles) * tile_axis(view, shape, AXIS_X, slab).tiles;
        if (tiles == 0)
            return;
        double clocks = launch_clocks() + (shape.kind == method::streaming ? streaming_clocks(shape)
                                                                           : resident_clocks(shape, tiles));
        if (place.seed)
            clocks = shape.steps * (1 + double(random_at(place.seed, bits_of_f64(clocks)) % 1024));
        if (!best || clocks < best->clocks)
            best = {shape, clocks};
    }

    double launch_clocks() const {
        return LAUNCH_CLOCKS * (place.partitions > 1 ? 2 : 1);
    }

    // Of reading and writing the slab once.
    double memory_clocks() const {
        return moving_clocks((2 + view.has_forcing) * slab_bytes / place.multiprocessors);
    }

  private:
    const workplace &place;
    const int words; // registers to a cell
    const uint64_t planes;
    const double slab_bytes;

    int split_axis() const {
        return int(std::find(view.from, view.from + AXES, AXIS_Z) - view.from);
    }

    double moving_clocks(double bytes) const {
        const bool is_cached = 2 * slab_bytes < CACHED_BYTES * place.multiprocessors;
        return bytes / (is_cached ? CACHE_BYTES_A_CLOCK : MEMORY_BYTES_A_CLOCK);
    }

    void refine(tiling &shape) const {
        const bool is_flat = view.width(AXIS_Y) == 0;
        shape.reads_boxes = place.architecture >= 90 && !is_flat && shape.steps > 1 && !view.wraps(AXIS_Y) &&
                            !view.wraps(AXIS_X) && planes < INT32_MAX / 2 &&
                            shape.columns * view.cell_bytes == 16 &&
                            global_pack(view, shape) == shape.columns &&
                            shape.down * shape.rows + view.width(AXIS_Y) <= MOST_BOX_ROWS;
        // Both of these pay only in a short round, and add to the time of compiling.
        const bool is_short = is_flat && shape.teams > 1 && 3 * operations_of(shape) < MOST_OPERATIONS;
        shape.unroll = is_short ? 2 : 1;
        if (is_short && words == 2 && !view.wraps(AXIS_X))
            shape.border_cost = 1 + 0.5 / view.frame.tap_count;
    }

    int operations_of(const tiling &shape) const {
        const int steps = shape.kind == method::streaming ? shape.steps / shape.teams : 1;
        return steps * shape.rows * shape.columns * view.frame.tap_count;
    }

    // What the streaming kernel remembers at an end that folds taps back.
    int local_bytes_of(const tiling &shape) const {
        const auto folds = [](yoke_side_rule side) {
            return side.boundary == YOKE_NEAREST || side.boundary == YOKE_REFLECT ||
                   side.boundary == YOKE_MIRROR;
        };
        const int steps = shape.teams > 1 ? shape.steps / shape.teams : shape.steps - 1;
        const int window = (shape.rows + view.width(AXIS_Y)) * (shape.columns + view.width(AXIS_X));
        return std::any_of(view.frame.sides[AXIS_Z], view.frame.sides[AXIS_Z] + ENDS, folds) * steps *
               (view.width(AXIS_Z) + 1) * window * view.cell_bytes;
    }

    // A patch's neighbours in x.
    int side_cells(const tiling &shape) const {
        return (shape.rows + view.has_corners * view.width(AXIS_Y)) * view.width(AXIS_X);
    }

    // On the safe side, since a spill in the loop costs a fifth of the speed or more.
    int registers_of(const tiling &shape) const {
        const int cells = shape.rows * shape.columns;
        const int neighbours = side_cells(shape) + view.width(AXIS_Y) * shape.columns;
        if (shape.kind == method::resident)
            return ((3 + 2 * view.has_forcing) * cells / 2 + neighbours) * words + 36;
        const int sums = shape.steps / shape.teams * view.width(AXIS_Z) * cells;
        const int kept = sums + (2 + 2 * view.has_forcing) * cells;
        if (view.width(AXIS_Y) == 0)
            return kept * words + 54 - 4 * words;
        const bool is_lean = shape.reads_boxes || (view.wraps(AXIS_Y) && view.wraps(AXIS_X));
        return (kept + std::min(neighbours, 2 * cells)) * words + (is_lean ? 54 : 68) - 12 * words;
    }

    // On one multiprocessor, or 0 if the tiling cannot be used.
    int blocks_that_fit(const tiling &shape) const {
        const int threads = threads_of(shape);
        const int registers = registers_of(shape);
        if (threads % WARP != 0 || shape.rows < view.reach(AXIS_Y) || shape.columns < view.reach(AXIS_X) ||
            operations_of(shape) > MOST_OPERATIONS || registers > THREAD_REGISTERS)
            return 0;
        const int turns = int(divide_up(shape.down * shape.rows + view.width(AXIS_Y), shape.down)) *
                          shape.columns / global_pack(view, shape);
        if (shape.kind == method::streaming &&
            (turns > MOST_COPYING_TURNS || local_bytes_of(shape) > MOST_LOCAL_BYTES))
            return 0;
        // Each scheduler has its own quarter of the registers. The driver keeps 1 KiB of each block's memory.
        const int warps = REGISTERS / SCHEDULERS / WARP / int(round_up(registers, 8)) * SCHEDULERS;
        return std::min({std::min(warps, 32) * WARP / threads, 16,
                         (place.shared_bytes + 1024) / (shared_bytes_of(view, shape) + 1024)});
    }

    // A warp's turns at its scheduler for one step of its patches.
    double step_turns(const tiling &shape, int choices_an_edge) const {
        const int cells = shape.rows * shape.columns;
        const int inner =
            std::max(shape.rows - view.width(AXIS_Y), 0) * std::max(shape.columns - view.width(AXIS_X), 0);
        const double traded = side_cells(shape) + 2 * view.width(AXIS_Y) * shape.columns;
        const int arithmetic = cells * (view.frame.tap_count + view.has_forcing);
        const double others = 2 * traded + choices_an_edge * (cells - inner);
        // Arithmetic in f64 takes two turns, and in 2-D much of the rest fits into the second.
        return arithmetic * words + others * (view.width(AXIS_Y) == 0 ? 1 : words);
    }

    // A scheduler that has fewer than two warps often has none ready.
    static double issuing_clocks(double turns, const tiling &shape, double blocks) {
        return turns * std::max(std::ceil(blocks * threads_of(shape) / WARP / SCHEDULERS), 1.5);
    }

    double streaming_clocks(const tiling &shape) const {
        const timed_chunking chunks = chunk_planes(
            view, shape, {0, planes}, {shape.min_blocks * place.multiprocessors, place.is_shared});
        const double together =
            std::min<double>(shape.min_blocks, std::ceil(chunks.blocks / place.multiprocessors));
        const double packs = double(shape.rows * shape.columns) / global_pack(view, shape) / shape.teams;
        const double turns = shape.steps / shape.teams * step_turns(shape, 2) + 45 +
                             (shape.reads_boxes ? 3 : 8) * packs +
                             4.0 * shape.rows * shape.columns / std::max(shared_pack(view, shape), words);
        // In 2-D, the arithmetic on both sides hides the barrier. A lone block in f32 hides only half.
        const double exposed = view.width(AXIS_Y) > 0 ? 1 / together : words == 1 && together == 1 ? 0.5 : 0;
        const double round = issuing_clocks(turns, shape, together) + exposed * BARRIER_CLOCKS;
        const double computing = chunks.longest * round;
        // The cache catches some of what neighbouring tiles read twice.
        const double read = chunks.rounds * (shape.lanes * shape.columns + 2 * view.width(AXIS_X)) *
                            (shape.down * shape.rows + view.width(AXIS_Y)) * view.cell_bytes;
        // A single step is bound by memory enough to notice rows that begin and end within a sector.
        const double ragged = shape.steps > 1 || view.has_sectors()
                                  ? 0
                                  : 2.0 * SECTOR_BYTES / (shape.lanes * shape.columns * view.cell_bytes);
        const double moving = memory_clocks() * (0.9 + 0.1 * read / slab_bytes + ragged);
        const double waiting = shape.stages > 2 ? 1 : 1.25;
        // Measured on partitions in 2-D: blocks of one or two warps fall short of this estimate.
        const double narrowness =
            view.width(AXIS_Y) == 0 && shape.teams < 4 && place.partitions > 1 ? 1.1 : 1;
        return waiting * narrowness * std::pow(std::pow(computing, 4) + std::pow(moving, 4), 0.25);
    }

    double resident_clocks(const tiling &shape, double tiles) const {
        const double each = std::ceil(tiles / place.multiprocessors);
        const double together = std::min<double>(shape.min_blocks, each);
        const double step =
            issuing_clocks(step_turns(shape, 1) + 10, shape, together) + BARRIER_CLOCKS / together;
        const double cells = shape.rows * shape.columns;
        const double sorting = issuing_clocks(200 + 12 * cells / global_pack(view, shape), shape, together);
        const double computing = each / together * (shape.steps * step + sorting);
        const double read = each * threads_of(shape) * cells * view.cell_bytes * (1 + view.has_forcing);
        const double moving = (moving_clocks(read) + memory_clocks()) / 1.5;
        // Blocks fall out of step after the first wave, and then one moves its cells while another computes.
        return each > together && together > 1 ? std::hypot(computing, moving) : computing + moving;
    }
};

void try_single(const stencil_pattern &pattern, const workplace &place, std::optional<choice> &best) {
    const estimator guess(pattern, method::single, place);
    const stencil_frame &frame = pattern.frame;
    const bool is_flat = guess.view.width(AXIS_Y) == 0;
    if (plane_cells(&frame) < WARP)
        return;
    tiling shape{method::single, 1, 1, 1, 16 / guess.view.cell_bytes, frame.extent[AXIS_Y] == 1 ? 256 : WARP};
    shape.columns = global_pack(guess.view, shape);
    while (shape.lanes / 2 * shape.columns >= frame.extent[AXIS_X])
        shape.lanes /= 2;
    shape.down = 256 / shape.lanes;
    // Memory is the limit, so what counts is loads in flight: more planes, or in 3-D more threads.
    shape.stages = frame.tap_count > 27 ? 1 : frame.tap_count > 9 || !is_flat ? 2 : 4;
    shape.min_blocks = !is_flat && frame.tap_count <= 7 && !pattern.has_forcing ? 5 : 1;
    std::set<std::pair<int, int>> rows; // each goes through the cache for every cell
    for (int t = 0; t < frame.tap_count; t++)
        rows.emplace(pattern.taps[t].shift[AXIS_Z], pattern.taps[t].shift[AXIS_Y]);
    const double clocks =
        guess.launch_clocks() + guess.memory_clocks() * std::max(double(rows.size()) / 6, 0.9);
    best = {shape, place.seed ? double(place.seed % 64) : clocks};
}

void try_streaming(const stencil_pattern &pattern, int steps, const workplace &place,
                   std::optional<choice> &best) {
    const estimator guess(pattern, method::streaming, place);
    const int cell_bytes = guess.view.cell_bytes;
    if (guess.view.width(AXIS_Y) == 0) {
        for (const int teams : {1, 2, 4, 8})
            for (int columns = 1; steps % teams == 0 && columns * cell_bytes <= 112; columns++)
                guess.consider({method::streaming, steps, teams, 1, columns, WARP, 1, 4}, best);
        return;
    }
    for (const int columns : {2, 4})
        for (const int lanes : {32, 16, 8})
            for (const int threads : {256, 128, 64, 32})
                for (int rows = 1; rows <= 8; rows++)
                    for (const int stages : {3, 2})
                        guess.consider(
                            {method::streaming, steps, 1, rows, columns, lanes, threads / lanes, stages},
                            best);
}

void try_resident(const stencil_pattern &pattern, int steps, const workplace &place,
                  std::optional<choice> &best) {
    const estimator guess(pattern, method::resident, place);
    if (plane_cells(&pattern.frame) == 1) {
        for (const int columns : {1, 4, 16, 32, 64})
            guess.consider({method::resident, steps, 1, 1, columns, WARP, 1, 1}, best);
        return;
    }
    // A narrow array leaves no room for rims, so a tile has to be exactly as wide.
    const int64_t width = pattern.frame.extent[AXIS_X];
    for (int lanes = WARP; lanes >= 1; lanes /= 2)
        for (int columns = 1; columns <= 16; columns++)
            if (lanes * columns == width || (lanes >= 8 && (columns == 2 || columns == 4 || columns == 8)))
                for (const int threads : {512, 256, 128, 64, 32})
                    for (const int rows : {2, 4, 6, 8, 10, 12, 16})
                        guess.consider({method::resident, steps, 1, rows, columns, lanes, threads / lanes, 1},
                                       best);
}

} // namespace

std::optional<choice> choose_tiling(const stencil_pattern &pattern, int steps, const workplace &place) {
    const stencil_frame &frame = pattern.frame;
    std::optional<choice> best;
    if (plane_cells(&frame) > INT32_MAX / 8 || frame.tap_count == 0 || frame.tap_count > MOST_TAPS)
        return best;
    // The compiled kernels fold a tap back only once.
    for (int axis = 0; axis < AXES; axis++)
        if (frame.extent[axis] <= std::max(frame.before[axis], frame.after[axis]))
            return best;
    if (steps == 1)
        try_single(pattern, place, best);
    try_streaming(pattern, steps, place, best);
    if (frame.extent[AXIS_Y] == 1)
        try_resident(pattern, steps, place, best);
    return best;
}

int choose_depth(const stencil_pattern &pattern, int most, const workplace &place) {
    int depth = 0;
    double least = INFINITY;
    for (int steps = 1; steps <= most; steps++) {
        const std::optional<choice> found = choose_tiling(pattern, steps, place);
        if (!found)
            break;
        if (found->clocks / steps < least || place.seed) {
            least = found->clocks / steps;
            depth = steps;
        }
    }
    return depth;
}
