/* What each of a model's names is, and whether its lines make sense together. */
#include "base/abi.h"
#include "stencil/model/syntax.h"

#include <stdlib.h>

/* What a formula reads, through named values too. */
typedef struct uses {
    uint64_t old_fields, new_fields;
    int new_at, random_at; /* of one such term; 0 for none */
    enum { UNSEEN, OPEN, DONE } state;
} uses;

typedef struct resolver {
    yoke_model *model;
    uses *of_values; /* by symbol */
    yoke_error *error;
} resolver;

int model_find(const yoke_model *model, const char *name) {
    for (int i = 0; i < model->symbol_count; i++)
        if (strcmp(model->symbols[i].name, name) == 0)
            return i;
    return NONE;
}

yoke_status model_find_field(const yoke_model *model, const char *name, bool must_be_updated, int *field,
                             yoke_error *error) {
    suggestion meant = {name};
    for (*field = 0; *field < (must_be_updated ? model->updated_count : model->field_count); ++*field) {
        if (strcmp(model_field(model, *field)->name, name) == 0)
            return YOKE_OK;
        suggestion_offer(&meant, model_field(model, *field)->name);
    }
    return FAIL(error, YOKE_BAD_ARGUMENT, "the model has no %sfield `%s`%s",
                must_be_updated ? "updated " : "", name, meant.text);
}

side_rules model_rules_of(const yoke_model *model, const symbol *field) {
    side_rules merged = model->boundary.rules;
    const side_rules *own = &field->boundary.rules;
    for (int side = 0; side < 2 * AXES; side++)
        if (own->is_set[side / 2][side % 2])
            merged.sides[side / 2][side % 2] = own->sides[side / 2][side % 2];
    return merged;
}

/* `number` is NULL for an array. */
static yoke_status give(yoke_model *model, const char *name, const double *number, yoke_error *error) {
    if (!name)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a given name is NULL");
    const int index = model_find(model, name);
    if (index == NONE) {
        suggestion meant = {name};
        for (int i = 0; i < model->symbol_count; i++)
            suggestion_offer(&meant, model->symbols[i].name);
        return FAIL(error, YOKE_BAD_ARGUMENT, "`%s` is given, but the model has no such name%s", name,
                    meant.text);
    }
    symbol *given = &model->symbols[index];
    if (is_given(given))
        return FAIL(error, YOKE_BAD_ARGUMENT, "`%s` is given twice", name);
    if (number && !isfinite(*number))
        return FAIL(error, YOKE_BAD_ARGUMENT, "`%s` is given a number that is not finite", name);
    given->has_array = !number;
    given->has_number = number;
    given->number = number ? *number : 0;
    return YOKE_OK;
}

static yoke_status add_field(yoke_model *model, int index, yoke_error *error) {
    if (model->field_count == MODEL_FIELDS)
        return MISTAKE(model, model->symbols[index].at, error, "a model has at most %d fields", MODEL_FIELDS);
    model->symbols[index].field = model->field_count;
    model->fields[model->field_count++] = index;
    return YOKE_OK;
}

/* The updated symbol that is no field yet, and whose line comes first. */
static int next_updated(const yoke_model *model) {
    int first = NONE;
    for (int i = 0; i < model->symbol_count; i++)
        if (is_written(model->symbols[i].update) && model->symbols[i].field == NONE &&
            (first == NONE || model->symbols[i].update.at < model->symbols[first].update.at))
            first = i;
    return first;
}

static yoke_status number_fields(yoke_model *model, yoke_error *error) {
    for (int i = 0; i < model->term_count; i++) {
        const term *read = &model->terms[i];
        if (read->kind == TERM_LAPLACE)
            model->symbols[model->terms[read->parts[0]].index].is_read_at_offset = true;
        if (read->kind == TERM_NAME && read->offset_count > 0)
            model->symbols[read->index].is_read_at_offset = true;
    }
    for (int index = next_updated(model); index != NONE; index = next_updated(model))
        TRY(add_field(model, index, error));
    model->updated_count = model->field_count;
    for (int i = 0; i < model->symbol_count; i++) {
        const symbol *name = &model->symbols[i];
        if (name->field == NONE &&
            (is_written(name->start) || name->has_array || (name->has_number && name->is_read_at_offset)))
            TRY(add_field(model, i, error));
    }
    return YOKE_OK;
}

static bool is_known(const symbol *name) {
    return name->field != NONE || name->has_number || is_written(name->value);
}

