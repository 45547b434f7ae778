/* Preloaded in front of libyoke. Where yoke run ends, it asks the driver how many GPUs have a context. */
#include <yoke/server.h>

#include <dlfcn.h>
#include <stdio.h>

void yoke_monitor_close(yoke_monitor *monitor) {
    (void)monitor;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int (*state_of)(int device, unsigned *flags, int *is_active) = NULL;
    *(void **)&state_of = driver ? dlsym(driver, "cuDevicePrimaryCtxGetState") : NULL;
    int gpus = 0;
    int contexts = 0;
    unsigned flags = 0;
    for (int is_active = 0; state_of && state_of(gpus, &flags, &is_active) == 0; gpus++)
        contexts += is_active;
    fprintf(stderr, "spy: %d contexts on %d GPUs\n", contexts, gpus);
}
