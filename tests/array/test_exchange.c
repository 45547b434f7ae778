/* What a callback finds in its halos. */
#include "slabs.h"

#include <math.h>
#include <stdlib.h>

typedef struct expectation {
    yoke_array *array;
    yoke_boundary boundary;
    const char *whole, *constant_row;
    uint64_t rows_seen[MAX_PARTITIONS];
} expectation;

/* From the periods of scipy.ndimage's modes. -1 is the constant. */
static int64_t source_row(yoke_boundary boundary, int64_t row, int64_t rows) {
    if (row >= 0 && row < rows)
        return row;
    if (boundary == YOKE_FIXED || boundary == YOKE_CONSTANT)
        return -1;
    if (boundary == YOKE_NEAREST || rows == 1)
        return row < 0 ? 0 : rows - 1;
    const int64_t period = boundary == YOKE_WRAP ? rows : boundary == YOKE_REFLECT ? 2 * rows : 2 * rows - 2;
    const int64_t place = (row % period + period) % period;
    return place < rows ? place : period - place - (boundary == YOKE_REFLECT);
}

static yoke_status compare_rows(void *context, const yoke_part *part, yoke_error *error) {
    expectation *expected = context;
    const yoke_array *array = expected->array;
    const yoke_slab *own = part->slabs[0];
    const uint64_t rows = own->rows + 2 * own->halo;
    const size_t width = array->row_bytes;
    char *seen = malloc(rows * width);
    EXPECT(seen && own->halo == array->spec.halo);
    yoke_status status =
        read_cells(array->team, part, seen, (char *)own->cells - own->halo * width, rows * width);
    for (uint64_t i = 0; i < rows && status == YOKE_OK; i++) {
        const int64_t row = (int64_t)(own->first_row + i) - (int64_t)own->halo;
        const int64_t source = source_row(expected->boundary, row, (int64_t)array->spec.shape[0]);
        const char *right = source < 0 ? expected->constant_row : expected->whole + (size_t)source * width;
        if (memcmp(seen + i * width, right, width) != 0)
            status = FAIL(error, YOKE_WRONG_RESULT, "row %d differs", (int)row);
    }
    expected->rows_seen[part->index] = own->rows;
    free(seen);
    return status;
}

static void *row_of(const yoke_array *array, int value) {
    void *row = scratch(1, array->row_bytes);
    for (uint64_t i = 0; i < array->row_cells; i++) {
        if (array->spec.dtype == YOKE_F32)
            ((float *)row)[i] = (float)value;
        else if (array->spec.dtype == YOKE_F64)
            ((double *)row)[i] = value;
        else if (array->spec.dtype == YOKE_I32)
            ((int32_t *)row)[i] = value;
        else
            ((int64_t *)row)[i] = value;
    }
    return row;
}

static void expect_halos(yoke_array *array, yoke_boundary boundary, int cval) {
    char *whole = scratch(1, array_bytes(array));
    EXPECT_OK(yoke_array_gather(array, whole, array_bytes(array), &last_error));
    const yoke_exchange_options options = {sizeof options, boundary, cval};
    EXPECT_OK(yoke_array_exchange(array, boundary || cval ? &options : NULL, &last_error));
    expectation expected = {array, boundary, whole, row_of(array, cval)};
    EXPECT_OK(call_on(array, compare_rows, &expected));
    uint64_t rows = 0;
    for (int p = 0; p < MAX_PARTITIONS; p++)
        rows += expected.rows_seen[p];
    EXPECT(rows == array->spec.shape[0]);
}

static void fill_at_random(yoke_array *array) {
    const yoke_fill_options fill = {sizeof fill, YOKE_FILL_RANDOM, .seed = draw(0, 1000000)};
    EXPECT_OK(yoke_fill(array, &fill, NULL, &last_error));
}

