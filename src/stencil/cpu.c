/* Stencils on the CPU. To fuse steps, a thread takes a tile of planes with enough of its neighbours'
 * for all of them, and steps it back and forth between two buffers that stay in its cache. */
#include "device/device.h"
#include "stencil/pattern.h"

#include <stdlib.h>

enum { TILE_BYTES = 512 * 1024, DEEPEST = 8, VECTOR_BYTES = 256, SHORT_LINE = 16 };

/* Planes of some buffer: `cells` holds plane `origin`. */
typedef struct planes {
    char *cells;
    int64_t origin;
} planes;

/* Where the taps lie for a box of cells that all meet the borders alike. */
typedef struct tap_places {
    int64_t offsets[MAX_TAPS]; /* OUTSIDE for one that reads the constant */
    bool is_held;
} tap_places;

#define OUTSIDE INT64_MIN

typedef struct sweep {
    const stencil_pattern *pattern;
    planes forcing; /* its `cells` may be NULL */
    int64_t cell_bytes, plane_bytes;
    tap_places inner;
} sweep;

/* The same cell in each of the three buffers. */
typedef struct cursor {
    const char *source, *forcing;
    char *target;
} cursor;

/* Defines a function that updates `count` cells, `stride` apart. The sums of a batch stay in vector registers
 * across the taps. */
#define DEFINE_UPDATE(name, real, fused)                                                                     \
    static inline __attribute__((always_inline)) void name##_batch(                                          \
        const stencil_pattern *pattern, const tap_places *places, cursor at, int64_t first, int size,        \
        int64_t stride) {                                                                                    \
        const real *source = (const real *)at.source + first * stride;                                       \
        const real cval = (real)pattern->frame.cval;                                                         \
        const int taps = places->is_held ? 0 : pattern->frame.tap_count;                                     \
        real sums[VECTOR_BYTES / sizeof(real)];                                                              \
        /* Adding to -0 changes no product, not even a zero's sign. */                                       \
        for (int j = 0; j < size; j++)                                                                       \
            sums[j] = places->is_held ? source[j * stride] : taps ? (real)-0.0 : 0;                          \
        for (int t = 0; t < taps; t++) {                                                                     \
            const real weight = (real)pattern->taps[t].weight;                                               \
            const int64_t offset = places->offsets[t];                                                       \
            if (offset == OUTSIDE)                                                                           \
                for (int j = 0; j < size; j++)                                                               \
                    sums[j] = fused(weight, cval, sums[j]);                                                  \
            else                                                                                             \
                for (int j = 0; j < size; j++)                                                               \
                    sums[j] = fused(weight, source[j * stride + offset], sums[j]);                           \
        }                                                                                                    \
        for (int j = 0; j < size && at.forcing && !places->is_held; j++)                                     \
            sums[j] += ((const real *)at.forcing)[(first + j) * stride];                                     \
        for (int j = 0; j < size; j++)                                                                       \
            ((real *)at.target)[(first + j) * stride] = sums[j];                                             \
    }                                                                                                        \
    VECTORISED static void name(const stencil_pattern *pattern, const tap_places *places, cursor at,         \
                                int64_t count, int64_t stride) {                                             \
        const int batch = VECTOR_BYTES / sizeof(real);                                                       \
        int64_t i = 0;                                                                                       \
        for (; stride == 1 && i + batch <= count; i += batch)                                                \
            name##_batch(pattern, places, at, i, batch, 1);                                                  \
        for (; i < count; i += batch)                                                                        \
            name##_batch(pattern, places, at, i, (int)(count - i < batch ? count - i : batch), stride);      \
    }

DEFINE_UPDATE(update_f32, float, fmaf)
DEFINE_UPDATE(update_f64, double, fma)

static void update(const sweep *job, const tap_places *places, cursor at, int64_t count, int64_t stride) {
    (job->pattern->dtype == YOKE_F32 ? update_f32 : update_f64)(job->pattern, places, at, count, stride);
}

static char *plane_at(const sweep *job, planes buffer, int64_t z) {
    return buffer.cells + (z - buffer.origin) * job->plane_bytes;
}

static cursor advanced(const sweep *job, cursor at, int64_t cells) {
    const int64_t bytes = cells * job->cell_bytes;
    return (cursor){at.source + bytes, at.forcing ? at.forcing + bytes : NULL, at.target + bytes};
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < high ? value : high;
    return value > low ? value : low;
}

