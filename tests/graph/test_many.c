/* Distances, closeness, components, paths and reverses, against Floyd and Warshall's matrix.
 * ctest: cpu=1 gpu=1 */
#include "graph/bfs/audit.h"
#include "graph/bfs/search.h"
#include "graph/components/components.h"
#include "graph/many/many.h"
#include "harness.h"

#include <yoke/memory.h>

#include <stdio.h>

enum { FAR = 1 << 20, MOST_EDGES = 4000 };

typedef struct sample {
    size_t vertices, edges;
    int64_t ends[2 * MOST_EDGES];
    bool is_directed, is_reversed;
    int32_t *depths; /* from each vertex to each, or FAR */
    yoke_graph *built, *graph;
} sample;

static void add_edge(sample *made, uint64_t from, uint64_t to) {
    made->ends[2 * made->edges] = (int64_t)from;
    made->ends[2 * made->edges++ + 1] = (int64_t)to;
}

static int32_t *find_depths(const sample *made, bool goes_both_ways) {
    const size_t n = made->vertices;
    int32_t *depths = scratch(n * n, sizeof *depths);
    for (size_t i = 0; i < n * n; i++)
        depths[i] = i / n == i % n ? 0 : FAR;
    for (size_t i = 0; i < 2 * made->edges; i++)
        if ((goes_both_ways || i % 2 == made->is_reversed) && made->ends[i] != made->ends[i ^ 1])
            depths[(size_t)made->ends[i] * n + (size_t)made->ends[i ^ 1]] = 1;
    for (size_t via = 0; via < n; via++)
        for (size_t from = 0; from < n; from++)
            for (size_t to = 0; to < n && depths[from * n + via] < FAR; to++)
                if (depths[from * n + via] + depths[via * n + to] < depths[from * n + to])
                    depths[from * n + to] = depths[from * n + via] + depths[via * n + to];
    return depths;
}

/* In turn: scattered pieces, a shallow graph with rows of several pieces, and a deep one. */
static sample *make_sample(yoke_team *team, int kind) {
    sample *made = scratch(1, sizeof *made);
    const uint64_t last = (made->vertices = kind % 3 == 0 ? draw(1, 200) : draw(200, 330)) - 1;
    for (uint64_t i = kind % 3 == 0 ? draw(0, last) : kind % 3 == 1 ? 3 * last : 3; i > 0; i--)
        add_edge(made, draw(0, last), draw(0, last));
    for (uint64_t v = 1; v < last && kind % 3 == 1; v++)
        add_edge(made, v % 8 ? 7 : v, v % 8 ? v : 9);
    for (uint64_t v = 0; v < last && kind % 3 == 2; v++)
        add_edge(made, v * 11 % last, (v + 1) * 11 % last);
    made->is_directed = kind / 3 % 3 != 0;
    made->is_reversed = kind / 3 % 3 == 2;
    made->depths = find_depths(made, !made->is_directed);
    const yoke_graph_options options = {sizeof options, made->is_directed ? YOKE_DIRECTED : YOKE_UNDIRECTED};
    EXPECT_OK(yoke_graph_create(team, made->vertices, made->ends, made->edges, &options, &made->built,
                                &last_error));
    made->graph = made->built;
    if (made->is_reversed)
        EXPECT_OK(yoke_graph_reverse(made->built, &made->graph, &last_error));
    return made;
}

typedef struct matrix_check {
    const sample *made;
    const int64_t *sources;
    size_t rows, most_rows, stop_at;
} matrix_check;

static int check_rows(void *context, size_t first_row, size_t rows, const int32_t *depths) {
    matrix_check *check = context;
    const size_t n = check->made->vertices;
    EXPECT(first_row == check->rows && rows > 0 && (!check->most_rows || rows <= check->most_rows));
    for (size_t i = 0; i < rows * n; i++) {
        const int32_t right = check->made->depths[(size_t)check->sources[first_row + i / n] * n + i % n];
        EXPECT(depths[i] == (right == FAR ? -1 : right));
    }
    check->rows += rows;
    return check->stop_at && check->rows >= check->stop_at;
}

