#include "device/labels.h"

/* Only halos travel on the border queue. */
static const char *copy_label(copy_route route, bool is_halo) {
    switch (route) {
    case COPY_FROM_PEER:
        return is_halo ? "halo copy" : "peer copy";
    case COPY_FROM_HOST:
        return is_halo ? "halo upload" : "upload";
    case COPY_TO_HOST:
        return is_halo ? "halo download" : "download";
    default:
        return "copy";
    }
}

static const char *stencil_label(const stencil_step *work, bool is_border) {
    if (is_border)
        return "stencil border";
    const bool is_whole = range_length(work->planes) == (uint64_t)work->pattern->frame.extent[AXIS_Z];
    return is_whole ? "stencil" : "stencil interior";
}

const char *step_label(const step *work, queue_id queue) {
    switch (work->kind) {
    case STEP_COPY:
        return copy_label(work->copy.route, queue == QUEUE_BORDER);
    case STEP_STENCIL:
        return stencil_label(&work->stencil, queue == QUEUE_BORDER);
    case STEP_BFS_LEVEL:
        return work->bfs.goes_up ? "search level bottom-up" : "search level top-down";
    case STEP_BFS_LEVELS:
        return "search levels";
    default:
        return step_name(work->kind);
    }
}

const char *prepare_label(const step *work) {
    return work->kind == STEP_STENCIL && !work->stencil.is_brief ? "compile kernels" : "load kernels";
}

const char *allocate_label(memory_kind kind) {
    return kind == MEMORY_HOST ? "allocate pinned memory" : "allocate memory";
}

const char *drain_label(queue_id queue) {
    return queue == QUEUE_BORDER ? "wait for the border stream" : "wait for the main stream";
}
