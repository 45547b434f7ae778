#include "io/byte_buffer.h"

#include "base/host.h"
#include "base/sizes.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Faulting small pages in takes half as long as parsing. The advice covers the block's whole mapping,
 * because realloc must copy one that has been split. */
static void advise_huge_pages(char *bytes) {
    const size_t before = (uintptr_t)bytes % (size_t)sysconf(_SC_PAGESIZE);
    madvise(bytes - before, before + malloc_usable_size(bytes), MADV_HUGEPAGE);
}

yoke_status buffer_grow(byte_buffer *buffer, size_t added, yoke_error *error) {
    const uint64_t needed = add_capped(buffer->size, added);
    uint64_t capacity = max_u64(needed, 2 * buffer->capacity + 256);
    /* Linux would grant more than is free, and kill the process later. */
    if (capacity >= 64 * MIB)
        capacity = min_u64(capacity, buffer->size + host_free_memory());
    char *grown = capacity >= needed ? realloc(buffer->bytes, capacity) : NULL;
    if (!grown)
        return FAIL_HOST_MEMORY(error, needed);
    if (capacity >= 32 * MIB)
        advise_huge_pages(grown);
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
