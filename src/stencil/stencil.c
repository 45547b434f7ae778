/* The stencil task: how many steps each pass takes, and what happens between passes. */
#include "base/abi.h"
#include "base/arithmetic.h"
#include "base/host.h"
#include "stencil/linear.h"
#include "stencil/snapshots.h"
#include "stencil/verify.h"

#include <inttypes.h>
#include <stdlib.h>

/* A plain kernel does this many cell updates in less time than it takes to load a compiler. */
#define BRIEF_UPDATES ((uint64_t)1 << 26)

/* Convergence is checked at multiples of this, and at the last step. */
enum { TOLERANCE_EVERY = 100 };
enum { STOPS_AHEAD = 8 };

typedef struct stencil_job {
    yoke_stencil_options options;
    yoke_stencil_result result;
    yoke_array *array;
    linear_stencil linear;
    passes run;
    snapshots writer;
} stencil_job;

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

static yoke_status set_up(stencil_job *job) {
    const yoke_stencil_options *options = &job->options;
    passes *run = &job->run;
    const uint64_t cells = job->array->spec.shape[0] * job->array->row_cells;
    job->linear.is_brief = !options->fuse && multiply_capped(cells, options->steps) < BRIEF_UPDATES;
    job->linear.partitions = job->array->team->size;
    job->linear.tiling_seed = job->array->team->tiling_seed;
    run->method = linear_method(&job->linear);
    run->fields[run->field_count++] = (pass_field){job->array};
    if (options->forcing)
        run->fields[run->field_count++] = (pass_field){options->forcing, .is_constant = true};
    run->first_step = options->first_step;
    run->last_step = last_step(options);
    run->depth = 1;
    if (!job->linear.is_brief) {
        const uint64_t cap = options->fuse ? min_u64((uint64_t)options->fuse, DEEPEST_PASS) : DEEPEST_PASS;
        run->depth = (int)min_u64(cap, max_u64(options->steps, 1));
        TRY(passes_limit_depth(run));
    }
    TRY(passes_set_up(run));
    return passes_prepare(run, first_pass_lengths(options, (uint64_t)run->depth));
}

static yoke_status take_snapshot(stencil_job *job) {
    const double started = host_seconds();
    TRY(snapshots_finish(&job->writer));
    array_sums sums;
    TRY(array_checksum(job->array, true, &sums));
    job->result.size = sizeof job->result;
    job->result.checksum = sums.checksum;
    job->result.non_finite = sums.non_finite;
    if (job->options.before_snapshot)
        job->options.before_snapshot(job->options.context, &job->result);
    TRY(snapshots_take(&job->writer, job->run.reached));
    const double waited = host_seconds() - started;
    team_discount(job->array->team, waited);
    job->result.snapshot_seconds += waited;
    return YOKE_OK;
}

static yoke_status take_steps(stencil_job *job) {
    const yoke_stencil_options *options = &job->options;
    yoke_stencil_result *result = &job->result;
    passes *run = &job->run;
    TRY(team_start_clock(job->array->team));
    TRY(passes_start(run));
    bool stops = false;
    do {
        const yoke_status queued = passes_advance(run, next_stop(options, run->reached) - run->reached);
        result->steps = run->reached - options->first_step;
        TRY(queued);
        if (result->steps < options->steps && !tests_tolerance(options, run->reached) &&
            !is_snapshot(options, run->reached))
            continue;
        TRY(passes_wait(run));
        if (result->steps > 0 && tests_tolerance(options, job->run.reached)) {
            TRY(passes_residual(&job->run, &result->residual));
            result->converged = result->residual <= options->tolerance;
            stops = result->converged || (options->stops_at_non_finite && !isfinite(result->residual));
        }
        if (result->steps > 0 && is_snapshot(options, job->run.reached))
            TRY(take_snapshot(job));
    } while (result->steps < options->steps && !stops);
    return YOKE_OK;
}

static yoke_status compute(stencil_job *job) {
    yoke_array *array = job->array;
    yoke_stencil_result *result = &job->result;
    const double started = host_seconds();
    TRY(set_up(job));
    result->setup_seconds = host_seconds() - started;
    result->steps_per_pass = (uint64_t)job->run.depth;
    TRY(take_steps(job));
    result->setup_seconds += job->run.setup_seconds;
    TRY(team_stop_clock(array->team, &result->compute_seconds));
    TRY(snapshots_finish(&job->writer));

    array_sums sums;
    TRY(array_checksum(array, true, &sums));
    result->checksum = sums.checksum;
    result->non_finite = sums.non_finite;
    if (sums.non_finite > 0)
        team_notice(array->team, "%" PRIu64 " cells of the result are NaN or infinite", sums.non_finite);
    return YOKE_OK;
}

