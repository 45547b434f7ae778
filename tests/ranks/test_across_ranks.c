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
