/* Runs a resident operation: one that is on all of a team's devices at once, and whose partitions meet by
 * signals (device/signals.h). The team must be of one process. */
#pragma once

#include "device/signals.h"
#include "team/team.h"

typedef struct residence {
    yoke_team *team;
    pool pools[MAX_DEVICES];
    resident_launch launch; /* what all the devices' launches have in common */
    uint64_t board_bytes;
    uint32_t meetings; /* of the latest run */
    bool is_clean;     /* no slot holds an epoch that is still to come */
} residence;

/* The first of the partitions that share a device launches for them all. */
bool partition_leads(const partition *part);

/* Each partition's board is followed by `extra_bytes`, which start as zeros. Close it even if this fails. */
yoke_status residence_open(residence *home, yoke_team *team, uint64_t extra_bytes);
void residence_close(residence *home);

typedef struct resident_work {
    /* Submits the operation to the main queue. It must have been prepared, since loading a kernel can wait
     * for one that is running. */
    yoke_status (*submit)(device *self, const resident_launch *launch, void *context);
    void *context;
    const char *stage; /* for the progress callback, which may cancel; NULL not to call it */
    uint64_t done, total;
} resident_work;

/* A signal that was given up on. */
typedef struct missed_signal {
    int from, to;
    uint32_t meeting; /* of the run, from 1; 0 if none was missed */
} missed_signal;

#define SIGNAL_ABSENT "a signal was lost, or the two kernels could not run at the same time"

/* Runs it to its end, and notes each partition's time. The queues must be idle. If the partitions do not
 * even meet for the first time, that is no failure, and `absence` says why: they could not run together.
 * A signal that is missed later fails the team. */
yoke_status residence_run(residence *home, const resident_work *work, missed_signal *absence);

/* "from device 0 (partition 1) to device 2 (partition 3)" */
typedef struct pair_text {
    char text[96];
} pair_text;

pair_text pair_as_text(const yoke_team *team, int from, int to);

/* ---- The trial of stores and signals, between the pairs that offer each other peer access ---- */

typedef struct signal_trial {
    residence home;
    signal_trial_arguments arguments;
} signal_trial;

/* The partitions that have a bit in `tried` send each other so many words. Close `home` even if this fails.
 */
yoke_status signal_trial_open(signal_trial *trial, yoke_team *team, uint64_t tried, uint64_t words);
yoke_status signal_trial_run(signal_trial *trial);
/* What the latest run found wrong with a pair, or NULL. */
const char *signal_trial_flaw(const signal_trial *trial, int from, int to);
