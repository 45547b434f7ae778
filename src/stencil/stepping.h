/* What stencils and models share: how many steps each pass takes, and what happens between passes. */
#pragma once

#include "stencil/linear.h"
#include "stencil/snapshots.h"

typedef struct stepping {
    /* The caller gives the options that are not about weights, the passes' method and fields, and the
     * snapshots' arrays. */
    yoke_stencil_options options;
    passes run;
    snapshots writer;
    bool is_brief;
    yoke_status (*advance)(passes *run, uint64_t steps); /* in place of passes_advance; may be NULL */

    yoke_stencil_result result;
} stepping;

/* Whether the whole run is too short to repay compiling a kernel for it. */
bool stepping_is_brief(const yoke_array *array, const yoke_stencil_options *options);
/* Comes first. `rule` is a hash of what a step does, for ranks to compare. */
yoke_status stepping_validate(stepping *job, const yoke_array *array, uint64_t rule);
/* Gives the passes their method and fields, for a stencil whose pattern is made. */
void stepping_use_weights(stepping *job, linear_stencil *linear, yoke_array *field, yoke_array *forcing);
yoke_status stepping_run(stepping *job);
void stepping_release(stepping *job);
