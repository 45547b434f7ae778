/* An array split into slabs along its first axis. */
#pragma once

#include "base/hash.h"
#include "team/team.h"

/* One partition's copy of its rows, with room for `halo` rows in front and behind. */
typedef struct slab {
    char *cells; /* the first row that it owns; aligned */
    uint64_t halo;
} slab;

struct yoke_array {
    yoke_team *team;
    yoke_array_spec spec;
    uint64_t row_cells, row_bytes;
    slab slabs[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
};

/* yoke_array_create, failing through the team's error. */
yoke_status array_create(yoke_team *team, yoke_array_spec spec, yoke_array **made);
/* Failing through the team's error too. The first fetches this rank's rows, to the start of `host`. */
yoke_status array_fetch(yoke_array *array, void *host);
yoke_status array_save(yoke_array *array, const char *path);
yoke_status array_draw(yoke_array *array, const char *path);
yoke_status array_checksum(yoke_array *array, bool standardise_nans, array_sums *total);
/* Refuses all but an f32 or f64 array of 1 to 3 axes. */
yoke_status array_require_field(const yoke_array *array);

/* Shares no code with the fill. `data` holds the array's `elements`. */
yoke_status verify_fill(const yoke_array_spec *spec, const yoke_fill_options *options, const void *data,
                        range elements, int threads, yoke_error *error);

/* Gives the slabs at least `halo` rows of room, moving them if need be. */
yoke_status array_reserve_halo(yoke_array *array, uint64_t halo);

uint64_t slab_bytes(const yoke_array *array, int p, uint64_t halo);
yoke_status slab_allocate(const yoke_array *array, partition *part, uint64_t halo, pool *buffers, slab *made);

static inline void slab_swap(yoke_array *array, int p, slab *other, pool *other_buffers) {
    const slab cells = array->slabs[p];
    pool buffers = array->pools[p];
    array->slabs[p] = *other;
    array->pools[p] = *other_buffers;
    *other = cells;
    *other_buffers = buffers;
}

static inline range array_rows(const yoke_array *array, int p) {
    return range_share(array->spec.shape[0], (uint64_t)array->team->size, (uint64_t)p);
}

static inline range array_rank_rows(const yoke_array *array, int rank) {
    return ranks_share_by_partition(array->team->ranks, array->team->starts, rank, array->spec.shape[0]);
}

static inline range array_elements(const yoke_array *array, int p) {
    const range rows = array_rows(array, p);
    return (range){rows.begin * array->row_cells, rows.end * array->row_cells};
}

/* Where partition `p`'s rows lie among the whole array's bytes. */
static inline range array_byte_range(const yoke_array *array, int p) {
    const range rows = array_rows(array, p);
    return (range){rows.begin * array->row_bytes, rows.end * array->row_bytes};
}

static inline uint64_t array_bytes(const yoke_array *array) {
    return array->spec.shape[0] * array->row_bytes;
}
