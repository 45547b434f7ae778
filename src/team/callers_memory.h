/* Where a caller's memory lies, and how it reaches the partitions. These fail through the team's error. */
#pragma once

#include "team/exchange.h"

enum { ON_HOST = -1 };

typedef struct callers_memory {
    const char *name; /* for messages */
    const void *start;
    uint64_t bytes;
    uint64_t alignment;
} callers_memory;

/* Gives the memory's GPU, or CPU_ORDINAL if the host can read it, and refuses any other. */
yoke_status memory_find_device(yoke_team *team, const callers_memory *memory, int *ordinal);
/* Gives the first partition on that GPU, which must have one, or ON_HOST. */
yoke_status memory_find_holder(yoke_team *team, const callers_memory *memory, int *holder);
/* Lets the holder's operations use the memory until `pools` are released, once the default stream has
 * finished with it. */
yoke_status memory_borrow(yoke_team *team, const callers_memory *memory, int holder, pool pools[]);

/* Runs `work` on the holder alone, and waits for what it has put on the main queue. */
yoke_status team_run_on(yoke_team *team, int holder, phase work, void *context);
/* Carries the transfers out and waits for them. Those that are staged go in pieces, however long they are. */
yoke_status team_transfer(yoke_team *team, const transfer moves[], int count);
