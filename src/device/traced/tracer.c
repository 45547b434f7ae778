/* The tracer stands in front of the checking mode and places its stamps on the hardware itself, so a traced
 * run makes the same checked calls as any other. */
#include "device/traced/tracer.h"

#include "base/host.h"
#include "device/labels.h"
#include "device/traced/stopwatch.h"

#include <inttypes.h>
#include <stdlib.h>

/* Shorter waits found nothing to wait for, and would crowd the timeline. */
static const double least_wait = 5e-6;

typedef struct traced {
    const backend *inner;
    backend calls; /* the inner ones, but for those that are timed */
    stopwatch watch;
} traced;

typedef struct tracer {
    yoke_team *team;
    span_log log;
    traced parts[];
} tracer;

static traced *traced_of(const device *self) {
    return &self->tracer->parts[self->partition];
}

static const backend *inner(const device *self) {
    return traced_of(self)->inner;
}

static yoke_span begin_span(const device *self, const char *name) {
    return (yoke_span){.size = sizeof(yoke_span),
                       .name = name,
                       .device = self->name,
                       .begin = host_seconds(),
                       .level = -1,
                       .partition = self->partition,
                       .source = -1};
}

/* Passes `status` on. */
static yoke_status end_span(const device *self, yoke_span *span, yoke_status status) {
    span->end = host_seconds();
    span_log_add(&self->tracer->log, span);
    return status;
}

static yoke_status trace_open(device *self) {
    yoke_span span = begin_span(self, OPEN_LABEL);
    return end_span(self, &span, inner(self)->open(self));
}

static yoke_status trace_close(device *self) {
    yoke_span span = begin_span(self, CLOSE_LABEL);
    span.is_last = true;
    stopwatch_close(&traced_of(self)->watch);
    return end_span(self, &span, inner(self)->close(self));
}

/* A GPU's first binding starts its context, which is most of a short run. */
static yoke_status trace_bind(device *self) {
    if (self->context || self->ordinal == CPU_ORDINAL)
        return inner(self)->bind(self);
    yoke_span span = begin_span(self, "start CUDA");
    return end_span(self, &span, inner(self)->bind(self));
}

/* A task may run any number of phases between two deliveries. The caller's own thread serves the first
 * partition, so it can empty the log here. */
static yoke_status trace_unbind(device *self) {
    const yoke_status status = inner(self)->unbind(self);
    const yoke_team *team = self->tracer->team;
    if (self->partition == team->first)
        span_log_deliver(&self->tracer->log, SPANS_WORTH_DELIVERING, &team->options);
    return status;
}

static yoke_status trace_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    yoke_span span = begin_span(self, allocate_label(kind));
    span.bytes = bytes;
    return end_span(self, &span, inner(self)->allocate(self, kind, bytes, memory));
}

static yoke_status trace_release(device *self, memory_kind kind, void *memory) {
    yoke_span span = begin_span(self, RELEASE_LABEL);
    return end_span(self, &span, inner(self)->release(self, kind, memory));
}

static yoke_status trace_connect(device *self, const device *peer, bool *is_offered) {
    yoke_span span = begin_span(self, CONNECT_LABEL);
    return end_span(self, &span, inner(self)->connect(self, peer, is_offered));
}

static yoke_status trace_stencil_depth(device *self, const stencil_pattern *pattern, int *steps) {
    yoke_span span = begin_span(self, PLAN_LABEL);
    return end_span(self, &span, inner(self)->stencil_depth(self, pattern, steps));
}

static yoke_status trace_prepare(device *self, const step *work) {
    yoke_span span = begin_span(self, prepare_label(work));
    return end_span(self, &span, inner(self)->prepare(self, work));
}

static void add_details(yoke_span *span, const step *work) {
    switch (work->kind) {
    case STEP_COPY:
        span->bytes = work->copy.bytes;
        span->source = work->copy.route == COPY_FROM_PEER ? work->copy.peer->partition : -1;
        break;
    case STEP_SET:
        span->bytes = work->set.bytes;
        break;
    case STEP_FILL:
        span->bytes = range_length(work->fill.elements) * dtype_size(work->fill.rule.dtype);
        break;
    case STEP_STENCIL:
        span->steps = work->stencil.steps;
        break;
    case STEP_BFS_LEVEL:
    case STEP_BFS_LEVELS:
        span->level = work->bfs.cursor.depth;
        break;
    default:
        break;
    }
}

/* The checking mode's CPU runs a step later, during some thread's wait. All there is to show of it is its
 * submission, on the host's lane. */
