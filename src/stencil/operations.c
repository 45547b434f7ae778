/* The stencil's operations, as the devices see them. */
#include "device/device.h"
#include "stencil/pattern.h"

static yoke_status residual_on_cpu(device *self, const void *arguments) {
    const residual_arguments *work = arguments;
    uint64_t greatest = *work->greatest;
#pragma omp parallel num_threads(self->threads) if (work->count > PARALLEL_ITEMS) reduction(max : greatest)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for
        for (uint64_t i = 0; i < work->count; i++)
            greatest = max_u64(greatest, change_bits(work->dtype, work->before, work->after, i));
    }
    *work->greatest = greatest;
    return YOKE_OK;
}

static void list_stepped(const void *arguments, footprint *used) {
    const stencil_arguments *work = arguments;
    const stencil_frame *frame = &work->pattern->frame;
    const int64_t plane_bytes = plane_cells(frame) * (int64_t)dtype_size(work->pattern->dtype);
    used->prepares = work->lengths;
    used->needs = (uint64_t)1 << work->steps;
    if (!work->target)
        return;
    int64_t low = (int64_t)work->planes.begin - work->steps * frame->before[AXIS_Z];
    int64_t high = (int64_t)work->planes.end + work->steps * frame->after[AXIS_Z];
    if (has_border(frame, AXIS_Z)) {
        low = low > 0 ? low : 0;
        high = high < frame->extent[AXIS_Z] ? high : frame->extent[AXIS_Z];
    }
    const int64_t first = (low - work->origin) * plane_bytes;
    const uint64_t bytes = (uint64_t)((high - low) * plane_bytes);
    footprint_add(used, READS, work->taps, (uint64_t)frame->tap_count * sizeof *work->taps);
    footprint_add(used, READS, (const char *)work->source + first, bytes);
    footprint_add(used, READS, work->forcing ? (const char *)work->forcing + first : NULL, bytes);
    footprint_add(used, WRITES,
                  (char *)work->target + ((int64_t)work->planes.begin - work->origin) * plane_bytes,
                  range_length(work->planes) * (uint64_t)plane_bytes);
    for (const stencil_mirror *mirror = work->mirrors; mirror < work->mirrors + ENDS; mirror++) {
        const range planes = range_overlap(mirror->planes, work->planes);
        if (range_length(planes) > 0)
            used->extents[used->count++] = (memory_extent){
                (char *)mirror->target + (planes.begin - mirror->planes.begin) * (uint64_t)plane_bytes,
                range_length(planes) * (uint64_t)plane_bytes, WRITES, mirror->owner};
    }
}

static void annotate_stencil(const void *arguments, yoke_span *span) {
    const stencil_arguments *work = arguments;
    if (span->lane == YOKE_LANE_HOST) {
        span->name = work->is_brief ? span->name : work->lengths ? "compile kernels" : "plan the stencil";
        return;
    }
    const bool is_whole = range_length(work->planes) == (uint64_t)work->pattern->frame.extent[AXIS_Z] ||
                          work->mirrors[0].target;
    span->name = span->lane == YOKE_LANE_BORDER ? "stencil border"
                 : is_whole                     ? "stencil"
                                                : "stencil interior";
    span->steps = work->steps;
}

static void list_compared(const void *arguments, footprint *used) {
    const residual_arguments *work = arguments;
    footprint_add(used, READS, work->before, work->count * dtype_size(work->dtype));
    footprint_add(used, READS, work->after, work->count * dtype_size(work->dtype));
    footprint_add(used, READS | WRITES, work->greatest, sizeof *work->greatest);
}

DEFINE_OPERATION(stencil, "stencil", list_stepped, stencil_on_cpu, annotate_stencil, stencil_limit_cpu_steps);
DEFINE_OPERATION(residual, "find the residual", list_compared, residual_on_cpu);
