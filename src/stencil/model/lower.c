#include "stencil/model/lower.h"

#include "stencil/model/nodes.h"

#include <stdlib.h>

enum { LARGEST_WHOLE_POWER = 64 };

typedef struct lowering {
    node_graph graph;
    const yoke_model *model;
    const yoke_array_spec *spec;
    model_form *form;
    const uint64_t *start_time; /* NULL unless a `start` is being lowered */
    int roots[MODEL_FIELDS];
    yoke_error *error;
    int nodes[]; /* each term's, plus 1 */
} lowering;

/* The frame's axis for the array's, counted from its last: the first is always z. */
static int frame_axis(const lowering *job, int from_last) {
    return from_last == job->spec->rank - 1 ? AXIS_Z : AXIS_X - from_last;
}

static int node_of(const lowering *job, int term_index) {
    return term_index == NONE ? NO_NODE : job->nodes[term_index] - 1;
}

static int read_field(lowering *job, int field, bool is_new, const int shift[AXES]) {
    node read = {{.op = OP_READ, .index = field, .is_new = is_new}, IS_PER_CELL};
    for (int axis = 0; axis < AXES; axis++) {
        read.does.shift[axis] = (int8_t)shift[axis];
        const int end = shift[axis] > 0;
        if (job->form->rules[field].sides[axis][end].boundary == YOKE_FIXED)
            read.holds[axis][end] = (uint8_t)abs(shift[axis]);
    }
    if (is_new)
        read.stage = job->graph.nodes[job->roots[field]].stage + (shift[0] || shift[1] || shift[2]);
    return node_leaf(&job->graph, read);
}

/* Neighbours at one distance are added first, along x, y and z, and then weighted from the centre outwards.
 */
static int lower_laplace(lowering *job, const term *read, int order) {
    static const double weights[][MAX_RADIUS + 1] = {{-2, 1},
                                                     {-5.0 / 2, 4.0 / 3, -1.0 / 12},
                                                     {-49.0 / 18, 3.0 / 2, -3.0 / 20, 1.0 / 90},
                                                     {-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560}};
    node_graph *graph = &job->graph;
    const int field = job->model->symbols[read->index].field;
    const int centre = read_field(job, field, read->is_new, (const int[AXES]){0});
    const int centre_weight = node_constant(graph, weights[order / 2 - 1][0] * job->spec->rank);
    int sum = node_binary(graph, OP_MULTIPLY, centre_weight, centre);
    for (int distance = 1; distance <= order / 2; distance++) {
        int ring = NO_NODE;
        for (int side = 0; side < ENDS * job->spec->rank; side++) {
            int shift[AXES] = {0};
            shift[frame_axis(job, side / ENDS)] = side % ENDS ? distance : -distance;
            const int neighbour = read_field(job, field, read->is_new, shift);
            ring = ring == NO_NODE ? neighbour : node_binary(graph, OP_ADD, ring, neighbour);
        }
        sum = order == 2 ? node_apply(graph, OP_MULTIPLY_ADD, centre_weight, centre, ring)
                         : node_apply(graph, OP_MULTIPLY_ADD,
                                      node_constant(graph, weights[order / 2 - 1][distance]), ring, sum);
    }
    return sum;
}

/* A number that is written out, with or without a minus sign; NaN for any other term. */
/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_NESTING bounds it */
static double written_number(const lowering *job, int term_index) {
    const term *part = &job->model->terms[term_index];
    if (part->kind == TERM_OPERATOR && part->index == OP_NEGATE)
        return -written_number(job, part->parts[0]);
    return part->kind == TERM_NUMBER ? part->number : NAN;
}

static bool is_written_product(const lowering *job, int term_index) {
    const term *part = &job->model->terms[term_index];
    return part->kind == TERM_OPERATOR && part->index == OP_MULTIPLY &&
           job->graph.nodes[node_of(job, term_index)].varies == IS_PER_CELL;
}

/* The one rule for fusing: a sum or a difference takes in the product that is written as its right side, or
 * else the one on its left. */
static int lower_sum(lowering *job, const term *sum) {
    node_graph *graph = &job->graph;
    const bool is_right = is_written_product(job, sum->parts[1]);
    if (!is_right && !is_written_product(job, sum->parts[0]))
        return node_binary(graph, (model_op)sum->index, node_of(job, sum->parts[0]),
                           node_of(job, sum->parts[1]));
    const term *product = &job->model->terms[sum->parts[is_right]];
    int operands[] = {node_of(job, product->parts[0]), node_of(job, product->parts[1]),
                      node_of(job, sum->parts[!is_right])};
    int *negated = &operands[is_right ? graph->nodes[operands[0]].varies == IS_PER_CELL : 2];
    if (sum->index == OP_SUBTRACT)
        *negated = node_unary(graph, OP_NEGATE, *negated);
    return node_apply(graph, OP_MULTIPLY_ADD, operands[0], operands[1], operands[2]);
}

