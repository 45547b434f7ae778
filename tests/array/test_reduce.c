/* Sums, minima and maxima, against 128-bit integers and cases worked out by hand. */
#include "base/arithmetic.h"
#include "slabs.h"

#include <float.h>
#include <math.h>

__extension__ typedef __int128 wide_integer;

static yoke_array *array_of(yoke_team *team, yoke_dtype dtype, const void *cells, uint64_t count) {
    /* The halos keep the checking mode's poison, which no result may show. */
    yoke_array *array = make_haloed(team, dtype, count, 1, draw(0, 2));
    EXPECT_OK(yoke_array_scatter(array, cells, count * dtype_size(dtype), &last_error));
    return array;
}

static yoke_array *floats_of(yoke_team *team, yoke_dtype dtype, const double *values, uint64_t count) {
    float *narrow = scratch(count, sizeof *narrow);
    for (uint64_t i = 0; i < count && dtype == YOKE_F32; i++)
        narrow[i] = (float)values[i];
    return array_of(team, dtype, dtype == YOKE_F32 ? (void *)narrow : values, count);
}

static void expect_result(yoke_array *array, yoke_reduction reduction, yoke_status status, double value,
                          int64_t integer) {
    yoke_reduce_result result = {.size = sizeof result};
    EXPECT_FAILURE(yoke_array_reduce(array, reduction, &result, &last_error), status, "does not fit");
    EXPECT(bits_of_f64(result.value) == bits_of_f64(value) && result.integer == integer);
}

static uint64_t any_count(void) {
    const uint64_t limits[] = {4, 300, 40000, 150000};
    return draw(1, limits[draw(0, 3)]);
}

static double any_finite(yoke_dtype dtype) {
    const int digits = dtype == YOKE_F32 ? FLT_MANT_DIG : DBL_MANT_DIG;
    const int exponent = dtype == YOKE_F32 ? (int)draw(0, 149 + 104) - 149 : (int)draw(0, 1074 + 971) - 1074;
    return ldexp((double)draw(0, ((uint64_t)1 << digits) - 1), exponent);
}

/* Pairs that cancel, from the type's whole range, hide cells whose sum an integer holds. Returns that sum. */
static double draw_floats(yoke_dtype dtype, double *values, uint64_t count) {
    const int scale = dtype == YOKE_F32 ? (int)draw(0, 200) - 149 : (int)draw(0, 1950) - 1074;
    const uint64_t largest = dtype == YOKE_F32 ? (1 << FLT_MANT_DIG) - 1 : ((uint64_t)1 << DBL_MANT_DIG) - 1;
    const uint64_t spread = draw(0, 1) ? 50 : 0;
    const uint64_t negatives = draw(0, 4);
    const uint64_t pairs = draw(0, 1) ? draw(0, count / 2) : 0;
    wide_integer sum = 0;
    for (uint64_t i = 0; i < count; i++) {
        if (i < 2 * pairs) {
            values[i] = i % 2 ? -values[i - 1] : any_finite(dtype);
            continue;
        }
        const wide_integer units = (wide_integer)draw(0, largest) << draw(0, spread);
        const wide_integer term = draw(0, 3) < negatives ? -units : units;
        values[i] = ldexp((double)term, scale);
        sum += term;
    }
    for (uint64_t i = count - 1; i > 0; i--) {
        const uint64_t other = draw(0, i);
        const double swapped = values[i];
        values[i] = values[other];
        values[other] = swapped;
    }
    return ldexp((double)sum, scale);
}

