/* From the graph of nodes to each stage's straight-line code. */
#include "base/grow.h"
#include "stencil/model/lower.h"
#include "stencil/model/nodes.h"

enum { MOST_NUMBERS = 2000, MOST_INSTRUCTIONS = 1 << 17, NEEDED = -2 };

typedef struct emitter {
    const node_graph *graph;
    const int *roots;
    model_form *form;
    size_t room;
    int places[MOST_NODES];  /* each node's instruction in the stage at hand, or NO_NODE */
    int indices[MOST_NODES]; /* among the numbers or the timed values, plus 1 */
    int last_uses[MOST_NODES + MODEL_FIELDS];
    yoke_error *error;
} emitter;

static yoke_status emit(emitter *job, model_stage *stage, model_instruction made) {
    model_form *form = job->form;
    if (form->length == MOST_INSTRUCTIONS || form->length - stage->first == (int)COUNT_OF(job->last_uses))
        return FAIL(job->error, YOKE_BAD_INPUT, "the model has too many operations");
    if (!GROW(form->code, job->room, (size_t)form->length + 1))
        return FAIL_HOST_MEMORY(job->error, job->room * sizeof made);
    form->code[form->length++] = made;
    stage->end = form->length;
    return YOKE_OK;
}

/* A new value of the same cell and stage is not read back, but taken from where it was computed. */
static int resolved(const emitter *job, int index, int stage) {
    for (;;) {
        const node *read = &job->graph->nodes[index];
        if (!read->does.is_new || read->stage != stage ||
            job->graph->nodes[job->roots[read->does.index]].stage != stage)
            return index;
        index = job->roots[read->does.index];
    }
}

/* Nodes that vary less than the code itself are its leaves. */
static model_instruction as_instruction(emitter *job, int index, variation computed) {
    const node *part = &job->graph->nodes[index];
    if (part->varies >= computed)
        return part->does;
    static const model_op leaves[] = {OP_CONSTANT, OP_NUMBER, OP_TIMED};
    model_form *form = job->form;
    if (!job->indices[index] && computed == IS_PER_CELL && part->varies != IS_CONSTANT)
        job->indices[index] = part->varies == IS_TIMED ? ++form->timed_count : ++form->number_count;
    const double value = part->does.value;
    return (model_instruction){computed == IS_PER_CELL && form->dtype == YOKE_F32 ? (float)value : value,
                               leaves[part->varies],
                               job->indices[index] - 1,
                               {NO_NODE, NO_NODE, NO_NODE}};
}

/* Emits the nodes that are NEEDED, and all that they need. */
static yoke_status emit_needed(emitter *job, model_stage *stage, int number, variation computed) {
    const node_graph *graph = job->graph;
    for (int i = graph->count - 1; i >= 0; i--)
        for (int k = 0; k < 3 && job->places[i] == NEEDED && graph->nodes[i].varies >= computed; k++)
            if (graph->nodes[i].does.operands[k] != NO_NODE)
                job->places[resolved(job, graph->nodes[i].does.operands[k], number)] = NEEDED;
    for (int i = 0; i < graph->count; i++) {
        if (job->places[i] != NEEDED)
            continue;
        model_instruction made = as_instruction(job, i, computed);
        for (int k = 0; k < 3 && made.operands[k] != NO_NODE; k++)
            made.operands[k] = job->places[resolved(job, made.operands[k], number)];
        job->places[i] = stage->end - stage->first;
        TRY(emit(job, stage, made));
    }
    return YOKE_OK;
}

static void begin_stage(emitter *job, model_stage *stage) {
    *stage = (model_stage){job->form->length, job->form->length};
    for (int i = 0; i < job->graph->count; i++)
        job->places[i] = NO_NODE;
}

static yoke_status emit_store(emitter *job, model_stage *stage, int index, int root) {
    return emit(job, stage, (model_instruction){0, OP_STORE, index, {job->places[root], NO_NODE, NO_NODE}});
}

