/* Growing arrays. */
#pragma once

#include "base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* Makes room for `count` items, at least doubling it. `pointer` is the address of the array's pointer, which
 * starts as NULL and is released with free(). Returns false, and changes nothing, if memory is short. */
static inline bool grow_array(void *pointer, size_t *capacity, size_t count, size_t item_bytes) {
    if (count <= *capacity)
        return true;
    const size_t larger = max_u64(count, multiply_capped(*capacity, 2));
    void *items = NULL;
    memcpy(&items, pointer, sizeof items);
    items = larger <= PTRDIFF_MAX / item_bytes ? realloc(items, larger * item_bytes) : NULL;
    if (!items)
        return false;
    memcpy(pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}

/* The same for the lvalues `items` and `capacity`. */
#define GROW(items, capacity, count) grow_array((void *)&(items), &(capacity), (count), sizeof *(items))
