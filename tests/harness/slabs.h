/* Arrays with halos, and callbacks in C that reach a slab on any device. */
#pragma once

#include "array/array.h"
#include "harness.h"

yoke_array *make_haloed(yoke_team *team, yoke_dtype dtype, uint64_t rows, uint64_t columns, uint64_t halo);
yoke_status call_on(yoke_array *array, yoke_callback callback, void *context);
/* Goes through the partition's back end, whose checks refuse a wrong thread or pointer. */
yoke_status read_cells(yoke_team *team, const yoke_part *part, void *host, const void *cells, size_t bytes);

/* Numbers the cells of an f64 array, and in each turn moves the rows on twice: by a callback, and by the
 * stencil. */
yoke_status shift_both_ways(yoke_array *array, int turns);
/* Checks that on a random array. */
void expect_shifts(yoke_team *team);

/* Two f64 arrays with halos, whose rows a schedule moves from one to the other and back, by `shifts`. */
typedef struct shuttle {
    uint64_t rows, columns, halo;
    int64_t shifts[2]; /* no further than the halo */
    yoke_boundary boundary;
    bool overlaps;
    uint64_t repetitions;
} shuttle;

shuttle draw_shuttle(void);
/* Gives YOKE_WRONG_RESULT unless the cells and their sum are those that the separate calls give. */
yoke_status run_shuttle(yoke_team *team, shuttle plan);
