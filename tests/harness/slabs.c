#include "slabs.h"

#include <yoke/schedule.h>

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

shuttle draw_shuttle(void) {
    shuttle plan = {.rows = draw(1, 60)};
    plan.columns = draw(1, 9);
    plan.halo = draw(1, 5);
    for (int i = 0; i < 2; i++)
        plan.shifts[i] = (int64_t)draw(0, 2 * plan.halo) - (int64_t)plan.halo;
    plan.boundary = draw(0, 1) ? YOKE_WRAP : (yoke_boundary)draw(YOKE_FIXED, YOKE_CONSTANT);
    plan.overlaps = draw(0, 2) > 0;
    plan.repetitions = draw(1, plan.boundary == YOKE_WRAP ? 12 : 4);
    return plan;
}

typedef struct shuttle_leg {
    yoke_team *team;
    int64_t shift;
} shuttle_leg;

static yoke_status copy_shifted(void *context, const yoke_part *part, yoke_error *error) {
    (void)error;
    const shuttle_leg *leg = context;
    const yoke_slab *from = part->slabs[0];
    device *self = &leg->team->parts[part->index].device;
    const copy_arguments copy = {COPY_WITHIN, part->slabs[1]->cells,
                                 (double *)from->cells + leg->shift * (int64_t)from->row_cells,
                                 from->count * sizeof(double)};
    return self->hardware->submit(self, QUEUE_MAIN, &copy_operation, &copy);
}

/* Lists a repetition in `steps`, or without those makes its calls. */
static yoke_status shuttle_once(const shuttle *plan, yoke_array *arrays[3], shuttle_leg legs[2],
                                yoke_schedule *steps, yoke_reduce_result *sum) {
    const yoke_exchange_options ends = {sizeof ends, plan->boundary, -7};
    const yoke_schedule_options options = {sizeof options, plan->overlaps};
    for (int i = 0; i < 2; i++) {
        const yoke_work work = {sizeof work, copy_shifted, &legs[i], &arrays[i], 2};
        if (plan->shifts[i] != 0)
            TRY(steps ? yoke_schedule_exchange(steps, arrays[i], &ends, &last_error)
                      : yoke_array_exchange(arrays[i], &ends, &last_error));
        TRY(steps ? yoke_schedule_for_each(steps, &work, &options, &last_error)
                  : yoke_for_each(legs[i].team, &work, &last_error));
        if (i == 0)
            TRY(steps ? yoke_schedule_reduce(steps, arrays[0], YOKE_SUM, sum, &last_error)
                      : yoke_array_reduce(arrays[0], YOKE_SUM, sum, &last_error));
    }
    return YOKE_OK;
}

/* `cells` has room for the sum behind them. */
static yoke_status shuttle_cells(yoke_team *team, const shuttle *plan, bool is_scheduled, double *cells) {
    const yoke_array_spec spec = {sizeof spec, YOKE_F64, 2, 0, {plan->rows, plan->columns}, plan->halo};
    const yoke_fill_options iota = {sizeof iota, YOKE_FILL_IOTA};
    yoke_reduce_result sum = {.size = sizeof sum};
    shuttle_leg legs[] = {{team, plan->shifts[0]}, {team, plan->shifts[1]}};
    yoke_array *arrays[3] = {NULL};
    yoke_schedule *steps = NULL;
    yoke_status status = yoke_array_create(team, &spec, &arrays[0], &last_error);
    status = status ? status : yoke_array_create(team, &spec, &arrays[1], &last_error);
    status = status ? status : yoke_fill(arrays[0], &iota, NULL, &last_error);
    arrays[2] = arrays[0];
    if (status == YOKE_OK && is_scheduled)
        status = yoke_schedule_create(team, &steps, &last_error);
    for (uint64_t i = 0; i < (is_scheduled ? 1 : plan->repetitions) && status == YOKE_OK; i++)
        status = shuttle_once(plan, arrays, legs, steps, &sum);
    if (status == YOKE_OK && is_scheduled)
        status = yoke_schedule_run(steps, plan->repetitions, &last_error);
    const uint64_t count = plan->rows * plan->columns;
    status = status ? status : yoke_array_gather(arrays[0], cells, count * sizeof *cells, &last_error);
    cells[count] = sum.value;
    yoke_schedule_destroy(steps);
    yoke_array_destroy(arrays[0]);
    yoke_array_destroy(arrays[1]);
    return status;
}

yoke_status run_shuttle(yoke_team *team, shuttle plan) {
    const size_t count = plan.rows * plan.columns + 1;
    double *expected = scratch(2 * count, sizeof *expected);
    const yoke_team_options on_cpu = {sizeof on_cpu, "cpu"};
    yoke_team *alone = NULL;
    EXPECT_OK(yoke_team_open(&on_cpu, &alone, &last_error));
    EXPECT_OK(shuttle_cells(alone, &plan, false, expected));
    close_team(alone);
    TRY(shuttle_cells(team, &plan, true, expected + count));
    return memcmp(expected, expected + count, count * sizeof *expected) == 0
               ? YOKE_OK
               : FAIL(&last_error, YOKE_WRONG_RESULT, "the separate calls give other cells");
}
