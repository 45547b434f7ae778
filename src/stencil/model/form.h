/* A model as the back ends see it, for one shape and type.
 *
 * A step is a list of stages, and a stage is straight-line code for one cell. A line starts a later stage
 * only by reading a new value at an offset. Which products are fused, and how exp and its kin are computed,
 * is settled here and not by a compiler, which is why the back ends agree bit for bit. */
#pragma once

#include "base/hash.h"
#include "stencil/model/operators.h"
#include "stencil/pattern.h"

enum { MODEL_FIELDS = 64, FARTHEST_READ = 8, MOST_SLOTS = 1024 };

typedef struct model_instruction {
    double value;
    model_op op;
    int index;
    int operands[3]; /* earlier instructions, or -1 */
    /* For interpreters: where the result is kept, and then the operands. Slots are used again. */
    int16_t slot, operand_slots[3];
    int8_t shift[AXES];
    uint8_t margins[AXES][2];
    bool is_new;
} model_instruction;

typedef struct model_stage {
    int first, end;    /* among the form's instructions; operands count from `first` */
    int before, after; /* how many planes away its reads can land */
} model_stage;

typedef struct model_frame {
    int64_t extent[AXES];
    /* Some field wraps along z. All halos then hold planes from the other end, numbered below 0 or past the
     * last, and the other fields still meet their borders there. */
    bool wraps;
} model_frame;

typedef struct field_rules {
    yoke_side_rule sides[AXES][2];
} field_rules;

typedef struct model_form {
    yoke_dtype dtype;
    model_frame frame;
    int field_count;
    uint64_t updated;         /* a bit for each field that the stages store */
    uint64_t pointed;         /* and for each that has sources or receivers */
    bool has_twin_sources;    /* in one cell of a field */
    int copies[MODEL_FIELDS]; /* for `old' = u`, u if a pass of one step rotates the buffers instead; else -1
                               */
    field_rules rules[MODEL_FIELDS];

    model_instruction *code;
    int length, slot_count;
    model_stage stages[MODEL_FIELDS];
    int stage_count;
    model_stage timed; /* what depends on t alone: it runs on the host, in f64 */
    int timed_count, number_count;
    int before, after; /* of a whole step */
    uint64_t seed;
} model_form;

YOKE_INLINE bool has_bit(uint64_t bits, int index) {
    return bits >> index & 1;
}

/* Where a plane lies in the array, even if it is one of a halo that wraps. */
YOKE_INLINE int64_t true_plane(const model_frame *frame, int64_t z) {
    return fold_index(YOKE_WRAP, frame->extent[AXIS_Z], z);
}

/* Widens [*low, *high], which holds `shift`, by the offsets at which a read can land when it is folded. */
YOKE_INLINE void widen_by_folding(const yoke_side_rule sides[2], int shift, int *low, int *high) {
    const yoke_boundary boundary = sides[shift > 0].boundary;
    const int far = shift < 0 ? -shift : shift;
    const int back = boundary == YOKE_MIRROR ? far : boundary == YOKE_REFLECT ? far - 1 : 0;
    if (shift == 0 || (boundary != YOKE_MIRROR && boundary != YOKE_REFLECT && boundary != YOKE_NEAREST))
        return;
    *high = shift < 0 && back > *high ? back : *high;
    *low = shift > 0 && -back < *low ? -back : *low;
}

/* Where a read lands along one axis, as a shift from `position`, which is in the array. Beyond a constant or
 * a fixed side it lands nowhere: it gets 0, and `*outside` that side. */
YOKE_INLINE int64_t land(const model_frame *frame, const field_rules *rules, int axis, int64_t position,
                         int shift, const yoke_side_rule **outside) {
    const yoke_side_rule *side = &rules->sides[axis][shift > 0];
    const int64_t extent = frame->extent[axis];
    if ((position + shift >= 0 && position + shift < extent) ||
        (axis == AXIS_Z && side->boundary == YOKE_WRAP))
        return shift;
    if (side->boundary != YOKE_CONSTANT && side->boundary != YOKE_FIXED)
        return fold_index(side->boundary, extent, position + shift) - position;
    *outside = side;
    return 0;
}

/* What a leaf that depends on the cell gives at `at`, whose plane may be one of a halo. `cells` is where
 * plane 0 of the field that it reads would be. */
YOKE_INLINE double leaf_at(const model_frame *frame, const field_rules *rules, yoke_dtype dtype,
                           uint64_t seed, const model_instruction *leaf, const void *cells,
                           const int64_t at[AXES]) {
    const yoke_side_rule *outside = NULL;
    int64_t index = 0;
    bool is_held = false;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t position = axis == AXIS_Z ? true_plane(frame, at[axis]) : at[axis];
        if (leaf->op == OP_POSITION && leaf->index == axis)
            return (double)position;
        is_held |= position < leaf->margins[axis][LOW_END] ||
                   position >= frame->extent[axis] - leaf->margins[axis][HIGH_END];
        index = index * frame->extent[axis] + at[axis];
        if (leaf->op == OP_READ)
            index += land(frame, &rules[leaf->index], axis, position, leaf->shift[axis], &outside);
    }
    if (leaf->op == OP_READ)
        return outside ? outside->cval : cell_at(dtype, cells, index);
    if (leaf->op == OP_HELD)
        return is_held;
    const uint64_t draw = random_at(random_at(seed, (uint64_t)leaf->index), (uint64_t)index);
    return dtype == YOKE_F32 ? (double)(draw >> 40) * 0x1p-24 : (double)(draw >> 11) * 0x1p-53;
}
