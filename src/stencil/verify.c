/* A stencil step by its definition: no partitions, no tiles and no fusing. */
#include "stencil/verify.h"
#include "base/arithmetic.h"
#include "base/host.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static double cell(yoke_dtype dtype, const void *cells, int64_t index) {
    return dtype == YOKE_F32 ? ((const float *)cells)[index] : ((const double *)cells)[index];
}

/* Where position `i` of an axis of `n` cells lands, or -1 for nowhere. */
static int64_t landing(const yoke_side_rule ends[2], int64_t i, int64_t n) {
    const yoke_boundary boundary = ends[i >= n].boundary;
    if (i >= 0 && i < n)
        return i;
    if (boundary == YOKE_FIXED || boundary == YOKE_CONSTANT)
        return -1;
    if (boundary == YOKE_NEAREST || n == 1)
        return i < 0 ? 0 : n - 1;
    const int64_t period = boundary == YOKE_WRAP ? n : 2 * n - (boundary == YOKE_MIRROR ? 2 : 0);
    const int64_t within = (i % period + period) % period;
    return within < n ? within : period - within - (boundary == YOKE_REFLECT);
}

static void put(yoke_dtype dtype, void *cells, int64_t index, double value) {
    if (dtype == YOKE_F32)
        ((float *)cells)[index] = (float)value;
    else
        ((double *)cells)[index] = value;
}

static double add_forcing(yoke_dtype dtype, double sum, double forcing) {
    return dtype == YOKE_F32 ? (float)sum + (float)forcing : sum + forcing;
}

VECTORISED static void step_cell(const stencil_pattern *pattern, range planes, const void *source,
                                 const void *forcing, void *target, int64_t z, int64_t y, int64_t x) {
    const stencil_frame *frame = &pattern->frame;
    const yoke_dtype dtype = pattern->dtype;
    const int64_t *extent = frame->extent;
    const int64_t first = (int64_t)planes.begin;
    const int64_t here = ((z - first) * extent[1] + y) * extent[2] + x;
    double sum = 0;
    for (int t = 0; t < frame->tap_count; t++) {
        const stencil_tap *tap = &pattern->taps[t];
        const int64_t wanted[3] = {z + tap->shift[0], y + tap->shift[1], x + tap->shift[2]};
        const yoke_side_rule *outside = NULL;
        int64_t at[3];
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = landing(frame->sides[axis], wanted[axis], extent[axis]);
            outside = at[axis] < 0 ? &frame->sides[axis][wanted[axis] > 0] : outside;
            if (outside && outside->boundary == YOKE_FIXED) {
                put(dtype, target, here, cell(dtype, source, here));
                return;
            }
        }
        const int64_t plane =
            (at[0] >= first && at[0] < (int64_t)planes.end ? at[0] : z + tap->shift[0]) - first;
        const double value =
            outside ? outside->cval : cell(dtype, source, (plane * extent[1] + at[1]) * extent[2] + at[2]);
        if (dtype == YOKE_F32)
            sum = t ? fmaf((float)tap->weight, (float)value, (float)sum) : (float)tap->weight * (float)value;
        else
            sum = t ? fma(tap->weight, value, sum) : tap->weight * value;
    }
    put(dtype, target, here, forcing ? add_forcing(dtype, sum, cell(dtype, forcing, here)) : sum);
}

/* The cells of a row that have every tap inside the array. */
static range inner_cells(const stencil_pattern *pattern, int64_t z, int64_t y) {
    const int64_t *extent = pattern->frame.extent;
    int64_t begin = 0;
    int64_t end = pattern->frame.tap_count > 0 ? extent[2] : 0;
    for (int t = 0; t < pattern->frame.tap_count && begin < end; t++) {
        const int64_t at[2] = {z + pattern->taps[t].shift[0], y + pattern->taps[t].shift[1]};
        const int64_t across = pattern->taps[t].shift[2];
        if (at[0] < 0 || at[0] >= extent[0] || at[1] < 0 || at[1] >= extent[1])
            end = 0;
        begin = begin > -across ? begin : -across;
        end = end < extent[2] - across ? end : extent[2] - across;
    }
    return begin < end ? (range){(uint64_t)begin, (uint64_t)end} : (range){0, 0};
}

