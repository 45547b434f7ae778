/* What a team's `trace` callback gets. */
#include "base/host.h"
#include "device/traced/span_log.h"
#include "device/traced/tracer.h"
#include "team/team.h"
#include "workloads.h"

#include <stdio.h>

enum { MOST = 1 << 16, LANES = 3 };

typedef struct record {
    yoke_span spans[MOST];
    char names[MOST][64];
    size_t count;
    pthread_t caller;
} record;

static void keep(void *context, const yoke_span *span) {
    record *kept = context;
    EXPECT(pthread_equal(pthread_self(), kept->caller) && span->size == sizeof *span);
    const size_t i = kept->count++ % MOST;
    snprintf(kept->names[i], sizeof kept->names[i], "%s", span->name);
    kept->spans[i] = *span;
    kept->spans[i].name = kept->names[i];
}

static record *follow(yoke_team_options *options) {
    record *kept = scratch(1, sizeof *kept);
    kept->caller = pthread_self();
    options->trace = keep;
    options->trace_context = kept;
    return kept;
}

static yoke_team *open_traced(int partitions, const char *check, record **kept) {
    yoke_team_options options = team_options(repeated_device(partitions), check);
    *kept = follow(&options);
    options.force_host_route = !check;
    return open_with(options);
}

/* The `skipped` + 1st, or NULL. */
static const yoke_span *find(const record *kept, const char *name, int p, int skipped) {
    for (const yoke_span *span = kept->spans; span < kept->spans + kept->count; span++)
        if (span->partition == p && strcmp(span->name, name) == 0 && skipped-- == 0)
            return span;
    return NULL;
}

static void expect_in_order(const record *kept, double before, double after) {
    double busy_until[MAX_PARTITIONS][LANES] = {0};
    EXPECT(kept->count > 0 && kept->count <= MOST);
    for (const yoke_span *span = kept->spans; span < kept->spans + kept->count; span++) {
        describe("%s on partition %d", span->name, span->partition);
        EXPECT(before <= span->begin && span->begin <= span->end && span->end <= after);
        EXPECT(span->lane == YOKE_LANE_HOST || span->begin >= busy_until[span->partition][span->lane]);
        busy_until[span->partition][span->lane] = span->end;
    }
}

static void step_field(yoke_team *team, uint64_t rows, uint64_t columns, uint64_t steps) {
    yoke_array *array = make_array(team, YOKE_F32, 2, (const uint64_t[]){rows, columns});
    EXPECT_OK(yoke_fill(array, NULL, NULL, &last_error));
    const yoke_stencil_options options = {sizeof options, YOKE_HEAT, .steps = steps, .fuse = 1};
    EXPECT_OK(yoke_stencil(array, &options, NULL, &last_error));
    yoke_array_destroy(array);
}

TEST(each_call_delivers_its_own_spans_and_the_same_result) {
    const char *const checks[] = {NULL, "seed=3"};
    for (int round = 0; round < 2 * WORKLOADS; round++) {
        record *kept = NULL;
        yoke_team *plain = open_team(1, NULL);
        yoke_team *team = open_traced(1 + round / 2, checks[round % 2], &kept);
        uint64_t expected = 0;
        uint64_t checksum = 1;
        EXPECT_OK(run_workload(plain, round % WORKLOADS, &expected));
        kept->count = 0;
        const double before = host_seconds();
        EXPECT_OK(run_workload(team, round % WORKLOADS, &checksum));
        expect_in_order(kept, before, host_seconds());
        EXPECT(checksum == expected && !notices[0]);

        kept->count = 0;
        close_team(team);
        close_team(plain);
        int last = 0;
        for (size_t i = 0; i < kept->count; i++) {
            EXPECT(kept->spans[i].lane == YOKE_LANE_HOST);
            last += kept->spans[i].is_last;
        }
        EXPECT(last == 1 + round / 2 && kept->spans[kept->count - 1].is_last);
    }
}

TEST(a_stencil_shows_every_pass_and_halo) {
    record *kept = NULL;
    yoke_team *team = open_traced(2, NULL, &kept);
    step_field(team, 64, 100, 300);
    for (int p = 0; p < 2; p++) {
        const yoke_span *interior = find(kept, "stencil interior", p, 299);
        const yoke_span *border = find(kept, "stencil border", p, 299);
        const yoke_span *halo = find(kept, "halo copy", p, 300);
        EXPECT(interior && interior->lane == YOKE_LANE_MAIN && interior->steps == 1);
        EXPECT(border && halo && border->lane == YOKE_LANE_BORDER && border->end <= halo->begin);
        EXPECT(halo->lane == YOKE_LANE_BORDER && halo->bytes == 400 && halo->source == 1 - p);
        EXPECT(!find(kept, "stencil interior", p, 300) && !find(kept, "halo copy", p, 301));
        EXPECT(strcmp(halo->device, test_device) == 0 && halo->level == -1);
    }
    close_team(team);
}