static int lower_operator(lowering *job, const term *part) {
    node_graph *graph = &job->graph;
    const int a = node_of(job, part->parts[0]);
    const int b = node_of(job, part->parts[1]);
    if (part->index == OP_ADD || part->index == OP_SUBTRACT)
        return lower_sum(job, part);
    /* Dividing by 2, 4 or 8 and multiplying by its inverse give the same bits, and the latter is far faster.
     */
    int exponent = 0;
    if (part->index == OP_DIVIDE && frexp(written_number(job, part->parts[1]), &exponent) == 0.5 &&
        abs(exponent) < 100)
        return node_binary(graph, OP_MULTIPLY, a, node_binary(graph, OP_DIVIDE, node_constant(graph, 1), b));
    return node_apply(graph, (model_op)part->index, a, b, node_of(job, part->parts[2]));
}

static int lower_power(lowering *job, const term *part) {
    const int base = node_of(job, part->parts[0]);
    const double exponent = written_number(job, part->parts[1]);
    if (fabs(exponent) <= LARGEST_WHOLE_POWER && exponent == floor(exponent))
        return node_whole_power(&job->graph, base, (int)exponent);
    return exponent == 0.5 ? node_unary(&job->graph, OP_SQRT, base)
                           : node_power(&job->graph, base, node_of(job, part->parts[1]));
}

static int lower_term(lowering *job, const term *part) {
    node_graph *graph = &job->graph;
    const int a = node_of(job, part->parts[0]);
    switch (part->kind) {
    case TERM_OPERATOR:
        return lower_operator(job, part);
    case TERM_POWER:
        return lower_power(job, part);
    case TERM_NOT:
        return node_binary(graph, OP_EQUAL, a, node_constant(graph, 0));
    case TERM_EXP:
        return node_exp(graph, a);
    case TERM_LOG:
        return node_log(graph, a);
    case TERM_SIN:
    case TERM_COS:
        return node_sin(graph, a, part->kind == TERM_COS);
    case TERM_TANH:
        return node_tanh(graph, a);
    case TERM_LAPLACE:
        return lower_laplace(job, &job->model->terms[part->parts[0]], part->index);
    case TERM_RANDOM:
        return node_leaf(graph, (node){{.op = OP_RANDOM, .index = part->index}, IS_PER_CELL});
    case TERM_PI:
        return node_constant(graph, M_PI);
    case TERM_TIME:
        return job->start_time ? node_number(graph, part->at, (double)*job->start_time)
                               : node_leaf(graph, (node){{.op = OP_TIME}, IS_TIMED});
    case TERM_POSITION:
        return node_leaf(graph,
                         (node){{.op = OP_POSITION, .index = frame_axis(job, part->index)}, IS_PER_CELL});
    case TERM_EXTENT:
        return node_number(graph, part->at, (double)job->form->frame.extent[frame_axis(job, part->index)]);
    default:
        return node_number(graph, part->at, part->number);
    }
}

