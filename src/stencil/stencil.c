/* The stencil task: how many steps each pass takes, and what happens between passes. */
#include "base/abi.h"
#include "base/arithmetic.h"
#include "base/host.h"
#include "stencil/passes.h"
#include "stencil/snapshots.h"
#include "stencil/verify.h"

#include <inttypes.h>
#include <stdlib.h>

/* A plain kernel does this many cell updates in less time than it takes to load a compiler. */
#define BRIEF_UPDATES ((uint64_t)1 << 26)
/* The host waits for the devices about this often, to report progress. */
static const double report_seconds = 0.05;

/* Convergence is checked at multiples of this, and at the last step. */
enum { TOLERANCE_EVERY = 100 };
enum { STOPS_AHEAD = 8 };

typedef struct stencil_job {
    yoke_stencil_options options;
    yoke_stencil_result result;
    uint64_t reached; /* the step that the array is at */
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
    const uint64_t cells = run->array->spec.shape[0] * run->array->row_cells;
    run->is_brief = !options->fuse && multiply_capped(cells, options->steps) < BRIEF_UPDATES;
    run->depth = 1;
    if (!run->is_brief) {
        const uint64_t cap = options->fuse ? min_u64((uint64_t)options->fuse, DEEPEST_PASS) : DEEPEST_PASS;
        run->depth = (int)min_u64(cap, max_u64(options->steps, 1));
        TRY(passes_limit_depth(run));
    }
    TRY(passes_set_up(run));
    return passes_prepare(run, first_pass_lengths(options, (uint64_t)run->depth));
}

/* Compiling in the middle of a run counts as setting up. */
static yoke_status prepare_pass(stencil_job *job, uint64_t steps) {
    yoke_team *team = job->run.array->team;
    if (job->run.prepared >> steps & 1)
        return YOKE_OK;
    TRY(team_run(team, partition_finish, NULL));
    const double started = host_seconds();
    TRY(passes_prepare(&job->run, (uint64_t)1 << steps));
    const double waited = host_seconds() - started;
    team_discount(team, waited);
    job->result.setup_seconds += waited;
    return YOKE_OK;
}

static yoke_status report_progress(const stencil_job *job) {
    return team_progress(job->run.array->team, "stepping", job->result.steps, job->options.steps);
}

static yoke_status queue_pass(stencil_job *job, uint64_t steps) {
    TRY(prepare_pass(job, steps));
    for (uint64_t slice = 1; slice < job->run.slices; slice++) {
        TRY(passes_run_slice(&job->run, (int)steps, slice));
        TRY(report_progress(job));
    }
    TRY(passes_queue(&job->run, (int)steps));
    job->reached += steps;
    job->result.steps += steps;
    return YOKE_OK;
}

/* Queues up to `most` passes, stopping early where the host has something to do. */
static yoke_status queue_batch(stencil_job *job, uint64_t most) {
    const yoke_stencil_options *options = &job->options;
    for (; most > 0 && job->reached < last_step(options); most--) {
        TRY(queue_pass(job,
                       min_u64((uint64_t)job->run.depth, next_stop(options, job->reached) - job->reached)));
        if (tests_tolerance(options, job->reached) || is_snapshot(options, job->reached))
            break;
    }
    return YOKE_OK;
}

static yoke_status take_snapshot(stencil_job *job) {
    const double started = host_seconds();
    TRY(snapshots_finish(&job->writer));
    array_sums sums;
    TRY(array_checksum(job->run.array, true, &sums));
    job->result.size = sizeof job->result;
    job->result.checksum = sums.checksum;
    job->result.non_finite = sums.non_finite;
    if (job->options.before_snapshot)
        job->options.before_snapshot(job->options.context, &job->result);
    TRY(snapshots_take(&job->writer, job->reached));
    const double waited = host_seconds() - started;
    team_discount(job->run.array->team, waited);
    job->result.snapshot_seconds += waited;
    return YOKE_OK;
}

static yoke_status take_steps(stencil_job *job) {
    const yoke_stencil_options *options = &job->options;
    yoke_stencil_result *result = &job->result;
    yoke_team *team = job->run.array->team;
    TRY(team_start_clock(team));
    TRY(passes_start(&job->run));
    bool stops = false;
    uint64_t batch = job->run.slices > 0 ? 1 : 8;
    do {
        const double started = host_seconds();
        TRY(queue_batch(job, batch));
        TRY(team_run(team, partition_finish, NULL));
        batch = host_seconds() - started < report_seconds ? min_u64(2 * batch, 1 << 20) : divide_up(batch, 2);
        if (result->steps > 0 && tests_tolerance(options, job->reached)) {
            TRY(passes_residual(&job->run, &result->residual));
            result->converged = result->residual <= options->tolerance;
            stops = result->converged || (options->stops_at_non_finite && !isfinite(result->residual));
        }
        if (result->steps > 0 && is_snapshot(options, job->reached))
            TRY(take_snapshot(job));
        TRY(report_progress(job));
    } while (result->steps < options->steps && !stops);
    return YOKE_OK;
}

