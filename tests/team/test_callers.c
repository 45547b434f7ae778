/* What a caller may do around the library: close too early, fork, and change the floating-point mode. */
#include "workloads.h"

#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

TEST(arrays_and_graphs_may_outlive_their_team) {
    for (int is_checked = 0; is_checked < 2; is_checked++) {
        yoke_team *team = open_team(2, is_checked ? "seed=1" : NULL);
        yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){100});
        yoke_graph *graph = NULL;
        EXPECT_OK(yoke_graph_generate(team, "grid:9x9", NULL, &graph, &last_error));
        EXPECT_FAILURE(yoke_team_close(team, &last_error), is_checked ? YOKE_WRONG_RESULT : YOKE_OK,
                       "2 arrays or graphs were leaked");
        EXPECT_FAILURE(yoke_fill(array, NULL, NULL, &last_error), YOKE_BAD_ARGUMENT, "has been closed");
        yoke_array_destroy(array);
        EXPECT_FAILURE(yoke_bfs(graph, NULL, NULL, &last_error), YOKE_BAD_ARGUMENT, "has been closed");
        yoke_graph_destroy(graph);
    }
}

static void work_as_child(yoke_team *inherited, yoke_array *array, const uint64_t expected[WORKLOADS]) {
    alarm(60);
    EXPECT_FAILURE(yoke_fill(array, NULL, NULL, &last_error), on_gpu() ? YOKE_DEVICE_FAILED : YOKE_OK,
                   "forked");
    yoke_array_destroy(array);
    EXPECT_FAILURE(yoke_team_close(inherited, &last_error), on_gpu() ? YOKE_DEVICE_FAILED : YOKE_OK,
                   "forked");
    yoke_team *team = NULL;
    const yoke_team_options options = team_options(test_device, NULL);
    if (on_gpu())
        EXPECT_FAILURE(yoke_team_open(&options, &team, &last_error), YOKE_DEVICE_FAILED, "forked");
    team = open_with(team_options("cpu,cpu,cpu", NULL));
    for (int workload = 0; workload < WORKLOADS; workload++) {
        uint64_t checksum = 0;
        EXPECT_OK(run_workload(team, workload, &checksum));
        EXPECT(checksum == expected[workload]);
    }
    _exit(0);
}

TEST(a_forked_child_can_use_the_cpu_and_is_told_that_it_cannot_use_a_gpu) {
    yoke_team *team = open_team(3, NULL);
    uint64_t expected[WORKLOADS];
    for (int workload = 0; workload < WORKLOADS; workload++)
        EXPECT_OK(run_workload(team, workload, &expected[workload]));
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){100000});
    const pid_t child = fork();
    if (child == 0)
        work_as_child(team, array, expected);
    int status = -1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    EXPECT_OK(yoke_fill(array, NULL, NULL, &last_error));
    yoke_array_destroy(array);
    close_team(team);
}

/* As -ffast-math does, and worse. */
static void set_mode(bool is_odd) {
    fesetenv(FE_DFL_ENV);
    fesetround(is_odd ? FE_UPWARD : FE_TONEAREST);
#ifdef __SSE__
    const unsigned flushes_subnormals = 0x8040;
    _mm_setcsr(_mm_getcsr() | (is_odd ? flushes_subnormals : 0));
#endif
}

static void set_mode_of_all_threads(bool is_odd) {
    /* LLVM's OpenMP gives the first thread its earlier mode back when a region ends. */
    set_mode(is_odd);
#pragma omp parallel num_threads(4)
    set_mode(is_odd);
}

typedef struct outcome {
    uint64_t checksum;
    double residual, sum;
} outcome;

static outcome decay_to_subnormals(int partitions) {
    static const double weights[] = {1e-5, 2e-5, 3e-5};
    yoke_team *team = open_team(partitions, NULL);
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){600000});
    const yoke_fill_options noise = {sizeof noise, YOKE_FILL_RANDOM, .verify = 1};
    const yoke_stencil_options options = {sizeof options,     .steps = 10,         .verify = 1,
                                          .weights = weights, .weight_shape = {3}, .boundary = YOKE_WRAP,
                                          .has_tolerance = 1};
    yoke_stencil_result result = {.size = sizeof result};
    yoke_reduce_result sum = {.size = sizeof sum};
    EXPECT_OK(yoke_fill(array, &noise, NULL, &last_error));
    EXPECT_OK(yoke_stencil(array, &options, &result, &last_error));
    EXPECT_OK(yoke_array_reduce(array, YOKE_MAX, &sum, &last_error));
    yoke_array_destroy(array);
    close_team(team);
    return (outcome){result.checksum, result.residual, sum.value};
}

static uint64_t checksum_of_table(const char *path, yoke_dtype dtype) {
    yoke_team *team = open_team(2, NULL);
    const yoke_array_spec spec = {sizeof spec, dtype};
    const yoke_stencil_options no_steps = {sizeof no_steps, YOKE_BOX};
    yoke_stencil_result result = {.size = sizeof result};
    yoke_array *array = NULL;
    EXPECT_OK(yoke_array_load(team, path, &spec, &array, &last_error));
    EXPECT_OK(yoke_stencil(array, &no_steps, &result, &last_error));
    yoke_array_destroy(array);
    close_team(team);
    return result.checksum;
}

TEST(the_callers_floating_point_mode_changes_no_number_that_is_read) {
    char path[] = "/tmp/yoke-table-XXXXXX";
    const int file = mkstemp(path);
    EXPECT(dprintf(file, "0.3 1e-42\n0.7 1e-310\n") > 0 && close(file) == 0);
    for (yoke_dtype dtype = YOKE_F32; dtype <= YOKE_F64; dtype++) {
        const uint64_t expected = checksum_of_table(path, dtype);
        set_mode_of_all_threads(true);
        EXPECT(checksum_of_table(path, dtype) == expected);
        set_mode_of_all_threads(false);
    }
    unlink(path);
}

TEST(the_callers_floating_point_mode_changes_no_bit_and_is_kept) {
    const outcome expected = decay_to_subnormals(1);
    EXPECT(expected.sum > 0 && expected.sum < 1e-38);
    for (int partitions = 1; partitions <= 3; partitions += 2) {
        set_mode_of_all_threads(true);
        const outcome got = decay_to_subnormals(partitions);
        EXPECT(fegetround() == FE_UPWARD);
        set_mode_of_all_threads(false);
        EXPECT(got.checksum == expected.checksum && got.residual == expected.residual &&
               got.sum == expected.sum);
    }
}