static void expect_distances(const sample *made, size_t count, size_t most_rows) {
    int64_t *sources = scratch(count, sizeof *sources);
    for (size_t i = 0; i < count; i++)
        sources[i] = (int64_t)draw(0, made->vertices - 1);
    matrix_check check = {made, sources, .most_rows = most_rows};
    const yoke_distances_options options = {sizeof options, sources, count, most_rows, .verify = 1};
    EXPECT_OK(yoke_distances(made->graph, &options, check_rows, &check, NULL, &last_error));
    EXPECT(check.rows == count);
}

static void expect_closeness(const sample *made) {
    const size_t n = made->vertices;
    yoke_closeness_result found = {.size = sizeof found};
    EXPECT_OK(yoke_closeness(made->graph, NULL, &found, &last_error));
    EXPECT(found.source_count == n);
    int64_t *counts = scratch(n, sizeof *counts);
    for (size_t v = 0; v < n; v++) {
        for (size_t to = 0; to < n; to++)
            counts[made->depths[v * n + to] % FAR] += made->depths[v * n + to] != FAR;
        int64_t reached = 0, depth_sum = 0, depth = 0;
        double harmonic = 0;
        for (; (size_t)depth < n && counts[depth] > 0; counts[depth++] = 0) {
            reached += counts[depth];
            depth_sum += depth * counts[depth];
            harmonic += depth ? (double)counts[depth] / (double)depth : 0;
        }
        EXPECT(found.vertex[v] == (int64_t)v && found.reached[v] == reached);
        EXPECT(found.eccentricity[v] == depth - 1 && found.depth_sum[v] == depth_sum);
        EXPECT(found.harmonic[v] == harmonic);
        const double others = (double)reached - 1;
        EXPECT(found.closeness[v] ==
               (reached > 1 ? others / (double)depth_sum * (others / (double)(n - 1)) : 0));
    }
}

static void expect_components(const sample *made) {
    const size_t n = made->vertices;
    const int32_t *depths = made->is_directed ? find_depths(made, true) : made->depths;
    yoke_components_result found = {.size = sizeof found};
    EXPECT_OK(yoke_components(made->graph, &(yoke_components_options){sizeof(yoke_components_options), 1},
                              &found, &last_error));
    uint64_t components = 0, largest = 0;
    for (size_t v = 0; v < n; v++) {
        uint64_t size = 0, least = v;
        for (size_t other = n; other-- > 0;) {
            size += depths[v * n + other] != FAR;
            least = depths[v * n + other] != FAR ? other : least;
        }
        EXPECT(found.component[v] == (int64_t)least);
        components += least == v;
        largest = max_u64(largest, size);
    }
    EXPECT(found.components == components && found.largest == largest);
}

static void expect_path(const sample *made, int verify) {
    const size_t n = made->vertices;
    const int64_t source = (int64_t)draw(0, n - 1);
    const int64_t target = (int64_t)draw(0, n - 1);
    const yoke_bfs_options options = {sizeof options, &source, 1, .verify = verify};
    EXPECT_OK(yoke_bfs(made->graph, &options, NULL, &last_error));
    int64_t *path = scratch(n, sizeof *path);
    size_t length = 0;
    EXPECT_OK(yoke_bfs_path(made->graph, target, path, n, &length, &last_error));
    const int32_t depth = made->depths[(size_t)source * n + (size_t)target];
    EXPECT(length == (depth == FAR ? 0 : (size_t)depth + 1));
    for (size_t i = 1; i < length; i++)
        EXPECT(made->depths[(size_t)path[i - 1] * n + (size_t)path[i]] == 1);
    if (length > 0) {
        EXPECT(path[0] == source && path[length - 1] == target);
        EXPECT_FAILURE(yoke_bfs_path(made->graph, target, path, length - 1, &length, &last_error),
                       YOKE_BAD_ARGUMENT, "room");
    }
}

