#include "stencil/model/reference.h"

#include "stencil/verify.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static double get(bool is_narrow, const char *cells, int64_t index) {
    return is_narrow ? ((const float *)cells)[index] : ((const double *)cells)[index];
}

static void set(bool is_narrow, char *cells, int64_t index, double value) {
    if (is_narrow)
        ((float *)cells)[index] = (float)value;
    else
        ((double *)cells)[index] = value;
}

/* The caller rounds to f32. That gives what f32 arithmetic would, except for a fused multiply-add. */
static double calculate(model_op op, bool is_narrow, double a, double b, double c) {
    /* clang-format off */
    switch (op) {
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return a * b;
    case OP_DIVIDE: return a / b;
    case OP_MULTIPLY_ADD: return is_narrow ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case OP_NEGATE: return -a;
    case OP_ABS: return fabs(a);
    case OP_FLOOR: return floor(a);
    case OP_SQRT: return sqrt(a);
    case OP_MIN: return isunordered(a, b) ? NAN : b <= a ? b : a;
    case OP_MAX: return isunordered(a, b) ? NAN : b >= a ? b : a;
    case OP_LESS: return isless(a, b);
    case OP_LESS_EQUAL: return islessequal(a, b);
    case OP_EQUAL: return a == b;
    case OP_UNEQUAL: return a != b;
    case OP_AND: return a != 0 && b != 0;
    case OP_OR: return a != 0 || b != 0;
    case OP_SELECT: return a == 0 ? c : b;
    case OP_POWER_OF_TWO: return isfinite(a) ? scalbn(1, (int)fmax(fmin(a, 9999), -9999)) : NAN;
    default: return logb(a);
    }
    /* clang-format on */
}

/* As numpy.pad would extend an axis of `size` cells. */
static int64_t padded(yoke_boundary mode, int64_t position, int64_t size) {
    const int64_t period = mode == YOKE_WRAP ? size : mode == YOKE_REFLECT ? 2 * size : 2 * size - 2;
    if (mode == YOKE_NEAREST || period == 0)
        return position < 0 ? 0 : size - 1;
    const int64_t within = (position % period + period) % period;
    return within < size ? within : period - within - (mode == YOKE_REFLECT);
}

static double read_neighbour(const model_reference *self, const model_instruction *read,
                             const int64_t at[AXES]) {
    const model_form *form = &self->method->form;
    const int64_t *extent = form->frame.extent;
    const char *cells = (read->is_new ? self->after : self->before)[read->index];
    const int64_t z = at[AXIS_Z] + read->shift[AXIS_Z];
    const int64_t y = at[AXIS_Y] + read->shift[AXIS_Y];
    const int64_t x = at[AXIS_X] + read->shift[AXIS_X];
    if ((z | y | x) >= 0 && z < extent[AXIS_Z] && y < extent[AXIS_Y] && x < extent[AXIS_X])
        return get(form->dtype == YOKE_F32, cells, (z * extent[AXIS_Y] + y) * extent[AXIS_X] + x);
    int64_t index = 0;
    int64_t stride = 1;
    for (int axis = AXES - 1; axis >= 0; stride *= form->frame.extent[axis--]) {
        int64_t position = at[axis] + read->shift[axis];
        if (position < 0 || position >= form->frame.extent[axis]) {
            const yoke_side_rule side = form->rules[read->index].sides[axis][position > 0];
            if (side.boundary == YOKE_CONSTANT || side.boundary == YOKE_FIXED)
                return side.cval;
            position = padded(side.boundary, position, form->frame.extent[axis]);
        }
        index += position * stride;
    }
    return get(form->dtype == YOKE_F32, cells, index);
}

static bool is_held(const model_form *form, const model_instruction *test, const int64_t at[AXES]) {
    for (int axis = 0; axis < AXES; axis++)
        if (at[axis] - test->margins[axis][0] < 0 ||
            at[axis] + test->margins[axis][1] >= form->frame.extent[axis])
            return true;
    return false;
}

/* With no cell, this is the code that depends on `t` alone. */
static void evaluate(const model_reference *self, const model_stage *stage, uint64_t t, int64_t cell,
                     double *values) {
    const model_form *form = &self->method->form;
    const int64_t *extent = form->frame.extent;
    const int64_t at[AXES] = {cell / extent[2] / extent[1], cell / extent[2] % extent[1], cell % extent[2]};
    const bool is_narrow = form->dtype == YOKE_F32 && cell != NONE;
    for (int i = 0; i < stage->end - stage->first; i++) {
        const model_instruction *does = &form->code[stage->first + i];
        const int *from = does->operands;
        const double in[] = {from[0] < 0 ? 0 : values[from[0]], from[1] < 0 ? 0 : values[from[1]],
                             from[2] < 0 ? 0 : values[from[2]]};
        const double value = does->op < OP_CONSTANT    ? calculate(does->op, is_narrow, in[0], in[1], in[2])
                             : does->op == OP_READ     ? read_neighbour(self, does, at)
                             : does->op == OP_HELD     ? is_held(form, does, at)
                             : does->op == OP_POSITION ? (double)at[does->index]
                             : does->op == OP_TIME     ? (double)t
                             : does->op == OP_TIMED    ? self->timed[does->index]
                                                       : does->value;
        values[i] = is_narrow ? (float)value : value;
        if (does->op == OP_STORE && cell == NONE)
            self->timed[does->index] = in[0];
        else if (does->op == OP_STORE)
            set(is_narrow, self->after[does->index], cell, in[0]);
    }
}

static range own_cells(const yoke_array *array, int rank) {
    const range rows = array_rank_rows(array, rank);
    return (range){rows.begin * array->row_cells, rows.end * array->row_cells};
}

