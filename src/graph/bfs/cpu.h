/* The parts of a search on the CPU, for the device route's stages. */
#pragma once

#include "graph/bfs/state.h"

/* Where a partition's claims for each of the others go. NULL drops them. */
typedef struct bfs_courier {
    bfs_claim *lists[MAX_DEVICES];
} bfs_courier;

void bfs_reset_on_cpu(const device *self, const bfs_part *part);
/* Gives the cursor's depth to those that are unreached, and passes over other partitions' vertices. */
void bfs_admit_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor, const bfs_claim *claims,
                      uint64_t count);
/* Lists a frontier that came from bottom-up. */
void bfs_queue_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor);
/* With no courier, claims stay in the partition's own lists. */
void bfs_level_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor, bool goes_up,
                      const bfs_courier *courier);
