#include "base/cores.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

/* GCC's runtime describes a region's new threads on the stack of the one that starts them. */
enum { MOST_THREADS = 4096 };

void cores_allowed(cpu_set_t *cores) {
    /* It fails only where there are more cores than a set holds. */
    if (sched_getaffinity(0, sizeof *cores, cores) != 0)
        memset(cores, 0xff, sizeof *cores);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int members[CPU_SETSIZE];
        const int count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            continue;
        omp_get_place_proc_ids(place, members);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)members[i], cores);
    }
}

int cores_share(const cpu_set_t *own, const int users[CPU_SETSIZE]) {
    double share = 1e-6; /* so that three thirds make one */
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, own))
            share += 1.0 / users[core];
    return share < 1 ? 1 : (int)share;
}

yoke_status cores_check_threads(yoke_error *error) {
    /* The variable may list a number for each level of nesting, and the runtime tells only of this level. */
    unsigned long most = (unsigned)omp_get_max_threads();
    for (const char *rest = getenv("OMP_NUM_THREADS"); rest && (rest = strchr(rest, ',')); rest++) {
        const unsigned long nested = strtoul(rest + 1, NULL, 10);
        most = nested > most ? nested : most;
    }
    if (most > MOST_THREADS)
        return FAIL(error, YOKE_SYSTEM_FAILED,
                    "OMP_NUM_THREADS asks for %lu threads, and yoke starts at most %d", most, MOST_THREADS);
    return YOKE_OK;
}
