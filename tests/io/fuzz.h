/* What the fuzzers and their quick seeded version share: one way into each parser, and what must hold
 * whatever the input. */
#pragma once

#include <stddef.h>

typedef struct fuzz_sample {
    const char *bytes;
    size_t size;
} fuzz_sample;

typedef struct fuzz_target {
    const char *name;
    /* Aborts if a reader breaks its contract. Returns whether the input was accepted. */
    int (*run)(const char *bytes, size_t size);
    const fuzz_sample *samples; /* valid inputs to start from, ending in an empty one */
} fuzz_target;

/* Ends in one without a name. */
extern const fuzz_target fuzz_targets[];
