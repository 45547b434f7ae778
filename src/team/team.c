#include "team/team.h"

#include "base/host.h"
#include "base/process.h"
#include "device/traced/tracer.h"
#include "team/placement.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>

static void serve_bound(partition *part, phase work, void *context) {
    device *self = &part->device;
    self->error.status = YOKE_OK;
    part->status = self->calls->bind(self);
    if (part->status != YOKE_OK)
        return;
    part->status = work(part, context);
    const yoke_status unbound = self->calls->unbind(self);
    part->status = part->status ? part->status : unbound;
}

static void serve(partition *part, phase work, void *context) {
    placement_enter(part);
    serve_bound(part, work, context);
    placement_leave(part);
}

static void serve_all(yoke_team *team, phase work, void *context) {
    const int count = team->end - team->first;
    if (count == 1) {
        /* Outside any region, a CPU partition's own loops reuse OpenMP's pool of threads. */
        serve(&team->parts[team->first], work, context);
        return;
    }
#pragma omp parallel num_threads(count)
    {
        /* Lets a partition use its share of the cores. The setting ends with the region. */
        omp_set_max_active_levels(omp_get_active_level() + 1);
        if (team->is_recording) {
#pragma omp for ordered schedule(static, 1)
            for (int p = team->first; p < team->end; p++) {
#pragma omp ordered
                serve(&team->parts[p], work, context);
            }
        } else {
            for (int p = team->first + omp_get_thread_num(); p < team->end; p += omp_get_num_threads())
                serve(&team->parts[p], work, context);
        }
    }
}

/* Returns the lowest failed partition's error, and keeps the first device failure for good. */
static const yoke_error *agree(yoke_team *team) {
    const yoke_error *first = NULL;
    for (int p = team->first; p < team->end; p++) {
        partition *part = &team->parts[p];
        if (part->device.notice[0])
            team_notice_here(team, "device %s: %s", part->device.name, part->device.notice);
        part->device.notice[0] = '\0';
        if (part->status == YOKE_OK)
            continue;
        first = first ? first : &part->device.error;
        if (part->status == YOKE_DEVICE_FAILED && team->failure.status == YOKE_OK)
            team->failure = part->device.error;
    }
    return first;
}

static yoke_status drain(partition *part, void *unused) {
    (void)unused;
    return part->is_open ? device_drain_all(&part->device) : YOKE_OK;
}

/* A child has neither its parent's GPUs nor its place among the ranks, and must leave both alone. */
static bool is_orphaned(yoke_team *team) {
    if (team->forks == process_forks())
        return false;
    bool has_gpu = false;
    for (int p = team->first; p < team->end; p++)
        has_gpu |= team->parts[p].device.ordinal != CPU_ORDINAL;
    if (!has_gpu && team->end - team->first == team->size)
        return false;
    error_set(&team->failure, YOKE_DEVICE_FAILED, "the team belongs to the parent: %s",
              has_gpu ? FORKED_CUDA : "this process was forked from a rank");
    team->ranks = NULL;
    return true;
}

void team_clean_up(yoke_team *team, phase work, void *context) {
    if (team->is_in_phase || is_orphaned(team))
        return;
    serve_all(team, work, context);
    agree(team);
}

void team_drain(yoke_team *team) {
    if (!team->is_recording)
        team_clean_up(team, drain, NULL);
}

static yoke_status await_caller(partition *part, void *unused) {
    (void)unused;
    return part->device.hardware->drain_default_queue(&part->device);
}

static yoke_status run_phase(yoke_team *team, phase work, void *context) {
    if (team->is_in_phase)
        return YOKE_BAD_ARGUMENT; /* team_conclude explains it */
    if (is_orphaned(team) || team->failure.status != YOKE_OK) {
        team->error = team->failure;
        return team->error.status;
    }
    team->is_in_phase = true;
    serve_all(team, work, context);
    team->is_in_phase = false;
    const yoke_error *first = agree(team);
    if (!first)
        return YOKE_OK;
    team->error = *first;
    /* The other partitions may still be copying to memory that the caller is about to free. */
    team_drain(team);
    return team->error.status;
}

yoke_status team_run(yoke_team *team, phase work, void *context) {
    if (team->awaits_caller && !team->is_in_phase) {
        team->awaits_caller = false;
        TRY(run_phase(team, await_caller, NULL));
    }
    return run_phase(team, work, context);
}

