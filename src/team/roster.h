/* Which devices a team will have, on this rank and on the others. */
#pragma once

#include "device/checked/settings.h"
#include "ranks/ranks.h"
#include "team/device_list.h"

typedef struct roster {
    yoke_ranks *ranks; /* NULL unless there are several */
    device_list own;
    check_settings checking;
    int listed; /* on all ranks, without `most_partitions` */
    bool is_fallback_everywhere;
    int starts[MAX_PARTITIONS + 1]; /* each rank's first partition, and then the team's size */
} roster;

yoke_status roster_make(roster *made, const yoke_team_options *options, yoke_error *error);
