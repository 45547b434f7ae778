#include "team/exchange.h"

#include "base/grow.h"
#include "device/traced/tracer.h"

#include <stdlib.h>

yoke_status exchange_add(yoke_team *team, exchange *plan, transfer added) {
    plan->bytes += added.bytes;
    if (added.bytes == 0 || !(team_drives(team, added.from) || team_drives(team, added.to)))
        return YOKE_OK;
    if (!GROW(plan->transfers, plan->capacity, (size_t)plan->count + 1))
        return FAIL_HOST_MEMORY(&team->error, 2 * plan->capacity * sizeof added);
    plan->transfers[plan->count++] = added;
    return YOKE_OK;
}

void exchange_clear(exchange *plan) {
    plan->count = 0;
    plan->bytes = 0;
}

void exchange_free(exchange *plan) {
    free(plan->transfers);
}

static bool crosses_ranks(const yoke_team *team, const transfer *move) {
    return team->parts[move->from].rank != team->parts[move->to].rank;
}

/* This rank's end, of a transfer that crosses ranks. */
static const partition *own_end(const yoke_team *team, const transfer *move) {
    return &team->parts[team_drives(team, move->from) ? move->from : move->to];
}

static bool is_staged(const yoke_team *team, const transfer *move) {
    if (crosses_ranks(team, move))
        return !own_end(team, move)->is_reachable;
    return move->from != move->to && !team->parts[move->to].is_direct[move->from];
}

/* Events cross neither back ends nor ranks, so there the threads themselves wait, and the phases give the
 * order. Another rank's device has no back end here. */
static bool shares_events(const yoke_team *team, const transfer *move) {
    return team->parts[move->from].device.hardware == team->parts[move->to].device.hardware;
}

static bool arrives_at(const partition *part, const transfer *move) {
    return move->to == part->index && crosses_ranks(part->team, move);
}

static yoke_status copy_to_staging(partition *part, exchange *plan) {
    uint64_t leaving = 0;
    uint64_t arriving = 0;
    for (int i = 0; i < plan->count; i++) {
        transfer *move = &plan->transfers[i];
        if (move->from != part->index && !arrives_at(part, move))
            continue;
        uint64_t *staged_bytes = move->from == part->index ? &leaving : &arriving;
        move->staged_at = *staged_bytes;
        *staged_bytes += is_staged(part->team, move) ? move->bytes : 0;
    }
    TRY(host_area_reserve(&part->staging, &part->device, leaving));
    TRY(host_area_reserve(&part->arrivals, &part->device, arriving));
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->from == part->index && is_staged(part->team, move))
            TRY(device_copy(&part->device, plan->queue, COPY_TO_HOST, part->staging.memory + move->staged_at,
                            move->source, move->bytes));
    }
    return YOKE_OK;
}

static yoke_status copy_to_target(partition *part, queue_id queue, const transfer *move) {
    const partition *sender = &part->team->parts[move->from];
    copy_arguments copy = {COPY_FROM_PEER, move->target, move->source, move->bytes, &sender->device};
    if (is_staged(part->team, move)) {
        copy.route = COPY_FROM_HOST;
        copy.source = (arrives_at(part, move) ? part->arrivals : sender->staging).memory + move->staged_at;
    } else if (arrives_at(part, move)) {
        return YOKE_OK;
    }
    return submit_copy(&part->device, queue, &copy);
}

static message message_for(const yoke_team *team, const transfer *move) {
    const partition *own = own_end(team, move);
    const bool is_incoming = own->index == move->to;
    void *data = is_incoming ? move->target : (void *)move->source;
    if (is_staged(team, move))
        data = exchange_place((is_incoming ? own->arrivals : own->staging).memory, (int64_t)move->staged_at);
    return (message){team->parts[is_incoming ? move->from : move->to].rank, is_incoming, data, move->bytes};
}

static yoke_status list_messages(yoke_team *team, const exchange *plan, message **messages, int *count) {
    TRY(host_allocate(messages, (uint64_t)plan->count, sizeof **messages, "the messages", &team->error));
    for (int i = 0; i < plan->count; i++)
        if (crosses_ranks(team, &plan->transfers[i]))
            (*messages)[(*count)++] = message_for(team, &plan->transfers[i]);
    return YOKE_OK;
}

yoke_status exchange_begin_rounds(yoke_team *team, const exchange *plan, uint64_t *rounds) {
    message *messages = NULL;
    int count = 0;
    TRY(list_messages(team, plan, &messages, &count));
    const yoke_status status = ranks_begin_rounds(team->ranks, messages, count, rounds, &team->error);
    free(messages);
    return status;
}

/* MPI gives back what it holds on a GPU through the calling thread's device. */
static yoke_status close_on_gpu(yoke_ranks *ranks, yoke_error *error) {
    device gpu = {.ordinal = ranks->used_gpu};
    const bool is_bound = cuda_backend()->bind(&gpu) == YOKE_OK;
    const yoke_status closed = ranks->calls->close(ranks, error);
    if (is_bound)
        cuda_backend()->unbind(&gpu);
    return closed;
}

