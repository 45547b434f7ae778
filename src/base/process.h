/* A caller's process may fork. */
#pragma once

#include "base/error.h"

/* How many forks lie between this process and the first to ask. Ask before starting any threads: OpenMP would
 * wait for ever for the parent's, so from then on a child's outermost regions get one thread. */
EXTERN_C unsigned process_forks(void);

#define FORKED_CUDA "this process was forked after CUDA had started; fork first, or start a new program"
