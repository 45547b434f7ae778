#include "io/text/text_input.h"

#include "base/host.h"
#include "io/shared_input.h"

#include <stdlib.h>

enum {
    FIRST_READ_BYTES = 1 << 14,
    FIRST_WINDOW_BYTES = 4 << 20,
    FIRST_WINDOW_LINES = 8,
    WINDOW_BYTES = 32 << 20,
    PIECE_BYTES = 1 << 18,
    PROBE_BYTES = 4096
};

/* Gives a failure to read or decode the number of the line that it cut short. */
static yoke_status place_failure(const text_input *text, const yoke_error *failure) {
    line_reader reader = text->reader;
    reader.number++;
    for (size_t i = 0; i < text->buffer.size; i++)
        reader.number += text->buffer.bytes[i] == '\n';
    const size_t prefix = min_u64(strlen(reader.name) + 2, strlen(failure->message));
    return LINE_FAIL(&reader, "%s", failure->message + prefix);
}

/* Reads by doubling, so that a small file gets a small buffer. */
static yoke_status fill_to(text_input *text, size_t size) {
    byte_buffer *buffer = &text->buffer;
    while (!text->is_last && buffer->size < size) {
        const size_t room = subtract_capped(buffer->capacity, buffer->size + 1 + TEXT_PADDING);
        const size_t wanted = min_u64(size - buffer->size, max_u64(room, buffer->size + FIRST_READ_BYTES));
        TRY(buffer_reserve(buffer, wanted + 1 + TEXT_PADDING, text->reader.error));
        size_t got = 0;
        yoke_error failure;
        const yoke_status status =
            input_read(text->file, buffer->bytes + buffer->size, wanted, &got, &failure);
        buffer->size += got;
        if (status != YOKE_OK)
            return place_failure(text, &failure);
        text->is_last = got < wanted;
    }
    return YOKE_OK;
}

/* The length of the whole lines. A CR at the very end may be half of a CRLF, and so waits. */
static size_t whole_lines(const char *bytes, size_t size) {
    const char *feed = memrchr(bytes, '\n', size);
    const size_t fed = feed ? (size_t)(feed + 1 - bytes) : 0;
    const char *carriage = memrchr(bytes + fed, '\r', subtract_capped(size, fed + 1));
    return carriage ? (size_t)(carriage + 1 - bytes) : fed;
}

/* For a buffer that reaches the end of the file. */
static void end_last_line(text_input *text) {
    byte_buffer *buffer = &text->buffer;
    /* DOS marks the end with Ctrl-Z. */
    buffer->size -= buffer->size > 0 && buffer->bytes[buffer->size - 1] == '\x1a';
    if (buffer->size > 0 && !is_line_end(buffer->bytes[buffer->size - 1]))
        buffer->bytes[buffer->size++] = '\n';
}

static yoke_status refuse_long_line(text_input *text) {
    text->reader.number++;
    return LINE_FAIL(&text->reader, "the line is longer than the limit of %d MiB", (int)(LONGEST_LINE / MIB));
}

static bool holds_lines(line_reader reader, int count) {
    while (count > 0 && lines_take(&reader))
        count--;
    return count == 0;
}

static yoke_status read_window(text_input *text, size_t size, int lines) {
    byte_buffer *buffer = &text->buffer;
    substring *rest = &text->reader.rest;
    for (;; size = min_u64(2 * size, LONGEST_LINE)) {
        TRY(fill_to(text, size));
        memset(buffer->bytes + buffer->size, 0, 1 + TEXT_PADDING);
        if (text->is_last)
            end_last_line(text);
        const size_t whole = text->is_last ? buffer->size : whole_lines(buffer->bytes, buffer->size);
        *rest = (substring){buffer->bytes, buffer->bytes + whole};
        const char *unfinished = text->joins_rows ? lines_join_rows(&text->reader, UINT64_MAX) : NULL;
        if (unfinished && !text->is_last)
            rest->end = unfinished;
        if (text->is_last || size >= LONGEST_LINE || holds_lines(text->reader, lines))
            break;
    }
    text->window = (range){text->window.end, text->window.end + substring_length(*rest)};
    return text->is_last || !substring_is_empty(*rest) ? YOKE_OK : refuse_long_line(text);
}

/* On this rank alone. */
static yoke_status read_on(text_input *text) {
    byte_buffer *buffer = &text->buffer;
    buffer->size -= range_length(text->window);
    memmove(buffer->bytes, buffer->bytes + range_length(text->window), buffer->size);
    return read_window(text, text->sizes.window_bytes, 1);
}

/* Makes the buffer and the reader's lines `size` bytes, which the caller fills. */
static yoke_status make_room(text_input *text, size_t size) {
    byte_buffer *buffer = &text->buffer;
    buffer->size = 0;
    TRY(buffer_reserve(buffer, size + 1 + TEXT_PADDING, text->reader.error));
    memset(buffer->bytes + size, 0, 1 + TEXT_PADDING);
    buffer->size = size;
    text->reader.rest = (substring){buffer->bytes, buffer->bytes + size};
    return YOKE_OK;
}

