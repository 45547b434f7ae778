/* The stopwatch on a pretended device, whose clock does what a GPU's takes hours to do. */
#include "base/host.h"
#include "device/traced/stopwatch.h"
#include "harness.h"

#include <stdlib.h>

enum { MOST = 4096 };

typedef struct mark {
    double reading;
    uint64_t number;
} mark;

static struct {
    double offset;          /* of its clock from the host's */
    uint64_t placed, limit; /* timestamps with a number above the limit have not been passed */
    int timestamps, most_stamps;
    bool is_broken;
    device self;
    span_log log;
    stopwatch watch;
    yoke_span spans[MOST];
    size_t count;
} rig;

static bool place(device *self, queue_id queue, timestamp *made) {
    (void)self, (void)queue;
    if (rig.is_broken)
        return false;
    if (!*made) {
        *made = malloc(sizeof(mark));
        rig.most_stamps = ++rig.timestamps > rig.most_stamps ? rig.timestamps : rig.most_stamps;
    }
    *(mark *)*made = (mark){host_seconds() + rig.offset, ++rig.placed};
    return true;
}

static bool measure(timestamp from, timestamp to, double *seconds) {
    const mark *first = from;
    const mark *second = to;
    *seconds = 1e-3 * (float)(1e3 * (second->reading - first->reading));
    return first->number <= rig.limit && second->number <= rig.limit;
}

static void destroy(timestamp gone) {
    rig.timestamps -= gone != NULL;
    free(gone);
}

static void set_up(void) {
    static const timestamp_calls timestamps = {place, measure, destroy};
    static const backend hardware = {.timestamps = &timestamps};
    memset(&rig, 0, sizeof rig);
    rig.limit = UINT64_MAX;
    rig.self.hardware = &hardware;
    rig.watch = (stopwatch){.owner = &rig.self, .log = &rig.log};
    span_log_init(&rig.log);
}

static void keep(void *unused, const yoke_span *span) {
    (void)unused;
    rig.spans[rig.count++ % MOST] = *span;
}

static size_t deliver(void) {
    rig.count = 0;
    span_log_deliver(&rig.log, 1, &(yoke_team_options){.trace = keep});
    return rig.count;
}

static void tear_down(uint64_t lost) {
    stopwatch_close(&rig.watch);
    EXPECT(rig.timestamps == 0);
    EXPECT(span_log_take_lost(&rig.log) == lost);
    span_log_destroy(&rig.log);
}

/* Takes 20 us or more. */
static void run_step(queue_id queue) {
    const yoke_span span = {.name = "step", .begin = host_seconds()};
    lap *timed = stopwatch_start(&rig.watch, queue, &span);
    const double started = host_seconds();
    while (host_seconds() < started + 2e-5)
        continue;
    stopwatch_stop(&rig.watch, queue, timed);
}

/* A jump of an hour also leaves a float only a quarter of a millisecond of precision. */
TEST(steps_stay_on_the_hosts_clock_however_the_devices_drifts) {
    set_up();
    const double jumps[] = {0, 3600, -1e-3, 0.5, -7200, 1e-4};
    for (size_t round = 0; round < sizeof jumps / sizeof *jumps; round++) {
        describe("after a jump of %g s", jumps[round]);
        rig.offset += jumps[round];
        const double before = host_seconds();
        for (int i = 0; i < 10; i++)
            run_step(QUEUE_MAIN);
        stopwatch_read(&rig.watch, QUEUE_MAIN);
        const double after = host_seconds();
        EXPECT(deliver() == 10);
        EXPECT(rig.spans[0].begin >= before && rig.spans[9].end <= after + 1e-6);
        for (int i = 0; i < 10; i++) {
            EXPECT(rig.spans[i].end - rig.spans[i].begin > 1.9e-5);
            EXPECT(i == 0 || rig.spans[i].begin > rig.spans[i - 1].end);
        }
    }
    tear_down(0);
}

TEST(the_two_queues_share_one_clock) {
    set_up();
    run_step(QUEUE_BORDER);
    run_step(QUEUE_MAIN);
    run_step(QUEUE_BORDER);
    stopwatch_read(&rig.watch, QUEUE_COUNT);
    EXPECT(deliver() == 3);
    const yoke_span *middle = &rig.spans[0];
    EXPECT(rig.spans[1].end <= middle->begin + 1e-6 && middle->end <= rig.spans[2].begin + 1e-6);
    tear_down(0);
}

TEST(an_unfinished_step_is_left_for_later) {
    set_up();
    run_step(QUEUE_MAIN);
    rig.limit = rig.placed + 1;
    run_step(QUEUE_MAIN);
    run_step(QUEUE_MAIN);
    stopwatch_read(&rig.watch, QUEUE_BORDER);
    EXPECT(deliver() == 1);
    rig.limit = UINT64_MAX;
    stopwatch_read(&rig.watch, QUEUE_MAIN);
    EXPECT(deliver() == 2);
    tear_down(0);
}

TEST(stamps_are_reused_though_nothing_waits) {
    set_up();
    for (int i = 0; i < 3000; i++)
        run_step(QUEUE_MAIN);
    stopwatch_read(&rig.watch, QUEUE_MAIN);
    EXPECT(deliver() == 3000 && rig.most_stamps < 300);
    tear_down(0);
}

TEST(steps_that_cannot_be_timed_are_counted) {
    set_up();
    rig.is_broken = true;
    run_step(QUEUE_MAIN);
    rig.is_broken = false;
    run_step(QUEUE_MAIN);
    rig.limit = rig.placed;
    run_step(QUEUE_MAIN);
    stopwatch_read(&rig.watch, QUEUE_COUNT);
    EXPECT(deliver() == 1);
    tear_down(2);
}
