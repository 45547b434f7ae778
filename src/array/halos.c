#include "array/halos.h"

#include "base/abi.h"

#include <stdlib.h>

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

range halos_interior(const yoke_array *array, int p, uint64_t halo, bool wraps) {
    const range own = array_rows(array, p);
    const uint64_t low = !wraps && own.begin == 0 ? 0 : own.begin + halo;
    const uint64_t high =
        !wraps && own.end == array->spec.shape[0] ? own.end : subtract_capped(own.end, halo);
    return low < high ? (range){low, high} : (range){own.end, own.end};
}

yoke_status halos_fill(yoke_array *array, halo_reach reach) {
    exchange plan = {.queue = QUEUE_MAIN};
    yoke_status status = halos_plan(array, array->slabs, reach, &plan);
    status = status ? status : exchange_start(array->team, &plan);
    team_drain(array->team);
    exchange_free(&plan);
    return status;
}

typedef struct audit {
    const yoke_array *array;
    device_operation summing;
    exchange plan;
    uint64_t *sent; /* each transfer's checksum */
} audit;

/* Unlike a task's result, these rows are not for an injected fault to spoil. */
static void list_audited(const void *arguments, footprint *used) {
    const checksum_arguments *work = arguments;
    footprint_add(used, READS, work->data, range_length(work->elements) * dtype_size(work->dtype));
    footprint_add(used, READS | WRITES, work->sums, sizeof *work->sums);
}

static yoke_status sum_rows(partition *part, const audit *job, const void *rows, uint64_t bytes,
                            uint64_t *checksum) {
    const yoke_dtype dtype = job->array->spec.dtype;
    const checksum_arguments work = {(void *)rows, {0, bytes / dtype_size(dtype)}, dtype, .sums = part->sums};
    TRY(device_zero(&part->device, work.sums, sizeof *work.sums));
    TRY(device_submit(&part->device, QUEUE_MAIN, &job->summing, &work));
    return device_read(&part->device, checksum, &work.sums->checksum, sizeof *checksum);
}

static yoke_status sum_sent(partition *part, void *context) {
    const audit *job = context;
    for (int i = 0; i < job->plan.count; i++) {
        const transfer *move = &job->plan.transfers[i];
        if (move->from == part->index)
            TRY(sum_rows(part, job, move->source, move->bytes, &job->sent[i]));
    }
    return YOKE_OK;
}

static yoke_status compare_received(partition *part, void *context) {
    const audit *job = context;
    for (int i = 0; i < job->plan.count; i++) {
        const transfer *move = &job->plan.transfers[i];
        uint64_t received = job->sent[i];
        if (move->to == part->index)
            TRY(sum_rows(part, job, move->target, move->bytes, &received));
        if (received != job->sent[i])
            return DEVICE_FAIL(
                &part->device, "check a halo",
                "what device %s (partition %d) stored here did not arrive; run yoke check, and "
                "meanwhile force the host route",
                part->team->parts[move->from].device.name, move->from);
    }
    return YOKE_OK;
}

yoke_status halos_audit(const yoke_array *array, halo_reach reach) {
    yoke_team *team = array->team;
    audit job = {array, checksum_operation};
    job.summing.name = "check a halo";
    job.summing.list_extents = list_audited;
    yoke_status status = halos_plan(array, array->slabs, reach, &job.plan);
    if (status == YOKE_OK)
        status =
            host_allocate(&job.sent, (uint64_t)job.plan.count, sizeof *job.sent, "the halos", &team->error);
    status = status ? status : team_run(team, sum_sent, &job);
    status = status ? status : team_run(team, compare_received, &job);
    free(job.sent);
    exchange_free(&job.plan);
    return status;
}

yoke_status array_restore_halo(yoke_array *array) {
    return array_reserve_halo(array, array->spec.halo);
}

