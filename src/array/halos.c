#include "array/halos.h"

/* Adds the transfer that brings partition `to` the rows of `from` as they lie `shift` rows away. */
static yoke_status plan_halo(const yoke_array *array, const slab copies[], halo_reach reach, int from, int to,
                             int64_t shift, exchange *plan) {
    const range own = array_rows(array, to);
    const range theirs = array_rows(array, from);
    const int64_t low = (int64_t)own.begin - (int64_t)reach.before - shift;
    const int64_t high = (int64_t)own.end + (int64_t)reach.after - shift;
    const range rows =
        range_overlap((range){low > 0 ? (uint64_t)low : 0, high > 0 ? (uint64_t)high : 0}, theirs);
    if ((from == to && shift == 0) || range_length(own) == 0 || range_length(rows) == 0)
        return YOKE_OK;
    const int64_t row_bytes = (int64_t)array->row_bytes;
    const int64_t landing = (int64_t)rows.begin + shift - (int64_t)own.begin;
    return exchange_add(array->team, plan,
                        (transfer){.from = from,
                                   .to = to,
                                   .source = exchange_place(copies[from].cells,
                                                            (int64_t)(rows.begin - theirs.begin) * row_bytes),
                                   .target = exchange_place(copies[to].cells, landing * row_bytes),
                                   .bytes = range_length(rows) * array->row_bytes});
}

/* A halo may span several thin slabs, and may wrap around a short array more than once. */
yoke_status halos_plan(const yoke_array *array, const slab copies[], halo_reach reach, exchange *plan) {
    const uint64_t rows = array->spec.shape[0];
    const int64_t laps = reach.wraps ? (int64_t)divide_up(max_u64(reach.before, reach.after), rows) : 0;
    for (int to = 0; to < array->team->size; to++)
        for (int from = 0; from < array->team->size; from++)
            for (int64_t lap = -laps; lap <= laps; lap++)
                TRY(plan_halo(array, copies, reach, from, to, lap * (int64_t)rows, plan));
    return YOKE_OK;
}

yoke_status halos_fill(yoke_array *array, halo_reach reach) {
    exchange plan = {.queue = QUEUE_MAIN};
    yoke_status status = halos_plan(array, array->slabs, reach, &plan);
    status = status ? status : exchange_start(array->team, &plan);
    team_drain(array->team);
    exchange_free(&plan);
    return status;
}
