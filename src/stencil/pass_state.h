/* What passes.c, which sets a run up and paces it, shares with routes.c, which queues its passes. */
#pragma once

#include "stencil/passes.h"
#include "team/schedule.h"

typedef struct field_copy {
    slab slabs[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
} field_copy;

/* Which of the copies each field is in, and which the next pass writes it to. */
typedef struct arrangement {
    uint8_t current[MOST_FIELDS], spare[MOST_FIELDS];
} arrangement;

typedef struct pass_state {
    yoke_team *team;
    halo_reach reach; /* of a pass of full depth */
    uint64_t halo;
    uint64_t prepared; /* a bit for each number of steps that a pass can take so far */
    /* A CPU's pass is cut into slices, between which it can be cancelled. GPUs alone have none. */
    uint64_t slices;
    bool runs_schedules; /* on the device route; else on the host's */
    bool reads_start;    /* in the first pass, where the caller keeps it */
    uint64_t passes_done;
    scheduler schedules;
    pace passes;
    double audited;          /* when the halos last were */
    arrangement before, now; /* the latest pass, and after it */
    pool pools[MAX_PARTITIONS];
    uint64_t *clocks[MAX_PARTITIONS];
    uint64_t figures[MAX_PARTITIONS]; /* each partition's answer in the latest phase */
    exchange incoming, outgoing;      /* of the halos of a pass's sources, and of its targets */
    field_copy copies[];              /* two for each field; its array is a view of the current one */
} pass_state;

static inline yoke_array *layout_of(const passes *run) {
    return run->fields[0].array;
}

static inline bool is_written(const pass_field *field, int steps) {
    return !field->is_constant && !(field->follows && steps == 1);
}

/* Whether the first field's source in that pass, from 0, is the caller's memory. */
static inline bool starts_elsewhere(const pass_state *state, uint64_t pass_number) {
    return state->reads_start && pass_number == 0;
}

/* As the copies are after a pass of so many steps. */
void arrangement_turn(arrangement *copies, const passes *run, int steps);
yoke_status passes_report(const passes *run);

/* ranks_begin_rounds, for `count` passes on the host route. */
yoke_status promise_passes(passes *run, int steps, uint64_t *count);
/* These two start from `now`, and leave it to the caller to turn that. */
yoke_status queue_on_host_route(passes *run, int steps);
/* `runs` is how often the same number of steps is sure to be asked for. */
yoke_status queue_on_device_route(passes *run, uint64_t steps, uint64_t runs);