/* MPI uses the calling thread's GPU for GPU memory. */
static yoke_status send_bound(yoke_team *team, const message *messages, int count) {
    device *gpu = NULL;
    for (int p = team->first; p < team->end; p++)
        if (team->parts[p].is_reachable && team->parts[p].device.ordinal != CPU_ORDINAL)
            gpu = &team->parts[p].device;
    if (gpu) {
        team->ranks->close_on_gpu = close_on_gpu;
        team->ranks->used_gpu = gpu->ordinal;
    }
    yoke_status bound = gpu ? gpu->hardware->bind(gpu) : YOKE_OK;
    yoke_status sent = YOKE_OK;
    if (bound == YOKE_OK) {
        sent = ranks_exchange(team->ranks, messages, count, &team->error);
        bound = gpu ? gpu->hardware->unbind(gpu) : YOKE_OK;
    }
    if (bound != YOKE_OK)
        team->error = team->failure = gpu->error;
    return bound ? bound : sent;
}

yoke_status exchange_messages(yoke_team *team, const exchange *plan) {
    if (!team->ranks)
        return YOKE_OK;
    const double started = host_seconds();
    message *messages = NULL;
    int count = 0;
    TRY(list_messages(team, plan, &messages, &count));
    const yoke_status status = send_bound(team, messages, count);
    free(messages);
    tracer_note(&team->parts[team->first].device, "MPI messages", started);
    return status;
}

yoke_status exchange_offer(partition *part, void *context) {
    exchange *plan = context;
    device *self = &part->device;
    bool takes_part = false;
    bool must_drain = false;
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->from != part->index && !arrives_at(part, move))
            continue;
        takes_part = true;
        must_drain |= !shares_events(part->team, move);
    }
    if (!takes_part)
        return YOKE_OK;
    TRY(copy_to_staging(part, plan));
    TRY(device_record(self, plan->queue, EVENT_OFFERED));
    return must_drain ? device_drain(self, plan->queue) : YOKE_OK;
}

static yoke_status take(partition *part, void *context) {
    const exchange *plan = context;
    device *self = &part->device;
    bool receives = false;
    bool must_drain = false;
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->to != part->index)
            continue;
        receives = true;
        if (shares_events(part->team, move))
            TRY(device_wait(self, plan->queue, &part->team->parts[move->from].device, EVENT_OFFERED));
        else
            must_drain |= !arrives_at(part, move);
        TRY(copy_to_target(part, plan->queue, move));
    }
    if (receives)
        TRY(device_record(self, plan->queue, EVENT_TAKEN));
    return must_drain ? device_drain(self, plan->queue) : YOKE_OK;
}

yoke_status exchange_take(yoke_team *team, exchange *plan) {
    TRY(exchange_messages(team, plan));
    return team_run(team, take, plan);
}

yoke_status exchange_start(yoke_team *team, exchange *plan) {
    TRY(team_run(team, exchange_offer, plan));
    return exchange_take(team, plan);
}

yoke_status exchange_settle(partition *part, void *context) {
    const exchange *plan = context;
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->from == part->index && shares_events(part->team, move))
            TRY(device_wait(&part->device, plan->queue, &part->team->parts[move->to].device, EVENT_TAKEN));
    }
    return YOKE_OK;
}

yoke_status exchange_push(partition *part, const exchange *plan) {
    push_arguments push = {0};
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        if (move->from == part->index && !move->is_stored)
            push.ranges[push.count++] = (struct pushed_range){move->target, move->source, move->bytes,
                                                              &part->team->parts[move->to].device};
        if (push.count == MOST_PUSHED || (push.count > 0 && i + 1 == plan->count)) {
            TRY(submit_push(&part->device, plan->queue, &push));
            push.count = 0;
        }
    }
    return YOKE_OK;
}

yoke_status exchange_follow_partners(partition *part, const exchange *plan, event_id event) {
    bool is_partner[MAX_PARTITIONS] = {false};
    for (int i = 0; i < plan->count; i++) {
        const transfer *move = &plan->transfers[i];
        is_partner[move->to] |= move->from == part->index;
        is_partner[move->from] |= move->to == part->index;
    }
    for (int p = 0; p < part->team->size; p++)
        if (is_partner[p] && p != part->index)
            TRY(device_wait(&part->device, plan->queue, &part->team->parts[p].device, event));
    return YOKE_OK;
}

bool exchange_is_staged(const yoke_team *team, const exchange *plan) {
    for (int i = 0; i < plan->count; i++)
        if (is_staged(team, &plan->transfers[i]))
            return true;
    return team->ranks != NULL;
}

yoke_status exchange_stage(partition *part, void *context) {
    exchange *plan = context;
    TRY(copy_to_staging(part, plan));
    return device_drain(&part->device, plan->queue);
}

yoke_status exchange_fetch(partition *part, const exchange *plan) {
    for (int i = 0; i < plan->count; i++)
        if (plan->transfers[i].to == part->index)
            TRY(copy_to_target(part, plan->queue, &plan->transfers[i]));
    return YOKE_OK;
}
