#include "array/array.h"

#include "array/fill.h"
#include "base/abi.h"

#include <stdlib.h>

static uint64_t front_bytes(const yoke_array *array, uint64_t halo) {
    return round_up(halo * array->row_bytes, MEMORY_ALIGNMENT);
}

uint64_t slab_bytes(const yoke_array *array, int p, uint64_t halo) {
    const uint64_t own = range_length(array_byte_range(array, p));
    return own ? own + 2 * front_bytes(array, halo) : 0;
}

yoke_status slab_allocate(const yoke_array *array, partition *part, uint64_t halo, pool *buffers,
                          slab *made) {
    const uint64_t bytes = slab_bytes(array, part->index, halo);
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, bytes, &made->cells));
    made->cells += bytes ? front_bytes(array, halo) : 0;
    made->halo = halo;
    return YOKE_OK;
}

static yoke_status allocate(partition *part, void *context) {
    yoke_array *array = context;
    return slab_allocate(array, part, array->spec.halo, &array->pools[part->index],
                         &array->slabs[part->index]);
}

typedef enum move_kind { KEEP_CELLS, DROP_CELLS, LEAVE_HOME } move_kind;

typedef struct move {
    yoke_array *array;
    uint64_t halo;
    move_kind kind;
    pool pools[MAX_PARTITIONS]; /* the new buffers, and then the old ones */
} move;

static bool must_move(const move *job, int p) {
    const slab *own = &job->array->slabs[p];
    return own->halo < job->halo || !cells_are_aligned(own->cells) ||
           (job->kind == LEAVE_HOME && job->array->home);
}

static yoke_status move_slab(partition *part, void *context) {
    move *job = context;
    yoke_array *array = job->array;
    const int p = part->index;
    if (!must_move(job, p))
        return YOKE_OK;
    slab roomy;
    TRY(slab_allocate(array, part, job->halo, &job->pools[p], &roomy));
    if (job->kind != DROP_CELLS)
        TRY(device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, roomy.cells, array->slabs[p].cells,
                        range_length(array_byte_range(array, p))));
    slab_swap(array, p, &roomy, &job->pools[p]);
    return YOKE_OK;
}

static yoke_status move_slabs(move *job) {
    yoke_team *team = job->array->team;
    bool moves_any = false;
    for (int p = team->first; p < team->end; p++)
        moves_any |= must_move(job, p);
    if (!moves_any)
        return YOKE_OK;
    const yoke_status status = team_run(team, move_slab, job);
    team_release(team, job->pools);
    return status;
}

yoke_status array_reserve_halo(yoke_array *array, uint64_t halo) {
    return move_slabs(&(move){array, halo, KEEP_CELLS});
}

yoke_status array_reserve_own_slabs(yoke_array *array, uint64_t halo) {
    return move_slabs(&(move){array, halo, LEAVE_HOME});
}

yoke_status array_reserve_empty_slabs(yoke_array *array, uint64_t halo) {
    return move_slabs(&(move){array, halo, DROP_CELLS});
}

yoke_slab array_describe_slab(const yoke_array *array, int p) {
    const range rows = array_rows(array, p);
    const range cells = array_elements(array, p);
    const bool is_empty = range_length(rows) == 0;
    return (yoke_slab){.size = sizeof(yoke_slab),
                       .cells = is_empty ? NULL : array->slabs[p].cells,
                       .offset = cells.begin,
                       .count = range_length(cells),
                       .first_row = rows.begin,
                       .rows = range_length(rows),
                       .row_cells = array->row_cells,
                       .halo = is_empty ? 0 : array->spec.halo,
                       .dtype = array->spec.dtype};
}

yoke_status array_require_field(const yoke_array *array) {
    if (!dtype_is_float(array->spec.dtype) || array->spec.rank > 3)
        return FAIL(&array->team->error, YOKE_BAD_ARGUMENT, "a field is an f32 or f64 array of 1 to 3 axes");
    return YOKE_OK;
}

yoke_status array_measure(yoke_array *array, yoke_error *error) {
    yoke_array_spec *spec = &array->spec;
    spec->dtype = spec->dtype ? spec->dtype : YOKE_F32;
    if (spec->dtype < YOKE_F32 || spec->dtype > YOKE_I64)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_dtype", spec->dtype);
    if (spec->rank < 1 || spec->rank > YOKE_MAX_RANK)
        return FAIL(error, YOKE_BAD_ARGUMENT, "an array has 1 to %d axes, not %d", YOKE_MAX_RANK, spec->rank);
    array->row_cells = 1;
    for (int axis = 0; axis < spec->rank; axis++) {
        if (spec->shape[axis] == 0)
            return FAIL(error, YOKE_BAD_ARGUMENT, "axis %d of the array is empty", axis);
        array->row_cells = multiply_capped(array->row_cells, axis ? spec->shape[axis] : 1);
    }
    array->row_bytes = multiply_capped(array->row_cells, dtype_size(spec->dtype));
    if (multiply_capped(array->row_bytes, add_capped(spec->shape[0], multiply_capped(spec->halo, 2))) >
        INT64_MAX)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the array's size in bytes overflows 63 bits");
    return YOKE_OK;
}

