/* Models on the CPU. An interpreter runs each instruction over a strip of a row, so that its loops vectorise,
 * its operands stay in the first cache, and choosing the instruction costs little. */
#include "device/device.h"
#include "stencil/model/step.h"

#include <stdlib.h>
#include <tgmath.h>

enum { STRIP_BYTES = 2048, BLOCK_BYTES = 256, TILE_BYTES = 512 * 1024, DEEPEST = 8 };

/* A strip's values. One that is the same for all cells has a single block, and a stride of 0. */
typedef struct operand {
    const char *cells;
    size_t stride;
} operand;

static inline float power_of_two_f32(float k) {
    const uint32_t bits = (uint32_t)bits_of_f32(k + (0x1p23F + 127)) << 23;
    memcpy(&k, &bits, sizeof k);
    return k;
}

static inline double power_of_two_f64(double k) {
    const uint64_t bits = bits_of_f64(k + (0x1p52 + 1023)) << 52;
    memcpy(&k, &bits, sizeof k);
    return k;
}

#define power_of_two(k) _Generic((k), float : power_of_two_f32, double : power_of_two_f64)(k)
#define exponent_of(x)                                                                                       \
    (real)(sizeof(real) == 4 ? (int)(bits_of_f32((float)(x)) >> 23) - 127                                    \
                             : (int)(bits_of_f64(x) >> 52) - 1023)

#define OPERATE_ON_BLOCKS(name, count, expression)                                                           \
    case OP_##name:                                                                                          \
        for (size_t block = 0; block < blocks; block++, result += BLOCK_BYTES / sizeof(real)) {              \
            const real *first = (const real *)(in[0].cells + block * in[0].stride);                          \
            const real *second = (const real *)(in[(count) > 1].cells + block * in[(count) > 1].stride);     \
            const real *third = (const real *)(in[(count)-1].cells + block * in[(count)-1].stride);          \
            _Pragma("omp simd") for (size_t i = 0; i < BLOCK_BYTES / sizeof(real); i++) {                    \
                __attribute__((unused)) const real a = first[i], b = second[i], c = third[i];                \
                result[i] = expression;                                                                      \
            }                                                                                                \
        }                                                                                                    \
        return;

#define DEFINE_OPERATE(name, type)                                                                           \
    WIDELY_VECTORISED static void name(model_op op, operand in_a, operand in_b, operand in_c, void *cells,   \
                                       size_t blocks) {                                                      \
        typedef type real;                                                                                   \
        const operand in[] = {in_a, in_b, in_c};                                                             \
        real *result = cells;                                                                                \
        switch (op) {                                                                                        \
            FOR_EACH_OPERATOR(OPERATE_ON_BLOCKS)                                                             \
        default:                                                                                             \
            return;                                                                                          \
        }                                                                                                    \
    }

#if defined(__x86_64__) && !defined(YOKE_SANITIZED)
#define WIDELY_VECTORISED __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define WIDELY_VECTORISED
#endif

DEFINE_OPERATE(operate_f32, float)
DEFINE_OPERATE(operate_f64, double)

/* One thread's. */
typedef struct interpreter {
    const model_arguments *work;
    const model_sweep *sweep;
    size_t cell_bytes;
    int along;         /* the strips' axis: x, or z in 1-D */
    char *slots;       /* a strip for each */
    char *blocks;      /* a block for each instruction */
    operand *operands; /* each instruction's result */
    int64_t at[AXES];  /* the strip's first cell */
    int64_t count;
} interpreter;

static void put(const interpreter *job, char *cells, int64_t index, double value) {
    if (job->cell_bytes == sizeof(float))
        ((float *)cells)[index] = (float)value;
    else
        ((double *)cells)[index] = value;
}

static operand splat(const interpreter *job, char *block, double value) {
    for (size_t i = 0; i < BLOCK_BYTES / sizeof(float) && job->cell_bytes == sizeof(float); i++)
        ((float *)block)[i] = (float)value;
    for (size_t i = 0; i < BLOCK_BYTES / sizeof(double) && job->cell_bytes == sizeof(double); i++)
        ((double *)block)[i] = value;
    return (operand){block, 0};
}

