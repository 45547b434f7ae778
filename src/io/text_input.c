#include "io/text_input.h"

#include <stdlib.h>

enum {
    FIRST_READ_BYTES = 1 << 14,
    FIRST_WINDOW_BYTES = 4 << 20,
    FIRST_WINDOW_LINES = 8,
    WINDOW_BYTES = 32 << 20,
    PIECE_BYTES = 1 << 18
};

static bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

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
static size_t whole_lines(const byte_buffer *buffer) {
    const char *feed = memrchr(buffer->bytes, '\n', buffer->size);
    const size_t fed = feed ? (size_t)(feed + 1 - buffer->bytes) : 0;
    const char *carriage = memrchr(buffer->bytes + fed, '\r', subtract_capped(buffer->size - 1, fed));
    return carriage ? (size_t)(carriage + 1 - buffer->bytes) : fed;
}

static bool holds_lines(const byte_buffer *buffer, int count) {
    line_reader reader = {.rest = {buffer->bytes, buffer->bytes + whole_lines(buffer)}};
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
    if (text->is_last) {
        /* DOS marks the end with Ctrl-Z. */
        buffer->size -= buffer->size > 0 && buffer->bytes[buffer->size - 1] == '\x1a';
        if (buffer->size > 0 && !is_line_end(buffer->bytes[buffer->size - 1]))
            buffer->bytes[buffer->size++] = '\n';
    }
    text->reader.rest =
        (span){buffer->bytes, buffer->bytes + (text->is_last ? buffer->size : whole_lines(buffer))};
    if (text->is_last || !span_is_empty(text->reader.rest))
        return YOKE_OK;
    text->reader.number++;
    return LINE_FAIL(&text->reader, "the line is longer than the limit of %d MiB", (int)(LONGEST_LINE / MIB));
}

yoke_status text_open(text_input *text, input_file *file, text_sizes sizes, yoke_error *error) {
    *text = (text_input){.file = file, .reader = {.name = file->name, .error = error}};
    text->sizes = (text_sizes){sizes.window_bytes ? sizes.window_bytes : WINDOW_BYTES,
                               sizes.piece_bytes ? sizes.piece_bytes : PIECE_BYTES};
    if (memchr(file->head, 0, file->head_size))
        return LINE_FAIL(&text->reader, "it is neither text nor a .npy file");
    TRY(read_window(text, min_u64(text->sizes.window_bytes, FIRST_WINDOW_BYTES), FIRST_WINDOW_LINES));
    if (input_starts_with(file, "\xef\xbb\xbf", 3))
        text->reader.rest.begin += 3;
    return YOKE_OK;
}

yoke_status text_next_window(text_input *text) {
    byte_buffer *buffer = &text->buffer;
    buffer->size -= (size_t)(text->reader.rest.end - buffer->bytes);
    memmove(buffer->bytes, text->reader.rest.end, buffer->size);
    return read_window(text, text->sizes.window_bytes, 1);
}

yoke_status text_next_line(text_input *text, const char *expected) {
    while (!lines_next(&text->reader)) {
        if (text->is_last)
            return LINE_FAIL(&text->reader, "the file ends before %s", expected);
        TRY(text_next_window(text));
    }
    return YOKE_OK;
}

void text_close(text_input *text) {
    free(text->buffer.bytes);
}
