/* NVML, which is loaded on demand: the driver brings the library, but not every toolkit has its header. */
#pragma once

#include <stddef.h>

/* Leaves `text` empty if NVML cannot say. */
void monitor_driver_version(char *text, size_t size);
