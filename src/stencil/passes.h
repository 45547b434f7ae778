/* A stencil's passes over the partitions.
 *
 * Each partition has two copies of its slab, swapped after every pass, and a pass fuses several steps,
 * so halos are that many steps deep. The border queue computes the planes that neighbours need and
 * exchanges them while the main queue computes the interior. The host only queues work. */
#pragma once

#include "array/array.h"
#include "stencil/pattern.h"
#include "team/exchange.h"

enum { DEEPEST_PASS = 32 };

typedef struct passes {
    yoke_array *array, *forcing;
    stencil_pattern pattern;
    bool is_brief;
    int depth; /* the most steps in a pass */

    uint64_t halo;
    uint64_t prepared; /* a bit for each number of steps that a pass can take so far */
    /* A CPU's pass is cut into slices, between which it can be cancelled. GPUs alone have none. */
    uint64_t slices, slice;
    slab spares[MAX_PARTITIONS]; /* the next pass's targets, which are the last one's sources */
    pool spare_pools[MAX_PARTITIONS];
    stencil_tap *taps[MAX_PARTITIONS];
    pool tap_pools[MAX_PARTITIONS];
    uint64_t figures[MAX_PARTITIONS]; /* each partition's answer in the latest phase */
    int steps;
    exchange incoming, outgoing; /* of the halos of the next pass's source, and of its target */
} passes;

/* From a preset, or the caller's weights, to the pattern that the back ends run. */
yoke_status stencil_pattern_make(stencil_pattern *pattern, const yoke_array *array,
                                 const yoke_stencil_options *options);

/* Lowers `depth` to what every device can fuse. */
yoke_status passes_limit_depth(passes *run);
yoke_status passes_set_up(passes *run);
/* Compiles for each number of steps that has a bit in `lengths`. */
yoke_status passes_prepare(passes *run, uint64_t lengths);
/* Every slice but number 0 comes before the passes_queue that completes the pass. */
yoke_status passes_run_slice(passes *run, int steps, uint64_t slice);
/* These two only queue work: the first halos, and a pass. */
yoke_status passes_start(passes *run);
yoke_status passes_queue(passes *run, int steps);
/* The greatest change of any cell in the latest pass, once that has finished. */
yoke_status passes_residual(passes *run, double *residual);
void passes_release(passes *run);