TEST_CASES(every_result_matches_the_matrix_on_any_team, 18) {
    static const size_t counts[] = {1100, 5, 130, 300, 600};
    yoke_team *team = case_number < 9 ? open_team(1, "seed=1") : open_any_team();
    const sample *made = make_sample(team, case_number);
    expect_distances(made, counts[case_number % 5], case_number % 4 == 3 ? 50 : 0);
    expect_closeness(made);
    expect_components(made);
    expect_path(made, case_number % 2 ? YOKE_VERIFY_ON_DEVICES : 1);
    yoke_graph_destroy(made->built);
    close_team(team);
}

TEST(a_path_may_cross_pages_and_partitions) {
    enum { ROWS = 30, COLUMNS = 300 };
    yoke_team *team = open_team(3, "seed=1");
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_generate(team, "grid:30x300", NULL, &graph, &last_error));
    EXPECT_OK(yoke_bfs(
        graph,
        &(yoke_bfs_options){sizeof(yoke_bfs_options), (const int64_t[]){COLUMNS - 1}, 1, .max_levels = ROWS},
        NULL, &last_error));
    int64_t path[ROWS];
    size_t length = 0;
    EXPECT_OK(yoke_bfs_path(graph, ROWS * COLUMNS - 1, path, ROWS, &length, &last_error));
    EXPECT(length == ROWS);
    for (int64_t row = 0; row < ROWS; row++)
        EXPECT(path[row] == row * COLUMNS + COLUMNS - 1);
    yoke_graph_destroy(graph);
    close_team(team);
}

static uint64_t closeness_checksum(int partitions, const char *check, const char *recipe, size_t count) {
    yoke_team *team = open_team(partitions, check);
    yoke_graph *graph = NULL;
    int64_t *sources = scratch(count, sizeof *sources);
    EXPECT_OK(yoke_graph_generate(team, recipe, NULL, &graph, &last_error));
    EXPECT_OK(yoke_graph_sample(graph, 0, sources, count, &last_error));
    yoke_closeness_result found = {.size = sizeof found};
    EXPECT_OK(yoke_closeness(graph, &(yoke_closeness_options){sizeof(yoke_closeness_options), sources, count},
                             &found, &last_error));
    yoke_graph_destroy(graph);
    close_team(team);
    return found.checksum;
}

TEST(batches_shrink_to_fit_and_a_graph_too_large_to_copy_stays_partitioned) {
    /* A sweep of 1,024 would take 8 MiB. */
    const char *sparse = "uniform:32768,20000";
    EXPECT(closeness_checksum(1, "memory=5000000", sparse, 1024) ==
           closeness_checksum(1, "seed=1", sparse, 1024));
    const uint64_t whole = closeness_checksum(3, "seed=1", "kron:14", 6);
    EXPECT(!strstr(notices, "does not fit"));
    EXPECT(closeness_checksum(3, "memory=5900000", "kron:14", 6) == whole);
    EXPECT(strstr(notices, "does not fit on every device"));
}

static int ignore_rows(void *context, size_t first_row, size_t rows, const int32_t *depths) {
    (void)context, (void)first_row, (void)rows, (void)depths;
    return 0;
}

static yoke_status run_everything(yoke_team *team, bool is_in_place) {
    enum { VERTICES = 50 };
    yoke_graph *graph = NULL;
    /* The checking mode takes the caller's memory for a device's. */
    int64_t ends[2 * VERTICES];
    int64_t column[VERTICES];
    int32_t matrix[VERTICES * VERTICES];
    for (int i = 0; i < 2 * VERTICES; i++)
        ends[i] = i / 2 / (1 + i % 2);
    const yoke_edge_arrays pairs = {sizeof pairs, VERTICES,    VERTICES,         ends,
                                    ends + 1,     .stride = 2, .dtype = YOKE_I64};
    const yoke_distances_options rows = {sizeof rows, .depths = is_in_place ? matrix : NULL};
    const yoke_components_options least = {sizeof least, .component = is_in_place ? column : NULL};
    yoke_status status = is_in_place ? yoke_graph_from_arrays(team, &pairs, NULL, &graph, &last_error)
                                     : yoke_graph_generate(team, "grid:2x25", NULL, &graph, &last_error);
    status = status ? status
                    : yoke_distances(graph, &rows, is_in_place ? NULL : ignore_rows, NULL, NULL, &last_error);
    status = status ? status : yoke_components(graph, &least, NULL, &last_error);
    const yoke_bfs_options search = {
        .size = sizeof search, .max_levels = 2, .verify = YOKE_VERIFY_ON_DEVICES};
    status = status ? status : yoke_bfs(graph, &search, NULL, &last_error);
    status = status ? status : yoke_bfs_gather(graph, NULL, NULL, column, VERTICES, &last_error);
    yoke_graph_destroy(graph);
    return status;
}

