#include "cli/check/checkup.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a run leaves on the devices. */
typedef struct product {
    yoke_array *array;
    yoke_graph *graph;
    uint64_t checksum, count;
} product;

static yoke_status run_on_array(const workload *work, yoke_team *team, product *made, yoke_error *error) {
    const bool is_stencil = work->task == TEST_STENCIL;
    const yoke_array_spec spec = {sizeof spec, YOKE_F32, 2, is_stencil, {work->rows, work->columns}};
    const yoke_fill_options fill = {sizeof fill, YOKE_FILL_RANDOM, work->is_verified && !is_stencil,
                                    .seed = 1};
    /* Wrapping makes the first partition and the last exchange rows too. */
    const yoke_stencil_options stencil = {sizeof stencil, YOKE_HEAT, .steps = work->steps,
                                          .verify = work->is_verified, .boundary = YOKE_WRAP};
    yoke_fill_result filled = {.size = sizeof filled};
    yoke_stencil_result stepped = {.size = sizeof stepped};
    yoke_status status = yoke_array_create(team, &spec, &made->array, error);
    status = status ? status : yoke_fill(made->array, &fill, &filled, error);
    if (status == YOKE_OK && is_stencil)
        status = yoke_stencil(made->array, &stencil, &stepped, error);
    made->checksum = is_stencil ? stepped.checksum : filled.checksum;
    made->count = work->rows * work->columns;
    return status;
}

static yoke_status run_on_graph(const workload *work, yoke_team *team, product *made, yoke_error *error) {
    const yoke_bfs_options options = {sizeof options, .verify = work->is_verified};
    yoke_graph_info info = {.size = sizeof info};
    yoke_bfs_result result = {.size = sizeof result};
    yoke_status status = yoke_graph_generate(team, work->recipe, NULL, &made->graph, error);
    status = status ? status : yoke_graph_describe(made->graph, &info, error);
    status = status ? status : yoke_bfs(made->graph, &options, &result, error);
    made->checksum = result.checksum;
    made->count = info.vertices;
    return status;
}

static yoke_status run_workload(const workload *work, yoke_team *team, product *made, yoke_error *error) {
    return work->task == TEST_BFS ? run_on_graph(work, team, made, error)
                                  : run_on_array(work, team, made, error);
}

static void discard(const product *made) {
    yoke_array_destroy(made->array);
    yoke_graph_destroy(made->graph);
}

static size_t element_bytes(const workload *work) {
    return work->task == TEST_BFS ? sizeof(int64_t) : sizeof(float);
}

static yoke_status gather(const workload *work, const product *made, void **elements, yoke_error *error) {
    const size_t bytes = work->count * element_bytes(work);
    *elements = malloc(bytes);
    if (!*elements) {
        *error = (yoke_error){YOKE_OUT_OF_MEMORY, "out of host memory for a task's result"};
        return error->status;
    }
    return made->graph ? yoke_bfs_gather(made->graph, NULL, *elements, NULL, work->count, error)
                       : yoke_array_gather(made->array, *elements, bytes, error);
}

/* Fills in the checksum and the count, and gathers the elements unless that is NULL. */
static yoke_status run_on_cpu(workload *work, void **elements, yoke_error *error) {
    const yoke_team_options options = {sizeof options, "cpu"};
    yoke_team *team = NULL;
    TRY(yoke_team_open(&options, &team, error));
    product made = {0};
    yoke_status status = run_workload(work, team, &made, error);
    work->checksum = made.checksum;
    work->count = made.count;
    if (status == YOKE_OK && elements)
        status = gather(work, &made, elements, error);
    discard(&made);
    yoke_team_close(team, NULL);
    return status;
}

void prepare_workloads(checkup *run, int index, test_id test) {
    (void)index;
    bool suits_gpus = false;
    for (int p = 0; p < run->base->list.count; p++)
        suits_gpus |= strcmp(run->base->list.names[p], "cpu") != 0;
    for (; test <= TEST_BFS; test++) {
        /* Odd sizes leave ragged ends. On a GPU, the large stencil is long enough to get a fused kernel. */
        workload *sizes = run->tasks[test - TEST_FILL];
        sizes[0] = (workload){test, 131, 257, 9, "kron:10", true};
        sizes[1] = suits_gpus ? (workload){test, 4099, 4096, 48, "kron:18"}
                              : (workload){test, 515, 512, 12, "kron:13"};
        for (int size = 0; size < SIZES; size++) {
            worker_begin(NULL, test);
            if (run_on_cpu(&sizes[size], NULL, &run->task_error) != YOKE_OK)
                return;
        }
    }
}

