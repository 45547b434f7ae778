/* Timelines and NVTX ranges: a back end in front of another, which notes when each call and operation ran. */
#pragma once

#include "device/device.h"

typedef struct tracer tracer;

/* Gives NULL unless the options have `trace` or a profiler listens. It keeps `options`. `first` is the
 * partition that the caller's own thread serves. */
yoke_status tracer_open(tracer **made, const yoke_team_options *options, int partitions, int first,
                        yoke_error *error);
/* Before the device is opened. Like all of these, it does nothing where there is no tracer. */
void tracer_attach(tracer *timeline, device *self);
/* Hands the finished spans to the callback, on the caller's thread. Returns how many were lost. */
uint64_t tracer_deliver(tracer *timeline);
/* After the devices are closed. */
void tracer_close(tracer *timeline);
/* Notes what the calling thread did for a device, off its queues, from `started` on host_seconds until now.
 */
void tracer_note(const device *self, const char *name, double started);
/* For a team of one that works in place of the device, on any thread, and is closed before it is: makes its
 * `options` put its spans on that device's rows. */
void tracer_share(device *self, yoke_team_options *options);

/* Around work that the bound thread puts on the main stream by itself, such as a user's kernels. Drain the
 * queue while `name` lasts. The first's result may be NULL. */
struct lap *tracer_begin_work(device *self, const char *name);
void tracer_end_work(device *self, struct lap *begun);
