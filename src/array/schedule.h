/* A user's schedule: schedule.c lists its items, and schedule_run.c queues them. */
#pragma once

#include "array/for_each.h"
#include "array/halos.h"
#include "array/reducer.h"
#include "team/schedule.h"

#include <yoke/schedule.h>

typedef enum item_kind { ITEM_WORK, ITEM_EXCHANGE, ITEM_REDUCTION } item_kind;

typedef struct item {
    struct item *next;
    item_kind kind;
    user_work work;
    yoke_schedule_options options;
    halo_rule halos;
    reducer reduction;
    yoke_reduce_result *result;
    size_t array_count;
    yoke_array *arrays[]; /* followed by the work's name */
} item;

struct yoke_schedule {
    yoke_team *team;
    item *first, **end;
    uint64_t count;
    bool has_reduction;
    scheduler recordings;
    pace repetitions;
    exchange plan;              /* of the exchanges being queued */
    pool pools[MAX_PARTITIONS]; /* for the reductions */
};
