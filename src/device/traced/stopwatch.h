/* Times a device's operations by its own clock, and puts them on the host's, without ever waiting for it.
 *
 * Each operation lies between two timestamps, and is measured from the operation that was read before it: a
 * float is exact enough for that, however long the run. The host knows that an operation began after it was
 * submitted, and ended before it was seen to. Whenever the clocks drift past one of those bounds, they are
 * pulled back. */
#pragma once

#include "device/device.h"
#include "device/traced/span_log.h"

typedef struct lap lap;

typedef struct lap_queue {
    lap *head, *tail;
} lap_queue;

typedef struct stopwatch {
    device *owner;
    span_log *log;
    lap_queue running[QUEUE_COUNT];
    double busy_until[QUEUE_COUNT]; /* the end of the latest span that was logged */
    lap *unused;
    unsigned stopped;
    timestamp reference;
    double reference_time; /* on the host's clock */
} stopwatch;

/* These need the thread that is bound to `owner`. An operation that cannot be timed counts as lost in the
 * log. */

/* Before the operation is submitted. `span` begins now, and its name must last. May return NULL. */
lap *stopwatch_start(stopwatch *watch, queue_id queue, const yoke_span *span);
/* And after. */
void stopwatch_stop(stopwatch *watch, queue_id queue, lap *timed);
/* Logs the operations that have ended. `drained` has just been found empty, or is QUEUE_COUNT. */
void stopwatch_read(stopwatch *watch, queue_id drained);
void stopwatch_close(stopwatch *watch);
