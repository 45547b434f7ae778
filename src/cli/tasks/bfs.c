/* yoke bfs */
#include "cli/common/launch.h"
#include "cli/tasks/bfs_job.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Partitions meet after every level. That costs more than they save on a graph with fewer edges than
 * this, or with fewer to a vertex, which is what makes road networks and meshes deep. */
#define LARGE_EDGES ((uint64_t)1 << 31)
enum { DENSE_EDGES_PER_VERTEX = 6 };

static int parse_reading(bfs_job *job) {
    const option *own = job->own;
    for (int i = FORMAT; i <= NAMES && own[GENERATE].value; i++)
        if (own[i].value)
            return usage_error("%s is for a graph file, not for --generate", own[i].name);
    CHECK(options_exclude(&own[DIRECTED], 2));
    CHECK(options_exclude(&own[HEADER], 2));
    yoke_graph_options *reading = &job->reading;
    *reading = (yoke_graph_options){.size = sizeof *reading,
                                    .format = own[FORMAT].value,
                                    .columns = own[COLUMNS].value,
                                    .separator = own[SEPARATOR].value,
                                    .names = own[NAMES].value != NULL,
                                    .ranks = launched_ranks()};
    if (own[DIRECTED].value || own[UNDIRECTED].value)
        reading->direction = own[DIRECTED].value ? YOKE_DIRECTED : YOKE_UNDIRECTED;
    if (own[HEADER].value || own[NO_HEADER].value)
        reading->header = own[HEADER].value ? YOKE_HAS_HEADER : YOKE_NO_HEADER;
    const char *word = reading->separator ? reading->separator : "";
    if (strcmp(word, "tab") == 0 || strcmp(word, "\\t") == 0)
        reading->separator = "\t";
    if (strcmp(word, "space") == 0)
        reading->separator = " ";
    return option_number(&own[SEED], 0, UINT64_MAX, &reading->seed);
}

static int parse(bfs_job *job) {
    const option *own = job->own;
    const char *input = job->base.input;
    if (!input == !own[GENERATE].value)
        return usage_error("bfs needs either a graph file or --generate: %s", own[GENERATE].takes);
    CHECK(options_exclude(&own[SOURCE], 3));
    CHECK(launch_check_input(&own[EACH_SOURCE]));
    CHECK(parse_reading(job));
    CHECK(option_number(&own[RANDOM_SOURCES], 1, INT32_MAX, &job->random_sources));
    job->searching =
        (yoke_bfs_options){.size = sizeof job->searching, .verify = task_has(&job->base, VERIFY)};
    CHECK(option_number(&own[MAX_DEPTH], 0, INT64_MAX, &job->searching.max_levels));
    job->searching.max_levels += own[MAX_DEPTH].value != NULL;
    const char *listed = own[EACH_SOURCE].value;
    if (input && listed && strcmp(input, "-") == 0 && strcmp(listed, "-") == 0)
        return usage_error("the graph and --each-source cannot both come from stdin");
    return EXIT_DONE;
}

/* Options are refused as bad arguments and files as bad input, so any file shows what is wrong with them. */
static int try_reading(bfs_job *job, const char *path, const yoke_graph_options *reading) {
    yoke_edges *edges = NULL;
    const yoke_status status = yoke_edges_load(path, reading, &edges, &job->base.error);
    yoke_edges_destroy(edges);
    return status == YOKE_BAD_ARGUMENT ? task_check(&job->base, status, NULL) : EXIT_DONE;
}

static int check_reading(bfs_job *job) {
    CHECK(job->reading.format ? try_reading(job, "", &job->reading) : EXIT_DONE);
    if (!job->reading.columns && !job->reading.separator)
        return EXIT_DONE;
    yoke_graph_options reading = job->reading;
    reading.format = "edges";
    const int sample = memfd_create("edges", MFD_CLOEXEC);
    if (sample < 0)
        return EXIT_DONE;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", sample);
    const int code = dprintf(sample, "1 2\n") > 0 ? try_reading(job, path, &reading) : EXIT_DONE;
    close(sample);
    return code;
}

static graph_origin origin_of(const bfs_job *job) {
    return (graph_origin){job->base.input, job->own[GENERATE].value, job->reading};
}

static void declare(const bfs_job *job) {
    const task *base = &job->base;
    const char *output = base->common[OUTPUT].value;
    base->needs->graph = origin_of(job);
    task_declare(base, (file_use){job->own[EACH_SOURCE].value, USE_READ});
    task_declare(base, (file_use){output, bfs_has_file_per_source(job) ? USE_PER_SOURCE : USE_WRITE});
}

