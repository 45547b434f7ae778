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
    int64_t offsets[MAX_TAPS];
    int64_t cell_bytes, plane_bytes;
} sweep;

/* Defines a function that updates `count` consecutive cells whose taps are all inside the array. The
 * sums of a batch stay in vector registers across the taps. */
#define DEFINE_UPDATE(name, real, fused)                                                                     \
    VECTORISED static void name(const sweep *job, const real *source, real *target, int64_t count) {         \
        enum { BATCH = VECTOR_BYTES / sizeof(real) };                                                        \
        const stencil_tap *taps = job->pattern->taps;                                                        \
        const int tap_count = job->pattern->tap_count;                                                       \
        int64_t i = 0;                                                                                       \
        for (; i + BATCH <= count; i += BATCH) {                                                             \
            real sums[BATCH];                                                                                \
            for (int j = 0; j < BATCH; j++)                                                                  \
                sums[j] = (real)taps[0].weight * source[i + j + job->offsets[0]];                            \
            for (int t = 1; t < tap_count; t++)                                                              \
                for (int j = 0; j < BATCH; j++)                                                              \
                    sums[j] = fused((real)taps[t].weight, source[i + j + job->offsets[t]], sums[j]);         \
            for (int j = 0; j < BATCH; j++)                                                                  \
                target[i + j] = sums[j];                                                                     \
        }                                                                                                    \
        for (; i < count; i++) {                                                                             \
            real sum = (real)taps[0].weight * source[i + job->offsets[0]];                                   \
            for (int t = 1; t < tap_count; t++)                                                              \
                sum = fused((real)taps[t].weight, source[i + job->offsets[t]], sum);                         \
            target[i] = sum;                                                                                 \
        }                                                                                                    \
    }

DEFINE_UPDATE(update_f32, float, fmaf)
DEFINE_UPDATE(update_f64, double, fma)

static char *plane_at(const sweep *job, planes buffer, int64_t z) {
    return buffer.cells + (z - buffer.origin) * job->plane_bytes;
}

static void hold(const sweep *job, const char *source, char *target, int64_t first, int64_t count) {
    if (count > 0)
        memcpy(target + first * job->cell_bytes, source + first * job->cell_bytes,
               (size_t)(count * job->cell_bytes));
}

/* One step of planes `low` to `high`, none of which is near the border along z. Everything from the
 * first inner cell to the last is updated as one run, and the border cells within it are put back. */
static void step_inner_planes(const sweep *job, planes from, planes to, int64_t low, int64_t high) {
    const stencil_frame *frame = &job->pattern->frame;
    const int64_t rows = frame->extent[AXIS_Y];
    const int64_t columns = frame->extent[AXIS_X];
    const char *source = plane_at(job, from, low);
    char *target = plane_at(job, to, low);
    const int64_t first = frame->before[AXIS_Y] * columns + frame->before[AXIS_X];
    const int64_t last =
        (high - low) * rows * columns - frame->after[AXIS_Y] * columns - frame->after[AXIS_X];
    if (last > first && job->pattern->dtype == YOKE_F32)
        update_f32(job, (const float *)source + first, (float *)target + first, last - first);
    else if (last > first)
        update_f64(job, (const double *)source + first, (double *)target + first, last - first);
    if (first == 0 && frame->after[AXIS_Y] + frame->after[AXIS_X] == 0)
        return;

    const int64_t left = frame->before[AXIS_X] < columns ? frame->before[AXIS_X] : columns;
    const int64_t right = frame->after[AXIS_X] < columns ? frame->after[AXIS_X] : columns;
    for (int64_t z = 0; z < high - low; z++) {
        for (int64_t y = 0; y < rows; y++) {
            const int64_t start = (z * rows + y) * columns;
            hold(job, source, target, start, is_near_border(frame, AXIS_Y, y) ? columns : left);
            hold(job, source, target, start + columns - right, right);
        }
    }
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < high ? value : high;
    return value > low ? value : low;
}

static void step_planes(const sweep *job, planes from, planes to, int64_t low, int64_t high) {
    const stencil_frame *frame = &job->pattern->frame;
    const int64_t inner_low = clamp(frame->before[AXIS_Z], low, high);
    const int64_t inner_high = clamp(frame->extent[AXIS_Z] - frame->after[AXIS_Z], inner_low, high);
    const char *source = plane_at(job, from, low);
    char *target = plane_at(job, to, low);
    const int64_t cells = plane_cells(frame);
    hold(job, source, target, 0, (inner_low - low) * cells);
    hold(job, source, target, (inner_high - low) * cells, (high - inner_high) * cells);
    if (inner_low < inner_high)
        step_inner_planes(job, from, to, inner_low, inner_high);
}

static void step_tile(const sweep *job, const stencil_step *work, range tile, char *scratch[2]) {
    const stencil_frame *frame = &job->pattern->frame;
    planes from = {(char *)work->source, work->origin};
    for (int64_t left = work->steps - 1; left >= 0; left--) {
        const int64_t low = clamp((int64_t)tile.begin - left * frame->before[AXIS_Z], 0, INT64_MAX);
        const int64_t high = clamp((int64_t)tile.end + left * frame->after[AXIS_Z], 0, frame->extent[AXIS_Z]);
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
    sweep job = {.pattern = pattern, .cell_bytes = (int64_t)dtype_size(pattern->dtype)};
    job.plane_bytes = plane_cells(&pattern->frame) * job.cell_bytes;
    for (int t = 0; t < pattern->tap_count; t++)
        job.offsets[t] = tap_offset(&pattern->frame, &pattern->taps[t]);

    const uint64_t count = range_length(work->planes);
    const uint64_t tiles = divide_up(count, tile_planes(pattern));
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
