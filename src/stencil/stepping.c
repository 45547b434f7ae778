#include "stencil/stepping.h"

#include "base/abi.h"
#include "base/arithmetic.h"
#include "io/array/picture.h"

#include <inttypes.h>

/* A plain kernel does this many cell updates in less time than it takes to load a compiler. */
#define BRIEF_UPDATES ((uint64_t)1 << 26)

/* Convergence is checked at multiples of this, and at the last step. */
enum { TOLERANCE_EVERY = 100 };
enum { STOPS_AHEAD = 8 };

static uint64_t last_step(const yoke_stencil_options *options) {
    return options->first_step + options->steps;
}

static bool tests_tolerance(const yoke_stencil_options *options, uint64_t done) {
    return options->has_tolerance && (done % TOLERANCE_EVERY == 0 || done == last_step(options));
}

static bool is_snapshot(const yoke_stencil_options *options, uint64_t done) {
    return options->snapshot_every && done % options->snapshot_every == 0;
}

static uint64_t next_multiple(uint64_t done, uint64_t every) {
    return add_capped(done - done % every, every);
}

/* The next step count at which a pass must end. A checked step has a pass to itself. */
static uint64_t next_stop(const yoke_stencil_options *options, uint64_t done) {
    uint64_t stop = last_step(options);
    if (options->snapshot_every)
        stop = min_u64(stop, next_multiple(done, options->snapshot_every));
    if (options->has_tolerance)
        stop = min_u64(stop, next_multiple(done, TOLERANCE_EVERY));
    return tests_tolerance(options, stop) && stop > done + 1 ? stop - 1 : stop;
}

/* A bit for each number of steps in the passes up to the first few stops. Their kernels compile side by side,
 * and most runs need no others. */
static uint64_t first_pass_lengths(const yoke_stencil_options *options, uint64_t depth) {
    uint64_t found = 0;
    uint64_t done = options->first_step;
    for (int stops = 0; stops < STOPS_AHEAD && done < last_step(options); stops++) {
        const uint64_t length = next_stop(options, done) - done;
        found |= (uint64_t)1 << min_u64(length, depth) | (uint64_t)1 << length % depth;
        done += length;
    }
    return found & ~(uint64_t)1;
}

static yoke_team *team_of(const stepping *job) {
    return job->run.fields[0].array->team;
}

bool stepping_is_brief(const yoke_array *array, const yoke_stencil_options *options) {
    const uint64_t cells = array->spec.shape[0] * array->row_cells;
    return !options->fuse && multiply_capped(cells, options->steps) < BRIEF_UPDATES;
}

yoke_status stepping_validate(stepping *job, const yoke_array *array, uint64_t rule) {
    const yoke_stencil_options *options = &job->options;
    yoke_error *error = &array->team->error;
    if (options->fuse < 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "fuse is 0 or more, not %d", options->fuse);
    if (options->steps > UINT64_MAX - options->first_step)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the first step and the steps add up to more than 2^64 - 1");
    if (options->has_tolerance && !(options->tolerance >= 0 && isfinite(options->tolerance)))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the tolerance is finite and 0 or more, not %g",
                    options->tolerance);
    if (!options->snapshot_every != !(options->snapshot_path || options->snapshot_picture_path))
        return FAIL(error, YOKE_BAD_ARGUMENT, "snapshots need both an interval and a path");
    job->writer.path = options->snapshot_path;
    job->writer.picture_path = options->snapshot_picture_path;
    job->writer.every = options->snapshot_every;
    TRY(abi_read(&job->writer.picture, sizeof job->writer.picture, options->picture, error));
    TRY(picture_validate(&job->writer.picture, &array->spec, error));
    /* Ranks that stepped differently would give a wrong result, or wait for each other at different places.
     */
    const uint64_t asked[] = {rule,
                              options->steps,
                              options->first_step,
                              options->stops_at_non_finite != 0,
                              options->has_tolerance ? bits_of_f64(options->tolerance) : UINT64_MAX,
                              options->snapshot_every,
                              (uint64_t)options->fuse,
                              (uint64_t)options->verify};
    return ranks_require_same(array->team->ranks, asked, sizeof asked, "the stencil's options", error);
}