/* `copies` has room for this rank's rows and their margins twice, and then for the forcing. */
static yoke_status compute_and_verify(stencil_job *job, char *copies, uint64_t copy_bytes, uint64_t margin) {
    yoke_array *array = job->array;
    yoke_team *team = array->team;
    range planes[MAX_PARTITIONS];
    for (int r = 0; r < ranks_size(team->ranks); r++)
        planes[r] = array_rank_rows(array, r);
    const range own = planes[ranks_index(team->ranks)];
    char *expected = copies + margin;
    char *other = expected + copy_bytes;
    char *forcing = job->options.forcing ? other + copy_bytes : NULL;
    TRY(array_fetch(array, expected));
    if (forcing)
        TRY(array_fetch(job->options.forcing, forcing));
    TRY(compute(job));
    for (uint64_t done = 0; done < job->result.steps; done++) {
        TRY(reference_fetch_margins(&job->linear.pattern, team->ranks, planes, expected, &team->error));
        reference_step(&job->linear.pattern, own, expected, forcing, other);
        char *next = other;
        other = expected;
        expected = next;
        TRY(team_progress(team, "verifying", done + 1, job->result.steps));
    }
    TRY(array_fetch(array, other));
    const range cells = {own.begin * array->row_cells, own.end * array->row_cells};
    return verify_cells(array->spec.dtype, cells, expected, other, &team->error);
}

/* Ranks that stepped differently would give a wrong result, or wait for each other at different places. */
static yoke_status require_same_options(const stencil_job *job) {
    const yoke_stencil_options *options = &job->options;
    const stencil_pattern *pattern = &job->linear.pattern;
    yoke_team *team = job->array->team;
    uint64_t taps = 0;
    for (int t = 0; team->ranks && t < pattern->frame.tap_count; t++)
        taps = random_at(taps ^ bits_of_f64(pattern->taps[t].weight), (uint64_t)pattern->taps[t].offset);
    const uint64_t asked[] = {taps,
                              options->steps,
                              options->first_step,
                              options->stops_at_non_finite != 0,
                              frame_hash_sides(&pattern->frame),
                              pattern->has_forcing,
                              options->has_tolerance ? bits_of_f64(options->tolerance) : UINT64_MAX,
                              options->snapshot_every,
                              (uint64_t)options->fuse,
                              (uint64_t)options->verify};
    return ranks_require_same(team->ranks, asked, sizeof asked, "the stencil's options", &team->error);
}

static yoke_status validate_options(const stencil_job *job, yoke_error *error) {
    const yoke_stencil_options *options = &job->options;
    const yoke_array *array = job->array;
    const yoke_array *forcing = job->options.forcing;
    if (options->fuse < 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "fuse is 0 or more, not %d", options->fuse);
    if (options->steps > UINT64_MAX - options->first_step)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the first step and the steps add up to more than 2^64 - 1");
    if (options->has_tolerance && !(options->tolerance >= 0 && isfinite(options->tolerance)))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the tolerance is finite and 0 or more, not %g",
                    options->tolerance);
    if (!options->snapshot_every != !(options->snapshot_path || options->snapshot_picture_path))
        return FAIL(error, YOKE_BAD_ARGUMENT, "snapshots need both an interval and a path");
    if (forcing &&
        (forcing == array || forcing->team != array->team || forcing->spec.dtype != array->spec.dtype ||
         forcing->spec.rank != array->spec.rank ||
         memcmp(forcing->spec.shape, array->spec.shape, (size_t)array->spec.rank * sizeof(uint64_t)) != 0))
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the forcing is another array of the field's team, shape and type");
    return YOKE_OK;
}

static yoke_status run(stencil_job *job) {
    yoke_array *array = job->array;
    yoke_error *error = &array->team->error;
    TRY(validate_options(job, error));
    TRY(stencil_pattern_make(&job->linear.pattern, array, &job->options));
    TRY(require_same_options(job));
    if (!job->options.verify)
        return compute(job);
    const yoke_ranks *ranks = array->team->ranks;
    const uint64_t margin = ranks ? (uint64_t)reference_margin(&job->linear.pattern) * array->row_bytes : 0;
    const uint64_t bytes =
        range_length(array_rank_rows(array, ranks_index(ranks))) * array->row_bytes + 2 * margin;
    char *copies = NULL;
    TRY(host_allocate(&copies, bytes, job->options.forcing ? 3 : 2, "verifying the stencil", error));
    const yoke_status status = compute_and_verify(job, copies, bytes, margin);
    free(copies);
    return status;
}

yoke_status yoke_stencil(yoke_array *array, const yoke_stencil_options *options, yoke_stencil_result *result,
                         yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(options, error);
    USE_STANDARD_ARITHMETIC;
    stencil_job job = {.array = array, .result.residual = NAN};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    job.writer = (snapshots){array, job.options.snapshot_path, job.options.snapshot_picture_path};
    const yoke_status status = run(&job);
    snapshots_release(&job.writer);
    passes_release(&job.run);
    abi_write(result, &job.result, sizeof job.result);
    return team_conclude(array->team, status, error);
}
