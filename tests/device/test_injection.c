/* A failure at each back-end call of each partition gives that error, no hang and no leak.
 * ctest: cpu=1 gpu=3 */
#include "workloads.h"

#include <stdio.h>
#include <string.h>

/* Returns false once `call` is past the run's last one. */
static bool run_with_failure(int partitions, int workload, int partition, int call) {
    char check[64];
    char words[64];
    snprintf(check, sizeof check, "seed=%d,fail=%d:%d", call, partition, call);
    snprintf(words, sizeof words, "injected failure of call %d", call);
    describe("workload %d on %d partitions, %s", workload, partitions, check);
    yoke_team_options options = team_options(repeated_device(partitions), check);
    options.force_staging = partition == 1;
    yoke_team *team = NULL;
    yoke_status status = yoke_team_open(&options, &team, &last_error);
    if (status == YOKE_OK) {
        status = run_workload(team, workload, NULL);
        if (status != YOKE_OK)
            EXPECT_FAILURE(status, YOKE_DEVICE_FAILED, words);
        /* This would be YOKE_WRONG_RESULT after a leak. */
        const yoke_status closed = yoke_team_close(team, &last_error);
        if (status == YOKE_OK && closed == YOKE_OK)
            return false;
        status = closed;
    }
    EXPECT_FAILURE(status, YOKE_DEVICE_FAILED, words);
    snprintf(words, sizeof words, "(partition %d)", partition);
    EXPECT(strstr(last_error.message, words));
    return true;
}

static void fail_every_call(int workload) {
    for (int partitions = 1; partitions <= 3; partitions += 2) {
        for (int partition = 0; partition < partitions; partition++) {
            int call = 1;
            while (run_with_failure(partitions, workload, partition, call))
                call++;
            EXPECT(call > 20);
        }
    }
}

TEST(fill_survives_any_failure) {
    fail_every_call(FILL_WORKLOAD);
}

TEST(stencil_survives_any_failure) {
    fail_every_call(STENCIL_WORKLOAD);
}

TEST(bfs_survives_any_failure) {
    fail_every_call(BFS_WORKLOAD);
}
