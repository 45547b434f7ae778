/* A model as a method for passes, with the tables that its passes read and write beside the fields. */
#pragma once

#include "stencil/model/step.h"
#include "stencil/model/syntax.h"
#include "stencil/passes.h"

/* The caller's sources or receivers. */
typedef struct point_sets {
    struct point_set {
        yoke_points given;
        int field;
    } * sets;
    size_t count;
} point_sets;

typedef struct model_method {
    model_form form;
    const yoke_array *layout;
    bool is_brief;
    point_sets sources, receivers;
    uint64_t first_step;

    model_tables common;                        /* host memory */
    double **record_targets;                    /* each receiver's place in the caller's first row, */
    uint64_t *record_strides;                   /* and that table's width */
    uint64_t record_bounds[MAX_PARTITIONS + 1]; /* each partition's receivers */
    double *timed;                              /* a step's values, and then the scratch for computing them */
    range window_steps;
    double record_seconds; /* that the steps waited for records to be gathered */
    struct partition_tables {
        model_tables tables;
        pool *buffers;
        char *scratch[QUEUE_COUNT];
    } parts[MAX_DEVICES];
} model_method;

/* Checks the caller's points. The sets are freed by model_method_release. */
yoke_status points_read(point_sets *read, const yoke_model *model, const yoke_points *const *given,
                        size_t count, const yoke_array_spec *spec, uint64_t rows, yoke_error *error);
int64_t point_cell(const yoke_points *points, const yoke_array_spec *spec, uint64_t index);
/* Sorts the points into `common`, and says whose each receiver is. */
yoke_status points_arrange(model_method *self, yoke_error *error);

/* The members in front of `common` are the caller's to fill in. */
yoke_status model_method_open(model_method *self, uint64_t steps, pass_method *method);
/* passes_advance, with the tables refilled and emptied as their window moves on. */
yoke_status model_method_advance(passes *run, uint64_t steps);
void model_method_release(model_method *self);
