/* Memory that grows with what a file holds, and never with what it promises. */
#pragma once

#include "base/error.h"

#include <string.h>

typedef struct byte_buffer {
    char *bytes; /* to be freed */
    size_t size, capacity;
} byte_buffer;

yoke_status buffer_grow(byte_buffer *buffer, size_t added, yoke_error *error);
/* Hands over the first `size` bytes, to be freed, and leaves the buffer empty. */
void *buffer_release(byte_buffer *buffer, size_t size);

/* Makes room for `added` bytes after the last. */
static inline yoke_status buffer_reserve(byte_buffer *buffer, size_t added, yoke_error *error) {
    return buffer->bytes && buffer->capacity - buffer->size >= added ? YOKE_OK
                                                                     : buffer_grow(buffer, added, error);
}

static inline yoke_status buffer_append(byte_buffer *buffer, const void *bytes, size_t count,
                                        yoke_error *error) {
    TRY(buffer_reserve(buffer, count, error));
    memcpy(buffer->bytes + buffer->size, bytes, count);
    buffer->size += count;
    return YOKE_OK;
}
