/* Patterns, memset and chains of multiply-adds, each on all of the device's threads. */
#include "device/steps.h"

#include <math.h>
#include <string.h>

static void write_pattern(const device *self, const probe_step *work) {
    const uint64_t count = range_length(work->words);
    const word_pattern pattern = work->pattern;
    const uint64_t first = work->words.begin;
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS) schedule(static)
    for (uint64_t i = 0; i < count; i++)
        work->data[i] = pattern_word(&pattern, first + i);
}

static void compare_pattern(const device *self, const probe_step *work) {
    const uint64_t count = range_length(work->words);
    uint64_t wrong = 0;
    uint64_t inverted = 0;
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS) schedule(static)            \
    reduction(+ : wrong) reduction(max : inverted)
    for (uint64_t i = 0; i < count; i++) {
        if (work->data[i] != pattern_word(&work->pattern, work->words.begin + i)) {
            wrong++;
            inverted = max_u64(inverted, ~(work->words.begin + i));
        }
    }
    work->result->count += wrong;
    work->result->first_inverted = max_u64(work->result->first_inverted, inverted);
}

static void set_bytes(const device *self, const probe_step *work) {
#pragma omp parallel for num_threads(self->threads) schedule(static)
    for (int i = 0; i < self->threads; i++) {
        const range share = range_share(range_length(work->words), (uint64_t)self->threads, (uint64_t)i);
        memset(work->data + share.begin, (uint8_t)work->pattern.cycle[0], 8 * range_length(share));
    }
}

/* Unrolled, a block's values stay in registers from the first link to the last. */
#define DEFINE_CHAIN(name, real, multiply_add)                                                               \
    VECTORISED static void name(uint64_t *block) {                                                           \
        real values[CHAIN_BLOCK * sizeof *block / sizeof(real)];                                             \
        memcpy(values, block, sizeof values);                                                                \
        for (int link = 0; link < CHAIN_LINKS; link++) {                                                     \
            _Pragma("GCC unroll 12") for (size_t i = 0; i < COUNT_OF(values); i++) values[i] =               \
                multiply_add(values[i], (real)CHAIN_FACTOR, (real)CHAIN_TERM);                               \
        }                                                                                                    \
        memcpy(block, values, sizeof values);                                                                \
    }

DEFINE_CHAIN(chain_f32, float, fmaf)
DEFINE_CHAIN(chain_f64, double, fma)

static void run_chains(const device *self, const probe_step *work) {
    const uint64_t blocks = range_length(work->words) / CHAIN_BLOCK;
#pragma omp parallel for num_threads(self->threads) if (blocks > 1) schedule(static)
    for (uint64_t i = 0; i < blocks; i++) {
        USE_STANDARD_ARITHMETIC;
        if (work->action == PROBE_CHAIN_F32)
            chain_f32(work->data + i * CHAIN_BLOCK);
        else
            chain_f64(work->data + i * CHAIN_BLOCK);
    }
}

void cpu_probe(const device *self, const probe_step *work) {
    if (work->action == PROBE_WRITE)
        write_pattern(self, work);
    else if (work->action == PROBE_COMPARE)
        compare_pattern(self, work);
    else if (work->action == PROBE_SET)
        set_bytes(self, work);
    else
        run_chains(self, work);
}
