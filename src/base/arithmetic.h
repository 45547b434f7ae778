/* Floating-point arithmetic that gives the same bits everywhere. */
#pragma once

#include "base/sizes.h"

#include <fenv.h>
#include <math.h>
#include <string.h>

/* Compiles a function twice, so that one binary uses AVX and FMA where the processor has them. The
 * sanitizers cannot start under the dispatch that this needs. */
#if defined(__x86_64__) && !defined(YOKE_SANITIZED)
#define VECTORISED __attribute__((target_clones("fma", "default")))
#else
#define VECTORISED
#endif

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

YOKE_INLINE uint64_t bits_of_f32(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

YOKE_INLINE uint64_t bits_of_f64(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A double holds a cell of either type exactly, so that one function serves both. */
YOKE_INLINE double cell_at(yoke_dtype dtype, const void *cells, int64_t index) {
    return dtype == YOKE_F32 ? ((const float *)cells)[index] : ((const double *)cells)[index];
}
