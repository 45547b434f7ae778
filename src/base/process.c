#include "base/process.h"

#include <omp.h>
#include <pthread.h>

static unsigned forks;

static void enter_child(void) {
    forks++;
    omp_set_max_active_levels(0);
}

static void watch_forks(void) {
    /* A runtime that has handlers of its own adds them as it starts, and they must run first. */
    (void)omp_get_max_threads();
    pthread_atfork(NULL, NULL, enter_child);
}

unsigned process_forks(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    return forks;
}
