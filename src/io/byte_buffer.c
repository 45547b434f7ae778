#include "io/byte_buffer.h"

#include "core/host.h"
#include "core/sizes.h"

#include <stdlib.h>

yoke_status buffer_grow(byte_buffer *buffer, size_t added, yoke_error *error) {
    const uint64_t needed = add_capped(buffer->size, added);
    uint64_t capacity = max_u64(needed, 2 * buffer->capacity + 256);
    /* Linux would grant more than is free, and kill the process later. */
    if (capacity >= 64 * MIB)
        capacity = min_u64(capacity, buffer->size + host_free_memory());
    char *grown = capacity >= needed ? realloc(buffer->bytes, capacity) : NULL;
    if (!grown)
        return FAIL_HOST_MEMORY(error, needed);
    buffer->bytes = grown;
    buffer->capacity = capacity;
    return YOKE_OK;
}

void *buffer_release(byte_buffer *buffer, size_t size) {
    char *shrunk = realloc(buffer->bytes, max_u64(size, 1));
    char *bytes = shrunk ? shrunk : buffer->bytes;
    *buffer = (byte_buffer){0};
    return bytes;
}
