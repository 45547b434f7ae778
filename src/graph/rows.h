/* How a partition stores its vertices' arcs, and the operations that build that layout. */
#pragma once

#include "device/operation.h"
#include "io/graph/generator.h"

/* Partitions and build pieces begin on a bitmap word. */
enum { WORD_BITS = 32 };

/* Compressed rows. Rows are numbered within the partition; the vertices in them are global. A row runs
 * from its highest-degree neighbour down, because that one is likeliest to be visited first. */
typedef struct adjacency {
    const uint64_t *offsets;
    const uint32_t *neighbours;
    uint64_t arcs;
} adjacency;

/* A partition's share of a graph. Nothing changes it once it is built. */
typedef struct graph_part {
    uint32_t vertices;    /* in the whole graph */
    uint32_t begin, rows; /* the vertices owned */
    int partitions;
    const uint32_t *cuts; /* partition p owns cuts[p] to cuts[p + 1] */
    adjacency out, in;    /* one and the same if undirected */
} graph_part;

/* A key is (row in the piece, falling degree class of the neighbour, neighbour). */
enum { DEGREE_CLASS_BITS = 7, MAX_PIECE_ROW_BITS = 64 - DEGREE_CLASS_BITS - 31 };

/* Four classes to a doubling. */
YOKE_INLINE uint32_t degree_class(uint64_t degree) {
    uint32_t doublings = 0;
    for (degree = min_u64(degree, UINT32_MAX); degree >= 8; degree /= 2)
        doublings++;
    return 4 * doublings + (uint32_t)degree;
}

YOKE_INLINE uint64_t arc_key(uint64_t row, uint32_t neighbour, uint64_t neighbour_degree, int vertex_bits) {
    const uint32_t falling = (1U << DEGREE_CLASS_BITS) - 1 - degree_class(neighbour_degree);
    return (row << DEGREE_CLASS_BITS | falling) << vertex_bits | neighbour;
}

YOKE_INLINE uint64_t key_row(uint64_t key, int vertex_bits) {
    return key >> (vertex_bits + DEGREE_CLASS_BITS);
}

YOKE_INLINE uint32_t key_neighbour(uint64_t key, int vertex_bits) {
    return (uint32_t)(key & (((uint64_t)1 << vertex_bits) - 1));
}

YOKE_INLINE uint64_t row_length(adjacency rows, uint64_t row) {
    return rows.offsets[row + 1] - rows.offsets[row];
}

YOKE_INLINE bool bit_is_set(const uint32_t *bitmap, uint32_t index) {
    return bitmap[index / WORD_BITS] >> (index % WORD_BITS) & 1;
}

/* The partition p for which cuts[p] <= vertex < cuts[p + 1]. */
YOKE_INLINE int cuts_owner(const uint32_t *cuts, int partitions, uint32_t vertex) {
    int owner = 0;
    for (int left = partitions; left > 1; left -= left / 2)
        owner += cuts[owner + left / 2] <= vertex ? left / 2 : 0;
    return owner;
}

/* For an operation that reads the rows. */
static inline void footprint_add_rows(footprint *used, const graph_part *graph) {
    footprint_add(used, READS, graph->cuts, ((uint64_t)graph->partitions + 1) * sizeof *graph->cuts);
    for (int side = 0; side < 2; side++) {
        const adjacency *rows = side ? &graph->in : &graph->out;
        footprint_add(used, READS, rows->offsets, ((uint64_t)graph->rows + 1) * sizeof *rows->offsets);
        footprint_add(used, READS, rows->neighbours, rows->arcs * sizeof *rows->neighbours);
    }
}

typedef struct generate_arguments {
    generator rule;
    range numbers;
    edge *edges;
} generate_arguments;

/* Counts arcs at both ends. Loops are left out here and in collecting. */
typedef struct count_arguments {
    const edge *edges;
    uint64_t count, vertices;
    uint64_t *out_degrees, *in_degrees;
} count_arguments;

/* Sums each WORD_BITS degrees. */
typedef struct sum_words_arguments {
    const uint64_t *degrees;
    uint64_t *sums;
    uint64_t words;
} sum_words_arguments;

/* Appends an arc_key for each arc whose row is in `piece`. */
typedef struct collect_arguments {
    const edge *edges;
    uint64_t count, vertices;
    range piece;
    bool forwards, backwards;
    const uint64_t *degrees;
    int vertex_bits;
    uint64_t *keys, *key_count;
    uint64_t key_capacity;
} collect_arguments;

/* Sorts the keys, drops repeats, and appends them to `neighbours`; offsets[0] says where. */
typedef struct pack_arguments {
    uint64_t *keys, *spare_keys, *key_count;
    uint64_t count, row_count;
    int vertex_bits;
    void *scratch;
    size_t scratch_bytes;
    uint64_t *offsets;
    uint32_t *neighbours;
    uint64_t neighbour_capacity;
} pack_arguments;

DECLARE_OPERATION(generate, generate_arguments);
DECLARE_OPERATION(count, count_arguments);
DECLARE_OPERATION(sum_words, sum_words_arguments);
DECLARE_OPERATION(collect, collect_arguments);
DECLARE_OPERATION(pack, pack_arguments);
