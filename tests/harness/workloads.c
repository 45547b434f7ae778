#include "workloads.h"

#include "graph/bfs/search.h"

static yoke_status step_with_forcing(yoke_array *array, yoke_array *forcing, yoke_stencil_result *stepped) {
    const yoke_stencil_options stencil = {sizeof stencil, YOKE_HEAT,          .steps = 7,        .fuse = 2,
                                          .verify = 1,    .forcing = forcing, .has_tolerance = 1};
    TRY(yoke_fill(forcing, NULL, NULL, &last_error));
    return yoke_stencil(array, &stencil, stepped, &last_error);
}

static yoke_status run_on_array(yoke_team *team, bool steps_too, uint64_t *checksum) {
    const yoke_array_spec spec = {sizeof spec, YOKE_F32, 2, .shape = {36, 13}};
    const yoke_fill_options fill = {sizeof fill, YOKE_FILL_RANDOM, .verify = !steps_too};
    yoke_fill_result filled = {.size = sizeof filled};
    yoke_stencil_result stepped = {.size = sizeof stepped};
    yoke_array *array = NULL;
    yoke_array *forcing = NULL;
    TRY(yoke_array_create(team, &spec, &array, &last_error));
    yoke_status status = yoke_fill(array, &fill, &filled, &last_error);
    if (status == YOKE_OK && steps_too) {
        status = yoke_array_create(team, &spec, &forcing, &last_error);
        status = status ? status : step_with_forcing(array, forcing, &stepped);
    }
    yoke_array_destroy(array);
    yoke_array_destroy(forcing);
    *checksum = steps_too ? stepped.checksum : filled.checksum;
    return status;
}

void force_directions(yoke_graph *graph, uint64_t forced, uint64_t up) {
    bfs_workspace *space = NULL;
    EXPECT(bfs_find_workspace(graph, &space) == YOKE_OK);
    space->forced = forced;
    space->forced_up = up;
}

static yoke_status run_on_graph(yoke_team *team, uint64_t *checksum) {
    const yoke_bfs_options options = {.size = sizeof options, .verify = 1};
    yoke_bfs_result result = {.size = sizeof result};
    yoke_graph *graph = NULL;
    TRY(yoke_graph_generate(team, "uniform:200,1500", NULL, &graph, &last_error));
    /* Down, up, down: both kinds of exchange. */
    force_directions(graph, UINT64_MAX, 2);
    const yoke_status status = yoke_bfs(graph, &options, &result, &last_error);
    yoke_graph_destroy(graph);
    *checksum = result.checksum;
    return status;
}

yoke_status run_workload(yoke_team *team, int workload, uint64_t *checksum) {
    uint64_t unused = 0;
    checksum = checksum ? checksum : &unused;
    return workload == BFS_WORKLOAD ? run_on_graph(team, checksum)
                                    : run_on_array(team, workload == STENCIL_WORKLOAD, checksum);
}
