/* yoke bfs */
#include "base/paths.h"
#include "cli/common/json.h"
#include "cli/tasks/graph_output.h"
#include "cli/tasks/sources.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The sources' options follow. */
enum { TARGET, MAX_DEPTH, SOURCE, OPTIONS };

typedef struct bfs_job {
    task base;
    option *own;
    graph_input input;
    yoke_bfs_options searching;
    source_list sources;
    int64_t target;
    int64_t *path; /* to it, in the latest search */
    size_t path_length, path_capacity;

    /* Of the searches so far. */
    size_t searches;
    double seconds, inverse_rates;
    uint64_t checksums;
    bool was_copied;
    int code;
} bfs_job;

static bool is_batch(const bfs_job *job) {
    return job->sources.own[EACH_SOURCE].value || job->sources.own[RANDOM_SOURCES].value;
}

static double gteps(const yoke_bfs_result *result) {
    return (double)result->traversed_edges / result->compute_seconds / 1e9;
}

/* ---- What it writes and prints ---- */

enum { COLUMNS = 3, LONGEST_LABEL = 128, MOST_BARS = 12, BAR_WIDTH = 40, SHOWN_PATH_END = 8 };

/* A vertex as part of a file name. A name is escaped as in a URL; one that is cut short gets its id. */
static void label_vertex(char label[LONGEST_LABEL + 32], const bfs_job *job, int64_t id) {
    const char *name = yoke_graph_name(job->input.graph, id);
    size_t length = 0;
    for (; name && *name && (length < LONGEST_LABEL || (*name & 0xc0) == 0x80); name++)
        length += (size_t)snprintf(label + length, 4, strchr("/%~", *name) ? "%%%02X" : "%c", *name);
    if (!name || *name)
        snprintf(label + length, 24, "%s%" PRId64, name ? "~" : "", id);
}

/* In a batch, out.csv becomes out.SOURCE.csv. A pipe or a device gets all the tables. */
static bool has_file_per_source(const bfs_job *job) {
    const char *path = job->base.common[OUTPUT].value;
    return path && is_batch(job) && path_kind_of(path) == PATH_FILE;
}

typedef struct table_names {
    int count;
    const char *paths[2];
    char labelled[PATH_MAX + 2 * LONGEST_LABEL];
} table_names;

/* A batch of one source has both names, since a script may look for either. */
static void name_table(table_names *names, const bfs_job *job, int64_t source) {
    const char *path = job->base.common[OUTPUT].value;
    names->count = 0;
    if (has_file_per_source(job)) {
        char label[LONGEST_LABEL + 32];
        label_vertex(label, job, source);
        const char *suffix = path_suffix(path);
        snprintf(names->labelled, sizeof names->labelled, "%.*s.%s%s", (int)(suffix - path), path, label,
                 suffix);
        names->paths[names->count++] = names->labelled;
    }
    if (path && (names->count == 0 || job->sources.count == 1))
        names->paths[names->count++] = path;
}

/* Once the sources are known, refuses such a file that would replace an input or a log. */
static int validate_batch_files(const bfs_job *job) {
    const size_t count = has_file_per_source(job) ? job->sources.count : 0;
    for (size_t s = 0; s < count; s++) {
        table_names names;
        name_table(&names, job, job->sources.ids[s]);
        for (int i = 0; i < names.count; i++) {
            const option file = {"-o", .value = names.paths[i]};
            TRY(task_protect_inputs(&job->base, &file));
            TRY(protect_standard_streams(&file));
        }
    }
    return EXIT_DONE;
}

static int save(bfs_job *job, yoke_graph *searched, int64_t source) {
    table_names names;
    name_table(&names, job, source);
    for (int i = 0; i < names.count; i++)
        TRY(graph_output_save(&job->base, searched, yoke_bfs_save, names.paths[i]));
    return EXIT_DONE;
}

static int find_path(bfs_job *job, yoke_graph *searched, const yoke_bfs_result *result) {
    task *base = &job->base;
    job->path_length = 0;
    if (!job->searching.target || base->is_wrong)
        return EXIT_DONE;
    if (!GROW(job->path, job->path_capacity, result->max_depth + 1)) {
        print_error("out of host memory for the path");
        return EXIT_FAILED;
    }
    return task_call(
        base,
        yoke_bfs_path(searched, job->target, job->path, job->path_capacity, &job->path_length, &base->error),
        "--target");
}

static void print_json_sources(const bfs_job *job, const yoke_bfs_result *result) {
    const yoke_bfs_options *asked = &job->searching;
    const size_t count = is_batch(job) || asked->source_count == 0 ? 1 : asked->source_count;
    graph_output_json_vertices(&job->input, "sources", count > 1 ? asked->sources : &result->source, count);
}

