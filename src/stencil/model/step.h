/* A pass of a model on one device: the operation, and the order of its stages where they run one by one. */
#pragma once

#include "stencil/model/form.h"

enum { MOST_MODEL_STEPS = 12 }; /* more would take over 3 s to compile */

/* Points are sorted by cell, with sources before receivers, and then in the user's order. */
typedef struct model_point {
    int64_t cell;
    int field, is_receiver;
    int64_t column; /* of the inputs, or among the records */
} model_point;

/* Preparing makes it on the host, and its caller then gives the device a copy. */
typedef struct made_table {
    const void *host;
    uint64_t bytes;
    const void *copy;
} made_table;

enum { TILED_POINTS, TILED_PLANES, TILED_PARTS, TILED_TABLES };

/* A partition's copy of what a model needs beside its fields. Tables hold a window of steps, and step t is at
 * t % window. */
typedef struct model_tables {
    const model_instruction *code;
    const field_rules *rules;
    const model_point *points, *host_points;
    void *inputs;  /* for each step, the timed values and then what the sources add */
    void *records; /* for each receiver, the window's steps */
    uint64_t point_count, receiver_count, input_width;
    uint64_t window; /* a power of 2 */
    /* Preparing sets these: the scratch that a queue's passes need, the points as the kernel for each number
     * of steps wants them, and its own notes with their release. */
    uint64_t scratch_bytes;
    made_table tiled[MOST_MODEL_STEPS + 1][TILED_TABLES];
    void *prepared;
    void (*forget)(void *prepared);
} model_tables;

typedef struct model_arguments {
    const model_form *form; /* these two are host memory that outlives the pass */
    model_tables *tables;
    /* As in a pass; see passes.h. */
    const void *sources[MODEL_FIELDS];
    void *targets[MODEL_FIELDS];
    int64_t origin;
    range planes;
    const uint64_t *clock;
    uint64_t ahead;
    char *scratch;
    int steps;        /* preparing lowers it to the most that the device finds worth fusing */
    uint64_t lengths; /* for preparing: a bit for each number of steps that later passes may take */
    bool is_brief;    /* the whole run is too short to repay compiling a kernel for it */
} model_arguments;

DECLARE_OPERATION(model, model_arguments);

/* One stage of one step, over some planes. */
typedef struct model_sweep {
    /* Where each field's plane 0 would be, before the step and after it. */
    const void *before[MODEL_FIELDS];
    void *after[MODEL_FIELDS];
    int64_t low, high;
    int stage, step;
} model_sweep;

typedef struct sweeper {
    void *context;
    yoke_status (*compute)(void *context, const model_sweep *sweep);
    /* Adds the sources' values in the sweep's planes, and notes the receivers' in the tile's. */
    yoke_status (*visit_points)(void *context, const model_sweep *sweep, range tile);
    yoke_status (*copy)(void *context, void *target, const void *source, size_t bytes);
} sweeper;

YOKE_INLINE uint64_t form_plane_bytes(const model_form *form) {
    return (uint64_t)(form->frame.extent[AXIS_Y] * form->frame.extent[AXIS_X]) * dtype_size(form->dtype);
}

/* An address that may lie outside its buffer, where pointer arithmetic would be undefined. */
YOKE_INLINE char *address_from(const void *cells, uint64_t bytes) {
    return (char *)((uintptr_t)cells + bytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* Where plane 0 would be, in a buffer that holds plane `origin` at `cells`. NULL stays NULL. */
YOKE_INLINE void *plane_zero(const model_form *form, const void *cells, int64_t origin) {
    return cells ? address_from(cells, (uint64_t)-origin * form_plane_bytes(form)) : NULL;
}

/* What model_sweep_tile needs for so many planes. */
EXTERN_C uint64_t model_scratch_bytes(const model_form *form, int steps, uint64_t planes);
/* Takes the pass's steps for a tile of its planes. Earlier stages and steps also compute the planes around
 * the tile that later ones read, in `scratch`. */
EXTERN_C yoke_status model_sweep_tile(const model_arguments *work, range tile, char *scratch,
                                      const sweeper *how);
yoke_status model_on_cpu(device *self, const void *arguments);
yoke_status model_limit_on_cpu(device *self, void *arguments);
