/* A stencil as the back ends see it, and what it does to one cell.
 *
 * Every array is z planes of y rows of x cells, and is split along z: 2-D is (rows, 1, columns) and
 * 1-D is (cells, 1, 1). Every back end sums the taps in this order, a multiply and then fused
 * multiply-adds, and then adds the forcing, which is why they agree bit for bit. */
#pragma once

#include "base/arithmetic.h"
#include "device/operation.h"

enum { AXIS_Z, AXIS_Y, AXIS_X, AXES };
enum { MAX_RADIUS = 4, MAX_SIDE = 2 * MAX_RADIUS + 1, MAX_TAPS = MAX_SIDE * MAX_SIDE * MAX_SIDE };

typedef struct stencil_tap {
    double weight; /* exact in the array's type, and not zero */
    int shift[AXES];
    int64_t offset; /* the same in cells */
} stencil_tap;

typedef struct stencil_frame {
    int64_t extent[AXES]; /* of the whole array */
    /* How far a cell's value can come from. Borders that fold taps back reach as far on both sides. */
    int before[AXES], after[AXES];
    yoke_boundary boundary;
    int tap_count;
    double cval; /* exact in the array's type */
} stencil_frame;

typedef struct stencil_pattern {
    yoke_dtype dtype;
    bool has_forcing;
    stencil_frame frame;
    stencil_tap taps[MAX_TAPS];
} stencil_pattern;

YOKE_INLINE int64_t plane_cells(const stencil_frame *frame) {
    return frame->extent[AXIS_Y] * frame->extent[AXIS_X];
}

/* Wrapping along z is the halos' work: they hold the planes from the other end. */
YOKE_INLINE bool has_border(const stencil_frame *frame, int axis) {
    return axis != AXIS_Z || frame->boundary != YOKE_WRAP;
}

/* Whether a cell at `position` may have a tap outside the array along `axis`. */
YOKE_INLINE bool is_near_border(const stencil_frame *frame, int axis, int64_t position) {
    return has_border(frame, axis) &&
           (position < frame->before[axis] || position >= frame->extent[axis] - frame->after[axis]);
}

/* The position that a tap at `position` reads, which is still outside for a constant border. */
YOKE_INLINE int64_t fold_position(const stencil_frame *frame, int axis, int64_t position) {
    return has_border(frame, axis) ? fold_index(frame->boundary, frame->extent[axis], position) : position;
}

YOKE_INLINE bool is_border_cell(const stencil_frame *frame, const int64_t at[AXES]) {
    return is_near_border(frame, AXIS_Z, at[AXIS_Z]) || is_near_border(frame, AXIS_Y, at[AXIS_Y]) ||
           is_near_border(frame, AXIS_X, at[AXIS_X]);
}

/* Gives the distance in cells from the cell at `at` to what its tap reads, or false if that is the constant.
 */
YOKE_INLINE bool find_tap(const stencil_frame *frame, const stencil_tap *tap, const int64_t at[AXES],
                          int64_t *offset) {
    bool is_outside = false;
    *offset = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t position = fold_position(frame, axis, at[axis] + tap->shift[axis]);
        is_outside |= frame->boundary == YOKE_CONSTANT && (position < 0 || position >= frame->extent[axis]);
        *offset = *offset * frame->extent[axis] + position - at[axis];
    }
    return !is_outside;
}

YOKE_INLINE double add_tap(yoke_dtype dtype, bool is_first, double weight, double value, double sum) {
    if (dtype == YOKE_F32)
        return is_first ? (float)weight * (float)value : fmaf((float)weight, (float)value, (float)sum);
    return is_first ? weight * value : fma(weight, value, sum);
}

/* One step of the cell at `at`, wherever it lies. The pointers are to that cell; `forcing` may be NULL. */
YOKE_INLINE void step_any_cell(const stencil_frame *frame, const stencil_tap *taps, yoke_dtype dtype,
                               const int64_t at[AXES], const void *source, const void *forcing,
                               void *target) {
    const bool is_inner = !is_border_cell(frame, at);
    const bool is_held = !is_inner && frame->boundary == YOKE_FIXED;
    double sum = is_held ? cell_at(dtype, source, 0) : 0;
    for (int t = 0; t < frame->tap_count && is_inner; t++)
        sum = add_tap(dtype, t == 0, taps[t].weight, cell_at(dtype, source, taps[t].offset), sum);
    for (int t = 0; t < frame->tap_count && !is_inner && !is_held; t++) {
        int64_t offset = 0;
        const bool is_outside = !find_tap(frame, &taps[t], at, &offset);
        sum = add_tap(dtype, t == 0, taps[t].weight,
                      is_outside ? frame->cval : cell_at(dtype, source, offset), sum);
    }
    if (forcing && !is_held)
        sum = add_tap(dtype, false, 1, cell_at(dtype, forcing, 0), sum);
    if (dtype == YOKE_F32)
        *(float *)target = (float)sum;
    else
        *(double *)target = sum;
}

/* A cell's change in one step, as bits that order like the numbers, with NaN above them all. */
YOKE_INLINE uint64_t change_bits(yoke_dtype dtype, const void *before, const void *after, uint64_t index) {
    return bits_of_f64(cell_at(dtype, after, (int64_t)index) - cell_at(dtype, before, (int64_t)index)) &
           INT64_MAX;
}

typedef struct stencil_arguments {
    const stencil_pattern *pattern; /* host memory that outlives the step */
    const stencil_tap *taps;        /* its taps on the device */
    const void *source;             /* plane `origin`, with halo planes in front of it and behind */
    const void *forcing;            /* likewise, or NULL */
    void *target;
    int64_t origin;
    range planes;     /* those to write */
    int steps;        /* preparing lowers it to the most that the device finds worth fusing */
    uint64_t lengths; /* for preparing: a bit for each number of steps that later passes may take */
    bool is_brief;    /* the whole run is too short to repay compiling a kernel for it */
} stencil_arguments;

typedef struct residual_arguments {
    const void *before, *after;
    uint64_t count;
    yoke_dtype dtype;
    uint64_t *greatest; /* raised to the greatest change_bits */
} residual_arguments;

DECLARE_OPERATION(stencil, stencil_arguments);
DECLARE_OPERATION(residual, residual_arguments);