TEST(sums_of_floats_are_exact_on_any_team) {
    for (int round = 0; round < 80; round++) {
        const yoke_dtype dtype = round % 2 ? YOKE_F32 : YOKE_F64;
        const uint64_t count = any_count();
        describe("round %d, %d cells", round, (int)count);
        double *values = scratch(count, sizeof *values);
        const double sum = draw_floats(dtype, values, count);
        double least = values[0];
        double greatest = values[0];
        for (uint64_t i = 0; i < count; i++) {
            least = fmin(least, values[i]);
            greatest = fmax(greatest, values[i]);
        }
        yoke_team *team = open_any_team();
        yoke_array *array = floats_of(team, dtype, values, count);
        expect_result(array, YOKE_SUM, YOKE_OK, sum, 0);
        expect_result(array, YOKE_MIN, YOKE_OK, least, 0);
        expect_result(array, YOKE_MAX, YOKE_OK, greatest, 0);
        yoke_array_destroy(array);
        close_team(team);
    }
}

static void expect_integers(yoke_array *array, const int64_t *values, uint64_t count) {
    wide_integer sum = 0;
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (uint64_t i = 0; i < count; i++) {
        sum += values[i];
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
    }
    const int64_t nearest = sum > INT64_MAX ? INT64_MAX : sum < INT64_MIN ? INT64_MIN : (int64_t)sum;
    expect_result(array, YOKE_SUM, nearest == sum ? YOKE_OK : YOKE_OVERFLOW, (double)sum, nearest);
    expect_result(array, YOKE_MIN, YOKE_OK, (double)least, least);
    expect_result(array, YOKE_MAX, YOKE_OK, (double)greatest, greatest);
    yoke_array_destroy(array);
}

TEST(sums_of_integers_are_exact_or_overflow_on_any_team) {
    for (int round = 0; round < 60; round++) {
        const bool is_narrow = round % 2;
        const uint64_t count = any_count();
        const int64_t divisor = (int64_t)1 << (is_narrow ? 32 : draw(0, 12));
        describe("round %d, %d cells", round, (int)count);
        int64_t *values = scratch(count, sizeof *values);
        int32_t *narrow = scratch(count, sizeof *narrow);
        for (uint64_t i = 0; i < count; i++) {
            values[i] = (int64_t)draw(0, UINT64_MAX - 1) / divisor;
            narrow[i] = (int32_t)values[i];
        }
        yoke_team *team = open_any_team();
        expect_integers(is_narrow ? array_of(team, YOKE_I32, narrow, count)
                                  : array_of(team, YOKE_I64, values, count),
                        values, count);
        close_team(team);
    }
}

TEST(only_the_whole_sum_of_integers_overflows) {
    const int64_t cases[][4] = {{INT64_MAX, INT64_MAX, INT64_MIN, 1},
                                {INT64_MAX, 1},
                                {INT64_MIN},
                                {INT64_MIN, -1},
                                {INT64_MIN, INT64_MIN},
                                {INT64_MAX, INT64_MAX, 2},
                                {INT64_MAX, INT64_MAX, 3},
                                {-1, 1},
                                {INT64_MIN, INT64_MIN, INT64_MIN, INT64_MIN},
                                {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}};
    yoke_team *team = open_team(3, "seed=1");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        describe("case %zu", i);
        expect_integers(array_of(team, YOKE_I64, cases[i], 4), cases[i], 4);
    }
    close_team(team);
}