/* Each rank has its own rows of `cells`, and gets the others'. */
static yoke_status share(const yoke_array *array, char *cells) {
    range bytes[MAX_PARTITIONS];
    for (int rank = 0; rank < ranks_size(array->team->ranks); rank++) {
        const range rows = array_rank_rows(array, rank);
        bytes[rank] = (range){rows.begin * array->row_bytes, rows.end * array->row_bytes};
    }
    return ranks_gather(array->team->ranks, cells, bytes, &array->team->error);
}

static yoke_status fetch(yoke_array *array, char *cells) {
    return array_fetch(array, cells + array_rank_rows(array, ranks_index(array->team->ranks)).begin *
                                          array->row_bytes);
}

static yoke_status run_stage(const model_reference *self, const model_stage *stage, uint64_t t) {
    const yoke_array *array = self->fields[0];
    const model_form *form = &self->method->form;
    const range own = own_cells(array, ranks_index(array->team->ranks));
    const uint64_t shares =
        min_u64(1 + range_length(own) / 4096, (uint64_t)ranks_threads(array->team->ranks));
    const uint64_t room = (uint64_t)form->length + 16;
    double *values = malloc(shares * room * sizeof *values);
    if (!values)
        return FAIL_HOST_MEMORY(&array->team->error, shares * room * sizeof *values);
#pragma omp parallel for num_threads((int)shares)
    for (uint64_t number = 0; number < shares; number++) {
        USE_STANDARD_ARITHMETIC;
        const range mine = range_share(range_length(own), shares, number);
        for (uint64_t cell = own.begin + mine.begin; cell < own.begin + mine.end; cell++)
            evaluate(self, stage, t, (int64_t)cell, values + number * room);
    }
    free(values);
    for (int i = stage->first; i < stage->end; i++)
        TRY(form->code[i].op == OP_STORE ? share(array, self->after[form->code[i].index]) : YOKE_OK);
    return YOKE_OK;
}

static yoke_status visit(const model_reference *self, uint64_t t) {
    const model_method *method = self->method;
    const yoke_array *array = self->fields[0];
    const bool is_narrow = array->spec.dtype == YOKE_F32;
    for (const struct point_set *of = method->sources.sets; of < method->sources.sets + method->sources.count;
         of++)
        for (uint64_t p = 0; p < of->given.count; p++) {
            const int64_t cell = point_cell(&of->given, &array->spec, p);
            const double added = of->given.series[t * of->given.count + p];
            set(is_narrow, self->after[of->field], cell,
                get(is_narrow, self->after[of->field], cell) + (is_narrow ? (float)added : added));
        }
    for (const struct point_set *of = method->receivers.sets;
         of < method->receivers.sets + method->receivers.count; of++)
        for (uint64_t p = 0; p < of->given.count; p++) {
            const double wanted =
                get(is_narrow, self->after[of->field], point_cell(&of->given, &array->spec, p));
            const double noted = of->given.series[(t - method->first_step) * of->given.count + p];
            if (isnan(wanted) ? !isnan(noted) : bits_of_f64(wanted) != bits_of_f64(noted))
                return FAIL(&array->team->error, YOKE_WRONG_RESULT,
                            "receiver %" PRIu64 " of `%s` noted %.17g after step %" PRIu64
                            ", but plain stepping gives %.17g",
                            p, of->given.field, noted, t, wanted);
        }
    return YOKE_OK;
}

yoke_status reference_open(model_reference *self) {
    const model_form *form = &self->method->form;
    yoke_error *error = &self->fields[0]->team->error;
    const uint64_t bytes = round_up(array_bytes(self->fields[0]), sizeof(double));
    const uint64_t values = (uint64_t)form->timed_count + (uint64_t)form->length;
    const uint64_t copies = (uint64_t)form->field_count + (uint64_t)self->model->updated_count;
    TRY(host_allocate(&self->timed, add_capped(multiply_capped(copies, bytes), values * sizeof(double)), 1,
                      "verifying the model", error));
    char *next = (char *)(self->timed + values);
    for (int field = 0; field < form->field_count; field++) {
        self->before[field] = next;
        self->after[field] = next + (has_bit(form->updated, field) ? bytes : 0);
        next = self->after[field] + bytes;
        TRY(fetch(self->fields[field], self->before[field]));
        TRY(share(self->fields[field], self->before[field]));
    }
    return YOKE_OK;
}

yoke_status reference_compare(model_reference *self, uint64_t steps) {
    const model_form *form = &self->method->form;
    yoke_team *team = self->fields[0]->team;
    for (uint64_t done = 0; done < steps; done++) {
        const uint64_t t = self->method->first_step + done;
        evaluate(self, &form->timed, t, NONE, self->timed + form->timed_count);
        for (int stage = 0; stage < form->stage_count; stage++)
            TRY(run_stage(self, &form->stages[stage], t));
        TRY(visit(self, t));
        for (int field = 0; field < form->field_count; field++) {
            char *older = self->before[field];
            self->before[field] = self->after[field];
            self->after[field] = older;
        }
        TRY(team_progress(team, "verifying", done + 1, steps));
    }
    const range own = own_cells(self->fields[0], ranks_index(team->ranks));
    const uint64_t first = own.begin * dtype_size(form->dtype);
    for (int field = 0; field < self->model->updated_count; field++) {
        yoke_error found;
        TRY(fetch(self->fields[field], self->after[field]));
        if (verify_cells(form->dtype, own, self->before[field] + first, self->after[field] + first, &found))
            return FAIL(&team->error, YOKE_WRONG_RESULT, "in `%s`, %s", model_field(self->model, field)->name,
                        found.message);
    }
    return YOKE_OK;
}

void reference_close(model_reference *self) {
    free(self->timed);
}
