/* Graphs from compressed rows, and batches of searches. */
#include "harness.h"

static const int64_t offsets[] = {0, 1, 2, 3, 3};
static const int64_t neighbours[] = {1, 2, 3};
static const int64_t sources[] = {2, 0, 3, 1};

static yoke_graph *directed_path(yoke_team *team) {
    const yoke_graph_options options = {sizeof options, YOKE_DIRECTED};
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_from_csr(team, 4, offsets, neighbours, &options, &graph, &last_error));
    return graph;
}

typedef struct received {
    int count, stop_after;
} received;

static int check_search(void *context, yoke_graph *searched, const yoke_bfs_result *result,
                        yoke_status status) {
    received *seen = context;
    const int64_t source = sources[seen->count++];
    EXPECT(status == YOKE_OK && result->source == source && (int64_t)result->reached == 4 - source);
    int64_t depths[4];
    if (yoke_bfs_gather(searched, NULL, depths, NULL, 4, &last_error) != YOKE_OK)
        return 1;
    for (int64_t v = 0; v < 4; v++)
        EXPECT(depths[v] == (v < source ? -1 : v - source));
    return seen->count == seen->stop_after;
}

TEST(a_batch_hands_over_each_search_in_order) {
    for (int number = 0; number < 10; number++) {
        yoke_team *team = open_any_team();
        yoke_graph *graph = directed_path(team);
        const yoke_bfs_options options = {sizeof options, sources, 4, .verify = 1};
        received seen = {0, 0};
        EXPECT_OK(yoke_bfs_each(graph, &options, check_search, &seen, &last_error));
        EXPECT(seen.count == 4);
        seen = (received){0, 2};
        EXPECT_FAILURE(yoke_bfs_each(graph, &options, check_search, &seen, &last_error), YOKE_CANCELLED,
                       "receiver");
        EXPECT(seen.count == 2);
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(an_absent_source_is_refused_before_any_search) {
    yoke_team *team = open_team(2, "seed=1");
    yoke_graph *graph = directed_path(team);
    const yoke_bfs_options options = {sizeof options, (const int64_t[]){2, 4}, 2};
    received seen = {0, 0};
    EXPECT_FAILURE(yoke_bfs_each(graph, &options, check_search, &seen, &last_error), YOKE_BAD_ARGUMENT,
                   "no vertex 4");
    EXPECT(seen.count == 0);
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(bad_rows_are_refused) {
    yoke_team *team = open_team(1, "seed=1");
    yoke_graph *graph = NULL;
    EXPECT_FAILURE(yoke_graph_from_csr(team, 3, offsets, neighbours, NULL, &graph, &last_error),
                   YOKE_BAD_ARGUMENT, "edge 2 is (2, 3)");
    EXPECT_FAILURE(
        yoke_graph_from_csr(team, 2, (const int64_t[]){0, 2, 1}, neighbours, NULL, &graph, &last_error),
        YOKE_BAD_ARGUMENT, "number 2 is 1");
    EXPECT_FAILURE(yoke_graph_from_csr(team, 4, offsets, NULL, NULL, &graph, &last_error), YOKE_BAD_ARGUMENT,
                   "NULL");
    close_team(team);
}
