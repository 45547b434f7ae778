/* Needs NVTX_INJECTION64_PATH to name nvtx_tool. */
#include "nvtx_tool.h"
#include "workloads.h"

TEST(a_profiler_sees_every_partitions_ranges_without_a_timeline) {
    yoke_team_options options = team_options(repeated_device(2), NULL);
    options.force_host_route = 1;
    yoke_team *team = open_with(options);
    for (int workload = 0; workload < WORKLOADS; workload++)
        EXPECT_OK(run_workload(team, workload, NULL));
    close_team(team);
    const char *const everywhere[] = {
        "fill",      "stencil border",         "stencil interior", "halo copy", "download",
        "sort arcs", "search level bottom-up", "open the device",  NULL};
    const char *const on_gpus[] = {"compile kernels", "wait for the main stream", NULL};
    for (int p = 0; p < 2; p++) {
        for (const char *const *name = everywhere; *name; name++) {
            describe("%s on partition %d", *name, p);
            EXPECT(tool_ranges(*name, p) > 0);
        }
        for (const char *const *name = on_gpus; *name; name++) {
            describe("%s on partition %d", *name, p);
            EXPECT((tool_ranges(*name, p) > 0) == on_gpu());
        }
    }
    EXPECT(tool_streams("yoke partition 1 border") == on_gpu());
    EXPECT(tool_faults() == 0);
}
