/* The buffers that one partition holds in checking mode: poisoned when new, and guarded at both ends. */
#pragma once

#include "device/device.h"

#include <pthread.h>

typedef struct ledger {
    pthread_mutex_t lock; /* peers look buffers up too */
    struct ledger_entry *entries;
    uint64_t device_bytes;
} ledger;

yoke_status ledger_allocate(ledger *held, device *self, memory_kind kind, size_t bytes, void **memory);
/* A caller's device memory, which gets neither poison nor guards. */
yoke_status ledger_borrow(ledger *held, device *self, void *memory, size_t bytes);
/* Releases the buffer, and fails if its guards were written to. */
yoke_status ledger_release(ledger *held, device *self, memory_kind kind, void *memory);
/* Whether `bytes` from `pointer` lie within one buffer of that kind. */
bool ledger_contains(ledger *held, memory_kind kind, const void *pointer, size_t bytes);
/* Forgets what was never released, and returns how many buffers that was. */
int ledger_abandon(ledger *held);
