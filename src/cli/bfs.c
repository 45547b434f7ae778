/* yoke bfs */
#include "json.h"
#include "sources.h"
#include "task.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GENERATE,
    SEED,
    SOURCE,
    EACH_SOURCE,
    RANDOM_SOURCES,
    DIRECTED,
    UNDIRECTED,
    MAX_DEPTH,
    FORMAT,
    OPTIONS
};

typedef struct bfs_job {
    task base;
    option *own;
    yoke_graph_options reading;
    yoke_bfs_options searching;
    uint64_t random_sources;
    id_list sources;
    yoke_graph *graph;
    yoke_graph_info info;
} bfs_job;

static int parse(bfs_job *job) {
    const option *own = job->own;
    if (!job->base.input == !own[GENERATE].value)
        return usage_error("bfs needs either a graph file or --generate: %s", own[GENERATE].takes);
    CHECK(options_exclude(&own[SOURCE], 3));
    CHECK(options_exclude(&own[DIRECTED], 2));
    job->reading = (yoke_graph_options){.size = sizeof job->reading, .format = own[FORMAT].value};
    if (own[DIRECTED].value || own[UNDIRECTED].value)
        job->reading.direction = own[DIRECTED].value ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    CHECK(option_number(&own[SEED], 0, UINT64_MAX, &job->reading.seed));
    CHECK(option_number(&own[RANDOM_SOURCES], 1, INT32_MAX, &job->random_sources));
    job->searching =
        (yoke_bfs_options){.size = sizeof job->searching, .verify = task_has(&job->base, VERIFY)};
    CHECK(option_number(&own[MAX_DEPTH], 0, INT64_MAX, &job->searching.max_levels));
    job->searching.max_levels += own[MAX_DEPTH].value != NULL;
    if (own[SOURCE].value)
        return id_list_parse(&job->sources, &own[SOURCE]);
    return own[EACH_SOURCE].value ? id_list_read(&job->sources, &own[EACH_SOURCE]) : EXIT_DONE;
}

static int open_graph(bfs_job *job) {
    task *base = &job->base;
    const char *generator = job->own[GENERATE].value;
    const yoke_status status =
        generator ? yoke_graph_generate(base->team, generator, &job->reading, &job->graph, &base->error)
                  : yoke_graph_load(base->team, base->input, &job->reading, &job->graph, &base->error);
    CHECK(task_check(base, status, generator ? "--generate" : "--format"));
    job->info.size = sizeof job->info;
    yoke_graph_describe(job->graph, &job->info, NULL);
    base->load += job->info.load_seconds;
    base->setup += job->info.setup_seconds;
    if (job->random_sources == 0)
        return EXIT_DONE;
    if (job->random_sources > job->info.vertices)
        return usage_error("--random-sources: the graph has only %" PRIu64 " vertices", job->info.vertices);
    CHECK(id_list_reserve(&job->sources, job->random_sources));
    job->sources.count = job->random_sources;
    return task_check(
        base,
        yoke_graph_sample(job->graph, job->reading.seed, job->sources.ids, job->sources.count, &base->error),
        "--random-sources");
}

static bool is_batch(const bfs_job *job) {
    return job->own[EACH_SOURCE].value || job->own[RANDOM_SOURCES].value;
}

/* In a batch of several, out.csv becomes out.SOURCE.csv. */
static int save(bfs_job *job, int64_t source) {
    task *base = &job->base;
    const char *path = base->common[OUTPUT].value;
    if (!path || base->is_wrong)
        return EXIT_DONE;
    char numbered[PATH_MAX + 32];
    if (is_batch(job) && job->sources.count > 1) {
        const char *dot = strrchr(path, '.');
        const char *suffix = dot && !strchr(dot, '/') ? dot : path + strlen(path);
        snprintf(numbered, sizeof numbered, "%.*s.%" PRId64 "%s", (int)(suffix - path), path, source, suffix);
        path = numbered;
    }
    const double started = clock_seconds();
    const yoke_status status = yoke_bfs_save(job->graph, path, &base->error);
    base->gather = clock_seconds() - started;
    return task_check(base, status, "-o");
}

static double gteps(const yoke_bfs_result *result) {
    return (double)result->traversed_edges / result->compute_seconds / 1e9;
}

static void print_json(bfs_job *job, const yoke_bfs_result *result) {
    const yoke_bfs_options *asked = &job->searching;
    task_json_begin(&job->base);
    json_count("vertices", job->info.vertices);
    json_count("edges", job->info.edges);
    json_count("input_edges", job->info.input_edges);
    json_flag("directed", job->info.directed);
    json_counts("sources", (const uint64_t *)(asked->source_count ? asked->sources : &result->source),
                asked->source_count ? asked->source_count : 1);
    json_count("reached", result->reached);
    json_count("max_depth", result->max_depth);
    json_count("depth_sum", result->depth_sum);
    json_counts("level_sizes", result->level_sizes, result->max_depth + 1);
    json_real("gteps", gteps(result));
    task_json_end(&job->base);
}

