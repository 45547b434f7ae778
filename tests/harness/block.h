/* Stands in for a caller's allocator: a block of a device's memory, which another team owns. */
#pragma once

#include "harness.h"

typedef struct memory_block {
    yoke_team *team;
    yoke_array *array;
    char *memory;
    uint64_t words;
} memory_block;

/* `bytes` is a multiple of 4. */
memory_block allocate_block(const char *device_name, const void *contents, uint64_t bytes);
/* A copy in scratch memory. */
void *read_block(memory_block from);
void free_block(memory_block gone);
