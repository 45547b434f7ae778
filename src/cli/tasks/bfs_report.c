/* What yoke bfs prints and writes. */
#include "base/paths.h"
#include "cli/common/json.h"
#include "cli/tasks/bfs_job.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { NPY_ROW_BYTES = 24, SHORTEST_CSV_ROW = 6, LONGEST_LABEL = 128, MOST_BARS = 12, BAR_WIDTH = 40 };

static bool writes_npy(const bfs_job *job) {
    const char *path = job->base.common[OUTPUT].value;
    return path && strcasecmp(path_suffix(path), ".npy") == 0;
}

int bfs_check_output(const bfs_job *job) {
    const bool is_npy = writes_npy(job);
    if (is_npy && job->info.has_names)
        return usage_error("-o: the vertices are names, which a .npy cannot hold; write a .csv");
    return task_check_room(&job->base, job->info.vertices * (is_npy ? NPY_ROW_BYTES : SHORTEST_CSV_ROW));
}

/* A vertex as part of a file name. A name is escaped as in a URL; one that is cut short gets its id. */
static void label_vertex(char label[LONGEST_LABEL + 32], const bfs_job *job, int64_t id) {
    const char *name = yoke_graph_name(job->graph, id);
    size_t length = 0;
    for (; name && *name && (length < LONGEST_LABEL || (*name & 0xc0) == 0x80); name++)
        length += (size_t)snprintf(label + length, 4, strchr("/%~", *name) ? "%%%02X" : "%c", *name);
    if (!name || *name)
        snprintf(label + length, 24, "%s%" PRId64, name ? "~" : "", id);
}

bool bfs_has_file_per_source(const bfs_job *job) {
    const char *path = job->base.common[OUTPUT].value;
    return path && bfs_is_batch(job) && path_kind_of(path) == PATH_FILE;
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
    if (bfs_has_file_per_source(job)) {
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

int bfs_check_batch_files(const bfs_job *job) {
    const size_t count = bfs_has_file_per_source(job) ? job->sources.count : 0;
    for (size_t s = 0; s < count; s++) {
        table_names names;
        name_table(&names, job, job->sources.ids[s]);
        for (int i = 0; i < names.count; i++) {
            const option file = {"-o", .value = names.paths[i]};
            CHECK(task_check_inputs_kept(&job->base, &file));
            CHECK(check_standard_streams(&file));
        }
    }
    return EXIT_DONE;
}

int bfs_save(bfs_job *job, yoke_graph *searched, int64_t source) {
    task *base = &job->base;
    table_names names;
    name_table(&names, job, source);
    const double started = clock_seconds();
    for (int i = 0; i < names.count && !base->is_wrong; i++) {
        CHECK(
            task_check(base, yoke_bfs_save(searched, task_output(base, names.paths[i]), &base->error), "-o"));
        base->gather = clock_seconds() - started;
    }
    return EXIT_DONE;
}

void bfs_note_format(const bfs_job *job) {
    const task *base = &job->base;
    if (task_has(base, OUTPUT) && !base->is_wrong && !writes_npy(job))
        task_note_format(base, &base->common[OUTPUT], ".csv", "plain CSV");
}

static void print_json_sources(const bfs_job *job, const yoke_bfs_result *result) {
    const yoke_bfs_options *asked = &job->searching;
    const size_t count = bfs_is_batch(job) || asked->source_count == 0 ? 1 : asked->source_count;
    const int64_t *ids = count > 1 ? asked->sources : &result->source;
    if (!job->info.has_names) {
        json_counts("sources", (const uint64_t *)ids, count);
        return;
    }
    print_json(",\"sources\":");
    for (size_t i = 0; i < count; i++) {
        print_json("%c", i ? ',' : '[');
        json_string(yoke_graph_name(job->graph, ids[i]));
    }
    print_json("]");
}

void bfs_print_json(bfs_job *job, const yoke_bfs_result *result) {
    task_json_begin(&job->base);
    json_count("vertices", job->info.vertices);
    json_count("edges", job->info.edges);
    json_count("input_edges", job->info.input_edges);
    json_flag("directed", job->info.directed);
    print_json_sources(job, result);
    json_count("reached", result->reached);
    json_count("max_depth", result->max_depth);
    json_count("depth_sum", result->depth_sum);
    json_counts("level_sizes", result->level_sizes, result->max_depth + 1);
    json_real("gteps", bfs_gteps(result));
    json_count("bytes_exchanged", result->bytes_exchanged);
    json_count("meetings", result->meetings);
    task_json_end(&job->base);
}

void bfs_print_graph(const bfs_job *job) {
    const char *why = job->info.declared ? "as the file declares" : "the default; --directed changes it";
    print_summary("bfs: %" PRIu64 " vertices, %" PRIu64 " edges, %s (%s)\n", job->info.vertices,
                  job->info.edges, job->info.directed ? "directed" : "undirected",
                  job->reading.direction ? "as asked" : why);
}

/* A deep search has several levels to a bar. */
static void print_levels(const yoke_bfs_result *result) {
    const uint64_t levels = result->max_depth + 1;
    const uint64_t per_bar = (levels + MOST_BARS - 1) / MOST_BARS;
    uint64_t bars[MOST_BARS] = {0};
    uint64_t longest = 1;
    for (uint64_t depth = 0; depth < levels; depth++) {
        bars[depth / per_bar] += result->level_sizes[depth];
        longest = bars[depth / per_bar] > longest ? bars[depth / per_bar] : longest;
    }
    print_summary("  %13s %10s\n", "depth", "vertices");
    for (uint64_t first = 0; first < levels; first += per_bar) {
        const uint64_t last = (first + per_bar < levels ? first + per_bar : levels) - 1;
        char label[48];
        const int length = snprintf(label, sizeof label, "%" PRIu64, first);
        if (last > first)
            snprintf(label + length, sizeof label - (size_t)length, "-%" PRIu64, last);
        const uint64_t size = bars[first / per_bar];
        print_summary("  %13s %10" PRIu64 " %.*s\n", label, size,
                      (int)((size * BAR_WIDTH + longest - 1) / longest),
                      "########################################");
    }
}

void bfs_print_search(const bfs_job *job, const yoke_bfs_result *result) {
    if (job->info.has_names)
        print_summary("  from %s", yoke_graph_name(job->graph, result->source));
    else
        print_summary("  from %" PRId64, result->source);
    if (job->searching.source_count == 0)
        print_summary(" (highest out-degree)");
    if (job->searching.source_count > 1 && !bfs_is_batch(job))
        print_summary(" and %zu more", job->searching.source_count - 1);
    print_summary(": reached %" PRIu64 ", max depth %" PRIu64 ", %.4g GTEPS\n", result->reached,
                  result->max_depth, bfs_gteps(result));
    if (!bfs_is_batch(job))
        print_levels(result);
}

void bfs_print_end(bfs_job *job) {
    task *base = &job->base;
    if (job->searches > 1 && !base->is_wrong)
        print_summary("  harmonic mean of %zu searches: %.4g GTEPS%s\n", job->searches,
                      (double)job->searches / job->inverse_rates,
                      job->was_copied ? ", each on one device's copy of the graph" : "");
    if (yoke_team_size(base->team) < yoke_team_listed(base->team))
        print_summary(
            "  using %d of %d devices, since more would slow a graph this small or sparse; --devices all "
            "overrides\n",
            yoke_team_size(base->team), yoke_team_listed(base->team));
    base->compute = job->seconds;
    base->checksum = job->checksums;
    task_print_summary(base);
}
