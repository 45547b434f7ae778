/* A model's expressions while they are lowered: a graph in which equal ones are one node, and in which what
 * is the same for all cells and steps is computed at once, in f64.
 *
 * The graph's shape never depends on the values of the user's numbers, so changing one compiles nothing. */
#pragma once

#include "stencil/model/form.h"

enum { MOST_NODES = 1 << 15, NO_NODE = -1 };

/* What a value depends on, from least to most. */
typedef enum variation { IS_CONSTANT, IS_NUMBER, IS_TIMED, IS_PER_CELL } variation;

typedef struct node {
    model_instruction does; /* its operands are nodes, and `value` is known up to IS_NUMBER */
    variation varies;
    int stage;                 /* the earliest that can compute it */
    uint8_t holds[AXES][ENDS]; /* how far its reads go across fixed sides */
} node;

typedef struct node_graph {
    yoke_dtype dtype;
    int count;
    bool is_full; /* then the functions return node 0, whatever they are asked */
    node nodes[MOST_NODES];
    int buckets[2 * MOST_NODES]; /* a node's number plus 1 */
} node_graph;

int node_leaf(node_graph *graph, node leaf);
int node_constant(node_graph *graph, double value);
/* `identity` tells it from the user's other numbers. */
int node_number(node_graph *graph, int identity, double value);
/* Operands that the operator lacks are NO_NODE. */
int node_apply(node_graph *graph, model_op op, int a, int b, int c);

static inline int node_unary(node_graph *graph, model_op op, int a) {
    return node_apply(graph, op, a, NO_NODE, NO_NODE);
}

static inline int node_binary(node_graph *graph, model_op op, int a, int b) {
    return node_apply(graph, op, a, b, NO_NODE);
}

/* The elementary functions, from operators alone. */
int node_exp(node_graph *graph, int x);
int node_log(node_graph *graph, int x);
int node_sin(node_graph *graph, int x, bool is_cosine);
int node_tanh(node_graph *graph, int x);
int node_power(node_graph *graph, int x, int y);
int node_whole_power(node_graph *graph, int x, int exponent);

/* One operator, in f64. */
double operate(model_op op, double a, double b, double c);

/* Writes the form's code and stages. `roots` has the node of each field's new value, or NO_NODE. */
yoke_status nodes_to_code(const node_graph *graph, const int roots[MODEL_FIELDS], model_form *form,
                          yoke_error *error);
