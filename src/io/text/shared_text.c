#include "io/text/shared_text.h"

#include "base/host.h"
#include "io/shared_input.h"

#include <stdlib.h>

enum { PROBE_BYTES = 4096 };

/* The first start of a line from `offset` on. */
static const char *next_start(span lines, uint64_t offset) {
    if (offset == 0)
        return lines.begin;
    line_reader last = {.rest = {lines.begin + offset - 1, lines.end}};
    lines_take(&last);
    return last.rest.begin;
}

static span share_of(span lines, const yoke_ranks *ranks, int rank) {
    const range even = range_share(span_length(lines), (uint64_t)ranks_size(ranks), (uint64_t)rank);
    return (span){next_start(lines, even.begin), next_start(lines, even.end)};
}

void text_keep_share(text_input *text) {
    const yoke_ranks *ranks = text->file->ranks;
    if (ranks)
        text->reader.rest = share_of(text->reader.rest, ranks, ranks_index(ranks));
}

static yoke_status deal_window(text_input *text, range shares[]) {
    yoke_ranks *ranks = text->file->ranks;
    yoke_error *error = text->reader.error;
    const bool is_dealer = ranks_index(ranks) == 0;
    TRY(shared_verdict(ranks, 0, is_dealer ? text_read_on(text) : YOKE_OK, error));
    const span lines = text->reader.rest;
    for (int r = 0; r < ranks_size(ranks) && is_dealer; r++) {
        const span share = share_of(lines, ranks, r);
        shares[r] = (range){(uint64_t)(share.begin - lines.begin), (uint64_t)(share.end - lines.begin)};
    }
    TRY(ranks_broadcast(ranks, 0, &text->is_last, sizeof text->is_last, error));
    TRY(ranks_broadcast(ranks, 0, shares, (uint64_t)ranks_size(ranks) * sizeof *shares, error));
    if (!is_dealer) {
        TRY(text_make_room(text, range_length(shares[ranks_index(ranks)])));
        return ranks_exchange(ranks, &(message){0, true, text->buffer.bytes, text->buffer.size}, 1, error);
    }
    text_keep_share(text);
    message *messages = NULL;
    TRY(host_allocate(&messages, (uint64_t)ranks_size(ranks), sizeof *messages, "the messages", error));
    for (int r = 1; r < ranks_size(ranks); r++)
        messages[r - 1] = (message){r, false, (char *)lines.begin + shares[r].begin, range_length(shares[r])};
    const yoke_status status = ranks_exchange(ranks, messages, ranks_size(ranks) - 1, error);
    free(messages);
    return status;
}

/* Where the last whole line among the file's `bytes` ends, or 0. */
static yoke_status find_last_end(const text_input *text, range bytes, uint64_t *end) {
    char probe[PROBE_BYTES];
    for (*end = 0; range_length(bytes) > 0;) {
        const range tail = {bytes.end - min_u64(range_length(bytes), PROBE_BYTES), bytes.end};
        TRY(input_read_at(text->file, tail, probe, text->reader.error));
        const size_t whole = text_whole_lines(probe, range_length(tail));
        if (whole > 0)
            *end = tail.begin + whole;
        if (whole > 0 || tail.begin == bytes.begin)
            break;
        bytes.end = tail.begin + 1; /* a CR is judged by the byte after it */
    }
    return YOKE_OK;
}

/* Each rank looks for the end of its own share of `window`. One that finds none gets an empty share. */
static yoke_status cut_window(const text_input *text, range window, range shares[]) {
    yoke_ranks *ranks = text->file->ranks;
    const range even = ranks_share(ranks, range_length(window));
    uint64_t *end = &shares[ranks_index(ranks)].end;
    TRY(find_last_end(
        text, (range){window.begin + even.begin, min_u64(window.begin + even.end + 1, window.end)}, end));
    TRY(ranks_gather_items(ranks, shares, sizeof *shares, text->reader.error));
    for (int r = 0; r < ranks_size(ranks); r++) {
        shares[r].begin = r > 0 ? shares[r - 1].end : window.begin;
        shares[r].end = max_u64(shares[r].begin, shares[r].end);
    }
    return YOKE_OK;
}

static yoke_status read_share(text_input *text, range shares[]) {
    const input_file *file = text->file;
    range *last = &shares[ranks_size(file->ranks) - 1];
    const uint64_t start = text->window.end;
    for (uint64_t size = text->sizes.window_bytes;; size = min_u64(2 * size, LONGEST_LINE)) {
        text->is_last = file->plain_size - start < size;
        TRY(cut_window(text, (range){start, min_u64(start + size, file->plain_size)}, shares));
        if (text->is_last)
            last->end = file->plain_size;
        if (text->is_last || last->end > start)
            break;
        if (size >= LONGEST_LINE)
            return text_refuse_long_line(text);
    }
    text->window = (range){start, last->end};
    const range own = shares[ranks_index(file->ranks)];
    TRY(text_make_room(text, range_length(own)));
    TRY(input_read_at(file, own, text->buffer.bytes, text->reader.error));
    if (own.end == file->plain_size)
        text_end_last_line(text);
    text->reader.rest.end = text->buffer.bytes + text->buffer.size;
    /* Parsers rely on the line end that was there a moment ago. */
    if (text->buffer.size > 0 && !is_line_end(text->reader.rest.end[-1]))
        return FAIL(text->reader.error, YOKE_BAD_INPUT, "%s: it changed while it was read", file->name);
    return YOKE_OK;
}

yoke_status text_next_share(text_input *text) {
    const yoke_ranks *ranks = text->file->ranks;
    if (!ranks)
        return text_read_on(text);
    range *shares = calloc((size_t)ranks_size(ranks), sizeof *shares);
    if (!shares)
        return FAIL_HOST_MEMORY(text->reader.error, (size_t)ranks_size(ranks) * sizeof *shares);
    const yoke_status status =
        text->file->is_on_every_rank ? read_share(text, shares) : deal_window(text, shares);
    free(shares);
    return status;
}