/* Gives the other ranks the window that rank 0 has read, or its failure. */
static yoke_status pass_on(text_input *text, yoke_status status) {
    yoke_ranks *ranks = text->file->ranks;
    yoke_error *error = text->reader.error;
    TRY(shared_verdict(ranks, 0, status, error));
    TRY(ranks_broadcast(ranks, 0, &text->window, sizeof text->window, error));
    TRY(ranks_broadcast(ranks, 0, &text->is_last, sizeof text->is_last, error));
    if (ranks_index(ranks) > 0)
        TRY(make_room(text, range_length(text->window)));
    return ranks_broadcast(ranks, 0, text->buffer.bytes, range_length(text->window), error);
}

yoke_status text_open(text_input *text, input_file *file, text_sizes sizes, yoke_error *error) {
    *text = (text_input){.file = file, .reader = {.name = file->name, .error = error}};
    text->sizes = (text_sizes){sizes.window_bytes ? sizes.window_bytes : WINDOW_BYTES,
                               sizes.piece_bytes ? sizes.piece_bytes : PIECE_BYTES};
    if (memchr(file->head, 0, file->head_size))
        return LINE_FAIL(&text->reader, "it is neither text nor a .npy file");
    const size_t size = min_u64(text->sizes.window_bytes, FIRST_WINDOW_BYTES);
    return pass_on(text,
                   ranks_index(file->ranks) == 0 ? read_window(text, size, FIRST_WINDOW_LINES) : YOKE_OK);
}

yoke_status text_next_line(text_input *text, const char *expected) {
    while (!lines_next(&text->reader)) {
        if (text->is_last)
            return LINE_FAIL(&text->reader, "the file ends before %s", expected);
        TRY(pass_on(text, ranks_index(text->file->ranks) == 0 ? read_on(text) : YOKE_OK));
    }
    return YOKE_OK;
}

void text_close(text_input *text) {
    free(text->buffer.bytes);
}

/* The first start of a line from `offset` on. */
static const char *next_start(substring lines, uint64_t offset) {
    if (offset == 0)
        return lines.begin;
    line_reader last = {.rest = {lines.begin + offset - 1, lines.end}};
    lines_take(&last);
    return last.rest.begin;
}

static substring share_of(substring lines, const yoke_ranks *ranks, int rank) {
    const range even = range_share(substring_length(lines), (uint64_t)ranks_size(ranks), (uint64_t)rank);
    return (substring){next_start(lines, even.begin), next_start(lines, even.end)};
}

void text_keep_share(text_input *text) {
    const yoke_ranks *ranks = text->file->ranks;
    text->parsed_before = (size_t)(text->reader.rest.begin - text->buffer.bytes);
    if (ranks)
        text->reader.rest = share_of(text->reader.rest, ranks, ranks_index(ranks));
}

static yoke_status deal_window(text_input *text, range shares[]) {
    yoke_ranks *ranks = text->file->ranks;
    yoke_error *error = text->reader.error;
    const bool is_dealer = ranks_index(ranks) == 0;
    TRY(shared_verdict(ranks, 0, is_dealer ? read_on(text) : YOKE_OK, error));
    const substring lines = text->reader.rest;
    for (int r = 0; r < ranks_size(ranks) && is_dealer; r++) {
        const substring share = share_of(lines, ranks, r);
        shares[r] = (range){(uint64_t)(share.begin - lines.begin), (uint64_t)(share.end - lines.begin)};
    }
    TRY(ranks_broadcast(ranks, 0, &text->is_last, sizeof text->is_last, error));
    TRY(ranks_broadcast(ranks, 0, shares, (uint64_t)ranks_size(ranks) * sizeof *shares, error));
    if (!is_dealer) {
        TRY(make_room(text, range_length(shares[ranks_index(ranks)])));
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
        const size_t whole = whole_lines(probe, range_length(tail));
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
            return refuse_long_line(text);
    }
    text->window = (range){start, last->end};
    const range own = shares[ranks_index(file->ranks)];
    TRY(make_room(text, range_length(own)));
    TRY(input_read_at(file, own, text->buffer.bytes, text->reader.error));
    if (own.end == file->plain_size)
        end_last_line(text);
    text->reader.rest.end = text->buffer.bytes + text->buffer.size;
    /* Parsers rely on the line end that was there a moment ago. */
    if (text->buffer.size > 0 && !is_line_end(text->reader.rest.end[-1]))
        return FAIL(text->reader.error, YOKE_BAD_INPUT, "%s: it changed while it was read", file->name);
    return YOKE_OK;
}

yoke_status text_next_share(text_input *text) {
    const yoke_ranks *ranks = text->file->ranks;
    text->parsed_before = 0;
    text->reads_shares = text->file->is_on_every_rank && !text->joins_rows;
    if (!ranks)
        return read_on(text);
    range *shares = calloc((size_t)ranks_size(ranks), sizeof *shares);
    if (!shares)
        return FAIL_HOST_MEMORY(text->reader.error, (size_t)ranks_size(ranks) * sizeof *shares);
    const yoke_status status = text->reads_shares ? read_share(text, shares) : deal_window(text, shares);
    free(shares);
    return status;
}

yoke_status text_retry_joined(text_input *text) {
    text->joins_rows = text->reader.has_joints = true;
    text->window.end = text->window.begin + text->parsed_before;
    if (text->reads_shares) {
        input_seek(text->file, text->window.begin);
        text->buffer.size = 0;
        text->is_last = false;
    }
    return text_next_share(text);
}
