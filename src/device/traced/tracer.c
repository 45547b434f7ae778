/* The tracer stands in front of the checking mode and places its timestamps on the hardware itself, so a
 * traced run makes the same checked calls as any other. */
#include "device/traced/tracer.h"

#include "device/traced/stopwatch.h"

#include <stdlib.h>

#ifdef YOKE_HAS_NVTX
#include <nvtx3/nvToolsExt.h>

/* NULL unless a profiler listens. */
static nvtxDomainHandle_t domain;

static void find_profiler(void) {
    domain = nvtxDomainCreateA("yoke");
}

static bool has_profiler(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_profiler);
    return domain != NULL;
}

static void begin_range(const device *self, const char *name) {
    const nvtxEventAttributes_t shown = {NVTX_VERSION,
                                         NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .payloadType = NVTX_PAYLOAD_TYPE_INT64,
                                         .payload.llValue = self->partition,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxDomainRangePushEx(domain, &shown);
}

#define end_range() nvtxDomainRangePop(domain)
#else
#define has_profiler() false
#define begin_range(self, name) ((void)0)
#define end_range() ((void)0)
#endif

/* Shorter waits found nothing to wait for, and would crowd the timeline. */
static const double least_wait = 5e-6;

typedef struct traced {
    const backend *inner;
    backend calls; /* the inner ones, but for those that are timed */
    stopwatch watch;
} traced;

struct tracer {
    const yoke_team_options *options;
    int first;
    span_log log;
    traced parts[];
};

static traced *traced_of(const device *self) {
    return &self->tracer->parts[self->partition];
}

static const backend *inner(const device *self) {
    return traced_of(self)->inner;
}

static bool has_timeline(const device *self) {
    return self->tracer && self->tracer->options->trace;
}

static yoke_span make_span(const device *self, const char *name) {
    return (yoke_span){.size = sizeof(yoke_span),
                       .name = name,
                       .device = self->name,
                       .begin = host_seconds(),
                       .level = -1,
                       .partition = self->partition,
                       .source = -1};
}

static yoke_span begin_span(const device *self, const char *name) {
    begin_range(self, name);
    return make_span(self, name);
}

static void log_span(const device *self, yoke_span *span, double least_seconds) {
    span->end = host_seconds();
    if (has_timeline(self) && span->end - span->begin >= least_seconds)
        span_log_add(&self->tracer->log, span);
}

/* Passes `status` on. */
static yoke_status end_span(const device *self, yoke_span *span, yoke_status status) {
    log_span(self, span, 0);
    end_range();
    return status;
}

static yoke_status trace_open(device *self) {
    yoke_span span = begin_span(self, "open the device");
    return end_span(self, &span, inner(self)->open(self));
}

static yoke_status trace_close(device *self) {
    yoke_span span = begin_span(self, "close the device");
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
    if (has_timeline(self) && self->partition == self->tracer->first)
        span_log_deliver(&self->tracer->log, SPANS_WORTH_DELIVERING, self->tracer->options);
    return status;
}

static yoke_status trace_allocate(device *self, memory_kind kind, size_t bytes, void **memory) {
    yoke_span span = begin_span(self, kind == MEMORY_HOST ? "allocate pinned memory" : "allocate memory");
    span.bytes = bytes;
    return end_span(self, &span, inner(self)->allocate(self, kind, bytes, memory));
}

static yoke_status trace_release(device *self, memory_kind kind, void *memory) {
    yoke_span span = begin_span(self, "release memory");
    return end_span(self, &span, inner(self)->release(self, kind, memory));
}

static yoke_status trace_connect(device *self, const device *peer, bool *is_offered) {
    yoke_span span = begin_span(self, "enable peer access");
    return end_span(self, &span, inner(self)->connect(self, peer, is_offered));
}

static yoke_span begin_operation(const device *self, const char *name, yoke_lane lane,
                                 const device_operation *work, const void *arguments) {
    yoke_span span = make_span(self, name);
    span.lane = lane;
    if (work->annotate)
        work->annotate(arguments, &span);
    begin_range(self, span.name);
    return span;
}

static yoke_status trace_prepare(device *self, const device_operation *work, void *arguments) {
    yoke_span span = begin_operation(self, "load kernels", YOKE_LANE_HOST, work, arguments);
    return end_span(self, &span, inner(self)->prepare(self, work, arguments));
}

/* The checking mode's CPU runs an operation later, during some thread's wait. All there is to show of it is
 * its submission, on the host's lane. */
static yoke_status trace_submit(device *self, queue_id queue, const device_operation *work,
                                const void *arguments) {
    traced *own = traced_of(self);
    yoke_span span = begin_operation(
        self, work->name, queue == QUEUE_BORDER ? YOKE_LANE_BORDER : YOKE_LANE_MAIN, work, arguments);
    if (!self->hardware->timestamps || !has_timeline(self)) {
        span.lane = own->inner->is_synchronous ? span.lane : YOKE_LANE_HOST;
        return end_span(self, &span, own->inner->submit(self, queue, work, arguments));
    }
    lap *timed = stopwatch_start(&own->watch, queue, &span);
    const yoke_status status = own->inner->submit(self, queue, work, arguments);
    stopwatch_stop(&own->watch, queue, timed);
    end_range();
    return status;
}

static yoke_status end_wait(device *self, yoke_span *span, queue_id drained, yoke_status status) {
    log_span(self, span, least_wait);
    end_range();
    stopwatch_read(&traced_of(self)->watch, status == YOKE_OK ? drained : QUEUE_COUNT);
    return status;
}

static yoke_status trace_await(device *self, event_id event) {
    yoke_span span = begin_span(self, "wait for a copy");
    return end_wait(self, &span, QUEUE_COUNT, inner(self)->await(self, event));
}

static yoke_status trace_drain(device *self, queue_id queue) {
    yoke_span span =
        begin_span(self, queue == QUEUE_BORDER ? "wait for the border stream" : "wait for the main stream");
    return end_wait(self, &span, queue, inner(self)->drain(self, queue));
}

void tracer_attach(tracer *timeline, device *self) {
    if (!timeline)
        return;
    self->tracer = timeline;
    traced *own = traced_of(self);
    *own = (traced){self->calls, *self->calls, {.owner = self, .log = &timeline->log}};
    backend *calls = &own->calls;
    self->calls = calls;
    /* A recording would have one timestamp for all its runs. */
    calls->recordings = has_timeline(self) ? NULL : calls->recordings;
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
    calls->prepare = trace_prepare;
}

yoke_status tracer_open(tracer **made, const yoke_team_options *options, int partitions, int first,
                        yoke_error *error) {
    if (!has_profiler() && !options->trace)
        return YOKE_OK;
    const size_t bytes = sizeof(tracer) + (size_t)partitions * sizeof(traced);
    *made = calloc(1, bytes);
    if (!*made)
        return FAIL_HOST_MEMORY(error, bytes);
    (*made)->options = options;
    (*made)->first = first;
    span_log_init(&(*made)->log);
    return YOKE_OK;
}

uint64_t tracer_deliver(tracer *timeline) {
    if (!timeline || !timeline->options->trace)
        return 0;
    span_log_deliver(&timeline->log, 1, timeline->options);
    return span_log_take_lost(&timeline->log);
}

void tracer_close(tracer *timeline) {
    if (timeline)
        span_log_destroy(&timeline->log);
    free(timeline);
}

void tracer_note(const device *self, const char *name, double started) {
    yoke_span span = make_span(self, name);
    span.begin = started;
    log_span(self, &span, 0);
}

static void pass_on(void *context, const yoke_span *theirs) {
    const device *self = context;
    yoke_span span = *theirs;
    span.device = self->name;
    span.partition = self->partition;
    span.is_last = false;
    span_log_add(&self->tracer->log, &span);
}

void tracer_share(device *self, yoke_team_options *options) {
    options->trace = has_timeline(self) ? pass_on : NULL;
    options->trace_context = self;
}

lap *tracer_begin_work(device *self, const char *name) {
    if (!self->tracer)
        return NULL;
    yoke_span span = begin_span(self, name);
    span.lane = YOKE_LANE_MAIN;
    return has_timeline(self) && self->hardware->timestamps
               ? stopwatch_start(&traced_of(self)->watch, QUEUE_MAIN, &span)
               : NULL;
}

void tracer_end_work(device *self, lap *begun) {
    if (!self->tracer)
        return;
    stopwatch_stop(&traced_of(self)->watch, QUEUE_MAIN, begun);
    end_range();
}