TEST_CASES(any_call_may_fail_without_a_leak_or_a_silence, 4) {
    SKIP_IF(on_gpu(), "does not depend on the device");
    for (int call = 1;; call += 3) {
        char check[64];
        snprintf(check, sizeof check, "seed=1,fail=%d:%d", case_number == 3, call);
        describe("%s", check);
        yoke_team *team = NULL;
        const yoke_team_options options = team_options(repeated_device(1 + (case_number > 0)), check);
        yoke_status status = yoke_team_open(&options, &team, &last_error);
        status = status ? status : run_everything(team, case_number >= 2);
        const yoke_status closed = yoke_team_close(team, status ? NULL : &last_error);
        EXPECT(closed != YOKE_WRONG_RESULT);
        if (status == YOKE_OK && closed == YOKE_OK) {
            EXPECT(call > 200);
            return;
        }
        EXPECT(last_error.status == YOKE_DEVICE_FAILED && strstr(last_error.message, "injected"));
    }
}

static int stop_searches(void *context, const char *stage, uint64_t done, uint64_t total) {
    (void)context;
    EXPECT(done <= total);
    return strcmp(stage, "searches") == 0;
}

TEST(the_receiver_and_progress_can_cancel) {
    for (int partitions = 1; partitions <= 2; partitions++) {
        yoke_team_options options = team_options(repeated_device(partitions), "seed=1");
        options.progress = stop_searches;
        yoke_team *team = open_with(options);
        const sample *made = make_sample(team, 1);
        EXPECT_FAILURE(yoke_closeness(made->graph, NULL, NULL, &last_error), YOKE_CANCELLED, "searches");
        EXPECT_FAILURE(yoke_closeness_save(made->graph, "unwritten.csv", &last_error), YOKE_BAD_ARGUMENT,
                       "has not been found");
        team->options.progress = NULL;
        const yoke_distances_options two = {sizeof two, (const int64_t[]){3, 4}, 2, .most_rows = 1};
        matrix_check check = {made, two.sources, .stop_at = 1};
        EXPECT_FAILURE(yoke_distances(made->graph, &two, check_rows, &check, NULL, &last_error),
                       YOKE_CANCELLED, "receiver");
        EXPECT(check.rows == 1);
        yoke_graph_destroy(made->built);
        close_team(team);
    }
}

TEST(a_reverse_belongs_to_its_graph) {
    yoke_team *team = open_team(2, "seed=1");
    const sample *made = make_sample(team, 7);
    yoke_graph *back = NULL;
    EXPECT_OK(yoke_graph_reverse(made->graph, &back, &last_error));
    EXPECT(back == made->built && back != made->graph);
    yoke_graph_destroy(made->graph);
    expect_path(made, 1);
    const yoke_closeness_options absent = {sizeof absent, (const int64_t[]){1, 999}, 2};
    EXPECT_FAILURE(yoke_closeness(made->graph, &absent, NULL, &last_error), YOKE_BAD_ARGUMENT,
                   "no vertex 999");
    yoke_graph_destroy(made->built);
    close_team(team);
}

