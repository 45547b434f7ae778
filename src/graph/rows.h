/* How a partition stores its vertices' arcs, and the sort key that builds that layout. */
#pragma once

#include "io/graph/generator.h"

#define ONLY_NEIGHBOUR 0x80000000U

/* Partitions and build pieces begin on a bitmap word. */
enum { WORD_BITS = 32 };

/* Compressed rows. Rows are numbered within the partition; the vertices in them are global. A row runs
 * from its highest-degree neighbour down, because that one is likeliest to be visited first. */
typedef struct adjacency {
    uint64_t *offsets;
    uint32_t *neighbours;
} adjacency;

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

/* A row's entry in `first`: its first neighbour, flagged if there is no other. */
YOKE_INLINE uint32_t first_neighbour(adjacency rows, uint64_t row) {
    const uint64_t length = row_length(rows, row);
    return length == 0 ? NO_VERTEX : rows.neighbours[rows.offsets[row]] | (length == 1 ? ONLY_NEIGHBOUR : 0);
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
