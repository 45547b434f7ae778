/* One run of yoke stencil. stencil.c does it, and stencil_snapshots.c looks after its snapshots. */
#pragma once

#include "cli/tasks/arrays.h"

enum {
    SHAPE,
    DTYPE,
    INIT,
    SEED,
    PRESET,
    WEIGHTS,
    COEF,
    STEPS,
    BOUNDARY,
    CVAL,
    FORCING,
    FIRST_STEP,
    TOL,
    STRICT,
    EVERY,
    FUSE,
    PNG,
    OPTIONS
};
enum { WIDEST_WEIGHTS = 9, MOST_WEIGHTS_BYTES = 16 << 20 };

typedef struct stencil_job {
    task base;
    const option *own;
    yoke_array_spec spec;
    yoke_fill_options fill;
    uint64_t first_step; /* as given; that of `stencil` is later if the run goes on from a snapshot */
    yoke_stencil_options stencil;
    yoke_stencil_result result;
    yoke_array *field, *forcing, *table;
    double weights[WIDEST_WEIGHTS * WIDEST_WEIGHTS * WIDEST_WEIGHTS];
    bool has_journal_failed;
} stencil_job;

static inline snapshot_steps stencil_snapshot_steps(const stencil_job *job) {
    const yoke_stencil_options *stencil = &job->stencil;
    return (snapshot_steps){stencil->snapshot_every, job->first_step, stencil->first_step + stencil->steps};
}

/* Refuses snapshots named after `output` that cannot be written, or would replace an input. */
int stencil_validate_snapshots(const stencil_job *job, const option *output);
/* Tells a host of those named after `path`, which may be NULL. */
void stencil_announce_snapshots(const stencil_job *job, const char *path);

/* In a job that keeps records, starts the journal. If the job resumes and a snapshot proves to be this line's
 * own, that becomes `field`, and `stencil` is left with the steps after it. */
int stencil_resume(stencil_job *job);
