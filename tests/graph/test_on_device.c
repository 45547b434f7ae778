/* Graphs whose edges and results are in a caller's device memory. On the CPU, the checking mode gives that
 * memory a GPU's route. ctest: cpu=1 gpu=1 */
#include "block.h"
#include "team/team.h"

#include <yoke/graphs.h>
#include <yoke/memory.h>
#include <yoke/trace.h>

typedef struct trial {
    uint64_t vertices, edges;
    const int32_t *pairs;
    bool is_reversed;
    int verify;
    const int64_t *sources;
    size_t source_count;
} trial;

typedef struct findings {
    int64_t *ids, *depths, *parents, *components;
    int32_t *matrix;
    yoke_components_result counts;
    int64_t path[400];
    size_t length;
} findings;

static uint64_t findings_bytes(const trial *asked) {
    return asked->vertices * (4 * sizeof(int64_t) + asked->source_count * sizeof(int32_t));
}

static findings findings_at(void *memory, const trial *asked) {
    int64_t *start = memory;
    const uint64_t n = asked->vertices;
    return (findings){start,
                      start + n,
                      start + 2 * n,
                      start + 3 * n,
                      (int32_t *)(start + 4 * n),
                      {.size = sizeof(yoke_components_result)}};
}

/* A forest, so that parents cannot vary. Each vertex hangs from one of the `reach` before it, or from none.
 */
static trial draw_trial(uint64_t vertices, uint64_t reach, size_t source_count) {
    int32_t *pairs = scratch(2 * vertices, sizeof *pairs);
    for (uint64_t v = 1; v < vertices; v++) {
        pairs[2 * v] = (int32_t)(draw(0, 199) ? v - draw(1, min_u64(v, reach)) : v);
        pairs[2 * v + 1] = (int32_t)v;
    }
    int64_t *sources = scratch(source_count, sizeof *sources);
    for (size_t i = 1; i < source_count; i++)
        sources[i] = (int64_t)draw(0, vertices - 1);
    return (trial){vertices, vertices, pairs, .sources = sources, .source_count = source_count};
}

static yoke_graph *build(yoke_team *team, const trial *asked, const void *pairs, uint64_t vertices) {
    const yoke_edge_arrays arrays = {
        sizeof arrays, vertices,         asked->edges, pairs, (const int32_t *)pairs + 1,
        .stride = 2,   .dtype = YOKE_I32};
    const yoke_graph_options options = {sizeof options, asked->is_reversed ? YOKE_DIRECTED : YOKE_UNDIRECTED};
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_from_arrays(team, &arrays, &options, &graph, &last_error));
    return graph;
}

static void find_all_and_destroy(yoke_graph *built, const trial *asked, findings *found) {
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_reverse(built, &graph, &last_error));
    const yoke_bfs_options search = {sizeof search, asked->sources + asked->source_count - 1, 1,
                                     .verify = asked->verify};
    EXPECT_OK(yoke_bfs(graph, &search, NULL, &last_error));
    EXPECT_OK(
        yoke_bfs_gather(graph, found->ids, found->depths, found->parents, asked->vertices, &last_error));
    const int64_t root = asked->sources[0];
    EXPECT_OK(yoke_bfs_path(graph, root, found->path, COUNT_OF(found->path), &found->length, &last_error));
    const yoke_distances_options rows = {sizeof rows,     asked->sources,          asked->source_count,
                                         .most_rows = 30, .verify = asked->verify, .depths = found->matrix};
    EXPECT_OK(yoke_distances(graph, &rows, NULL, NULL, NULL, &last_error));
    const yoke_components_options least = {sizeof least, asked->verify, found->components};
    EXPECT_OK(yoke_components(graph, &least, &found->counts, &last_error));
    yoke_graph_destroy(built);
}

