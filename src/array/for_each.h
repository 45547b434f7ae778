/* A user's callback, as an operation that a schedule can queue. */
#pragma once

#include "array/array.h"

typedef struct user_work {
    yoke_work given;
    int (*last_error)(void);
} user_work;

yoke_status user_work_read(user_work *work, const yoke_team *team, const yoke_work *given, yoke_error *error);
/* On the main queue, for the partition's whole slabs or else for `rows` of them, unless there are none. */
yoke_status user_work_submit(const user_work *work, partition *part, const range *rows);
