/* Copies rows between an array and a caller's memory. */
#include "array/array.h"
#include "team/callers_memory.h"
#include "team/ring.h"

#include <yoke/memory.h>

#include <inttypes.h>

typedef struct row_copy {
    yoke_array *array;
    range rows;
    char *memory;
    bool is_gather;
} row_copy;

/* The rows that a partition and the caller have in common. */
typedef struct common_rows {
    char *ours, *theirs;
    uint64_t bytes;
} common_rows;

static common_rows common_with(const row_copy *job, int p) {
    const yoke_array *array = job->array;
    const range own = array_rows(array, p);
    const range both = range_overlap(own, job->rows);
    if (range_length(both) == 0)
        return (common_rows){0};
    return (common_rows){array->slabs[p].cells + (both.begin - own.begin) * array->row_bytes,
                         job->memory + (both.begin - job->rows.begin) * array->row_bytes,
                         range_length(both) * array->row_bytes};
}

static yoke_status stream_rows(partition *part, void *context) {
    const row_copy *job = context;
    const common_rows both = common_with(job, part->index);
    return job->is_gather ? ring_read(part, both.theirs, both.ours, both.bytes)
                          : ring_write(part, both.ours, both.theirs, both.bytes);
}

yoke_status array_fetch(yoke_array *array, void *host) {
    const range rows = {array_rows(array, array->team->first).begin, array->spec.shape[0]};
    return team_run(array->team, stream_rows, &(row_copy){array, rows, host, true});
}

static yoke_status copy_with_host(row_copy *job) {
    yoke_team *team = job->array->team;
    TRY(team_run(team, stream_rows, job));
    if (!job->is_gather)
        return YOKE_OK;
    uint64_t bounds[MAX_PARTITIONS + 1];
    bounds[0] = 0;
    for (int p = 0; p < team->size; p++)
        bounds[p + 1] = range_length(range_overlap((range){0, array_rows(job->array, p).end}, job->rows));
    return team_gather_between(team, job->memory, bounds, job->array->row_bytes);
}

static yoke_status copy_with_holder(const row_copy *job, const callers_memory *memory, int holder) {
    yoke_team *team = job->array->team;
    transfer moves[MAX_DEVICES];
    for (int p = 0; p < team->size; p++) {
        const common_rows both = common_with(job, p);
        moves[p] = job->is_gather ? (transfer){p, holder, both.ours, both.theirs, both.bytes}
                                  : (transfer){holder, p, both.theirs, both.ours, both.bytes};
    }
    pool borrowed[MAX_DEVICES] = {0};
    yoke_status status = memory_borrow(team, memory, holder, borrowed);
    status = status ? status : team_transfer(team, moves, team->size);
    team_release(team, borrowed);
    return status;
}

static yoke_status copy_rows(row_copy *job, size_t bytes) {
    const yoke_array *array = job->array;
    yoke_team *team = array->team;
    if (job->rows.end > array->spec.shape[0])
        return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                    "the array has %" PRIu64 " rows, so none from %" PRIu64 " up to %" PRIu64,
                    array->spec.shape[0], max_u64(job->rows.begin, array->spec.shape[0]), job->rows.end);
    const callers_memory memory = {"the rows", job->memory, range_length(job->rows) * array->row_bytes, 1};
    if (bytes != memory.bytes)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the rows have %" PRIu64 " bytes, not %zu", memory.bytes,
                    bytes);
    const uint64_t asked[] = {job->rows.begin, job->rows.end};
    TRY(ranks_require_same(team->ranks, asked, sizeof asked, "the range of rows", &team->error));
    int holder = ON_HOST;
    if (bytes > 0)
        TRY(memory_find_holder(team, &memory, &holder));
    return holder == ON_HOST ? copy_with_host(job) : copy_with_holder(job, &memory, holder);
}

/* Copies all but the job's rows, on a lone partition. */
static yoke_status copy_ends(partition *part, void *context) {
    const row_copy *job = context;
    const uint64_t bytes = job->rows.begin * job->array->row_bytes;
    const uint64_t last = job->rows.end * job->array->row_bytes;
    char *cells = job->array->slabs[0].cells;
    TRY(device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, cells, job->memory, bytes));
    TRY(device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, cells + last, job->memory + last, bytes));
    return device_drain(&part->device, QUEUE_MAIN);
}

yoke_status array_start_from(yoke_array *array, uint64_t halo, const void *memory, pool pools[],
                             bool *in_place) {
    yoke_team *team = array->team;
    const callers_memory start = {"the start", memory, array_bytes(array), 1};
    int ordinal = CPU_ORDINAL;
    TRY(memory_find_device(team, &start, &ordinal));
    TRY(array_reserve_empty_slabs(array, halo));
    const uint64_t rows = array->spec.shape[0];
    if (!in_place || team->size > 1 || 4 * halo > rows ||
        ordinal != device_real_ordinal(&team->parts[0].device) || !cells_are_aligned(memory))
        return copy_rows(&(row_copy){array, {0, rows}, (char *)memory, false}, start.bytes);
    *in_place = true;
    TRY(memory_borrow(team, &start, 0, pools));
    return team_run(team, copy_ends, &(row_copy){array, {2 * halo, rows - 2 * halo}, (char *)memory});
}

yoke_status yoke_array_scatter_rows(yoke_array *array, uint64_t first_row, uint64_t rows, const void *memory,
                                    size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    row_copy job = {array, {first_row, add_capped(first_row, rows)}, (char *)memory, false};
    return team_conclude(array->team, copy_rows(&job, bytes), error);
}

yoke_status yoke_array_gather_rows(yoke_array *array, uint64_t first_row, uint64_t rows, void *memory,
                                   size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    row_copy job = {array, {first_row, add_capped(first_row, rows)}, memory, true};
    return team_conclude(array->team, copy_rows(&job, bytes), error);
}

static yoke_status copy_whole(yoke_array *array, void *host, size_t bytes, bool is_gather) {
    yoke_team *team = array->team;
    if (bytes != array_bytes(array))
        return FAIL(&team->error, YOKE_BAD_ARGUMENT, "the array has %" PRIu64 " bytes, not %zu",
                    array_bytes(array), bytes);
    row_copy job = {array, {0, array->spec.shape[0]}, host, is_gather};
    int ordinal = CPU_ORDINAL;
    TRY(memory_find_device(team, &(callers_memory){"the array", host, bytes, 1}, &ordinal));
    return ordinal == CPU_ORDINAL ? copy_with_host(&job) : copy_rows(&job, bytes);
}

yoke_status yoke_array_scatter(yoke_array *array, const void *host, size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(host, error);
    return team_conclude(array->team, copy_whole(array, (void *)host, bytes, false), error);
}

yoke_status yoke_array_gather(yoke_array *array, void *host, size_t bytes, yoke_error *error) {
    REQUIRE(array, error);
    REQUIRE(host, error);
    return team_conclude(array->team, copy_whole(array, host, bytes, true), error);
}
