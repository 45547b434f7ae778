#include "cli/jobs/graphs.h"

#include "cli/jobs/stamps.h"

#include <string.h>

static int load(task *job, const graph_origin *origin, yoke_edges **edges) {
    if (origin->generator)
        return task_check(job, yoke_edges_generate(origin->generator, &origin->reading, edges, &job->error),
                          "--generate");
    return task_check(job, yoke_edges_load(origin->path, &origin->reading, edges, &job->error), NULL);
}

/* Gives the shared edges, which the first to ask reads while the others wait. If something outside the job
 * has changed the file since, it reads edges of the task's own instead. */
static int find_edges(shared_graph *shared, uint64_t signature, task *job, const graph_origin *origin,
                      const yoke_edges **edges, yoke_edges **own) {
    const double started = clock_seconds();
    int code = EXIT_DONE;
    pthread_mutex_lock(&shared->lock);
    if (!shared->edges) {
        shared->signature = signature;
        code = load(job, origin, &shared->edges);
        job->load += clock_seconds() - started;
    } else if (shared->signature != signature) {
        code = load(job, origin, own);
        job->load += clock_seconds() - started;
    }
    *edges = *own ? *own : shared->edges;
    pthread_mutex_unlock(&shared->lock);
    return code;
}

static int build(shared_graph *shared, uint64_t signature, task *job, const graph_origin *origin,
                 yoke_graph **graph) {
    const yoke_edges *edges = NULL;
    yoke_edges *own = NULL;
    CHECK(find_edges(shared, signature, job, origin, &edges, &own));
    const double started = clock_seconds();
    const yoke_status status = yoke_graph_build(job->team, edges, graph, &job->error);
    job->setup += clock_seconds() - started;
    yoke_edges_destroy(own);
    return task_check(job, status, NULL);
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
    CHECK(*graph ? EXIT_DONE : build(shared, signature, job, origin, graph));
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
