/* Searches whose partitions meet on the devices: their results, and what becomes of every fault.
 * ctest: cpu=1 gpu=1 */
#include "graph/bfs/search.h"
#include "workloads.h"

#include <stdio.h>
#include <stdlib.h>

#define LATTICE "grid:40x60"

static yoke_graph *generate(yoke_team *team, const char *recipe) {
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, recipe, NULL, &graph, &last_error));
    return graph;
}

static yoke_bfs_result result;

static yoke_status search_from(yoke_graph *graph, int64_t source) {
    const yoke_bfs_options options = {sizeof options, &source, 1, .verify = 1};
    result = (yoke_bfs_result){.size = sizeof result};
    return yoke_bfs(graph, &options, &result, &last_error);
}

static void expect_route(const yoke_team *team, const char *route) {
    yoke_partition_info info = {.size = sizeof info};
    EXPECT_OK(yoke_team_partition(team, 0, &info, &last_error));
    EXPECT(route ? info.route && strcmp(info.route, route) == 0 : !info.route);
}

/* Closes the team. */
static void expect_search_by(yoke_team *team, const char *recipe, const char *route) {
    yoke_graph *graph = generate(team, recipe);
    EXPECT_OK(search_from(graph, 0));
    expect_route(team, route);
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(a_team_says_which_route_it_took) {
    expect_search_by(open_team(1, "seed=1"), LATTICE, NULL);
    expect_search_by(open_team(2, "seed=1"), LATTICE, "device");
    expect_search_by(open_team(2, "no-peers"), LATTICE, "host");
    expect_search_by(open_team(2, NULL), LATTICE, on_gpu() ? "device" : "host");
    yoke_team_options options = team_options(repeated_device(2), "seed=1");
    options.force_host_route = 1;
    expect_search_by(open_with(options), LATTICE, "host");
    EXPECT(notices[0] == '\0');
}

TEST(up_to_64_partitions_meet_on_one_device) {
    const char *const recipes[] = {"grid:40x60", "grid:2x3", "grid:1x3000", "uniform:30000,40000", "kron:12"};
    const int sizes[] = {2, 7, MAX_DEVICES};
    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        /* The checking mode's stalls would make so many partitions slow to build on a GPU. */
        const bool is_large = sizes[s] == MAX_DEVICES;
        yoke_team *team = open_team(sizes[s], is_large && on_gpu() ? NULL : "seed=2");
        for (size_t i = 0; i < (is_large ? 2 : COUNT_OF(recipes)); i++) {
            describe("%s", recipes[i]);
            yoke_graph *graph = generate(team, recipes[i]);
            EXPECT_OK(search_from(graph, 0));
            EXPECT_OK(search_from(graph, (int64_t)graph->info.vertices / 2));
            expect_route(team, "device");
            yoke_graph_destroy(graph);
        }
        close_team(team);
    }
}

/* Each then has a launch of its own, as on a GPU of its own. They take turns, so the search is a short one.
 * Launches that block cannot be under way together, which leaves the host route. */
TEST(partitions_meet_across_contexts) {
    const char *route = getenv("CUDA_LAUNCH_BLOCKING") && on_gpu() ? "host" : "device";
    expect_search_by(open_team(3, "contexts"), "uniform:2000,6000", route);
}

