/* The driver: threads, routes between partitions, memory, cancelling, and the structs' sizes. */
#include "team/team.h"
#include "workloads.h"

#include <omp.h>
#include <pthread.h>

static void expect_usual_results(yoke_team *team) {
    yoke_team *alone = open_with((yoke_team_options){sizeof(yoke_team_options), "cpu"});
    for (int workload = 0; workload < WORKLOADS; workload++) {
        uint64_t expected = 0;
        uint64_t checksum = 1;
        EXPECT_OK(run_workload(alone, workload, &expected));
        EXPECT_OK(run_workload(team, workload, &checksum));
        EXPECT(checksum == expected);
    }
    close_team(alone);
    close_team(team);
}

static yoke_status note_thread(partition *part, void *threads) {
    ((pthread_t *)threads)[part->index] = pthread_self();
    return YOKE_OK;
}

static int threads_serving(yoke_team *team) {
    pthread_t threads[MAX_PARTITIONS];
    EXPECT(team_run(team, note_thread, threads) == YOKE_OK);
    int distinct = 0;
    for (int p = 0; p < team->size; p++) {
        bool is_new = true;
        for (int q = 0; q < p; q++)
            is_new &= !pthread_equal(threads[p], threads[q]);
        distinct += is_new;
    }
    return distinct;
}

/* CTest runs this program again under OMP_THREAD_LIMIT. */
TEST(each_partition_gets_a_thread_if_openmp_grants_it) {
    yoke_team *team = open_team(5, "seed=1");
    EXPECT(threads_serving(team) == (omp_get_thread_limit() < 5 ? omp_get_thread_limit() : 5));
    expect_usual_results(team);
}

TEST(a_callers_parallel_region_changes_nothing) {
    omp_set_max_active_levels(1);
#pragma omp parallel num_threads(2)
#pragma omp single
    {
        yoke_team *team = open_team(3, "seed=1");
        EXPECT(threads_serving(team) == 1);
        expect_usual_results(team);
    }
    expect_usual_results(open_team(3, NULL));
    EXPECT(omp_get_max_active_levels() == 1);
}

TEST(more_partitions_than_rows_change_nothing) {
    expect_usual_results(open_team(40, NULL));
}

TEST(pairs_copy_directly_unless_they_cannot_or_must_not) {
    yoke_team *team = open_team(3, "seed=1");
    EXPECT(team->parts[0].is_direct[2] && !notices[0]);
    expect_usual_results(team);

    team = open_team(3, "no-peers");
    EXPECT(!team->parts[0].is_direct[2] && !notices[0]);
    expect_usual_results(team);

    yoke_team_options options = team_options(repeated_device(3), "corrupt-peers");
    options.force_staging = 1;
    team = open_with(options);
    EXPECT(!team->parts[0].is_direct[2] && !notices[0]);
    expect_usual_results(team);
}

TEST(peer_copies_that_deliver_zeros_are_found_and_avoided) {
    yoke_team *team = open_team(3, "corrupt-peers");
    EXPECT(strstr(notices, "(partition 2) arrive corrupt, so they are staged"));
    expect_usual_results(team);
}

TEST(a_job_too_big_is_refused_before_it_starts) {
    yoke_team *team = open_team(2, NULL);
    const yoke_array_spec spec = {sizeof spec, YOKE_F64, 2, .for_stencil = 1, .shape = {1 << 24, 1 << 20}};
    yoke_array *array = NULL;
    EXPECT_FAILURE(yoke_array_create(team, &spec, &array, &last_error), YOKE_OUT_OF_MEMORY,
                   "281474976710656 bytes (256.0 TiB) needed");
    EXPECT(strstr(last_error.message, "does not fit") && strstr(last_error.message, ") free"));
    yoke_graph *graph = NULL;
    EXPECT_FAILURE(yoke_graph_generate(team, "uniform:1000,100000000000000", NULL, &graph, &last_error),
                   YOKE_OUT_OF_MEMORY, "the graph does not fit");
    expect_usual_results(team);
}

static yoke_status one_asks_for_too_much(partition *part, void *pools) {
    void *memory = NULL;
    return pool_allocate((pool *)pools + part->index, &part->device, MEMORY_DEVICE,
                         part->index == 1 ? 1ULL << 48 : 1024, &memory);
}

TEST(one_thread_out_of_memory_fails_the_phase_and_not_the_team) {
    yoke_team *team = open_team(3, "seed=1");
    pool pools[3] = {0};
    EXPECT_FAILURE(team_conclude(team, team_run(team, one_asks_for_too_much, pools), &last_error),
                   YOKE_OUT_OF_MEMORY, "(partition 1): allocate: out of memory: ");
    EXPECT(strstr(last_error.message, "(256.0 TiB) needed") && strstr(last_error.message, ") free"));
    team_release(team, pools);
    expect_usual_results(team);
}

static int cancel_when_due(void *countdown, const char *stage, uint64_t done, uint64_t total) {
    EXPECT(*stage && done <= total);
    return --*(int *)countdown == 0;
}

TEST(a_run_can_be_cancelled_at_any_report) {
    for (int workload = STENCIL_WORKLOAD; workload < WORKLOADS; workload++) {
        int countdown = 0;
        yoke_team_options options = team_options(repeated_device(3), "seed=1");
        options.progress = cancel_when_due;
        options.context = &countdown;
        yoke_team *team = open_with(options);
        int reports = 0;
        yoke_status status = YOKE_CANCELLED;
        while (status == YOKE_CANCELLED) {
            countdown = ++reports;
            status = run_workload(team, workload, NULL);
            EXPECT((status == YOKE_CANCELLED) == (countdown == 0));
        }
        EXPECT(status == YOKE_OK && reports > 3);
        close_team(team);
    }
}

TEST(older_and_newer_callers_structs_work) {
    yoke_team *team = open_team(1, NULL);
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){4});
    const yoke_fill_options older = {offsetof(yoke_fill_options, integer), .value = 3, .integer = 99};
    yoke_fill_result short_result = {offsetof(yoke_fill_result, setup_seconds), .compute_seconds = -1};
    EXPECT_OK(yoke_fill(array, &older, &short_result, &last_error));
    EXPECT(short_result.checksum != 0 && short_result.compute_seconds == -1);

    struct {
        yoke_fill_options known;
        uint64_t added;
    } newer = {{sizeof newer}, 0};
    EXPECT_OK(yoke_fill(array, &newer.known, NULL, &last_error));
    newer.added = 1;
    EXPECT_FAILURE(yoke_fill(array, &newer.known, NULL, &last_error), YOKE_BAD_ARGUMENT, "does not have");
    yoke_array_destroy(array);
    close_team(team);
}
