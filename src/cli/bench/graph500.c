/* yoke bench graph500: the BFS kernel of the Graph500 specification. */
#include "base/sort.h"
#include "cli/bench/suite.h"
#include "cli/common/json.h"

#include <yoke/graphs.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { ROOTS = 64, EDGE_FACTOR = 16, QUICK_SCALE = 14, CPU_SCALE = 20, GPU_SCALE = 24 };

typedef struct graph500 {
    task *base;
    char **arguments;
    uint64_t scale, seed;
    yoke_graph *graph;
    double construction_seconds;
    double times[ROOTS], edges[ROOTS], rates[ROOTS];
} graph500;

static void print_field(const graph500 *job, const char *name, double value) {
    if (task_has(job->base, JSON))
        json_real(name, value);
    else
        print_summary("%s: %.9g\n", name, value);
}

static void print_statistic(const graph500 *job, const char *statistic, const char *quantity, double value) {
    char name[64];
    snprintf(name, sizeof name, "bfs_%s_%s", statistic, quantity);
    print_field(job, name, value);
}

/* Sorts `values`. Rates get a harmonic mean, and that mean's standard error. */
static void print_statistics(const graph500 *job, const char *quantity, double values[ROOTS],
                             bool are_rates) {
    static const char *const quartiles[] = {"min", "firstquartile", "median", "thirdquartile", "max"};
    sort_reals(values, ROOTS);
    for (int q = 0; q <= 4; q++) {
        const int above = q * ROOTS / 4;
        print_statistic(job, quartiles[q], quantity,
                        (values[above - (q > 0)] + values[above - (q == 4)]) / 2);
    }
    double mean = 0;
    double squares = 0;
    for (int i = 0; i < ROOTS; i++)
        mean += (are_rates ? 1 / values[i] : values[i]) / ROOTS;
    for (int i = 0; i < ROOTS; i++)
        squares += pow((are_rates ? 1 / values[i] : values[i]) - mean, 2);
    print_statistic(job, are_rates ? "harmonic_mean" : "mean", quantity, are_rates ? 1 / mean : mean);
    print_statistic(job, are_rates ? "harmonic_stddev" : "stddev", quantity,
                    are_rates ? sqrt(squares) / (ROOTS - 1) / (mean * mean) : sqrt(squares / (ROOTS - 1)));
}

static void report(void *context) {
    graph500 *job = context;
    const bool is_json = task_has(job->base, JSON);
    if (is_json) {
        task_json_begin(job->base);
        provenance_json(job->base, job->arguments);
        print_json(",\"results\":[{\"benchmark\":\"graph500\"");
    }
    print_field(job, "SCALE", (double)job->scale);
    print_field(job, "edgefactor", EDGE_FACTOR);
    print_field(job, "NBFS", ROOTS);
    print_field(job, "construction_time", job->construction_seconds);
    print_statistics(job, "time", job->times, false);
    print_statistics(job, "nedge", job->edges, false);
    print_statistics(job, "TEPS", job->rates, true);
    if (is_json) {
        print_json("}]");
        task_json_end(job->base);
    }
}

static int measure(graph500 *job) {
    task *base = job->base;
    char recipe[32];
    snprintf(recipe, sizeof recipe, "kron:%" PRIu64, job->scale);
    const yoke_graph_options options = {.size = sizeof options, .seed = job->seed};
    TRY(task_call(base, yoke_graph_generate(base->team, recipe, &options, &job->graph, &base->error),
                  "--scale"));
    yoke_graph_info info = {.size = sizeof info};
    yoke_graph_describe(job->graph, &info, NULL);
    job->construction_seconds = info.setup_seconds;
    base->setup += info.setup_seconds;
    int64_t roots[ROOTS];
    TRY(task_call(base, yoke_graph_sample(job->graph, job->seed, roots, ROOTS, &base->error), "--scale"));
    for (int i = 0; i < ROOTS; i++) {
        const yoke_bfs_options search = {sizeof search, &roots[i], 1, .verify = YOKE_VERIFY_ON_DEVICES};
        yoke_bfs_result result = {.size = sizeof result};
        TRY(task_call(base, yoke_bfs(job->graph, &search, &result, &base->error), NULL));
        job->times[i] = result.compute_seconds;
        job->edges[i] = (double)result.reached_input_edges;
        job->rates[i] = job->edges[i] / job->times[i];
        base->compute += result.compute_seconds;
        base->checksum += result.checksum;
        if (!task_has(base, QUIET))
            progress_update(&base->meter, "searching and validating", (uint64_t)i + 1, ROOTS);
    }
    progress_clear(&base->meter);
    return EXIT_DONE;
}

int graph500_run(task *base, const bench_request *request) {
    TRY(task_open_team(base));
    yoke_partition_info first = {.size = sizeof first};
    yoke_team_partition(base->team, 0, &first, NULL);
    graph500 job = {base, request->arguments, request->scale, request->seed};
    if (!job.scale)
        job.scale = request->is_quick                  ? QUICK_SCALE
                    : strcmp(first.device, "cpu") == 0 ? CPU_SCALE
                                                       : GPU_SCALE;
    int code = measure(&job);
    if (code == EXIT_DONE)
        code = bench_conclude(base, &request->judging, report, &job);
    yoke_graph_destroy(job.graph);
    return code;
}
