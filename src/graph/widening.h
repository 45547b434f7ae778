/* Turns the 32-bit words that algorithms keep into the depths and ids that a caller gets. */
#pragma once

#include "device/operation.h"

/* Widens one word of each record. */
typedef struct widen_arguments {
    const uint32_t *records; /* NULL if entry i is just i */
    uint32_t record_words, word;
    uint64_t count;
    uint32_t vertices;   /* if not 0, the words are positions, and become ids or -1 */
    const uint64_t *ids; /* as an edge_list's, with `first_id` */
    uint64_t first_id;
    void *target;
    yoke_dtype dtype; /* YOKE_I32 or YOKE_I64 */
} widen_arguments;

DECLARE_OPERATION(widen_column, widen_arguments);

YOKE_INLINE void widen_entry(const widen_arguments *work, uint64_t i) {
    const uint32_t word = work->records ? work->records[i * work->record_words + work->word] : (uint32_t)i;
    int64_t entry = work->vertices ? -1 : (int32_t)word;
    if (word < work->vertices)
        entry = (int64_t)(work->ids ? work->ids[word] : work->first_id + word);
    if (work->dtype == YOKE_I32)
        ((int32_t *)work->target)[i] = (int32_t)entry;
    else
        ((int64_t *)work->target)[i] = entry;
}
