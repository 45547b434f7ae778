/* Checks a search on the host, and says what is wrong with it; graph/bfs/audit.h has the rules. */
#include "base/host.h"
#include "graph/bfs/audit.h"
#include "graph/bfs/search.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* The labels are read at random, so the check is as fast as it can keep loads in flight. */
enum { EDGES_AHEAD = 24 };

typedef struct audit {
    const edge_list *graph;
    const bfs_claimed_result *claimed;
    audit_rules rules; /* in which sources count as backed */
    uint64_t *level_sizes;
} audit;

static audit_rules rules_for(const edge_list *graph, bool is_symmetric, bool is_reversed,
                             uint32_t max_depth) {
    return (audit_rules){.vertices = graph->vertices,
                         .max_depth = max_depth,
                         .goes_forwards = !is_reversed,
                         .goes_backwards = is_symmetric || is_reversed};
}

uint64_t audit_edge_list(const audit_rules *rules, const edge *edges, uint64_t count, int threads,
                         uint64_t *reached_edges) {
    uint64_t wrong = count;
    uint64_t reached = 0;
#pragma omp parallel for num_threads(threads) if (count > 10000) reduction(min : wrong) reduction(+ : reached)
    for (uint64_t i = 0; i < count; i++) {
        const edge later = edges[min_u64(i + EDGES_AHEAD, count - 1)];
        __builtin_prefetch(&rules->labels[later.from]);
        __builtin_prefetch(&rules->labels[later.to]);
        if (!audit_edge(rules, edges[i], &reached))
            wrong = min_u64(wrong, i);
    }
    *reached_edges = reached;
    return wrong;
}

static yoke_status audit_sources(const audit *self, yoke_error *error) {
    for (uint64_t i = 0; i < self->claimed->source_count; i++) {
        const uint64_t source = self->claimed->sources[i];
        const bfs_label label = self->claimed->labels[source];
        if (label.depth != 0 || label.parent != source)
            return FAIL(error, YOKE_WRONG_RESULT, "source %" PRId64 " is not its own parent at depth 0",
                        edge_list_id(self->graph, source));
        audit_back(&self->rules, source);
    }
    return YOKE_OK;
}

static yoke_status audit_edges(const audit *self, yoke_error *error) {
    const edge_list *graph = self->graph;
    uint64_t reached = 0;
    const uint64_t wrong =
        audit_edge_list(&self->rules, graph->edges, graph->count, omp_get_max_threads(), &reached);
    TRY(ranks_combine(self->claimed->ranks, COMBINE_SUM, &reached, 1, error));
    if (self->claimed->reached_edges)
        *self->claimed->reached_edges = reached;
    if (wrong == graph->count)
        return YOKE_OK;
    const edge ends = graph->edges[wrong];
    return FAIL(error, YOKE_WRONG_RESULT, "the edge from %" PRId64 " to %" PRId64 " joins depths %d and %d",
                edge_list_id(graph, ends.from), edge_list_id(graph, ends.to),
                self->claimed->labels[ends.from].depth, self->claimed->labels[ends.to].depth);
}

static yoke_status audit_vertices(const audit *self, yoke_error *error) {
    const bfs_claimed_result *claimed = self->claimed;
    for (uint32_t v = 0; v < self->graph->vertices; v++) {
        const bfs_label label = claimed->labels[v];
        if (label.depth == -1 && label.parent == NO_VERTEX)
            continue;
        if (!audit_is_backed(&self->rules, v) || (uint64_t)label.depth >= claimed->levels)
            return FAIL(error, YOKE_WRONG_RESULT,
                        "vertex %" PRId64 " has depth %d, but no edge from a parent one level up",
                        edge_list_id(self->graph, v), label.depth);
        self->level_sizes[label.depth]++;
    }
    for (uint64_t depth = 0; depth < claimed->levels; depth++)
        if (self->level_sizes[depth] != claimed->level_sizes[depth])
            return FAIL(error, YOKE_WRONG_RESULT, "%" PRIu64 " vertices have depth %" PRIu64 ", not %" PRIu64,
                        self->level_sizes[depth], depth, claimed->level_sizes[depth]);
    return YOKE_OK;
}

