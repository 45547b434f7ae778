#include "ranks/ranks.h"

#include "base/hash.h"
#include "base/host.h"

#include <yoke/ranks.h>

#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* How far out a rank is. One that is further out answers roll calls until the others have come as far. */
enum { IN_OPERATION = 0, IN_CONCLUSION = 1 << 20, IN_AGREEMENT, IN_CLOSING };

typedef enum collective { COMPARING = 1, COMBINING, BROADCASTING, GATHERING, EXCHANGING } collective;

/* Each is the greatest over the ranks, so a least value travels complemented. */
enum { FIRST_FAILED, ANY_WELL, OUTERMOST, INNERMOST, GREATEST_TAG, LEAST_TAG, ROLL_WORDS };

static const char rank_prefix[] = "rank ";

static yoke_status sent(yoke_ranks *ranks, yoke_status status, yoke_error *error) {
    if (status != YOKE_OK)
        *error = ranks->failure;
    return status;
}

/* Leaves in `own` the error of the first rank that came with one. An error that `is_known` from an earlier
 * roll call outranks a new one, which can only be its consequence. */
static yoke_status call_roll(yoke_ranks *ranks, uint64_t at, uint64_t tag, bool is_known, yoke_error *own,
                             uint64_t roll[ROLL_WORDS]) {
    TRY(sent(ranks, ranks->failure.status, own));
    roll[FIRST_FAILED] = own->status ? (uint64_t)is_known << 32 | ~(uint32_t)ranks->index : 0;
    roll[ANY_WELL] = own->status == YOKE_OK;
    roll[OUTERMOST] = at;
    roll[INNERMOST] = ~at;
    roll[GREATEST_TAG] = tag;
    roll[LEAST_TAG] = ~tag;
    TRY(sent(ranks, ranks->calls->combine(ranks, COMBINE_MAX, roll, ROLL_WORDS, &ranks->failure), own));
    if (roll[FIRST_FAILED] == 0) {
        if (roll[OUTERMOST] != ~roll[INNERMOST])
            error_set(own, YOKE_BAD_ARGUMENT, "the ranks did not all make the same calls");
        return YOKE_OK;
    }
    const int failed = (int)~(uint32_t)roll[FIRST_FAILED];
    yoke_error theirs = *own;
    TRY(sent(ranks, ranks->calls->broadcast(ranks, failed, &theirs, sizeof theirs, &ranks->failure), own));
    if (roll[ANY_WELL] && strncmp(theirs.message, rank_prefix, strlen(rank_prefix)) != 0)
        error_set(own, theirs.status, "%s%d: %s", rank_prefix, failed, theirs.message);
    else
        *own = theirs;
    return YOKE_OK;
}

/* `detail` is whatever the ranks must agree on for the operation's messages to match. */
static yoke_status begin(yoke_ranks *ranks, collective kind, uint64_t detail, const char *what,
                         yoke_error *error) {
    yoke_error own = {0};
    uint64_t roll[ROLL_WORDS];
    if (call_roll(ranks, IN_OPERATION, random_at(kind, detail), false, &own, roll) == YOKE_OK &&
        !own.status && roll[GREATEST_TAG] != ~roll[LEAST_TAG])
        error_set(&own, YOKE_BAD_ARGUMENT, "the ranks differ in %s",
                  what ? what : "their calls or arguments");
    if (own.status != YOKE_OK && error)
        *error = own;
    return own.status;
}

static yoke_status wait_at(yoke_ranks *ranks, uint64_t at, yoke_status status, yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return status;
    yoke_error own = {0};
    if (status != YOKE_OK)
        error_set(&own, status, "%.*s", (int)sizeof own.message - 1, error ? error->message : "failed");
    uint64_t roll[ROLL_WORDS];
    bool is_known = false;
    while (call_roll(ranks, at, 0, is_known, &own, roll) == YOKE_OK && ~roll[INNERMOST] < at)
        is_known = true;
    if (own.status != YOKE_OK && error)
        *error = own;
    return own.status;
}

yoke_status ranks_conclude(yoke_ranks *ranks, yoke_status status, yoke_error *error) {
    return wait_at(ranks, (uint64_t)(IN_CONCLUSION - (ranks ? ranks->nesting : 0)), status, error);
}

yoke_status ranks_meet(yoke_ranks *ranks, yoke_error *error) {
    return ranks_require_same(ranks, NULL, 0, NULL, error);
}