/* Takes the graph, which has `vertices` or else the ids that appear, and compares it with a lone CPU's. */
static void expect_same_as_on_host(yoke_graph *graph, const trial *asked, uint64_t vertices) {
    const uint64_t bytes = findings_bytes(asked);
    void *expected = scratch(bytes, 1);
    const memory_block theirs = allocate_block(test_device, expected, bytes);
    findings found[] = {findings_at(theirs.memory, asked), findings_at(expected, asked)};
    find_all_and_destroy(graph, asked, &found[0]);
    yoke_team *host = open_with(team_options("cpu", NULL));
    find_all_and_destroy(build(host, asked, asked->pairs, vertices), asked, &found[1]);
    close_team(host);
    EXPECT(memcmp(read_block(theirs), expected, bytes) == 0);
    EXPECT(found[0].counts.checksum == found[1].counts.checksum && !found[0].counts.component);
    EXPECT(found[0].counts.components == found[1].counts.components);
    EXPECT(found[0].length == found[1].length &&
           memcmp(found[0].path, found[1].path, sizeof found->path) == 0);
    EXPECT(found[0].counts.largest == found[1].counts.largest);
    free_block(theirs);
}

static void expect_same_from_device(yoke_team *team, const trial *asked) {
    const memory_block edges =
        allocate_block(test_device, asked->pairs, asked->edges * 2 * sizeof *asked->pairs);
    yoke_graph *graph = build(team, asked, edges.memory, asked->vertices);
    free_block(edges);
    expect_same_as_on_host(graph, asked, asked->vertices);
}

static yoke_team *open_with_device(void) {
    yoke_team *team = open_any_team();
    for (int p = 0; p < team->size; p++)
        if (strcmp(team->parts[p].device.name, test_device) == 0)
            return team;
    close_team(team);
    return open_team(2, "seed=1");
}

/* Few sources are searched singly, more by sweeps, and those of a deep graph side by side. */
TEST_CASES(results_on_a_device_match_those_on_the_host, 18) {
    static const size_t source_counts[] = {1, 5, 160};
    yoke_team *team = case_number < 6 ? open_team(1, "seed=1") : open_with_device();
    team->piece_limit = draw(50, 200);
    trial asked = draw_trial(draw(1, 400), case_number % 2 ? 2 : 400, source_counts[case_number % 3]);
    asked.is_reversed = draw(0, 2) == 0;
    asked.verify = draw(0, 2) == 0;
    expect_same_from_device(team, &asked);
    close_team(team);
}

TEST(a_device_gets_ids_where_they_are_not_positions) {
    yoke_team *team = open_team(2, "seed=1");
    const int32_t gapped[] = {90, 7, 7, 1000, 3, 4};
    const int32_t shifted[] = {5, 7, 7, 6, 3, 4};
    for (int i = 0; i < 2; i++) {
        const trial asked = {5, 3, i ? shifted : gapped, .sources = (const int64_t[]){3, 7},
                             .source_count = 2};
        expect_same_as_on_host(build(team, &asked, asked.pairs, 0), &asked, 0);
    }
    close_team(team);
}

static void count_traffic(void *total, const yoke_span *span) {
    if (strstr(span->name, "download") || strstr(span->name, "upload"))
        __atomic_add_fetch((uint64_t *)total, span->bytes, __ATOMIC_RELAXED);
}

/* The least that the edges or any result take is 4 bytes a vertex. `verify` shows that copies are seen. */
TEST_CASES(neither_edges_nor_results_pass_through_the_host, 4) {
    uint64_t traffic = 0;
    yoke_team_options options = team_options(repeated_device(case_number ? 2 : 1), "seed=1");
    options.trace = count_traffic;
    options.trace_context = &traffic;
    yoke_team *team = open_with(options);
    trial asked = draw_trial(1 << 17, 1 << 17, case_number == 0 ? 24 : 2);
    asked.is_reversed = case_number != 1;
    asked.verify = case_number == 3;
    expect_same_from_device(team, &asked);
    close_team(team);
    describe("%zu bytes", (size_t)traffic);
    EXPECT((traffic >= 4 * asked.vertices) == asked.verify);
}
