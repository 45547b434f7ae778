#include "base/abi.h"

#include "base/sizes.h"

#include <string.h>

enum { LARGEST_STRUCT = 4096 };

static size_t stated_size(const void *theirs) {
    return *(const size_t *)theirs;
}

yoke_status abi_check(const void *theirs, yoke_error *error) {
    if (theirs && (stated_size(theirs) < sizeof(size_t) || stated_size(theirs) > LARGEST_STRUCT))
        return FAIL(error, YOKE_BAD_ARGUMENT, "a struct's size field is %zu: set it to the struct's sizeof",
                    stated_size(theirs));
    return YOKE_OK;
}

yoke_status abi_read(void *ours, size_t our_size, const void *theirs, yoke_error *error) {
    memset(ours, 0, our_size);
    if (!theirs)
        return YOKE_OK;
    TRY(abi_check(theirs, error));
    for (size_t i = our_size; i < stated_size(theirs); i++)
        if (((const char *)theirs)[i] != 0)
            return FAIL(error, YOKE_BAD_ARGUMENT, "an option was set that yoke %s does not have",
                        YOKE_VERSION_STRING);
    memcpy(ours, theirs, min_u64(our_size, stated_size(theirs)));
    return YOKE_OK;
}

void abi_write(void *theirs, const void *ours, size_t our_size) {
    if (!theirs)
        return;
    const size_t size = stated_size(theirs);
    memset(theirs, 0, size);
    memcpy(theirs, ours, min_u64(size, our_size));
    *(size_t *)theirs = size;
}
