/* The cores that this process may use, and how many threads it may start on them. */
#pragma once

#include "base/error.h"

#include <sched.h>

/* Those of OpenMP's places if it binds threads, since it has then confined this one to the first. */
void cores_allowed(cpu_set_t *cores);
/* How many of the cores `own` fall to a process, where `users[c]` processes may use core c. At least 1. */
int cores_share(const cpu_set_t *own, const int users[CPU_SETSIZE]);

/* Refuses a number of threads at which OpenMP would crash. Call it before a first parallel region. */
yoke_status cores_check_threads(yoke_error *error);