static void print_graph(const bfs_job *job) {
    const char *why = job->info.declared ? "as the file declares" : "the default; --directed changes it";
    printf("bfs: %" PRIu64 " vertices, %" PRIu64 " edges, %s (%s)\n", job->info.vertices, job->info.edges,
           job->info.directed ? "directed" : "undirected", job->reading.direction ? "as asked" : why);
}

static void print_search(const bfs_job *job, const yoke_bfs_result *result) {
    printf("  from %" PRId64, result->source);
    if (job->searching.source_count == 0)
        printf(" (highest out-degree)");
    if (job->searching.source_count > 1)
        printf(" and %zu more", job->searching.source_count - 1);
    printf(": reached %" PRIu64 ", max depth %" PRIu64 ", %.4g GTEPS\n", result->reached, result->max_depth,
           gteps(result));
}

static int search(bfs_job *job, size_t first, yoke_bfs_result *result) {
    task *base = &job->base;
    job->searching.source_count = is_batch(job) ? 1 : job->sources.count;
    job->searching.sources = job->sources.count ? &job->sources.ids[first] : NULL;
    CHECK(task_check_result(base, yoke_bfs(job->graph, &job->searching, result, &base->error),
                            is_batch(job) ? "--each-source" : "--source"));
    base->setup += result->setup_seconds;
    base->compute = result->compute_seconds;
    base->checksum = result->checksum;
    return save(job, result->source);
}

/* For people, a batch ends in one summary, with the searches' times and checksums added up. */
static int search_all(bfs_job *job) {
    task *base = &job->base;
    const size_t count = is_batch(job) ? job->sources.count : 1;
    double seconds = 0;
    double inverse_rates = 0;
    uint64_t checksums = 0;
    for (size_t i = 0; i < count && !base->is_wrong; i++) {
        yoke_bfs_result result = {.size = sizeof result};
        CHECK(search(job, i, &result));
        seconds += result.compute_seconds;
        inverse_rates += 1 / gteps(&result);
        checksums += result.checksum;
        if (task_has(base, JSON)) {
            print_json(job, &result);
            continue;
        }
        if (i == 0)
            print_graph(job);
        print_search(job, &result);
    }
    if (task_has(base, JSON))
        return EXIT_DONE;
    if (count > 1 && !base->is_wrong)
        printf("  harmonic mean of %zu searches: %.4g GTEPS\n", count, (double)count / inverse_rates);
    base->compute = seconds;
    base->checksum = checksums;
    task_print_summary(base);
    return EXIT_DONE;
}

static int run_job(bfs_job *job) {
    CHECK(parse(job));
    CHECK(task_open_team(&job->base));
    CHECK(open_graph(job));
    return search_all(job);
}

static int run(const command *self, char **arguments) {
    option own[OPTIONS + 1] = {
        [GENERATE] = {"--generate", "KIND", "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS",
                      "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1",
                  "for --generate and --random-sources (default 0)"},
        [SOURCE] = {"--source", "ID[,ID...]", "vertex ids, such as 1 or 1,5,9",
                    "depths to the nearest of these (default: the highest out-degree)"},
        [EACH_SOURCE] = {"--each-source", "FILE", "a file of vertex ids",
                         "one search for each id in the file"},
        [RANDOM_SOURCES] = {"--random-sources", "N", "a whole number, 1 or more",
                            "one search for each of N random vertices that have an edge"},
        [DIRECTED] = {"--directed", NULL, NULL, "edges go one way, whatever the file declares"},
        [UNDIRECTED] = {"--undirected", NULL, NULL, "edges go both ways, whatever the file declares"},
        [MAX_DEPTH] = {"--max-depth", "N", "a whole number, 0 or more",
                       "leave vertices deeper than N unreached"},
        [FORMAT] = {"--format", "NAME", "mtx or edges", "mtx or edges (default: by the content)"},
    };
    bfs_job job = {.own = own};
    CHECK(task_parse(&job.base, self, arguments, own));
    const int code = job.base.wants_help ? EXIT_DONE : run_job(&job);
    yoke_graph_destroy(job.graph);
    free(job.sources.ids);
    return task_end(&job.base, code);
}

const command bfs_command = {
    .name = "bfs",
    .summary = "Find each vertex's depth and parent by breadth-first search.",
    .usage = "  yoke bfs (GRAPH | - | --generate KIND) [--seed N]\n"
             "           [--source ID[,ID...] | --each-source FILE | --random-sources N]\n"
             "           [--directed | --undirected] [--max-depth N] [-o out.csv|out.npy]\n",
    .examples = "  yoke bfs graph.mtx --source 1 -o depths.csv\n"
                "  yoke bfs edges.txt --directed --max-depth 3 --json\n"
                "  yoke bfs --generate kron:16 --random-sources 8 --verify\n",
    .run = run,
};
