/* The public handle for a graph that has no team yet, and vertices by name. */
#include "harness.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static yoke_status load(const char *text, yoke_edges **edges) {
    const int descriptor = memfd_create("test", MFD_CLOEXEC);
    EXPECT(write(descriptor, text, strlen(text)) == (ssize_t)strlen(text));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    const yoke_status status = yoke_edges_load(path, NULL, edges, &last_error);
    close(descriptor);
    return status;
}

/* Builds on two teams, destroys the edges, and only then searches. */
static void search_twice(yoke_edges *edges, const char *source, uint64_t depth_sum) {
    yoke_team *teams[2] = {open_team(1, "seed=1"), open_team(3, "seed=2")};
    yoke_graph *graphs[2];
    for (int i = 0; i < 2; i++)
        EXPECT_OK(yoke_graph_build(teams[i], edges, &graphs[i], &last_error));
    yoke_edges_destroy(edges);
    for (int i = 0; i < 2; i++) {
        int64_t id = -1;
        EXPECT_OK(yoke_graph_find(graphs[i], source, &id, &last_error));
        const yoke_bfs_options options = {
            .size = sizeof options, .sources = &id, .source_count = 1, .verify = 1};
        yoke_bfs_result result = {.size = sizeof result};
        EXPECT_OK(yoke_bfs(graphs[i], &options, &result, &last_error));
        EXPECT(result.depth_sum == depth_sum);
        yoke_graph_destroy(graphs[i]);
        close_team(teams[i]);
    }
}

TEST(edges_serve_several_teams_and_may_go_first) {
    yoke_edges *edges = NULL;
    yoke_graph_info info = {.size = sizeof info};
    EXPECT_OK(load("# Directed\nb c\na b\na b\n", &edges));
    EXPECT_OK(yoke_edges_describe(edges, &info, &last_error));
    EXPECT(info.vertices == 3 && info.input_edges == 3 && info.directed && info.has_names);
    search_twice(edges, "a", 3);
    EXPECT(strstr(notices, "the vertices are names"));

    EXPECT_OK(yoke_edges_generate("grid:2x3", NULL, &edges, &last_error));
    EXPECT_OK(yoke_edges_describe(edges, &info, &last_error));
    EXPECT(info.vertices == 6 && info.input_edges == 7 && !info.has_names);
    search_twice(edges, "0", 9);
}

TEST(names_and_ids_convert_both_ways) {
    yoke_team *team = open_team(1, NULL);
    yoke_edges *edges = NULL;
    yoke_graph *graph = NULL;
    EXPECT_OK(load("Thun,Bern\n", &edges));
    EXPECT_OK(yoke_graph_build(team, edges, &graph, &last_error));
    int64_t id = -1;
    EXPECT_OK(yoke_graph_find(graph, "Thun", &id, &last_error));
    EXPECT(id == 1 && strcmp(yoke_graph_name(graph, 0), "Bern") == 0);
    EXPECT(!yoke_graph_name(graph, 2) && !yoke_graph_name(graph, -1));
    EXPECT_FAILURE(yoke_graph_find(graph, "thun", &id, &last_error), YOKE_BAD_ARGUMENT, "no vertex 'thun'");
    yoke_graph_destroy(graph);
    yoke_edges_destroy(edges);

    EXPECT_FAILURE(load("1 2\n3\n", &edges), YOKE_BAD_INPUT, ":2: ");
    EXPECT(!edges);
    EXPECT_FAILURE(yoke_graph_build(team, NULL, &graph, &last_error), YOKE_BAD_ARGUMENT, "NULL");
    EXPECT(!graph);
    close_team(team);
}
