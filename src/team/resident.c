#include "team/resident.h"

#include "device/checked/checker.h"

#include <pthread.h>
#include <stdio.h>

/* The first wait only has to cover the others' launches. A later one covers a whole stage of their work. */
#define FIRST_PATIENCE UINT64_C(1000000000)
#define PATIENCE UINT64_C(10000000000)
/* How often the progress callback gets its chance to cancel. */
#define SLICE_SECONDS 0.05
/* No run holds so many meetings that it could go on from here to an epoch that was used before. */
#define LAST_FRESH_EPOCH 0x80000000U

typedef struct run {
    residence *home;
    const resident_work *work;
    bool is_running[MAX_DEVICES];
} run;

static bool shares_device(const partition *one, const partition *other) {
    return one->device.context == other->device.context;
}

bool partition_leads(const partition *part) {
    for (const partition *other = part->team->parts; other < part; other++)
        if (shares_device(part, other))
            return false;
    return true;
}

pair_text pair_as_text(const yoke_team *team, int from, int to) {
    pair_text pair;
    snprintf(pair.text, sizeof pair.text, "from device %s (partition %d) to device %s (partition %d)",
             team->parts[from].device.name, from, team->parts[to].device.name, to);
    return pair;
}

static yoke_status allocate_board(partition *part, void *context) {
    residence *home = context;
    pool *buffers = &home->pools[part->index];
    if (&part->device == home->launch.watch_owner)
        TRY(pool_allocate(buffers, &part->device, MEMORY_HOST, sizeof(signal_watch), &home->launch.watch));
    return pool_allocate(buffers, &part->device, MEMORY_DEVICE, home->board_bytes,
                         &home->launch.boards[part->index]);
}

static yoke_status clean_board(partition *part, void *context) {
    const residence *home = context;
    TRY(device_zero(&part->device, home->launch.boards[part->index], home->board_bytes));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status clean(residence *home) {
    if (home->is_clean)
        return YOKE_OK;
    memset(home->launch.watch, 0, sizeof *home->launch.watch);
    home->launch.epoch = 0;
    TRY(team_run(home->team, clean_board, home));
    home->is_clean = true;
    return YOKE_OK;
}

yoke_status residence_open(residence *home, yoke_team *team, uint64_t extra_bytes) {
    *home = (residence){.team = team,
                        .launch = {.partitions = team->size,
                                   .watch_owner = &team->parts[0].device,
                                   .first_patience = FIRST_PATIENCE,
                                   .patience = PATIENCE},
                        .board_bytes = add_capped(sizeof(signal_board), extra_bytes)};
    /* Only a GPU pins memory. */
    for (int p = 0; p < team->size && home->launch.watch_owner->ordinal == CPU_ORDINAL; p++)
        if (team->parts[p].device.ordinal != CPU_ORDINAL)
            home->launch.watch_owner = &team->parts[p].device;
    if (team->checker)
        checker_spoil_signals(team->checker, &home->launch);
    TRY(team_run(team, allocate_board, home));
    return clean(home);
}

void residence_close(residence *home) {
    if (home->team)
        team_release(home->team, home->pools);
    home->team = NULL;
}

/* A failure must not leave the others waiting, since the team is about to drain their queues. */
static yoke_status abort_unless_ok(const residence *home, yoke_status status) {
    if (status != YOKE_OK)
        __atomic_store_n(&home->launch.watch->is_aborted, 1, __ATOMIC_RELAXED);
    return status;
}

static yoke_status launch(partition *part, void *context) {
    run *job = context;
    if (!partition_leads(part))
        return YOKE_OK;
    resident_launch own = job->home->launch;
    for (int p = part->index; p < part->team->size; p++)
        if (shares_device(part, &part->team->parts[p]))
            own.own[own.count++] = (uint8_t)p;
    job->is_running[part->index] = true;
    return abort_unless_ok(job->home, job->work->submit(&part->device, &own, job->work->context));
}

/* If two teams' launches reached two GPUs in opposite orders, each would wait for the other's to end. */
static yoke_status launch_in_turn(run *job) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    yoke_team *team = job->home->team;
    if (job->home->launch.watch_owner->ordinal == CPU_ORDINAL)
        return team_run(team, launch, job);
    pthread_mutex_lock(&turn);
    const yoke_status status = team_run(team, launch, job);
    pthread_mutex_unlock(&turn);
    return status;
}

typedef struct slice {
    run *job;
    double end;
} slice;

static yoke_status await_slice(partition *part, void *context) {
    const slice *time = context;
    run *job = time->job;
    device *self = &part->device;
    if (!job->is_running[part->index])
        return YOKE_OK;
    bool is_idle = false;
    do
        TRY(abort_unless_ok(job->home, self->calls->poll(self, QUEUE_MAIN, &is_idle)));
    while (!is_idle && host_seconds() < time->end);
    if (!is_idle)
        return YOKE_OK;
    job->is_running[part->index] = false;
    const double seconds = host_seconds() - part->team->started;
    for (int p = part->index; p < part->team->size; p++)
        if (shares_device(part, &part->team->parts[p]))
            part->team->parts[p].seconds = seconds;
    return abort_unless_ok(job->home, device_drain(self, QUEUE_MAIN));
}

static yoke_status await_all(run *job) {
    yoke_team *team = job->home->team;
    const resident_work *work = job->work;
    for (;;) {
        TRY(team_run(team, await_slice, &(slice){job, host_seconds() + SLICE_SECONDS}));
        if (!memchr(job->is_running, true, sizeof job->is_running))
            return YOKE_OK;
        const yoke_status status =
            work->stage ? team_progress(team, work->stage, work->done, work->total) : YOKE_OK;
        if (abort_unless_ok(job->home, status) != YOKE_OK) {
            team_drain(team);
            return status;
        }
    }
}

/* The earliest is the cause: those who waited for its receiver gave up on later ones. */
static missed_signal find_first_missed(const resident_launch *launch) {
    missed_signal first = {0};
    for (int to = 0; to < launch->partitions; to++) {
        for (int from = 0; from < launch->partitions; from++) {
            const uint32_t epoch = launch->watch->missed[to][from];
            const uint32_t meeting = epoch - launch->epoch;
            const bool says_more = meeting == first.meeting && first.from == first.to;
            if (epoch != 0 && (first.meeting == 0 || meeting < first.meeting || says_more))
                first = (missed_signal){from, to, meeting};
        }
    }
    return first;
}

yoke_status residence_run(residence *home, const resident_work *work, missed_signal *absence) {
    yoke_team *team = home->team;
    run job = {home, work};
    *absence = (missed_signal){0};
    TRY(clean(home));
    home->is_clean = false;
    TRY(launch_in_turn(&job));
    TRY(await_all(&job));
    if (!home->launch.watch->is_aborted) {
        home->meetings = home->launch.watch->last_epoch - home->launch.epoch;
        home->launch.epoch = home->launch.watch->last_epoch;
        home->is_clean = home->launch.epoch < LAST_FRESH_EPOCH;
        return YOKE_OK;
    }
    *absence = find_first_missed(&home->launch);
    if (absence->meeting == 1)
        return YOKE_OK;
    error_set(&team->failure, YOKE_DEVICE_FAILED,
              "a signal %s did not arrive within %g s, so the sender has stalled or the link loses stores; "
              "'yoke check' tests the links, and --force-host-route does without signals",
              pair_as_text(team, absence->from, absence->to).text, 1e-9 * (double)home->launch.patience);
    team->error = team->failure;
    return YOKE_DEVICE_FAILED;
}
