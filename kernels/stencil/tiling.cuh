// How a compiled kernel is shaped for a pattern, and laid over an array.
#pragma once

#include "device/cuda/compiler.cuh"
#include "kernels/stencil/fused/launch.cuh"
#include "stencil/pattern.h"

constexpr int SECTOR_BYTES = 32; // the least that memory reads or writes

enum class method { single, streaming, resident }; // the files of kernels/stencil/fused

struct tiling {
    method kind;
    int steps;
    int teams;         // that share the steps
    int rows, columns; // a thread's cells
    int lanes, down;   // a team's threads along x and y
    int stages;        // planes on their way from memory
    int min_blocks;    // per multiprocessor, which bounds the registers
    int unroll = 1;    // rounds in one turn of the streaming kernel's loop
    bool reads_boxes;  // see fused/boxes.cuh
    // The time of a tile on the border over that of an inner one, which has its own code if this is not 1.
    double border_cost = 1;
};

// A pattern with the axes that a kernel has: the resident one sees a 1-D or 2-D array as one plane.
struct oriented {
    stencil_frame frame;
    int from[AXES]; // the pattern's axis for each of the kernel's
    int cell_bytes;
    bool has_forcing;
    bool has_corners;    // taps that leave both their row and their column
    bool finishes_alone; // the taps in the newest plane need no neighbours

    oriented(const stencil_pattern &pattern, method kind);

    int width(int axis) const {
        return frame.before[axis] + frame.after[axis];
    }
    bool wraps(int axis) const {
        return frame.sides[axis][LOW_END].boundary == YOKE_WRAP;
    }
    bool has_sectors() const { // rows are whole ones, or there is only one row
        return from[AXIS_X] == AXIS_Z || frame.extent[AXIS_X] * cell_bytes % SECTOR_BYTES == 0;
    }
    int reach(int axis) const {
        return frame.before[axis] > frame.after[axis] ? frame.before[axis] : frame.after[axis];
    }
};

inline int threads_of(const tiling &shape) {
    return shape.lanes * shape.down * shape.teams;
}

// Cells per access of global and of shared memory.
int global_pack(const oriented &view, const tiling &shape);
int shared_pack(const oriented &view, const tiling &shape);
// Whether a round of the streaming kernel has one barrier in its middle; see fused/streaming.cuh.
bool splits(const oriented &view, const tiling &shape);
int shared_bytes_of(const oriented &view, const tiling &shape);
// Rounds that a block of the streaming kernel takes beyond one for each plane that it stores.
int filling_rounds(const oriented &view, const tiling &shape);
// The tiles along y or x, for writing `planes`. There are none if they cannot cover the axis.
tiled_axis tile_axis(const oriented &view, const tiling &shape, int axis, range planes);

// All but the chunks.
fused_launch lay_out(const oriented &view, const tiling &shape, const stencil_arguments &work);
// For a kernel that reads boxes: those of the source and of the forcing.
CUresult map_boxes(CUtensorMap maps[2], const oriented &view, const tiling &shape,
                   const fused_launch &launch);
yoke_dim3 grid_of(const fused_launch &launch, const tiling &shape);

// The kernel, behind the macros that specialise it. Weights and constants are arguments, not part of it.
kernel_source fused_source(const stencil_pattern &pattern, const tiling &shape);

// The kernels' second argument.
union fused_numbers {
    float f32[AXES * ENDS + MAX_TAPS];
    double f64[AXES * ENDS + MAX_TAPS];

    fused_numbers(const stencil_pattern &pattern, const oriented &view);
};
