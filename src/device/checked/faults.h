/* What the checking mode is asked to do beyond checking: the faults of sick hardware. */
#pragma once

#include "device/device.h"
#include "device/signals.h"

/* An end of a copy that is not a partition. */
#define HOST_END UINT64_MAX

/* What becomes of the failing call, and of a copy on the sick route. */
typedef enum call_fault { CALL_FAILS, CALL_HANGS, CALL_CRASHES, CALL_STICKS, CALL_IS_BUSY } call_fault;
typedef enum copy_fault { COPY_IS_DROPPED, COPY_HANGS, COPY_IS_SLOW } copy_fault;

/* Of a link between running kernels, from their meeting number `first` on; 0 is no fault. */
typedef struct link_fault {
    uint64_t from, to, first;
} link_fault;

/* A fault's partitions are positions, which `positions` can make differ from a team's own numbers. */
typedef struct checker_settings {
    uint64_t seed;
    uint64_t failing_partition, failing_call; /* calls count from 1 */
    uint64_t memory;                          /* what each partition pretends to have; 0 is the truth */
    uint64_t devices; /* a shorter list is made this long by repeating its first entry */
    uint64_t flipped_partition, flipped_byte;
    uint64_t dropped_from, dropped_to, first_dropped; /* copies count from 1; 0 drops none */
    uint64_t slow_partition, slowdown;                /* a factor; 0 slows none */
    link_fault lost_signal, dropped_store, late_signal;
    uint64_t lateness, patience; /* milliseconds; 0 is the usual patience */
    uint64_t positions[MAX_PARTITIONS];
    call_fault call_fault;
    copy_fault copy_fault;
    bool flips_bit, corrupts_peers, hides_peers, skips_bind;
    bool has_contexts; /* each partition pretends to have a GPU of its own */
    bool drops_wait[EVENT_COUNT];
} checker_settings;

yoke_status checker_settings_parse(checker_settings *settings, const char *text, yoke_error *error);

/* One partition's own. */
typedef struct fault_state {
    uint64_t copies;   /* on the route that drops them */
    uint64_t stores;   /* likewise */
    double busy_since; /* 0 if it is idle, or not the slow one */
} fault_state;

/* Fails, hangs or ends the process, if this is the call that is to. */
yoke_status fault_strike(const checker_settings *settings, device *self, const char *operation,
                         uint64_t call);
/* The byte to flip a bit of before an operation that is about to sum or compare it; or NULL. */
void *fault_spoiled_byte(const checker_settings *settings, const device *self, const footprint *used);
/* Whether the copy is to succeed without doing anything. It may hang or wait instead. */
bool fault_drops(const checker_settings *settings, fault_state *state, const device *self,
                 const copy_arguments *copy);
bool fault_drops_store(const checker_settings *settings, fault_state *state, const device *self,
                       const memory_extent *stored);
void fault_aim_at_signals(const checker_settings *settings, resident_launch *launch);
/* A slow partition sleeps after a drain, for a multiple of the time since it was given work. */
void fault_note_work(const checker_settings *settings, fault_state *state, const device *self);
void fault_dawdle(const checker_settings *settings, fault_state *state);
