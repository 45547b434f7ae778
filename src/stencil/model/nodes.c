#include "stencil/model/nodes.h"

#include "base/hash.h"

#define power_of_two(a) (fabs(a) < 2000 ? ldexp(1, (int)(a)) : NAN)
#define exponent_of logb

DEFINE_OPERATOR_SWITCH(double)

enum { KEY_WORDS = 5 };

static void key_of(const model_instruction *does, uint64_t key[KEY_WORDS]) {
    key[0] = (uint64_t)does->op << 33 | (uint64_t)does->is_new << 32 | (uint32_t)does->index;
    key[1] = does->op == OP_CONSTANT ? bits_of_f64(does->value) : 0;
    key[2] = key[3] = key[4] = 0;
    for (int i = 0; i < 3; i++)
        key[2] = key[2] << 20 | (uint64_t)(does->operands[i] + 1);
    memcpy(&key[3], does->shift, sizeof does->shift);
    memcpy(&key[4], does->margins, sizeof does->margins);
}

static int find_or_add(node_graph *graph, const node *wanted) {
    uint64_t key[KEY_WORDS];
    uint64_t other[KEY_WORDS];
    key_of(&wanted->does, key);
    uint64_t hash = 0;
    for (int i = 0; i < KEY_WORDS; i++)
        hash = random_at(hash, key[i]);
    for (;; hash++) {
        int *bucket = &graph->buckets[hash % COUNT_OF(graph->buckets)];
        graph->is_full |= !*bucket && graph->count == MOST_NODES;
        if (graph->is_full)
            return 0;
        if (!*bucket) {
            graph->nodes[graph->count++] = *wanted;
            *bucket = graph->count;
        }
        key_of(&graph->nodes[*bucket - 1].does, other);
        if (memcmp(key, other, sizeof key) == 0)
            return *bucket - 1;
    }
}

int node_leaf(node_graph *graph, node leaf) {
    leaf.does.operands[0] = leaf.does.operands[1] = leaf.does.operands[2] = NO_NODE;
    return find_or_add(graph, &leaf);
}

int node_constant(node_graph *graph, double value) {
    return node_leaf(graph, (node){{value, OP_CONSTANT}, IS_CONSTANT});
}

int node_number(node_graph *graph, int identity, double value) {
    return node_leaf(graph, (node){{value, OP_NUMBER, identity}, IS_NUMBER});
}

int node_apply(node_graph *graph, model_op op, int a, int b, int c) {
    node made = {{.op = op, .operands = {a, b, c}}};
    double values[3] = {0};
    for (int i = 0; i < 3 && made.does.operands[i] != NO_NODE; i++) {
        const node *operand = &graph->nodes[made.does.operands[i]];
        values[i] = operand->does.value;
        made.varies = operand->varies > made.varies ? operand->varies : made.varies;
        made.stage = operand->stage > made.stage ? operand->stage : made.stage;
        for (int side = 0; side < AXES * ENDS; side++) {
            uint8_t *holds = &made.holds[side / ENDS][side % ENDS];
            *holds = (uint8_t)max_u64(*holds, operand->holds[side / ENDS][side % ENDS]);
        }
    }
    if (made.varies <= IS_NUMBER)
        made.does.value = operate(op, values[0], values[1], values[2]);
    return find_or_add(graph, &made);
}