static yoke_status compute(stencil_job *job) {
    yoke_array *array = job->run.array;
    yoke_stencil_result *result = &job->result;
    const double started = host_seconds();
    TRY(set_up(job));
    result->setup_seconds = host_seconds() - started;
    result->steps_per_pass = (uint64_t)job->run.depth;
    TRY(take_steps(job));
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
    yoke_array *array = job->run.array;
    yoke_team *team = array->team;
    range planes[MAX_PARTITIONS];
    for (int r = 0; r < ranks_size(team->ranks); r++)
        planes[r] = array_rank_rows(array, r);
    const range own = planes[ranks_index(team->ranks)];
    char *expected = copies + margin;
    char *other = expected + copy_bytes;
    char *forcing = job->run.forcing ? other + copy_bytes : NULL;
    TRY(array_fetch(array, expected));
    if (forcing)
        TRY(array_fetch(job->run.forcing, forcing));
    TRY(compute(job));
    for (uint64_t done = 0; done < job->result.steps; done++) {
        TRY(reference_fetch_margins(&job->run.pattern, team->ranks, planes, expected, &team->error));
        reference_step(&job->run.pattern, own, expected, forcing, other);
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
    const stencil_pattern *pattern = &job->run.pattern;
    yoke_team *team = job->run.array->team;
    uint64_t taps = 0;
    for (int t = 0; team->ranks && t < pattern->frame.tap_count; t++)
        taps = random_at(taps ^ bits_of_f64(pattern->taps[t].weight), (uint64_t)pattern->taps[t].offset);
    const uint64_t asked[] = {taps,
                              options->steps,
                              options->first_step,
                              options->stops_at_non_finite != 0,
                              options->boundary,
                              bits_of_f64(pattern->frame.cval),
                              pattern->has_forcing,
                              options->has_tolerance ? bits_of_f64(options->tolerance) : UINT64_MAX,
                              options->snapshot_every,
                              (uint64_t)options->fuse,
                              (uint64_t)options->verify};
    return ranks_require_same(team->ranks, asked, sizeof asked, "the stencil's options", &team->error);
}

static yoke_status validate_options(const stencil_job *job, yoke_error *error) {
    const yoke_stencil_options *options = &job->options;
    const yoke_array *array = job->run.array;
    const yoke_array *forcing = job->run.forcing;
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
    yoke_array *array = job->run.array;
    yoke_error *error = &array->team->error;
    TRY(validate_options(job, error));
    TRY(stencil_pattern_make(&job->run.pattern, array, &job->options));
    TRY(require_same_options(job));
    if (!job->options.verify)
        return compute(job);
    const yoke_ranks *ranks = array->team->ranks;
    const uint64_t margin = ranks ? (uint64_t)reference_margin(&job->run.pattern) * array->row_bytes : 0;
    const uint64_t bytes =
        range_length(array_rank_rows(array, ranks_index(ranks))) * array->row_bytes + 2 * margin;
    char *copies = NULL;
    TRY(host_allocate(&copies, bytes, job->run.forcing ? 3 : 2, "verifying the stencil", error));
    const yoke_status status = compute_and_verify(job, copies, bytes, margin);
    free(copies);
    return status;
}

yoke_status yoke_stencil(yoke_array *array, const yoke_stencil_options *options, yoke_stencil_result *result,
                         yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(options, error);
    USE_STANDARD_ARITHMETIC;
    stencil_job job = {.run.array = array, .result.residual = NAN};
    TRY(abi_read(&job.options, sizeof job.options, options, error));
    TRY(abi_check(result, error));
    job.run.forcing = job.options.forcing;
    job.reached = job.options.first_step;
    job.writer = (snapshots){array, job.options.snapshot_path, job.options.snapshot_picture_path};
    const yoke_status status = run(&job);
    snapshots_release(&job.writer);
    passes_release(&job.run);
    abi_write(result, &job.result, sizeof job.result);
    return team_conclude(array->team, status, error);
}