yoke_status yoke_ranks_agree(yoke_ranks *ranks, yoke_status status, yoke_error *error) {
    return wait_at(ranks, IN_AGREEMENT, status, error);
}

yoke_status yoke_ranks_close(yoke_ranks *ranks, yoke_error *error) {
    if (!ranks)
        return YOKE_OK;
    const yoke_status status = wait_at(ranks, IN_CLOSING, YOKE_OK, error);
    const yoke_status closed =
        (ranks->close_on_gpu ? ranks->close_on_gpu : ranks->calls->close)(ranks, status ? NULL : error);
    return status ? status : closed;
}

int yoke_ranks_index(const yoke_ranks *ranks) {
    return ranks_index(ranks);
}

int yoke_ranks_size(const yoke_ranks *ranks) {
    return ranks_size(ranks);
}

int ranks_threads(const yoke_ranks *ranks) {
    if (ranks_size(ranks) == 1 || getenv("OMP_NUM_THREADS"))
        return omp_get_max_threads();
    return (int)min_u64((uint64_t)omp_get_max_threads(), max_u64((uint64_t)ranks->cores, 1));
}

static uint64_t fingerprint(const void *data, size_t bytes) {
    uint64_t print = bytes;
    for (size_t i = 0; i < bytes; i++)
        print = random_at(print, ((const unsigned char *)data)[i]);
    return print;
}

yoke_status ranks_require_same(yoke_ranks *ranks, const void *data, size_t bytes, const char *what,
                               yoke_error *error) {
    return ranks_size(ranks) == 1 ? YOKE_OK : begin(ranks, COMPARING, fingerprint(data, bytes), what, error);
}

yoke_status ranks_require_same_text(yoke_ranks *ranks, const char *text, const char *what,
                                    yoke_error *error) {
    return ranks_require_same(ranks, text, text ? strlen(text) + 1 : 0, what, error);
}

yoke_status ranks_combine(yoke_ranks *ranks, combination how, uint64_t *values, uint64_t count,
                          yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return YOKE_OK;
    TRY(begin(ranks, COMBINING, random_at(how, count), NULL, error));
    return sent(ranks, ranks->calls->combine(ranks, how, values, count, &ranks->failure), error);
}

yoke_status ranks_broadcast(yoke_ranks *ranks, int root, void *data, uint64_t bytes, yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return YOKE_OK;
    TRY(begin(ranks, BROADCASTING, random_at((uint64_t)root, bytes), NULL, error));
    return sent(ranks, ranks->calls->broadcast(ranks, root, data, bytes, &ranks->failure), error);
}

static yoke_status exchange(yoke_ranks *ranks, collective kind, uint64_t detail, const message *messages,
                            int count, yoke_error *error) {
    TRY(begin(ranks, kind, detail, NULL, error));
    return sent(ranks, ranks->calls->exchange(ranks, messages, count, &ranks->failure), error);
}

typedef struct rounds {
    uint64_t promised, traded; /* messages */
    int count;
    message stand_ins[]; /* followed by their data, whose pages are touched only after a failure */
} rounds;

yoke_status ranks_exchange(yoke_ranks *ranks, const message *messages, int count, yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return YOKE_OK;
    if (!ranks->rounds)
        return exchange(ranks, EXCHANGING, 0, messages, count, error);
    ranks->rounds->traded += (uint64_t)count;
    return sent(ranks, ranks->calls->exchange(ranks, messages, count, &ranks->failure), error);
}

yoke_status ranks_begin_rounds(yoke_ranks *ranks, const message *messages, int count, uint64_t *wanted,
                               yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return YOKE_OK;
    size_t bytes = sizeof(rounds) + (size_t)count * sizeof *messages;
    for (int i = 0; i < count; i++)
        bytes += messages[i].bytes;
    rounds *made = calloc(1, bytes);
    if (!made)
        return FAIL_HOST_MEMORY(error, bytes);
    char *data = (char *)(made->stand_ins + count);
    for (int i = 0; i < count; data += messages[i++].bytes)
        made->stand_ins[i] = (message){messages[i].peer, messages[i].is_incoming, data, messages[i].bytes};
    uint64_t least = ~*wanted;
    const yoke_status status = ranks_combine(ranks, COMBINE_MAX, &least, 1, error);
    if (status != YOKE_OK) {
        free(made);
        return status;
    }
    *wanted = ~least;
    made->count = count;
    made->promised = *wanted * (uint64_t)count;
    ranks->rounds = made;
    return YOKE_OK;
}

