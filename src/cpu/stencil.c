/* Stencils on the CPU. To fuse steps, a thread takes a tile of planes with enough of its neighbours'
 * for all of them, and steps it back and forth between two buffers that stay in its cache. */
#include "cpu/steps.h"

#include <math.h>
#include <stdlib.h>

enum { TILE_BYTES = 512 * 1024, DEEPEST = 8, VECTOR_BYTES = 256 };

/* Planes of some buffer: `cells` holds plane `origin`. */
typedef struct planes {
    char *cells;
    int64_t origin;
} planes;

typedef struct sweep {
    const stencil_pattern *pattern;
    planes forcing; /* its `cells` may be NULL */
    int64_t cell_bytes, plane_bytes;
} sweep;

/* The same cell in each of the three buffers. */
typedef struct cursor {
    const char *source, *forcing;
    char *target;
} cursor;

/* Defines a function that updates `count` consecutive cells whose taps are all inside the array. The
 * sums of a batch stay in vector registers across the taps. */
#define DEFINE_UPDATE(name, real, fused)                                                                     \
    static inline __attribute__((always_inline)) void name##_batch(const stencil_pattern *pattern,           \
                                                                   cursor at, int64_t first, int size) {     \
        const stencil_tap *taps = pattern->taps;                                                             \
        const real *source = (const real *)at.source + first;                                                \
        real sums[VECTOR_BYTES / sizeof(real)];                                                              \
        for (int j = 0; j < size; j++)                                                                       \
            sums[j] = (real)taps[0].weight * source[j + taps[0].offset];                                     \
        for (int t = 1; t < pattern->frame.tap_count; t++)                                                   \
            for (int j = 0; j < size; j++)                                                                   \
                sums[j] = fused((real)taps[t].weight, source[j + taps[t].offset], sums[j]);                  \
        for (int j = 0; j < size && at.forcing; j++)                                                         \
            sums[j] += ((const real *)at.forcing)[first + j];                                                \
        for (int j = 0; j < size; j++)                                                                       \
            ((real *)at.target)[first + j] = sums[j];                                                        \
    }                                                                                                        \
    VECTORISED static void name(const stencil_pattern *pattern, cursor at, int64_t count) {                  \
        const int batch = VECTOR_BYTES / sizeof(real);                                                       \
        int64_t i = 0;                                                                                       \
        for (; i + batch <= count; i += batch)                                                               \
            name##_batch(pattern, at, i, batch);                                                             \
        name##_batch(pattern, at, i, (int)(count - i));                                                      \
    }

DEFINE_UPDATE(update_f32, float, fmaf)
DEFINE_UPDATE(update_f64, double, fma)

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

/* The cells of plane `z` that are near a border. */
VECTORISED static void step_border_cells(const sweep *job, cursor plane, int64_t z) {
    const stencil_pattern *pattern = job->pattern;
    const stencil_frame *frame = &pattern->frame;
    const int64_t columns = frame->extent[AXIS_X];
    for (int64_t y = 0; y < frame->extent[AXIS_Y]; y++) {
        const bool is_whole = is_near_border(frame, AXIS_Z, z) || is_near_border(frame, AXIS_Y, y);
        for (int64_t x = 0; x < columns; x++) {
            if (!is_whole && x == frame->before[AXIS_X])
                x = clamp(columns - frame->after[AXIS_X], x, columns);
            if (x == columns)
                break;
            const cursor at = advanced(job, plane, y * columns + x);
            step_any_cell(frame, pattern->taps, pattern->dtype, (const int64_t[]){z, y, x}, at.source,
                          at.forcing, at.target);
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
        (job->pattern->dtype == YOKE_F32 ? update_f32 : update_f64)(
            job->pattern, advanced(job, start, (inner_low - low) * cells + lead), run);
    for (int64_t z = low; z < high; z++) {
        if (z == inner_low && lead + trail == 0)
            z = inner_high;
        if (z < high)
            step_border_cells(job, advanced(job, start, (z - low) * cells), z);
    }
}

static void step_tile(const sweep *job, const stencil_step *work, range tile, char *scratch[2]) {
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
int cpu_stencil_depth(const stencil_pattern *pattern) {
    return (int)min_u64(1 + tile_planes(pattern) / max_u64(2 * reach(pattern), 1), DEEPEST);
}

yoke_status cpu_stencil(device *self, const stencil_step *work) {
    const stencil_pattern *pattern = work->pattern;
    const int64_t cell_bytes = (int64_t)dtype_size(pattern->dtype);
    const sweep job = {pattern,
                       {(char *)work->forcing, work->origin},
                       cell_bytes,
                       plane_cells(&pattern->frame) * cell_bytes};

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

void cpu_residual(const device *self, const residual_step *work) {
    uint64_t greatest = *work->greatest;
#pragma omp parallel for num_threads(self->threads) if (work->count > PARALLEL_ITEMS) reduction(max          \
                                                                                                : greatest)
    for (uint64_t i = 0; i < work->count; i++)
        greatest = max_u64(greatest, change_bits(work->dtype, work->before, work->after, i));
    *work->greatest = greatest;
}