static int check_origin(bfs_job *job) {
    task *base = &job->base;
    if (base->input)
        return check_reading(job);
    /* Edges are generated only when a graph is built from them. */
    return task_check(base,
                      yoke_edges_generate(job->own[GENERATE].value, &job->reading, &job->edges, &base->error),
                      "--generate");
}

static int take_sources(bfs_job *job) {
    const option *given = &job->own[job->own[SOURCE].value ? SOURCE : EACH_SOURCE];
    return given->value ? sources_take(&job->sources, given, bfs_is_batch(job)) : EXIT_DONE;
}

/* Starting CUDA takes as long as reading a large file, so the two overlap. */
static int open_team_and_edges(bfs_job *job) {
    task *base = &job->base;
    const char *generator = job->own[GENERATE].value;
    base->most_partitions = bfs_is_batch(job) ? 0 : 1;
    CHECK(task_start_team(base));
    const yoke_status status = generator
                                   ? yoke_edges_generate(generator, &job->reading, &job->edges, &base->error)
                                   : yoke_edges_load(base->input, &job->reading, &job->edges, &base->error);
    CHECK(task_await_team(base));
    CHECK(task_check(base, status, generator ? "--generate" : NULL));
    job->info.size = sizeof job->info;
    yoke_edges_describe(job->edges, &job->info, NULL);
    base->load += job->info.load_seconds;
    return EXIT_DONE;
}

/* Returns true if the team may grow, to `most` partitions or with 0 to all. */
static bool can_grow(task *base, size_t most) {
    base->most_partitions = most;
    return yoke_team_size(base->team) < yoke_team_listed(base->team);
}

static int reopen_team(task *base) {
    yoke_team *smaller = base->team;
    base->team = NULL;
    CHECK(task_check(base, yoke_team_close(smaller, &base->error), NULL));
    return task_open_team(base);
}

static int build_graph(bfs_job *job) {
    task *base = &job->base;
    const uint64_t edges = job->info.input_edges;
    if (edges >= LARGE_EDGES && edges >= DENSE_EDGES_PER_VERTEX * job->info.vertices && can_grow(base, 0))
        CHECK(reopen_team(base));
    yoke_status status = yoke_graph_build(base->team, job->edges, &job->graph, &base->error);
    while (status == YOKE_OUT_OF_MEMORY && can_grow(base, 2 * (size_t)yoke_team_size(base->team))) {
        CHECK(reopen_team(base));
        status = yoke_graph_build(base->team, job->edges, &job->graph, &base->error);
    }
    CHECK(task_check(base, status, NULL));
    yoke_graph_describe(job->graph, &job->info, NULL);
    base->setup += job->info.setup_seconds;
    return EXIT_DONE;
}

static int make_graph(bfs_job *job) {
    CHECK(open_team_and_edges(job));
    CHECK(bfs_check_output(job));
    return build_graph(job);
}

static int borrow_graph(bfs_job *job) {
    task *base = &job->base;
    const graph_origin origin = origin_of(job);
    CHECK(task_open_team(base));
    CHECK(base->host->lend_graph(base->host, base, &origin, &job->graph));
    job->info.size = sizeof job->info;
    yoke_graph_describe(job->graph, &job->info, NULL);
    return bfs_check_output(job);
}

static int choose_sources(bfs_job *job) {
    task *base = &job->base;
    if (job->sources.given)
        return sources_find(&job->sources, job->graph, job->info.has_names);
    if (job->random_sources == 0)
        return EXIT_DONE;
    if (job->random_sources > job->info.vertices)
        return usage_error("--random-sources: the graph has only %" PRIu64 " vertices", job->info.vertices);
    CHECK(sources_reserve(&job->sources, job->random_sources));
    job->sources.count = job->random_sources;
    return task_check(
        base,
        yoke_graph_sample(job->graph, job->reading.seed, job->sources.ids, job->sources.count, &base->error),
        "--random-sources");
}

static int receive(void *context, yoke_graph *searched, const yoke_bfs_result *result, yoke_status status) {
    bfs_job *job = context;
    task *base = &job->base;
    progress_clear(&base->meter);
    base->is_wrong = status != YOKE_OK;
    base->setup += result->setup_seconds;
    job->seconds += base->compute = result->compute_seconds;
    job->checksums += base->checksum = result->checksum;
    job->inverse_rates += 1 / bfs_gteps(result);
    job->was_copied = searched != job->graph;
    job->code = bfs_save(job, searched, result->source);
    if (job->code != EXIT_DONE)
        return job->code;
    if (task_wants_json(base))
        bfs_print_json(job, result);
    if (task_has(base, JSON))
        return 0;
    if (job->searches++ == 0)
        bfs_print_graph(job);
    bfs_print_search(job, result);
    return 0;
}