static yoke_status release(partition *part, void *pools) {
    return pool_release((pool *)pools + part->index);
}

void team_release(yoke_team *team, pool pools[]) {
    team_drain(team);
    team_clean_up(team, release, (void *)pools);
}

static void deliver_spans(yoke_team *team) {
    const uint64_t lost = tracer_deliver(team->tracer);
    if (lost > 0)
        team_notice(team, "the timeline lacks %" PRIu64 " of its spans, which could not be timed or kept",
                    lost);
}

static yoke_status settle_loans(yoke_team *team, yoke_status status) {
    const yoke_error first = team->error;
    yoke_status settled = YOKE_OK;
    for (team_loan *loan = team->loans; loan && settled == YOKE_OK; loan = loan->next)
        settled = loan->settle(loan);
    team->awaits_caller = true;
    if (status != YOKE_OK)
        team->error = first;
    return status ? status : settled;
}

yoke_status team_conclude(yoke_team *team, yoke_status status, yoke_error *error) {
    if (team->is_in_phase)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a callback cannot use its own team");
    if (team->loans)
        status = settle_loans(team, status);
    deliver_spans(team);
    is_orphaned(team);
    if (status == YOKE_OK && team->failure.status != YOKE_OK) {
        team->error = team->failure;
        status = team->error.status;
    }
    status = ranks_conclude(team->ranks, status, &team->error);
    if (status != YOKE_OK && error)
        *error = team->error;
    return status;
}

yoke_status team_gather_between(yoke_team *team, void *data, const uint64_t bounds[], uint64_t unit) {
    range ranges[MAX_PARTITIONS];
    for (int r = 0; r < ranks_size(team->ranks); r++) {
        const int first = team->starts[r];
        const int end = team->starts[r + 1];
        ranges[r] = bounds ? (range){bounds[first] * unit, bounds[end] * unit}
                           : (range){(uint64_t)first * unit, (uint64_t)end * unit};
    }
    return ranks_gather(team->ranks, data, ranges, &team->error);
}

yoke_status team_gather(yoke_team *team, void *items, size_t item_bytes) {
    return team_gather_between(team, items, NULL, item_bytes);
}

static yoke_status ask_free_memory(partition *part, void *bytes) {
    uint64_t *available = (uint64_t *)bytes + part->index;
    TRY(part->device.calls->free_memory(&part->device, available));
    *available += part->device.kept_bytes;
    return YOKE_OK;
}

/* The sum of `amounts` over the partitions on the same device as partition `p`. */
static uint64_t device_total(const yoke_team *team, int p, const uint64_t amounts[]) {
    uint64_t total = 0;
    for (int q = team->first; q < team->end; q++)
        if (team->parts[q].device.ordinal == team->parts[p].device.ordinal)
            total = add_capped(total, amounts[q]);
    return total;
}

/* Ranks on one host would each find room for their own share, until the system killed one of them. */
static yoke_status require_host_memory(yoke_team *team, const uint64_t bytes[], const char *job) {
    struct {
        uint64_t host, bytes;
    } needs[MAX_PARTITIONS];
    const int own = team->ranks->index;
    needs[own].host = (uint64_t)team->ranks->host;
    needs[own].bytes = 0;
    for (int p = team->first; p < team->end; p++)
        if (team->parts[p].device.ordinal == CPU_ORDINAL)
            needs[own].bytes = device_total(team, p, bytes);
    /* Until the ranks have met, none takes its share. */
    const uint64_t available = needs[own].bytes > 0 ? host_free_memory() : UINT64_MAX;
    TRY(ranks_gather_items(team->ranks, needs, sizeof *needs, &team->error));
    uint64_t needed = 0;
    for (int r = 0; r < team->ranks->size; r++)
        needed = add_capped(needed, needs[r].host == needs[own].host ? needs[r].bytes : 0);
    if (needed > available)
        return FAIL(&team->error, YOKE_OUT_OF_MEMORY,
                    "%s does not fit on a host with %d ranks: %s needed, %s free%s", job,
                    team->ranks->host_size, bytes_as_text(needed).text, bytes_as_text(available).text,
                    host_find_room().limit);
    return YOKE_OK;
}

