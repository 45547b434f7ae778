/* Numbered copies of arrays. They are gathered to the host, and a thread writes them while the devices go on.
 * Arrays too large to hold on the host, or that span ranks, are streamed instead, and the devices wait; so is
 * every .vti file. */
#pragma once

#include "stencil/passes.h"

#include <pthread.h>

typedef struct snapshots {
    yoke_array *arrays[MOST_FIELDS];
    const char *names[MOST_FIELDS]; /* NULL for a stencil's one field */
    int count;
    const char *path, *picture_path; /* either may be NULL */
    yoke_picture_options picture;
    uint64_t every;

    char *cells;
    bool is_writing;
    pthread_t thread;
    uint64_t number, first_listed; /* the steps of the latest, and of the first in the .pvd file */
    yoke_error error;              /* the thread's */
} snapshots;

/* Both fail through the team's error. The second waits for the write that the first began, and must come
 * before the next. */
yoke_status snapshots_take(snapshots *writer, uint64_t number);
yoke_status snapshots_finish(snapshots *writer);
void snapshots_release(snapshots *writer);