/* Every partition's frontier is narrow, and all their arcs lead into the last. */
TEST(more_claims_than_a_block_has_threads_may_converge_on_it) {
    enum { SPOKES = 480, PARTITIONS = 8, VERTICES = PARTITIONS * 960 };
    int64_t *ends = scratch(4 * VERTICES, sizeof *ends);
    int64_t *sources = scratch(VERTICES, sizeof *sources);
    yoke_bfs_options options = {sizeof options, sources, .verify = 1};
    uint64_t edges = 0;
    for (int64_t v = 0; v < VERTICES - SPOKES; v += 32) {
        sources[options.source_count++] = v;
        for (int i = 0; i < 12; i++, edges++) {
            ends[2 * edges] = v;
            ends[2 * edges + 1] = VERTICES - 1 - (int64_t)draw(0, SPOKES - 1);
        }
    }
    yoke_team *team = open_team(PARTITIONS, "seed=3");
    const yoke_graph_options directed = {sizeof directed, YOKE_DIRECTED};
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_create(team, VERTICES, ends, edges, &directed, &graph, &last_error));
    force_directions(graph, UINT64_MAX, 0);
    EXPECT_OK(yoke_bfs(graph, &options, NULL, &last_error));
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(more_sources_than_the_mail_holds) {
    int64_t sources[MAIL_CLAIMS + 1];
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        sources[i] = 2 * (int64_t)i;
    yoke_team *team = open_team(3, "seed=4");
    yoke_graph *graph = generate(team, LATTICE);
    const yoke_bfs_options options = {sizeof options, sources, COUNT_OF(sources), .verify = 1};
    EXPECT_OK(yoke_bfs(graph, &options, NULL, &last_error));
    expect_route(team, "device");
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(bytes_and_meetings_are_counted) {
    const uint64_t length = 128;
    yoke_team *team = open_team(2, "seed=5");
    yoke_graph *graph = generate(team, "grid:1x128");
    force_directions(graph, UINT64_MAX, 0);
    EXPECT_OK(search_from(graph, 0));
    EXPECT(result.bytes_exchanged == 2 * sizeof(bfs_claim) && result.meetings > length);
    force_directions(graph, UINT64_MAX, UINT64_MAX);
    EXPECT_OK(search_from(graph, 0));
    EXPECT(result.bytes_exchanged == length * (length / 8) && result.meetings == 2 + 2 * length);
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(a_pair_that_fails_its_trial_sends_the_team_by_the_host) {
    const char *const faults[] = {"drop-store=2:0", "lose-signal=2:0,patience=20",
                                  "late-signal=2:300,patience=20"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        expect_search_by(open_team(3, faults[i]), LATTICE, "host");
        EXPECT(strstr(notices, "(partition 2) to device") && strstr(notices, "so the host will end every"));
        EXPECT(strchr(notices, '\n') == strrchr(notices, '\n'));
    }
}

TEST(partitions_that_cannot_start_together_fall_back_too) {
    yoke_team *team = open_team(3, "patience=200");
    yoke_graph *graph = generate(team, LATTICE);
    EXPECT_OK(search_from(graph, 0));
    expect_route(team, "device");
    bfs_workspace *space = NULL;
    EXPECT_OK(bfs_find_workspace(graph, &space));
    space->home.launch.lost = (signal_fault){1, 2, 1};
    EXPECT_OK(search_from(graph, 7));
    expect_route(team, "host");
    EXPECT(strstr(notices, "could not run at the same time"));
    yoke_graph_destroy(graph);
    close_team(team);
}

/* In a GPU's narrow levels a dropped store is a missed signal. */
TEST(a_fault_during_a_search_fails_the_team_with_its_cause) {
    const struct {
        const char *fault, *recipe;
        uint64_t up;
        const char *words;
    } cases[] = {{"lose-signal=1:2:9", LATTICE, 0, "(partition 1) to device"},
                 {"lose-signal=1:2:9", LATTICE, UINT64_MAX, "(partition 2) did not arrive within 0.2 s"},
                 {"late-signal=1:60000:9", LATTICE, 0, "(partition 1) to device"},
                 {"late-signal=1:60000:9", LATTICE, UINT64_MAX, "(partition 1) to device"},
                 {"drop-store=0:1:2", LATTICE, 0, on_gpu() ? "(partition 0) to device" : "went missing"},
                 {"drop-store=0:1:2", LATTICE, UINT64_MAX, "went missing at depth"},
                 {"drop-store=0:1:2", "uniform:600,100000", 0, "went missing at depth 1 "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char check[64];
        snprintf(check, sizeof check, "seed=%zu,patience=200,%s", i, cases[i].fault);
        describe("%s", cases[i].recipe);
        yoke_team *team = open_team(3, check);
        yoke_graph *graph = generate(team, cases[i].recipe);
        force_directions(graph, UINT64_MAX, cases[i].up);
        EXPECT_FAILURE(search_from(graph, 0), YOKE_DEVICE_FAILED, cases[i].words);
        EXPECT_FAILURE(search_from(graph, 0), YOKE_DEVICE_FAILED, cases[i].words);
        yoke_graph_destroy(graph);
        EXPECT_FAILURE(yoke_team_close(team, &last_error), YOKE_DEVICE_FAILED, cases[i].words);
    }
}

TEST(a_signal_that_is_late_but_in_time_changes_nothing) {
    for (int meeting = 1; meeting <= 6; meeting++) {
        char check[64];
        snprintf(check, sizeof check, "seed=%d,late-signal=%d:5:%d", meeting, meeting % 3, meeting);
        expect_search_by(open_team(3, check), meeting % 2 ? LATTICE : "kron:10", "device");
    }
}

static int cancel_searching(void *is_armed, const char *stage, uint64_t done, uint64_t total) {
    (void)done, (void)total;
    return *(bool *)is_armed && strcmp(stage, "searching") == 0;
}

TEST(a_stalled_search_can_be_cancelled_and_the_team_goes_on) {
    SKIP_IF(!on_gpu() || getenv("CUDA_LAUNCH_BLOCKING"), "the host cannot act until the operation has ended");
    bool is_armed = true;
    yoke_team_options options = team_options(repeated_device(4), "late-signal=1:60000:9");
    options.progress = cancel_searching;
    options.context = &is_armed;
    yoke_team *team = open_with(options);
    yoke_graph *graph = generate(team, LATTICE);
    EXPECT_FAILURE(search_from(graph, 0), YOKE_CANCELLED, "searching");
    is_armed = false;
    bfs_workspace *space = NULL;
    EXPECT_OK(bfs_find_workspace(graph, &space));
    space->home.launch.late.first = 0;
    EXPECT_OK(search_from(graph, 0));
    expect_route(team, "device");
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(epochs_start_afresh_before_they_wrap) {
    yoke_team *team = open_team(2, "seed=6");
    yoke_graph *graph = generate(team, LATTICE);
    bfs_workspace *space = NULL;
    EXPECT_OK(bfs_allocate_workspace(graph, &space));
    space->home.launch.epoch = INT32_MAX - 5;
    EXPECT_OK(search_from(graph, 0));
    EXPECT_OK(search_from(graph, 0));
    EXPECT(space->home.launch.epoch == result.meetings);
    yoke_graph_destroy(graph);
    close_team(team);
}