static yoke_status trace_submit(device *self, queue_id queue, const step *work) {
    traced *own = traced_of(self);
    yoke_span span = begin_span(self, step_label(work, queue));
    add_details(&span, work);
    if (self->hardware->stamps || own->inner->is_synchronous)
        span.lane = queue == QUEUE_BORDER ? YOKE_LANE_BORDER : YOKE_LANE_MAIN;
    if (!self->hardware->stamps)
        return end_span(self, &span, own->inner->submit(self, queue, work));
    lap *timed = stopwatch_start(&own->watch, queue, &span);
    const yoke_status status = own->inner->submit(self, queue, work);
    stopwatch_stop(&own->watch, queue, timed);
    return status;
}

static yoke_status end_wait(device *self, yoke_span *span, queue_id drained, yoke_status status) {
    span->end = host_seconds();
    stopwatch_read(&traced_of(self)->watch, status == YOKE_OK ? drained : QUEUE_COUNT);
    if (span->end - span->begin >= least_wait)
        span_log_add(&self->tracer->log, span);
    return status;
}

static yoke_status trace_await(device *self, event_id event) {
    yoke_span span = begin_span(self, AWAIT_LABEL);
    return end_wait(self, &span, QUEUE_COUNT, inner(self)->await(self, event));
}

static yoke_status trace_drain(device *self, queue_id queue) {
    yoke_span span = begin_span(self, drain_label(queue));
    return end_wait(self, &span, queue, inner(self)->drain(self, queue));
}

static void stand_in_front(tracer *timeline, device *self) {
    self->tracer = timeline;
    traced *own = traced_of(self);
    *own = (traced){self->calls, *self->calls, {.owner = self, .log = &timeline->log}};
    backend *calls = &own->calls;
    self->calls = calls;
    calls->open = trace_open;
    calls->close = trace_close;
    calls->bind = trace_bind;
    calls->unbind = trace_unbind;
    calls->allocate = trace_allocate;
    calls->release = trace_release;
    calls->submit = trace_submit;
    if (calls->is_synchronous)
        return;
    calls->await = trace_await;
    calls->drain = trace_drain;
    if (self->ordinal == CPU_ORDINAL)
        return;
    calls->connect = trace_connect;
    calls->stencil_depth = trace_stencil_depth;
    calls->prepare = trace_prepare;
}

yoke_status tracer_open(yoke_team *team) {
    if (!team->options.trace)
        return YOKE_OK;
    const size_t bytes = sizeof(tracer) + (size_t)team->size * sizeof(traced);
    team->tracer = calloc(1, bytes);
    if (!team->tracer)
        return FAIL_HOST_MEMORY(&team->error, bytes);
    team->tracer->team = team;
    span_log_init(&team->tracer->log);
    for (int p = team->first; p < team->end; p++)
        stand_in_front(team->tracer, &team->parts[p].device);
    return YOKE_OK;
}

void tracer_deliver(yoke_team *team) {
    if (!team->tracer)
        return;
    span_log_deliver(&team->tracer->log, 1, &team->options);
    const uint64_t lost = span_log_take_lost(&team->tracer->log);
    if (lost > 0)
        team_notice(team, "the timeline lacks %" PRIu64 " of its spans, which could not be timed or kept",
                    lost);
}

void tracer_close(yoke_team *team) {
    if (team->tracer)
        span_log_destroy(&team->tracer->log);
    free(team->tracer);
}

void tracer_note(partition *part, const char *name, double started) {
    if (!part->device.tracer)
        return;
    yoke_span span = begin_span(&part->device, name);
    span.begin = started;
    end_span(&part->device, &span, YOKE_OK);
}

static void pass_on(void *context, const yoke_span *theirs) {
    const device *self = context;
    yoke_span span = *theirs;
    span.device = self->name;
    span.partition = self->partition;
    span.is_last = false;
    span_log_add(&self->tracer->log, &span);
}

void tracer_share(partition *part, yoke_team_options *options) {
    options->trace = part->device.tracer ? pass_on : NULL;
    options->trace_context = &part->device;
}

lap *tracer_begin_work(partition *part, const char *name) {
    device *self = &part->device;
    profiler_push(self, name);
    if (!self->tracer || !self->hardware->stamps)
        return NULL;
    yoke_span span = begin_span(self, name);
    span.lane = YOKE_LANE_MAIN;
    return stopwatch_start(&traced_of(self)->watch, QUEUE_MAIN, &span);
}

void tracer_end_work(partition *part, lap *begun) {
    if (begun)
        stopwatch_stop(&traced_of(&part->device)->watch, QUEUE_MAIN, begun);
    profiler_pop();
}
