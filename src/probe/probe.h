/* What the probes and the facts of devices share. */
#pragma once

#include "probe/operation.h"
#include "team/team.h"

typedef struct word_buffer {
    memory_kind kind;
    uint64_t *data;
    range words; /* their indices in a pattern */
} word_buffer;

word_pattern pattern_of(uint64_t word);
/* A different one for each `number`. */
word_pattern pattern_random(uint64_t number);

/* Floats from which chains of multiply-adds start, and what one more run of `chain` makes of them. */
word_pattern pattern_before_chain(probe_action chain);
word_pattern pattern_after_chain(probe_action chain, word_pattern before);

/* These run in a phase, and have finished when they return. */
yoke_status buffer_apply(partition *part, const word_buffer *buffer, probe_action action,
                         word_pattern pattern);
/* A difference is YOKE_WRONG_RESULT, put down to `operation`. */
yoke_status buffer_compare(partition *part, const word_buffer *buffer, word_pattern pattern,
                           const char *operation);

/* Refuses a number that is not one of this process's partitions. */
yoke_status require_own_partition(const yoke_team *team, int index, yoke_error *error);
