#include "cli/jobs/groups.h"

#include "cli/common/heap.h"
#include "cli/jobs/files.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* ---- Graphs ---- */

/* Gives the shared edges, which the first to ask reads while the others wait. If something outside the job
 * has changed the file since, it reads edges of the task's own instead. */
static int find_edges(shared_graph *shared, uint64_t signature, task *job, const graph_origin *origin,
                      const yoke_edges **edges, yoke_edges **own) {
    const double started = host_seconds();
    int code = EXIT_DONE;
    pthread_mutex_lock(&shared->lock);
    if (!shared->edges) {
        shared->signature = signature;
        code = task_load_edges(job, origin, &shared->edges);
        job->load += host_seconds() - started;
    } else if (shared->signature != signature) {
        code = task_load_edges(job, origin, own);
        job->load += host_seconds() - started;
    }
    *edges = *own ? *own : shared->edges;
    pthread_mutex_unlock(&shared->lock);
    return code;
}

static int build(shared_graph *shared, uint64_t signature, task *job, const graph_origin *origin,
                 yoke_graph **graph) {
    const yoke_edges *edges = NULL;
    yoke_edges *own = NULL;
    TRY(find_edges(shared, signature, job, origin, &edges, &own));
    const double started = host_seconds();
    const yoke_status status = yoke_graph_build(job->team, edges, graph, &job->error);
    job->setup += host_seconds() - started;
    yoke_edges_destroy(own);
    return task_call(job, status, NULL);
}

static kept_graph take_off(graph_shelf *shelf, int index) {
    const kept_graph taken = shelf->kept[index];
    shelf->count--;
    memmove(shelf->kept + index, shelf->kept + index + 1, (size_t)(shelf->count - index) * sizeof taken);
    return taken;
}

int shelf_lend(graph_shelf *shelf, shared_graph *shared, task *job, const graph_origin *origin,
               yoke_graph **graph) {
    const uint64_t signature =
        shared->file && !shared->file->is_stream ? path_signature(origin->path) : NO_STAMP;
    if (!task_borrows_team(job))
        return build(shared, signature, job, origin, graph);
    for (int i = 0; i < shelf->count && !*graph; i++) {
        const kept_graph *kept = &shelf->kept[i];
        if (kept->shared == shared && kept->team == job->team && kept->signature == signature)
            *graph = take_off(shelf, i).graph;
    }
    if (shelf->count == MOST_KEPT)
        yoke_graph_destroy(take_off(shelf, 0).graph);
    TRY(*graph ? EXIT_DONE : build(shared, signature, job, origin, graph));
    shelf->kept[shelf->count++] = (kept_graph){shared, job->team, signature, *graph};
    return EXIT_DONE;
}

void shelf_tidy(graph_shelf *shelf, const yoke_team *team) {
    for (int i = shelf->count - 1; i >= 0; i--)
        if (shelf->kept[i].team == team || shelf->kept[i].shared->users == 0)
            yoke_graph_destroy(take_off(shelf, i).graph);
}

bool shelf_clear(graph_shelf *shelf) {
    const bool held_any = shelf->count > 0;
    while (shelf->count > 0)
        yoke_graph_destroy(shelf->kept[--shelf->count].graph);
    return held_any;
}

static bool free_edges(shared_graph *shared) {
    pthread_mutex_lock(&shared->lock);
    const bool held_any = shared->edges != NULL;
    yoke_edges_destroy(shared->edges);
    shared->edges = NULL;
    pthread_mutex_unlock(&shared->lock);
    return held_any;
}

bool shared_graph_leave(shared_graph *shared) {
    if (--shared->users > 0)
        return false;
    free_edges(shared);
    return true;
}

bool shared_graph_evict(shared_graph *shared) {
    return shared->file && !shared->file->is_stream && free_edges(shared);
}

/* ---- Teams ---- */

void groups_use_cores(const group_set *set, bool uses_all) {
    const int share = uses_all ? set->all_threads : set->all_threads / set->count;
    omp_set_num_threads(share > 1 ? share : 1);
}

static char *list_devices(const yoke_device_names *names, int first, int count) {
    char *list = allocate((size_t)count, sizeof *names->names);
    for (int p = first; p < first + count; p++)
        stpcpy(stpcpy(strchr(list, '\0'), p > first ? "," : ""), names->names[p]);
    return list;
}

