/* BFS against a plain serial search.
 * ctest: cpu=1 gpu=2 */
#include "graph/bfs/search.h"
#include "workloads.h"

#include <inttypes.h>

typedef struct sketch {
    uint64_t vertices, edges;
    int64_t *ends;
    bool is_directed;
} sketch;

typedef enum family { CHAIN, STAR, CORE_AND_TAIL, SPARSE, FAMILIES } family;

static void join(sketch *graph, uint64_t from, uint64_t to) {
    graph->ends[2 * graph->edges] = (int64_t)from;
    graph->ends[2 * graph->edges++ + 1] = (int64_t)to;
}

/* The vertices are shuffled. The random edges bring loops, repeats and isolated vertices. */
static sketch draw_graph(family kind, uint64_t vertices, int64_t *start) {
    sketch graph = {vertices, 0, scratch(2 * 102 * vertices, sizeof(int64_t)), draw(0, 1)};
    const uint64_t core = kind == CORE_AND_TAIL ? (vertices + 1) / 2 : 1;
    for (uint64_t v = core; v < vertices && kind != SPARSE; v++)
        join(&graph, kind == STAR ? 0 : v - 1, v);
    for (uint64_t i = 0; i < 100 * core && kind == CORE_AND_TAIL; i++)
        join(&graph, draw(0, core - 1), draw(0, core - 1));
    for (uint64_t i = draw(0, 3 * vertices); i > 0 && kind == SPARSE; i--)
        join(&graph, draw(0, vertices - 1), draw(0, vertices - 1));
    int64_t *names = scratch(vertices, sizeof *names);
    for (uint64_t v = 0; v < vertices; v++) {
        const uint64_t other = draw(0, v);
        names[v] = names[other];
        names[other] = (int64_t)v;
    }
    for (uint64_t i = 0; i < 2 * graph.edges; i++)
        graph.ends[i] = names[graph.ends[i]];
    *start = names[0];
    return graph;
}

/* Level by level over the edge list: slow, and too simple to be wrong. */
static int64_t *serial_depths(const sketch *graph, const yoke_bfs_options *options) {
    int64_t *depths = scratch(graph->vertices, sizeof *depths);
    memset(depths, -1, graph->vertices * sizeof *depths);
    for (size_t i = 0; i < options->source_count; i++)
        depths[options->sources[i]] = 0;
    bool has_grown = true;
    for (int64_t depth = 0; has_grown && (uint64_t)depth + 1 != options->max_levels; depth++) {
        if (options->target && depths[*options->target] >= 0)
            break;
        has_grown = false;
        for (uint64_t i = 0; i < 2 * graph->edges; i += graph->is_directed ? 2 : 1) {
            if (depths[graph->ends[i]] == depth && depths[graph->ends[i ^ 1]] < 0) {
                depths[graph->ends[i ^ 1]] = depth + 1;
                has_grown = true;
            }
        }
    }
    return depths;
}

static yoke_graph *build(yoke_team *team, const sketch *drawn) {
    const yoke_graph_options options = {sizeof options, drawn->is_directed ? YOKE_DIRECTED : YOKE_UNDIRECTED};
    yoke_graph *graph = NULL;
    EXPECT_OK(
        yoke_graph_create(team, drawn->vertices, drawn->ends, drawn->edges, &options, &graph, &last_error));
    return graph;
}

static yoke_graph *generate(yoke_team *team, const char *recipe, uint64_t seed, yoke_direction direction) {
    const yoke_graph_options options = {sizeof options, direction, .seed = seed};
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, recipe, &options, &graph, &last_error));
    return graph;
}

static yoke_bfs_result search(yoke_graph *graph, yoke_bfs_options options) {
    yoke_bfs_result result = {.size = sizeof result};
    options.size = sizeof options;
    EXPECT_OK(yoke_bfs(graph, &options, &result, &last_error));
    return result;
}

