/* The operation behind yoke_probe. They work on words of 8 bytes. */
#pragma once

#include "base/hash.h"
#include "device/operation.h"

enum {
    PATTERN_PERIOD = 8,
    CHAIN_LINKS = 4096, /* the multiply-adds that each float goes through in one operation */
    CHAIN_BLOCK = 48    /* words; twelve AVX registers hide the latency of two multiply-add units */
};

/* The factor is so near -1 that an error in a chain lasts to its end, and it keeps the multiplier busy. */
#define CHAIN_FACTOR (-0.9999999)
#define CHAIN_TERM 0.7

/* A few words over and over, with random ones laid over them unless `state` is 0. */
typedef struct word_pattern {
    uint64_t state;
    uint64_t cycle[PATTERN_PERIOD];
} word_pattern;

YOKE_INLINE uint64_t pattern_word(const word_pattern *pattern, uint64_t index) {
    return pattern->cycle[index % PATTERN_PERIOD] ^ (pattern->state ? random_at(pattern->state, index) : 0);
}

/* All zero if nothing is wrong. */
typedef struct wrong_words {
    uint64_t count;
    uint64_t first_inverted; /* the bits of the lowest index, inverted */
} wrong_words;

typedef enum probe_action {
    PROBE_WRITE,
    PROBE_COMPARE,
    PROBE_SET,       /* to the pattern's first byte, with all of the device's threads */
    PROBE_CHAIN_F32, /* on a multiple of CHAIN_BLOCK words */
    PROBE_CHAIN_F64
} probe_action;

typedef struct probe_arguments {
    probe_action action;
    uint64_t *data;
    range words; /* their indices in the pattern */
    word_pattern pattern;
    wrong_words *result; /* PROBE_COMPARE adds to it */
} probe_arguments;

DECLARE_OPERATION(probe, probe_arguments);
