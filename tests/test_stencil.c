/* Stencils: against the presets' formulas, and bit for bit across teams and fusion depths. */
#include "harness.h"
#include "tasks/array.h"

#include <inttypes.h>
#include <math.h>

typedef struct field {
    yoke_dtype dtype;
    int rank;
    uint64_t shape[3];
} field;

static yoke_stencil_result step_noise(yoke_team *team, field shape, yoke_stencil_options options) {
    yoke_array *array = make_array(team, shape.dtype, shape.rank, shape.shape);
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .seed = 3};
    yoke_stencil_result result = {.size = sizeof result};
    options.size = sizeof options;
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    yoke_array_destroy(array);
    return result;
}

/* Steps `cells` in place. */
static yoke_stencil_result step_cells(int partitions, field shape, yoke_stencil_options options,
                                      void *cells) {
    yoke_team *team = open_team(partitions, "seed=2");
    yoke_array *array = make_array(team, shape.dtype, shape.rank, shape.shape);
    yoke_stencil_result result = {.size = sizeof result};
    options.size = sizeof options;
    EXPECT_OK(yoke_array_scatter(array, cells, array_bytes(array), &last_error));
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    EXPECT_OK(yoke_array_gather(array, cells, array_bytes(array), &last_error));
    yoke_array_destroy(array);
    close_team(team);
    return result;
}

static yoke_stencil_options draw_preset(int rank) {
    yoke_stencil_options options = {.preset = (yoke_preset)draw(YOKE_UPWIND, YOKE_BOX)};
    options.coefficient_count = options.preset <= YOKE_HEAT ? rank : 0;
    for (int i = 0; i < options.coefficient_count; i++) {
        options.coefficients[i] = (double)draw(0, 7) / 50;
        options.coefficients[i] *= options.preset == YOKE_UPWIND && draw(0, 1) ? -1 : 1;
    }
    return options;
}

static void expect_same_bits(yoke_team *team, field shape, yoke_stencil_options options) {
    describe("preset %d, dtype %d, rank %d, %" PRIu64 "x%" PRIu64 "x%" PRIu64 ", %" PRIu64 " steps, fuse %d",
             options.preset, shape.dtype, shape.rank, shape.shape[0], shape.shape[1], shape.shape[2],
             options.steps, options.fuse);
    options.verify = 1;
    const uint64_t checksum = step_noise(team, shape, options).checksum;
    yoke_team *alone = open_with(team_options("cpu", NULL));
    options.fuse = 1;
    options.verify = 0;
    EXPECT(step_noise(alone, shape, options).checksum == checksum);
    close_team(alone);
}

/* Slabs thinner than the halo, empty ones, and arrays smaller than the stencil. */
TEST(small_fields_give_the_same_bits_on_any_team) {
    for (int number = 0; number < 150; number++) {
        field shape = {draw(0, 1) ? YOKE_F32 : YOKE_F64, (int)draw(1, 3), {0}};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.shape[axis] = draw(1, draw(0, 1) ? 4 : 15);
        yoke_stencil_options options = draw_preset(shape.rank);
        options.steps = draw(0, 9);
        options.fuse = (int)draw(0, 5);
        yoke_team *team = open_any_team();
        expect_same_bits(team, shape, options);
        close_team(team);
    }
}

/* Several tiles wide and high, in every alignment, with a short last pass. */
TEST(fused_passes_give_the_same_bits_on_any_team) {
    for (int number = 0; number < 32; number++) {
        field shape = {number % 2 ? YOKE_F32 : YOKE_F64, 2, {draw(1, 150), draw(16, 1100)}};
        if (number % 4 >= 2)
            shape = (field){shape.dtype, 3, {draw(1, 30), draw(1, 100), draw(16, 400)}};
        yoke_stencil_options options = draw_preset(shape.rank);
        options.fuse = number % 3 ? 64 : (int)draw(1, 7);
        options.steps = shape.rank == 2 ? draw(12, 27) : draw(4, 9);
        yoke_team *team = open_any_team();
        expect_same_bits(team, shape, options);
        close_team(team);
    }
}

TEST(very_wide_and_very_tall_fields_work) {
    yoke_team *team = open_team(2, "seed=1");
    const yoke_stencil_options options = {.preset = YOKE_HEAT, .steps = 2, .fuse = 2};
    expect_same_bits(team, (field){YOKE_F32, 2, {3, 5000000}}, options);
    expect_same_bits(team, (field){YOKE_F32, 2, {5000000, 3}}, options);
    close_team(team);
}

TEST(a_long_run_fuses_by_default) {
    yoke_team *team = open_team(3, NULL);
    const field shape = {YOKE_F32, 2, {1000, 1200}};
    const yoke_stencil_options options = {.preset = YOKE_UPWIND, .steps = 120};
    EXPECT(step_noise(team, shape, options).steps_per_pass > 1);
    expect_same_bits(team, shape, options);
    close_team(team);
}

TEST(two_runs_equal_one_long_one) {
    yoke_team *team = open_team(3, "seed=4");
    const field shape = {YOKE_F64, 2, {50, 14}};
    yoke_array *array = make_array(team, shape.dtype, shape.rank, shape.shape);
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .seed = 3};
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    yoke_stencil_result result = {.size = sizeof result};
    const int fuses[] = {1, 4, 2};
    for (size_t i = 0; i < COUNT_OF(fuses); i++) {
        const yoke_stencil_options options = {sizeof options, YOKE_BOX, .steps = 5, .fuse = fuses[i]};
        EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    }
    EXPECT(step_noise(team, shape, (yoke_stencil_options){.preset = YOKE_BOX, .steps = 15}).checksum ==
           result.checksum);
    yoke_array_destroy(array);
    close_team(team);
}