static int search_all(bfs_job *job) {
    task *base = &job->base;
    job->searching.sources = job->sources.ids;
    job->searching.source_count = job->sources.count;
    yoke_bfs_result result = {.size = sizeof result};
    const yoke_status status = bfs_is_batch(job)
                                   ? yoke_bfs_each(job->graph, &job->searching, receive, job, &base->error)
                                   : yoke_bfs(job->graph, &job->searching, &result, &base->error);
    CHECK(job->code);
    CHECK(task_check_result(base, status, bfs_is_batch(job) ? "--each-source" : "--source"));
    if (!bfs_is_batch(job))
        CHECK(receive(job, job->graph, &result, status));
    bfs_note_format(job);
    if (!task_has(base, JSON))
        bfs_print_end(job);
    return EXIT_DONE;
}

static int run_job(bfs_job *job) {
    CHECK(parse(job));
    declare(job);
    if (task_only_checks(&job->base))
        return check_origin(job);
    CHECK(take_sources(job));
    CHECK(job->base.host ? borrow_graph(job) : make_graph(job));
    CHECK(choose_sources(job));
    CHECK(bfs_check_batch_files(job));
    return search_all(job);
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[BFS_OPTIONS + 1] = {
        [GENERATE] = {"--generate", "KIND", "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS",
                      "kron:SCALE, uniform:VERTICES,EDGES or grid:ROWSxCOLS"},
        [SEED] = {"--seed", "N", "a seed from 0 to 2^64 - 1",
                  "for --generate and --random-sources (default 0)"},
        [SOURCE] = {"--source", "ID[,ID...]", "vertex ids or names, such as 1 or 1,5,9",
                    "depths to the nearest of these (default: the highest out-degree)"},
        [EACH_SOURCE] = {"--each-source", "FILE", "a file of vertex ids or names",
                         "one search for each vertex in the file"},
        [RANDOM_SOURCES] = {"--random-sources", "N", "a whole number, 1 or more",
                            "one search for each of N random vertices that have an edge"},
        [DIRECTED] = {"--directed", NULL, NULL, "edges go one way, whatever the file declares"},
        [UNDIRECTED] = {"--undirected", NULL, NULL, "edges go both ways, whatever the file declares"},
        [MAX_DEPTH] = {"--max-depth", "N", "a whole number, 0 or more",
                       "leave vertices deeper than N unreached"},
        [FORMAT] = {"--format", "NAME", "mtx, edges, dimacs, metis or npy",
                    "mtx, edges, dimacs, metis or npy (default: by the content)"},
        [COLUMNS] = {"--columns", "A,B", "two header names, or two column numbers from 1",
                     "an edge list's source and target, by header name or number from 1"},
        [SEPARATOR] = {"--separator", "MARK", ", ; | : tab or space",
                       "between its columns: , ; | : tab or space (default: by the content)"},
        [HEADER] = {"--header", NULL, NULL, "its first row is a header"},
        [NO_HEADER] = {"--no-header", NULL, NULL, "its first row is an edge"},
        [NAMES] = {"--names", NULL, NULL, "its vertices are names, even those that look like numbers"},
    };
    bfs_job job = {.own = own};
    CHECK(task_parse_hosted(&job.base, self, arguments, own, host));
    const int code = job.base.wants_help ? EXIT_DONE : run_job(&job);
    if (!task_borrows_team(&job.base))
        yoke_graph_destroy(job.graph);
    yoke_edges_destroy(job.edges);
    sources_free(&job.sources);
    return task_end(&job.base, code);
}

const command bfs_command = {
    .name = "bfs",
    .summary = "Find each vertex's depth and parent by breadth-first search.",
    .usage =
        "  yoke bfs (GRAPH | - | --generate KIND) [--seed N]\n"
        "           [--source ID[,ID...] | --each-source FILE | --random-sources N]\n"
        "           [--directed | --undirected] [--max-depth N] [-o out.csv|out.npy]\n"
        "           [--format NAME] [--columns A,B] [--separator MARK] [--header | --no-header] [--names]\n",
    .examples = "  yoke bfs graph.mtx --source 1 -o depths.csv\n"
                "  yoke bfs edges.txt --directed --max-depth 3 --json\n"
                "  yoke bfs --generate kron:16 --random-sources 8 --verify\n",
    .run = task_run_alone,
    .run_hosted = run,
};
