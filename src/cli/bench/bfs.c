/* The BFS benchmark. A run is one search from each of a few random sources. */
#include "cli/bench/suite.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct recipe {
    enum { KRONECKER, UNIFORM, LATTICE } family;
    int scale; /* 2^scale vertices at full size */
    int sources;
    yoke_direction direction;
} recipe;

enum { USUAL_SCALE = 24 };

static const bench_case cases[] = {
    {"kron", SCALED_BOTH_WAYS, &(const recipe){KRONECKER, USUAL_SCALE, MOST_SOURCES}},
    {"kron-directed", EXTRA, &(const recipe){KRONECKER, USUAL_SCALE, MOST_SOURCES, YOKE_DIRECTED}},
    {"kron-large", EXTRA, &(const recipe){KRONECKER, USUAL_SCALE + 2, 4}},
    {"uniform", EXTRA, &(const recipe){UNIFORM, USUAL_SCALE, 2}},
    {"lattice", SCALED_STRONGLY, &(const recipe){LATTICE, 22, 2}},
    {0},
};

/* Every search must write each vertex's depth and parent. */
enum { EDGE_FACTOR = 16, LABEL_BYTES = 8 };

/* Returns the number of vertices, or 0 if the family has no graph of the size that scaling needs. */
static uint64_t choose_work(const suite *job, const recipe *rule, measurement *result) {
    const bool is_too_large = rule->scale > USUAL_SCALE && !job->has_double_room;
    uint64_t vertices = (uint64_t)1 << (rule->scale - is_too_large);
    suite_fit(job, result, &vertices, 1);
    const int scale = __builtin_ctzll(vertices);
    if (vertices >> scale != 1)
        return 0;
    if (rule->family == KRONECKER)
        snprintf(result->graph, sizeof result->graph, "kron:%d", scale);
    else if (rule->family == UNIFORM)
        snprintf(result->graph, sizeof result->graph, "uniform:%" PRIu64 ",%" PRIu64, vertices,
                 EDGE_FACTOR * vertices);
    else
        snprintf(result->graph, sizeof result->graph, "grid:%dx%d", 1 << scale / 2, 1 << (scale + 1) / 2);
    snprintf(result->work, sizeof result->work, "%s%s, %d sources", result->graph,
             rule->direction == YOKE_DIRECTED ? " directed" : "", rule->sources);
    result->unit = "GTEPS";
    result->source_count = rule->sources;
    return vertices;
}

static int search_each(suite *job, yoke_graph *graph, measurement *result, uint64_t run, bool verify) {
    double seconds = 0;
    uint64_t checksum = 0;
    result->amount = 0;
    result->levels = result->bytes_exchanged = result->meetings = 0;
    for (int i = 0; i < result->source_count; i++) {
        const int64_t source = (int64_t)result->sources[i];
        const yoke_bfs_options options = {sizeof options, &source, 1, .verify = verify};
        yoke_bfs_result found = {.size = sizeof found};
        TRY(suite_call(job, result, yoke_bfs(graph, &options, &found, &job->base->error)));
        seconds += found.compute_seconds;
        checksum += found.checksum;
        result->amount += (double)found.traversed_edges;
        result->levels += found.max_depth + 1;
        result->bytes_exchanged += found.bytes_exchanged;
        result->meetings += found.meetings;
    }
    if (verify)
        result->checksum = checksum;
    suite_note_run(job, result, run, seconds, checksum);
    return EXIT_DONE;
}

static int time_searches(suite *job, yoke_graph *graph, measurement *result) {
    yoke_graph_info info = {.size = sizeof info};
    yoke_graph_describe(graph, &info, NULL);
    job->base->setup += info.setup_seconds;
    int64_t sources[MOST_SOURCES];
    TRY(suite_call(job, result,
                   yoke_graph_sample(graph, job->request->seed, sources, (size_t)result->source_count,
                                     &job->base->error)));
    for (int i = 0; i < result->source_count; i++)
        result->sources[i] = (uint64_t)sources[i];

    const measurement *twin = suite_twin(job, result);
    result->checksum = twin ? twin->checksum : 0;
    result->verified_by =
        twin ? "every run has the depths' checksum of an earlier, verified result of the same work"
             : "the depths and parents of every search of the warm-up on the host; each repeat "
               "has its depths' checksum";
    for (uint64_t run = 0; run <= job->request->repeats; run++)
        TRY(search_each(job, graph, result, run, run == 0 && !twin));
    return EXIT_DONE;
}

static int measure(suite *job, const bench_case *chosen, yoke_team *team, measurement *result) {
    const recipe *rule = chosen->details;
    const uint64_t vertices = choose_work(job, rule, result);
    if (vertices == 0)
        return EXIT_DONE;
    const yoke_graph_options options = {sizeof options, rule->direction, .seed = job->request->seed};
    yoke_graph *graph = NULL;
    TRY(suite_call(job, result,
                   yoke_graph_generate(team, result->graph, &options, &graph, &job->base->error)));
    const int code = time_searches(job, graph, result);
    yoke_graph_destroy(graph);
    result->limit_name = "memset";
    result->limit = suite_limit(job, result, "memset") * result->amount /
                    ((double)vertices * LABEL_BYTES * rule->sources);
    return code;
}

static int run(suite *job, const bench_case *chosen) {
    return suite_scale(job, chosen, measure);
}

const benchmark bfs_benchmark = {"bfs", cases, run};
