/* libFuzzer's way into the target that FUZZ_TARGET names. */
#include "fuzz.h"

#include <stdint.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* For tools that read this file outside the build. */
#ifndef FUZZ_TARGET
#define FUZZ_TARGET "edges"
#endif

enum { RESTART_EVERY = 64 };

static const fuzz_target *own_target(void) {
    const fuzz_target *target = fuzz_targets;
    while (strcmp(target->name, FUZZ_TARGET) != 0)
        target++;
    return target;
}

/* Now and then it starts again from a valid sample, so no corpus is needed. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    const fuzz_sample *samples = own_target()->samples;
    size_t count = 1;
    while (samples[count].bytes)
        count++;
    const fuzz_sample *sample = &samples[seed / RESTART_EVERY % count];
    if (seed % RESTART_EVERY != 0 || sample->size > capacity)
        return LLVMFuzzerMutate(data, size, capacity);
    memcpy(data, sample->bytes, sample->size);
    return sample->size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    own_target()->run((const char *)data, size);
    return 0;
}
