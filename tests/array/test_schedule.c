/* Users' schedules, and the stencil's. */
#include "slabs.h"

#include <yoke/schedule.h>

#include <math.h>
#include <stdio.h>

/* Long enough to be recorded and replayed in stretches of both lengths, and each halo matters. */
static const shuttle long_shuttle = {24, 3, 2, {2, 0}, YOKE_WRAP, true, 23};

/* Its recordings are short, so that short runs have several. */
static yoke_team *open_with_short_recordings(int partitions, const char *check) {
    yoke_team *team = open_team(partitions, check);
    team->piece_limit = 6;
    return team;
}

TEST_CASES(a_schedule_gives_the_bits_of_the_separate_calls_on_any_team, 4) {
    for (int round = 0; round < (on_gpu() ? 3 : 30); round++) {
        describe("round %d", round);
        yoke_team *team = open_any_team();
        team->piece_limit = draw(0, 1) * 6;
        EXPECT_OK(run_shuttle(team, draw_shuttle()));
        EXPECT(team->took_device_route == team->has_device_route && !notices[0]);
        close_team(team);
    }
}

static yoke_status step_heat(yoke_team *team, yoke_boundary boundary, uint64_t rows) {
    const yoke_array_spec spec = {sizeof spec, YOKE_F32, 2, .shape = {rows, on_gpu() ? 37 : 7}};
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM};
    const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT,   .steps = 57,
                                       .fuse = 2,   .verify = 1, .boundary = boundary};
    yoke_array *array = NULL;
    TRY(yoke_array_create(team, &spec, &array, &last_error));
    yoke_status status = yoke_fill(array, &noise, NULL, &last_error);
    status = status ? status : yoke_stencil(array, &heat, NULL, &last_error);
    yoke_array_destroy(array);
    return status;
}

TEST(recordings_serve_any_number_of_partitions) {
    const int counts[] = {1, 2, 5, on_gpu() ? 8 : 64};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        yoke_team *team = open_with_short_recordings(counts[i], on_gpu() ? NULL : "seed=1");
        EXPECT_OK(run_shuttle(team, long_shuttle));
        for (int boundary = YOKE_FIXED; boundary <= YOKE_WRAP; boundary++) {
            EXPECT_OK(step_heat(team, (yoke_boundary)boundary, counts[i] == 5 ? 7 : 70));
            EXPECT(team->took_device_route == (counts[i] > 1) && !notices[0]);
        }
        close_team(team);
    }
}

/* This is the shape of graph whose first launch can hang, if it was uploaded ahead and the GPU is shared. */
TEST(a_fresh_recording_can_be_launched_at_once) {
    SKIP_IF(!on_gpu(), "needs a GPU");
    yoke_team *team = open_with_short_recordings(5, NULL);
    for (int round = 0; round < 10; round++)
        EXPECT_OK(run_shuttle(team, long_shuttle));
    close_team(team);
}

TEST(sixty_four_partitions_share_a_gpu) {
    SKIP_IF(!on_gpu(), "needs a GPU");
    yoke_team *team = open_with_short_recordings(64, NULL);
    EXPECT_OK(step_heat(team, YOKE_WRAP, 200));
    EXPECT(team->took_device_route && !notices[0]);
    close_team(team);
}

TEST(recordings_span_contexts) {
    SKIP_IF(!on_gpu(), "needs a GPU");
    yoke_team *team = open_with_short_recordings(3, "contexts");
    EXPECT(team->parts[0].device.context != team->parts[1].device.context);
    EXPECT_OK(run_shuttle(team, long_shuttle));
    EXPECT_OK(step_heat(team, YOKE_WRAP, 70));
    EXPECT(team->took_device_route && !notices[0]);
    close_team(team);
}

static void expect_missed(const char *fault, bool by_stencil) {
    describe("%s, %s", fault, by_stencil ? "stencil" : "shuttle");
    yoke_status status = YOKE_OK;
    for (int seed = 0; seed < 100 && status == YOKE_OK; seed++) {
        char check[64];
        snprintf(check, sizeof check, "seed=%d,%s", seed, fault);
        yoke_team *team = open_with_short_recordings(3, check);
        EXPECT(team->has_device_route);
        status = by_stencil ? step_heat(team, YOKE_WRAP, 30) : run_shuttle(team, long_shuttle);
        EXPECT(yoke_team_close(team, NULL) == (status == YOKE_DEVICE_FAILED ? status : YOKE_OK));
    }
    EXPECT_FAILURE(status, status == YOKE_DEVICE_FAILED ? status : YOKE_WRONG_RESULT,
                   status == YOKE_DEVICE_FAILED ? "did not arrive" : "give");
}

