/* A failure on one rank is every rank's, with its message, and nothing hangs. */
#include "workloads.h"
#include "world.h"

#include "base/host.h"
#include "team/team.h"

#include <yoke/ranks.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static bool is_last(void) {
    return ranks_index(world()) == ranks_size(world()) - 1;
}

static bool names_last_rank(void) {
    char name[32];
    snprintf(name, sizeof name, "rank %d: ", ranks_size(world()) - 1);
    return ranks_size(world()) == 1 || strstr(last_error.message, name) == last_error.message;
}

static yoke_team_options wide_options(const char *devices, const char *check) {
    yoke_team_options options = team_options(devices, check);
    options.ranks = world();
    return options;
}

static void expect_everywhere(yoke_status status) {
    const yoke_error own = status ? last_error : (yoke_error){0};
    yoke_error first = own;
    EXPECT_OK(ranks_broadcast(world(), 0, &first, sizeof first, &last_error));
    EXPECT(first.status == status && strcmp(first.message, own.message) == 0);
    last_error = own;
}

/* Returns false once `call` is past the run's last one. */
static bool run_with_failure(int workload, int call) {
    char check[64];
    const int failing = call % ranks_size(world());
    snprintf(check, sizeof check, "seed=%d,fail=%d:%d", call, failing, call);
    describe("workload %d, %s", workload, check);
    yoke_team_options options = wide_options(test_device, check);
    options.force_staging = call % 3 == 0;
    yoke_team *team = NULL;
    yoke_status status = yoke_team_open(&options, &team, &last_error);
    status = status ? status : run_workload(team, workload, NULL);
    expect_everywhere(status);
    /* A failure in the clean-up shows only here, and a leak would show as YOKE_WRONG_RESULT. */
    yoke_error closing;
    const yoke_status closed = yoke_team_close(team, &closing);
    EXPECT(closed != YOKE_WRONG_RESULT);
    if (status == YOKE_OK) {
        last_error = closing;
        status = yoke_ranks_agree(world(), closed, &last_error);
    }
    if (status != YOKE_OK)
        EXPECT_FAILURE(status, YOKE_DEVICE_FAILED, "injected failure");
    return status != YOKE_OK;
}

TEST(any_failed_call_ends_all_ranks) {
    const int stride = ranks_size(world()) == 2 && !on_gpu() ? 1 : 7;
    for (int workload = 0; workload < WORKLOADS; workload++) {
        int call = 1;
        while (run_with_failure(workload, call))
            call += stride;
        EXPECT(call > 20);
    }
}

TEST(one_ranks_bad_devices_or_lack_of_memory_are_named) {
    yoke_team_options options = wide_options(is_last() ? "gpu" : test_device, NULL);
    yoke_team *team = NULL;
    EXPECT_FAILURE(yoke_team_open(&options, &team, &last_error), YOKE_BAD_ARGUMENT, "not 'gpu'");
    EXPECT(!team && names_last_rank());

    team = open_with(wide_options(test_device, is_last() ? "memory=200000" : NULL));
    const yoke_array_spec large = {sizeof large, YOKE_F32, 1, .shape = {1000000}};
    yoke_array *array = NULL;
    EXPECT_FAILURE(yoke_array_create(team, &large, &array, &last_error), YOKE_OUT_OF_MEMORY, "does not fit");
    EXPECT(!array);
    EXPECT_OK(run_workload(team, STENCIL_WORKLOAD, NULL));
    close_team(team);
}

TEST(ranks_on_a_host_share_its_memory) {
    yoke_team *team = open_with(wide_options("cpu", NULL));
    uint64_t bytes[MAX_PARTITIONS];
    for (int p = 0; p < team->size; p++)
        bytes[p] = host_free_memory() / 4 * 3;
    const yoke_status status = team_conclude(team, team_require_memory(team, bytes, "it"), &last_error);
    if (world()->host_size > 1)
        EXPECT_FAILURE(status, YOKE_OUT_OF_MEMORY, "it does not fit on a host");
    else
        EXPECT_OK(status);
    close_team(team);
}

TEST(a_wrong_result_on_one_rank_is_caught) {
    for (int workload = 0; workload < WORKLOADS; workload++) {
        yoke_team *team = open_with(wide_options(test_device, "flip-bit"));
        EXPECT_FAILURE(run_workload(team, workload, NULL), YOKE_WRONG_RESULT, "");
        close_team(team);
    }
}

TEST(ranks_that_differ_are_refused) {
    SKIP_IF(ranks_size(world()) == 1, "needs two ranks");
    yoke_team *team = open_with(wide_options(test_device, NULL));
    const yoke_array_spec uneven = {sizeof uneven, YOKE_F32, 1, .shape = {is_last() ? 50 : 51}};
    yoke_array *array = NULL;
    EXPECT_FAILURE(yoke_array_create(team, &uneven, &array, &last_error), YOKE_BAD_ARGUMENT, "shape");
    const yoke_array_spec turned = {sizeof turned, YOKE_F32, 3, .shape = {9, 2 + is_last(), 3 - is_last()}};
    EXPECT_FAILURE(yoke_array_create(team, &turned, &array, &last_error), YOKE_BAD_ARGUMENT, "shape");
    array = make_array(team, YOKE_F32, 1, (uint64_t[]){50});
    const yoke_fill_options fill = {sizeof fill, .value = is_last()};
    EXPECT_FAILURE(yoke_fill(array, &fill, NULL, &last_error), YOKE_BAD_ARGUMENT, "fill's options");
    const yoke_stencil_options heat = {sizeof heat, YOKE_HEAT, 1, {is_last() ? 0.1 : 0.2}, .steps = 3};
    EXPECT_FAILURE(yoke_stencil(array, &heat, NULL, &last_error), YOKE_BAD_ARGUMENT, "stencil's options");
    EXPECT_FAILURE(is_last() ? yoke_fill(array, NULL, NULL, &last_error)
                             : yoke_array_save(array, shared_path("never.npy"), &last_error),
                   YOKE_BAD_ARGUMENT, "the ranks differ");
    const char *own = shared_path(is_last() ? "last" : "other");
    EXPECT_FAILURE(yoke_array_save(array, own, &last_error), YOKE_BAD_ARGUMENT, "name of the output");
    EXPECT_FAILURE(yoke_array_draw(array, own, &last_error), YOKE_BAD_ARGUMENT, "name of the picture");
    EXPECT(shared_files() == 0);
    EXPECT_OK(yoke_fill(array, NULL, NULL, &last_error));
    yoke_array_destroy(array);
    close_team(team);
}