static yoke_array *any_array(yoke_team *team, yoke_dtype dtype) {
    const uint64_t rows = draw(1, draw(0, 1) ? 6 : 40);
    const uint64_t columns = draw(1, draw(0, 1) ? 3 : 70);
    const uint64_t halo = draw(1, draw(0, 1) ? 2 : 15);
    describe("type %d, %dx%d, halo %d", dtype, (int)rows, (int)columns, (int)halo);
    yoke_array *array = make_haloed(team, dtype, rows, columns, halo);
    fill_at_random(array);
    return array;
}

TEST(halos_of_any_depth_hold_the_right_rows_on_any_team) {
    for (int round = 0; round < 60; round++) {
        yoke_team *team = open_any_team();
        yoke_array *array = any_array(team, (yoke_dtype)draw(YOKE_F32, YOKE_I64));
        for (int boundary = YOKE_FIXED; boundary <= YOKE_CONSTANT; boundary++) {
            expect_halos(array, (yoke_boundary)boundary, (int)draw(0, 4) - 2);
            fill_at_random(array);
        }
        yoke_array_destroy(array);
        close_team(team);
    }
}

static yoke_status has_room(void *array, const yoke_part *part, yoke_error *error) {
    (void)error;
    EXPECT(((yoke_array *)array)->slabs[part->index].halo >= part->slabs[0]->halo);
    return YOKE_OK;
}

/* The stencil leaves the array in either of two buffers, with as much room as it needed itself. */
TEST(halos_survive_the_stencil) {
    for (int round = 0; round < 30; round++) {
        yoke_team *team = open_any_team();
        yoke_array *array = any_array(team, (yoke_dtype)draw(YOKE_F32, YOKE_F64));
        for (uint64_t steps = 1; steps <= 4; steps++) {
            const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, .steps = steps, .verify = 1,
                                               .boundary = (yoke_boundary)draw(YOKE_FIXED, YOKE_CONSTANT)};
            EXPECT_OK(yoke_stencil(array, &heat, NULL, &last_error));
            if (draw(0, 1))
                EXPECT_OK(call_on(array, has_room, array));
            expect_halos(array, (yoke_boundary)draw(YOKE_FIXED, YOKE_CONSTANT), 3);
        }
        yoke_array_destroy(array);
        close_team(team);
    }
}

static void expect_cval(yoke_team *team, yoke_dtype dtype, double cval, bool fits) {
    describe("type %d, cval %g", dtype, cval);
    yoke_array *array = make_haloed(team, dtype, 4, 1, 1);
    const yoke_exchange_options options = {sizeof options, YOKE_CONSTANT, cval};
    EXPECT_FAILURE(yoke_array_exchange(array, &options, &last_error), fits ? YOKE_OK : YOKE_BAD_ARGUMENT,
                   "cannot hold");
    yoke_array_destroy(array);
}

TEST(bad_exchanges_are_refused) {
    yoke_team *team = open_team(2, "seed=1");
    yoke_array *bare = make_haloed(team, YOKE_F32, 4, 4, 0);
    yoke_array *haloed = make_haloed(team, YOKE_F32, 4, 4, 1);
    const yoke_exchange_options unknown = {sizeof unknown, (yoke_boundary)6};
    EXPECT_FAILURE(yoke_array_exchange(NULL, NULL, &last_error), YOKE_BAD_ARGUMENT, "NULL");
    EXPECT_FAILURE(yoke_array_exchange(bare, NULL, &last_error), YOKE_BAD_ARGUMENT, "no halo");
    EXPECT_FAILURE(yoke_array_exchange(haloed, &unknown, &last_error), YOKE_BAD_ARGUMENT, "yoke_boundary");
    expect_cval(team, YOKE_F32, 1e39, false);
    expect_cval(team, YOKE_F32, -INFINITY, true);
    expect_cval(team, YOKE_F64, NAN, true);
    expect_cval(team, YOKE_I32, 0.5, false);
    expect_cval(team, YOKE_I32, 0x1p31, false);
    expect_cval(team, YOKE_I32, -0x1p31, true);
    expect_cval(team, YOKE_I64, 0x1p63, false);
    expect_cval(team, YOKE_I64, NAN, false);
    yoke_array_destroy(bare);
    yoke_array_destroy(haloed);
    close_team(team);
}
