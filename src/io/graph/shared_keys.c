#include "io/graph/shared_keys.h"

#include "base/host.h"

#include <stdlib.h>

static const char purpose[] = "numbering the vertices";

/* Adds each key's length to the end of its rank's span, having copied it there if `sorted` is not NULL. */
static void sort_by_rank(const yoke_ranks *ranks, key_kind kind, const byte_buffer *keys, range spans[],
                         char *sorted) {
    for (size_t offset = 0; offset < keys->size;) {
        const char *key = keys->bytes + offset;
        const size_t length = kind == ID_KEYS ? sizeof(uint64_t) : strlen(key) + 1;
        range *span = &spans[key_hash(key, length) % (uint64_t)ranks_size(ranks)];
        if (sorted)
            memcpy(sorted + span->end, key, length);
        span->end += length;
        offset += length;
    }
}

static yoke_status empty_spans(const yoke_ranks *ranks, range **spans, yoke_error *error) {
    TRY(host_allocate(spans, (uint64_t)ranks_size(ranks), sizeof **spans, purpose, error));
    memset(*spans, 0, (size_t)ranks_size(ranks) * sizeof **spans);
    return YOKE_OK;
}

/* Makes spans that begin at 0 follow one another, and returns their length. */
static uint64_t line_up(const yoke_ranks *ranks, range spans[]) {
    for (int r = 1; r < ranks_size(ranks); r++)
        spans[r] = (range){spans[r - 1].end, spans[r - 1].end + spans[r].end};
    return spans[ranks_size(ranks) - 1].end;
}

yoke_status keys_meet(yoke_ranks *ranks, key_kind kind, const byte_buffer *keys, byte_buffer *met,
                      yoke_error *error) {
    *met = (byte_buffer){0};
    range *spans = NULL;
    TRY(empty_spans(ranks, &spans, error));
    sort_by_rank(ranks, kind, keys, spans, NULL);
    char *sorted = NULL;
    yoke_status status = host_allocate(&sorted, line_up(ranks, spans), 1, purpose, error);
    if (status == YOKE_OK) {
        for (int r = 0; r < ranks_size(ranks); r++)
            spans[r].end = spans[r].begin;
        sort_by_rank(ranks, kind, keys, spans, sorted);
        uint64_t bytes = 0;
        status = ranks_deal(ranks, sorted, spans, &met->bytes, &bytes, error);
        met->size = met->capacity = bytes;
    }
    free(sorted);
    free(spans);
    return status;
}

static yoke_status gather(yoke_ranks *ranks, byte_buffer *keys, range spans[], yoke_error *error) {
    range *own = &spans[ranks_index(ranks)];
    own->end = keys->size;
    TRY(ranks_gather_items(ranks, spans, sizeof *spans, error));
    const uint64_t total = line_up(ranks, spans);
    TRY(buffer_reserve(keys, total - keys->size, error));
    memmove(keys->bytes + own->begin, keys->bytes, keys->size);
    keys->size = total;
    return ranks_gather(ranks, keys->bytes, spans, error);
}

yoke_status keys_gather(yoke_ranks *ranks, byte_buffer *keys, yoke_error *error) {
    range *spans = NULL;
    TRY(empty_spans(ranks, &spans, error));
    const yoke_status status = gather(ranks, keys, spans, error);
    free(spans);
    return status;
}