enum { SIDE = 5, CELLS = SIDE * SIDE * SIDE };

/* What one step should make of the cell at `u`, whose neighbours along x, y and z are `strides` away. */
static double by_formula(const yoke_stencil_options *options, const double *u, int rank) {
    const int strides[] = {1, SIDE, SIDE * SIDE};
    double value = options->preset <= YOKE_HEAT ? *u : 0;
    for (int axis = 0; axis < rank; axis++) {
        const double c = options->coefficients[axis];
        const double left = u[-strides[axis]];
        const double right = u[strides[axis]];
        if (options->preset == YOKE_UPWIND)
            value += fabs(c) * ((c < 0 ? right : left) - *u);
        else if (options->preset == YOKE_HEAT)
            value += c * (left - 2 * *u + right);
        else if (options->preset == YOKE_JACOBI)
            value += (left + right) / (2 * rank);
    }
    const int box = (int)pow(3, rank);
    for (int i = 0; i < box && options->preset == YOKE_BOX; i++)
        value +=
            u[i % 3 - 1 + (rank > 1) * (i / 3 % 3 - 1) * SIDE + (rank > 2) * (i / 9 - 1) * SIDE * SIDE] / box;
    return value;
}

TEST(presets_follow_their_formulas) {
    for (int number = 0; number < 60; number++) {
        const int rank = number % 3 + 1;
        yoke_stencil_options options = draw_preset(rank);
        describe("preset %d, rank %d", options.preset, rank);
        options.steps = 1;
        double before[CELLS];
        double after[CELLS];
        for (int i = 0; i < CELLS; i++)
            before[i] = after[i] = (double)draw(0, 1000);
        step_cells(2, (field){YOKE_F64, rank, {SIDE, SIDE, SIDE}}, options, after);
        const int centre = (int)pow(SIDE, rank) / 2;
        EXPECT(fabs(after[centre] - by_formula(&options, before + centre, rank)) < 1e-9);
    }
}

TEST(upwind_holds_the_first_row_and_column_only) {
    float cells[3][3] = {{8, 16, 32}, {64, 0, 0}, {128, 0, 0}};
    const float expected[3][3] = {{8, 16, 32}, {64, 36, 8}, {128, 64, 0}};
    step_cells(3, (field){YOKE_F32, 2, {3, 3}},
               (yoke_stencil_options){.preset = YOKE_UPWIND, 2, {0.5, 0.25}, .steps = 1}, cells);
    for (int i = 0; i < 9; i++)
        EXPECT(cells[i / 3][i % 3] == expected[i / 3][i % 3]);
}

TEST(zero_odd_and_even_step_counts_end_in_the_right_buffer) {
    for (uint64_t steps = 0; steps < 6; steps++) {
        float cells[8] = {0, 1};
        step_cells(3, (field){YOKE_F32, 1, {8}}, (yoke_stencil_options){.preset = YOKE_UPWIND, 1, {1}, steps},
                   cells);
        for (uint64_t i = 0; i < 8; i++)
            EXPECT(cells[i] == (i == steps + 1 ? 1.0F : 0.0F));
    }
}

TEST(an_unstable_run_is_reported_and_its_nans_are_standard) {
    float cells[40] = {[20] = 1};
    const yoke_stencil_options options = {.preset = YOKE_HEAT, 1, {1e30}, .steps = 40, .verify = 1};
    cells[21] = INFINITY;
    cells[22] = INFINITY;
    EXPECT(step_cells(2, (field){YOKE_F32, 1, {40}}, options, cells).non_finite == 38);
    EXPECT(strstr(notices, "at most 0.5") && strstr(notices, "38 cells"));
    EXPECT(bits_of_f32(cells[20]) == 0x7fc00000);
}

TEST(bad_options_are_refused) {
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = make_array(team, YOKE_F32, 3, (const uint64_t[]){4, 4, 4});
    const size_t size = sizeof(yoke_stencil_options);
    const struct {
        yoke_stencil_options options;
        const char *words;
    } cases[] = {{{size}, "yoke_preset"},
                 {{size, YOKE_HEAT, 2}, "one per axis"},
                 {{size, YOKE_BOX, 1}, "only upwind and heat"},
                 {{size, YOKE_HEAT, 1, {NAN}}, "not finite"},
                 {{size, YOKE_HEAT, 1, {1e300}}, "not finite"},
                 {{size, YOKE_HEAT, .fuse = -1}, "fuse"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_FAILURE(yoke_stencil(array, &cases[i].options, NULL, &last_error), YOKE_BAD_ARGUMENT,
                       cases[i].words);
    yoke_array_destroy(array);
    array = make_array(team, YOKE_I32, 1, (const uint64_t[]){4});
    EXPECT_FAILURE(yoke_stencil(array, &cases[1].options, NULL, &last_error), YOKE_BAD_ARGUMENT,
                   "f32 or f64");
    yoke_array_destroy(array);
    close_team(team);
}