/* A result never shares a slot with its own operands. */
static yoke_status assign_slots(emitter *job, const model_stage *stage) {
    model_instruction *code = job->form->code + stage->first;
    const int length = stage->end - stage->first;
    for (int i = 0; i < length; i++)
        for (int k = 0; k < 3 && code[i].operands[k] != NO_NODE; k++)
            job->last_uses[code[i].operands[k]] = i;
    bool is_taken[MOST_SLOTS] = {0};
    for (int i = 0; i < length; i++) {
        const bool *free_slot = memchr(is_taken, false, sizeof is_taken);
        if (!free_slot)
            return FAIL(job->error, YOKE_BAD_INPUT, "a model keeps at most %d values of a cell at once",
                        MOST_SLOTS);
        code[i].slot = (int16_t)(free_slot - is_taken);
        is_taken[code[i].slot] = code[i].op != OP_STORE;
        job->form->slot_count = (int)max_u64((uint64_t)job->form->slot_count, (uint64_t)code[i].slot + 1);
        for (int k = 0; k < 3 && code[i].operands[k] != NO_NODE; k++) {
            code[i].operand_slots[k] = code[code[i].operands[k]].slot;
            is_taken[code[i].operand_slots[k]] &= job->last_uses[code[i].operands[k]] != i;
        }
    }
    return YOKE_OK;
}

static void measure_reach(model_form *form, model_stage *stage) {
    int low = 0;
    int high = 0;
    for (const model_instruction *read = form->code + stage->first; read < form->code + stage->end; read++) {
        if (read->op != OP_READ || read->shift[AXIS_Z] == 0)
            continue;
        const yoke_side_rule *sides = form->rules[read->index].sides[AXIS_Z];
        low = read->shift[AXIS_Z] < low ? read->shift[AXIS_Z] : low;
        high = read->shift[AXIS_Z] > high ? read->shift[AXIS_Z] : high;
        widen_by_folding(sides, read->shift[AXIS_Z], &low, &high);
        form->frame.wraps |= sides[LOW_END].boundary == YOKE_WRAP;
    }
    form->before += stage->before = -low;
    form->after += stage->after = high;
}

static yoke_status emit_stage(emitter *job, int number) {
    model_form *form = job->form;
    model_stage *stage = &form->stages[number];
    begin_stage(job, stage);
    uint64_t stored = 0;
    for (int field = 0; field < form->field_count; field++)
        if (job->roots[field] != NO_NODE && job->graph->nodes[job->roots[field]].stage == number) {
            job->places[resolved(job, job->roots[field], number)] = NEEDED;
            stored |= (uint64_t)1 << field;
        }
    if (!stored)
        return YOKE_OK;
    form->stage_count++;
    form->updated |= stored;
    TRY(emit_needed(job, stage, number, IS_PER_CELL));
    for (int field = 0; field < form->field_count; field++)
        if (has_bit(stored, field))
            TRY(emit_store(job, stage, field, resolved(job, job->roots[field], number)));
    measure_reach(form, stage);
    return assign_slots(job, stage);
}

static yoke_status emit_all(emitter *job) {
    model_form *form = job->form;
    for (int number = 0; number == form->stage_count && number < MODEL_FIELDS; number++)
        TRY(emit_stage(job, number));
    if (form->number_count > MOST_NUMBERS)
        return FAIL(job->error, YOKE_BAD_INPUT, "a model has at most %d numbers", MOST_NUMBERS);
    begin_stage(job, &form->timed);
    for (int i = 0; i < job->graph->count; i++)
        if (job->graph->nodes[i].varies == IS_TIMED && job->indices[i])
            job->places[i] = NEEDED;
    TRY(emit_needed(job, &form->timed, 0, IS_TIMED));
    for (int i = 0; i < job->graph->count; i++)
        if (job->graph->nodes[i].varies == IS_TIMED && job->indices[i])
            TRY(emit_store(job, &form->timed, job->indices[i] - 1, i));
    return YOKE_OK;
}

yoke_status nodes_to_code(const node_graph *graph, const int roots[MODEL_FIELDS], model_form *form,
                          yoke_error *error) {
    emitter *job = calloc(1, sizeof *job);
    if (!job)
        return FAIL_HOST_MEMORY(error, sizeof *job);
    job->graph = graph;
    job->roots = roots;
    job->form = form;
    job->error = error;
    const yoke_status status = emit_all(job);
    free(job);
    return status;
}

void form_release(model_form *form) {
    free(form->code);
    form->code = NULL;
}

void form_compute_timed(const model_form *form, uint64_t t, double *scratch, double *values) {
    for (int i = 0; i < form->timed.end - form->timed.first; i++) {
        const model_instruction *does = &form->code[form->timed.first + i];
        double operands[3] = {0};
        for (int k = 0; k < 3 && does->operands[k] != NO_NODE; k++)
            operands[k] = scratch[does->operands[k]];
        if (does->op == OP_STORE)
            values[does->index] = operands[0];
        scratch[i] = does->op == OP_TIME      ? (double)t
                     : does->op < OP_CONSTANT ? operate(does->op, operands[0], operands[1], operands[2])
                                              : does->value;
    }
}
