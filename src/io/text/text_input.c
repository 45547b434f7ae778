#include "io/text/text_input.h"

#include "io/shared_input.h"

#include <stdlib.h>

enum {
    FIRST_READ_BYTES = 1 << 14,
    FIRST_WINDOW_BYTES = 4 << 20,
    FIRST_WINDOW_LINES = 8,
    WINDOW_BYTES = 32 << 20,
    PIECE_BYTES = 1 << 18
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

size_t text_whole_lines(const char *bytes, size_t size) {
    const char *feed = memrchr(bytes, '\n', size);
    const size_t fed = feed ? (size_t)(feed + 1 - bytes) : 0;
    const char *carriage = memrchr(bytes + fed, '\r', subtract_capped(size, fed + 1));
    return carriage ? (size_t)(carriage + 1 - bytes) : fed;
}

void text_end_last_line(text_input *text) {
    byte_buffer *buffer = &text->buffer;
    /* DOS marks the end with Ctrl-Z. */
    buffer->size -= buffer->size > 0 && buffer->bytes[buffer->size - 1] == '\x1a';
    if (buffer->size > 0 && !is_line_end(buffer->bytes[buffer->size - 1]))
        buffer->bytes[buffer->size++] = '\n';
}

yoke_status text_refuse_long_line(text_input *text) {
    text->reader.number++;
    return LINE_FAIL(&text->reader, "the line is longer than the limit of %d MiB", (int)(LONGEST_LINE / MIB));
}

static bool holds_lines(const byte_buffer *buffer, int count) {
    line_reader reader = {
        .rest = {buffer->bytes, buffer->bytes + text_whole_lines(buffer->bytes, buffer->size)}};
    while (count > 0 && lines_take(&reader))
        count--;
    return count == 0;
}

static yoke_status read_window(text_input *text, size_t size, int lines) {
    byte_buffer *buffer = &text->buffer;
    for (;; size = min_u64(2 * size, LONGEST_LINE)) {
        TRY(fill_to(text, size));
        memset(buffer->bytes + buffer->size, 0, 1 + TEXT_PADDING);
        if (text->is_last || size >= LONGEST_LINE || holds_lines(buffer, lines))
            break;
    }
    if (text->is_last)
        text_end_last_line(text);
    const size_t whole = text->is_last ? buffer->size : text_whole_lines(buffer->bytes, buffer->size);
    text->reader.rest = (span){buffer->bytes, buffer->bytes + whole};
    text->window = (range){text->window.end, text->window.end + whole};
    return text->is_last || whole > 0 ? YOKE_OK : text_refuse_long_line(text);
}

yoke_status text_read_on(text_input *text) {
    byte_buffer *buffer = &text->buffer;
    buffer->size -= range_length(text->window);
    memmove(buffer->bytes, buffer->bytes + range_length(text->window), buffer->size);
    return read_window(text, text->sizes.window_bytes, 1);
}

yoke_status text_make_room(text_input *text, size_t size) {
    byte_buffer *buffer = &text->buffer;
    buffer->size = 0;
    TRY(buffer_reserve(buffer, size + 1 + TEXT_PADDING, text->reader.error));
    memset(buffer->bytes + size, 0, 1 + TEXT_PADDING);
    buffer->size = size;
    text->reader.rest = (span){buffer->bytes, buffer->bytes + size};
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
        TRY(text_make_room(text, range_length(text->window)));
    return ranks_broadcast(ranks, 0, text->buffer.bytes, range_length(text->window), error);
}

yoke_status text_open(text_input *text, input_file *file, text_sizes sizes, yoke_error *error) {
    *text = (text_input){.file = file, .reader = {.name = file->name, .error = error}};
    text->sizes = (text_sizes){sizes.window_bytes ? sizes.window_bytes : WINDOW_BYTES,
                               sizes.piece_bytes ? sizes.piece_bytes : PIECE_BYTES};
    if (memchr(file->head, 0, file->head_size))
        return LINE_FAIL(&text->reader, "it is neither text nor a .npy file");
    const size_t size = min_u64(text->sizes.window_bytes, FIRST_WINDOW_BYTES);
    TRY(pass_on(text, ranks_index(file->ranks) == 0 ? read_window(text, size, FIRST_WINDOW_LINES) : YOKE_OK));
    if (input_starts_with(file, "\xef\xbb\xbf", 3))
        text->reader.rest.begin += 3;
    return YOKE_OK;
}

yoke_status text_next_line(text_input *text, const char *expected) {
    while (!lines_next(&text->reader)) {
        if (text->is_last)
            return LINE_FAIL(&text->reader, "the file ends before %s", expected);
        TRY(pass_on(text, ranks_index(text->file->ranks) == 0 ? text_read_on(text) : YOKE_OK));
    }
    return YOKE_OK;
}

void text_close(text_input *text) {
    free(text->buffer.bytes);
}
