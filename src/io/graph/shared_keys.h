/* The union of the ranks' ids or names, in two steps: equal keys meet at one rank, which drops the repeats,
 * and then all get what is left. So no rank holds everyone's repeats. */
#pragma once

#include "base/hash.h"
#include "io/byte_buffer.h"
#include "ranks/ranks.h"

typedef enum key_kind { ID_KEYS /* uint64_t */, NAME_KEYS /* each with its NUL */ } key_kind;

/* Sends each key to the rank that its hash picks. `met` is to be freed. */
yoke_status keys_meet(yoke_ranks *ranks, key_kind kind, const byte_buffer *keys, byte_buffer *met,
                      yoke_error *error);
/* Replaces `keys` by those of all the ranks, in the ranks' order. */
yoke_status keys_gather(yoke_ranks *ranks, byte_buffer *keys, yoke_error *error);

static inline uint64_t key_hash(const char *key, size_t length) {
    uint64_t hash = length;
    for (size_t i = 0; i < length; i += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, key + i, min_u64(sizeof word, length - i));
        hash = mix64(hash + word);
    }
    return hash;
}