void stepping_use_weights(stepping *job, linear_stencil *linear, yoke_array *field, yoke_array *forcing) {
    passes *run = &job->run;
    linear->is_brief = job->is_brief;
    linear->partitions = field->team->size;
    linear->tiling_seed = field->team->tiling_seed;
    run->method = linear_method(linear);
    run->fields[run->field_count++] = (pass_field){field};
    if (forcing)
        run->fields[run->field_count++] = (pass_field){forcing, .is_constant = true};
}

static yoke_status set_up(stepping *job) {
    const yoke_stencil_options *options = &job->options;
    passes *run = &job->run;
    run->first_step = options->first_step;
    run->last_step = last_step(options);
    run->depth = 1;
    if (!job->is_brief) {
        const uint64_t cap = options->fuse ? min_u64((uint64_t)options->fuse, DEEPEST_PASS) : DEEPEST_PASS;
        run->depth = (int)min_u64(cap, max_u64(options->steps, 1));
        TRY(passes_limit_depth(run));
    }
    TRY(passes_set_up(run));
    return passes_prepare(run, first_pass_lengths(options, (uint64_t)run->depth));
}

/* The updated fields' checksums are chained, so that one field keeps its own. */
static yoke_status add_up(stepping *job, bool skips_checksum) {
    job->result.size = sizeof job->result;
    job->result.checksum = job->result.non_finite = 0;
    for (const pass_field *field = job->run.fields; field < job->run.fields + job->run.field_count; field++) {
        if (field->is_constant)
            continue;
        array_sums sums;
        TRY(skips_checksum ? array_count_non_finite(field->array, &sums)
                           : array_checksum(field->array, true, &sums));
        job->result.checksum = mix64(job->result.checksum) + sums.checksum;
        job->result.non_finite += sums.non_finite;
    }
    return YOKE_OK;
}

static yoke_status take_snapshot(stepping *job) {
    const double started = host_seconds();
    TRY(snapshots_finish(&job->writer));
    TRY(add_up(job, false));
    if (job->options.before_snapshot)
        job->options.before_snapshot(job->options.context, &job->result);
    TRY(snapshots_take(&job->writer, job->run.reached));
    const double waited = host_seconds() - started;
    team_discount(team_of(job), waited);
    job->result.snapshot_seconds += waited;
    return YOKE_OK;
}

static yoke_status take_steps(stepping *job) {
    const yoke_stencil_options *options = &job->options;
    yoke_stencil_result *result = &job->result;
    passes *run = &job->run;
    TRY(team_start_clock(team_of(job)));
    TRY(passes_start(run));
    bool stops = false;
    do {
        const yoke_status queued = (job->advance ? job->advance : passes_advance)(
            run, next_stop(options, run->reached) - run->reached);
        result->steps = run->reached - options->first_step;
        TRY(queued);
        if (result->steps < options->steps && !tests_tolerance(options, run->reached) &&
            !is_snapshot(options, run->reached))
            continue;
        TRY(passes_wait(run));
        if (result->steps > 0 && tests_tolerance(options, run->reached)) {
            TRY(passes_residual(run, &result->residual));
            result->converged = result->residual <= options->tolerance;
            stops = result->converged || (options->stops_at_non_finite && !isfinite(result->residual));
        }
        if (result->steps > 0 && is_snapshot(options, run->reached))
            TRY(take_snapshot(job));
    } while (result->steps < options->steps && !stops);
    return YOKE_OK;
}

yoke_status stepping_run(stepping *job) {
    yoke_stencil_result *result = &job->result;
    const double started = host_seconds();
    TRY(set_up(job));
    result->setup_seconds = host_seconds() - started;
    result->steps_per_pass = (uint64_t)job->run.depth;
    TRY(take_steps(job));
    result->setup_seconds += job->run.setup_seconds;
    TRY(team_stop_clock(team_of(job), &result->compute_seconds));
    TRY(snapshots_finish(&job->writer));
    TRY(add_up(job, job->options.skips_checksum));
    if (result->non_finite > 0)
        team_notice(team_of(job), "%" PRIu64 " cells of the result are NaN or infinite", result->non_finite);
    return YOKE_OK;
}

void stepping_release(stepping *job) {
    snapshots_release(&job->writer);
    passes_release(&job->run);
}
