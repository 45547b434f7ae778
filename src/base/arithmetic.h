#pragma once

/* Compiles a function twice, so that one binary uses AVX and FMA where the processor has them. The
 * sanitizers cannot start under the dispatch that this needs. */
#if defined(__x86_64__) && !defined(YOKE_SANITIZED)
#define VECTORISED __attribute__((target_clones("fma", "default")))
#else
#define VECTORISED
#endif
