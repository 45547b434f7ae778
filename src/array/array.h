/* An array split into slabs along its first axis. */
#pragma once

#include "base/hash.h"
#include "team/team.h"

/* One partition's copy of its rows, with room for `halo` rows in front and behind. */
typedef struct slab {
    char *cells; /* the first row that it owns; aligned, unless it is a caller's */
    uint64_t halo;
} slab;

typedef struct array_home array_home; /* see home.c */

struct yoke_array {
    yoke_team *team;
    yoke_array_spec spec;
    uint64_t row_cells, row_bytes;
    slab slabs[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
    array_home *home; /* NULL unless the caller knows its memory */
};

/* yoke_array_create, failing through the team's error. */
yoke_status array_create(yoke_team *team, yoke_array_spec spec, yoke_array **made);
/* Gives a new array its slabs, failing through the team's error. */
typedef yoke_status (*slab_supplier)(yoke_array *array, const void *context);
/* The whole of a public call that makes an array. */
yoke_status array_open(yoke_team *team, const yoke_array_spec *spec, slab_supplier supply,
                       const void *context, yoke_array **made, yoke_error *error);
/* Checks the spec, and fills in what follows from it. */
yoke_status array_measure(yoke_array *array, yoke_error *error);
yoke_slab array_describe_slab(const yoke_array *array, int p);
/* Between calls, an array that has a home holds no other buffers. */
void array_release_home(yoke_array *array);

/* Failing through the team's error too. The first fetches this rank's rows, to the start of `host`. */
yoke_status array_fetch(yoke_array *array, void *host);
yoke_status array_save(yoke_array *array, const char *path);
yoke_status array_save_vti(yoke_array *const arrays[], const char *const names[], size_t count,
                           const char *path);
yoke_status array_draw(yoke_array *array, const char *path, const yoke_picture_options *options);
yoke_status array_checksum(yoke_array *array, bool standardise_nans, array_sums *total);
/* The same, standardising NaNs, but with a checksum of 0, which is twice as quick. */
yoke_status array_count_non_finite(yoke_array *array, array_sums *total);
/* Refuses all but an f32 or f64 array of 1 to 3 axes. */
yoke_status array_require_field(const yoke_array *array);

/* Shares no code with the fill. `data` holds the array's `elements`. */
yoke_status verify_fill(const yoke_array_spec *spec, const yoke_fill_options *options, const void *data,
                        range elements, int threads, yoke_error *error);

/* Gives the slabs at least `halo` rows of room and aligns them, moving them if need be. */
yoke_status array_reserve_halo(yoke_array *array, uint64_t halo);
/* The same, and moves them out of memory that the caller knows, for a task that passes them to other arrays.
 */
yoke_status array_reserve_own_slabs(yoke_array *array, uint64_t halo);
/* The same as the first, for an array that is to get its cells from a caller's `memory`. If a lone partition
 * can read them where they are, it borrows them into `pools`, copies only twice `halo` rows at each end, and
 * sets `in_place`, which may be NULL to forbid that. Otherwise it copies them all. */
yoke_status array_start_from(yoke_array *array, uint64_t halo, const void *memory, pool pools[],
                             bool *in_place);
/* For the last of these. */
yoke_status array_reserve_empty_slabs(yoke_array *array, uint64_t halo);

uint64_t slab_bytes(const yoke_array *array, int p, uint64_t halo);
yoke_status slab_allocate(const yoke_array *array, partition *part, uint64_t halo, pool *buffers, slab *made);

/* Whether kernels may load and store 16 bytes at a time. */
static inline bool cells_are_aligned(const void *cells) {
    return (uintptr_t)cells % 16 == 0;
}

static inline void slab_swap(yoke_array *array, int p, slab *other, pool *other_buffers) {
    const slab cells = array->slabs[p];
    pool buffers = array->pools[p];
    array->slabs[p] = *other;
    array->pools[p] = *other_buffers;
    *other = cells;
    *other_buffers = buffers;
}

static inline bool arrays_are_alike(const yoke_array *one, const yoke_array *other) {
    return one->team == other->team && one->spec.dtype == other->spec.dtype &&
           one->spec.rank == other->spec.rank &&
           memcmp(one->spec.shape, other->spec.shape, (size_t)one->spec.rank * sizeof(uint64_t)) == 0;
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
