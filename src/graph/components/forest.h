/* Components by union-find. A vertex's parent is always a lesser vertex, so a tree's root is its least.
 *
 * A few arcs of each row are enough to join most of the largest component. Its rows can then be skipped,
 * since the arcs between it and the rest are in the others' rows too. The method is Sutton, Ben-Nun and
 * Barak's "Optimizing Parallel Graph Connectivity Computation via Subgraph Sampling" (Afforest), IPDPS 2018.
 */
#pragma once

#include "graph/rows.h"

enum {
    FIRST_ARCS = 4,     /* a vertex starts under the least of so many neighbours */
    ROOT_SAMPLES = 1024 /* vertices drawn to find the largest tree */
};

typedef struct forest_arguments {
    graph_part graph;
    uint32_t *parents; /* of every vertex of the whole graph */
    uint32_t *firsts;  /* scratch: each row's first neighbour */
    uint32_t *giant;   /* scratch: the root of the largest tree */
} forest_arguments;

/* Joins the ends of the partition's arcs. */
DECLARE_OPERATION(grow_forest, forest_arguments);
/* Makes every vertex's parent its root. */
DECLARE_OPERATION(flatten_forest, forest_arguments);

typedef struct forest_tally {
    uint64_t checksum, components, largest;
    uint64_t is_unsound; /* a vertex had a greater one for its root */
} forest_tally;

/* A forest over the whole graph, into which others are merged. */
typedef struct merger_arguments {
    uint32_t vertices;
    uint32_t *parents;
    uint32_t *spare;     /* an entry for each vertex */
    forest_tally *tally; /* raised */
} merger_arguments;

/* Joins each vertex to its root in `spare`, which is another forest, flattened. */
DECLARE_OPERATION(merge_forest, merger_arguments);
/* Counts the trees of a flattened forest, and their sizes in `spare`, which starts as zeros. */
DECLARE_OPERATION(tally_forest, merger_arguments);

/* Other threads may be changing it. Any value that it has had is an ancestor, so a stale one does no harm. */
YOKE_INLINE uint32_t forest_parent(const uint32_t *parents, uint32_t vertex) {
#ifdef __CUDA_ARCH__
    return parents[vertex];
#else
    return __atomic_load_n(&parents[vertex], __ATOMIC_RELAXED);
#endif
}

YOKE_INLINE void forest_set_parent(uint32_t *parents, uint32_t vertex, uint32_t parent) {
#ifdef __CUDA_ARCH__
    parents[vertex] = parent;
#else
    __atomic_store_n(&parents[vertex], parent, __ATOMIC_RELAXED);
#endif
}

/* Puts `root` under `lesser`, if it is still a root. Returns its parent from before. */
YOKE_INLINE uint32_t forest_hook(uint32_t *parents, uint32_t root, uint32_t lesser) {
#ifdef __CUDA_ARCH__
    return atomicCAS(&parents[root], root, lesser);
#else
    return __sync_val_compare_and_swap(&parents[root], root, lesser);
#endif
}

/* Shortens the path as it goes. */
YOKE_INLINE uint32_t forest_find(uint32_t *parents, uint32_t vertex) {
    uint32_t parent = forest_parent(parents, vertex);
    for (uint32_t above = 0; (above = forest_parent(parents, parent)) != parent; parent = above) {
        forest_set_parent(parents, vertex, above);
        vertex = parent;
    }
    return parent;
}

YOKE_INLINE void forest_join(uint32_t *parents, uint32_t one, uint32_t other) {
    one = forest_find(parents, one);
    other = forest_find(parents, other);
    while (one != other) {
        const uint32_t greater = one > other ? one : other;
        other = one > other ? other : one;
        const uint32_t before = forest_hook(parents, greater, other);
        one = before == greater ? other : forest_find(parents, before);
    }
}

/* A greater root could lead out of the array, so it is noted and then forgotten. */
YOKE_INLINE uint32_t forest_sound_root(uint32_t *roots, uint32_t vertex, forest_tally *tally) {
    if (roots[vertex] > vertex) {
        roots[vertex] = vertex;
#ifdef __CUDA_ARCH__
        tally->is_unsound = 1;
#else
        __atomic_store_n(&tally->is_unsound, 1, __ATOMIC_RELAXED);
#endif
    }
    return roots[vertex];
}

YOKE_INLINE void forest_merge(const merger_arguments *work, uint32_t vertex) {
    const uint32_t root = forest_sound_root(work->spare, vertex, work->tally);
    if (root < vertex)
        forest_join(work->parents, vertex, root);
}

/* Gives a vertex its first parent, and notes its row's first neighbour, which has the highest degree. */
YOKE_INLINE void forest_plant(const forest_arguments *work, uint32_t vertex) {
    const graph_part *graph = &work->graph;
    const uint32_t row = vertex - graph->begin;
    uint32_t least = vertex;
    if (row < graph->rows) {
        const adjacency rows = row_length(graph->out, row) ? graph->out : graph->in;
        const uint64_t length = row_length(rows, row);
        for (uint64_t i = 0; i < FIRST_ARCS; i++) {
            const uint32_t neighbour = i < length ? rows.neighbours[rows.offsets[row] + i] : vertex;
            least = neighbour < least ? neighbour : least;
            if (i == 0)
                work->firsts[row] = neighbour;
        }
    }
    work->parents[vertex] = least;
}

/* Draws by arc, since in many graphs most vertices are isolated. */
YOKE_INLINE uint32_t forest_sample(const forest_arguments *work, uint32_t draw) {
    const adjacency rows = work->graph.out;
    return rows.arcs ? rows.neighbours[random_at(0, draw) % rows.arcs] : 0;
}

/* Partitions grow different forests, in which both ends of an arc might be skipped. */
YOKE_INLINE bool forest_may_skip(const graph_part *graph) {
    return graph->partitions == 1;
}

/* An arc out of a skipped row is met from its other end. */
YOKE_INLINE bool forest_needs_incoming(const graph_part *graph) {
    return forest_may_skip(graph) && graph->in.offsets != graph->out.offsets;
}
