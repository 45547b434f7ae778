/* Signals on the CPU. They gain nothing there, and serve to put the protocol through any order that GPUs
 * could produce. */
#include "device/signals.h"

#include "device/device.h"

#include <time.h>

typedef enum turn_stage { TO_WORK, TO_POST, TO_HEAR, ENDED } turn_stage;

typedef struct turn {
    turn_stage stage;
    uint32_t epoch;
    double since;
} turn;

static void post_note(const resident_launch *launch, int from, int to, uint32_t epoch, const uint64_t *note) {
    for (int i = 0; i < NOTE_WORDS && !signal_fault_strikes(launch, launch->lost, from, to, epoch); i++)
        signal_note(launch, from, to, epoch)[i] = signal_pack(epoch, note[i]);
}

static bool read_note(const resident_launch *launch, int from, int to, uint32_t epoch, uint64_t *note) {
    bool is_there = true;
    for (int i = 0; i < NOTE_WORDS; i++)
        is_there &= signal_unpack(signal_note(launch, from, to, epoch)[i], epoch, &note[i]);
    return is_there;
}

static bool has_waited(const turn *own, uint64_t nanoseconds) {
    return host_seconds() - own->since >= 1e-9 * (double)nanoseconds;
}

/* Returns false if the partition has to wait. It gives up only if `is_stuck`, when all of them do: the time
 * that the others' turns take must not count against it. */
static bool take_turn(const resident_launch *launch, const resident_steps *steps, int p, turn *own,
                      bool is_stuck) {
    uint64_t notes[MAX_DEVICES][NOTE_WORDS];
    if (own->stage == TO_WORK) {
        own->stage = steps->work(steps->context, p, ++own->epoch) ? TO_POST : ENDED;
        if (own->stage == ENDED)
            launch->watch->last_epoch = own->epoch - 1;
        return true;
    }
    if (own->stage == TO_POST) {
        if (signal_is_late(launch, p, own->epoch) && !launch->watch->is_aborted &&
            !(is_stuck && has_waited(own, launch->lateness)))
            return false;
        for (int to = 0; to < launch->partitions; to++) {
            steps->compose(steps->context, p, to, notes[0]);
            post_note(launch, p, to, own->epoch, notes[0]);
        }
        own->stage = TO_HEAR;
        return true;
    }
    const bool gives_up =
        launch->watch->is_aborted || (is_stuck && has_waited(own, signal_patience(launch, own->epoch)));
    bool has_all = true;
    for (int from = 0; from < launch->partitions; from++) {
        if (read_note(launch, from, p, own->epoch, notes[from]))
            continue;
        if (!gives_up)
            return false;
        has_all = false;
        launch->watch->missed[p][from] = own->epoch;
        launch->watch->is_aborted = true;
    }
    if (has_all)
        steps->hear(steps->context, p, notes[0]);
    own->stage = has_all ? TO_WORK : ENDED;
    return true;
}

void signals_run_on_cpu(const resident_launch *launch, const resident_steps *steps) {
    turn turns[MAX_DEVICES];
    for (int p = 0; p < launch->partitions; p++)
        turns[p] = (turn){TO_WORK, launch->epoch};
    const uint64_t state = random_at(launch->seed, launch->epoch);
    uint64_t draws = 0;
    bool is_stuck = false;
    for (int left = launch->partitions; left > 0;) {
        /* From a random start, each partition takes from one turn up to as many as it can. */
        const int first = (int)(random_at(state, draws++) % (uint64_t)launch->partitions);
        bool has_moved = false;
        for (int i = 0; i < launch->partitions; i++) {
            const int p = (first + i) % launch->partitions;
            for (uint64_t burst = 1 + random_at(state, draws++) % 6;
                 burst > 0 && turns[p].stage != ENDED && take_turn(launch, steps, p, &turns[p], is_stuck);
                 burst--) {
                has_moved = true;
                is_stuck = false;
                left -= turns[p].stage == ENDED;
            }
        }
        for (int p = 0; p < launch->partitions && !has_moved && !is_stuck; p++)
            turns[p].since = host_seconds();
        if (is_stuck)
            nanosleep(&(struct timespec){0, 200000}, NULL);
        is_stuck = !has_moved;
    }
}

void footprint_add_signals(footprint *used, const resident_launch *launch) {
    footprint_add(used, READS | WRITES, launch->boards[launch->own[0]], sizeof(signal_board));
    used->extents[used->count++] = (memory_extent){launch->watch, sizeof *launch->watch,
                                                   READS | WRITES | IS_PINNED, launch->watch_owner};
}

/* ---- The trial ---- */

static void try_pair(const signal_trial_arguments *trial, int from, int to) {
    const resident_launch *launch = &trial->launch;
    const uint32_t epoch = launch->epoch + 1;
    uint64_t *place = signal_trial_place(trial, from, to);
    uint64_t note[NOTE_WORDS] = {0};
    for (uint64_t i = 0; i < trial->words && !signal_fault_strikes(launch, launch->dropped, from, to, epoch);
         i++)
        place[i] = signal_trial_word(trial, from, to, i);
    if (!signal_is_late(launch, from, epoch) || launch->lateness < launch->first_patience)
        post_note(launch, from, to, epoch, note);
    if (!read_note(launch, from, to, epoch, note)) {
        launch->watch->missed[to][from] = epoch;
        launch->watch->is_aborted = true;
    }
    for (uint64_t i = 0; i < trial->words; i++)
        launch->watch->is_spoiled[to][from] |= place[i] != signal_trial_word(trial, from, to, i);
}

static yoke_status try_pairs(device *self, const void *arguments) {
    (void)self;
    const signal_trial_arguments *trial = arguments;
    for (const uint8_t *from = trial->launch.own; from < trial->launch.own + trial->launch.count; from++)
        for (int to = 0; to < trial->launch.partitions; to++)
            if (trial->peers[*from] >> to & 1)
                try_pair(trial, *from, to);
    trial->launch.watch->last_epoch = trial->launch.epoch + 1;
    return YOKE_OK;
}

static void list_tried(const void *arguments, footprint *used) {
    const signal_trial_arguments *trial = arguments;
    const resident_launch *launch = &trial->launch;
    footprint_add_signals(used, launch);
    footprint_add(used, READS | WRITES, launch->boards[launch->own[0]],
                  sizeof(signal_board) + (uint64_t)launch->partitions * trial->words * sizeof(uint64_t));
}

DEFINE_OPERATION(signal_trial, "try stores and signals", list_tried, try_pairs);
