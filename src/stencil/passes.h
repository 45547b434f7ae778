/* Drives passes over the partitions, for any operation that steps fields from their neighbourhoods.
 *
 * Each partition has two copies of its slab of an updated field, swapped after every pass. A pass fuses
 * several steps (temporal blocking), so halos are that many steps deep. The host only queues work. */
#pragma once

#include "array/halos.h"

enum { DEEPEST_PASS = 60, MOST_FIELDS = 64, PASS_MIRRORS = 2 };

/* Planes that a pass stores a second time, into a halo of a neighbour or of its own partition. */
typedef struct pass_mirror {
    range planes;               /* within the pass's; empty for none. The two mirrors may overlap. */
    const device *owner;        /* of the targets */
    void *targets[MOST_FIELDS]; /* where plane `planes.begin` of each field goes; NULL like the pass's own */
} pass_mirror;

/* What one device is to compute. */
typedef struct pass {
    /* Both hold plane `origin`. Sources have halo planes in front and behind. */
    const void *sources[MOST_FIELDS];
    void *targets[MOST_FIELDS]; /* NULL for a field that is constant, or that this pass rotates */
    int64_t origin;
    range planes; /* those to write */
    int steps;
    /* The fields are at step `*clock + ahead` when it begins. The clock is in device memory, because a
     * recorded pass runs many times with the same arguments. It is NULL unless the method reads it. */
    const uint64_t *clock;
    uint64_t ahead;
    pass_mirror mirrors[PASS_MIRRORS];
} pass;

/* The operation behind the passes. Its functions run in phases. */
typedef struct pass_method {
    void *context;
    halo_reach reach;   /* of one step */
    uint64_t cell_work; /* roughly, the multiply-adds in one step of a cell */
    bool reads_clock;
    bool stores_mirrors; /* else a pass has none, and a copy follows it */
    /* Lowers `steps` to the most that the device finds worth fusing. */
    yoke_status (*limit_depth)(void *context, device *self, int *steps);
    /* Allocates from `buffers`, which last until passes_release. May be NULL. */
    yoke_status (*set_up)(void *context, device *self, pool *buffers);
    /* Loads or compiles for each number of steps that has a bit in `lengths`. */
    yoke_status (*prepare)(void *context, device *self, uint64_t lengths);
    /* Only submits operations, which may be recorded and run many times. */
    yoke_status (*submit)(void *context, device *self, queue_id queue, const pass *work);
} pass_method;

typedef struct pass_field {
    yoke_array *array;
    bool is_constant;
    /* For `old' = u`, old's is u's array. A pass of one step then rotates the buffers, and has no target for
     * old; a deeper one must write it. No two fields follow the same one, and a chain of them starts at an
     * updated field that follows none. */
    const yoke_array *follows;
} pass_field;

typedef struct passes {
    /* The caller's. The arrays have one team, shape and type, and the first is an updated one. */
    pass_method method;
    pass_field fields[MOST_FIELDS];
    int field_count;
    int depth;                      /* the most steps in a pass */
    uint64_t first_step, last_step; /* of the whole run */
    const void *start; /* if given, the first field's cells are in this memory of a caller's, never written */

    uint64_t reached;     /* the step that the fields are at, once the queued passes have run */
    double setup_seconds; /* spent compiling and recording in passes_advance, and left out of the clock */
    struct pass_state *state;
} passes;

/* Lowers `depth` to what every device can fuse. */
yoke_status passes_limit_depth(passes *run);
/* Makes the second copies and the halos, and fills those of the constant fields. */
yoke_status passes_set_up(passes *run);
/* Compiles for each number of steps that has a bit in `lengths`. passes_advance does so for any other. */
yoke_status passes_prepare(passes *run, uint64_t lengths);
/* Queues the first halos. */
yoke_status passes_start(passes *run);
/* Queues so many steps, in passes of `depth` and then a shorter one. Every twentieth of a second or so it
 * waits for the devices and reports progress, and so can be cancelled. */
yoke_status passes_advance(passes *run, uint64_t steps);
/* Waits for what is queued, which notes each partition's time, and reports progress. */
yoke_status passes_wait(passes *run);
/* The greatest change of any updated cell in the latest pass, after passes_wait. */
yoke_status passes_residual(passes *run, double *residual);
void passes_release(passes *run);