static const void *field_read_by(const interpreter *job, const model_instruction *leaf) {
    return leaf->op != OP_READ ? NULL
           : leaf->is_new      ? job->sweep->after[leaf->index]
                               : job->sweep->before[leaf->index];
}

static double leaf_of_cell(const interpreter *job, const model_instruction *leaf, int64_t i) {
    const model_form *form = job->work->form;
    int64_t at[AXES] = {job->at[AXIS_Z], job->at[AXIS_Y], job->at[AXIS_X]};
    at[job->along] += i;
    return leaf_at(&form->frame, form->rules, form->dtype, form->seed, leaf, field_read_by(job, leaf), at);
}

static void fill_by_cells(const interpreter *job, const model_instruction *leaf, char *slot, int64_t first,
                          int64_t end) {
    for (int64_t i = first; i < end; i++)
        put(job, slot, i, leaf_of_cell(job, leaf, i));
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < high ? value : high;
    return value > low ? value : low;
}

/* Where the strip's first cell would read if its own axis had no ends, or NULL if that is a constant. */
static const char *line_read_by(const interpreter *job, const model_instruction *leaf) {
    const model_form *form = job->work->form;
    const yoke_side_rule *outside = NULL;
    int64_t index = 0;
    for (int axis = 0; axis < AXES; axis++) {
        const int64_t position = axis == AXIS_Z ? true_plane(&form->frame, job->at[axis]) : job->at[axis];
        index = index * form->frame.extent[axis] + job->at[axis] +
                (axis == job->along || leaf->shift[axis] == 0
                     ? leaf->shift[axis]
                     : land(&form->frame, &form->rules[leaf->index], axis, position, leaf->shift[axis],
                            &outside));
    }
    return outside ? NULL : address_from(field_read_by(job, leaf), (uint64_t)index * job->cell_bytes);
}

/* The strip's middle is read in place or copied, and only its ends go through the rules. */
static operand load_leaf(const interpreter *job, const model_instruction *leaf, char *slot) {
    const int along = job->along;
    const int shift = (int)leaf->shift[along];
    const int64_t start = job->at[along];
    const int64_t extent = job->work->form->frame.extent[along];
    const int64_t low = clamp((shift < 0 ? -shift : leaf->margins[along][LOW_END]) - start, 0, job->count);
    const int64_t high =
        clamp(extent - (shift > 0 ? shift : leaf->margins[along][HIGH_END]) - start, low, job->count);
    const size_t bytes = (size_t)job->count * job->cell_bytes;
    const bool is_all_inner = low == 0 && high == job->count;
    const char *line = leaf->op == OP_READ ? line_read_by(job, leaf) : NULL;
    if (line && is_all_inner && bytes % BLOCK_BYTES == 0)
        return (operand){line, BLOCK_BYTES};
    if (line) {
        memcpy(slot + (size_t)low * job->cell_bytes, line + (size_t)low * job->cell_bytes,
               (size_t)(high - low) * job->cell_bytes);
    } else if (leaf->op == OP_RANDOM) {
        fill_by_cells(job, leaf, slot, low, high);
    } else if (leaf->op == OP_POSITION && leaf->index == along) {
        for (int64_t i = low; i < high; i++)
            put(job, slot, i, (double)(start + i));
    } else if (low < high) {
        const operand same = splat(job, slot, leaf_of_cell(job, leaf, low));
        if (is_all_inner)
            return same;
        for (size_t done = BLOCK_BYTES; done < bytes; done += BLOCK_BYTES)
            memcpy(slot + done, slot, BLOCK_BYTES);
    }
    fill_by_cells(job, leaf, slot, 0, low);
    fill_by_cells(job, leaf, slot, high, job->count);
    return (operand){slot, BLOCK_BYTES};
}

static void store_strip(const interpreter *job, int field, operand values) {
    const int64_t *extent = job->work->form->frame.extent;
    const int64_t index =
        (job->at[AXIS_Z] * extent[AXIS_Y] + job->at[AXIS_Y]) * extent[AXIS_X] + job->at[AXIS_X];
    char *target = address_from(job->sweep->after[field], (uint64_t)index * job->cell_bytes);
    const size_t bytes = (size_t)job->count * job->cell_bytes;
    const size_t piece = values.stride ? bytes : BLOCK_BYTES;
    for (size_t done = 0; done < bytes; done += piece)
        memcpy(target + done, values.cells, min_u64(piece, bytes - done));
}

