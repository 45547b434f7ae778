#include "slabs.h"

#include <stdlib.h>

yoke_array *make_haloed(yoke_team *team, yoke_dtype dtype, uint64_t rows, uint64_t columns, uint64_t halo) {
    const yoke_array_spec spec = {sizeof spec, dtype, 2, .shape = {rows, columns}, .halo = halo};
    yoke_array *array = NULL;
    EXPECT_OK(yoke_array_create(team, &spec, &array, &last_error));
    return array;
}

yoke_status call_on(yoke_array *array, yoke_callback callback, void *context) {
    const yoke_work work = {sizeof work, callback, context, &array, 1};
    return yoke_for_each(array->team, &work, &last_error);
}

yoke_status read_cells(yoke_team *team, const yoke_part *part, void *host, const void *cells, size_t bytes) {
    return device_read(&team->parts[part->index].device, host, cells, bytes);
}

static yoke_status write_cells(yoke_team *team, const yoke_part *part, void *cells, const void *host,
                               size_t bytes) {
    return device_write(&team->parts[part->index].device, cells, host, bytes);
}

/* One step of the upwind preset with a coefficient of 1 along y: every row takes the one before. */
static yoke_status shift_rows(void *team, const yoke_part *part, yoke_error *error) {
    (void)error;
    const yoke_slab *own = part->slabs[0];
    double *rows = malloc(own->count * sizeof *rows);
    EXPECT(rows);
    yoke_status status =
        read_cells(team, part, rows, (double *)own->cells - own->row_cells, own->count * sizeof *rows);
    status = status ? status : write_cells(team, part, own->cells, rows, own->count * sizeof *rows);
    free(rows);
    return status;
}

yoke_status shift_both_ways(yoke_array *array, int turns) {
    const yoke_fill_options iota = {sizeof iota, YOKE_FILL_IOTA};
    const yoke_exchange_options wrap = {sizeof wrap, YOKE_WRAP};
    const yoke_stencil_options upwind = {sizeof upwind, YOKE_UPWIND, 2,
                                         {0, 1},        .steps = 1,  .boundary = YOKE_WRAP};
    TRY(yoke_fill(array, &iota, NULL, &last_error));
    for (int turn = 0; turn < turns; turn++) {
        TRY(yoke_array_exchange(array, &wrap, &last_error));
        TRY(call_on(array, shift_rows, array->team));
        TRY(yoke_stencil(array, &upwind, NULL, &last_error));
    }
    return YOKE_OK;
}

void expect_shifts(yoke_team *team) {
    const uint64_t rows = draw(1, 20);
    const uint64_t cells = rows * 7;
    yoke_array *array = make_haloed(team, YOKE_F64, rows, 7, draw(1, 40));
    EXPECT_OK(shift_both_ways(array, 3));
    double *seen = scratch(cells, sizeof *seen);
    EXPECT_OK(yoke_array_gather(array, seen, cells * sizeof *seen, &last_error));
    for (uint64_t i = 0; i < cells; i++)
        EXPECT(seen[(i + 6 * 7) % cells] == (double)i);
    yoke_array_destroy(array);
}
