/* Generated graphs. Edge number i depends on the seed and i alone. */
#pragma once

#include "base/hash.h"

#define MAX_VERTICES 0x7fffffffU
#define NO_VERTEX 0xffffffffU

typedef struct edge {
    uint32_t from, to;
} edge;

typedef enum generator_kind {
    GENERATOR_NONE,
    GENERATOR_KRONECKER,
    GENERATOR_UNIFORM,
    GENERATOR_GRID
} generator_kind;

typedef struct generator {
    generator_kind kind;
    int scale;
    uint32_t vertices, columns;
    uint64_t state;
} generator;

enum { KRONECKER_EDGE_FACTOR = 16 };

/* A seeded permutation of the numbers of `scale` bits: each line is a bijection on them. */
YOKE_INLINE uint32_t scramble(uint32_t vertex, int scale, uint64_t key) {
    const uint32_t mask = (uint32_t)(((uint64_t)1 << scale) - 1);
    for (int round = 0; round < 4; round++) {
        vertex = (vertex + (uint32_t)(key >> (10 * round))) * 0x9e3779b1U & mask;
        vertex ^= vertex >> (scale / 2 + 1);
    }
    return vertex;
}

/* R-MAT (Chakrabarti, Zhan and Faloutsos, SDM 2004), with Graph500's quadrant probabilities:
 * A = 0.57, B = C = 0.19, D = 0.05. */
YOKE_INLINE edge kronecker_edge(const generator *rule, uint64_t index) {
    const uint32_t a = (uint32_t)(0.57 * 0x1p32);
    const uint32_t ab = (uint32_t)(0.76 * 0x1p32);
    const uint32_t abc = (uint32_t)(0.95 * 0x1p32);
    uint32_t from = 0;
    uint32_t to = 0;
    uint64_t draws = 0;
    for (int level = 0; level < rule->scale; level++) {
        draws = level % 2 ? draws >> 32 : random_at(rule->state, 16 * index + (uint64_t)level / 2);
        const uint32_t draw = (uint32_t)draws;
        from = from << 1 | (draw >= ab);
        to = to << 1 | ((draw >= a) ^ (draw >= ab) ^ (draw >= abc));
    }
    const edge result = {scramble(from, rule->scale, rule->state), scramble(to, rule->scale, rule->state)};
    return result;
}

YOKE_INLINE edge uniform_edge(const generator *rule, uint64_t index) {
    const edge result = {(uint32_t)(random_at(rule->state, 2 * index) % rule->vertices),
                         (uint32_t)(random_at(rule->state, 2 * index + 1) % rule->vertices)};
    return result;
}

/* All the edges downwards, then all those to the right. */
YOKE_INLINE edge grid_edge(const generator *rule, uint64_t index) {
    const uint32_t downwards = rule->vertices - rule->columns;
    const uint32_t number = (uint32_t)(index < downwards ? index : index - downwards);
    const uint32_t from = index < downwards ? number : number + number / (rule->columns - 1);
    const edge result = {from, from + (index < downwards ? rule->columns : 1)};
    return result;
}

YOKE_INLINE edge generated_edge(const generator *rule, uint64_t index) {
    if (rule->kind == GENERATOR_KRONECKER)
        return kronecker_edge(rule, index);
    return rule->kind == GENERATOR_UNIFORM ? uniform_edge(rule, index) : grid_edge(rule, index);
}