static yoke_status lower_formula(lowering *job, formula line, int *root);

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NAMES bounds it */
static yoke_status lower_name(lowering *job, const term *read, int *made) {
    const symbol *name = &job->model->symbols[read->index];
    if (name->field == NONE && !name->has_number)
        return lower_formula(job, name->value, made);
    if (read->offset_count > 0 && read->offset_count != job->spec->rank)
        return MISTAKE(job->model, read->at, job->error, "`%s` is %d-D, so it takes %d offset%s, not %d",
                       name->name, job->spec->rank, job->spec->rank, job->spec->rank == 1 ? "" : "s",
                       read->offset_count);
    int shift[AXES] = {0};
    for (int i = 0; i < read->offset_count; i++)
        shift[frame_axis(job, read->offset_count - 1 - i)] = read->offsets[i];
    *made = name->field == NONE ? node_number(&job->graph, name->at, name->number)
                                : read_field(job, name->field, read->is_new, shift);
    return YOKE_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NAMES bounds it */
static yoke_status lower_formula(lowering *job, formula line, int *root) {
    for (int i = line.first; i < line.end && node_of(job, line.end - 1) == NO_NODE; i++) {
        const term *part = &job->model->terms[i];
        if ((part->kind == TERM_POSITION || part->kind == TERM_EXTENT) && part->index >= job->spec->rank)
            return MISTAKE(job->model, part->at, job->error, "the fields are %d-D, so they have no axis %c",
                           job->spec->rank, 'x' + part->index);
        int made = NO_NODE;
        if (part->kind == TERM_NAME)
            TRY(lower_name(job, part, &made));
        else
            made = lower_term(job, part);
        if (job->graph.is_full)
            return MISTAKE(job->model, part->at, job->error, "a model has at most %d operations", MOST_NODES);
        job->nodes[i] = made + 1;
    }
    *root = node_of(job, line.end - 1);
    return YOKE_OK;
}

/* Where a line would read across a fixed side, the cell gets `kept`. */
static int hold(node_graph *graph, int root, int kept) {
    node held = {{.op = OP_HELD}, IS_PER_CELL};
    if (memcmp(held.does.margins, graph->nodes[root].holds, sizeof held.does.margins) == 0)
        return root;
    memcpy(held.does.margins, graph->nodes[root].holds, sizeof held.does.margins);
    return node_apply(graph, OP_SELECT, node_leaf(graph, held), kept, root);
}

/* Hands a node's weight on to its operands, or returns false if it is not linear in those that vary. */
static bool spread_weight(const node_graph *graph, const model_instruction *does, double weight,
                          double weights[], bool is_used[]) {
    const int *operands = does->operands;
    double shares[3] = {1, does->op == OP_SUBTRACT ? -1 : 1, 1};
    int factor = NONE;
    if (does->op == OP_MULTIPLY || does->op == OP_MULTIPLY_ADD || does->op == OP_DIVIDE) {
        factor = does->op == OP_DIVIDE || graph->nodes[operands[0]].varies > IS_NUMBER;
        if (graph->nodes[operands[factor]].varies > IS_NUMBER)
            return false;
        const double number = graph->nodes[operands[factor]].does.value;
        shares[!factor] = does->op == OP_DIVIDE ? 1 / number : number;
    } else if (does->op == OP_NEGATE) {
        shares[0] = -1;
    } else if (does->op != OP_ADD && does->op != OP_SUBTRACT) {
        return false;
    }
    for (int i = 0; i < 3 && operands[i] != NO_NODE; i++)
        if (i != factor) {
            weights[operands[i]] += weight * shares[i];
            is_used[operands[i]] = true;
        }
    return true;
}

/* The place of a tap among the weights, or NONE if it is too far away. */
static int tap_index(const lowering *job, const int8_t shift[AXES]) {
    int index = 0;
    for (int from_last = job->spec->rank - 1; from_last >= 0; from_last--) {
        if (abs(shift[frame_axis(job, from_last)]) > MAX_RADIUS)
            return NONE;
        index = index * MAX_SIDE + MAX_RADIUS + shift[frame_axis(job, from_last)];
    }
    return index;
}

/* Gives the sum of the taps in the order of `stencil`, or `root` if that is not linear. */
static int as_taps(lowering *job, int root, linear_model *linear, double weights[], bool is_used[]) {
    node_graph *graph = &job->graph;
    int reads[MAX_TAPS] = {0}; /* plus 1 */
    int forcing = NO_NODE;
    weights[root] = 1;
    is_used[root] = true;
    for (int i = root; i >= 0; i--) {
        const node *part = &graph->nodes[i];
        const int tap = tap_index(job, part->does.shift);
        const double rounded = graph->dtype == YOKE_F32 ? (float)weights[i] : weights[i];
        if (!is_used[i])
            continue;
        if (part->does.op == OP_READ && part->does.index == 0 && tap != NONE && isfinite(rounded) &&
            (rounded != 0 || tap == tap_index(job, (const int8_t[AXES]){0})))
            reads[tap] = rounded != 0 ? i + 1 : 0;
        else if (part->does.op == OP_READ && tap == tap_index(job, (const int8_t[AXES]){0}) &&
                 part->does.index != 0 && weights[i] == 1 && forcing == NO_NODE)
            forcing = i;
        else if (part->varies != IS_PER_CELL ||
                 !spread_weight(graph, &part->does, weights[i], weights, is_used))
            return root;
    }
    int sum = NO_NODE;
    for (int tap = 0; tap < MAX_TAPS; tap++) {
        if (!reads[tap])
            continue;
        linear->weights[tap] = weights[reads[tap] - 1];
        const int weight = node_number(graph, -1 - tap, linear->weights[tap]);
        sum = node_apply(graph, sum == NO_NODE ? OP_MULTIPLY : OP_MULTIPLY_ADD, weight, reads[tap] - 1, sum);
    }
    linear->is_linear = sum != NO_NODE;
    linear->forcing = forcing == NO_NODE ? NONE : graph->nodes[forcing].does.index;
    return sum == NO_NODE ? root : forcing == NO_NODE ? sum : node_binary(graph, OP_ADD, sum, forcing);
}

static yoke_status lower_updates(lowering *job, linear_model *linear) {
    for (int field = 0; field < job->model->updated_count; field++) {
        int root = NO_NODE;
        TRY(lower_formula(job, model_field(job->model, field)->update, &root));
        if (job->model->updated_count == 1) {
            double *weights = calloc(MOST_NODES, sizeof(double) + sizeof(bool));
            if (!weights)
                return FAIL_HOST_MEMORY(job->error, MOST_NODES * sizeof(double));
            root = as_taps(job, root, linear, weights, (bool *)(weights + MOST_NODES));
            free(weights);
        }
        job->roots[field] = hold(&job->graph, root, read_field(job, field, false, (const int[AXES]){0}));
    }
    return YOKE_OK;
}

static yoke_status lower_start(lowering *job, int field) {
    const symbol *name = model_field(job->model, field);
    const int zero = node_constant(&job->graph, 0);
    int root = name->has_number ? node_number(&job->graph, name->at, name->number) : zero;
    if (!name->has_number && is_written(name->start))
        TRY(lower_formula(job, name->start, &root));
    job->roots[field] = hold(&job->graph, root, zero);
    return YOKE_OK;
}

static yoke_status check_axes(const lowering *job, const written_rules *written) {
    if (written->rules.axes <= job->spec->rank)
        return YOKE_OK;
    return MISTAKE(job->model, written->at, job->error, "the fields are %d-D, so they have no axis %c",
                   job->spec->rank, 'x' + written->rules.axes - 1);
}

static yoke_status lay_out(lowering *job) {
    const yoke_model *model = job->model;
    model_form *form = job->form;
    *form = (model_form){job->spec->dtype, {{1, 1, 1}}, model->field_count};
    job->graph.dtype = form->dtype;
    TRY(check_axes(job, &model->boundary));
    for (int field = 0; field < MODEL_FIELDS; field++)
        job->roots[field] = form->copies[field] = NONE;
    for (int field = 0; field < model->field_count; field++) {
        const symbol *name = model_field(model, field);
        TRY(check_axes(job, &name->boundary));
        const side_rules rules = model_rules_of(model, name);
        for (int side = 0; side < ENDS * job->spec->rank; side++) {
            const int axis = frame_axis(job, side / ENDS);
            yoke_side_rule *rule = &form->rules[field].sides[axis][side % ENDS];
            *rule = rules.sides[side / ENDS][side % ENDS];
            rule->cval = form->dtype == YOKE_F32 ? (float)rule->cval : rule->cval;
            if (!isfinite(rule->cval))
                return FAIL(job->error, YOKE_BAD_INPUT,
                            "a constant at the boundary of `%s` does not fit in f32", name->name);
            form->frame.extent[axis] = (int64_t)job->spec->shape[job->spec->rank - 1 - side / ENDS];
        }
    }
    return YOKE_OK;
}

/* Lowers the `start` of `field`, or a step if that is NONE. */
static yoke_status lower(const yoke_model *model, const yoke_array_spec *spec, int field,
                         const uint64_t *start_time, model_form *form, linear_model *linear,
                         yoke_error *error) {
    form->code = NULL;
    lowering *job = calloc(1, sizeof *job + (size_t)model->term_count * sizeof *job->nodes);
    if (!job)
        return FAIL_HOST_MEMORY(error, sizeof *job);
    job->model = model;
    job->spec = spec;
    job->form = form;
    job->start_time = start_time;
    job->error = error;
    yoke_status status = lay_out(job);
    status = status ? status : field == NONE ? lower_updates(job, linear) : lower_start(job, field);
    if (status == YOKE_OK && job->graph.is_full)
        status = MISTAKE(model, 0, error, "a model has at most %d operations", MOST_NODES);
    status = status ? status : nodes_to_code(&job->graph, job->roots, form, error);
    free(job);
    return status;
}

yoke_status model_lower(const yoke_model *model, const yoke_array_spec *spec, model_form *form,
                        linear_model *linear, yoke_error *error) {
    *linear = (linear_model){.forcing = NONE};
    return lower(model, spec, NONE, NULL, form, linear, error);
}

yoke_status model_lower_start(const yoke_model *model, const yoke_array_spec *spec, int field,
                              uint64_t first_step, model_form *form, yoke_error *error) {
    return lower(model, spec, field, &first_step, form, &(linear_model){0}, error);
}
