/* Schedules: stretches of work on all partitions that are recorded once and then run without the host.
 *
 * A schedule starts when all earlier work on the team's main queues has ended, and within it events give the
 * order. What it puts on a border queue must lie between two points of the main one. It needs a team in which
 * every device can wait for every other's events: see team_runs_schedules. */
#pragma once

#include "team/team.h"

typedef struct team_schedule {
    /* Serial code whose phases only submit, record events, and wait for events that it recorded. It is called
     * once to record the schedule, or else for each run, so it must leave the host's state as it was. */
    yoke_status (*queue)(void *context);
    void *context;
    uint64_t key;  /* equal for schedules that queue the same work */
    uint64_t runs; /* that are to come for certain, this one included */
} team_schedule;

/* Recording costs about as much as queueing the schedule a few times. */
enum { RUNS_WORTH_RECORDING = 3, KEPT_SCHEDULES = 16 };

/* One task's recordings. All but `team` starts as zero. */
typedef struct scheduler {
    yoke_team *team;
    struct kept_schedule {
        uint64_t key, runs;
        void *recording;
    } kept[KEPT_SCHEDULES];
    int oldest;
    bool cannot_record;
    bool is_joined;           /* the first partition's main queue stands for all the team's */
    double recording_seconds; /* while the devices stood idle, and left out of the team's clock */
} scheduler;

/* A lone partition needs no route. Its plain CPU would gain nothing. */
static inline bool team_runs_schedules(const yoke_team *team) {
    return team->has_device_route ||
           (team->size == 1 && team->parts[0].device.calls->recordings && !team->options.force_host_route);
}

/* Queues one run. It records the schedule first, if that seems to be worth it. */
yoke_status scheduler_run(scheduler *self, const team_schedule *work);
/* Must come between runs and any other use of the queues. */
yoke_status scheduler_settle(scheduler *self);
void scheduler_release(scheduler *self);

/* How much the host queues before it waits for the devices, so that progress is reported and a call can be
 * cancelled about twenty times a second. */
typedef struct pace {
    uint64_t batch, queued;
    double started;
} pace;

/* The time counts from the first call, which comes before any work is queued. */
void pace_add(pace *self, uint64_t units);
/* After the devices have finished them all. */
void pace_adjust(pace *self);
