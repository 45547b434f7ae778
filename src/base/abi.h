/* The public structs begin with their own size, so callers may be older or newer than the library. */
#pragma once

#include "base/error.h"

/* Fills `ours` from `theirs`, or with zeros if that is NULL. Refuses a field that we do not know. */
yoke_status abi_read(void *ours, size_t our_size, const void *theirs, yoke_error *error);
/* Refuses a result struct whose size was not set, so that this shows before the work is done. */
yoke_status abi_check(const void *theirs, yoke_error *error);
/* Fills as much of `theirs` as it has, keeping its size field. NULL is allowed. */
void abi_write(void *theirs, const void *ours, size_t our_size);
