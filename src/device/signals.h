/* Signals, by which operations that are running on several devices at once meet without the host.
 * docs/internals/signals.md has the protocol, and kernels/common/signals.cuh the GPU's half. */
#pragma once

#include "base/hash.h"
#include "device/operation.h"

/* A value of 64 bits. Each half shares its word with the meeting's epoch, so that the reader can tell when
 * it has arrived, with no flag and no fence. A slot has one writer, and lies in its reader's memory. */
typedef struct __attribute__((aligned(16))) signal_slot {
    uint64_t low, high;
} signal_slot;

/* What one partition tells another at a meeting. */
enum { NOTE_WORDS = 8 };

/* In each partition's memory. The operation's own slots follow it. */
typedef struct __attribute__((aligned(128))) signal_board {
    signal_slot notes[2][MAX_DEVICES][NOTE_WORDS]; /* by the epoch's parity, and the sender */
    uint32_t arrivals;                             /* of the partition's own blocks */
} signal_board;

/* In pinned host memory, which every device can reach even when its peers cannot be reached. */
typedef struct signal_watch {
    uint32_t is_aborted; /* by the host, or by a wait that ran out; ends every other wait */
    uint32_t last_epoch; /* of a run that came to its end */
    /* By the receiver and the sender. */
    uint32_t missed[MAX_DEVICES][MAX_DEVICES]; /* the epoch of a signal that was given up on, or 0 */
    bool is_spoiled[MAX_DEVICES][MAX_DEVICES]; /* stores that a signal announced were not there */
} signal_watch;

/* For the checking mode. It begins at a run's meeting number `first`, from 1; 0 is no fault. */
typedef struct signal_fault {
    int from, to;
    uint32_t first;
} signal_fault;

/* One operation runs all the partitions that share a device, since only so are they sure to run together. */
typedef struct resident_launch {
    int partitions, count; /* of the team, and of this operation */
    uint8_t own[MAX_DEVICES];
    signal_board *boards[MAX_DEVICES];
    signal_watch *watch;
    const device *watch_owner;
    uint32_t epoch;                    /* before the first meeting */
    uint64_t first_patience, patience; /* nanoseconds: for that meeting, and for later ones */
    signal_fault lost, dropped, late;  /* a late one is late for everybody, and only once */
    uint64_t lateness, seed;
} resident_launch;

YOKE_INLINE signal_slot signal_pack(uint32_t epoch, uint64_t value) {
    const signal_slot packed = {(uint64_t)epoch << 32 | (uint32_t)value, (uint64_t)epoch << 32 | value >> 32};
    return packed;
}

/* False if the slot does not hold that epoch's value yet. */
YOKE_INLINE bool signal_unpack(signal_slot slot, uint32_t epoch, uint64_t *value) {
    *value = slot.high << 32 | (uint32_t)slot.low;
    return slot.low >> 32 == epoch && slot.high >> 32 == epoch;
}

/* Two sets of notes suffice: nobody can be two meetings ahead of a reader. */
YOKE_INLINE signal_slot *signal_note(const resident_launch *launch, int from, int to, uint32_t epoch) {
    return launch->boards[to]->notes[epoch % 2][from];
}

YOKE_INLINE void *signal_extra(const resident_launch *launch, int owner) {
    return launch->boards[owner] + 1;
}

YOKE_INLINE uint64_t signal_patience(const resident_launch *launch, uint32_t epoch) {
    return epoch == launch->epoch + 1 ? launch->first_patience : launch->patience;
}

YOKE_INLINE bool signal_fault_strikes(const resident_launch *launch, signal_fault fault, int from, int to,
                                      uint32_t epoch) {
    return fault.first != 0 && from == fault.from && to == fault.to && epoch - launch->epoch >= fault.first;
}

YOKE_INLINE bool signal_is_late(const resident_launch *launch, int from, uint32_t epoch) {
    return from == launch->late.from && epoch - launch->epoch == launch->late.first;
}

/* ---- On the CPU, where one thread takes the partitions in turns, in the order that the seed draws ---- */

typedef struct resident_steps {
    /* Does the partition's work before the meeting at `epoch`. False if it has none left. */
    bool (*work)(void *context, int own, uint32_t epoch);
    void (*compose)(void *context, int own, int to, uint64_t note[NOTE_WORDS]);
    /* Gets every partition's note, end to end. */
    void (*hear)(void *context, int own, const uint64_t *notes);
    void *context;
} resident_steps;

EXTERN_C void signals_run_on_cpu(const resident_launch *launch, const resident_steps *steps);
EXTERN_C void footprint_add_signals(footprint *used, const resident_launch *launch);

/* ---- The trial: each partition stores a pattern in its peers and signals, and checks theirs ---- */

typedef struct signal_trial_arguments {
    resident_launch launch;
    uint64_t peers[MAX_DEVICES]; /* a bit for each partition that this one tries; always mutual */
    uint64_t words;              /* from each sender, after the board */
} signal_trial_arguments;

DECLARE_OPERATION(signal_trial, signal_trial_arguments);

YOKE_INLINE uint64_t *signal_trial_place(const signal_trial_arguments *trial, int from, int to) {
    return (uint64_t *)signal_extra(&trial->launch, to) + (uint64_t)from * trial->words;
}

YOKE_INLINE uint64_t signal_trial_word(const signal_trial_arguments *trial, int from, int to, uint64_t i) {
    return random_at(
        ((uint64_t)trial->launch.epoch * MAX_DEVICES + (uint64_t)from) * MAX_DEVICES + (uint64_t)to, i);
}
