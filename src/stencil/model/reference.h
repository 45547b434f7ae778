/* A model's verifier. It steps whole copies of the fields on the host, a cell and an instruction at a time,
 * and shares no evaluating code with the back ends, nor any with the partitioning. */
#pragma once

#include "stencil/model/method.h"

typedef struct model_reference {
    const yoke_model *model;
    const model_method *method; /* for its form and the caller's points */
    yoke_array *const *fields;
    char *before[MODEL_FIELDS], *after[MODEL_FIELDS];
    double *timed;
} model_reference;

/* Copies the fields as they are before the run. */
yoke_status reference_open(model_reference *self);
/* Takes the steps that the run took, and compares the fields and the receivers' records bit for bit. */
yoke_status reference_compare(model_reference *self, uint64_t steps);
void reference_close(model_reference *self);
