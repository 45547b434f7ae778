/* The host's side of a reduction, in parts, so that a schedule can queue it and read it later. */
#pragma once

#include "array/array.h"

typedef struct reducer {
    yoke_array *array;
    yoke_reduction reduction;
    /* For each partition, on its device and read back: the totals of each kind of reduction. */
    struct reduce_totals *queued[MAX_PARTITIONS], *read;
} reducer;

yoke_status reducer_open(reducer *self, yoke_array *array, yoke_reduction reduction, yoke_error *error);
void reducer_close(reducer *self);

/* These three are for phases, and use the main queue. */
yoke_status reducer_allocate(reducer *self, partition *part, pool *buffers);
yoke_status reducer_queue(const reducer *self, partition *part);
yoke_status reducer_read(const reducer *self, partition *part);
/* Adds up what all partitions and ranks have read. `result` is the caller's, and has passed abi_check. */
yoke_status reducer_finish(const reducer *self, yoke_reduce_result *result);
