/* Fill, scatter and gather. */
#include "array/array.h"
#include "array/fill.h"
#include "geometries.h"

static uint64_t filled_checksum(yoke_team *team, const yoke_array_spec *spec, yoke_fill_options options) {
    yoke_array *array = make_array(team, spec->dtype, spec->rank, spec->shape);
    yoke_fill_result result = {.size = sizeof result};
    options.size = sizeof options;
    options.verify = 1;
    EXPECT_OK(yoke_fill(array, &options, &result, &last_error));
    yoke_array_destroy(array);
    return result.checksum;
}

TEST(any_team_and_geometry_give_the_same_array) {
    yoke_team *alone = open_with(team_options("cpu", NULL));
    for (int number = 0; number < 96; number++) {
        describe("case %d", number);
        yoke_array_spec spec = {.dtype = (yoke_dtype)(YOKE_F32 + number % 4), .rank = (int)draw(1, 4)};
        for (int axis = 0; axis < spec.rank; axis++)
            spec.shape[axis] = draw(1, 17);
        yoke_fill_options options = {.pattern = (yoke_fill_pattern)(number / 4 % 4), .seed = draw(0, 99)};
        options.value = dtype_is_float(spec.dtype) ? -2.7 : 0;
        options.integer = dtype_is_float(spec.dtype) ? 0 : -7;
        const uint64_t expected = filled_checksum(alone, &spec, options);

        yoke_team *team = open_any_team();
        team->piece_limit = draw(1000, 5000);
        EXPECT(filled_checksum(team, &spec, options) == expected);
        const yoke_geometry geometry = geometry_number(number);
        memcpy(options.grid, &geometry.grid, sizeof options.grid);
        memcpy(options.block, &geometry.block, sizeof options.block);
        EXPECT(filled_checksum(team, &spec, options) == expected);
        close_team(team);
    }
    close_team(alone);
}

TEST(values_are_the_documented_ones) {
    yoke_team *team = open_team(3, "seed=1");
    yoke_array *array = make_array(team, YOKE_I64, 1, (const uint64_t[]){8});
    const struct {
        yoke_fill_options options;
        int64_t first[5];
    } cases[] = {{{.pattern = YOKE_FILL_IOTA}, {0, 1, 2, 3, 4}},
                 {{.pattern = YOKE_FILL_PULSE}, {0, 0, 0, 1, 1}},
                 {{.integer = INT64_MAX}, {INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX}}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        yoke_fill_options options = cases[i].options;
        options.size = sizeof options;
        int64_t host[8];
        EXPECT_OK(yoke_fill(array, &options, NULL, &last_error));
        EXPECT_OK(yoke_array_gather(array, host, sizeof host, &last_error));
        EXPECT(memcmp(host, cases[i].first, sizeof cases[i].first) == 0);
    }
    /* SplitMix64's published first output for the state 1234567. */
    EXPECT(random_at(1234567, 0) == 6457827717110365317U);
    yoke_array_destroy(array);
    close_team(team);
}

TEST(very_wide_and_very_tall_shapes_work) {
    yoke_team *team = open_team(4, "seed=1");
    const yoke_fill_options iota = {.pattern = YOKE_FILL_IOTA};
    EXPECT(
        filled_checksum(team, &(yoke_array_spec){.dtype = YOKE_I32, .rank = 2, .shape = {3, 5000000}},
                        iota) ==
        filled_checksum(team, &(yoke_array_spec){.dtype = YOKE_I32, .rank = 2, .shape = {5000000, 3}}, iota));
    close_team(team);
}

TEST(the_largest_legal_grid_ends) {
    yoke_team *team = open_team(1, "seed=1");
    const yoke_array_spec spec = {.dtype = YOKE_I32, .rank = 1, .shape = {700001}};
    const yoke_fill_options huge = {.pattern = YOKE_FILL_IOTA, .grid = {7, 65535, 65535}, .block = {1, 1, 1}};
    EXPECT(filled_checksum(team, &spec, huge) ==
           filled_checksum(team, &spec, (yoke_fill_options){.pattern = YOKE_FILL_IOTA}));
    close_team(team);
}

static yoke_status fill_across_2_to_the_32(partition *part, void *context) {
    const yoke_array *array = context;
    const fill_arguments work = {
        array->slabs[0].cells, {(1ULL << 32) - 5, (1ULL << 32) + 5}, {YOKE_FILL_IOTA, YOKE_I64}};
    return submit_fill(&part->device, QUEUE_MAIN, &work);
}

/* test_large.c fills a whole array of that size, where there is room for it. */
TEST(a_slab_may_begin_past_32_bits) {
    yoke_team *team = open_team(1, "seed=1");
    yoke_array *array = make_array(team, YOKE_I64, 1, (const uint64_t[]){10});
    int64_t host[10];
    EXPECT(team_run(team, fill_across_2_to_the_32, array) == YOKE_OK);
    EXPECT_OK(yoke_array_gather(array, host, sizeof host, &last_error));
    EXPECT(host[0] == 4294967291 && host[9] == 4294967300);
    yoke_array_destroy(array);
    close_team(team);
}

TEST(what_is_scattered_is_gathered) {
    for (int number = 0; number < 20; number++) {
        yoke_team *team = open_any_team();
        team->piece_limit = draw(100, 3000);
        const uint64_t shape[] = {draw(1, 40), draw(1, 101)};
        const size_t count = shape[0] * shape[1];
        int32_t *sent = scratch(count, sizeof *sent);
        int32_t *received = scratch(count, sizeof *received);
        for (size_t i = 0; i < count; i++)
            sent[i] = (int32_t)draw(0, INT32_MAX);
        yoke_array *array = make_array(team, YOKE_I32, 2, shape);
        EXPECT_OK(yoke_array_scatter(array, sent, 4 * count, &last_error));
        EXPECT_OK(yoke_array_gather(array, received, 4 * count, &last_error));
        EXPECT(memcmp(sent, received, 4 * count) == 0);
        EXPECT_FAILURE(yoke_array_gather(array, received, 4 * count - 1, &last_error), YOKE_BAD_ARGUMENT,
                       "bytes");
        yoke_array_destroy(array);
        close_team(team);
    }
}

TEST(bad_options_are_refused) {
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = make_array(team, YOKE_I32, 1, (const uint64_t[]){4});
    const size_t size = sizeof(yoke_fill_options);
    const struct {
        yoke_fill_options options;
        const char *words;
    } cases[] = {{{size, .value = 1.5}, "integer"},
                 {{size, .integer = 1LL << 31}, "does not fit"},
                 {{size, .pattern = (yoke_fill_pattern)9}, "yoke_fill_pattern"},
                 {{size, .grid = {1, 65536, 1}, .block = {1, 1, 1}}, "65535"},
                 {{size, .grid = {1, 1, 1}}, "block"},
                 {{0}, "size field"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_FAILURE(yoke_fill(array, &cases[i].options, NULL, &last_error), YOKE_BAD_ARGUMENT,
                       cases[i].words);
    EXPECT_FAILURE(yoke_fill(NULL, NULL, NULL, &last_error), YOKE_BAD_ARGUMENT, "array is NULL");
    yoke_array_destroy(array);
    const yoke_array_spec vast = {sizeof vast, .rank = 2, .shape = {1ULL << 32, 1ULL << 32}};
    EXPECT_FAILURE(yoke_array_create(team, &vast, &array, &last_error), YOKE_BAD_ARGUMENT, "overflows");
    close_team(team);
}
