/* A stencil as the back ends see it.
 *
 * Every array is z planes of y rows of x cells, and is split along z: 2-D is (rows, 1, columns) and
 * 1-D is (cells, 1, 1). Every back end sums the taps in this order, a multiply and then fused
 * multiply-adds, which is why they agree bit for bit. */
#pragma once

#include "core/sizes.h"

enum { AXIS_Z, AXIS_Y, AXIS_X, AXES };
enum { MAX_RADIUS = 4, MAX_SIDE = 2 * MAX_RADIUS + 1, MAX_TAPS = MAX_SIDE * MAX_SIDE * MAX_SIDE };

typedef struct stencil_tap {
    double weight; /* exact in the array's type, and not zero unless it is the only tap */
    int shift[AXES];
} stencil_tap;

typedef struct stencil_frame {
    int64_t extent[AXES];          /* of the whole array */
    int before[AXES], after[AXES]; /* how far the taps reach */
} stencil_frame;

typedef struct stencil_pattern {
    yoke_dtype dtype;
    stencil_frame frame;
    int tap_count;
    stencil_tap taps[MAX_TAPS];
} stencil_pattern;

YOKE_INLINE int64_t plane_cells(const stencil_frame *frame) {
    return frame->extent[AXIS_Y] * frame->extent[AXIS_X];
}

YOKE_INLINE int64_t tap_offset(const stencil_frame *frame, const stencil_tap *tap) {
    return (tap->shift[AXIS_Z] * frame->extent[AXIS_Y] + tap->shift[AXIS_Y]) * frame->extent[AXIS_X] +
           tap->shift[AXIS_X];
}

/* Whether a cell at `position` has a tap outside the array along `axis`. */
YOKE_INLINE bool is_near_border(const stencil_frame *frame, int axis, int64_t position) {
    return position < frame->before[axis] || position >= frame->extent[axis] - frame->after[axis];
}
