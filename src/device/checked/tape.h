/* Recordings for the checking mode's CPU. A tape keeps the calls with their arguments as they were, refuses
 * what CUDA would refuse to record, and plays them into the queues that reorder them. */
#pragma once

#include "device/checked/deferral.h"

typedef struct tape tape;

yoke_status tape_create(device *lead, tape **made);
void tape_destroy(tape *calls);

yoke_status tape_submit(tape *calls, device *self, queue_id queue, const device_operation *work,
                        const void *arguments);
yoke_status tape_record(tape *calls, device *self, queue_id queue, event_id event);
yoke_status tape_wait(tape *calls, device *self, queue_id queue, const device *owner, event_id event);
yoke_status tape_replay(const tape *calls, device *lead, deferral *plan);