/* Where a workload is being tried. */
typedef struct trial {
    yoke_team *team;
    const yoke_device_names *list;
    const int *positions; /* of the team's partitions in that list */
    subject *about;
} trial;

/* The device that computed a row or a vertex. */
static const char *holder_of(const trial *on, uint64_t place) {
    yoke_partition_info info = {.size = sizeof info};
    int p = 0;
    while (p + 1 < yoke_team_size(on->team) &&
           (yoke_team_partition(on->team, p, &info, NULL) != YOKE_OK || place >= info.end))
        p++;
    return on->list->names[on->positions[p]];
}

static void name_first_difference(const workload *work, const trial *on, const void *found,
                                  const void *expected) {
    subject *about = on->about;
    const size_t width = element_bytes(work);
    uint64_t i = 0;
    while (i < work->count &&
           memcmp((const char *)found + i * width, (const char *)expected + i * width, width) == 0)
        i++;
    if (i == work->count)
        return;
    char where[48] = "";
    if (yoke_team_size(on->team) > 1)
        snprintf(where, sizeof where, ", on device %s,",
                 holder_of(on, work->task == TEST_BFS ? i : i / work->columns));
    if (work->task == TEST_BFS)
        verdict_set(about, work->task, FAILED,
                    "vertex %" PRIu64 " of %s%s has depth %" PRId64 ", but the CPU gives %" PRId64, i,
                    work->recipe, where, ((const int64_t *)found)[i], ((const int64_t *)expected)[i]);
    else
        verdict_set(about, work->task, FAILED,
                    "element %" PRIu64 " of %" PRIu64 "x%" PRIu64 "%s is %.9g, but the CPU gives %.9g", i,
                    work->rows, work->columns, where, ((const float *)found)[i],
                    ((const float *)expected)[i]);
}

static void explain_checksum(const workload *work, const trial *on, const product *made) {
    workload again = *work;
    void *found = NULL;
    void *expected = NULL;
    yoke_error error;
    const bool is_gathered =
        gather(work, made, &found, &error) == YOKE_OK && run_on_cpu(&again, &expected, &error) == YOKE_OK;
    if (is_gathered)
        name_first_difference(work, on, found, expected);
    free(found);
    free(expected);
    verdict_set(on->about, work->task, FAILED,
                "the checksum is %016" PRIx64 ", but the CPU gives %016" PRIx64 "; %s", made->checksum,
                work->checksum, is_gathered ? "yet every element reads back right" : survey_cause(&error));
}

static yoke_status try_one(const workload *work, const trial *on) {
    worker_begin(on->about, work->task);
    product made = {0};
    yoke_error error;
    yoke_status status = run_workload(work, on->team, &made, &error);
    if ((status == YOKE_OK || status == YOKE_WRONG_RESULT) && made.checksum != work->checksum) {
        explain_checksum(work, on, &made);
        status = YOKE_WRONG_RESULT;
    } else if (status != YOKE_OK) {
        verdict_blame(on->about, work->task, &error);
    }
    discard(&made);
    return status;
}

yoke_status workloads_try(const checkup *run, test_id test, yoke_team *team, const int positions[],
                          subject *about) {
    const workload *sizes = run->tasks[test - TEST_FILL];
    const double started = host_seconds();
    yoke_status status = YOKE_OK;
    for (int size = 0; size < SIZES && status == YOKE_OK; size++)
        status = try_one(&sizes[size], &(trial){team, &run->base->list, positions, about});
    about->tests[test].seconds += host_seconds() - started;
    verdict_set(about, test, PASSED, "checksums %016" PRIx64 " and %016" PRIx64 ", as on the CPU",
                sizes[0].checksum, sizes[1].checksum);
    return status;
}
