/* The devices of a run, in groups. Each has a team that stays open, and a thread that takes tasks. */
#pragma once

#include "cli/jobs/graphs.h"

typedef struct group {
    char *devices; /* "0,1" */
    /* Held while a task runs, so that others can free the graphs of a group that is idle. */
    pthread_mutex_t lock;
    yoke_team *team;
    bool has_failed; /* a device, so it takes no more tasks */
    /* For lines with a --devices or a --force-staging of their own. */
    yoke_team *spare;
    const char *spare_devices;
    bool spare_stages;
    graph_shelf shelf;
    progress meter;
} group;

typedef struct group_set {
    group *groups;
    int count;
    int all_threads; /* that OpenMP would give a lone task */
    bool force_staging;
} group_set;

typedef struct group_options {
    const char *devices, *blamed;
    uint64_t per_task; /* 0 for one group of all */
    bool force_staging;
    trace_file *trace;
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
