/* Timelines: a back end in front of another, which notes when each step ran. */
#pragma once

#include "team/team.h"

/* Before the devices are opened. Does nothing unless the team's options have `trace`. */
yoke_status tracer_open(yoke_team *team);
/* Hands the finished spans to the team's callback. Called between phases, on the caller's thread. */
void tracer_deliver(yoke_team *team);
/* After the devices are closed. */
void tracer_close(yoke_team *team);
/* Notes what the calling thread did for `part`, off its queues, from `started` on host_seconds until now. */
void tracer_note(partition *part, const char *name, double started);
/* For a team of one that works in place of `part`, on any thread, and is closed before its team is: makes
 * its `options` put its spans on that partition's rows. */
void tracer_share(partition *part, yoke_team_options *options);

/* Around work that the bound thread puts on the main stream by itself, such as a user's kernels: shows it
 * there and as an NVTX range. Drain the queue while `name` lasts. The first's result may be NULL. */
struct lap *tracer_begin_work(partition *part, const char *name);
void tracer_end_work(partition *part, struct lap *begun);
