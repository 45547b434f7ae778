/* Reductions past 2^32 cells in one partition. */
#include "harness.h"

static yoke_reduce_result reduced(yoke_array *array, yoke_reduction reduction) {
    yoke_reduce_result result = {.size = sizeof result};
    EXPECT_OK(yoke_array_reduce(array, reduction, &result, &last_error));
    return result;
}

static yoke_array *filled(yoke_team *team, yoke_dtype dtype, uint64_t cells, yoke_fill_options fill) {
    const yoke_array_spec spec = {sizeof spec, dtype, 1, .shape = {cells}};
    yoke_array *array = NULL;
    const yoke_status status = yoke_array_create(team, &spec, &array, &last_error);
    if (status == YOKE_OUT_OF_MEMORY)
        skip_tests(last_error.message);
    EXPECT_OK(status);
    fill.size = sizeof fill;
    EXPECT_OK(yoke_fill(array, &fill, NULL, &last_error));
    return array;
}

TEST(no_cell_is_lost_past_32_bits) {
    const int64_t extra = 1000003;
    const uint64_t cells = ((uint64_t)1 << 32) + (uint64_t)extra;
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = filled(team, YOKE_F32, cells, (yoke_fill_options){.value = 1.5});
    EXPECT(reduced(array, YOKE_SUM).value == 1.5 * (double)cells);
    yoke_array_destroy(array);

    array = filled(team, YOKE_F32, cells, (yoke_fill_options){.pattern = YOKE_FILL_IOTA});
    EXPECT(reduced(array, YOKE_MAX).value == (float)(cells - 1));
    yoke_array_destroy(array);

    /* The indices wrap: each i32 once, which leaves the least unpaired, and then the first few again. */
    array = filled(team, YOKE_I32, cells, (yoke_fill_options){.pattern = YOKE_FILL_IOTA});
    EXPECT(reduced(array, YOKE_SUM).integer == INT32_MIN + extra * (extra - 1) / 2);
    yoke_array_destroy(array);
    close_team(team);
}
