/* What must hold for any text at all. The seeded test and the fuzzer both call it. */
#pragma once

#include "../io/insist.h"
#include "stencil/model/lower.h"

#include <string.h>

static inline void insist_on_sound_code(const model_form *form) {
    INSIST(form->stage_count > 0 && form->slot_count <= MOST_SLOTS);
    for (const model_stage *stage = form->stages; stage < form->stages + form->stage_count; stage++)
        for (int i = 0; i < stage->end - stage->first; i++) {
            const model_instruction *does = &form->code[stage->first + i];
            INSIST(does->op != OP_TIME && does->op != OP_RANDOM);
            INSIST((does->op != OP_READ && does->op != OP_STORE) || does->index < form->field_count);
            for (int k = 0; k < 3; k++)
                INSIST(does->operands[k] < i);
        }
}

/* The text is refused as bad input, with a message, or else lowers to sound code. Returns whether it parsed.
 */
static inline bool check_model_text(const char *text) {
    yoke_model *model = NULL;
    yoke_error error = {0};
    const yoke_status status = yoke_model_parse(text, NULL, &model, &error);
    INSIST(status == YOKE_OK ? model != NULL : status == YOKE_BAD_INPUT && !model);
    INSIST(status == YOKE_OK || strstr(error.message, ", column ") || strlen(text) > LONGEST_MODEL);
    if (model) {
        model_form form;
        linear_model linear;
        const yoke_array_spec spec = {sizeof spec, YOKE_F32, 2, .shape = {5, 6}};
        const yoke_status lowered = model_lower(model, &spec, &form, &linear, &error);
        INSIST(lowered == YOKE_OK || lowered == YOKE_BAD_INPUT);
        if (lowered == YOKE_OK)
            insist_on_sound_code(&form);
        form_release(&form);
    }
    yoke_model_destroy(model);
    return status == YOKE_OK;
}
