/* What the checking mode is asked to do beyond checking. */
#pragma once

#include "core/backend.h"

typedef struct check_settings {
    uint64_t seed;
    uint64_t failing_partition, failing_call; /* calls count from 1 */
    uint64_t memory;                          /* what each partition pretends to have; 0 is the truth */
    uint64_t devices; /* a shorter list is made this long by repeating its first entry */
    bool flips_bit, corrupts_peers, hides_peers, skips_bind;
    bool drops_wait[EVENT_COUNT];
} check_settings;

yoke_status check_settings_parse(check_settings *settings, const char *text, yoke_error *error);
