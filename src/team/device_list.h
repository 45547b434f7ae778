/* The syntax of --devices. */
#pragma once

#include "device/backend.h"

typedef struct device_list {
    int count;
    int ordinals[MAX_DEVICES];
    bool is_all_gpus;   /* it was just "all", and there are some */
    char fallback[256]; /* why "all" came to mean the CPU, if it did */
} device_list;

typedef int (*gpu_counter)(char *reason, size_t size);

/* Asks `count_gpus` only if the list needs a GPU, so that "cpu" never starts CUDA. */
yoke_status device_list_parse(device_list *list, const char *text, gpu_counter count_gpus, yoke_error *error);
