/* The rules by which a search is checked without repeating it, on the host or on a device. They share no code
 * with the search, and go by the edges as they were given, not by the rows built from them.
 *
 * Every reached vertex but a source has an arc from its parent, one level up, so no depth is less than
 * the true distance. No arc from an expanded vertex skips a level or ends unreached, so none is more. */
#pragma once

#include "graph/bfs/state.h"

typedef struct audit_rules {
    const bfs_label *labels; /* of the whole graph */
    uint32_t vertices, max_depth;
    bool goes_forwards, goes_backwards; /* along an edge */
    uint64_t *backed;                   /* a bit for each vertex whose parent has an arc to it */
} audit_rules;

/* Sums modulo 2^64, so that devices and ranks can add them up in any order. */
typedef struct audit_findings {
    uint64_t faults;
    uint64_t reached_edges;   /* those that start at a reached vertex */
    uint64_t sources, depths; /* checksums: of the vertices at depth 0, and of all reached vertices' depths */
} audit_findings;

typedef struct audit_arguments {
    audit_rules rules;
    const edge *edges;
    uint64_t count;
    audit_findings *findings; /* added to */
} audit_arguments;

DECLARE_OPERATION(audit_edges, audit_arguments);
/* Once all edges have been audited. */
DECLARE_OPERATION(audit_vertices, audit_arguments);

typedef enum audit_verdict { AUDIT_NOT_RUN, AUDIT_PASSED, AUDIT_FAILED } audit_verdict;

struct bfs_search;

/* It finds the labels and `backed` itself, and is not run if a device lacks the room. It fails through the
 * team's error. */
EXTERN_C yoke_status audit_on_devices(const struct bfs_search *search, audit_rules rules,
                                      audit_verdict *verdict, uint64_t *reached_edges);
/* On the host. Returns the position of the first edge that does not hold, or `count`. */
EXTERN_C uint64_t audit_edge_list(const audit_rules *rules, const edge *edges, uint64_t count, int threads,
                                  uint64_t *reached_edges);

YOKE_INLINE void audit_back(const audit_rules *rules, uint64_t vertex) {
#ifdef __CUDA_ARCH__
    atomicOr((unsigned long long *)&rules->backed[vertex / 64], 1ULL << vertex % 64);
#else
    __atomic_fetch_or(&rules->backed[vertex / 64], (uint64_t)1 << vertex % 64, __ATOMIC_RELAXED);
#endif
}

YOKE_INLINE bool audit_is_backed(const audit_rules *rules, uint64_t vertex) {
    return rules->backed[vertex / 64] >> vertex % 64 & 1;
}

YOKE_INLINE bool audit_arc(const audit_rules *rules, uint32_t from, uint32_t to) {
    const bfs_label tail = rules->labels[from];
    const bfs_label head = rules->labels[to];
    if (tail.depth < 0 || (uint32_t)tail.depth >= rules->max_depth)
        return true;
    if (head.parent == from && head.depth == tail.depth + 1)
        audit_back(rules, to);
    return head.depth >= 0 && head.depth <= tail.depth + 1;
}

/* Returns whether it holds. */
YOKE_INLINE bool audit_edge(const audit_rules *rules, edge ends, uint64_t *reached_edges) {
    *reached_edges += rules->labels[rules->goes_forwards ? ends.from : ends.to].depth >= 0;
    return (!rules->goes_forwards || audit_arc(rules, ends.from, ends.to)) &&
           (!rules->goes_backwards || audit_arc(rules, ends.to, ends.from));
}

YOKE_INLINE void audit_vertex(const audit_rules *rules, uint32_t vertex, audit_findings *findings) {
    const bfs_label label = rules->labels[vertex];
    if (label.depth == -1 && label.parent == NO_VERTEX)
        return;
    findings->faults += label.depth == 0 ? label.parent != vertex : !audit_is_backed(rules, vertex);
    findings->sources += label.depth == 0 ? checksum_term(vertex, 0) : 0;
    findings->depths += checksum_term((uint32_t)label.depth, 0);
}
