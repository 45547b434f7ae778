/* What must hold for any text at all. The seeded test and the fuzzer both call it. */
#pragma once

#include "../io/insist.h"
#include "stencil/model/lower.h"

#include <string.h>

static inline void insist_on_sound_code(const model_form *form, bool is_start) {
    INSIST(form->stage_count > 0 && form->slot_count <= MOST_SLOTS);
    for (const model_stage *stage = form->stages; stage < form->stages + form->stage_count; stage++)
        for (int i = 0; i < stage->end - stage->first; i++) {
            const model_instruction *does = &form->code[stage->first + i];
            INSIST(does->op != OP_TIME && (is_start || does->op != OP_RANDOM));
            INSIST((does->op != OP_READ && does->op != OP_STORE) || does->index < form->field_count);
            for (int k = 0; k < 3; k++)
                INSIST(does->operands[k] < i);
        }
}

/* Of a field's first value, or of the step if it is NONE. */
static inline void check_lowering(const yoke_model *model, const yoke_array_spec *spec, int field) {
    model_form form;
    linear_model linear;
    yoke_error error = {0};
    const yoke_status status = field == NONE ? model_lower(model, spec, &form, &linear, &error)
                                             : model_lower_start(model, spec, field, 0, &form, &error);
    INSIST(status == YOKE_OK || status == YOKE_BAD_INPUT);
    if (status == YOKE_OK)
        insist_on_sound_code(&form, field != NONE);
    form_release(&form);
}

/* The text is refused as bad input, with a message, or else lowers to sound code. Returns whether it parsed.
 */
static inline bool check_model_text(const char *text) {
    yoke_model *model = NULL;
    yoke_error error = {0};
    const yoke_status status = yoke_model_parse(text, NULL, &model, &error);
    INSIST(status == YOKE_OK ? model != NULL : status == YOKE_BAD_INPUT && !model);
    INSIST(status == YOKE_OK || strstr(error.message, ", column ") || strlen(text) > LONGEST_MODEL);
    for (int rank = 1; model && rank <= AXES; rank++) {
        const yoke_array_spec spec = {sizeof spec, strlen(text) % 2 ? YOKE_F32 : YOKE_F64, rank,
                                      .shape = {5, 6, 7}};
        for (int field = NONE; field < model->field_count; field++)
            check_lowering(model, &spec, field);
    }
    yoke_model_destroy(model);
    return status == YOKE_OK;
}
