/* The benchmarks of closeness and components. */
#include "cli/bench/suite.h"

#include <yoke/graphs.h>

#include <inttypes.h>
#include <stdio.h>

typedef struct recipe {
    bool is_lattice;
    int scale; /* 2^scale vertices at full size */
} recipe;

enum { SOURCES = 1024 };

static const recipe kronecker = {false, 22};

/* A case without a recipe takes --graph. The small lattice stands in for a city's roads, being as large and
 * as deep as New York's. */
static const bench_case closeness_cases[] = {
    {"many-kron", ON_ALL, &kronecker},
    {"many-lattice", ON_ALL, &(const recipe){true, 18}},
    {"many-file", ON_ALL},
    {0},
};

static const bench_case components_cases[] = {
    {"pieces-kron", ON_ALL, &kronecker},
    {"pieces-lattice", ON_ALL, &(const recipe){true, 22}},
    {"pieces-file", ON_ALL},
    {0},
};

typedef int (*graph_measurer)(suite *job, yoke_graph *graph, const yoke_graph_info *info,
                              measurement *result);

static int generate(suite *job, const recipe *rule, yoke_team *team, measurement *result,
                    yoke_graph **graph) {
    uint64_t vertices = (uint64_t)1 << rule->scale;
    suite_fit(job, result, &vertices, 1);
    const int scale = __builtin_ctzll(vertices);
    if (rule->is_lattice)
        snprintf(result->graph, sizeof result->graph, "grid:%dx%d", 1 << scale / 2, 1 << (scale + 1) / 2);
    else
        snprintf(result->graph, sizeof result->graph, "kron:%d", scale);
    const yoke_graph_options options = {.size = sizeof options, .seed = job->request->seed};
    return suite_call(job, result,
                      yoke_graph_generate(team, result->graph, &options, graph, &job->base->error));
}

static int measure_graph(suite *job, const recipe *rule, yoke_team *team, measurement *result,
                         graph_measurer measure) {
    const bench_request *request = job->request;
    if (!rule && !request->graph)
        return request->only ? usage_error("--only: %s needs --graph FILE", result->name) : EXIT_DONE;
    yoke_graph *graph = NULL;
    TRY(rule ? generate(job, rule, team, result, &graph)
             : suite_call(job, result,
                          yoke_graph_load(team, request->graph, NULL, &graph, &job->base->error)));
    yoke_graph_info info = {.size = sizeof info};
    yoke_graph_describe(graph, &info, NULL);
    if (!rule)
        snprintf(result->graph, sizeof result->graph, "file of %" PRIu64 " edges", info.edges);
    result->unit = "GTEPS";
    job->base->setup += info.setup_seconds;
    const int code = measure(job, graph, &info, result);
    yoke_graph_destroy(graph);
    return code;
}

/* ---- Closeness ---- */

typedef struct comparison {
    suite *job;
    measurement *result;
    const yoke_closeness_result *together;
    size_t next;
    double seconds;
} comparison;

static int compare_search(void *context, yoke_graph *searched, const yoke_bfs_result *alone,
                          yoke_status status) {
    (void)searched, (void)status;
    comparison *self = context;
    const yoke_closeness_result *together = self->together;
    const size_t row = self->next++;
    self->seconds += alone->compute_seconds;
    self->result->amount += (double)alone->traversed_edges;
    double harmonic = 0;
    for (uint64_t depth = 1; depth <= alone->max_depth; depth++)
        harmonic += (double)alone->level_sizes[depth] / (double)depth;
    if ((uint64_t)together->reached[row] == alone->reached &&
        (uint64_t)together->eccentricity[row] == alone->max_depth &&
        (uint64_t)together->depth_sum[row] == alone->depth_sum && together->harmonic[row] == harmonic)
        return 0;
    yoke_error *error = &self->job->base->error;
    snprintf(error->message, sizeof error->message, "the row of %" PRId64 " differs from its single search",
             alone->source);
    return suite_call(self->job, self->result, YOKE_WRONG_RESULT);
}

/* Searching one by one is both the check and the rate to beat. */
static int search_singly(suite *job, yoke_graph *graph, const yoke_closeness_result *together,
                         measurement *result) {
    comparison singles = {job, result, together};
    const yoke_bfs_options options = {sizeof options, together->vertex, together->source_count};
    TRY(suite_call(job, result, yoke_bfs_each(graph, &options, compare_search, &singles, &job->base->error)));
    result->verified_by = "every row of the warm-up against a single search; each repeat has its checksum";
    result->checksum = together->checksum;
    result->singly_rate = result->amount / singles.seconds / 1e9;
    return EXIT_DONE;
}

static int time_closeness(suite *job, yoke_graph *graph, const yoke_graph_info *info, measurement *result) {
    int64_t sources[SOURCES];
    const size_t count = result->searches = min_u64(SOURCES, divide_up(info->vertices, 4));
    snprintf(result->work, sizeof result->work, "%s, closeness of %zu", result->graph, count);
    TRY(suite_call(job, result,
                   yoke_graph_sample(graph, job->request->seed, sources, count, &job->base->error)));
    const yoke_closeness_options options = {sizeof options, sources, count};
    for (uint64_t run = 0; run <= job->request->repeats; run++) {
        yoke_closeness_result found = {.size = sizeof found};
        TRY(suite_call(job, result, yoke_closeness(graph, &options, &found, &job->base->error)));
        TRY(run == 0 ? search_singly(job, graph, &found, result) : EXIT_DONE);
        suite_note_run(job, result, run, found.compute_seconds, found.checksum);
    }
    return EXIT_DONE;
}

static int measure_closeness(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    return measure_graph(job, chosen->details, team, result, time_closeness);
}

static int run_closeness(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure_closeness);
}

/* ---- Components ---- */

static int time_components(suite *job, yoke_graph *graph, const yoke_graph_info *info, measurement *result) {
    snprintf(result->work, sizeof result->work, "%s, components", result->graph);
    result->amount = (double)info->edges;
    result->verified_by =
        "every vertex's component in the warm-up, on the host; each repeat has its checksum";
    for (uint64_t run = 0; run <= job->request->repeats; run++) {
        const yoke_components_options options = {sizeof options, .verify = run == 0};
        yoke_components_result found = {.size = sizeof found};
        TRY(suite_call(job, result, yoke_components(graph, &options, &found, &job->base->error)));
        result->checksum = run == 0 ? found.checksum : result->checksum;
        suite_note_run(job, result, run, found.compute_seconds, found.checksum);
    }
    return EXIT_DONE;
}

static int measure_components(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    return measure_graph(job, chosen->details, team, result, time_components);
}

static int run_components(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure_components);
}

const benchmark closeness_benchmark = {"closeness", closeness_cases, run_closeness};
const benchmark components_benchmark = {"components", components_cases, run_components};