static yoke_status allocate_slabs(yoke_array *array, const void *unused) {
    (void)unused;
    yoke_team *team = array->team;
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = multiply_capped(slab_bytes(array, p, array->spec.halo), array->spec.for_stencil ? 2 : 1);
    TRY(team_require_memory(team, bytes,
                            array->spec.for_stencil ? "the array with its second copy" : "the array"));
    return team_run(team, allocate, array);
}

static yoke_status place(yoke_array *array, slab_supplier supply, const void *context) {
    yoke_team *team = array->team;
    TRY(array_measure(array, &team->error));
    const yoke_array_spec *spec = &array->spec;
    uint64_t layout[2 + YOKE_MAX_RANK] = {spec->dtype, spec->halo};
    memcpy(layout + 2, spec->shape, (size_t)spec->rank * sizeof *layout);
    TRY(ranks_require_same(team->ranks, layout, sizeof layout, "the array's shape or type", &team->error));
    return supply(array, context);
}

static yoke_status make(yoke_team *team, yoke_array_spec spec, slab_supplier supply, const void *context,
                        yoke_array **made) {
    yoke_array *array = calloc(1, sizeof *array);
    if (!array)
        return FAIL_HOST_MEMORY(&team->error, sizeof *array);
    array->team = team;
    team_hold(team);
    array->spec = spec;
    const yoke_status status = place(array, supply, context);
    if (status != YOKE_OK) {
        yoke_array_destroy(array);
        return status;
    }
    *made = array;
    return YOKE_OK;
}

yoke_status array_create(yoke_team *team, yoke_array_spec spec, yoke_array **made) {
    return make(team, spec, allocate_slabs, NULL, made);
}

yoke_status array_open(yoke_team *team, const yoke_array_spec *spec, slab_supplier supply,
                       const void *context, yoke_array **made, yoke_error *error) {
    yoke_array_spec given;
    TRY(abi_read(&given, sizeof given, spec, error));
    const yoke_status status = team_conclude(team, make(team, given, supply, context, made), error);
    if (status != YOKE_OK) {
        yoke_array_destroy(*made);
        *made = NULL;
    }
    return status;
}

yoke_status yoke_array_create(yoke_team *team, const yoke_array_spec *spec, yoke_array **array,
                              yoke_error *error) {
    REQUIRE(array, error);
    *array = NULL;
    REQUIRE(team, error);
    REQUIRE(spec, error);
    return array_open(team, spec, allocate_slabs, NULL, array, error);
}

void yoke_array_destroy(yoke_array *array) {
    if (!array)
        return;
    if (array->home)
        array_release_home(array);
    else
        team_release(array->team, array->pools);
    team_let_go(array->team);
    free(array);
}

yoke_status yoke_array_describe(const yoke_array *array, yoke_array_spec *spec, yoke_error *error) {
    REQUIRE(array, error);
    TRY(abi_check(spec, error));
    abi_write(spec, &array->spec, sizeof array->spec);
    return YOKE_OK;
}

typedef struct summing {
    yoke_array *array;
    bool standardise_nans, skips_checksum;
    array_sums sums[MAX_PARTITIONS];
} summing;

static yoke_status sum_slab(partition *part, void *context) {
    summing *job = context;
    const yoke_array *array = job->array;
    const int p = part->index;
    const checksum_arguments work = {
        array->slabs[p].cells, array_elements(array, p), array->spec.dtype, job->standardise_nans, part->sums,
        job->skips_checksum};
    if (range_length(work.elements) == 0)
        return YOKE_OK;
    TRY(device_zero(&part->device, work.sums, sizeof *work.sums));
    TRY(submit_checksum(&part->device, QUEUE_MAIN, &work));
    return device_read(&part->device, &job->sums[p], work.sums, sizeof *work.sums);
}

static yoke_status add_up(yoke_array *array, bool standardise_nans, bool skips_checksum, array_sums *total) {
    summing job = {array, standardise_nans, skips_checksum};
    TRY(team_run(array->team, sum_slab, &job));
    TRY(team_gather(array->team, job.sums, sizeof *job.sums));
    *total = (array_sums){0, 0};
    for (int p = 0; p < array->team->size; p++) {
        total->checksum += job.sums[p].checksum;
        total->non_finite += job.sums[p].non_finite;
    }
    return YOKE_OK;
}

yoke_status array_checksum(yoke_array *array, bool standardise_nans, array_sums *total) {
    return add_up(array, standardise_nans, false, total);
}

yoke_status array_count_non_finite(yoke_array *array, array_sums *total) {
    return add_up(array, true, true, total);
}