static void compute_strip(const interpreter *job, const model_instruction *code, int length) {
    const size_t blocks = divide_up((size_t)job->count * job->cell_bytes, BLOCK_BYTES);
    operand *results = job->operands;
    for (int i = 0; i < length; i++) {
        const model_instruction *does = &code[i];
        char *slot = job->slots + (size_t)does->slot * STRIP_BYTES;
        if (does->op < OP_CONSTANT) {
            /* An operand that the operator lacks is -1, for which there is room. */
            (job->cell_bytes == sizeof(float) ? operate_f32 : operate_f64)(
                does->op, results[does->operands[0]], results[does->operands[1]], results[does->operands[2]],
                slot, blocks);
            results[i] = (operand){slot, BLOCK_BYTES};
        } else if (does->op == OP_STORE && job->sweep->after[does->index]) {
            store_strip(job, does->index, results[does->operands[0]]);
        } else if (does->op >= OP_READ && does->op != OP_STORE) {
            results[i] = load_leaf(job, does, slot);
        }
    }
}

static uint64_t table_row(const model_arguments *work, const model_sweep *sweep) {
    return (*work->clock + work->ahead + (uint64_t)sweep->step) & (work->tables->window - 1);
}

static double input_at(const model_arguments *work, const model_sweep *sweep, int64_t column) {
    return cell_at(work->form->dtype, work->tables->inputs,
                   (int64_t)(table_row(work, sweep) * work->tables->input_width) + column);
}

static yoke_status compute(void *context, const model_sweep *sweep) {
    interpreter *job = context;
    const model_form *form = job->work->form;
    const model_instruction *code = form->code + form->stages[sweep->stage].first;
    const int length = form->stages[sweep->stage].end - form->stages[sweep->stage].first;
    job->sweep = sweep;
    for (int i = 0; i < length; i++)
        if (code[i].op == OP_CONSTANT || code[i].op == OP_NUMBER || code[i].op == OP_TIMED)
            job->operands[i] =
                splat(job, job->blocks + (size_t)i * BLOCK_BYTES,
                      code[i].op == OP_TIMED ? input_at(job->work, sweep, code[i].index) : code[i].value);
    const int64_t ends[AXES] = {sweep->high, form->frame.extent[AXIS_Y], form->frame.extent[AXIS_X]};
    int64_t strides[AXES] = {1, 1, 1};
    strides[job->along] = (int64_t)(STRIP_BYTES / job->cell_bytes);
    int64_t *at = job->at;
    for (at[AXIS_Z] = sweep->low; at[AXIS_Z] < ends[AXIS_Z]; at[AXIS_Z] += strides[AXIS_Z])
        for (at[AXIS_Y] = 0; at[AXIS_Y] < ends[AXIS_Y]; at[AXIS_Y]++)
            for (at[AXIS_X] = 0; at[AXIS_X] < ends[AXIS_X]; at[AXIS_X] += strides[AXIS_X]) {
                job->count = clamp(ends[job->along] - at[job->along], 0, strides[job->along]);
                compute_strip(job, code, length);
            }
    return YOKE_OK;
}

static const model_point *first_point_from(const model_tables *tables, int64_t cell) {
    range left = {0, tables->point_count};
    while (left.begin < left.end) {
        const uint64_t middle = left.begin + range_length(left) / 2;
        left =
            tables->points[middle].cell < cell ? (range){middle + 1, left.end} : (range){left.begin, middle};
    }
    return tables->points + left.begin;
}

