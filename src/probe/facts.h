/* What Linux and the back ends know of a team's devices. */
#pragma once

#include "team/team.h"

/* The NUMA node of the device at a PCI address, or -1. */
int pci_numa_node(const char *address);
bool has_several_nodes(void);

/* Refuses a number that is not one of this process's partitions. */
yoke_status require_own_partition(const yoke_team *team, int index, yoke_error *error);