static int divide(group_set *set, group_options given) {
    task lister = {0};
    yoke_device_names names = {.size = sizeof names};
    TRY(task_call(&lister, yoke_devices_list(given.devices, &names, &lister.error), given.blamed));
    if (*names.why_no_gpu)
        print_notice("no usable GPU, so running on the CPU: %s", names.why_no_gpu);
    const int each = given.per_task ? (int)given.per_task : names.count;
    if (each > names.count)
        return usage_error("--per-task takes at most the number of devices, which is %d, not %d", names.count,
                           each);
    if (names.count % each != 0)
        print_notice("groups of %d leave %d of the %d devices idle", each, names.count % each, names.count);
    set->count = names.count / each;
    set->groups = allocate((size_t)set->count, sizeof *set->groups);
    for (int g = 0; g < set->count; g++) {
        set->groups[g].devices = list_devices(&names, g * each, each);
        pthread_mutex_init(&set->groups[g].lock, NULL);
    }
    return EXIT_DONE;
}

static int open_for_programs(group_set *set, int index) {
    group *self = &set->groups[index];
    TRY(gpus_add_group(&set->gpus, index, self->devices, &self->gpus, &self->environment));
    self->keeper.settings = self->environment.settings;
    const int cause = keeper_start(&self->keeper);
    if (cause != 0)
        print_error("a process for each group cannot be started: %s", strerror(cause));
    return cause != 0 ? EXIT_FAILED : EXIT_DONE;
}

static int open_team(group *self, group_options given) {
    yoke_team_options options = {.size = sizeof options,
                                 .devices = self->devices,
                                 .check = getenv("YOKE_CHECK"),
                                 .force_staging = given.force_staging,
                                 .force_host_route = given.force_host_route,
                                 .notice = progress_notice,
                                 .progress = progress_update,
                                 .context = &self->meter};
    trace_attach(given.trace, &options);
    task opener = {0};
    /* The list has been validated already. */
    return task_call(&opener, yoke_team_open(&options, &self->team, &opener.error), "YOKE_CHECK");
}

int groups_open(group_set *set, group_options options) {
    *set = (group_set){.all_threads = omp_get_max_threads(),
                       .force_staging = options.force_staging,
                       .force_host_route = options.force_host_route,
                       .gpus.lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(divide(set, options));
    for (int g = 0; g < set->count && options.has_programs; g++)
        TRY(open_for_programs(set, g));
    /* A team takes its number of threads from the thread that opens it. */
    groups_use_cores(set, false);
    for (int g = 0; g < set->count && options.has_tasks; g++)
        TRY(open_team(&set->groups[g], options));
    return EXIT_DONE;
}

yoke_status group_close_spare(group *self, yoke_error *error) {
    shelf_tidy(&self->shelf, self->spare);
    const yoke_status status = yoke_team_close(self->spare, error);
    self->spare = NULL;
    return status;
}

int group_lend_team(group *self, const group_set *set, task *job) {
    yoke_team_options *wanted = &job->opening.options;
    if (strcmp(wanted->devices, self->devices) == 0 && wanted->force_staging == set->force_staging &&
        wanted->force_host_route == set->force_host_route) {
        job->team = self->team;
        return EXIT_DONE;
    }
    if (self->spare && strcmp(wanted->devices, self->spare_devices) == 0 &&
        wanted->force_staging == self->spare_stages &&
        wanted->force_host_route == self->spare_takes_host_route) {
        job->team = self->spare;
        return EXIT_DONE;
    }
    TRY(task_call(job, group_close_spare(self, &job->error), NULL));
    wanted->context = &self->meter;
    TRY(task_await_team(job));
    self->spare = job->team;
    self->spare_devices = wanted->devices;
    self->spare_stages = wanted->force_staging;
    self->spare_takes_host_route = wanted->force_host_route;
    return EXIT_DONE;
}

int groups_close(group_set *set, int code) {
    for (int g = 0; g < set->count; g++) {
        group *self = &set->groups[g];
        task closer = {0};
        shelf_clear(&self->shelf);
        const int spare_code = task_call(&closer, group_close_spare(self, &closer.error), NULL);
        const yoke_status status = yoke_team_close(self->team, &closer.error);
        const bool was_reported = self->has_failed && status == YOKE_DEVICE_FAILED;
        const int own_code = was_reported ? EXIT_DONE : task_call(&closer, status, NULL);
        code = code ? code : own_code ? own_code : spare_code;
        keeper_stop(&self->keeper);
        pthread_mutex_destroy(&self->lock);
        free(self->devices);
    }
    yoke_monitor_close(set->gpus.monitor);
    free(set->groups);
    return code;
}
