/* One run of yoke bfs. bfs.c takes it from the arguments to the searches; bfs_report.c prints and saves. */
#pragma once

#include "cli/common/task.h"
#include "cli/tasks/sources.h"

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
    COLUMNS,
    SEPARATOR,
    HEADER,
    NO_HEADER,
    NAMES,
    BFS_OPTIONS
};

typedef struct bfs_job {
    task base;
    option *own;
    yoke_graph_options reading;
    yoke_bfs_options searching;
    uint64_t random_sources;
    source_list sources;
    yoke_edges *edges;
    yoke_graph *graph;
    yoke_graph_info info;

    /* Of the searches so far. */
    size_t searches;
    double seconds, inverse_rates;
    uint64_t checksums;
    bool was_copied;
    int code;
} bfs_job;

static inline bool bfs_is_batch(const bfs_job *job) {
    return job->own[EACH_SOURCE].value || job->own[RANDOM_SOURCES].value;
}

static inline double bfs_gteps(const yoke_bfs_result *result) {
    return (double)result->traversed_edges / result->compute_seconds / 1e9;
}

/* Refuses, before the graph is built, an output that could not be written. */
int bfs_check_output(const bfs_job *job);
/* In a batch, out.csv becomes out.SOURCE.csv. A pipe or a device gets all the tables. */
bool bfs_has_file_per_source(const bfs_job *job);
/* Once the sources are known, refuses such a file that would replace an input or a log. */
int bfs_check_batch_files(const bfs_job *job);
int bfs_save(bfs_job *job, yoke_graph *searched, int64_t source);
void bfs_note_format(const bfs_job *job);
void bfs_print_json(bfs_job *job, const yoke_bfs_result *result);
void bfs_print_graph(const bfs_job *job);
void bfs_print_search(const bfs_job *job, const yoke_bfs_result *result);
/* For people, a batch ends in one summary, with the searches' times and checksums added up. */
void bfs_print_end(bfs_job *job);
