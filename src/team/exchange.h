/* Moves ranges of device memory between partitions, by peer copy, through the host, or between ranks.
 *
 * An exchange is ordered within one queue on both sides: it comes after what was queued there before,
 * and before what is queued later. Its three parts must be in three successive phases, because a wait
 * only sees an event that has already been recorded. A task may do other work in those phases.
 * Between the first two, the ranks trade messages. Only the exchange's queue has been drained by then, so
 * the other one keeps computing. */
#pragma once

#include "team/team.h"

typedef struct transfer {
    int from, to;
    const void *source;
    void *target;
    uint64_t bytes;
    uint64_t staged_at; /* in the sender's staging area or, if that is another rank's, among the receiver's
                           arrivals */
    bool is_stored;     /* by the kernel that computes it */
} transfer;

typedef struct exchange {
    queue_id queue;
    int count;
    size_t capacity;
    transfer *transfers; /* those with an end on this rank */
    uint64_t bytes;      /* of all ranks' */
} exchange;

/* Every rank adds every transfer, in the same order. */
yoke_status exchange_add(yoke_team *team, exchange *plan, transfer added);
void exchange_clear(exchange *plan);
void exchange_free(exchange *plan);

/* A transfer's end within `buffer`, which is NULL if another rank holds it. */
static inline void *exchange_place(void *buffer, int64_t offset) {
    return buffer ? (char *)buffer + offset : NULL;
}

yoke_status exchange_offer(partition *part, void *plan);
/* Serial: the messages between ranks, and then the second phase. */
yoke_status exchange_take(yoke_team *team, exchange *plan);
yoke_status exchange_settle(partition *part, void *plan);
/* The first two parts, for a task with nothing else to do in their phases. */
yoke_status exchange_start(yoke_team *team, exchange *plan);

/* ranks_begin_rounds, where `plan` has the transfers of one round. */
yoke_status exchange_begin_rounds(yoke_team *team, const exchange *plan, uint64_t *rounds);

/* The same without events, for a task that has drained the senders' queues, and that drains the receivers'
 * before it changes a source. The first phase, and the serial messages after it, are needed only if
 * anything is staged or there are other ranks. */
bool exchange_is_staged(const yoke_team *team, const exchange *plan);
yoke_status exchange_stage(partition *part, void *plan);
yoke_status exchange_messages(yoke_team *team, const exchange *plan);
yoke_status exchange_fetch(partition *part, const exchange *plan);

/* On the device route a sender stores into its receivers, in an order that the schedule must give. */
yoke_status exchange_push(partition *part, const exchange *plan);
/* Holds the exchange's queue until `event` of each partition that this one sends to or receives from. */
yoke_status exchange_follow_partners(partition *part, const exchange *plan, event_id event);
