/* The GPUs of a run as programs get them: by UUID, and with a promise of memory. This starts no CUDA context.
 */
#pragma once

#include "base/sizes.h"

#include <yoke/server.h>

#include <pthread.h>

typedef struct shared_gpu {
    char name[12];
    yoke_device_info facts;
    uint64_t promised;   /* to the programs that are running */
    uint64_t promisable; /* the most that has been free since there last were none */
} shared_gpu;

typedef struct gpu_set {
    shared_gpu all[MAX_DEVICES];
    int count;
    pthread_mutex_t lock;
    yoke_monitor *monitor;
} gpu_set;

/* A bit for each of the set's GPUs. */
typedef uint64_t gpu_choice;

typedef struct gpu_environment {
    char visible[sizeof "CUDA_VISIBLE_DEVICES=" + MAX_DEVICES * sizeof(yoke_device_info){0}.uuid];
    char devices[sizeof "YOKE_DEVICES=" + MAX_DEVICES * sizeof "cpu"];
    char group[32];
    char *settings[5];
} gpu_environment;

/* Adds the GPUs among the devices of group `index`, and writes what tells its programs of them. */
int gpus_add_group(gpu_set *set, int index, const char *devices, gpu_choice *chosen, gpu_environment *told);
/* Promises `bytes` on each GPU, if the `least` that is to be had on any of them is enough. */
int gpus_promise(gpu_set *set, gpu_choice chosen, uint64_t bytes, uint64_t *least);
void gpus_release(gpu_set *set, gpu_choice chosen, uint64_t bytes);
