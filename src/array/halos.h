/* Which rows go into which halos. */
#pragma once

#include "array/array.h"
#include "array/fill.h"
#include "team/exchange.h"

typedef struct halo_reach {
    uint64_t before, after; /* rows; the slabs must have that much room */
    bool wraps;             /* else the halos beyond the array's ends are left alone */
} halo_reach;

/* Adds the transfers that fill the halos of `copies`, which are slabs of the array's shape. */
yoke_status halos_plan(const yoke_array *array, const slab copies[], halo_reach reach, exchange *plan);
/* Partition `p`'s rows that neither need a halo of so many rows nor go into one. */
range halos_interior(const yoke_array *array, int p, uint64_t halo, bool wraps);
/* Fills the array's own halos, and waits for that. */
yoke_status halos_fill(yoke_array *array, halo_reach reach);
/* Fails the team unless the halos, which kernels have stored, have the checksums of the rows that they copy.
 * The queues are idle, and the team is one process's. */
yoke_status halos_audit(const yoke_array *array, halo_reach reach);
/* Makes room for the spec's halo again if the stencil has swapped in slabs with less. */
yoke_status array_restore_halo(yoke_array *array);

/* What yoke_array_exchange puts in an array's halos. */
typedef struct halo_rule {
    yoke_array *array;
    yoke_boundary boundary;
    fill_rule constant;
} halo_rule;

yoke_status halo_rule_make(halo_rule *rule, yoke_array *array, const yoke_exchange_options *options);

static inline halo_reach halo_rule_reach(const halo_rule *rule) {
    return (halo_reach){rule->array->spec.halo, rule->array->spec.halo, rule->boundary == YOKE_WRAP};
}

/* Queues the rows beyond the array's ends, behind the transfers that bring the others. */
yoke_status halos_fill_ends(const halo_rule *rule, partition *part, queue_id queue);