TEST(ranks_whose_graphs_or_searches_differ_are_refused) {
    SKIP_IF(ranks_size(world()) == 1, "needs two ranks");
    yoke_team *team = open_with(wide_options(test_device, NULL));
    yoke_graph *graph = NULL;
    const int64_t ends[] = {0, 1, 1, 2 + is_last()};
    EXPECT_FAILURE(yoke_graph_create(team, 4, ends, 2, NULL, &graph, &last_error), YOKE_BAD_ARGUMENT,
                   "differ in the graph");
    EXPECT_FAILURE(yoke_graph_generate(team, is_last() ? "grid:4x6" : "grid:6x4", NULL, &graph, &last_error),
                   YOKE_BAD_ARGUMENT, "differ in the graph");
    const size_t size = sizeof(yoke_graph_options);
    const yoke_graph_options odd[] = {{size, .format = "edges"},
                                      {size, .columns = "2,1"},
                                      {size, .header = YOKE_HAS_HEADER},
                                      {size, .names = 1},
                                      {size, .separator = ";"}};
    for (size_t i = 0; i < COUNT_OF(odd); i++)
        EXPECT_FAILURE(
            yoke_graph_load(team, shared_path("unread.txt"), is_last() ? &odd[i] : NULL, &graph, &last_error),
            YOKE_BAD_ARGUMENT, "options for reading");
    EXPECT_OK(yoke_graph_generate(team, "grid:4x6", NULL, &graph, &last_error));
    const yoke_bfs_options search = {sizeof search, .max_levels = is_last() ? 99 : 0};
    EXPECT_FAILURE(yoke_bfs(graph, &search, NULL, &last_error), YOKE_BAD_ARGUMENT, "search's options");
    EXPECT_OK(yoke_bfs(graph, NULL, NULL, &last_error));
    EXPECT_FAILURE(yoke_bfs_gather(graph, NULL, NULL, NULL, is_last() ? 23 : 24, &last_error),
                   YOKE_BAD_ARGUMENT, "not 23");
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(a_failure_in_the_users_code_reaches_the_other_ranks_calls) {
    yoke_team *team = open_with(wide_options(test_device, NULL));
    yoke_error own = {YOKE_BAD_INPUT, "my mesh is torn"};
    for (int call = 0; call < 2 && !is_last(); call++)
        EXPECT_FAILURE(run_workload(team, BFS_WORKLOAD, NULL), YOKE_BAD_INPUT, "my mesh is torn");
    /* The cause outranks what a lower rank makes of it. */
    last_error = is_last()
                     ? own
                     : (yoke_error){ranks_index(world()) ? YOKE_OK : YOKE_SYSTEM_FAILED, "my solver gave up"};
    EXPECT_FAILURE(yoke_ranks_agree(world(), last_error.status, &last_error), YOKE_BAD_INPUT,
                   "my mesh is torn");
    EXPECT_OK(run_workload(team, BFS_WORKLOAD, NULL));
    close_team(team);
}

static int stop_on_last_rank(void *context, yoke_graph *searched, const yoke_bfs_result *result,
                             yoke_status status) {
    (void)context, (void)result, (void)status;
    return is_last() || yoke_bfs_save(searched, shared_path("never.csv"), NULL) != YOKE_OK;
}

TEST(a_batch_that_one_rank_stops_ends_on_all) {
    yoke_team *team = open_with(wide_options(test_device, NULL));
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, "grid:9x9", NULL, &graph, &last_error));
    const yoke_bfs_options options = {sizeof options, (int64_t[]){1, 2, 3}, 3};
    EXPECT_FAILURE(yoke_bfs_each(graph, &options, stop_on_last_rank, NULL, &last_error), YOKE_CANCELLED,
                   "receiver");
    EXPECT(names_last_rank());
    EXPECT(shared_files() == 0);
    EXPECT_OK(yoke_bfs(graph, &options, NULL, &last_error));
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(a_write_that_fails_on_one_rank_leaves_no_file) {
    yoke_team *team = open_with(wide_options(test_device, NULL));
    yoke_array *array = make_array(team, YOKE_F64, 1, (uint64_t[]){4000000});
    struct rlimit usual;
    EXPECT(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    signal(SIGXFSZ, SIG_IGN);
    EXPECT(!is_last() || setrlimit(RLIMIT_FSIZE, &(struct rlimit){30000000, usual.rlim_max}) == 0);
    const yoke_status status = yoke_array_save(array, shared_path("never.npy"), &last_error);
    EXPECT(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    EXPECT_FAILURE(status, YOKE_SYSTEM_FAILED, "File too large");
    EXPECT(shared_files() == 0);
    yoke_array_destroy(array);
    close_team(team);
}
