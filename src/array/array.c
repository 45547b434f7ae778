#include "array/array.h"

#include "array/fill.h"
#include "base/abi.h"
#include "team/ring.h"

#include <inttypes.h>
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

typedef struct move {
    yoke_array *array;
    uint64_t halo;
    pool pools[MAX_PARTITIONS]; /* the new buffers, and then the old ones */
} move;

static yoke_status move_slab(partition *part, void *context) {
    move *job = context;
    yoke_array *array = job->array;
    const int p = part->index;
    if (array->slabs[p].halo >= job->halo)
        return YOKE_OK;
    slab roomy;
    TRY(slab_allocate(array, part, job->halo, &job->pools[p], &roomy));
    TRY(device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, roomy.cells, array->slabs[p].cells,
                    range_length(array_byte_range(array, p))));
    slab_swap(array, p, &roomy, &job->pools[p]);
    return YOKE_OK;
}

yoke_status array_reserve_halo(yoke_array *array, uint64_t halo) {
    move job = {array, halo, {0}};
    const yoke_status status = team_run(array->team, move_slab, &job);
    team_release(array->team, job.pools);
    return status;
}

yoke_status array_require_field(const yoke_array *array) {
    if (!dtype_is_float(array->spec.dtype) || array->spec.rank > 3)
        return FAIL(&array->team->error, YOKE_BAD_ARGUMENT, "a field is an f32 or f64 array of 1 to 3 axes");
    return YOKE_OK;
}

static yoke_status measure(yoke_array *array, yoke_error *error) {
    const yoke_array_spec *spec = &array->spec;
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

static yoke_status place(yoke_array *array) {
    yoke_team *team = array->team;
    TRY(measure(array, &team->error));
    const yoke_array_spec *spec = &array->spec;
    uint64_t layout[2 + YOKE_MAX_RANK] = {spec->dtype, spec->halo};
    memcpy(layout + 2, spec->shape, (size_t)spec->rank * sizeof *layout);
    TRY(ranks_require_same(team->ranks, layout, sizeof layout, "the array's shape or type", &team->error));
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = multiply_capped(slab_bytes(array, p, array->spec.halo), array->spec.for_stencil ? 2 : 1);
    TRY(team_require_memory(team, bytes,
                            array->spec.for_stencil ? "the array with its second copy" : "the array"));
    return team_run(team, allocate, array);
}

yoke_status array_create(yoke_team *team, yoke_array_spec spec, yoke_array **made) {
    yoke_array *array = calloc(1, sizeof *array);
    if (!array)
        return FAIL_HOST_MEMORY(&team->error, sizeof *array);
    array->team = team;
    team_hold(team);
    array->spec = spec;
    array->spec.dtype = spec.dtype ? spec.dtype : YOKE_F32;
    const yoke_status status = place(array);
    if (status != YOKE_OK) {
        yoke_array_destroy(array);
        return status;
    }
    *made = array;
    return YOKE_OK;
}

yoke_status yoke_array_create(yoke_team *team, const yoke_array_spec *spec, yoke_array **array,
                              yoke_error *error) {
    REQUIRE(array, error);
    *array = NULL;
    REQUIRE(team, error);
    REQUIRE(spec, error);
    yoke_array_spec given;
    TRY(abi_read(&given, sizeof given, spec, error));
    const yoke_status status = team_conclude(team, array_create(team, given, array), error);
    if (status != YOKE_OK) {
        yoke_array_destroy(*array);
        *array = NULL;
    }
    return status;
}

void yoke_array_destroy(yoke_array *array) {
    if (!array)
        return;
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

typedef struct host_array {
    yoke_array *array;
    char *bytes;
    uint64_t skipped; /* of the array, in front of them */
} host_array;

static yoke_status scatter(partition *part, void *context) {
    const host_array *host = context;
    const range own = array_byte_range(host->array, part->index);
    return ring_write(part, host->array->slabs[part->index].cells, host->bytes + own.begin,
                      range_length(own));
}

static yoke_status gather(partition *part, void *context) {
    const host_array *host = context;
    const range own = array_byte_range(host->array, part->index);
    return ring_read(part, host->bytes + (own.begin - host->skipped), host->array->slabs[part->index].cells,
                     range_length(own));
}

yoke_status array_fetch(yoke_array *array, void *host) {
    return team_run(array->team, gather,
                    &(host_array){array, host, array_byte_range(array, array->team->first).begin});
}

static yoke_status copy_whole(yoke_array *array, phase direction, void *host, size_t bytes) {
    yoke_team *team = array->team;
    if (bytes != array_bytes(array))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the array has %" PRIu64 " bytes, not %zu",
                    array_bytes(array), bytes);
    TRY(team_run(team, direction, &(host_array){array, host, 0}));
    if (direction == scatter)
        return YOKE_OK;
    uint64_t bounds[MAX_PARTITIONS + 1];
    bounds[0] = 0;
    for (int p = 0; p < team->size; p++)
        bounds[p + 1] = array_rows(array, p).end;
    return team_gather_between(team, host, bounds, array->row_bytes);
}

yoke_status yoke_array_scatter(yoke_array *array, const void *host, size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(host, error);
    return team_conclude(array->team, copy_whole(array, scatter, (void *)host, bytes), error);
}

yoke_status yoke_array_gather(yoke_array *array, void *host, size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(host, error);
    return team_conclude(array->team, copy_whole(array, gather, host, bytes), error);
}

typedef struct summing {
    yoke_array *array;
    bool standardise_nans;
    array_sums sums[MAX_PARTITIONS];
} summing;

static yoke_status sum_slab(partition *part, void *context) {
    summing *job = context;
    const yoke_array *array = job->array;
    const int p = part->index;
    const checksum_arguments work = {array->slabs[p].cells, array_elements(array, p), array->spec.dtype,
                                     job->standardise_nans, part->sums};
    if (range_length(work.elements) == 0)
        return YOKE_OK;
    TRY(device_zero(&part->device, work.sums, sizeof *work.sums));
    TRY(submit_checksum(&part->device, QUEUE_MAIN, &work));
    return device_read(&part->device, &job->sums[p], work.sums, sizeof *work.sums);
}

yoke_status array_checksum(yoke_array *array, bool standardise_nans, array_sums *total) {
    summing job = {.array = array, .standardise_nans = standardise_nans};
    TRY(team_run(array->team, sum_slab, &job));
    TRY(team_gather(array->team, job.sums, sizeof *job.sums));
    *total = (array_sums){0, 0};
    for (int p = 0; p < array->team->size; p++) {
        total->checksum += job.sums[p].checksum;
        total->non_finite += job.sums[p].non_finite;
    }
    return YOKE_OK;
}
