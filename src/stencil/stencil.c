/* The stencil task: constant weights on one field. */
#include "base/abi.h"
#include "base/arithmetic.h"
#include "base/side_rules.h"
#include "stencil/linear.h"
#include "stencil/stepping.h"
#include "stencil/verify.h"

#include <stdlib.h>

typedef struct stencil_job {
    stepping steps;
    yoke_array *array;
    linear_stencil linear;
} stencil_job;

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
    char *forcing = job->steps.options.forcing ? other + copy_bytes : NULL;
    TRY(array_fetch(array, expected));
    if (forcing)
        TRY(array_fetch(job->steps.options.forcing, forcing));
    TRY(stepping_run(&job->steps));
    for (uint64_t done = 0; done < job->steps.result.steps; done++) {
        TRY(reference_fetch_margins(&job->linear.pattern, team->ranks, planes, expected, &team->error));
        reference_step(&job->linear.pattern, own, expected, forcing, other);
        char *next = other;
        other = expected;
        expected = next;
        TRY(team_progress(team, "verifying", done + 1, job->steps.result.steps));
    }
    TRY(array_fetch(array, other));
    const range cells = {own.begin * array->row_cells, own.end * array->row_cells};
    return verify_cells(array->spec.dtype, cells, expected, other, &team->error);
}

static uint64_t hash_pattern(const stencil_pattern *pattern) {
    uint64_t hash = frame_hash_sides(&pattern->frame) + pattern->has_forcing;
    for (int t = 0; t < pattern->frame.tap_count; t++)
        hash = random_at(hash ^ bits_of_f64(pattern->taps[t].weight), (uint64_t)pattern->taps[t].offset);
    return hash;
}

static yoke_status run(stencil_job *job) {
    yoke_array *array = job->array;
    yoke_error *error = &array->team->error;
    const yoke_stencil_options *options = &job->steps.options;
    if (options->forcing && (options->forcing == array || !arrays_are_alike(options->forcing, array)))
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the forcing is another array of the field's team, shape and type");
    TRY(stencil_pattern_make(&job->linear.pattern, array, options));
    TRY(stepping_validate(&job->steps, array, hash_pattern(&job->linear.pattern)));
    job->steps.is_brief = stepping_is_brief(array, options);
    job->steps.writer.arrays[job->steps.writer.count++] = array;
    stepping_use_weights(&job->steps, &job->linear, array, options->forcing);
    if (!options->verify) {
        job->steps.run.start = options->start;
        return stepping_run(&job->steps);
    }
    if (options->start)
        TRY(array_start_from(array, 0, options->start, NULL, NULL));
    const yoke_ranks *ranks = array->team->ranks;
    const uint64_t margin = ranks ? (uint64_t)reference_margin(&job->linear.pattern) * array->row_bytes : 0;
    const uint64_t bytes =
        range_length(array_rank_rows(array, ranks_index(ranks))) * array->row_bytes + 2 * margin;
    char *copies = NULL;
    TRY(host_allocate(&copies, bytes, options->forcing ? 3 : 2, "verifying the stencil", error));
    const yoke_status status = compute_and_verify(job, copies, bytes, margin);
    free(copies);
    return status;
}

yoke_status yoke_stencil(yoke_array *array, const yoke_stencil_options *options, yoke_stencil_result *result,
                         yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(options, error);
    USE_STANDARD_ARITHMETIC;
    stencil_job job = {.array = array, .steps.result.residual = NAN};
    TRY(abi_read(&job.steps.options, sizeof job.steps.options, options, error));
    TRY(abi_check(result, error));
    const yoke_status status = run(&job);
    stepping_release(&job.steps);
    abi_write(result, &job.steps.result, sizeof job.steps.result);
    return team_conclude(array->team, status, error);
}

yoke_status yoke_sides_parse(const char *rules, double cval, int rank, yoke_side_rule *sides,
                             yoke_error *error) {
    REQUIRE(rules, error);
    REQUIRE(sides, error);
    USE_STANDARD_ARITHMETIC;
    if (rank < 1 || rank > NAMED_AXES)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a field has 1 to %d axes, not %d", NAMED_AXES, rank);
    side_rules read = {0};
    const char *next = rules;
    const char *problem = side_rules_read(&next, cval, &read);
    if (problem || *next)
        return FAIL(error, YOKE_BAD_ARGUMENT, "'%s', column %d: %s", rules, (int)(next - rules) + 1,
                    problem ? problem : "expected a comma");
    if (read.axes > rank)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the field is %d-D, so it has no axis %c", rank,
                    'x' + read.axes - 1);
    if (side_rules_half_wrapped(&read))
        return FAIL(error, YOKE_BAD_ARGUMENT, "wrap needs both sides of %c", side_rules_half_wrapped(&read));
    for (int side = 0; side < 2 * rank; side++)
        sides[side] = read.sides[rank - 1 - side / 2][side % 2];
    return YOKE_OK;
}
