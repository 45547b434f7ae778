/* A file mapped for reading, which another process may cut short without ending this one.
 *
 * Touching a page that the file has lost raises SIGBUS. While anything is mapped, a handler turns such a
 * mapping into zeros and marks it, so reading pays nothing, and asks at its end whether all was well. */
#pragma once

#include "base/error.h"
#include "base/sizes.h"

/* `bytes` of the file begin at a page. NULL if they cannot be mapped. */
char *mapping_open(int descriptor, range bytes);
/* Fails if what was read from the mapping at `start` may not have been the file's. */
yoke_status mapping_require_intact(const char *start, const char *name, yoke_error *error);
void mapping_close(char *start);