static void print_result_json(bfs_job *job, const yoke_bfs_result *result) {
    task_json_begin(&job->base);
    graph_input_json(&job->input);
    print_json_sources(job, result);
    json_count("reached", result->reached);
    json_count("max_depth", result->max_depth);
    json_count("depth_sum", result->depth_sum);
    json_counts("level_sizes", result->level_sizes, result->max_depth + 1);
    if (job->path_length > 0)
        graph_output_json_vertices(&job->input, "path", job->path, job->path_length);
    else if (job->searching.target)
        json_text("path", NULL);
    json_real("gteps", gteps(result));
    json_count("bytes_exchanged", result->bytes_exchanged);
    json_count("meetings", result->meetings);
    task_json_end(&job->base);
}

/* A deep search has several levels to a bar. */
static void print_levels(const yoke_bfs_result *result) {
    const uint64_t levels = result->max_depth + 1;
    const uint64_t per_bar = divide_up(levels, MOST_BARS);
    uint64_t bars[MOST_BARS] = {0};
    uint64_t longest = 1;
    for (uint64_t depth = 0; depth < levels; depth++) {
        bars[depth / per_bar] += result->level_sizes[depth];
        longest = max_u64(longest, bars[depth / per_bar]);
    }
    print_summary("  %13s %10s\n", "depth", "vertices");
    for (uint64_t first = 0; first < levels; first += per_bar) {
        const uint64_t last = min_u64(first + per_bar, levels) - 1;
        char label[48];
        const int length = snprintf(label, sizeof label, "%" PRIu64, first);
        if (last > first)
            snprintf(label + length, sizeof label - (size_t)length, "-%" PRIu64, last);
        const uint64_t size = bars[first / per_bar];
        print_summary("  %13s %10" PRIu64 " %.*s\n", label, size, (int)divide_up(size * BAR_WIDTH, longest),
                      "########################################");
    }
}

/* A long path shows only its ends. */
static void print_path(const bfs_job *job) {
    const size_t length = job->path_length;
    if (length == 0) {
        print_summary("  no path to ");
        graph_output_print_vertex(&job->input, job->target);
        print_summary("%s\n", job->own[MAX_DEPTH].value ? " within --max-depth" : "");
        return;
    }
    print_summary("  path of %zu edge%s: ", length - 1, length == 2 ? "" : "s");
    for (size_t i = 0; i < length; i++) {
        if (i == SHOWN_PATH_END && length - i > SHOWN_PATH_END + 1) {
            print_summary("... -> ");
            i = length - SHOWN_PATH_END;
        }
        graph_output_print_vertex(&job->input, job->path[i]);
        print_summary("%s", i + 1 < length ? " -> " : "\n");
    }
}

static void print_search(const bfs_job *job, const yoke_bfs_result *result) {
    print_summary("  from ");
    graph_output_print_vertex(&job->input, result->source);
    if (job->searching.source_count == 0)
        print_summary(" (highest %s-degree)", job->sources.graph == job->input.graph ? "out" : "in");
    if (job->searching.source_count > 1 && !is_batch(job))
        print_summary(" and %zu more", job->searching.source_count - 1);
    print_summary(": reached %" PRIu64 ", max depth %" PRIu64 ", %.4g GTEPS\n", result->reached,
                  result->max_depth, gteps(result));
    if (job->searching.target && !job->base.is_wrong)
        print_path(job);
    if (!is_batch(job))
        print_levels(result);
}

/* For people, a batch ends in one summary, with the searches' times and checksums added up. */
static void print_end(bfs_job *job) {
    task *base = &job->base;
    if (job->searches > 1 && !base->is_wrong)
        print_summary("  harmonic mean of %zu searches: %.4g GTEPS%s\n", job->searches,
                      (double)job->searches / job->inverse_rates,
                      job->was_copied ? ", each on one device's copy of the graph" : "");
    graph_input_print_unused(&job->input);
    base->compute = job->seconds;
    base->checksum = job->checksums;
    task_print_summary(base);
}

/* ---- From the arguments to the searches ---- */

static int parse(bfs_job *job) {
    const option *own = job->own;
    TRY(options_exclude(&own[SOURCE], 3));
    TRY(sources_parse(&job->sources));
    job->searching =
        (yoke_bfs_options){.size = sizeof job->searching, .verify = task_has(&job->base, VERIFY)};
    TRY(option_number(&own[MAX_DEPTH], 0, INT64_MAX, &job->searching.max_levels));
    job->searching.max_levels += own[MAX_DEPTH].value != NULL;
    const char *output = job->base.common[OUTPUT].value;
    task_declare(&job->base, (file_use){output, has_file_per_source(job) ? USE_PER_SOURCE : USE_WRITE});
    return EXIT_DONE;
}