static void expect_serial_result(yoke_graph *graph, const sketch *drawn, yoke_bfs_options options) {
    options.verify = 1;
    const yoke_bfs_result result = search(graph, options);
    const int64_t *expected = serial_depths(drawn, &options);
    int64_t *depths = scratch(drawn->vertices, sizeof *depths);
    int64_t *parents = scratch(drawn->vertices, sizeof *parents);
    EXPECT_OK(yoke_bfs_gather(graph, NULL, depths, parents, drawn->vertices, &last_error));
    uint64_t reached = 0;
    uint64_t sum = 0;
    for (uint64_t v = 0; v < drawn->vertices; v++) {
        EXPECT(depths[v] == expected[v]);
        EXPECT(depths[v] > 0 ? expected[parents[v]] == depths[v] - 1
                             : parents[v] == (depths[v] ? -1 : (int64_t)v));
        reached += depths[v] >= 0;
        sum += depths[v] > 0 ? (uint64_t)depths[v] : 0;
    }
    EXPECT(result.reached == reached && result.depth_sum == sum);
}

TEST(any_team_and_any_directions_give_the_serial_depths) {
    for (int number = 0; number < 100; number++) {
        const family kind = (family)(number % FAMILIES);
        const uint64_t most = kind == STAR || kind == SPARSE ? 3000 : 300;
        int64_t sources[3];
        const sketch drawn = draw_graph(kind, draw(1, number % 5 ? most : 5), &sources[0]);
        sources[1] = (int64_t)draw(0, drawn.vertices - 1);
        sources[2] = sources[0];
        yoke_team *team = open_any_team();
        team->piece_limit = draw(0, 1) ? 0 : drawn.edges / 3 + 64;
        yoke_graph *graph = build(team, &drawn);
        for (int run = 0; run < 3; run++) {
            describe("case %d, run %d: %" PRIu64 " vertices, directed %d", number, run, drawn.vertices,
                     drawn.is_directed);
            force_directions(graph, run == 0 ? 0 : UINT64_MAX,
                             run == 1 ? draw(0, UINT64_MAX - 1) : UINT64_MAX * draw(0, 1));
            const int64_t target = (int64_t)draw(0, drawn.vertices - 1);
            expect_serial_result(graph, &drawn,
                                 (yoke_bfs_options){.sources = sources,
                                                    .target = draw(0, 2) ? NULL : &target,
                                                    .source_count = draw(1, 3),
                                                    .max_levels = draw(0, 3) ? 0 : draw(1, 4)});
        }
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(a_chain_longer_than_one_step_has_exact_depths) {
    const uint64_t lengths[] = {LEVELS_PER_LAUNCH, LEVELS_PER_LAUNCH + 1, 2 * LEVELS_PER_LAUNCH + 77};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        int64_t start = 0;
        const sketch drawn = draw_graph(CHAIN, lengths[i], &start);
        for (int partitions = 1; partitions <= 3; partitions += 2) {
            yoke_team *team = open_team(partitions, NULL);
            yoke_graph *graph = build(team, &drawn);
            expect_serial_result(graph, &drawn, (yoke_bfs_options){.sources = &start, .source_count = 1});
            yoke_graph_destroy(graph);
            close_team(team);
        }
    }
}

/* From the middle the frontier outgrows a block, and the mail, many times over. */
TEST(wide_and_narrow_levels_follow_each_other) {
    const char *const recipes[] = {"grid:300x400", "uniform:200000,260000", "uniform:3000,150000"};
    for (size_t i = 0; i < 2 * COUNT_OF(recipes); i++) {
        describe("%s", recipes[i / 2]);
        yoke_team *team = open_team(i % 2 ? 3 : 1, NULL);
        yoke_graph *graph = generate(team, recipes[i / 2], 3, YOKE_UNDIRECTED);
        int64_t sources[40];
        EXPECT_OK(yoke_graph_sample(graph, 1, sources, COUNT_OF(sources), &last_error));
        for (size_t count = 1; count <= COUNT_OF(sources); count *= 3) {
            force_directions(graph, count > 3 ? UINT64_MAX : 0, 0);
            search(graph, (yoke_bfs_options){.sources = sources, .source_count = count, .verify = 1});
        }
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(a_search_counts_its_meetings_and_the_bytes_exchanged) {
    const uint64_t length = 128;
    const yoke_bfs_options from_the_end = {.sources = (const int64_t[]){0}, .source_count = 1};
    for (uint64_t cuts = 0; cuts <= 1; cuts++) {
        yoke_team_options options = team_options(repeated_device((int)cuts + 1), NULL);
        options.force_host_route = 1;
        yoke_team *team = open_with(options);
        yoke_graph *graph = generate(team, "grid:1x128", 0, YOKE_UNDIRECTED);
        force_directions(graph, UINT64_MAX, 0);
        const yoke_bfs_result down = search(graph, from_the_end);
        /* Each side claims the vertex across the cut. They meet at the start and after each level. */
        EXPECT(down.bytes_exchanged == cuts * 2 * sizeof(bfs_claim));
        EXPECT(down.meetings == cuts * (1 + length));
        force_directions(graph, UINT64_MAX, UINT64_MAX);
        EXPECT(search(graph, from_the_end).bytes_exchanged == cuts * length * (length / 8));
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(every_vertex_may_be_a_source) {
    int64_t start = 0;
    const sketch drawn = draw_graph(SPARSE, 10000, &start);
    int64_t *all = scratch(drawn.vertices, sizeof *all);
    for (uint64_t v = 0; v < drawn.vertices; v++)
        all[v] = (int64_t)v;
    yoke_team *team = open_team(1, "seed=1");
    yoke_graph *graph = build(team, &drawn);
    expect_serial_result(graph, &drawn, (yoke_bfs_options){.sources = all, .source_count = drawn.vertices});
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(repeated_searches_of_one_graph_agree) {
    for (int partitions = 1; partitions <= 3; partitions += 2) {
        yoke_team *team = open_team(partitions, NULL);
        yoke_graph *graph = generate(team, on_gpu() ? "kron:16" : "kron:10", 1, YOKE_UNDIRECTED);
        int64_t sources[2];
        EXPECT_OK(yoke_graph_sample(graph, 1, sources, 2, &last_error));
        yoke_bfs_result firsts[2];
        for (int run = 0; run < 2000; run++) {
            const yoke_bfs_result result = search(
                graph,
                (yoke_bfs_options){.sources = &sources[run % 2], .source_count = 1, .verify = run < 2});
            firsts[run % 2] = run < 2 ? result : firsts[run % 2];
            EXPECT(result.checksum == firsts[run % 2].checksum &&
                   result.depth_sum == firsts[run % 2].depth_sum);
        }
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(generated_graphs_depend_on_the_seed_alone) {
    const char *const recipes[] = {"kron:0",     "kron:15",  "uniform:50000,200000",
                                   "grid:37x53", "grid:1x9", "grid:9x1"};
    yoke_team *alone = open_with(team_options("cpu", NULL));
    for (size_t i = 0; i < 2 * COUNT_OF(recipes); i++) {
        describe("%s", recipes[i / 2]);
        yoke_team *team = open_any_team();
        yoke_graph *graphs[] = {generate(alone, recipes[i / 2], 7, i % 2 ? YOKE_DIRECTED : YOKE_UNDIRECTED),
                                generate(team, recipes[i / 2], 7, i % 2 ? YOKE_DIRECTED : YOKE_UNDIRECTED)};
        const yoke_bfs_result one = search(graphs[0], (yoke_bfs_options){0});
        const yoke_bfs_result other = search(graphs[1], (yoke_bfs_options){.verify = 1});
        EXPECT(one.source == other.source && one.checksum == other.checksum);
        EXPECT(one.traversed_edges == other.traversed_edges &&
               graphs[0]->info.edges == graphs[1]->info.edges);
        yoke_graph_destroy(graphs[0]);
        yoke_graph_destroy(graphs[1]);
        close_team(team);
    }
    close_team(alone);
}

TEST(a_grid_has_manhattan_distances) {
    yoke_team *team = open_team(3, "seed=1");
    yoke_graph *graph = generate(team, "grid:11x17", 0, YOKE_AS_DECLARED);
    const yoke_bfs_result result =
        search(graph, (yoke_bfs_options){.sources = (const int64_t[]){0}, .source_count = 1});
    int64_t depths[11 * 17];
    EXPECT_OK(yoke_bfs_gather(graph, NULL, depths, NULL, COUNT_OF(depths), &last_error));
    for (int v = 0; v < 11 * 17; v++)
        EXPECT(depths[v] == v / 17 + v % 17);
    EXPECT(graph->info.edges == 10 * 17 + 11 * 16 && result.traversed_edges == graph->info.edges);
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(kronecker_edges_have_graph500s_proportions) {
    for (int scale = 0; scale <= 12; scale++) {
        bool *seen = scratch(1U << scale, sizeof *seen);
        for (uint32_t v = 0; v < 1U << scale; v++) {
            const uint32_t image = scramble(v, scale, random_state(5));
            EXPECT(image < 1U << scale && !seen[image]);
            seen[image] = true;
        }
    }
    const generator rule = {GENERATOR_KRONECKER, 1, 2, 0, random_state(5)};
    const uint32_t zero = scramble(0, 1, rule.state);
    int quadrants[4] = {0};
    for (uint64_t i = 0; i < 100000; i++) {
        const edge ends = generated_edge(&rule, i);
        quadrants[2 * (ends.from != zero) + (ends.to != zero)]++;
    }
    const int expected[4] = {57000, 19000, 19000, 5000};
    for (int q = 0; q < 4; q++)
        EXPECT(quadrants[q] > expected[q] - 600 && quadrants[q] < expected[q] + 600);
}

TEST(each_partition_holds_its_share_of_the_arcs) {
    yoke_team *team = open_team(4, NULL);
    yoke_graph *graph = generate(team, "kron:15", 0, YOKE_AS_DECLARED);
    for (int p = 0; p < 4; p++)
        EXPECT(graph->parts[p].out.arcs > graph->arcs / 5 && graph->parts[p].out.arcs < graph->arcs * 3 / 10);
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(a_resident_graph_takes_4_bytes_an_arc_and_48_a_vertex) {
    const char *const recipes[] = {"kron:14", "uniform:4000,2000000"};
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        yoke_team *team = open_team(1, "memory=1000000000");
        yoke_graph *graph = generate(team, recipes[i], 0, YOKE_AS_DECLARED);
        search(graph, (yoke_bfs_options){.verify = 1});
        uint64_t available = UINT64_MAX;
        EXPECT(team_free_share(team, &available) == YOKE_OK);
        const uint64_t fixed = 64 * KIB;
        EXPECT(1000000000 - available <= 4 * graph->arcs + 48 * graph->info.vertices + fixed);
        yoke_graph_destroy(graph);
        close_team(team);
    }
}

TEST(sources_are_chosen_and_checked) {
    yoke_team *team = open_team(2, "seed=1");
    sketch drawn = {6, 5, (int64_t[]){4, 0, 4, 1, 2, 0, 2, 1, 5, 5}, true};
    yoke_graph *graph = build(team, &drawn);
    EXPECT_FAILURE(yoke_bfs_gather(graph, NULL, NULL, NULL, 6, &last_error), YOKE_BAD_ARGUMENT,
                   "no finished search");
    EXPECT(search(graph, (yoke_bfs_options){0}).source == 2);
    EXPECT(search(graph, (yoke_bfs_options){.sources = (const int64_t[]){3}, .source_count = 1}).reached ==
           1);
    const yoke_bfs_options absent = {sizeof absent, (const int64_t[]){6}, 1};
    EXPECT_FAILURE(yoke_bfs(graph, &absent, NULL, &last_error), YOKE_BAD_ARGUMENT, "no vertex 6");
    const yoke_bfs_options aimless = {sizeof aimless, .target = (const int64_t[]){7}};
    EXPECT_FAILURE(yoke_bfs(graph, &aimless, NULL, &last_error), YOKE_BAD_ARGUMENT, "no vertex 7");
    int64_t ids[3];
    EXPECT_OK(yoke_graph_sample(graph, 0, ids, 2, &last_error));
    EXPECT(ids[0] * ids[1] == 8);
    EXPECT_FAILURE(yoke_graph_sample(graph, 0, ids, 3, &last_error), YOKE_BAD_ARGUMENT, "only 2 vertices");
    yoke_graph_destroy(graph);
    close_team(team);
}

TEST(an_edge_to_vertex_n_of_n_is_refused_with_its_position) {
    yoke_team *team = open_team(2, "seed=1");
    yoke_graph *graph = NULL;
    EXPECT_FAILURE(
        yoke_graph_create(team, 5, (const int64_t[]){0, 1, 1, 2, 2, 5}, 3, NULL, &graph, &last_error),
        YOKE_BAD_ARGUMENT, "edge 2 is (2, 5)");
    EXPECT_FAILURE(yoke_graph_create(team, 5, (const int64_t[]){-1, 1}, 1, NULL, &graph, &last_error),
                   YOKE_BAD_ARGUMENT, "edge 0 is (-1, 1)");
    EXPECT(!graph);
    close_team(team);
}
