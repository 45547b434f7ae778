/* What the ranks of a job do together. NULL is a lone process, for which all of it is trivial.
 *
 * Every rank runs the same serial code, and any of them may fail anywhere in it. So each operation here
 * begins with a roll call, the same for all of them. A rank that has failed returns to ranks_conclude, and
 * answers roll calls from there until the others, whose operations fail with its error, have come too. Code
 * in between needs only TRY. Call these from serial code, never from a phase. */
#pragma once

#include "base/sizes.h"
#include "ranks/transport.h"

static inline int ranks_index(const yoke_ranks *ranks) {
    return ranks ? ranks->index : 0;
}

static inline int ranks_size(const yoke_ranks *ranks) {
    return ranks ? ranks->size : 1;
}

/* This rank's even share of `count` items. */
static inline range ranks_share(const yoke_ranks *ranks, uint64_t count) {
    return range_share(count, (uint64_t)ranks_size(ranks), (uint64_t)ranks_index(ranks));
}

/* The items of `rank` where `count` are shared evenly between partitions, and rank r drives `starts[r]` up to
 * `starts[r + 1]` of those. */
static inline range ranks_share_by_partition(const yoke_ranks *ranks, const int starts[], int rank,
                                             uint64_t count) {
    const uint64_t partitions = (uint64_t)starts[ranks_size(ranks)];
    return (range){range_share(count, partitions, (uint64_t)starts[rank]).begin,
                   range_share(count, partitions, (uint64_t)starts[rank + 1]).begin};
}

/* OpenMP's count, but ranks that may use the same cores share them. */
int ranks_threads(const yoke_ranks *ranks);

/* Ends a public call with the same status and message on every rank: those of the first failure, and of the
 * lowest rank among those that failed at once. */
yoke_status ranks_conclude(yoke_ranks *ranks, yoke_status status, yoke_error *error);

/* With 1 before a public call makes others, and with -1 after, so that their conclusions are told apart. */
static inline void ranks_nest(yoke_ranks *ranks, int change) {
    if (ranks)
        ranks->nesting += change;
}

/* A roll call alone. */
yoke_status ranks_meet(yoke_ranks *ranks, yoke_error *error);
/* Refuses to go on unless every rank has the same `bytes` at `data`, which are `what`. */
yoke_status ranks_require_same(yoke_ranks *ranks, const void *data, size_t bytes, const char *what,
                               yoke_error *error);
/* The same for a string, which may be NULL. */
yoke_status ranks_require_same_text(yoke_ranks *ranks, const char *text, const char *what, yoke_error *error);
/* In place, with the result on every rank. */
yoke_status ranks_combine(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                          yoke_error *error);
yoke_status ranks_broadcast(yoke_ranks *ranks, int root, void *data, uint64_t bytes, yoke_error *error);
/* Rank r has the bytes `ranges[r]` of `data`, and every rank gets them all. */
yoke_status ranks_gather(yoke_ranks *ranks, void *data, const range ranges[], yoke_error *error);
/* The same where rank r has item r. */
yoke_status ranks_gather_items(yoke_ranks *ranks, void *items, size_t item_bytes, yoke_error *error);
/* Every rank calls it, with or without messages, and both ends of a message know its size. */
yoke_status ranks_exchange(yoke_ranks *ranks, const message *messages, int count, yoke_error *error);
/* Lets neighbours trade for a while without waiting for all the others. Each rank promises to go through
 * the same `messages` in each round, in one ranks_exchange or in several, and those then have no roll call.
 * Only the messages' peers and sizes count here. `rounds` is lowered to the least that any rank asks for.
 * Nothing else in this header may come before ranks_end_rounds, which must follow a success. */
yoke_status ranks_begin_rounds(yoke_ranks *ranks, const message *messages, int count, uint64_t *rounds,
                               yoke_error *error);
/* A rank that has failed keeps its promise here, with zeros, and the others hear why at the next roll call.
 * Passes `status` on. */
yoke_status ranks_end_rounds(yoke_ranks *ranks, yoke_status status, yoke_error *error);
/* Sends the bytes `ranges[r]` of `data` to each rank r, this one included. `received`, the address of a
 * pointer that is to be freed, gets what was sent here, in the order of the senders. */
yoke_status ranks_deal(yoke_ranks *ranks, const void *data, const range ranges[], void *received,
                       uint64_t *received_bytes, yoke_error *error);