/* The same sums as step_cell's for `count` such cells from `first`, a tap at a time, which is far quicker. */
VECTORISED static void step_inner_cells(const stencil_pattern *pattern, const void *source,
                                        const void *forcing, void *target, int64_t first, int64_t count) {
    const yoke_dtype dtype = pattern->dtype;
    const int64_t *extent = pattern->frame.extent;
    for (int t = 0; t < pattern->frame.tap_count; t++) {
        const stencil_tap tap = pattern->taps[t];
        const int64_t away = (tap.shift[0] * extent[1] + tap.shift[1]) * extent[2] + tap.shift[2];
        if (dtype == YOKE_F32) {
            const float *values = (const float *)source + first + away;
            float *sums = (float *)target + first;
            for (int64_t i = 0; i < count; i++)
                sums[i] = t ? fmaf((float)tap.weight, values[i], sums[i]) : (float)tap.weight * values[i];
        } else {
            const double *values = (const double *)source + first + away;
            double *sums = (double *)target + first;
            for (int64_t i = 0; i < count; i++)
                sums[i] = t ? fma(tap.weight, values[i], sums[i]) : tap.weight * values[i];
        }
    }
    for (int64_t i = first; forcing && i < first + count; i++)
        put(dtype, target, i, add_forcing(dtype, cell(dtype, target, i), cell(dtype, forcing, i)));
}

static void step_row(const stencil_pattern *pattern, range planes, const void *source, const void *forcing,
                     void *target, int64_t z, int64_t y) {
    const int64_t *extent = pattern->frame.extent;
    const range inner = inner_cells(pattern, z, y);
    const int64_t row = ((z - (int64_t)planes.begin) * extent[1] + y) * extent[2];
    for (int64_t x = 0; x < (int64_t)inner.begin; x++)
        step_cell(pattern, planes, source, forcing, target, z, y, x);
    if (range_length(inner) > 0)
        step_inner_cells(pattern, source, forcing, target, row + (int64_t)inner.begin,
                         (int64_t)range_length(inner));
    for (int64_t x = (int64_t)inner.end; x < extent[2]; x++)
        step_cell(pattern, planes, source, forcing, target, z, y, x);
}

void reference_step(const stencil_pattern *pattern, range planes, const void *source, const void *forcing,
                    void *target) {
    const int64_t *extent = pattern->frame.extent;
#pragma omp parallel if (extent[0] * extent[1] * extent[2] > 10000)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for collapse(2)
        for (int64_t z = (int64_t)planes.begin; z < (int64_t)planes.end; z++)
            for (int64_t y = 0; y < extent[1]; y++)
                step_row(pattern, planes, source, forcing, target, z, y);
    }
}

int reference_margin(const stencil_pattern *pattern) {
    int margin = 0;
    for (int t = 0; t < pattern->frame.tap_count; t++)
        if (abs(pattern->taps[t].shift[0]) > margin)
            margin = abs(pattern->taps[t].shift[0]);
    return margin;
}

yoke_status reference_fetch_margins(const stencil_pattern *pattern, yoke_ranks *ranks, const range planes[],
                                    void *own, yoke_error *error) {
    if (!ranks)
        return YOKE_OK;
    const int margin = reference_margin(pattern);
    const int64_t plane_bytes = plane_cells(&pattern->frame) * (int64_t)dtype_size(pattern->dtype);
    const int64_t first = (int64_t)planes[ranks->index].begin;
    message *messages = NULL;
    TRY(host_allocate(&messages, (uint64_t)ranks->size, 2 * (size_t)margin * sizeof *messages, "the messages",
                      error));
    int count = 0;
    for (int to = 0; to < ranks->size; to++) {
        for (int i = -margin; i < margin && range_length(planes[to]) > 0; i++) {
            const int64_t place = (int64_t)(i < 0 ? planes[to].begin : planes[to].end) + i;
            const int64_t plane = landing(pattern->frame.sides[0], place, pattern->frame.extent[0]);
            int from = 0;
            while (plane >= (int64_t)planes[from].end)
                from++;
            const bool is_incoming = to == ranks->index;
            if (plane >= 0 && from != to && (is_incoming || from == ranks->index))
                messages[count++] =
                    (message){is_incoming ? from : to, is_incoming,
                              (char *)own + ((is_incoming ? place : plane) - first) * plane_bytes,
                              (uint64_t)plane_bytes};
        }
    }
    const yoke_status status = ranks_exchange(ranks, messages, count, error);
    free(messages);
    return status;
}

yoke_status verify_cells(yoke_dtype dtype, range cells, const void *expected, const void *actual,
                         yoke_error *error) {
    const uint64_t count = range_length(cells);
    uint64_t wrong = UINT64_MAX;
#pragma omp parallel if (count > 10000) reduction(min : wrong)
    {
        USE_STANDARD_ARITHMETIC;
#pragma omp for
        for (uint64_t i = 0; i < count; i++) {
            const double wanted = cell(dtype, expected, (int64_t)i);
            const double got = cell(dtype, actual, (int64_t)i);
            if (isnan(wanted) ? !isnan(got) : wanted != got || !signbit(wanted) != !signbit(got))
                wrong = min_u64(wrong, i);
        }
    }
    if (wrong == UINT64_MAX)
        return YOKE_OK;
    return FAIL(error, YOKE_WRONG_RESULT, "cell %" PRIu64 " is %.17g, but plain stepping gives %.17g",
                cells.begin + wrong, cell(dtype, actual, (int64_t)wrong),
                cell(dtype, expected, (int64_t)wrong));
}
