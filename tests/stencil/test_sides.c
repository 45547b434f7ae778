/* A rule for each side, and the CPU's tiles. */
#include "harness.h"
#include "stencil/pattern.h"

static yoke_status step_noise(yoke_team *team, yoke_dtype dtype, int axes, const uint64_t *shape,
                              yoke_stencil_options options, bool is_forced) {
    yoke_array *arrays[2] = {NULL, NULL};
    for (int i = 0; i <= is_forced; i++) {
        arrays[i] = make_array(team, dtype, axes, shape);
        EXPECT_OK(yoke_fill(
            arrays[i], &(yoke_fill_options){sizeof(yoke_fill_options), YOKE_FILL_RANDOM, .seed = (uint64_t)i},
            NULL, &last_error));
    }
    options.size = sizeof options;
    options.forcing = arrays[1];
    options.verify = 1;
    const yoke_status status = yoke_stencil(arrays[0], &options, NULL, &last_error);
    yoke_array_destroy(arrays[0]);
    yoke_array_destroy(arrays[1]);
    return status;
}

/* Lopsided weights, and any rules. */
static yoke_stencil_options draw_stencil(int axes) {
    yoke_stencil_options options = {0};
    yoke_side_rule *sides = scratch(2 * (size_t)axes, sizeof *sides);
    uint64_t count = 1;
    for (int axis = 0; axis < axes; axis++) {
        count *= options.weight_shape[axis] = (uint32_t)(2 * draw(0, draw(0, 2) ? 1 : MAX_RADIUS) + 1);
        for (int end = 0; end < 2; end++)
            sides[2 * axis + end] =
                (yoke_side_rule){(yoke_boundary)draw(0, YOKE_CONSTANT), (double)draw(1, 9)};
        if (sides[2 * axis].boundary == YOKE_WRAP || sides[2 * axis + 1].boundary == YOKE_WRAP)
            sides[2 * axis].boundary = sides[2 * axis + 1].boundary = YOKE_WRAP;
    }
    double *weights = scratch(count, sizeof *weights);
    for (uint64_t taps = draw(1, 8), i = 0; i < taps; i++)
        weights[draw(0, count - 1)] = (double)draw(1, 150) / 100 / (double)taps;
    options.weights = weights;
    options.sides = sides;
    return options;
}

TEST(any_rules_give_the_bits_of_plain_stepping) {
    yoke_team *teams[] = {open_team(1, "seed=1"), open_team(3, "seed=2")};
    for (int number = 0; number < 400; number++) {
        const int axes = (int)draw(1, 3);
        const uint64_t shape[] = {draw(5, 12), draw(5, 12), draw(5, 12)};
        yoke_stencil_options options = draw_stencil(axes);
        options.steps = draw(1, 6);
        options.fuse = on_gpu() ? 0 : (int)draw(0, 6); /* a GPU would compile for each */
        describe("case %d", number);
        EXPECT_OK(step_noise(teams[number % 2], draw(0, 1) ? YOKE_F32 : YOKE_F64, axes, shape, options,
                             draw(0, 1)));
    }
    close_team(teams[0]);
    close_team(teams[1]);
}

TEST(fields_of_several_tiles_along_any_axis_give_those_bits_too) {
    SKIP_IF(on_gpu(), "the tiles are the CPU's");
    static const uint64_t shapes[][3] = {{300001},      {400, 1500},   {5, 70001},
                                         {70001, 5},    {60, 50, 130}, {5, 5, 20001},
                                         {5, 20001, 5}, {20001, 5, 5}, {5, 300, 301}};
    for (size_t number = 0; number < 4 * COUNT_OF(shapes); number++) {
        const uint64_t *shape = shapes[number % COUNT_OF(shapes)];
        const int axes = 1 + (shape[1] > 0) + (shape[2] > 0);
        yoke_stencil_options options = draw_stencil(axes);
        options.steps = draw(2, 5);
        options.fuse = 4;
        describe("case %zu", number);
        yoke_team *team = open_team((int)draw(1, 2), NULL);
        EXPECT_OK(step_noise(team, draw(0, 3) ? YOKE_F64 : YOKE_F32, axes, shape, options, draw(0, 1)));
        close_team(team);
    }
}

/* numpy.pad, first with ((1, 0), (0, 0)) and 7, and then with ((0, 0), (1, 0)) and 5 or the edge. */
TEST(a_corner_belongs_to_the_last_axis) {
    const double up_and_left[9] = {1};
    const float expected[2][4] = {{5, 7, 5, 1}, {7, 7, 1, 1}};
    yoke_team *team = open_team(2, "seed=1");
    yoke_array *array = make_array(team, YOKE_F32, 2, (const uint64_t[]){2, 2});
    for (int i = 0; i < 2; i++) {
        const yoke_side_rule sides[] = {
            {YOKE_CONSTANT, 7}, {YOKE_FIXED}, {i ? YOKE_NEAREST : YOKE_CONSTANT, 5}, {YOKE_FIXED}};
        const yoke_stencil_options options = {
            sizeof options,         .steps = 1,    .verify = 1, .weights = up_and_left,
            .weight_shape = {3, 3}, .sides = sides};
        float cells[] = {1, 2, 3, 4};
        EXPECT_OK(yoke_array_scatter(array, cells, sizeof cells, &last_error));
        EXPECT_OK(yoke_stencil(array, &options, NULL, &last_error));
        EXPECT_OK(yoke_array_gather(array, cells, sizeof cells, &last_error));
        for (int c = 0; c < 4; c++)
            EXPECT(cells[c] == expected[i][c]);
    }
    yoke_array_destroy(array);
    close_team(team);
}

TEST(rules_without_a_meaning_are_refused) {
    yoke_team *team = open_team(1, NULL);
    yoke_stencil_options options = {.preset = YOKE_HEAT,
                                    .sides = (const yoke_side_rule[]){{YOKE_FIXED}, {YOKE_WRAP}}};
    EXPECT_FAILURE(step_noise(team, YOKE_F32, 1, (const uint64_t[]){9}, options, false), YOKE_BAD_ARGUMENT,
                   "wrap needs both");
    options.sides = (const yoke_side_rule[]){{YOKE_MIRROR}, {YOKE_CONSTANT}};
    EXPECT_FAILURE(step_noise(team, YOKE_F32, 1, (const uint64_t[]){1}, options, false), YOKE_BAD_ARGUMENT,
                   "more than 1 cells");
    close_team(team);
}
