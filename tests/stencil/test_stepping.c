/* Where a stencil's run starts, stops and reports. */
#include "harness.h"
#include "stencil/linear.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static yoke_array *make_noise(yoke_team *team, uint64_t rows, uint64_t columns) {
    yoke_array *array = make_array(team, YOKE_F32, 2, (const uint64_t[]){rows, columns});
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM};
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    return array;
}

static yoke_stencil_result advance(yoke_array *array, yoke_stencil_options options) {
    yoke_stencil_result result = {.size = sizeof result};
    options.size = sizeof options;
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    return result;
}

TEST(two_runs_stop_where_one_would_and_give_its_bits) {
    yoke_team *team = open_team(2, "seed=1");
    yoke_stencil_options options = {
        .preset = YOKE_JACOBI, .steps = 5000, .has_tolerance = 1, .tolerance = 1e-5};
    yoke_array *whole = make_noise(team, 20, 40);
    yoke_array *halved = make_noise(team, 20, 40);
    const yoke_stencil_result once = advance(whole, options);
    EXPECT(once.converged && once.steps > 137 && once.steps % 100 == 0);
    advance(halved, (yoke_stencil_options){.preset = YOKE_JACOBI, .steps = 137});
    options.first_step = 137;
    const yoke_stencil_result rest = advance(halved, options);
    EXPECT(rest.checksum == once.checksum && rest.steps == once.steps - 137);

    options.size = sizeof options;
    options.first_step = UINT64_MAX;
    EXPECT_FAILURE(yoke_stencil(whole, &options, NULL, &last_error), YOKE_BAD_ARGUMENT, "2^64");
    yoke_array_destroy(whole);
    yoke_array_destroy(halved);
    close_team(team);
}

TEST(a_run_can_stop_at_the_first_check_that_is_not_finite) {
    yoke_team *team = open_team(2, NULL);
    yoke_stencil_options options = {.preset = YOKE_HEAT, 1, {5}, .steps = 1000, .has_tolerance = 1};
    for (; options.stops_at_non_finite < 2; options.stops_at_non_finite++) {
        yoke_array *array = make_noise(team, 20, 40);
        EXPECT(advance(array, options).steps == (options.stops_at_non_finite ? 100 : 1000));
        yoke_array_destroy(array);
    }
    close_team(team);
}

/* Checks and snapshots drift against each other, so new lengths of pass turn up after hundreds of stops. */
TEST(a_pass_of_any_length_can_come_late) {
    char folder[] = "/tmp/yoke-stepping-XXXXXX";
    EXPECT(mkdtemp(folder));
    char path[64];
    snprintf(path, sizeof path, "%s/x.npy", folder);
    yoke_team *team = open_team(1, "seed=1");
    yoke_array *array = make_noise(team, 8, 256);
    const double shift[] = {0, 1, 0, 0, 0, 0, 0, 0, 0};
    const yoke_stencil_result result = advance(array, (yoke_stencil_options){.steps = 20600,
                                                                             .fuse = 4,
                                                                             .weights = shift,
                                                                             .weight_shape = {3, 3},
                                                                             .boundary = YOKE_WRAP,
                                                                             .has_tolerance = 1,
                                                                             .snapshot_every = 20402,
                                                                             .snapshot_path = path});
    EXPECT(result.steps == 20600 && result.steps_per_pass == 4);
    snprintf(path, sizeof path, "%s/x.020402.npy", folder);
    EXPECT(unlink(path) == 0 && rmdir(folder) == 0);
    yoke_array_destroy(array);
    close_team(team);
}

static yoke_status prepare_nothing(void *context, device *self, uint64_t lengths) {
    (void)context, (void)self, (void)lengths;
    return YOKE_OK;
}

TEST(the_checking_mode_refuses_a_pass_that_was_not_prepared) {
    yoke_team *team = open_team(1, "seed=1");
    yoke_array *array = make_noise(team, 8, 256);
    linear_stencil *stencil = scratch(1, sizeof *stencil);
    EXPECT(!stencil_pattern_make(&stencil->pattern, array, &(yoke_stencil_options){.preset = YOKE_HEAT}));
    passes run = {linear_method(stencil), {{array}}, 1, .depth = 1, .last_step = 1};
    run.method.prepare = prepare_nothing;
    EXPECT(passes_set_up(&run) == YOKE_OK);
    EXPECT_FAILURE(team_conclude(team, passes_advance(&run, 1), &last_error), YOKE_DEVICE_FAILED,
                   "not prepared");
    passes_release(&run);
    yoke_array_destroy(array);
    EXPECT(yoke_team_close(team, NULL) == YOKE_DEVICE_FAILED);
}

TEST(zero_weights_give_zeros_whatever_the_cells_held) {
    const double weights[9] = {0};
    yoke_team *team = open_team(2, "seed=1");
    yoke_array *array = make_array(team, YOKE_F32, 2, (const uint64_t[]){2, 100});
    for (int boundary = YOKE_FIXED; boundary <= YOKE_CONSTANT; boundary++) {
        float cells[200] = {NAN, INFINITY, -INFINITY, -1, 1, [150] = NAN};
        EXPECT_OK(yoke_array_scatter(array, cells, sizeof cells, &last_error));
        advance(array, (yoke_stencil_options){.steps = 3,
                                              .fuse = boundary % 3,
                                              .verify = 1,
                                              .weights = weights,
                                              .weight_shape = {3, 3},
                                              .boundary = (yoke_boundary)boundary});
        EXPECT_OK(yoke_array_gather(array, cells, sizeof cells, &last_error));
        for (size_t i = 0; i < COUNT_OF(cells); i++)
            EXPECT(bits_of_f32(cells[i]) == 0);
    }
    yoke_array_destroy(array);
    close_team(team);
}

static int count_early_reports(void *count, const char *stage, uint64_t done, uint64_t total) {
    (void)total;
    *(int *)count += done == 0 && strcmp(stage, "stepping") == 0;
    return 0;
}

TEST(a_long_pass_on_the_cpu_reports_before_it_ends) {
    int reports = 0;
    yoke_team_options options = team_options("cpu,cpu", "seed=1");
    options.progress = count_early_reports;
    options.context = &reports;
    yoke_team *team = open_with(options);
    team->piece_limit = 8;
    yoke_array *array = make_noise(team, 400, 2000);
    advance(array, (yoke_stencil_options){.preset = YOKE_BOX, .steps = 9, .fuse = 4, .verify = 1});
    EXPECT(reports > 1);
    yoke_array_destroy(array);
    close_team(team);
}
