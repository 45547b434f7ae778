/* Keeps each GPU's thread, and the memory that it pins, near that GPU. */
#pragma once

#include "team/team.h"

/* Before the devices are opened. Without the facts that it needs, it does nothing. */
void placement_open(yoke_team *team);
/* The same with each partition's NUMA node given, or -1. */
void placement_assign(yoke_team *team, const int nodes[]);
void placement_close(yoke_team *team);
/* Around each phase, on the partition's thread. */
void placement_enter(partition *part);
void placement_leave(partition *part);
