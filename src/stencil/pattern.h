/* A stencil as the back ends see it, and what it does to one cell.
 *
 * Every array is z planes of y rows of x cells, and is split along z: 2-D is (rows, 1, columns) and
 * 1-D is (cells, 1, 1). Every back end sums the taps in this order, a multiply and then fused
 * multiply-adds, and then adds the forcing, which is why they agree bit for bit. */
#pragma once

#include "base/arithmetic.h"
#include "device/operation.h"

enum { AXIS_Z, AXIS_Y, AXIS_X, AXES };
enum { LOW_END, HIGH_END, ENDS };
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
    yoke_side_rule sides[AXES][ENDS]; /* constants are exact in the array's type */
    int held[AXES][ENDS];             /* cells at a fixed side that keep their values */
    int tap_count;
} stencil_frame;

typedef struct stencil_pattern {
    yoke_dtype dtype;
    bool has_forcing;
    stencil_frame frame;
    stencil_tap taps[MAX_TAPS];
} stencil_pattern;

/* A frame that reads nothing yet. `sides` is as in yoke_stencil_options. */
EXTERN_C yoke_status frame_make(stencil_frame *frame, const yoke_array_spec *spec,
                                const yoke_side_rule sides[], yoke_error *error);
/* Widens `before`, `after` and `held` for a read at `shift`. */
EXTERN_C void frame_add_reach(stencil_frame *frame, const int shift[AXES]);
/* After the last of those. */
EXTERN_C yoke_status frame_require_room(const stencil_frame *frame, yoke_error *error);
/* For ranks to compare. */
EXTERN_C uint64_t frame_hash_sides(const stencil_frame *frame);

YOKE_INLINE int64_t plane_cells(const stencil_frame *frame) {
    return frame->extent[AXIS_Y] * frame->extent[AXIS_X];
}

/* Wrapping along z is the halos' work: they hold the planes from the other end. */
YOKE_INLINE bool has_border(const stencil_frame *frame, int axis) {
    return axis != AXIS_Z || frame->sides[AXIS_Z][LOW_END].boundary != YOKE_WRAP;
}

/* Whether a cell at `position` may have a tap outside the array along `axis`. */
YOKE_INLINE bool is_near_border(const stencil_frame *frame, int axis, int64_t position) {
    return has_border(frame, axis) &&
           (position < frame->before[axis] || position >= frame->extent[axis] - frame->after[axis]);
}

YOKE_INLINE bool is_border_cell(const stencil_frame *frame, const int64_t at[AXES]) {
    return is_near_border(frame, AXIS_Z, at[AXIS_Z]) || is_near_border(frame, AXIS_Y, at[AXIS_Y]) ||
           is_near_border(frame, AXIS_X, at[AXIS_X]);
}

YOKE_INLINE bool is_held_cell(const stencil_frame *frame, const int64_t at[AXES]) {
    bool is_held = false;
    for (int axis = 0; axis < AXES; axis++)
        is_held |= at[axis] < frame->held[axis][LOW_END] ||
                   at[axis] >= frame->extent[axis] - frame->held[axis][HIGH_END];
    return is_held;
}

/* What a read at `shift` from the cell at `at` gets, unless that cell is held. `cell` points to it. */
YOKE_INLINE double read_across(const stencil_frame *frame, yoke_dtype dtype, const void *cell,
                               const int64_t at[AXES], const int shift[AXES]) {
    const yoke_side_rule *constant = NULL;
    int64_t offset = 0;
    for (int axis = 0; axis < AXES; axis++) {
        int64_t position = at[axis] + shift[axis];
        if (has_border(frame, axis) && (position < 0 || position >= frame->extent[axis])) {
            const yoke_side_rule *side = &frame->sides[axis][position >= 0];
            constant = side->boundary == YOKE_CONSTANT ? side : constant;
            position = fold_index(side->boundary, frame->extent[axis], position);
        }
        offset = offset * frame->extent[axis] + position - at[axis];
    }
    return constant ? constant->cval : cell_at(dtype, cell, offset);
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
    const bool is_held = !is_inner && is_held_cell(frame, at);
    double sum = is_held ? cell_at(dtype, source, 0) : 0;
    for (int t = 0; t < frame->tap_count && is_inner; t++)
        sum = add_tap(dtype, t == 0, taps[t].weight, cell_at(dtype, source, taps[t].offset), sum);
    for (int t = 0; t < frame->tap_count && !is_inner && !is_held; t++)
        sum =
            add_tap(dtype, t == 0, taps[t].weight, read_across(frame, dtype, source, at, taps[t].shift), sum);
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

/* A second place for some of the planes that a pass writes: a halo, which may be a peer's. */
typedef struct stencil_mirror {
    range planes; /* of the whole array; only those that the pass writes are stored. Empty for none. */
    void *target; /* gets plane `planes.begin`; aligned as that plane of the slab is, to 16 bytes at most */
    const device *owner; /* of `target` */
} stencil_mirror;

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
    stencil_mirror mirrors[ENDS];
    int partitions;       /* the team's */
    uint64_t tiling_seed; /* likewise */
} stencil_arguments;

typedef struct residual_arguments {
    const void *before, *after;
    uint64_t count;
    yoke_dtype dtype;
    uint64_t *greatest; /* raised to the greatest change_bits */
} residual_arguments;

yoke_status stencil_on_cpu(device *self, const void *arguments);
yoke_status stencil_limit_cpu_steps(device *self, void *arguments);

DECLARE_OPERATION(stencil, stencil_arguments);
DECLARE_OPERATION(residual, residual_arguments);