TEST(each_missing_wait_of_a_schedule_is_caught) {
    SKIP_IF(on_gpu(), "only the CPU's queues can be reordered at will");
    expect_missed("drop-wait=passed", true);
    expect_missed("drop-wait=joined", true);
    expect_missed("drop-wait=free", false);
    expect_missed("drop-wait=pushed", false);
    expect_missed("drop-wait=border", false);
}

TEST(stores_that_stop_arriving_end_a_stencil_and_those_that_never_did_are_avoided) {
    yoke_team *team = open_with_short_recordings(3, "drop-store=1:2:5");
    EXPECT_FAILURE(step_heat(team, YOKE_FIXED, 30), YOKE_DEVICE_FAILED, "(partition 1) stored here did not");
    EXPECT(strstr(last_error.message, "(partition 2): check a halo"));
    EXPECT(yoke_team_close(team, NULL) == YOKE_DEVICE_FAILED);

    team = open_with_short_recordings(3, "drop-store=1:2");
    EXPECT_OK(step_heat(team, YOKE_FIXED, 30));
    EXPECT_OK(run_shuttle(team, long_shuttle));
    EXPECT(!team->took_device_route && notices[0]);
    close_team(team);
}

static yoke_status run_both(const char *check) {
    const yoke_team_options options = team_options(repeated_device(2), check);
    yoke_team *team = NULL;
    TRY(yoke_team_open(&options, &team, &last_error));
    team->piece_limit = 6;
    yoke_status status = run_shuttle(team, (shuttle){9, 2, 1, {1, 0}, YOKE_NEAREST, true, 4});
    status = status ? status : step_heat(team, YOKE_FIXED, 9);
    /* This would be YOKE_WRONG_RESULT after a leak. */
    const yoke_status closed = yoke_team_close(team, &last_error);
    return closed ? closed : status;
}

TEST(a_failure_anywhere_in_a_schedule_ends_it_with_that_error) {
    int call = 1;
    for (yoke_status status = YOKE_DEVICE_FAILED; status != YOKE_OK; call += on_gpu() ? 23 : 2) {
        char check[64];
        snprintf(check, sizeof check, "fail=%d:%d", call % 5 == 0, call);
        describe("%s", check);
        status = run_both(check);
        if (status != YOKE_OK)
            EXPECT_FAILURE(status, YOKE_DEVICE_FAILED, "injected failure");
        else if (call % 5 == 0)
            status = YOKE_DEVICE_FAILED; /* the second partition makes fewer calls */
    }
    EXPECT(call > 200);
}

typedef struct tally {
    _Atomic int calls;
    int releases;
    yoke_status verdict;
} tally;

static yoke_status count_call(void *context, const yoke_part *part, yoke_error *error) {
    tally *seen = context;
    seen->calls++;
    return part->index == 1 && seen->verdict ? FAIL(error, seen->verdict, "not today") : YOKE_OK;
}

static void count_release(void *seen) {
    ((tally *)seen)->releases++;
}

static yoke_schedule *count_in_schedule(yoke_team *team, tally *seen) {
    const yoke_work work = {sizeof work, count_call, seen, .name = "counting"};
    const yoke_schedule_options options = {sizeof options, .release = count_release};
    yoke_schedule *steps = NULL;
    EXPECT_OK(yoke_schedule_create(team, &steps, &last_error));
    EXPECT_OK(yoke_schedule_run(steps, 5, &last_error));
    EXPECT_OK(yoke_schedule_for_each(steps, &work, &options, &last_error));
    return steps;
}

