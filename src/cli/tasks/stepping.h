/* What yoke stencil and yoke evolve share. stepping.c has their options, outputs and report, and snapshots.c
 * looks after their snapshots. */
#pragma once

#include "cli/tasks/arrays.h"

/* A command's own options come after these. */
enum { SHAPE, DTYPE, SEED, STEPS, FIRST_STEP, TOL, STRICT, EVERY, FUSE, PNG, RANGE, SLICE, STEPPING_OPTIONS };
enum { MOST_SAVED = 64 };
enum { ARRAY_FILES, PICTURE_FILES, FILE_KINDS };

typedef struct stepping_job {
    task base;
    const option *own;
    yoke_array_spec spec;
    uint64_t seed;
    uint64_t first_step; /* as given; that of `options` is later if the run goes on from a snapshot */
    yoke_stencil_options options;
    yoke_picture_options picture;
    yoke_stencil_result result;

    /* The fields that are written. A stencil's one has no name. */
    yoke_array **saved[MOST_SAVED];
    const char *names[MOST_SAVED];
    int saved_count;
    const char *paths[FILE_KINDS][MOST_SAVED]; /* their files, or NULL; one .vti file holds them all */
    bool has_journal_failed;
} stepping_job;

void stepping_describe_options(option own[STEPPING_OPTIONS]);
/* These two touch no file or device. The second needs the saved fields, and comes after the inputs. */
int stepping_parse(stepping_job *job);
void stepping_declare_outputs(stepping_job *job);
/* A copy that lasts as long as the process, as a declared path must. */
const char *lasting_text(const char *text);
/* Once the spec is known. */
int stepping_require_room(const stepping_job *job);
/* Takes in the result of the library's call, and writes the files unless that is wrong. */
int stepping_save(stepping_job *job);
/* The fields that both commands put in JSON, and what follows the first words of a summary. */
void stepping_json(stepping_job *job);
void stepping_print_summary(const stepping_job *job);
/* The exit code, after all that. */
int stepping_judge(const stepping_job *job);

static inline const option *stepping_output(const stepping_job *job, int kind) {
    return kind == ARRAY_FILES ? &job->base.common[OUTPUT] : &job->own[PNG];
}

static inline snapshot_steps stepping_snapshots(const stepping_job *job) {
    const yoke_stencil_options *options = &job->options;
    return (snapshot_steps){options->snapshot_every, job->first_step, options->first_step + options->steps};
}

/* Refuses snapshots that cannot be written, or that would replace `input`. `is_field` says that the input is
 * a state to go on from. */
int snapshots_validate(const stepping_job *job, const char *input, bool is_field);
/* Tells a host of those that were written. */
void snapshots_announce(const stepping_job *job);
/* In a job that keeps records, starts the journal; the first `state_count` saved fields must be all that the
 * steps change. If the job resumes and a snapshot proves to be this line's own, its arrays take those fields'
 * places, and `options` is left with the steps after it. */
int snapshots_resume(stepping_job *job, int state_count);