static yoke_status run_audit(audit *self, yoke_error *error) {
    const uint64_t words = divide_up(self->graph->vertices, 64);
    TRY(host_allocate(&self->rules.backed, words, sizeof *self->rules.backed, "verifying the search", error));
    TRY(host_allocate(&self->level_sizes, self->claimed->levels, sizeof(uint64_t), "verifying the search",
                      error));
    memset(self->rules.backed, 0, words * sizeof *self->rules.backed);
    memset(self->level_sizes, 0, self->claimed->levels * sizeof(uint64_t));
    TRY(audit_sources(self, error));
    TRY(audit_edges(self, error));
    TRY(ranks_combine(self->claimed->ranks, COMBINE_OR, self->rules.backed, words, error));
    return audit_vertices(self, error);
}

yoke_status verify_bfs(const edge_list *graph, bool is_symmetric, const bfs_claimed_result *claimed,
                       yoke_error *error) {
    audit self = {graph, claimed, rules_for(graph, is_symmetric, claimed->is_reversed, claimed->max_depth)};
    self.rules.labels = claimed->labels;
    const yoke_status status = run_audit(&self, error);
    free(self.rules.backed);
    free(self.level_sizes);
    return status;
}

static uint32_t depth_limit_of(const bfs_search *job) {
    return (uint32_t)min_u64(job->options.max_levels - 1, MAX_VERTICES);
}

/* Where the search should have stopped comes from its target's label, so that stopping early cannot pass. */
static yoke_status verify_on_host(const bfs_search *job, uint64_t *reached_edges) {
    yoke_graph *graph = job->graph;
    uint32_t target = NO_VERTEX;
    TRY(job->options.target ? graph_find_vertex(graph, *job->options.target, &target) : YOKE_OK);
    TRY(edge_list_materialise(&graph->input, &graph->team->error));
    bfs_label *labels = NULL;
    TRY(bfs_fetch_labels(graph, true, &labels));
    const uint32_t target_depth = target == NO_VERTEX ? UINT32_MAX : (uint32_t)labels[target].depth;
    const bfs_claimed_result claimed = {.labels = labels,
                                        .sources = job->sources,
                                        .source_count = job->source_count,
                                        .max_depth = (uint32_t)min_u64(depth_limit_of(job), target_depth),
                                        .level_sizes = job->space->level_sizes,
                                        .levels = job->levels,
                                        .reached_edges = reached_edges,
                                        .ranks = graph->team->ranks,
                                        .is_reversed = graph->is_reversed};
    const yoke_status status = verify_bfs(&graph->input, graph->is_symmetric, &claimed, &graph->team->error);
    free(labels);
    return status;
}

/* The devices give only a verdict, so the host explains a fault that they find. */
yoke_status bfs_verify(const bfs_search *job, uint64_t *reached_edges) {
    const yoke_graph *graph = job->graph;
    yoke_error *error = &graph->team->error;
    const bool on_devices = job->options.verify == YOKE_VERIFY_ON_DEVICES && !job->options.target;
    TRY(ranks_require_same(graph->team->ranks, &on_devices, sizeof on_devices, "where to verify", error));
    audit_verdict verdict = AUDIT_NOT_RUN;
    if (on_devices)
        TRY(audit_on_devices(
            job, rules_for(&graph->input, graph->is_symmetric, graph->is_reversed, depth_limit_of(job)),
            &verdict, reached_edges));
    TRY(verdict == AUDIT_PASSED ? YOKE_OK : verify_on_host(job, reached_edges));
    return verdict == AUDIT_FAILED
               ? FAIL(error, YOKE_WRONG_RESULT, "a device found a fault in the search, but the host none")
               : YOKE_OK;
}
