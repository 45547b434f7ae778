/* The checking mode catches each fault that it is there for. */
#include "array/fill.h"
#include "team/team.h"
#include "workloads.h"

#include <stdio.h>

TEST(a_thread_that_does_not_set_its_device_is_caught) {
    const yoke_team_options options = team_options(repeated_device(3), "skip-bind");
    yoke_team *team = NULL;
    EXPECT_FAILURE(yoke_team_open(&options, &team, &last_error), YOKE_DEVICE_FAILED, "not bound");
}

TEST(each_missing_wait_is_caught) {
    const char *const events[] = {"offered", "taken", "interior", "border"};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        describe("without the wait for '%s'", events[i]);
        yoke_status status = YOKE_OK;
        for (int seed = 0; seed < 200 && status == YOKE_OK; seed++) {
            char check[64];
            snprintf(check, sizeof check, "seed=%d,drop-wait=%s", seed, events[i]);
            yoke_team_options options = team_options(repeated_device(3), check);
            options.force_staging = seed % 2;
            options.force_host_route = 1;
            yoke_team *team = open_with(options);
            status = run_workload(team, STENCIL_WORKLOAD, NULL);
            close_team(team);
        }
        EXPECT_FAILURE(status, YOKE_WRONG_RESULT, "plain stepping gives");
    }
}

TEST(a_flipped_bit_fails_each_tasks_verification) {
    yoke_team *team = open_team(3, "flip-bit");
    for (int workload = 0; workload < WORKLOADS; workload++)
        EXPECT_FAILURE(run_workload(team, workload, NULL), YOKE_WRONG_RESULT, "");
    close_team(team);
}

TEST(a_fault_is_aimed_at_a_position) {
    yoke_team *team = open_team(2, "flip-bit=1,positions=0:7");
    EXPECT_OK(run_workload(team, FILL_WORKLOAD, NULL));
    close_team(team);
    team = open_team(2, "flip-bit=7:13,positions=7:0");
    EXPECT_FAILURE(run_workload(team, FILL_WORKLOAD, NULL), YOKE_WRONG_RESULT, "element 3 has the bits");
    close_team(team);
}

TEST(malformed_settings_are_refused) {
    const char *const settings[] = {"flip-bit=",  "flip-bit=1:", "drop-copy=1", "drop-copy=gpu:1",
                                    "slow=1:2:3", "positions=",  "positions=1:"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const yoke_team_options options = team_options(test_device, settings[i]);
        yoke_team *team = NULL;
        EXPECT_FAILURE(yoke_team_open(&options, &team, &last_error), YOKE_BAD_ARGUMENT, settings[i]);
    }
}

/* Runs a faulty phase on two partitions, and expects it to be the team's failure. */
static void expect_caught(phase faulty, const char *words) {
    yoke_team *team = open_team(2, "seed=1");
    EXPECT_FAILURE(team_conclude(team, team_run(team, faulty, NULL), &last_error), YOKE_DEVICE_FAILED, words);
    EXPECT_FAILURE(run_workload(team, FILL_WORKLOAD, NULL), YOKE_DEVICE_FAILED, words);
    EXPECT_FAILURE(yoke_team_close(team, &last_error), YOKE_DEVICE_FAILED, words);
}

static yoke_status fill_host_memory(partition *part, void *unused) {
    (void)unused;
    float host[4];
    return submit_fill(&part->device, QUEUE_MAIN, &(fill_arguments){host, {0, 4}, {.dtype = YOKE_F32}});
}

static yoke_status write_to_neighbour(partition *part, void *unused) {
    (void)unused;
    return device_zero(&part->device, part->team->parts[1 - part->index].sums, 8);
}

static yoke_status free_neighbours_buffer(partition *part, void *unused) {
    (void)unused;
    return part->device.calls->release(&part->device, MEMORY_DEVICE, part->team->parts[1 - part->index].sums);
}

static yoke_status write_past_the_end(partition *part, void *unused) {
    (void)unused;
    return device_zero(&part->device, part->sums, SUMS_BYTES + 1);
}

/* As an operation would that writes more than it says. */
static yoke_status write_past_the_end_unseen(partition *part, void *unused) {
    (void)unused;
    device *self = &part->device;
    TRY(self->hardware->submit(self, QUEUE_MAIN, &set_operation,
                               &(set_arguments){part->sums, 0, SUMS_BYTES + 1}));
    TRY(device_drain_all(self));
    return pool_release(&part->buffers);
}

static yoke_status write_past_a_long_buffer_unseen(partition *part, void *unused) {
    (void)unused;
    device *self = &part->device;
    char *memory = NULL;
    TRY(pool_allocate(&part->buffers, self, MEMORY_DEVICE, 999, (void *)&memory));
    TRY(self->hardware->submit(self, QUEUE_MAIN, &set_operation, &(set_arguments){memory + 1200, 0, 1}));
    return pool_release(&part->buffers);
}

static yoke_status fill_too_many_cells(partition *part, void *unused) {
    (void)unused;
    return submit_fill(&part->device, QUEUE_MAIN,
                       &(fill_arguments){part->sums, {0, SUMS_BYTES / 4 + 1}, {.dtype = YOKE_F32}});
}

static yoke_status copy_in_place(partition *part, void *unused) {
    (void)unused;
    return device_copy(&part->device, QUEUE_MAIN, COPY_WITHIN, part->sums, (char *)part->sums + 8, 16);
}

TEST(misused_buffers_are_caught) {
    expect_caught(fill_host_memory, "fill: a pointer is not within the partition's own buffers");
    expect_caught(write_to_neighbour, "not within the partition's own buffers");
    expect_caught(free_neighbours_buffer, "does not belong to this partition");
    expect_caught(write_past_the_end, "own buffers, for all of its 65 bytes");
    expect_caught(write_past_the_end_unseen, "past the end of a buffer");
    expect_caught(write_past_a_long_buffer_unseen, "past the end of a buffer of 999");
    expect_caught(fill_too_many_cells, "own buffers, for all of its 68 bytes");
    expect_caught(copy_in_place, "copy: it writes over its own input");
}

TEST(a_queue_used_outside_its_phase_is_caught) {
    yoke_team *team = open_team(2, "seed=1");
    EXPECT(device_record(&team->parts[1].device, QUEUE_MAIN, EVENT_TAKEN) == YOKE_DEVICE_FAILED);
    EXPECT(strstr(team->parts[1].device.error.message, "not bound"));
    close_team(team);
}

TEST(new_buffers_are_poisoned) {
    yoke_team *team = open_team(1, "seed=1");
    yoke_array *array = make_array(team, YOKE_F32, 1, (const uint64_t[]){1});
    float cell = 0;
    EXPECT_OK(yoke_array_gather(array, &cell, sizeof cell, &last_error));
    EXPECT(cell > 1e38F);
    yoke_array_destroy(array);
    close_team(team);
}

static yoke_status leak(partition *part, void *memory) {
    return part->device.calls->allocate(&part->device, MEMORY_DEVICE, 8, memory);
}

TEST(a_leak_is_caught) {
    static void *kept; /* reachable, so that the sanitizer does not report it too */
    yoke_team *team = open_team(1, "seed=1");
    EXPECT(team_run(team, leak, &kept) == YOKE_OK);
    EXPECT_FAILURE(yoke_team_close(team, &last_error), YOKE_WRONG_RESULT, "1 buffers or devices were leaked");
}
