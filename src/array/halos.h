/* Which rows go into which halos. */
#pragma once

#include "array/array.h"
#include "team/exchange.h"

typedef struct halo_reach {
    uint64_t before, after; /* rows; the slabs must have that much room */
    bool wraps;             /* else the halos beyond the array's ends are left alone */
} halo_reach;

/* Adds the transfers that fill the halos of `copies`, which are slabs of the array's shape. */
yoke_status halos_plan(const yoke_array *array, const slab copies[], halo_reach reach, exchange *plan);
/* Fills the array's own halos, and waits for that. */
yoke_status halos_fill(yoke_array *array, halo_reach reach);
/* Makes room for the spec's halo again if the stencil has swapped in slabs with less. */
yoke_status array_restore_halo(yoke_array *array);
