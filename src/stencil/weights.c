/* From a preset, or the caller's weights, to the pattern that the back ends run. */
#include "stencil/linear.h"

#include <stdlib.h>

static const double default_upwind = 0.25;
static const double default_heat = 0.125;

typedef struct weights {
    double at[MAX_SIDE][MAX_SIDE][MAX_SIDE]; /* z, y, x about the centre */
} weights;

/* The frame's axis for the array's, counted from its last: the first is always z. */
static int frame_axis(int axes, int from_last) {
    return from_last == axes - 1 ? AXIS_Z : AXIS_X - from_last;
}

static double *face(weights *table, int axis, int shift) {
    return &table->at[MAX_RADIUS + (axis == AXIS_Z) * shift][MAX_RADIUS + (axis == AXIS_Y) * shift]
                     [MAX_RADIUS + (axis == AXIS_X) * shift];
}

static yoke_status validate_coefficients(const yoke_stencil_options *options, int axes, yoke_error *error) {
    const int count = options->coefficient_count;
    if (count != 0 && options->preset != YOKE_UPWIND && options->preset != YOKE_HEAT)
        return FAIL(error, YOKE_BAD_ARGUMENT, "only upwind and heat take coefficients");
    if (count != 0 && count != 1 && count != axes)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a %d-D array takes 1 coefficient or one per axis, not %d",
                    axes, count);
    for (int i = 0; i < count; i++)
        if (!isfinite(options->coefficients[i]))
            return FAIL(error, YOKE_BAD_ARGUMENT, "coefficient %d is not finite", i + 1);
    return YOKE_OK;
}

static void transport_weights(weights *table, yoke_team *team, const yoke_stencil_options *options,
                              int axes) {
    const bool is_heat = options->preset == YOKE_HEAT;
    const double usual = is_heat ? default_heat : default_upwind;
    double centre = 1;
    double sum = 0;
    bool is_negative = false;
    for (int i = 0; i < axes; i++) {
        const int given = options->coefficient_count;
        const double coefficient = given ? options->coefficients[given == 1 ? 0 : i] : usual;
        const int axis = frame_axis(axes, i);
        if (is_heat)
            *face(table, axis, -1) = *face(table, axis, 1) = coefficient;
        else
            *face(table, axis, coefficient < 0 ? 1 : -1) = fabs(coefficient);
        centre -= is_heat ? 2 * coefficient : fabs(coefficient);
        sum += fabs(coefficient);
        is_negative |= coefficient < 0;
    }
    *face(table, AXIS_Z, 0) = centre;
    const double rounding = 1e-12;
    if (is_heat && (is_negative || sum > 0.5 + rounding))
        team_notice(team, "heat is unstable unless no coefficient is negative and their sum is at most 0.5");
    if (!is_heat && sum > 1 + rounding)
        team_notice(team, "upwind is unstable unless the coefficients' magnitudes sum to at most 1");
}

static void box_weights(weights *table, int axes) {
    const int y_reach = axes == 3;
    const int x_reach = axes >= 2;
    for (int z = -1; z <= 1; z++)
        for (int y = -y_reach; y <= y_reach; y++)
            for (int x = -x_reach; x <= x_reach; x++)
                table->at[MAX_RADIUS + z][MAX_RADIUS + y][MAX_RADIUS + x] = 1 / pow(3, axes);
}

static yoke_status preset_weights(weights *table, yoke_team *team, const yoke_stencil_options *options,
                                  int axes) {
    if (options->preset < YOKE_UPWIND || options->preset > YOKE_BOX)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "%d is not a yoke_preset", options->preset);
    TRY(validate_coefficients(options, axes, &team->error));
    if (options->preset == YOKE_BOX)
        box_weights(table, axes);
    else if (options->preset != YOKE_JACOBI)
        transport_weights(table, team, options, axes);
    else
        for (int i = 0; i < axes; i++)
            *face(table, frame_axis(axes, i), -1) = *face(table, frame_axis(axes, i), 1) = 0.5 / axes;
    return YOKE_OK;
}

static yoke_status own_weights(weights *table, const yoke_stencil_options *options, int axes,
                               yoke_error *error) {
    if (options->preset != YOKE_NO_PRESET || options->coefficient_count != 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "weights take the place of a preset and its coefficients");
    int sides[AXES] = {1, 1, 1};
    for (int axis = 0; axis < AXES; axis++) {
        const uint32_t side = options->weight_shape[axis];
        if (axis < axes ? side == 0 : side != 0)
            return FAIL(error, YOKE_BAD_ARGUMENT, "the weights of a %d-D array have %d axes too", axes, axes);
        if (axis < axes && (side % 2 == 0 || side > MAX_SIDE))
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "each side of the weights is odd and at most %d (a radius of %d), not %u", MAX_SIDE,
                        MAX_RADIUS, side);
        if (axis < axes)
            sides[frame_axis(axes, axes - 1 - axis)] = (int)side;
    }
    const double *next = options->weights;
    for (int z = -sides[AXIS_Z] / 2; z <= sides[AXIS_Z] / 2; z++)
        for (int y = -sides[AXIS_Y] / 2; y <= sides[AXIS_Y] / 2; y++)
            for (int x = -sides[AXIS_X] / 2; x <= sides[AXIS_X] / 2; x++)
                table->at[MAX_RADIUS + z][MAX_RADIUS + y][MAX_RADIUS + x] = *next++;
    return YOKE_OK;
}

static bool folds(const yoke_side_rule *side) {
    return side->boundary == YOKE_NEAREST || side->boundary == YOKE_REFLECT || side->boundary == YOKE_MIRROR;
}