static yoke_status visit_points(void *context, const model_sweep *sweep, range tile) {
    const interpreter *job = context;
    const model_form *form = job->work->form;
    const model_tables *tables = job->work->tables;
    const int64_t cells = form->frame.extent[AXIS_Y] * form->frame.extent[AXIS_X];
    /* A lap is a run of planes that lie together in the array. */
    for (int64_t z = sweep->low, planes = 0; z < sweep->high; z += planes) {
        const int64_t first = true_plane(&form->frame, z);
        planes = clamp(sweep->high - z, 0, form->frame.extent[AXIS_Z] - first);
        const model_point *end = first_point_from(tables, (first + planes) * cells);
        for (const model_point *point = first_point_from(tables, first * cells); point < end; point++) {
            const int64_t index = point->cell + (z - first) * cells;
            char *cell = address_from(sweep->after[point->field], (uint64_t)index * job->cell_bytes);
            const double value = cell_at(form->dtype, cell, 0);
            if (!point->is_receiver)
                put(job, cell, 0, value + input_at(job->work, sweep, point->column));
            else if (index >= (int64_t)tile.begin * cells && index < (int64_t)tile.end * cells)
                put(job, tables->records,
                    point->column * (int64_t)tables->window + (int64_t)table_row(job->work, sweep), value);
        }
    }
    return YOKE_OK;
}

static yoke_status copy(void *context, void *target, const void *source, size_t bytes) {
    (void)context;
    memcpy(target, source, bytes);
    return YOKE_OK;
}

/* The planes of all fields that stay in a core's cache. */
static uint64_t cached_planes(const model_form *form) {
    return TILE_BYTES / (form_plane_bytes(form) * (uint64_t)form->field_count);
}

/* As deep as keeps the repeated work on the neighbours' planes under an eighth. */
yoke_status model_limit_on_cpu(device *self, void *arguments) {
    (void)self;
    model_arguments *work = arguments;
    const uint64_t reach = max_u64((uint64_t)work->form->before + (uint64_t)work->form->after, 1);
    work->steps =
        (int)min_u64((uint64_t)work->steps, min_u64(1 + cached_planes(work->form) / (4 * reach), DEEPEST));
    return YOKE_OK;
}

yoke_status model_on_cpu(device *self, const void *arguments) {
    const model_arguments *work = arguments;
    const model_form *form = work->form;
    const uint64_t count = range_length(work->planes);
    const uint64_t work_items =
        count * form_plane_bytes(form) * (uint64_t)work->steps * (uint64_t)form->length / 64;
    const uint64_t shares = min_u64(min_u64(count, (uint64_t)self->threads), 1 + work_items / PARALLEL_ITEMS);
    const uint64_t planes =
        max_u64(cached_planes(form), 1 + 4 * ((uint64_t)form->before + (uint64_t)form->after));
    const size_t slot_bytes = (size_t)form->slot_count * STRIP_BYTES;
    const size_t block_bytes = (size_t)form->length * BLOCK_BYTES;
    const size_t own_bytes =
        round_up(slot_bytes + block_bytes + ((size_t)form->length + 1) * sizeof(operand), BLOCK_BYTES);
    const size_t bytes =
        own_bytes + round_up(model_scratch_bytes(form, work->steps, min_u64(planes, count)), BLOCK_BYTES);
    char *buffers = aligned_alloc(BLOCK_BYTES, shares * bytes);
    if (!buffers)
        return FAIL_HOST_MEMORY(&self->error, shares * bytes);
#pragma omp parallel for num_threads(self->threads) if (shares > 1)
    for (uint64_t share = 0; share < shares; share++) {
        USE_STANDARD_ARITHMETIC;
        char *own = memset(buffers + share * bytes, 0, own_bytes);
        interpreter job = {work,
                           .cell_bytes = dtype_size(form->dtype),
                           .along = form_plane_bytes(form) == dtype_size(form->dtype) ? AXIS_Z : AXIS_X,
                           .slots = own,
                           .blocks = own + slot_bytes,
                           .operands = (operand *)(own + slot_bytes + block_bytes) + 1};
        const range mine = range_share(count, shares, share);
        const uint64_t tiles = divide_up(range_length(mine), planes);
        for (uint64_t i = 0; i < tiles; i++) {
            const range tile = range_share(range_length(mine), tiles, i);
            const uint64_t first = work->planes.begin + mine.begin;
            model_sweep_tile(work, (range){first + tile.begin, first + tile.end}, own + own_bytes,
                             &(sweeper){&job, compute, visit_points, copy});
        }
    }
    free(buffers);
    return YOKE_OK;
}