TEST(special_values_and_ties_give_what_is_promised) {
    const struct {
        bool is_f32_too;
        double cells[3], sum, least, greatest;
    } cases[] = {
        {true, {1, NAN, -INFINITY}, NAN, NAN, NAN},
        {true, {-NAN, 1, 2}, NAN, NAN, NAN},
        {true, {INFINITY, 1, -INFINITY}, NAN, -INFINITY, INFINITY},
        {true, {INFINITY, -FLT_MAX, INFINITY}, INFINITY, -FLT_MAX, INFINITY},
        {true, {1, 2, -INFINITY}, -INFINITY, -INFINITY, 2},
        {true, {0.0, -0.0, 0.0}, 0.0, -0.0, 0.0},
        {true, {-0.0, -0.0, -0.0}, 0.0, -0.0, -0.0},
        {true, {FLT_MAX, FLT_MAX, FLT_MAX}, 3.0 * FLT_MAX, FLT_MAX, FLT_MAX},
        {true, {FLT_TRUE_MIN, FLT_MIN, -FLT_TRUE_MIN}, FLT_MIN, -FLT_TRUE_MIN, FLT_MIN},
        {true, {1, 0x1p-53, 0}, 1, 0, 1},
        {true, {1, 0x1p-53, 0x1p-149}, 1 + 0x1p-52, 0x1p-149, 1},
        {true, {-1, -0x1p-52, -0x1p-53}, -1 - 0x1p-51, -1, -0x1p-53},
        {false, {DBL_MAX, DBL_MAX, -DBL_MAX}, DBL_MAX, -DBL_MAX, DBL_MAX},
        {false, {DBL_MAX, DBL_TRUE_MIN, -DBL_MAX}, DBL_TRUE_MIN, -DBL_MAX, DBL_MAX},
        {false, {DBL_MAX, 0x1p970, -DBL_TRUE_MIN}, DBL_MAX, -DBL_TRUE_MIN, DBL_MAX},
        {false, {DBL_MAX, 0x1p970, 0}, INFINITY, 0, DBL_MAX},
        {false, {-DBL_MAX, -DBL_MAX, 1}, -INFINITY, -DBL_MAX, 1},
    };
    for (int partitions = 1; partitions <= 4; partitions += 3) {
        yoke_team *team = open_team(partitions, "seed=1");
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            for (int dtype = cases[i].is_f32_too ? YOKE_F32 : YOKE_F64; dtype <= YOKE_F64; dtype++) {
                describe("case %zu, type %d", i, dtype);
                const bool overflows =
                    isinf(cases[i].sum) && isfinite(cases[i].least) && isfinite(cases[i].greatest);
                yoke_array *array = floats_of(team, (yoke_dtype)dtype, cases[i].cells, 3);
                expect_result(array, YOKE_SUM, overflows ? YOKE_OVERFLOW : YOKE_OK, cases[i].sum, 0);
                expect_result(array, YOKE_MIN, YOKE_OK, cases[i].least, 0);
                expect_result(array, YOKE_MAX, YOKE_OK, cases[i].greatest, 0);
                yoke_array_destroy(array);
            }
        }
        close_team(team);
    }
}

/* All ones, at the top of a bin, so that every digit carries as often as it can. */
TEST(many_equal_cells_carry_out_of_their_bins) {
    const uint64_t count = on_gpu() ? (uint64_t)1 << 28 : 1 << 20;
    yoke_team *team = open_team(1, NULL);
    for (int dtype = YOKE_F32; dtype <= YOKE_F64; dtype++) {
        const yoke_fill_options fill = {sizeof fill, .value = dtype == YOKE_F32 ? 2 - 0x1p-23 : 0x1p-52 - 2};
        yoke_array *array = make_haloed(team, (yoke_dtype)dtype, count, 1, 0);
        EXPECT_OK(yoke_fill(array, &fill, NULL, &last_error));
        expect_result(array, YOKE_SUM, YOKE_OK, fill.value * (double)count, 0);
        yoke_array_destroy(array);
    }
    close_team(team);
}

TEST(bad_reductions_are_refused) {
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = make_haloed(team, YOKE_F32, 1, 1, 0);
    yoke_reduce_result result = {0};
    EXPECT_FAILURE(yoke_array_reduce(array, YOKE_SUM, &result, &last_error), YOKE_BAD_ARGUMENT, "size field");
    result.size = sizeof result;
    EXPECT_FAILURE(yoke_array_reduce(array, (yoke_reduction)3, &result, &last_error), YOKE_BAD_ARGUMENT,
                   "3 is not");
    EXPECT_FAILURE(yoke_array_reduce(array, YOKE_SUM, NULL, &last_error), YOKE_BAD_ARGUMENT,
                   "result is NULL");
    EXPECT_FAILURE(yoke_array_reduce(NULL, YOKE_SUM, &result, &last_error), YOKE_BAD_ARGUMENT,
                   "array is NULL");
    yoke_array_destroy(array);
    close_team(team);
}
