/* Small allocations, without which a run cannot go on: these end the program if memory is short. */
#pragma once

#include "base/grow.h"
#include "cli/common/console.h"

#include <stddef.h>

/* Passes on what an allocator returned. */
__attribute__((returns_nonnull)) void *must(void *memory);
#define RESERVE(items, capacity, count) must(GROW(items, capacity, count) ? (items) : NULL)
/* Zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
__attribute__((returns_nonnull)) PRINTF_LIKE char *formatted(const char *format, ...);

/* A set, in a tree of tsearch's, of structs whose first member is their name. */
void *named_find(void *const *set, const char *name);
/* Returns the entry, which is zeroed but for a copy of the name if it is new. */
__attribute__((returns_nonnull)) void *named_add(void **set, const char *name, size_t size);
