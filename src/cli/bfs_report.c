/* What yoke bfs prints and writes. */
#include "bfs_job.h"
#include "json.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { NPY_ROW_BYTES = 24, SHORTEST_CSV_ROW = 6, LONGEST_LABEL = 128 };

static const char *suffix_of(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

int bfs_check_output(const bfs_job *job) {
    const char *path = job->base.common[OUTPUT].value;
    const bool is_npy = path && strcasecmp(suffix_of(path), ".npy") == 0;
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

/* In a batch of several, out.csv becomes out.SOURCE.csv. */
int bfs_save(bfs_job *job, int64_t source) {
    task *base = &job->base;
    const char *path = base->common[OUTPUT].value;
    if (!path || base->is_wrong)
        return EXIT_DONE;
    char labelled[PATH_MAX + 2 * LONGEST_LABEL];
    if (bfs_is_batch(job) && job->sources.count > 1) {
        char label[LONGEST_LABEL + 32];
        label_vertex(label, job, source);
        const char *suffix = suffix_of(path);
        snprintf(labelled, sizeof labelled, "%.*s.%s%s", (int)(suffix - path), path, label, suffix);
        path = labelled;
    }
    const double started = clock_seconds();
    const yoke_status status = yoke_bfs_save(job->graph, path, &base->error);
    base->gather = clock_seconds() - started;
    return task_check(base, status, "-o");
}

static void print_json_sources(const bfs_job *job, const yoke_bfs_result *result) {
    const yoke_bfs_options *asked = &job->searching;
    const int64_t *ids = asked->source_count ? asked->sources : &result->source;
    const size_t count = asked->source_count ? asked->source_count : 1;
    if (!job->info.has_names) {
        json_counts("sources", (const uint64_t *)ids, count);
        return;
    }
    printf(",\"sources\":");
    for (size_t i = 0; i < count; i++) {
        putchar(i ? ',' : '[');
        json_string(yoke_graph_name(job->graph, ids[i]));
    }
    putchar(']');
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
    task_json_end(&job->base);
}

void bfs_print_graph(const bfs_job *job) {
    const char *why = job->info.declared ? "as the file declares" : "the default; --directed changes it";
    printf("bfs: %" PRIu64 " vertices, %" PRIu64 " edges, %s (%s)\n", job->info.vertices, job->info.edges,
           job->info.directed ? "directed" : "undirected", job->reading.direction ? "as asked" : why);
}

void bfs_print_search(const bfs_job *job, const yoke_bfs_result *result) {
    if (job->info.has_names)
        printf("  from %s", yoke_graph_name(job->graph, result->source));
    else
        printf("  from %" PRId64, result->source);
    if (job->searching.source_count == 0)
        printf(" (highest out-degree)");
    if (job->searching.source_count > 1)
        printf(" and %zu more", job->searching.source_count - 1);
    printf(": reached %" PRIu64 ", max depth %" PRIu64 ", %.4g GTEPS\n", result->reached, result->max_depth,
           bfs_gteps(result));
}
