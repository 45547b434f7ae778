/* Sources and receivers, from the caller's tables to one sorted list. */
#include "base/abi.h"
#include "stencil/model/method.h"

#include <inttypes.h>
#include <stdlib.h>

static yoke_status check_set(const yoke_points *points, const yoke_array_spec *spec, uint64_t rows,
                             yoke_error *error) {
    if (points->count > 0 && (!points->cells || (!points->series && rows > 0)))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the points of `%s` lack their cells or their series",
                    points->field);
    if (points->count > 0 && points->rows < rows)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the series of `%s` has %" PRIu64 " rows, and this run needs %" PRIu64
                    ": one for each step",
                    points->field, points->rows, rows);
    for (uint64_t i = 0; i < points->count * (uint64_t)spec->rank; i++) {
        const uint64_t extent = spec->shape[i % (uint64_t)spec->rank];
        if ((uint64_t)points->cells[i] >= extent)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "point %" PRIu64 " of `%s` has %c = %" PRId64 ", but the cells go from 0 to %" PRIu64,
                        i / (uint64_t)spec->rank, points->field,
                        'x' + spec->rank - 1 - (int)(i % (uint64_t)spec->rank), points->cells[i], extent - 1);
    }
    return YOKE_OK;
}

yoke_status points_read(point_sets *read, const yoke_model *model, const yoke_points *const *given,
                        size_t count, const yoke_array_spec *spec, uint64_t rows, yoke_error *error) {
    TRY(host_allocate(&read->sets, count + 1, sizeof *read->sets, "the points", error));
    for (; read->count < count; read->count++) {
        struct point_set *set = &read->sets[read->count];
        TRY(abi_read(&set->given, sizeof set->given, given ? given[read->count] : NULL, error));
        if (!set->given.field)
            return FAIL(error, YOKE_BAD_ARGUMENT,
                        "sources and receivers need their points, with a field's name");
        TRY(model_find_field(model, set->given.field, true, &set->field, error));
        TRY(check_set(&set->given, spec, rows, error));
    }
    return YOKE_OK;
}

int64_t point_cell(const yoke_points *points, const yoke_array_spec *spec, uint64_t index) {
    int64_t cell = 0;
    for (int axis = 0; axis < spec->rank; axis++)
        cell =
            cell * (int64_t)spec->shape[axis] + points->cells[index * (uint64_t)spec->rank + (uint64_t)axis];
    return cell;
}

static int compare_points(const void *left, const void *right) {
    const model_point *one = left;
    const model_point *other = right;
    const int64_t differences[] = {one->cell - other->cell, one->field - other->field,
                                   one->is_receiver - other->is_receiver, one->column - other->column};
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] < 0 ? -1 : 1;
    return 0;
}

static uint64_t count_points(const point_sets *all) {
    uint64_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        count += all->sets[i].given.count;
    return count;
}

/* Columns count through the sets, from `column`. */
static model_point *list_points(model_method *self, bool are_receivers, int64_t column, model_point *next) {
    const point_sets *all = are_receivers ? &self->receivers : &self->sources;
    for (const struct point_set *set = all->sets; set < all->sets + all->count; set++)
        for (uint64_t i = 0; i < set->given.count; i++) {
            *next++ = (model_point){point_cell(&set->given, &self->layout->spec, i), set->field,
                                    are_receivers, column++};
            self->form.pointed |= (uint64_t)1 << set->field;
        }
    return next;
}

/* Receivers are renumbered in the order of their cells, so that each partition's records lie together. */
static void number_receivers(model_method *self, model_point *points) {
    uint64_t number = 0;
    int p = 0;
    for (model_point *point = points; point < points + self->common.point_count; point++) {
        if (!point->is_receiver)
            continue;
        const struct point_set *set = self->receivers.sets;
        uint64_t index = (uint64_t)point->column;
        for (; index >= set->given.count; set++)
            index -= set->given.count;
        self->record_targets[number] = set->given.series + index;
        self->record_strides[number] = set->given.count;
        while ((uint64_t)point->cell >= array_elements(self->layout, p).end)
            self->record_bounds[++p] = number;
        point->column = (int64_t)number++;
    }
    while (p < self->layout->team->size)
        self->record_bounds[++p] = number;
}

yoke_status points_arrange(model_method *self, yoke_error *error) {
    model_tables *tables = &self->common;
    tables->receiver_count = count_points(&self->receivers);
    tables->point_count = count_points(&self->sources) + tables->receiver_count;
    tables->input_width = (uint64_t)self->form.timed_count + count_points(&self->sources);
    if (tables->point_count == 0)
        return YOKE_OK;
    if (tables->point_count > INT32_MAX)
        return FAIL(error, YOKE_BAD_ARGUMENT, "there are at most %d sources and receivers", INT32_MAX);
    model_point *points = NULL;
    TRY(host_allocate(&points, tables->point_count, sizeof *points, "the points", error));
    tables->points = points;
    TRY(host_allocate(&self->record_targets, tables->receiver_count + 1, sizeof(double *), "the points",
                      error));
    TRY(host_allocate(&self->record_strides, tables->receiver_count + 1, sizeof(uint64_t), "the points",
                      error));
    list_points(self, true, 0, list_points(self, false, self->form.timed_count, points));
    qsort(points, tables->point_count, sizeof *points, compare_points);
    for (const model_point *next = points + 1; next < points + tables->point_count; next++)
        self->form.has_twin_sources |=
            !next->is_receiver && next->cell == next[-1].cell && next->field == next[-1].field;
    number_receivers(self, points);
    return YOKE_OK;
}