void frame_add_reach(stencil_frame *frame, const int shift[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        const yoke_side_rule *sides = frame->sides[axis];
        const bool is_two_sided = folds(&sides[LOW_END]) || folds(&sides[HIGH_END]);
        const int reach = abs(shift[axis]);
        const int end = shift[axis] > 0;
        if ((is_two_sided || end == LOW_END) && reach > frame->before[axis])
            frame->before[axis] = reach;
        if ((is_two_sided || end == HIGH_END) && reach > frame->after[axis])
            frame->after[axis] = reach;
        if (sides[end].boundary == YOKE_FIXED && reach > frame->held[axis][end])
            frame->held[axis][end] = reach;
    }
}

/* A read that one side turns back could cross the other, and there is no saying what it gets there. */
yoke_status frame_require_room(const stencil_frame *frame, yoke_error *error) {
    for (int axis = 0; axis < AXES; axis++)
        for (int end = 0; end < ENDS; end++) {
            const yoke_side_rule *side = &frame->sides[axis][end];
            if (folds(side) && side->boundary != YOKE_NEAREST &&
                side->boundary != frame->sides[axis][!end].boundary &&
                frame->extent[axis] <= frame->before[axis])
                return FAIL(error, YOKE_BAD_ARGUMENT,
                            "an axis that is reflected or mirrored at one end only needs more than %d cells, "
                            "which is how far the stencil reads",
                            frame->before[axis]);
        }
    return YOKE_OK;
}

static double rounded(yoke_dtype dtype, double number) {
    return dtype == YOKE_F32 ? (float)number : number;
}

yoke_status frame_make(stencil_frame *frame, const yoke_array_spec *spec, const yoke_side_rule sides[],
                       yoke_error *error) {
    /* No read leaves an axis that the array lacks, so its rules only need to be like the others. */
    *frame = (stencil_frame){{1, 1, 1}};
    for (int i = 0; i < AXES * ENDS; i++)
        frame->sides[i / ENDS][i % ENDS] =
            (yoke_side_rule){sides->boundary, rounded(spec->dtype, sides->cval)};
    for (int i = 0; i < spec->rank * ENDS; i++) {
        const yoke_side_rule side = {sides[i].boundary, rounded(spec->dtype, sides[i].cval)};
        if ((unsigned)side.boundary > YOKE_CONSTANT)
            return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_boundary", side.boundary);
        if (isfinite(sides[i].cval) && !isfinite(side.cval))
            return FAIL(error, YOKE_BAD_ARGUMENT, "the border's value %g does not fit in f32", sides[i].cval);
        if (side.boundary == YOKE_WRAP && sides[i ^ 1].boundary != YOKE_WRAP)
            return FAIL(error, YOKE_BAD_ARGUMENT, "axis %d wraps at one end only; wrap needs both", i / ENDS);
        const int axis = frame_axis(spec->rank, spec->rank - 1 - i / ENDS);
        frame->extent[axis] = (int64_t)spec->shape[i / ENDS];
        frame->sides[axis][i % ENDS] = side;
    }
    return YOKE_OK;
}

uint64_t frame_hash_sides(const stencil_frame *frame) {
    uint64_t hash = 0;
    for (int i = 0; i < AXES * ENDS; i++) {
        const yoke_side_rule *side = &frame->sides[i / ENDS][i % ENDS];
        hash = random_at(hash ^ bits_of_f64(side->cval), side->boundary);
    }
    return hash;
}

/* Whether every read along the axis comes back to the cell that it started from. */
static bool leads_back(const stencil_frame *frame, int axis) {
    const yoke_side_rule *sides = frame->sides[axis];
    return frame->extent[axis] == 1 && sides[LOW_END].boundary == sides[HIGH_END].boundary &&
           (folds(sides) || sides->boundary == YOKE_WRAP);
}

static void append_tap(stencil_pattern *pattern, stencil_tap tap) {
    stencil_frame *frame = &pattern->frame;
    for (int axis = 0; axis < AXES; axis++)
        tap.shift[axis] = leads_back(frame, axis) ? 0 : tap.shift[axis];
    frame_add_reach(frame, tap.shift);
    for (int axis = 0; axis < AXES; axis++)
        tap.offset = tap.offset * frame->extent[axis] + tap.shift[axis];
    pattern->taps[frame->tap_count++] = tap;
}

yoke_status stencil_pattern_make(stencil_pattern *pattern, const yoke_array *array,
                                 const yoke_stencil_options *options) {
    yoke_team *team = array->team;
    const yoke_array_spec *spec = &array->spec;
    TRY(array_require_field(array));
    yoke_side_rule alike[AXES * ENDS];
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        alike[i] = (yoke_side_rule){options->boundary, options->cval};
    *pattern = (stencil_pattern){spec->dtype, options->forcing != NULL};
    TRY(frame_make(&pattern->frame, spec, options->sides ? options->sides : alike, &team->error));
    weights table = {0};
    TRY(options->weights ? own_weights(&table, options, spec->rank, &team->error)
                         : preset_weights(&table, team, options, spec->rank));
    for (int i = 0; i < MAX_TAPS; i++) {
        const int z = i / MAX_SIDE / MAX_SIDE;
        const int y = i / MAX_SIDE % MAX_SIDE;
        const int x = i % MAX_SIDE;
        const double weight = rounded(spec->dtype, table.at[z][y][x]);
        if (!isfinite(weight))
            return FAIL(&team->error, YOKE_BAD_ARGUMENT, "a weight is not finite in the array's type");
        if (weight != 0)
            append_tap(pattern, (stencil_tap){weight, {z - MAX_RADIUS, y - MAX_RADIUS, x - MAX_RADIUS}});
    }
    return frame_require_room(&pattern->frame, &team->error);
}
