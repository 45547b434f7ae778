/* What the caller's process may do to a library: fork, and change the floating-point mode. */
#pragma once

#include <fenv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How many forks lie between this process and the first to ask. Ask before starting any threads: OpenMP would
 * wait for ever for the parent's, so from then on a child's outermost regions get one thread. */
unsigned process_forks(void);

#ifdef __cplusplus
}
#endif

#define FORKED_CUDA "this process was forked after CUDA had started; fork first, or start a new program"

static inline femode_t arithmetic_standardise(void) {
    femode_t before;
    fegetmode(&before);
    fesetmode(FE_DFL_MODE);
    return before;
}

static inline void arithmetic_restore(const femode_t *before) {
    fesetmode(before);
}

#define PASTED(word, number) word##number
#define CALLERS_MODE(line) PASTED(callers_mode_, line)

/* Rounds to nearest and keeps subnormals, as GPUs do, until the scope ends. -ffast-math changes that for a
 * whole program, and each thread has its own mode: so a parallel region that computes needs this too. */
#define USE_STANDARD_ARITHMETIC                                                                              \
    __attribute__((cleanup(arithmetic_restore), unused)) const femode_t CALLERS_MODE(__LINE__) =             \
        arithmetic_standardise()
