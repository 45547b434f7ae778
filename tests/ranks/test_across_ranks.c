/* Callbacks, halos and reductions on teams that span processes. */
#include "slabs.h"
#include "world.h"

#include <math.h>

TEST(callbacks_find_other_ranks_rows_in_their_halos) {
    for (int round = 0; round < 6; round++) {
        yoke_team *team = open_any_wide_team();
        expect_shifts(team);
        close_team(team);
    }
}

TEST(schedules_run_across_ranks) {
    for (int round = 0; round < (on_gpu() ? 3 : 12); round++) {
        yoke_team *team = open_any_wide_team();
        EXPECT_OK(run_shuttle(team, draw_shuttle()));
        close_team(team);
    }
}

static const transport *real_calls;
static int reductions;

static yoke_status count_reduction(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                                   yoke_error *error) {
    reductions++;
    return real_calls->combine(ranks, how, values, count, error);
}

/* Only the last rank, and only in the middle of a run. */
static int cancel_halfway(void *unused, const char *stage, uint64_t done, uint64_t total) {
    (void)unused, (void)stage;
    return ranks_index(world()) == ranks_size(world()) - 1 && total == UINT64_MAX && done > 50;
}

TEST(ranks_meet_once_for_many_passes_and_all_hear_of_a_cancellation) {
    SKIP_IF(on_gpu(), "the same on any device");
    yoke_team_options options = team_options(test_device, NULL);
    options.ranks = world();
    options.progress = cancel_halfway;
    yoke_team *team = open_with(options);
    yoke_array *array = make_haloed(team, YOKE_F32, 20, 5, 0);
    yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = 200, .fuse = 1};
    EXPECT_OK(yoke_fill(array, NULL, NULL, &last_error));
    real_calls = world()->calls;
    transport counting = *real_calls;
    counting.combine = count_reduction;
    world()->calls = &counting;
    EXPECT_OK(yoke_stencil(array, &heat, NULL, &last_error));
    world()->calls = real_calls;
    /* Batches shrink to one pass only if that takes a fortieth of a second. */
    yoke_partition_info own = {.size = sizeof own};
    EXPECT_OK(yoke_team_partition(team, 0, &own, &last_error));
    EXPECT(reductions < 50 + 200 * own.seconds);
    heat.steps = UINT64_MAX;
    EXPECT_FAILURE(yoke_stencil(array, &heat, NULL, &last_error), YOKE_CANCELLED, "stepping");
    EXPECT_OK(run_shuttle(team, draw_shuttle()));
    yoke_array_destroy(array);
    close_team(team);
}

static void reduce_every_way(yoke_team *team, yoke_dtype dtype, uint64_t rows, yoke_reduce_result results[]) {
    const yoke_fill_options fill = {sizeof fill, YOKE_FILL_RANDOM, .seed = rows};
    yoke_array *array = make_haloed(team, dtype, rows, 3, 0);
    EXPECT_OK(yoke_fill(array, &fill, NULL, &last_error));
    for (int reduction = YOKE_SUM; reduction <= YOKE_MAX; reduction++) {
        results[reduction].size = sizeof *results;
        const yoke_status status =
            yoke_array_reduce(array, (yoke_reduction)reduction, &results[reduction], &last_error);
        EXPECT(status == YOKE_OK || (status == YOKE_OVERFLOW && dtype == YOKE_I64));
    }
    yoke_array_destroy(array);
    close_team(team);
}

TEST(every_rank_gets_a_lone_partitions_reductions) {
    for (int round = 0; round < 8; round++) {
        const yoke_dtype dtype = (yoke_dtype)(YOKE_F32 + round % 4);
        const uint64_t rows = draw(1, round < 4 ? 4 : 5000);
        yoke_reduce_result alone[YOKE_MAX + 1];
        yoke_reduce_result together[YOKE_MAX + 1];
        reduce_every_way(open_team(1, NULL), dtype, rows, alone);
        reduce_every_way(open_any_wide_team(), dtype, rows, together);
        for (int i = YOKE_SUM; i <= YOKE_MAX; i++)
            EXPECT(alone[i].value == together[i].value && alone[i].integer == together[i].integer);
    }
}

static yoke_status fail_last(void *unused, const yoke_part *part, yoke_error *error) {
    (void)unused;
    return part->index == part->partitions - 1 ? FAIL(error, YOKE_BAD_INPUT, "the last one") : YOKE_OK;
}

TEST(one_ranks_failed_callback_or_infinity_reaches_all) {
    yoke_team *team = open_any_wide_team();
    yoke_array *array = make_haloed(team, YOKE_F64, 50, 1, 2);
    EXPECT_FAILURE(call_on(array, fail_last, NULL), YOKE_BAD_INPUT, "the last one");
    const double cells[50] = {[49] = -INFINITY};
    yoke_reduce_result sum = {.size = sizeof sum};
    EXPECT_OK(yoke_array_scatter(array, cells, sizeof cells, &last_error));
    EXPECT_OK(yoke_array_exchange(array, NULL, &last_error));
    EXPECT_OK(yoke_array_reduce(array, YOKE_SUM, &sum, &last_error));
    EXPECT(sum.value == -INFINITY);
    yoke_array_destroy(array);
    close_team(team);
}
