/* Checks a search without repeating it.
 *
 * Every reached vertex but a source has an arc from its parent, one level up, so no depth is less than
 * the true distance. No arc from an expanded vertex skips a level or ends unreached, so none is more. */
#include "base/host.h"
#include "graph/bfs/search.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The labels are read at random, so the check is as fast as it can keep loads in flight. */
enum { EDGES_AHEAD = 24 };

typedef struct audit {
    const edge_list *graph;
    const bfs_claimed_result *claimed;
    uint64_t *backed; /* a bit for each source, and each vertex whose parent has an arc to it */
    uint64_t *level_sizes;
} audit;

static void back(const audit *self, uint64_t vertex) {
    __atomic_fetch_or(&self->backed[vertex / 64], (uint64_t)1 << vertex % 64, __ATOMIC_RELAXED);
}

static bool arc_holds(const audit *self, uint32_t from, uint32_t to) {
    const bfs_label tail = self->claimed->labels[from];
    const bfs_label head = self->claimed->labels[to];
    if (tail.depth < 0 || (uint32_t)tail.depth >= self->claimed->max_depth)
        return true;
    if (head.parent == from && head.depth == tail.depth + 1)
        back(self, to);
    return head.depth >= 0 && head.depth <= tail.depth + 1;
}

static yoke_status audit_sources(const audit *self, yoke_error *error) {
    for (uint64_t i = 0; i < self->claimed->source_count; i++) {
        const uint64_t source = self->claimed->sources[i];
        const bfs_label label = self->claimed->labels[source];
        if (label.depth != 0 || label.parent != source)
            return FAIL(error, YOKE_WRONG_RESULT, "source %" PRId64 " is not its own parent at depth 0",
                        edge_list_id(self->graph, source));
        back(self, source);
    }
    return YOKE_OK;
}

static yoke_status audit_edges(const audit *self, bool is_symmetric, yoke_error *error) {
    const edge_list *graph = self->graph;
    uint64_t wrong = UINT64_MAX;
    uint64_t reached = 0;
#pragma omp parallel for if (graph->count > 10000) reduction(min : wrong) reduction(+ : reached)
    for (uint64_t i = 0; i < graph->count; i++) {
        const edge ends = graph->edges[i];
        const edge later = graph->edges[min_u64(i + EDGES_AHEAD, graph->count - 1)];
        __builtin_prefetch(&self->claimed->labels[later.from]);
        __builtin_prefetch(&self->claimed->labels[later.to]);
        reached += self->claimed->labels[ends.from].depth >= 0;
        if (!arc_holds(self, ends.from, ends.to) || (is_symmetric && !arc_holds(self, ends.to, ends.from)))
            wrong = min_u64(wrong, i);
    }
    TRY(ranks_combine(self->claimed->ranks, COMBINE_SUM, &reached, 1, error));
    if (self->claimed->reached_edges)
        *self->claimed->reached_edges = reached;
    if (wrong == UINT64_MAX)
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
        if (!(self->backed[v / 64] >> v % 64 & 1) || (uint64_t)label.depth >= claimed->levels)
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

static yoke_status run_audit(audit *self, bool is_symmetric, yoke_error *error) {
    const uint64_t words = divide_up(self->graph->vertices, 64);
    TRY(host_allocate(&self->backed, words, sizeof *self->backed, "verifying the search", error));
    TRY(host_allocate(&self->level_sizes, self->claimed->levels, sizeof(uint64_t), "verifying the search",
                      error));
    memset(self->backed, 0, words * sizeof *self->backed);
    memset(self->level_sizes, 0, self->claimed->levels * sizeof(uint64_t));
    TRY(audit_sources(self, error));
    TRY(audit_edges(self, is_symmetric, error));
    TRY(ranks_combine(self->claimed->ranks, COMBINE_OR, self->backed, words, error));
    return audit_vertices(self, error);
}

yoke_status verify_bfs(const edge_list *graph, bool is_symmetric, const bfs_claimed_result *claimed,
                       yoke_error *error) {
    audit self = {.graph = graph, .claimed = claimed};
    const yoke_status status = run_audit(&self, is_symmetric, error);
    free(self.backed);
    free(self.level_sizes);
    return status;
}
