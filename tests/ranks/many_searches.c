/* Many searches, components and paths on teams that span processes. */
#include "world.h"

#include "base/hash.h"

#include <yoke/graphs.h>

#include <string.h>

typedef struct graph_sums {
    uint64_t vertices, matrix, levels, components, reached_edges;
} graph_sums;

static int sum_rows(void *context, size_t first_row, size_t rows, const int32_t *depths) {
    graph_sums *sums = context;
    for (uint64_t i = 0; i < rows * sums->vertices; i++)
        sums->matrix += checksum_term(first_row * sums->vertices + i, (uint32_t)depths[i]);
    return 0;
}

static graph_sums sum_results(yoke_team *team, const char *recipe, size_t count) {
    yoke_graph *graph = NULL;
    yoke_graph *reversed = NULL;
    yoke_graph_info info = {.size = sizeof info};
    int64_t *sources = scratch(count, sizeof *sources);
    EXPECT_OK(yoke_graph_generate(
        team, recipe, &(yoke_graph_options){sizeof(yoke_graph_options), YOKE_DIRECTED}, &graph, &last_error));
    EXPECT_OK(yoke_graph_reverse(graph, &reversed, &last_error));
    EXPECT_OK(yoke_graph_describe(reversed, &info, &last_error));
    EXPECT_OK(yoke_graph_sample(reversed, 1, sources, count, &last_error));

    graph_sums sums = {info.vertices};
    const yoke_distances_options rows = {sizeof rows, sources, count, .most_rows = 30, .verify = 1};
    yoke_distances_result searched = {.size = sizeof searched};
    EXPECT_OK(yoke_distances(reversed, &rows, sum_rows, &sums, &searched, &last_error));
    yoke_components_result pieces = {.size = sizeof pieces};
    EXPECT_OK(yoke_components(graph, NULL, &pieces, &last_error));
    const yoke_bfs_options one = {sizeof one, sources, 1, .verify = YOKE_VERIFY_ON_DEVICES};
    yoke_bfs_result found = {.size = sizeof found};
    EXPECT_OK(yoke_bfs(reversed, &one, &found, &last_error));
    yoke_graph_destroy(graph);
    close_team(team);
    return (graph_sums){info.vertices, sums.matrix, searched.checksum, pieces.checksum,
                        found.reached_input_edges};
}

TEST(every_rank_gets_one_process_s_distances_and_components) {
    const graph_sums alone = sum_results(open_team(1, NULL), "uniform:500,900", 400);
    const graph_sums together = sum_results(open_any_wide_team(), "uniform:500,900", 400);
    EXPECT(memcmp(&alone, &together, sizeof alone) == 0);
}

TEST(ranks_search_a_graph_that_none_can_copy_together) {
    SKIP_IF(on_gpu() || ranks_size(world()) != 3, "a third of this graph fits");
    yoke_team_options options = team_options(test_device, "memory=5000000");
    options.ranks = world();
    const graph_sums alone = sum_results(open_team(1, NULL), "kron:14", 4);
    const graph_sums together = sum_results(open_with(options), "kron:14", 4);
    EXPECT(memcmp(&alone, &together, sizeof alone) == 0);
    EXPECT(ranks_index(world()) > 0 || strstr(notices, "does not fit on every device"));
}
