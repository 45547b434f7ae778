/* The tasks on a model: giving its fields their first values, and stepping them. */
#include "base/abi.h"
#include "base/snapshot_names.h"
#include "stencil/linear.h"
#include "stencil/model/lower.h"
#include "stencil/model/reference.h"
#include "stencil/stepping.h"

#include <stdlib.h>

static yoke_status check_fields(const yoke_model *model, yoke_array *const *fields) {
    yoke_team *team = fields[0]->team;
    TRY(array_require_field(fields[0]));
    for (int field = 1; field < model->field_count; field++) {
        bool is_own = fields[field] && arrays_are_alike(fields[field], fields[0]);
        for (int other = 0; other < field; other++)
            is_own &= fields[other] != fields[field];
        if (!is_own)
            return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                        "`%s` needs an array of its own, with the team, shape and type of `%s`",
                        model_field(model, field)->name, model_field(model, 0)->name);
    }
    return ranks_require_same_text(team->ranks, model->text, "the model", &team->error);
}

/* ---- The first values ---- */

typedef struct starting {
    model_method method;
    pass_method calls;
    yoke_array *const *fields;
    pool pools[MAX_PARTITIONS];
} starting;

/* The one stage writes its field in place, since it cannot read it. */
static yoke_status start_partition(partition *part, void *context) {
    starting *job = context;
    const model_form *form = &job->method.form;
    const int p = part->index;
    const range rows = array_rows(job->fields[0], p);
    if (range_length(rows) == 0)
        return YOKE_OK;
    pass work = {.origin = (int64_t)rows.begin, .planes = rows, .steps = 1};
    for (const model_instruction *does = form->code; does < form->code + form->length; does++) {
        if (does->op == OP_READ)
            work.sources[does->index] = job->fields[does->index]->slabs[p].cells;
        if (does->op == OP_STORE)
            work.targets[does->index] = job->fields[does->index]->slabs[p].cells;
    }
    TRY(job->calls.set_up(&job->method, &part->device, &job->pools[p]));
    TRY(job->calls.prepare(&job->method, &part->device, 1 << 1));
    TRY(job->calls.submit(&job->method, &part->device, QUEUE_MAIN, &work));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status start_field(starting *job, const yoke_model *model, int field,
                               const yoke_start_options *options) {
    yoke_array *array = job->fields[field];
    model_form *form = &job->method.form;
    TRY(model_lower_start(model, &array->spec, field, options->first_step, form, &array->team->error));
    form->seed = options->seed;
    TRY(model_method_open(&job->method, 1, &job->calls));
    const halo_reach reach = job->calls.reach;
    uint64_t read = 0;
    for (const model_instruction *does = form->code; does < form->code + form->length; does++)
        read |= does->op == OP_READ ? (uint64_t)1 << does->index : 0;
    for (int other = 0; other < model->field_count && reach.before + reach.after > 0; other++)
        if (has_bit(read, other)) {
            TRY(array_reserve_halo(job->fields[other], max_u64(reach.before, reach.after)));
            TRY(halos_fill(job->fields[other], reach));
        }
    return team_run(array->team, start_partition, job);
}

static yoke_status start(const yoke_model *model, yoke_array *const *fields,
                         const yoke_start_options *options) {
    yoke_team *team = fields[0]->team;
    TRY(check_fields(model, fields));
    TRY(ranks_require_same(team->ranks, options, sizeof *options, "the seed or the first step",
                           &team->error));
    for (const int *field = model->start_order; field < model->start_order + model->field_count; field++) {
        if (model_field(model, *field)->has_array)
            continue;
        starting *job = calloc(1, sizeof *job);
        if (!job)
            return FAIL_HOST_MEMORY(&team->error, sizeof *job);
        job->fields = fields;
        job->method.layout = fields[0];
        job->method.is_brief = true;
        const yoke_status status = start_field(job, model, *field, options);
        team_release(team, job->pools);
        model_method_release(&job->method);
        free(job);
        TRY(status);
    }
    return YOKE_OK;
}

yoke_status yoke_model_start(const yoke_model *model, yoke_array *const *fields,
                             const yoke_start_options *options, yoke_error *error) {
    REQUIRE(model, error);
    REQUIRE(fields && fields[0], error);
    USE_STANDARD_ARITHMETIC;
    yoke_start_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    return team_conclude(fields[0]->team, start(model, fields, &given), error);
}

/* ---- The steps ---- */

typedef struct evolution {
    const yoke_model *model;
    yoke_array *const *fields;
    yoke_evolve_options options;
    stepping steps;
    model_method method;
    linear_model taps;
    linear_stencil linear;
    model_reference reference;
} evolution;

static yoke_status choose_saved(evolution *job, yoke_error *error) {
    snapshots *writer = &job->steps.writer;
    const yoke_evolve_options *options = &job->options;
    const int usual =
        path_is_vti(options->snapshot_path) ? job->model->field_count : job->model->updated_count;
    if (options->saved_count > (size_t)job->model->field_count)
        return FAIL(error, YOKE_BAD_ARGUMENT, "more fields are to be saved than the model has");
    for (; writer->count < (options->saved_count ? (int)options->saved_count : usual); writer->count++) {
        int field = writer->count;
        if (options->saved_count && (!options->saved || !options->saved[writer->count]))
            return FAIL(error, YOKE_BAD_ARGUMENT, "the name of a saved field is NULL");
        if (options->saved_count)
            TRY(model_find_field(job->model, options->saved[writer->count], false, &field, error));
        writer->arrays[writer->count] = job->fields[field];
        writer->names[writer->count] = model_field(job->model, field)->name;
    }
    return YOKE_OK;
}

/* Finds the lines such as `old' = u` for which a pass of one step can hand on a buffer instead of writing. */
static void find_copies(model_form *form) {
    uint64_t pinned = form->pointed;
    for (const model_instruction *does = form->code; does < form->code + form->length; does++)
        pinned |= does->op == OP_READ && does->is_new ? (uint64_t)1 << does->index : 0;
    uint64_t copied = 0;
    const model_instruction *code = form->code + form->stages[0].first;
    for (const model_instruction *store = code; store < form->code + form->stages[0].end; store++) {
        const model_instruction *read = store->op == OP_STORE ? &code[store->operands[0]] : store;
        if (store->op != OP_STORE || read->op != OP_READ || read->shift[0] || read->shift[1] ||
            read->shift[2] || !has_bit(form->updated & ~copied, read->index) || has_bit(pinned, store->index))
            continue;
        int origin = read->index;
        while (form->copies[origin] != NONE)
            origin = form->copies[origin];
        if (origin == store->index)
            continue;
        form->copies[store->index] = read->index;
        copied |= (uint64_t)1 << read->index;
    }
}

static yoke_status use_model_method(evolution *job) {
    passes *run = &job->steps.run;
    model_form *form = &job->method.form;
    find_copies(form);
    for (; run->field_count < form->field_count; run->field_count++) {
        const int field = run->field_count;
        run->fields[field] =
            (pass_field){job->fields[field], !has_bit(form->updated, field),
                         form->copies[field] == NONE ? NULL : job->fields[form->copies[field]]};
    }
    job->steps.advance = model_method_advance;
    return YOKE_OK;
}

static yoke_status use_linear_method(evolution *job) {
    const int rank = job->fields[0]->spec.rank;
    yoke_side_rule sides[AXES * ENDS];
    yoke_stencil_options weights = {.weights = job->taps.weights, .sides = sides};
    weights.forcing = job->taps.forcing == NONE ? NULL : job->fields[job->taps.forcing];
    for (int side = 0; side < ENDS * rank; side++) {
        const int axis = side < ENDS ? AXIS_Z : AXES - rank + side / ENDS;
        sides[side] = job->method.form.rules[0].sides[axis][side % ENDS];
        weights.weight_shape[side / ENDS] = MAX_SIDE;
    }
    TRY(stencil_pattern_make(&job->linear.pattern, job->fields[0], &weights));
    stepping_use_weights(&job->steps, &job->linear, job->fields[0], weights.forcing);
    return YOKE_OK;
}

/* The stencil's kernels know no points, and refuse some axes that are shorter than their reach. */
static bool suits_linear_method(const evolution *job) {
    const yoke_array_spec *spec = &job->fields[0]->spec;
    bool suits = job->taps.is_linear && !job->method.form.pointed;
    for (int axis = 0; axis < spec->rank; axis++)
        suits &= spec->shape[axis] >= MAX_SIDE;
    return suits;
}

static uint64_t hash_rule(const evolution *job) {
    const model_method *method = &job->method;
    uint64_t hash = method->common.input_width;
    for (int i = 0; i < method->form.length; i++)
        hash = random_at(hash ^ bits_of_f64(method->form.code[i].value), method->form.code[i].op);
    for (uint64_t i = 0; i < method->common.point_count; i++)
        hash = random_at(hash ^ (uint64_t)method->common.points[i].cell,
                         (uint64_t)method->common.points[i].column);
    return hash;
}

static yoke_stencil_options stepping_options(const yoke_evolve_options *options) {
    return (yoke_stencil_options){.steps = options->steps,
                                  .fuse = options->fuse,
                                  .verify = options->verify,
                                  .has_tolerance = options->has_tolerance,
                                  .tolerance = options->tolerance,
                                  .snapshot_every = options->snapshot_every,
                                  .snapshot_path = options->snapshot_path,
                                  .snapshot_picture_path = options->snapshot_picture_path,
                                  .first_step = options->first_step,
                                  .stops_at_non_finite = options->stops_at_non_finite,
                                  .before_snapshot = options->before_snapshot,
                                  .context = options->context,
                                  .skips_checksum = options->skips_checksum,
                                  .picture = options->picture};
}

static yoke_status evolve(evolution *job) {
    const yoke_evolve_options *options = &job->options;
    model_method *method = &job->method;
    const yoke_array *layout = method->layout = job->fields[0];
    yoke_error *error = &layout->team->error;
    TRY(check_fields(job->model, job->fields));
    TRY(model_lower(job->model, &layout->spec, &method->form, &job->taps, error));
    TRY(points_read(&method->sources, job->model, options->sources, options->source_count, &layout->spec,
                    add_capped(options->first_step, options->steps), error));
    TRY(points_read(&method->receivers, job->model, options->receivers, options->receiver_count,
                    &layout->spec, options->steps, error));
    TRY(choose_saved(job, error));
    job->steps.options = stepping_options(options);
    job->steps.is_brief = method->is_brief = stepping_is_brief(layout, &job->steps.options);
    method->first_step = options->first_step;
    TRY(model_method_open(method, options->steps, &job->steps.run.method));
    TRY(stepping_validate(&job->steps, layout, hash_rule(job)));
    TRY(suits_linear_method(job) ? use_linear_method(job) : use_model_method(job));
    job->reference = (model_reference){job->model, method, job->fields};
    TRY(options->verify ? reference_open(&job->reference) : YOKE_OK);
    TRY(stepping_run(&job->steps));
    job->steps.result.snapshot_seconds += method->record_seconds;
    return options->verify ? reference_compare(&job->reference, job->steps.result.steps) : YOKE_OK;
}

yoke_status yoke_evolve(const yoke_model *model, yoke_array *const *fields,
                        const yoke_evolve_options *options, yoke_stencil_result *result, yoke_error *error) {
    REQUIRE(model, error);
    REQUIRE(fields && fields[0], error);
    REQUIRE(options, error);
    USE_STANDARD_ARITHMETIC;
    yoke_evolve_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
    yoke_team *team = fields[0]->team;
    evolution *job = calloc(1, sizeof *job);
    if (!job)
        return team_conclude(team, FAIL_HOST_MEMORY(&team->error, sizeof *job), error);
    job->model = model;
    job->fields = fields;
    job->options = given;
    job->steps.result.residual = NAN;
    const yoke_status status = evolve(job);
    stepping_release(&job->steps);
    reference_close(&job->reference);
    model_method_release(&job->method);
    abi_write(result, &job->steps.result, sizeof job->steps.result);
    free(job);
    return team_conclude(team, status, error);
}
