/* From a model as written to its form. */
#pragma once

#include "stencil/model/syntax.h"

/* A model of one updated field that is a weighted sum of its neighbours, and perhaps one more field. Its form
 * then sums as `stencil` does, so either one's kernel may run it. */
typedef struct linear_model {
    bool is_linear;
    int forcing;              /* that field, or NONE */
    double weights[MAX_TAPS]; /* as in yoke_stencil_options, with sides of MAX_SIDE */
} linear_model;

/* A form is released whether or not these succeed. The first makes a step, and the second the one stage that
 * gives a field its first value. */
yoke_status model_lower(const yoke_model *model, const yoke_array_spec *spec, model_form *form,
                        linear_model *linear, yoke_error *error);
yoke_status model_lower_start(const yoke_model *model, const yoke_array_spec *spec, int field,
                              uint64_t first_step, model_form *form, yoke_error *error);
void form_release(model_form *form);
/* The timed values of step `t`, in f64. `scratch` has room for a number for each timed instruction. */
void form_compute_timed(const model_form *form, uint64_t t, double *scratch, double *values);