static int find_target(bfs_job *job) {
    const char *text = job->own[TARGET].value;
    if (!text)
        return EXIT_DONE;
    job->searching.target = &job->target;
    return task_call(&job->base, yoke_graph_find(job->input.graph, text, &job->target, &job->base.error),
                     "--target");
}

static int receive(void *context, yoke_graph *searched, const yoke_bfs_result *result, yoke_status status) {
    bfs_job *job = context;
    task *base = &job->base;
    progress_clear(&base->meter);
    base->is_wrong = status != YOKE_OK;
    base->setup += result->setup_seconds;
    job->seconds += base->compute = result->compute_seconds;
    job->checksums += base->checksum = result->checksum;
    job->inverse_rates += 1 / gteps(result);
    job->was_copied = searched != job->sources.graph;
    job->code = find_path(job, searched, result);
    job->code = job->code ? job->code : save(job, searched, result->source);
    if (job->code != EXIT_DONE)
        return job->code;
    if (task_wants_json(base))
        print_result_json(job, result);
    if (task_has(base, JSON))
        return 0;
    if (job->searches++ == 0)
        graph_input_print(&job->input);
    print_search(job, result);
    return 0;
}

static int search_all(bfs_job *job) {
    task *base = &job->base;
    job->searching.sources = job->sources.ids;
    job->searching.source_count = job->sources.count;
    yoke_bfs_result result = {.size = sizeof result};
    const yoke_status status =
        is_batch(job) ? yoke_bfs_each(job->sources.graph, &job->searching, receive, job, &base->error)
                      : yoke_bfs(job->sources.graph, &job->searching, &result, &base->error);
    TRY(job->code);
    TRY(task_call_verified(base, status, is_batch(job) ? "--each-source" : "--source"));
    if (!is_batch(job))
        TRY(receive(job, job->sources.graph, &result, status));
    graph_output_note_format(base);
    if (!task_has(base, JSON))
        print_end(job);
    return EXIT_DONE;
}

static int run_job(bfs_job *job) {
    TRY(parse(job));
    if (task_is_planning(&job->base))
        return EXIT_DONE;
    TRY(sources_take(&job->sources, &job->own[SOURCE]));
    TRY(graph_input_open(&job->input, is_batch(job)));
    TRY(graph_output_validate(&job->input, job->input.info.vertices, COLUMNS));
    TRY(graph_input_build(&job->input));
    TRY(sources_choose(&job->sources));
    TRY(find_target(job));
    TRY(validate_batch_files(job));
    return search_all(job);
}

static int run(const command *self, char **arguments, task_host *host) {
    option own[OPTIONS + SOURCE_OPTIONS + GRAPH_OPTIONS + 1] = {
        [TARGET] = {"--target", "ID", "a vertex id or name",
                    "stop after this vertex's level, and give a shortest path to it"},
        [MAX_DEPTH] = {"--max-depth", "N", "a whole number, 0 or more",
                       "leave vertices deeper than N unreached"},
        [SOURCE] = {"--source", "ID[,ID...]", "vertex ids or names, such as 1 or 1,5,9",
                    "depths to the nearest of these (default: the highest out-degree)"},
    };
    bfs_job job = {.own = own};
    sources_start(&job.sources, &job.input, own + OPTIONS);
    graph_input_start(&job.input, &job.base, own + OPTIONS + SOURCE_OPTIONS);
    TRY(task_parse_hosted(&job.base, self, arguments, own, host));
    const int code = job.base.wants_help ? EXIT_DONE : run_job(&job);
    graph_input_close(&job.input);
    sources_free(&job.sources);
    free(job.path);
    return task_end(&job.base, code);
}

const command bfs_command = {
    .name = "bfs",
    .summary = "Find each vertex's depth and parent by breadth-first search.",
    .usage = "  yoke bfs (GRAPH | - | --generate KIND) [--seed N]\n"
             "           [--source ID[,ID...] | --each-source FILE | --random-sources N]\n"
             "           [--target ID] [--max-depth N] [--reverse]\n"
             "           [--directed | --undirected] [-o out.csv|out.npy]\n" GRAPH_USAGE,
    .examples = "  yoke bfs graph.mtx --source 1 -o depths.csv\n"
                "  yoke bfs --generate grid:20x20 --source 0 --target 210\n"
                "  yoke bfs edges.txt --directed --max-depth 3 --json\n"
                "  yoke bfs --generate kron:16 --random-sources 8 --verify\n",
    .run = task_run_alone,
    .run_hosted = run,
};
