/* Stencils: against the presets' formulas, and bit for bit across teams and fusion depths.
 * ctest: cpu=2 gpu=8 */
#include "harness.h"
#include "stencil/linear.h"

#include <inttypes.h>
#include <math.h>

typedef struct field {
    yoke_dtype dtype;
    int rank;
    uint64_t shape[3];
    bool is_forced;
} field;

static yoke_array *make_noise(yoke_team *team, field shape, uint64_t seed) {
    yoke_array *array = make_array(team, shape.dtype, shape.rank, shape.shape);
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .seed = seed};
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    return array;
}

static yoke_stencil_result step_noise(yoke_team *team, field shape, yoke_stencil_options options) {
    yoke_array *array = make_noise(team, shape, 3);
    yoke_array *forcing = shape.is_forced ? make_noise(team, shape, 4) : NULL;
    yoke_stencil_result result = {.size = sizeof result};
    options.size = sizeof options;
    options.forcing = forcing;
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    yoke_array_destroy(array);
    yoke_array_destroy(forcing);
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

/* A preset, or lopsided weights of any radius with some of them zero; and any border. */
static yoke_stencil_options draw_stencil(int rank, int boundary) {
    yoke_stencil_options options = draw_preset(rank);
    if (draw(0, 2) > 0) {
        const uint64_t radius = draw(1, draw(0, 1) ? 2 : MAX_RADIUS);
        options = (yoke_stencil_options){0};
        uint64_t count = 1;
        for (int axis = 0; axis < rank; axis++)
            count *= options.weight_shape[axis] = (uint32_t)(2 * (draw(0, 3) ? radius : draw(0, radius)) + 1);
        double *weights = scratch(count, sizeof *weights);
        for (uint64_t taps = draw(1, 16), i = 0; i < taps; i++)
            weights[draw(0, count - 1)] = ((double)draw(0, 300) - 100) / 100 / (double)taps;
        options.weights = weights;
    }
    options.boundary = (yoke_boundary)boundary;
    options.cval = 0.3;
    return options;
}

/* Returns the steps per pass. */
static uint64_t expect_same_bits(yoke_team *team, field shape, yoke_stencil_options options) {
    describe("preset %d, weights %ux%ux%u, border %d, forced %d, dtype %d, %" PRIu64 "x%" PRIu64 "x%" PRIu64
             ", %" PRIu64 " steps, fuse %d",
             options.preset, options.weight_shape[0], options.weight_shape[1], options.weight_shape[2],
             options.boundary, shape.is_forced, shape.dtype, shape.shape[0], shape.shape[1], shape.shape[2],
             options.steps, options.fuse);
    options.verify = 1;
    const yoke_stencil_result result = step_noise(team, shape, options);
    yoke_team *alone = open_with(team_options("cpu", NULL));
    options.fuse = 1;
    options.verify = 0;
    const yoke_stencil_result plain = step_noise(alone, shape, options);
    EXPECT(plain.checksum == result.checksum && plain.steps == result.steps);
    EXPECT(bits_of_f64(plain.residual) == bits_of_f64(result.residual));
    close_team(alone);
    return result.steps_per_pass;
}

/* Slabs thinner than the halo, empty ones, and arrays smaller than the stencil. */
TEST_CASES(small_fields_give_the_same_bits_on_any_team, 300) {
    field shape = {draw(0, 1) ? YOKE_F32 : YOKE_F64, (int)draw(1, 3), {0}, draw(0, 1)};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.shape[axis] = draw(1, draw(0, 1) ? 4 : 15);
    yoke_stencil_options options = draw_stencil(shape.rank, case_number % 6);
    options.steps = draw(0, 9);
    options.fuse = (int)draw(0, 5);
    options.has_tolerance = draw(0, 3) == 0;
    yoke_team *team = open_any_team();
    expect_same_bits(team, shape, options);
    close_team(team);
}

/* A rule for each side, in place of the one for all. */
static yoke_stencil_options with_sides(yoke_stencil_options options, int rank) {
    yoke_side_rule *sides = scratch(2 * (size_t)rank, sizeof *sides);
    for (int i = 0; i < 2 * rank; i++) {
        sides[i] = (yoke_side_rule){(yoke_boundary)draw(0, YOKE_CONSTANT), (double)draw(1, 9)};
        if (i % 2 == 1 && (sides[i].boundary == YOKE_WRAP || sides[i - 1].boundary == YOKE_WRAP))
            sides[i].boundary = sides[i - 1].boundary = YOKE_WRAP;
    }
    options.sides = sides;
    options.boundary = YOKE_FIXED;
    options.cval = 0;
    return options;
}

/* From part of a tile to several, in every alignment, with a short last pass. Returns whether it fused. */
static bool expect_tuned_bits(int rank) {
    const uint64_t columns = draw(0, 1) ? 4 * draw(8, rank == 3 ? 75 : 300) : draw(32, 400);
    field shape = {case_number / 6 % 2 ? YOKE_F32 : YOKE_F64, 2, {draw(1, 150), columns}, draw(0, 2) == 0};
    if (rank == 3)
        shape = (field){shape.dtype, 3, {draw(1, 24), draw(8, 90), columns}, shape.is_forced};
    if (rank == 1)
        shape = (field){shape.dtype, 1, {draw(200, 9000)}, shape.is_forced};
    yoke_stencil_options options = draw_stencil(rank, case_number % 6);
    if (case_number >= 24 && shape.shape[0] > MAX_RADIUS)
        options = with_sides(options, rank);
    options.fuse = draw(0, 2) ? 64 : (int)draw(2, 7);
    options.steps = rank < 3 ? draw(12, 27) : draw(4, 9);
    yoke_team *team = open_any_team();
    team->tiling_seed = draw(0, 3) ? draw(1, 1000000) : 0;
    const uint64_t steps_per_pass = expect_same_bits(team, shape, options);
    EXPECT(steps_per_pass <= (uint64_t)options.fuse);
    close_team(team);
    return steps_per_pass > 1;
}

/* A stencil may reach too far for its device to fuse it. That tests the kernel for single steps, and the
 * case goes on with another. */
static void expect_fused_bits(int rank) {
    for (int tries = 1; !expect_tuned_bits(rank); tries++)
        EXPECT(tries < 40);
}

TEST_CASES(fused_passes_in_1d_give_the_same_bits_on_any_team, 12) {
    expect_fused_bits(1);
}

TEST_CASES(fused_passes_in_2d_give_the_same_bits_on_any_team, 48) {
    expect_fused_bits(2);
}

TEST_CASES(fused_passes_in_3d_give_the_same_bits_on_any_team, 48) {
    expect_fused_bits(3);
}

TEST(the_densest_weights_work) {
    double weights[MAX_TAPS];
    for (int i = 0; i < MAX_TAPS; i++)
        weights[i] = (double)draw(1, 100) / 50 / MAX_TAPS;
    yoke_team *team = open_team(2, "seed=1");
    yoke_stencil_options options = {.steps = 3, .fuse = 3, .weights = weights, {9, 9}, YOKE_MIRROR};
    expect_same_bits(team, (field){YOKE_F32, 2, {70, 600}}, options);
    options.weight_shape[2] = 9;
    expect_same_bits(team, (field){YOKE_F64, 3, {10, 33, 40}}, options);
    close_team(team);
}

TEST(checks_fall_on_the_same_steps_whatever_the_fusion) {
    yoke_team *team = open_team(3, "seed=1");
    const field shape = {YOKE_F64, 2, {30, 40}};
    yoke_stencil_options options = {
        .preset = YOKE_JACOBI, .steps = 100000, .fuse = 7, .has_tolerance = 1, 1e-4};
    const yoke_stencil_result settled = step_noise(team, shape, options);
    EXPECT(settled.converged && settled.residual <= 1e-4 && settled.steps % 100 == 0 && settled.steps > 100);
    expect_same_bits(team, shape, options);
    options.steps = settled.steps - 100;
    const yoke_stencil_result capped = step_noise(team, shape, options);
    EXPECT(!capped.converged && capped.residual > 1e-4 && capped.steps == options.steps);

    /* So many stops that the pass lengths are found by skipping to the last of them. */
    options = (yoke_stencil_options){
        .preset = YOKE_UPWIND, .steps = 20704, .fuse = 4, .boundary = YOKE_WRAP, .has_tolerance = 1};
    EXPECT(step_noise(team, (field){YOKE_F32, 2, {6, 40}, true}, options).steps == 20704);
    close_team(team);
}

TEST(a_sine_mode_decays_at_the_rate_of_theory) {
    enum { ROWS = 24, COLUMNS = 40 };
    double cells[ROWS][COLUMNS];
    double start[ROWS][COLUMNS];
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            cells[y][x] = start[y][x] = sin(2 * M_PI * y / ROWS) * sin(4 * M_PI * x / COLUMNS);
    step_cells(3, (field){YOKE_F64, 2, {ROWS, COLUMNS}},
               (yoke_stencil_options){.preset = YOKE_HEAT, 2, {0.2, 0.1}, 50, 8, .boundary = YOKE_WRAP},
               cells);
    const double factor = 1 - 0.8 * pow(sin(2 * M_PI / COLUMNS), 2) - 0.4 * pow(sin(M_PI / ROWS), 2);
    for (int y = 0; y < ROWS; y++)
        for (int x = 0; x < COLUMNS; x++)
            EXPECT(fabs(cells[y][x] - pow(factor, 50) * start[y][x]) < 1e-13);
}

TEST(wrapping_shifts_exactly_and_keeps_mass) {
    enum { ROWS = 11, COLUMNS = 64, COUNT = ROWS * COLUMNS };
    const field shape = {YOKE_F64, 2, {ROWS, COLUMNS}};
    double cells[COUNT];
    for (int i = 0; i < COUNT; i++)
        cells[i] = i;
    step_cells(4, shape,
               (yoke_stencil_options){.preset = YOKE_UPWIND, 2, {0, -1}, 25, 8, .boundary = YOKE_WRAP},
               cells);
    for (int i = 0; i < COUNT; i++)
        EXPECT(cells[i] == (i + 25 * COLUMNS) % COUNT);
    step_cells(4, shape,
               (yoke_stencil_options){.preset = YOKE_UPWIND, 2, {0.3, -0.4}, 99, 8, .boundary = YOKE_WRAP},
               cells);
    double mass = 0;
    for (int i = 0; i < COUNT; i++)
        mass += cells[i];
    EXPECT(fabs(mass - COUNT * (COUNT - 1) / 2.0) < 1e-6);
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

TEST(a_run_fits_in_two_copies_and_halos_or_three_with_forcing) {
    const yoke_stencil_options options = {.preset = YOKE_HEAT, .steps = 4, .fuse = 4};
    /* A slab is 1,000,000 bytes, and its halos 32,000. */
    for (int is_forced = 0; is_forced < 2; is_forced++) {
        yoke_team *team = open_team(2, is_forced ? "memory=3100000" : "memory=2070000");
        EXPECT(step_noise(team, (field){YOKE_F32, 2, {500, 1000}, is_forced}, options).steps == 4);
        close_team(team);
    }
}

TEST(two_runs_equal_one_long_one) {
    yoke_team *team = open_team(3, "seed=4");
    const field shape = {YOKE_F64, 2, {50, 14}};
    yoke_array *array = make_noise(team, shape, 3);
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
    for (int axis = 0; axis < rank && axis < 3; axis++) {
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
    const yoke_stencil_options options = {
        .preset = YOKE_HEAT, 1, {1e30}, .steps = 40, .verify = 1, .has_tolerance = 1, 1e300};
    cells[21] = INFINITY;
    cells[22] = INFINITY;
    const yoke_stencil_result result = step_cells(2, (field){YOKE_F32, 1, {40}}, options, cells);
    EXPECT(result.non_finite == 38 && !result.converged && isnan(result.residual));
    EXPECT(strstr(notices, "at most 0.5") && strstr(notices, "38 cells"));
    EXPECT(bits_of_f32(cells[20]) == 0x7fc00000);
}

TEST(bad_options_are_refused) {
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = make_array(team, YOKE_F32, 3, (const uint64_t[]){4, 4, 4});
    const size_t size = sizeof(yoke_stencil_options);
    const double one = 1;
    const struct {
        yoke_stencil_options options;
        const char *words;
    } cases[] = {{{size}, "yoke_preset"},
                 {{size, YOKE_HEAT, 2}, "one per axis"},
                 {{size, YOKE_BOX, 1}, "only upwind and heat"},
                 {{size, YOKE_HEAT, 1, {NAN}}, "not finite"},
                 {{size, YOKE_HEAT, 1, {1e300}}, "not finite"},
                 {{size, YOKE_HEAT, .fuse = -1}, "fuse"},
                 {{size, .weights = &one, {1, 1}}, "3 axes too"},
                 {{size, .weights = &one, {1, 2, 1}}, "odd"},
                 {{size, .weights = &one, {1, 11, 1}}, "a radius of 4"},
                 {{size, YOKE_BOX, .weights = &one, {1, 1, 1}}, "take the place"},
                 {{size, YOKE_BOX, .boundary = (yoke_boundary)6}, "yoke_boundary"},
                 {{size, YOKE_BOX, .forcing = array}, "another array"},
                 {{size, YOKE_BOX, .has_tolerance = 1, NAN}, "tolerance"},
                 {{size, YOKE_BOX, .snapshot_every = 5}, "a path"}};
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