static yoke_status refuse_unknown(const resolver *job, const symbol *name, int at) {
    suggestion meant = {name->name};
    for (int i = 0; i < job->model->symbol_count; i++)
        if (is_known(&job->model->symbols[i]))
            suggestion_offer(&meant, job->model->symbols[i].name);
    suggest_words(&meant, false);
    if (meant.text[0])
        return MISTAKE(job->model, at, job->error, "`%s` is unknown%s", name->name, meant.text);
    return MISTAKE(job->model, at, job->error, "`%s` is unknown: define it, or give %s=NUMBER or %s=FILE",
                   name->name, name->name, name->name);
}

static yoke_status find_uses(const resolver *job, formula line, uses *found);

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NAMES bounds it */
static yoke_status use_value(const resolver *job, int index, int at, uses *found) {
    const symbol *name = &job->model->symbols[index];
    uses *own = &job->of_values[index];
    if (own->state == OPEN)
        return MISTAKE(job->model, at, job->error,
                       "`%s` is defined through itself; a field's next value is written `%s' =`", name->name,
                       name->name);
    if (own->state == UNSEEN) {
        own->state = OPEN;
        TRY(find_uses(job, name->value, own));
        own->state = DONE;
    }
    found->old_fields |= own->old_fields;
    found->new_at = own->new_fields > found->new_fields ? own->new_at : found->new_at;
    found->new_fields |= own->new_fields;
    found->random_at = own->random_at ? own->random_at : found->random_at;
    return YOKE_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NAMES bounds it */
static yoke_status use_name(const resolver *job, const term *read, bool is_at_offset, uses *found) {
    const yoke_model *model = job->model;
    const symbol *name = &model->symbols[read->index];
    if (!is_known(name))
        return refuse_unknown(job, name, read->at);
    if (read->is_new && (!is_written(name->update) || name->update.end > read - model->terms))
        return MISTAKE(model, read->at, job->error, "`%s'` needs an earlier line `%s' = ...`", name->name,
                       name->name);
    if (name->field == NONE && is_at_offset)
        return MISTAKE(
            model, read->at, job->error,
            "`%s` names a value of the same cell, and cannot be read at an offset; `start %s =` or "
            "`%s' =` would make it a field",
            name->name, name->name, name->name);
    if (name->field == NONE)
        return name->has_number ? YOKE_OK : use_value(job, read->index, read->at, found);
    const uint64_t bit = (uint64_t)1 << name->field;
    found->new_at = read->is_new && bit > found->new_fields ? read->at : found->new_at;
    *(read->is_new ? &found->new_fields : &found->old_fields) |= bit;
    return YOKE_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): MOST_NAMES bounds it */
static yoke_status find_uses(const resolver *job, formula line, uses *found) {
    for (int i = line.first; i < line.end; i++) {
        const term *read = &job->model->terms[i];
        if (read->kind == TERM_RANDOM)
            found->random_at = read->at;
        if (read->kind == TERM_NAME)
            TRY(use_name(job, read, read->offset_count > 0, found));
        if (read->kind == TERM_LAPLACE)
            TRY(use_name(job, &job->model->terms[read->parts[0]], true, found));
    }
    return YOKE_OK;
}

/* Gives the fields that the field's `start` reads. */
static yoke_status check_field(const resolver *job, int field, uint64_t *needs) {
    const yoke_model *model = job->model;
    const symbol *name = model_field(model, field);
    uses update = {0};
    uses start = {0};
    TRY(find_uses(job, name->update, &update));
    if (update.random_at)
        return MISTAKE(model, update.random_at, job->error, "random() is only for `start` lines");
    if (update.new_fields >> field)
        return MISTAKE(model, update.new_at, job->error, "`%s'` needs this value, but is on an earlier line",
                       name->name);
    TRY(is_given(name) ? YOKE_OK : find_uses(job, name->start, &start));
    if (start.new_fields)
        return MISTAKE(model, start.new_at, job->error, "`start %s` cannot read a value from after a step",
                       name->name);
    *needs = start.old_fields;
    const side_rules rules = model_rules_of(model, name);
    if (side_rules_half_wrapped(&rules))
        return MISTAKE(model,
                       name->boundary.rules.is_set[side_rules_half_wrapped(&rules) - 'x'][0] ||
                               name->boundary.rules.is_set[side_rules_half_wrapped(&rules) - 'x'][1]
                           ? name->boundary.at
                           : model->boundary.at,
                       job->error, "wrap needs both sides of %c", side_rules_half_wrapped(&rules));
    return YOKE_OK;
}

static yoke_status order_starts(const resolver *job, const uint64_t needs[]) {
    yoke_model *model = job->model;
    uint64_t started = 0;
    for (int count = 0; count < model->field_count; count++) {
        int field = 0;
        while (field < model->field_count && (has_bit(started, field) || (needs[field] & ~started)))
            field++;
        if (field == model->field_count) {
            field = __builtin_ctzll(~started);
            return MISTAKE(model, model_field(model, field)->start.at, job->error,
                           "`start %s` needs a first value that depends on itself",
                           model_field(model, field)->name);
        }
        model->start_order[count] = field;
        started |= (uint64_t)1 << field;
    }
    return YOKE_OK;
}

static yoke_status check_lines(const resolver *job) {
    const yoke_model *model = job->model;
    uint64_t needs[MODEL_FIELDS] = {0};
    for (int field = 0; field < model->field_count; field++)
        TRY(check_field(job, field, &needs[field]));
    for (int i = 0; i < model->symbol_count; i++) {
        const symbol *name = &model->symbols[i];
        const bool has_rules = memchr(name->boundary.rules.is_set, true, sizeof name->boundary.rules.is_set);
        if (has_rules && !is_known(name))
            return refuse_unknown(job, name, name->at);
        if (is_given(name) || !is_written(name->value))
            continue;
        if (has_rules)
            return MISTAKE(model, name->boundary.at, job->error, "`%s` is no field, so it has no boundary",
                           name->name);
        TRY(use_value(job, i, name->at, &(uses){0}));
    }
    if (model->updated_count == 0)
        return MISTAKE(model, 0, job->error, "no field is updated: a model needs a line such as u' = u + 1");
    return order_starts(job, needs);
}

static yoke_status resolve(yoke_model *model, const yoke_model_options *options, yoke_error *error) {
    if ((options->number_count && !(options->number_names && options->numbers)) ||
        (options->array_count && !options->array_names))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the given names or numbers are NULL");
    for (size_t i = 0; i < options->number_count; i++)
        TRY(give(model, options->number_names[i], &options->numbers[i], error));
    for (size_t i = 0; i < options->array_count; i++)
        TRY(give(model, options->array_names[i], NULL, error));
    TRY(number_fields(model, error));
    const resolver job = {model, calloc((size_t)model->symbol_count + 1, sizeof(uses)), error};
    const yoke_status status = job.of_values ? check_lines(&job) : FAIL_HOST_MEMORY(error, sizeof(uses));
    free(job.of_values);
    return status;
}

yoke_status yoke_model_parse(const char *text, const yoke_model_options *options, yoke_model **model,
                             yoke_error *error) {
    REQUIRE(model, error);
    *model = NULL;
    REQUIRE(text, error);
    USE_STANDARD_ARITHMETIC;
    yoke_model_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    const char *source = given.source ? given.source : "the model";
    if (strnlen(text, LONGEST_MODEL + 1) > LONGEST_MODEL)
        return FAIL(error, YOKE_BAD_INPUT, "%s: a model has at most %d bytes", source, LONGEST_MODEL);
    yoke_model *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_HOST_MEMORY(error, sizeof *made);
    made->text = strdup(text);
    made->source = strdup(source);
    yoke_status status =
        made->text && made->source ? model_read_text(made, error) : FAIL_HOST_MEMORY(error, strlen(text));
    status = status ? status : resolve(made, &given, error);
    if (status == YOKE_OK)
        *model = made;
    else
        yoke_model_destroy(made);
    return status;
}

void yoke_model_destroy(yoke_model *model) {
    if (!model)
        return;
    free(model->text);
    free(model->source);
    free(model->terms);
    free(model->symbols);
    free(model);
}

int yoke_model_field_count(const yoke_model *model) {
    return model ? model->field_count : 0;
}

yoke_status yoke_model_field(const yoke_model *model, int index, yoke_field_info *info, yoke_error *error) {
    REQUIRE(model, error);
    REQUIRE(info, error);
    TRY(abi_check(info, error));
    if (index < 0 || index >= model->field_count)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the model has %d fields, and no field %d", model->field_count,
                    index);
    const symbol *field = model_field(model, index);
    const yoke_field_info found = {sizeof found, field->name, index < model->updated_count, field->has_array};
    abi_write(info, &found, sizeof found);
    return YOKE_OK;
}