static void place_taps(const stencil_pattern *pattern, const int64_t at[AXES], tap_places *places) {
    const stencil_frame *frame = &pattern->frame;
    places->is_held = frame->boundary == YOKE_FIXED;
    for (int t = 0; t < frame->tap_count && !places->is_held; t++)
        if (!find_tap(frame, &pattern->taps[t], at, &places->offsets[t]))
            places->offsets[t] = OUTSIDE;
}

/* The cells from `at`, to which `first` points, a line along the box's longest side at a time. */
static void step_border_box(const sweep *job, cursor first, const int64_t at[AXES],
                            const int64_t sides[AXES]) {
    const stencil_frame *frame = &job->pattern->frame;
    const int64_t strides[AXES] = {plane_cells(frame), frame->extent[AXIS_X], 1};
    tap_places places;
    place_taps(job->pattern, at, &places);
    int along = AXIS_X;
    for (int axis = AXIS_Y; axis >= AXIS_Z; axis--)
        along = sides[along] < SHORT_LINE && sides[axis] > sides[along] ? axis : along;
    const int outer = along == AXIS_Z ? AXIS_Y : AXIS_Z;
    const int inner = along == AXIS_X ? AXIS_Y : AXIS_X;
    for (int64_t i = 0; i < sides[outer]; i++)
        for (int64_t j = 0; j < sides[inner]; j++)
            update(job, &places, advanced(job, first, i * strides[outer] + j * strides[inner]), sides[along],
                   strides[along]);
}

/* How many positions from `at`, before `end`, meet the borders of an axis alike. */
static int64_t alike_from(const stencil_frame *frame, int axis, int64_t at, int64_t end) {
    if (is_near_border(frame, axis, at))
        return 1;
    return clamp(has_border(frame, axis) ? frame->extent[axis] - frame->after[axis] : end, at, end) - at;
}

static void step_border_cells(const sweep *job, cursor start, int64_t low, int64_t high) {
    const stencil_frame *frame = &job->pattern->frame;
    const int64_t *extent = frame->extent;
    for (int64_t z = low, depth = 0; z < high; z += depth) {
        depth = alike_from(frame, AXIS_Z, z, high);
        for (int64_t y = 0, height = 0; y < extent[AXIS_Y]; y += height) {
            height = alike_from(frame, AXIS_Y, y, extent[AXIS_Y]);
            for (int64_t x = 0, width = 0; x < extent[AXIS_X]; x += width) {
                width = alike_from(frame, AXIS_X, x, extent[AXIS_X]);
                const int64_t at[AXES] = {z, y, x};
                if (is_border_cell(frame, at))
                    step_border_box(
                        job, advanced(job, start, ((z - low) * extent[AXIS_Y] + y) * extent[AXIS_X] + x), at,
                        (const int64_t[]){depth, height, width});
            }
        }
    }
}

/* One step of planes `low` to `high`. Everything from the first inner cell to the last is updated as one
 * run, and then the border cells, within it and around it, are done properly. */
static void step_planes(const sweep *job, planes from, planes to, int64_t low, int64_t high) {
    const stencil_frame *frame = &job->pattern->frame;
    const cursor start = {plane_at(job, from, low),
                          job->forcing.cells ? plane_at(job, job->forcing, low) : NULL,
                          plane_at(job, to, low)};
    const bool has_ends = has_border(frame, AXIS_Z);
    const int64_t inner_low = has_ends ? clamp(frame->before[AXIS_Z], low, high) : low;
    const int64_t inner_high =
        has_ends ? clamp(frame->extent[AXIS_Z] - frame->after[AXIS_Z], inner_low, high) : high;
    const int64_t cells = plane_cells(frame);
    const int64_t lead = frame->before[AXIS_Y] * frame->extent[AXIS_X] + frame->before[AXIS_X];
    const int64_t trail = frame->after[AXIS_Y] * frame->extent[AXIS_X] + frame->after[AXIS_X];
    const int64_t run = (inner_high - inner_low) * cells - lead - trail;
    if (run > 0)
        update(job, &job->inner, advanced(job, start, (inner_low - low) * cells + lead), run, 1);
    step_border_cells(job, start, low, high);
}

static void step_tile(const sweep *job, const stencil_arguments *work, range tile, char *scratch[2]) {
    const stencil_frame *frame = &job->pattern->frame;
    planes from = {(char *)work->source, work->origin};
    for (int64_t left = work->steps - 1; left >= 0; left--) {
        int64_t low = (int64_t)tile.begin - left * frame->before[AXIS_Z];
        int64_t high = (int64_t)tile.end + left * frame->after[AXIS_Z];
        if (has_border(frame, AXIS_Z)) {
            low = clamp(low, 0, frame->extent[AXIS_Z]);
            high = clamp(high, 0, frame->extent[AXIS_Z]);
        }
        const planes to = left ? (planes){scratch[left % 2], low} : (planes){work->target, work->origin};
        step_planes(job, from, to, low, high);
        from = to;
    }
}

