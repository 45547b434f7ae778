#include "team/schedule.h"

#include <math.h>

static const double batch_seconds = 0.05;

static device *lead_of(const yoke_team *team) {
    return (device *)&team->parts[0].device;
}

/* ---- Joining all main queues into one, and forking them from it ---- */

static yoke_status mark_join(partition *part, void *unused) {
    (void)unused;
    return device_record(&part->device, QUEUE_MAIN, EVENT_JOINED);
}

static yoke_status join_partitions(partition *part, void *unused) {
    (void)unused;
    for (int p = 1; p < part->team->size && part->index == 0; p++)
        TRY(device_wait(&part->device, QUEUE_MAIN, &part->team->parts[p].device, EVENT_JOINED));
    return YOKE_OK;
}

static yoke_status join(yoke_team *team) {
    if (team->size == 1)
        return YOKE_OK;
    TRY(team_run(team, mark_join, NULL));
    return team_run(team, join_partitions, NULL);
}

static yoke_status mark_fork(partition *part, void *unused) {
    (void)unused;
    return part->index == 0 ? device_record(&part->device, QUEUE_MAIN, EVENT_FORKED) : YOKE_OK;
}

static yoke_status follow_fork(partition *part, void *unused) {
    (void)unused;
    return device_wait(&part->device, QUEUE_MAIN, lead_of(part->team), EVENT_FORKED);
}

static yoke_status fork_queues(yoke_team *team) {
    if (team->size == 1)
        return YOKE_OK;
    TRY(team_run(team, mark_fork, NULL));
    return team_run(team, follow_fork, NULL);
}

yoke_status scheduler_settle(scheduler *self) {
    const bool was_joined = self->is_joined;
    self->is_joined = false;
    return was_joined ? fork_queues(self->team) : YOKE_OK;
}

/* ---- Recordings, which the first partition holds ---- */

typedef struct recording_job {
    bool has_begun, is_refused;
    void *made;
} recording_job;

static yoke_status begin_recording(partition *part, void *context) {
    recording_job *job = context;
    if (part->index != 0)
        return YOKE_OK;
    TRY(part->device.calls->recordings->begin(&part->device));
    job->has_begun = true;
    return YOKE_OK;
}

static yoke_status end_recording(partition *part, void *context) {
    recording_job *job = context;
    device *self = &part->device;
    return part->index == 0 && job->has_begun
               ? self->calls->recordings->end(self, &job->made, &job->is_refused)
               : YOKE_OK;
}

static yoke_status replay(partition *part, void *recording) {
    return part->index == 0 ? part->device.calls->recordings->replay(&part->device, recording) : YOKE_OK;
}

static yoke_status discard_on_lead(partition *part, void *recording) {
    if (part->index == 0)
        part->device.calls->recordings->discard(&part->device, recording);
    return YOKE_OK;
}

static void discard(yoke_team *team, struct kept_schedule *kept) {
    if (kept->recording)
        team_clean_up(team, discard_on_lead, kept->recording);
    kept->recording = NULL;
}

static yoke_status record(scheduler *self, const team_schedule *work, struct kept_schedule *kept) {
    yoke_team *team = self->team;
    recording_job job = {0};
    team->is_recording = true;
    yoke_status status = team_run(team, begin_recording, &job);
    status = status ? status : fork_queues(team);
    status = status ? status : work->queue(work->context);
    status = status ? status : join(team);
    team_clean_up(team, end_recording, &job);
    kept->recording = job.made;
    team->is_recording = false;
    /* What failed for being recorded can still be queued, and a real failure will then come again. */
    self->cannot_record = job.is_refused;
    if (job.is_refused)
        team->failure.status = status = YOKE_OK;
    if (status != YOKE_OK)
        discard(team, kept);
    return status;
}

static yoke_status record_off_the_clock(scheduler *self, const team_schedule *work,
                                        struct kept_schedule *kept) {
    TRY(scheduler_settle(self));
    TRY(team_run(self->team, partition_finish, NULL));
    const double started = host_seconds();
    TRY(record(self, work, kept));
    const double waited = host_seconds() - started;
    team_discount(self->team, waited);
    self->recording_seconds += waited;
    return YOKE_OK;
}

static struct kept_schedule *find_kept(scheduler *self, uint64_t key) {
    for (int i = 0; i < KEPT_SCHEDULES; i++)
        if (self->kept[i].runs > 0 && self->kept[i].key == key)
            return &self->kept[i];
    struct kept_schedule *kept = &self->kept[self->oldest];
    self->oldest = (self->oldest + 1) % KEPT_SCHEDULES;
    discard(self->team, kept);
    *kept = (struct kept_schedule){key};
    return kept;
}

yoke_status scheduler_run(scheduler *self, const team_schedule *work) {
    struct kept_schedule *kept = find_kept(self, work->key);
    if (!kept->recording && !self->cannot_record && lead_of(self->team)->calls->recordings &&
        add_capped(kept->runs, work->runs) >= RUNS_WORTH_RECORDING)
        TRY(record_off_the_clock(self, work, kept));
    kept->runs++;
    if (!self->is_joined)
        TRY(join(self->team));
    self->is_joined = true;
    if (kept->recording)
        return team_run(self->team, replay, kept->recording);
    TRY(scheduler_settle(self));
    return work->queue(work->context);
}

void scheduler_release(scheduler *self) {
    for (int i = 0; i < KEPT_SCHEDULES; i++)
        discard(self->team, &self->kept[i]);
}

void pace_add(pace *self, uint64_t units) {
    self->started = self->started > 0 ? self->started : host_seconds();
    self->queued += units;
}

void pace_adjust(pace *self) {
    /* Growth is limited, in case the later work is slower. */
    const double growth = fmin(batch_seconds / (host_seconds() - self->started), 8);
    const uint64_t fitting = (uint64_t)fmax(growth * (double)self->queued, 1);
    if (self->queued > 0)
        self->batch = growth > 1 ? max_u64(self->batch, fitting) : fitting;
    *self = (pace){self->batch};
}