TEST(a_callbacks_failure_leaves_the_schedule_usable) {
    yoke_team *team = open_team(2, "seed=1");
    tally seen = {.verdict = YOKE_BAD_INPUT};
    yoke_schedule *steps = count_in_schedule(team, &seen);
    EXPECT_OK(yoke_schedule_run(steps, 0, &last_error));
    EXPECT(seen.calls == 0);
    EXPECT_FAILURE(yoke_schedule_run(steps, 50, &last_error), YOKE_BAD_INPUT, "1): counting: not today");
    seen = (tally){0};
    EXPECT_OK(yoke_schedule_run(steps, 50, &last_error));
    EXPECT(seen.calls == (on_gpu() ? 2 : 100) && !notices[0]);
    yoke_schedule_destroy(steps);
    EXPECT(seen.releases == 1);
    close_team(team);
}

static int cancel_later(void *unused, const char *stage, uint64_t done, uint64_t total) {
    (void)unused;
    return strcmp(stage, "repeating") == 0 && done > 100 && total == UINT64_MAX;
}

TEST(an_endless_run_can_be_cancelled) {
    yoke_team_options options = team_options(repeated_device(2), NULL);
    options.progress = cancel_later;
    yoke_team *team = open_with(options);
    tally seen = {0};
    yoke_schedule *steps = count_in_schedule(team, &seen);
    EXPECT_FAILURE(yoke_schedule_run(steps, UINT64_MAX, &last_error), YOKE_CANCELLED, "repeating");
    yoke_schedule_destroy(steps);
    close_team(team);
}

TEST(a_schedule_refuses_what_the_separate_calls_would) {
    yoke_team *team = open_team(2, "seed=1");
    yoke_team *other = open_team(1, NULL);
    yoke_array *arrays[] = {make_haloed(team, YOKE_I32, 5, 1, 0), make_haloed(team, YOKE_I32, 6, 1, 1),
                            make_haloed(other, YOKE_I32, 6, 1, 1)};
    tally seen = {0};
    yoke_schedule *steps = count_in_schedule(team, &seen);
    yoke_reduce_result result = {.size = sizeof result};
    const yoke_work uneven = {sizeof uneven, count_call, &seen, arrays, 2};
    const yoke_schedule_options overlap = {sizeof overlap, 1, count_release};
    EXPECT_FAILURE(yoke_schedule_for_each(steps, &uneven, &overlap, &last_error), YOKE_BAD_ARGUMENT, "equal");
    EXPECT(seen.releases == 1);
    EXPECT_FAILURE(yoke_schedule_exchange(steps, arrays[0], NULL, &last_error), YOKE_BAD_ARGUMENT, "no halo");
    EXPECT_FAILURE(yoke_schedule_exchange(steps, arrays[2], NULL, &last_error), YOKE_BAD_ARGUMENT, "team");
    EXPECT_FAILURE(yoke_schedule_reduce(steps, arrays[0], (yoke_reduction)9, &result, &last_error),
                   YOKE_BAD_ARGUMENT, "yoke_reduction");
    EXPECT_OK(yoke_schedule_run(steps, 1, &last_error));
    EXPECT(seen.calls == 2);
    yoke_schedule_destroy(steps);
    for (size_t i = 0; i < 3; i++)
        yoke_array_destroy(arrays[i]);
    close_team(team);
    close_team(other);
}

TEST(a_recording_follows_an_array_that_the_stencil_has_moved) {
    yoke_team *team = open_team(3, "seed=1");
    yoke_array *array = make_haloed(team, YOKE_F32, 6, 1, 1);
    const yoke_stencil_options shift = {sizeof shift, YOKE_UPWIND, 2, {0, 1}, 1, .boundary = YOKE_WRAP};
    yoke_reduce_result sum = {.size = sizeof sum};
    yoke_schedule *steps = NULL;
    EXPECT_OK(yoke_schedule_create(team, &steps, &last_error));
    EXPECT_OK(yoke_schedule_reduce(steps, array, YOKE_SUM, &sum, &last_error));
    for (int turn = 0; turn < 8; turn++) {
        const float cells[] = {1, 2, 3, 4, 5, turn == 7 ? -INFINITY : (float)turn};
        if (turn == 5)
            EXPECT_OK(yoke_stencil(array, &shift, NULL, &last_error));
        EXPECT_OK(yoke_array_scatter(array, cells, sizeof cells, &last_error));
        EXPECT_OK(yoke_schedule_run(steps, 1, &last_error));
        EXPECT(sum.value == 15 + cells[5]);
    }
    yoke_schedule_destroy(steps);
    yoke_array_destroy(array);
    close_team(team);
}