static yoke_status constant_for(yoke_dtype dtype, double cval, fill_rule *rule, yoke_error *error) {
    const double limit = dtype == YOKE_I32 ? 0x1p31 : 0x1p63;
    const bool fits = dtype_is_float(dtype) ? dtype == YOKE_F64 || !isfinite(cval) || isfinite((float)cval)
                                            : cval >= -limit && cval < limit && cval == floor(cval);
    if (!fits)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the array's type cannot hold a cval of %.17g", cval);
    *rule = (fill_rule){.pattern = YOKE_FILL_VALUE, .dtype = dtype};
    rule->bits = dtype == YOKE_F32   ? bits_of_f32((float)cval)
                 : dtype == YOKE_F64 ? bits_of_f64(cval)
                                     : (uint64_t)(int64_t)cval;
    return YOKE_OK;
}

static char *row_at(const yoke_array *array, int p, int64_t row) {
    return array->slabs[p].cells + (row - (int64_t)array_rows(array, p).begin) * (int64_t)array->row_bytes;
}

/* A row folds back no further than the halo reaches, so its source is on this device already. */
static yoke_status fill_outside(partition *part, queue_id queue, const halo_rule *job, int64_t first,
                                uint64_t rows) {
    const yoke_array *array = job->array;
    if (rows > 0 && job->boundary == YOKE_CONSTANT) {
        /* A forced geometry stores single cells, and so needs no alignment. */
        const uint64_t cells = rows * array->row_cells;
        const fill_arguments work = {
            row_at(array, part->index, first), {0, cells}, job->constant, yoke_geometry_for(cells)};
        return submit_fill(&part->device, queue, &work);
    }
    for (int64_t row = first; row < first + (int64_t)rows; row++)
        TRY(device_copy(
            &part->device, queue, COPY_WITHIN, row_at(array, part->index, row),
            row_at(array, part->index, fold_index(job->boundary, (int64_t)array->spec.shape[0], row)),
            array->row_bytes));
    return YOKE_OK;
}

yoke_status halos_fill_ends(const halo_rule *rule, partition *part, queue_id queue) {
    const uint64_t halo = rule->array->spec.halo;
    const uint64_t all_rows = rule->array->spec.shape[0];
    const range own = array_rows(rule->array, part->index);
    if (range_length(own) == 0 || rule->boundary == YOKE_WRAP)
        return YOKE_OK;
    TRY(fill_outside(part, queue, rule, (int64_t)own.begin - (int64_t)halo,
                     subtract_capped(halo, own.begin)));
    return fill_outside(part, queue, rule, (int64_t)all_rows, subtract_capped(own.end + halo, all_rows));
}

yoke_status halo_rule_make(halo_rule *rule, yoke_array *array, const yoke_exchange_options *options) {
    yoke_error *error = &array->team->error;
    if (array->spec.halo == 0)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the array has no halo to exchange: set `halo` in its spec");
    if ((unsigned)options->boundary > YOKE_CONSTANT)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_boundary", options->boundary);
    *rule = (halo_rule){array, options->boundary == YOKE_FIXED ? YOKE_CONSTANT : options->boundary};
    return rule->boundary == YOKE_CONSTANT
               ? constant_for(array->spec.dtype, options->cval, &rule->constant, error)
               : YOKE_OK;
}

static yoke_status fill_ends_now(partition *part, void *rule) {
    TRY(halos_fill_ends(rule, part, QUEUE_MAIN));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status fill_halos(yoke_array *array, const yoke_exchange_options *options) {
    halo_rule rule;
    TRY(halo_rule_make(&rule, array, options));
    TRY(array_restore_halo(array));
    TRY(halos_fill(array, halo_rule_reach(&rule)));
    return rule.boundary == YOKE_WRAP ? YOKE_OK : team_run(array->team, fill_ends_now, &rule);
}

yoke_status yoke_array_exchange(yoke_array *array, const yoke_exchange_options *options, yoke_error *error) {
    REQUIRE(array, error);
    USE_STANDARD_ARITHMETIC;
    yoke_exchange_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    return team_conclude(array->team, fill_halos(array, &given), error);
}
