/* Numbered copies of an array. Each is gathered to the host, and a thread writes it while the devices go
 * on. An array too large to hold on the host, or that spans ranks, is streamed instead, and the devices wait.
 */
#pragma once

#include "array/array.h"

#include <limits.h>
#include <pthread.h>

typedef struct snapshots {
    yoke_array *array;
    const char *path, *picture_path; /* either may be NULL */

    char *cells;
    bool is_writing;
    pthread_t thread;
    char numbered[PATH_MAX], numbered_picture[PATH_MAX];
    yoke_error error; /* the thread's */
} snapshots;

/* Both fail through the team's error. The second waits for the write that the first began, and must come
 * before the next. */
yoke_status snapshots_take(snapshots *writer, uint64_t number);
yoke_status snapshots_finish(snapshots *writer);
void snapshots_release(snapshots *writer);
