/* Serves one partition on the calling thread, between phases. For work so brief that threads would spend
 * longer queueing for the driver's locks than one thread takes to serve the partitions in turn. */
#pragma once

#include "team/team.h"

/* Fails as team_run does, but leaves the draining to the caller. `work` may serve partitions itself,
 * and those on the same device then save binding to it, which takes as long as a launch. */
static inline yoke_status partition_run_here(partition *part, phase work, void *context) {
    yoke_team *team = part->team;
    device *self = &part->device;
    self->error.status = YOKE_OK;
    const bool was_bound = self->calls->is_bound(self);
    yoke_status status = was_bound ? YOKE_OK : self->calls->bind(self);
    if (status == YOKE_OK) {
        status = work(part, context);
        const yoke_status unbound = was_bound ? YOKE_OK : self->calls->unbind(self);
        status = status ? status : unbound;
    }
    if (self->error.status != YOKE_OK)
        team->error = self->error;
    if (self->error.status == YOKE_DEVICE_FAILED && team->failure.status == YOKE_OK)
        team->failure = self->error;
    return status;
}
