/* The faults of sick hardware, each aimed at one partition or pair. */
#pragma once

#include "device/checked/settings.h"

/* One partition's own. */
typedef struct fault_state {
    uint64_t copies;   /* on the route that drops them */
    double busy_since; /* 0 if it is idle, or not the slow one */
} fault_state;

/* The byte to flip a bit of before `work`, which is about to sum or compare it; or NULL. */
void *fault_spoiled_byte(const check_settings *settings, const device *self, const step *work);
/* Whether `work` is a copy that is to succeed without doing anything. */
bool fault_drops(const check_settings *settings, fault_state *state, const device *self, const step *work);
/* A slow partition sleeps after a drain, for a multiple of the time since it was given work. */
void fault_note_work(const check_settings *settings, fault_state *state, const device *self);
void fault_dawdle(const check_settings *settings, fault_state *state);