static uint64_t tile_planes(const stencil_pattern *pattern) {
    return max_u64(TILE_BYTES / ((uint64_t)plane_cells(&pattern->frame) * dtype_size(pattern->dtype)), 1);
}

static uint64_t reach(const stencil_pattern *pattern) {
    return (uint64_t)pattern->frame.before[AXIS_Z] + (uint64_t)pattern->frame.after[AXIS_Z];
}

/* As deep as keeps the repeated work on the neighbours' planes under a quarter. */
static yoke_status limit_steps(device *self, void *arguments) {
    (void)self;
    stencil_arguments *work = arguments;
    const uint64_t deepest =
        min_u64(1 + tile_planes(work->pattern) / max_u64(2 * reach(work->pattern), 1), DEEPEST);
    work->steps = (int)min_u64((uint64_t)work->steps, deepest);
    return YOKE_OK;
}

static yoke_status stencil_on_cpu(device *self, const void *arguments) {
    const stencil_arguments *work = arguments;
    const stencil_pattern *pattern = work->pattern;
    const int64_t cell_bytes = (int64_t)dtype_size(pattern->dtype);
    sweep job = {pattern,
                 {(char *)work->forcing, work->origin},
                 cell_bytes,
                 plane_cells(&pattern->frame) * cell_bytes};
    for (int t = 0; t < pattern->frame.tap_count; t++)
        job.inner.offsets[t] = pattern->taps[t].offset;

    const uint64_t count = range_length(work->planes);
    const uint64_t tiles = max_u64(divide_up(count, tile_planes(pattern)), 1);
    const uint64_t shares = min_u64(tiles, (uint64_t)self->threads);
    const uint64_t widest = min_u64(tile_planes(pattern), count) + (uint64_t)work->steps * reach(pattern);
    const uint64_t buffer_bytes = work->steps > 1 ? widest * (uint64_t)job.plane_bytes : 0;
    char *buffers = malloc(2 * shares * buffer_bytes + 1);
    if (!buffers)
        return FAIL_HOST_MEMORY(&self->error, 2 * shares * buffer_bytes);
#pragma omp parallel for num_threads(self->threads) if (shares > 1)
    for (uint64_t share = 0; share < shares; share++) {
        USE_STANDARD_ARITHMETIC;
        char *scratch[2] = {buffers + 2 * share * buffer_bytes, buffers + (2 * share + 1) * buffer_bytes};
        const range own = range_share(tiles, shares, share);
        for (uint64_t t = own.begin; t < own.end; t++) {
            const range tile = range_share(count, tiles, t);
            step_tile(&job, work, (range){work->planes.begin + tile.begin, work->planes.begin + tile.end},
                      scratch);
        }
    }
    free(buffers);
    return YOKE_OK;
}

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
        low = clamp(low, 0, frame->extent[AXIS_Z]);
        high = clamp(high, 0, frame->extent[AXIS_Z]);
    }
    const int64_t first = (low - work->origin) * plane_bytes;
    const uint64_t bytes = (uint64_t)((high - low) * plane_bytes);
    footprint_add(used, READS, work->taps, (uint64_t)frame->tap_count * sizeof *work->taps);
    footprint_add(used, READS, (const char *)work->source + first, bytes);
    footprint_add(used, READS, work->forcing ? (const char *)work->forcing + first : NULL, bytes);
    footprint_add(used, WRITES,
                  (char *)work->target + ((int64_t)work->planes.begin - work->origin) * plane_bytes,
                  range_length(work->planes) * (uint64_t)plane_bytes);
}

static void annotate_stencil(const void *arguments, yoke_span *span) {
    const stencil_arguments *work = arguments;
    if (span->lane == YOKE_LANE_HOST) {
        span->name = work->is_brief ? span->name : work->lengths ? "compile kernels" : "plan the stencil";
        return;
    }
    const bool is_whole = range_length(work->planes) == (uint64_t)work->pattern->frame.extent[AXIS_Z];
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

DEFINE_OPERATION(stencil, "stencil", list_stepped, stencil_on_cpu, annotate_stencil, limit_steps);
DEFINE_OPERATION(residual, "find the residual", list_compared, residual_on_cpu);