/* The host submits both at once. */
TEST(a_gpus_spans_are_its_own_times) {
    SKIP_IF(!on_gpu(), "needs a GPU");
    record *kept = NULL;
    yoke_team *team = open_traced(1, NULL, &kept);
    device *self = &team->parts[0].device;
    EXPECT_OK(self->calls->bind(self));
    EXPECT_OK(submit_stall(self, QUEUE_BORDER, &(unsigned){20000}));
    EXPECT_OK(device_record(self, QUEUE_BORDER, EVENT_BORDER));
    EXPECT_OK(device_wait(self, QUEUE_MAIN, self, EVENT_BORDER));
    EXPECT_OK(device_zero(self, team->parts[0].sums, SUMS_BYTES));
    EXPECT_OK(device_drain(self, QUEUE_MAIN));
    EXPECT_OK(self->calls->unbind(self));
    close_team(team);
    const yoke_span *stall = find(kept, "stall", 0, 0);
    const yoke_span *after = find(kept, "set memory", 0, 0);
    EXPECT(stall && after && stall->end - stall->begin > 0.002 && after->begin > stall->end - 2e-6);
}

static yoke_status work_unseen(partition *part, void *unused) {
    (void)unused;
    device *self = &part->device;
    struct lap *begun = tracer_begin_work(&part->device, "own kernel");
    TRY(self->hardware->submit(self, QUEUE_MAIN, &stall_operation, &(unsigned){20000}));
    tracer_end_work(&part->device, begun);
    return device_drain(self, QUEUE_MAIN);
}

TEST(work_that_passes_the_tracer_by_can_be_shown_on_a_gpus_stream) {
    record *kept = NULL;
    yoke_team *team = open_traced(2, NULL, &kept);
    EXPECT_OK(team_run(team, work_unseen, NULL));
    close_team(team);
    const yoke_span *span = find(kept, "own kernel", 1, 0);
    EXPECT(on_gpu() ? span && span->lane == YOKE_LANE_MAIN && span->end - span->begin > 0.002 : !span);
}

static yoke_status note_much(partition *part, void *count) {
    for (int i = 0; i < *(int *)count; i++)
        tracer_note(&part->device, "note", host_seconds());
    return YOKE_OK;
}

TEST(the_log_is_emptied_during_a_long_call) {
    record *kept = NULL;
    yoke_team *team = open_traced(2, NULL, &kept);
    kept->count = 0;
    for (size_t round = 1; round <= 20; round++) {
        EXPECT_OK(team_run(team, note_much, &(int){1000}));
        EXPECT(2000 * round - kept->count < SPANS_WORTH_DELIVERING + 2000);
    }
    EXPECT_OK(team_conclude(team, YOKE_OK, &last_error));
    EXPECT(kept->count == 40000 && !notices[0]);
    close_team(team);
}

TEST(spans_past_the_logs_limit_are_reported) {
    record *kept = NULL;
    yoke_team *team = open_traced(1, NULL, &kept);
    kept->count = 0;
    EXPECT_OK(team_run(team, note_much, &(int){MOST_SPANS + 7}));
    EXPECT_OK(team_conclude(team, YOKE_OK, &last_error));
    EXPECT(kept->count == MOST_SPANS && strstr(notices, "the timeline lacks 7 of its spans"));
    close_team(team);
}

TEST(a_long_name_is_cut_between_characters) {
    record *kept = NULL;
    yoke_team *team = open_traced(1, NULL, &kept);
    char name[101] = "";
    for (int i = 0; i < 100; i += 2)
        memcpy(name + i, "\xc3\xa9", 3);
    tracer_note(&team->parts[0].device, name, host_seconds());
    close_team(team);
    name[62] = '\0';
    EXPECT(find(kept, name, 0, 0));
}

TEST(a_team_in_a_partitions_place_shows_on_its_rows) {
    record *kept = NULL;
    yoke_team *team = open_traced(2, NULL, &kept);
    yoke_team_options options = team_options(test_device, NULL);
    tracer_share(&team->parts[1].device, &options);
    yoke_team *deputy = open_with(options);
    step_field(deputy, 8, 8, 1);
    close_team(deputy);
    EXPECT_OK(team_conclude(team, YOKE_OK, &last_error));
    EXPECT(find(kept, "stencil", 1, 0) && !find(kept, "stencil", 0, 0));
    EXPECT(!find(kept, "close the device", 1, 0)->is_last);
    close_team(team);
}

TEST(an_untraced_team_has_nothing_in_front_of_its_devices) {
    yoke_team *team = open_team(1, NULL);
    partition *part = &team->parts[0];
    yoke_team_options options = {0};
    tracer_note(&part->device, "note", 0);
    tracer_share(&part->device, &options);
    EXPECT(part->device.calls == part->device.hardware && !options.trace);
    close_team(team);
}

static yoke_status run_failing(int call, bool is_traced, yoke_error *error) {
    char check[32];
    snprintf(check, sizeof check, "fail=1:%d", call);
    yoke_team_options options = team_options(repeated_device(2), check);
    const record *kept = is_traced ? follow(&options) : NULL;
    yoke_team *team = NULL;
    yoke_status status = yoke_team_open(&options, &team, &last_error);
    status = status ? status : run_workload(team, FILL_WORKLOAD, NULL);
    *error = last_error;
    EXPECT(yoke_team_close(team, NULL) != YOKE_WRONG_RESULT);
    EXPECT(!kept || find(kept, "close the device", 1, 0)->is_last);
    return status;
}

TEST(a_failure_is_the_same_with_a_timeline) {
    for (int call = 1; call < 30; call += 2) {
        describe("call %d", call);
        yoke_error plain;
        yoke_error traced;
        EXPECT(run_failing(call, false, &plain) == YOKE_DEVICE_FAILED);
        EXPECT(run_failing(call, true, &traced) == YOKE_DEVICE_FAILED);
        EXPECT(strcmp(plain.message, traced.message) == 0);
    }
}
