#include "cli/common/openmp.h"

#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* OpenMP has confined this thread to its first place, and a fresh start would know of no others. */
static void regain_places(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int place = 0; place < omp_get_num_places() && omp_get_place_num_procs(place) <= CPU_SETSIZE;
         place++) {
        int members[CPU_SETSIZE];
        omp_get_place_proc_ids(place, members);
        for (int i = 0; i < omp_get_place_num_procs(place); i++)
            CPU_SET((size_t)members[i], &cores);
    }
    if (CPU_COUNT(&cores) > 0)
        sched_setaffinity(0, sizeof cores, &cores);
}

/* OpenMP binds every thread that it did not start to its first place, so the workers would all share that. */
static bool drop_binding(void) {
    if (omp_get_proc_bind() == omp_proc_bind_false)
        return false;
    static const char *const names[] = {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY",
                                        NULL};
    bool has_changed = false;
    for (const char *const *name = names; *name; name++)
        has_changed |= getenv(*name) && unsetenv(*name) == 0;
    return has_changed;
}

/* A guess, since asking CUDA is slow. A wrong one costs only time. */
static bool computes_on_cpu(char **arguments) {
    const char *devices = getenv("YOKE_DEVICES");
    for (; *arguments; arguments++)
        if (strncmp(*arguments, "--devices", strlen("--devices")) == 0)
            devices = strchr(*arguments, '=') ? *arguments : arguments[1];
    const bool has_driver = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
    return !has_driver || (devices && strstr(devices, "cpu"));
}

/* GCC's threads spin for milliseconds before they sleep. That suits threads that drive GPUs, but on a busy
 * host it takes the core from a thread that has work to do. This is some tens of microseconds. */
static bool shorten_spinning(char **arguments) {
    return !getenv("OMP_WAIT_POLICY") && !getenv("GOMP_SPINCOUNT") && computes_on_cpu(arguments) &&
           setenv("GOMP_SPINCOUNT", "1000", 1) == 0;
}

void openmp_settle(char **arguments, bool has_workers) {
    /* Where the loader was run by hand, its options would be lost. */
    if (getauxval(AT_BASE) == 0)
        return;
    const bool is_unbound = has_workers && drop_binding();
    if (!shorten_spinning(arguments) && !is_unbound)
        return;
    regain_places();
    execv((const char *)getauxval(AT_EXECFN), arguments); /* NOLINT(performance-no-int-to-ptr) */
}
