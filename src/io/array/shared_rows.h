/* Brings each row of an array to the rank that owns it, from whichever rank read it. */
#pragma once

#include "io/array/npy.h"
#include "ranks/ranks.h"

/* Rows are shared evenly between partitions, and rank r drives `starts[r]` up to `starts[r + 1]` of them.
 * Without `starts`, each rank has one. */
typedef struct row_owners {
    yoke_ranks *ranks;
    const int *starts;
} row_owners;

/* npy_open on rank 0, after which every rank has the shape and the type. */
yoke_status rows_open_npy(npy_array *array, input_file *file, yoke_error *error);
/* npy_load of this rank's rows. A rank reads `chunk_bytes` at a time, or the usual amount if that is 0. */
yoke_status rows_load_npy(npy_array *array, input_file *file, const int *starts, size_t chunk_bytes,
                          yoke_error *error);
/* For a table whose `held` is what this rank parsed. `shares` is from pieces_parse. */
yoke_status rows_deal_table(npy_array *array, row_owners owners, const byte_buffer *shares,
                            yoke_error *error);