/* The path 0 - 1 - 2, and 3 - 4. */
static yoke_graph *two_pieces(yoke_team *team) {
    yoke_graph *graph = NULL;
    EXPECT_OK(yoke_graph_create(team, 5, (const int64_t[]){0, 1, 2, 1, 4, 3}, 3, NULL, &graph, &last_error));
    return graph;
}

TEST(the_verifiers_refuse_each_kind_of_wrong_result) {
    yoke_team *team = open_team(1, "seed=1");
    yoke_graph *graph = two_pieces(team);
    const uint32_t roots[][5] = {{0, 0, 0, 3, 3}, {0, 0, 0, 0, 0}, {0, 0, 2, 3, 3}, {0, 0, 0, 4, 4}};
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        EXPECT(verify_components(graph, roots[i]) == (i ? YOKE_WRONG_RESULT : YOKE_OK));

    plain_rows rows = {0};
    EXPECT(plain_rows_make(&rows, graph) == YOKE_OK);
    const search_sums sums[] = {
        {3, 2, 3, 0, 1.5}, {2, 2, 3, 0, 1.5}, {3, 1, 3, 0, 1.5}, {3, 2, 4, 0, 1.5}, {3, 2, 3, 0, 1.25}};
    many_results claimed = {0, 1, (const uint32_t[]){0}, .depths = (const int32_t[]){0, 1, 2, -1, -1}};
    for (claimed.sums = sums; claimed.sums < sums + COUNT_OF(sums); claimed.sums++)
        EXPECT(plain_rows_verify(&rows, graph, &claimed, 1) ==
               (claimed.sums > sums ? YOKE_WRONG_RESULT : YOKE_OK));
    claimed.sums = sums;
    claimed.depths = (const int32_t[]){0, 2, 1, -1, -1};
    EXPECT(plain_rows_verify(&rows, graph, &claimed, 1) == YOKE_WRONG_RESULT);
    plain_rows_free(&rows);
    yoke_graph_destroy(graph);
    close_team(team);
}

static yoke_status overwrite_labels(partition *part, void *context) {
    const bfs_label *const *labels = context;
    return device_write(&part->device, (void *)labels[0], labels[1], 5 * sizeof(bfs_label));
}

TEST(a_device_refuses_each_kind_of_wrong_search) {
    const bfs_label none = {-1, NO_VERTEX};
    const bfs_label claims[][5] = {
        {{0, 0}, {1, 0}, {2, 1}, none, none},   {{0, 0}, {1, 0}, none, none, none},
        {{0, 0}, {1, 0}, {2, 0}, none, none},   {{0, 1}, {1, 0}, {2, 1}, none, none},
        {{2, 1}, {1, 2}, {0, 2}, none, none},   {{0, 0}, {1, 0}, {2, 1}, {1, 0}, {2, 3}},
        {{0, 0}, {1, 0}, {2, 1}, {-1, 4}, none}};
    yoke_team *team = open_team(1, "seed=1");
    yoke_graph *graph = two_pieces(team);
    EXPECT_OK(yoke_bfs(graph, &(yoke_bfs_options){sizeof(yoke_bfs_options), (const int64_t[]){0}, 1}, NULL,
                       &last_error));
    bfs_search search = {graph, .sources = (uint64_t[]){0}, .source_count = 1, .levels = 3};
    EXPECT(bfs_find_workspace(graph, &search.space) == YOKE_OK);
    for (size_t i = 0; i < COUNT_OF(claims); i++) {
        describe("claim %zu", i);
        const bfs_label *labels[] = {search.space->parts[0].state.labels, claims[i]};
        EXPECT(team_run(team, overwrite_labels, (void *)labels) == YOKE_OK);
        audit_verdict verdict = AUDIT_NOT_RUN;
        uint64_t reached_edges = 0;
        EXPECT(audit_on_devices(&search, (audit_rules){NULL, 5, MAX_VERTICES, true, true}, &verdict,
                                &reached_edges) == YOKE_OK);
        EXPECT(i ? verdict == AUDIT_FAILED : verdict == AUDIT_PASSED && reached_edges == 2);
    }
    yoke_graph_destroy(graph);
    close_team(team);
}