yoke_status ranks_end_rounds(yoke_ranks *ranks, yoke_status status, yoke_error *error) {
    rounds *open = ranks ? ranks->rounds : NULL;
    if (!open)
        return status;
    while (open->traded < open->promised && ranks->failure.status == YOKE_OK) {
        const int done = (int)(open->traded % (uint64_t)open->count);
        const yoke_status kept = ranks_exchange(ranks, open->stand_ins + done, open->count - done, error);
        status = kept ? kept : status;
    }
    ranks->rounds = NULL;
    free(open);
    return status;
}

/* A message to and from each other rank. With `is_one_for_all`, all are sent this rank's own range. */
static yoke_status exchange_with_all(yoke_ranks *ranks, uint64_t detail, const char *source,
                                     const range outgoing[], bool is_one_for_all, char *target,
                                     const range incoming[], yoke_error *error) {
    message *messages = NULL;
    TRY(host_allocate(&messages, 2 * (uint64_t)ranks->size, sizeof *messages, "the messages", error));
    int count = 0;
    for (int r = 0; r < ranks->size; r++) {
        const range out = outgoing[is_one_for_all ? ranks->index : r];
        if (r != ranks->index && range_length(incoming[r]) > 0)
            messages[count++] = (message){r, true, target + incoming[r].begin, range_length(incoming[r])};
        if (r != ranks->index && range_length(out) > 0)
            messages[count++] = (message){r, false, (char *)source + out.begin, range_length(out)};
    }
    const yoke_status status = exchange(ranks, GATHERING, detail, messages, count, error);
    free(messages);
    return status;
}

yoke_status ranks_gather(yoke_ranks *ranks, void *data, const range ranges[], yoke_error *error) {
    if (ranks_size(ranks) == 1)
        return YOKE_OK;
    const uint64_t detail = fingerprint(ranges, (size_t)ranks->size * sizeof *ranges);
    return exchange_with_all(ranks, detail, data, ranges, true, data, ranges, error);
}

static yoke_status item_ranges(const yoke_ranks *ranks, range **ranges, size_t item_bytes,
                               yoke_error *error) {
    TRY(host_allocate(ranges, (uint64_t)ranks_size(ranks), sizeof **ranges, "the messages", error));
    for (uint64_t r = 0; r < (uint64_t)ranks_size(ranks); r++)
        (*ranges)[r] = (range){r * item_bytes, (r + 1) * item_bytes};
    return YOKE_OK;
}

yoke_status ranks_gather_items(yoke_ranks *ranks, void *items, size_t item_bytes, yoke_error *error) {
    range *ranges = NULL;
    TRY(item_ranges(ranks, &ranges, item_bytes, error));
    const yoke_status status = ranks_gather(ranks, items, ranges, error);
    free(ranges);
    return status;
}

/* Turns each rank's range for this one into where it lands. `slots` is from item_ranges. */
static yoke_status deal(yoke_ranks *ranks, const char *data, const range ranges[], const range slots[],
                        range incoming[], char **received, uint64_t *total, yoke_error *error) {
    const int own = ranks_index(ranks);
    incoming[own] = ranges[own];
    if (ranks_size(ranks) > 1)
        TRY(exchange_with_all(ranks, 0, (const char *)ranges, slots, false, (char *)incoming, slots, error));
    for (int r = 0; r < ranks_size(ranks); r++) {
        incoming[r] = (range){*total, *total + range_length(incoming[r])};
        *total = incoming[r].end;
    }
    TRY(host_allocate(received, *total, 1, "what other ranks send", error));
    if (range_length(ranges[own]) > 0)
        memcpy(*received + incoming[own].begin, data + ranges[own].begin, range_length(ranges[own]));
    return ranks_size(ranks) > 1
               ? exchange_with_all(ranks, 1, data, ranges, false, *received, incoming, error)
               : YOKE_OK;
}

yoke_status ranks_deal(yoke_ranks *ranks, const void *data, const range ranges[], void *received,
                       uint64_t *received_bytes, yoke_error *error) {
    range *slots = NULL;
    range *incoming = NULL;
    char *arrived = NULL;
    *received_bytes = 0;
    yoke_status status = item_ranges(ranks, &slots, sizeof *ranges, error);
    status = status ? status : item_ranges(ranks, &incoming, 0, error);
    status = status ? status : deal(ranks, data, ranges, slots, incoming, &arrived, received_bytes, error);
    memcpy(received, (void *)&arrived, sizeof arrived);
    free(slots);
    free(incoming);
    return status;
}
