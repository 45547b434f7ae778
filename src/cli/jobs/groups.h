/* The devices of a run, in groups. Each has a team that stays open, and a thread that takes tasks.
 * Graphs outlive a task too: the edges are read once for all groups, and each group keeps what it built. */
#pragma once

#include "cli/common/process.h"
#include "cli/jobs/gpus.h"
#include "cli/jobs/plan.h"

enum { MOST_KEPT = 16 };

typedef struct kept_graph {
    const shared_graph *shared;
    const yoke_team *team;
    uint64_t signature;
    yoke_graph *graph;
} kept_graph;

/* One group's graphs, the latest used last. Whoever calls these must be the only user of its teams. */
typedef struct graph_shelf {
    kept_graph kept[MOST_KEPT];
    int count;
} graph_shelf;

/* Finds or builds the graph on the task's team. If that team is the task's own, so is the graph. */
int shelf_lend(graph_shelf *shelf, shared_graph *shared, task *job, const graph_origin *origin,
               yoke_graph **graph);
/* Destroys the graphs that no line will use again, and those on `team`, which may be NULL. */
void shelf_tidy(graph_shelf *shelf, const yoke_team *team);
/* Returns true if there was anything to destroy. */
bool shelf_clear(graph_shelf *shelf);

/* Counts a line that uses it as ended. After the last, frees the edges and returns true. */
bool shared_graph_leave(shared_graph *shared);
/* Frees the edges, if they could be read again, and says whether it did. No task may be running. */
bool shared_graph_evict(shared_graph *shared);

typedef struct group {
    char *devices; /* "0,1" */
    /* Held while a task runs, so that others can free the graphs of a group that is idle. */
    pthread_mutex_t lock;
    yoke_team *team;
    bool has_failed; /* a device, so it takes no more tasks */
    /* For lines with devices or a route of their own. */
    yoke_team *spare;
    const char *spare_devices;
    bool spare_stages, spare_takes_host_route;
    graph_shelf shelf;
    progress meter;
    /* For programs. */
    keeper keeper;
    gpu_choice gpus;
    gpu_environment environment;
} group;

typedef struct group_set {
    group *groups;
    int count;
    int all_threads; /* that OpenMP would give a lone task */
    bool force_staging, force_host_route;
    gpu_set gpus;
} group_set;

typedef struct group_options {
    const char *devices, *blamed;
    uint64_t per_task; /* 0 for one group of all */
    bool force_staging, force_host_route;
    trace_file *trace;
    bool has_tasks, has_programs; /* to run; only tasks need a team */
} group_options;

int groups_open(group_set *set, group_options options);
/* Returns `code` or a failure of its own. */
int groups_close(group_set *set, int code);
/* Gives the calling thread's OpenMP regions one group's share of the cores, or all of them. */
void groups_use_cores(const group_set *set, bool uses_all);

/* The group's team, or its spare if the task asks for something else. */
int group_lend_team(group *self, const group_set *set, task *job);
/* Returns the closing's status, and explains it in `error`, which may be NULL. */
yoke_status group_close_spare(group *self, yoke_error *error);
