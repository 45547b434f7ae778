/* What the checking mode is asked to do beyond checking. */
#pragma once

#include "device/backend.h"

/* An end of a copy that is not a partition. */
#define HOST_END UINT64_MAX

/* A fault's partitions are positions, which `positions` can make differ from a team's own numbers. */
typedef struct check_settings {
    uint64_t seed;
    uint64_t failing_partition, failing_call; /* calls count from 1 */
    uint64_t memory;                          /* what each partition pretends to have; 0 is the truth */
    uint64_t devices; /* a shorter list is made this long by repeating its first entry */
    uint64_t flipped_partition, flipped_byte;
    uint64_t dropped_from, dropped_to, first_dropped; /* copies count from 1; 0 drops none */
    uint64_t slow_partition, slowdown;                /* a factor; 0 slows none */
    uint64_t positions[MAX_PARTITIONS];
    bool flips_bit, corrupts_peers, hides_peers, skips_bind;
    bool drops_wait[EVENT_COUNT];
} check_settings;

yoke_status check_settings_parse(check_settings *settings, const char *text, yoke_error *error);