yoke_status team_require_memory(yoke_team *team, const uint64_t bytes[], const char *job) {
    /* Asking takes longer than so small a task, whose allocation can still fail by itself. What a device has
     * kept is there without asking. */
    bool is_slight = !team->ranks && !team->checker;
    for (int p = team->first; p < team->end; p++)
        is_slight &= bytes[p] < MIB || bytes[p] <= team->parts[p].device.kept_bytes;
    if (is_slight)
        return YOKE_OK;
    uint64_t available[MAX_PARTITIONS] = {0};
    TRY(team_run(team, ask_free_memory, available));
    for (int p = team->first; p < team->end; p++) {
        const uint64_t needed = device_total(team, p, bytes);
        if (needed > available[p])
            return FAIL(&team->error, YOKE_OUT_OF_MEMORY,
                        "%s does not fit on device %s: %s needed, %s free%s", job, team->parts[p].device.name,
                        bytes_as_text(needed).text, bytes_as_text(available[p]).text,
                        device_room(&team->parts[p].device).limit);
    }
    return team->ranks ? require_host_memory(team, bytes, job) : YOKE_OK;
}

yoke_status team_free_share(yoke_team *team, uint64_t *bytes) {
    uint64_t available[MAX_PARTITIONS] = {0};
    TRY(team_run(team, ask_free_memory, available));
    for (int p = team->first; p < team->end; p++) {
        const device *self = &team->parts[p].device;
        const int ranks = team->ranks && self->ordinal == CPU_ORDINAL ? team->ranks->host_size : 1;
        available[p] /= (uint64_t)self->sharers * (uint64_t)ranks;
    }
    TRY(team_gather(team, available, sizeof *available));
    for (int p = 0; p < team->size; p++)
        *bytes = min_u64(*bytes, available[p]);
    return YOKE_OK;
}

yoke_status host_area_reserve(host_area *area, device *owner, uint64_t bytes) {
    if (bytes <= area->bytes)
        return YOKE_OK;
    /* Pinning is slow, so grow in doublings. */
    bytes = max_u64(bytes, 2 * area->bytes);
    TRY(device_drain_all(owner));
    area->bytes = 0;
    TRY(pool_release(&area->buffers));
    TRY(pool_allocate(&area->buffers, owner, MEMORY_HOST, bytes, &area->memory));
    area->bytes = bytes;
    return YOKE_OK;
}

yoke_status team_start_clock(yoke_team *team) {
    TRY(ranks_meet(team->ranks, &team->error));
    team->started = host_seconds();
    team->took_device_route = false;
    return YOKE_OK;
}

void team_discount(yoke_team *team, double seconds) {
    team->started += seconds;
}

yoke_status partition_finish(partition *part, void *unused) {
    (void)unused;
    TRY(device_drain_all(&part->device));
    part->seconds = host_seconds() - part->team->started;
    return YOKE_OK;
}

yoke_status team_stop_clock(yoke_team *team, double *slowest) {
    struct {
        range share;
        double seconds;
    } readings[MAX_PARTITIONS];
    for (int p = team->first; p < team->end; p++) {
        readings[p].share = team->parts[p].share;
        readings[p].seconds = team->parts[p].seconds;
    }
    TRY(team_gather(team, readings, sizeof *readings));
    *slowest = 0;
    for (int p = 0; p < team->size; p++) {
        if (!team_drives(team, p)) {
            team->parts[p].share = readings[p].share;
            team->parts[p].seconds = readings[p].seconds;
        }
        *slowest = fmax(*slowest, team->parts[p].seconds);
    }
    return YOKE_OK;
}

__attribute__((format(printf, 3, 0))) static void pass_on(yoke_team *team, bool names_rank,
                                                          const char *format, va_list arguments) {
    char text[512];
    const int used = names_rank ? snprintf(text, sizeof text, "rank %d: ", team->ranks->index) : 0;
    vsnprintf(text + used, sizeof text - (size_t)used, format, arguments);
    if (team->options.notice)
        team->options.notice(team->options.context, text);
}

void team_notice(yoke_team *team, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (ranks_index(team->ranks) == 0)
        pass_on(team, false, format, arguments);
    va_end(arguments);
}

void team_notice_here(yoke_team *team, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    pass_on(team, team->ranks != NULL, format, arguments);
    va_end(arguments);
}

yoke_status team_progress(yoke_team *team, const char *stage, uint64_t done, uint64_t total) {
    deliver_spans(team);
    if (team->options.progress && team->options.progress(team->options.context, stage, done, total))
        return FAIL(&team->error, YOKE_CANCELLED, "cancelled during '%s'", stage);
    return YOKE_OK;
}
