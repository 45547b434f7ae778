/* The linear stencil on the CPU: temporal blocking with overlapped tiles.
 *
 * A thread copies a tile, with the rim that all the steps need, into a buffer that stays in its cache, and
 * steps it back and forth between two of those. Ghost cells stand for whatever lies past the array's sides.
 * So every cell has its taps at the same offsets, whatever the array's shape, and a step is a few long runs
 * of vectors. */
#include "device/device.h"
#include "stencil/pattern.h"

#include <stdlib.h>
#include <unistd.h>

enum { DEEPEST = 24, GROUP_TAPS = 10, STRIP_BYTES = 4096 };
enum { LINE_BYTES = 64, COPY_COST = 30 /* of a cell's way from memory and back, in taps */ };

enum { OUTER, MIDDLE, INNER };
enum { SHORT_ROW = 24 };

/* How the planes are cut into tiles, and how a tile lies in a buffer. */
typedef struct tiling {
    int64_t counts[AXES];
    int order[AXES];                    /* of the axes in a buffer, from the outermost */
    int64_t sizes[AXES], strides[AXES]; /* of a buffer, in cells */
} tiling;

typedef struct sweep {
    const stencil_arguments *work;
    const stencil_frame *frame;
    tiling cut;
    int64_t cell_bytes;
    int64_t offsets[MAX_TAPS]; /* in a buffer */
    bool has_corners;          /* taps that leave along two axes */
} sweep;

/* Positions are the array's, but may lie outside it where it wraps. */
typedef struct tile {
    int64_t begin[AXES], end[AXES]; /* the cells that it stores */
    int64_t low[AXES], high[AXES];  /* those that it loads */
    int64_t first[AXES];            /* of its buffers */
    bool meets[AXES][ENDS];         /* it reaches that side, and has ghost cells there */
} tile;

/* As many taps as have their weights and places in registers. */
typedef struct tap_group {
    int count;
    double weights[GROUP_TAPS];
    const void *cells[GROUP_TAPS];
} tap_group;

/* Defines a function that sums a group's taps for `count` cells, with a loop for each size of group. */
#define DEFINE_SUM(name, real, fused)                                                                        \
    static inline __attribute__((always_inline)) void name##_of(const tap_group *group, int taps,            \
                                                                void *target, int64_t count) {               \
        real weights[GROUP_TAPS];                                                                            \
        const real *cells[GROUP_TAPS];                                                                       \
        UNROLLED for (int t = 0; t < taps; t++) {                                                            \
            weights[t] = (real)group->weights[t];                                                            \
            cells[t] = group->cells[t];                                                                      \
        }                                                                                                    \
        _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                            \
            real sum = weights[0] * cells[0][i];                                                             \
            UNROLLED for (int t = 1; t < taps; t++) sum = fused(weights[t], cells[t][i], sum);               \
            ((real *)target)[i] = sum;                                                                       \
        }                                                                                                    \
    }                                                                                                        \
    VECTORISED static void name(const tap_group *group, void *target, int64_t count) {                       \
        UNROLLED for (int taps = 1; taps <= GROUP_TAPS; taps++) if (taps == group->count)                    \
            name##_of(group, taps, target, count);                                                           \
    }

#define UNROLLED _Pragma("GCC unroll 10")

DEFINE_SUM(sum_f32, float, fmaf)
DEFINE_SUM(sum_f64, double, fma)

/* Updates at least `bytes` of consecutive cells. A weight of 1 changes no bit, so the forcing is a last tap,
 * and each further group has the sums so far as its first. */
static void update(const sweep *job, const char *source, const char *forcing, char *target, int64_t bytes) {
    const stencil_tap *taps = job->work->pattern->taps;
    const int count = job->frame->tap_count;
    const int terms = count + (forcing != NULL);
    for (int64_t first = 0; first < bytes; first += STRIP_BYTES) {
        const uint64_t length = round_up(min_u64((uint64_t)(bytes - first), STRIP_BYTES), LINE_BYTES);
        if (count == 0)
            memset(target + first, 0, length);
        for (int t = 0; t < terms;) {
            tap_group group;
            group.count = t > 0 || count == 0;
            group.weights[0] = 1;
            group.cells[0] = target + first;
            for (; t < terms && group.count < GROUP_TAPS; t++, group.count++) {
                group.weights[group.count] = t < count ? taps[t].weight : 1;
                group.cells[group.count] =
                    t < count ? source + first + job->offsets[t] * job->cell_bytes : forcing + first;
            }
            if (job->cell_bytes == sizeof(float))
                sum_f32(&group, target + first, (int64_t)(length / sizeof(float)));
            else
                sum_f64(&group, target + first, (int64_t)(length / sizeof(double)));
        }
    }
}

static int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < high ? value : high;
    return value > low ? value : low;
}

static int64_t reach_of(const stencil_frame *frame, int axis) {
    return frame->before[axis] + frame->after[axis];
}

/* ---- Choosing tiles ---- */

static uint64_t buffer_budget(void) {
    static _Atomic long cache_bytes;
    if (cache_bytes == 0)
        cache_bytes = clamp(sysconf(_SC_LEVEL2_CACHE_SIZE), 512 * KIB, 2 * MIB);
    return (uint64_t)cache_bytes / 3;
}

static void lay_out(tiling *cut, const stencil_pattern *pattern, const int64_t sides[AXES], int steps) {
    const stencil_frame *frame = &pattern->frame;
    const int64_t line = LINE_BYTES / (int64_t)dtype_size(pattern->dtype);
    int64_t stride = 1;
    for (int place = INNER; place >= OUTER; place--) {
        const int axis = cut->order[place];
        const int64_t own = (int64_t)divide_up((uint64_t)sides[axis], (uint64_t)cut->counts[axis]);
        int64_t size = own + steps * reach_of(frame, axis);
        if (cut->counts[axis] == 1 && axis != AXIS_Z)
            size = own + reach_of(frame, axis);
        /* Long rows begin on cache lines, an odd number apart so that they do not evict each other. */
        if (place == INNER && size > 8 * line)
            size = ((size + line - 1) / line | 1) * line;
        cut->sizes[axis] = size;
        cut->strides[axis] = stride;
        stride *= size;
    }
}

static uint64_t buffer_cells(const tiling *cut) {
    return (uint64_t)(cut->sizes[AXIS_Z] * cut->sizes[AXIS_Y] * cut->sizes[AXIS_X]);
}

static uint64_t tile_count(const tiling *cut) {
    return (uint64_t)(cut->counts[AXIS_Z] * cut->counts[AXIS_Y] * cut->counts[AXIS_X]);
}

/* Short rows would be mostly ghost cells, so a buffer then runs along a longer axis. */
static tiling uncut(const stencil_frame *frame, const int64_t sides[AXES]) {
    if (sides[AXIS_X] >= SHORT_ROW || reach_of(frame, AXIS_X) + reach_of(frame, AXIS_Y) == 0)
        return (tiling){{1, 1, 1}, {AXIS_Z, AXIS_Y, AXIS_X}};
    if (sides[AXIS_Y] >= 4 * SHORT_ROW || sides[AXIS_Y] >= sides[AXIS_Z])
        return (tiling){{1, 1, 1}, {AXIS_Z, AXIS_X, AXIS_Y}};
    return (tiling){{1, 1, 1}, {AXIS_Y, AXIS_X, AXIS_Z}};
}

/* Cuts where the rim is the least part of a tile, until tiles fit the cache and every thread has one. Rows
 * count for less, because memory is slow to start on each. */
static tiling choose_tiles(const stencil_pattern *pattern, uint64_t planes, int steps, int threads) {
    const stencil_frame *frame = &pattern->frame;
    const int64_t sides[AXES] = {(int64_t)planes, frame->extent[AXIS_Y], frame->extent[AXIS_X]};
    const uint64_t most_cells = buffer_budget() / dtype_size(pattern->dtype);
    tiling cut = uncut(frame, sides);
    for (;;) {
        lay_out(&cut, pattern, sides, steps);
        const uint64_t cells = buffer_cells(&cut);
        if (cells <= most_cells && (tile_count(&cut) >= (uint64_t)threads || cells < 2 * PARALLEL_ITEMS))
            return cut;
        int best = AXES;
        double most = 0;
        for (int axis = 0; axis < AXES; axis++) {
            const double own = (double)sides[axis] / (double)cut.counts[axis];
            const double rim = (double)(steps * reach_of(frame, axis) + (axis == cut.order[INNER] ? 64 : 1));
            if (own >= 2 && own / rim > most) {
                most = own / rim;
                best = axis;
            }
        }
        if (best == AXES)
            return cut;
        cut.counts[best] += cut.counts[best] / 8 + 1;
    }
}

/* Deeper passes share the cost of copying, but repeat more of the rim. */
yoke_status stencil_limit_cpu_steps(device *self, void *arguments) {
    (void)self;
    stencil_arguments *work = arguments;
    const stencil_frame *frame = &work->pattern->frame;
    const uint64_t planes = max_u64((uint64_t)frame->extent[AXIS_Z], 4 * KIB);
    int best = 1;
    double least = INFINITY;
    for (int steps = 1; steps <= DEEPEST && steps <= work->steps && work->lengths == 0; steps++) {
        const tiling cut = choose_tiles(work->pattern, planes, steps, 1);
        const double cost = (double)tile_count(&cut) * (double)buffer_cells(&cut) *
                            (frame->tap_count + 1 + (double)COPY_COST / steps);
        best = cost < least ? steps : best;
        least = fmin(cost, least);
    }
    work->steps = work->lengths == 0 ? best : work->steps;
    return YOKE_OK;
}

/* ---- Stepping a tile ---- */

static tile place_tile(const sweep *job, uint64_t number) {
    const stencil_frame *frame = job->frame;
    tile own;
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        const uint64_t count = (uint64_t)job->cut.counts[axis];
        const int64_t extent = frame->extent[axis];
        const range whole = axis == AXIS_Z ? job->work->planes : (range){0, (uint64_t)extent};
        const range share = range_share(range_length(whole), count, number % count);
        number /= count;
        own.begin[axis] = (int64_t)(whole.begin + share.begin);
        own.end[axis] = (int64_t)(whole.begin + share.end);
        const int64_t low = own.begin[axis] - job->work->steps * frame->before[axis];
        const int64_t high = own.end[axis] + job->work->steps * frame->after[axis];
        const bool runs_on =
            frame->sides[axis][LOW_END].boundary == YOKE_WRAP && (axis == AXIS_Z || count > 1);
        own.meets[axis][LOW_END] = !runs_on && low < 0;
        own.meets[axis][HIGH_END] = !runs_on && high > extent;
        own.low[axis] = own.meets[axis][LOW_END] ? 0 : low;
        own.high[axis] = own.meets[axis][HIGH_END] ? extent : high;
        own.first[axis] = own.meets[axis][LOW_END] ? clamp(low, -frame->before[axis], 0) : low;
    }
    return own;
}

static int64_t byte_in_buffer(const sweep *job, const tile *own, const int64_t at[AXES]) {
    int64_t cell = 0;
    for (int axis = 0; axis < AXES; axis++)
        cell += (at[axis] - own->first[axis]) * job->cut.strides[axis];
    return cell * job->cell_bytes;
}

static void copy_line(const sweep *job, char *target, int64_t target_stride, const char *source,
                      int64_t source_stride, int64_t count) {
    if (target_stride == 1 && source_stride == 1)
        memcpy(target, source, (size_t)(count * job->cell_bytes));
    else if (job->cell_bytes == sizeof(float))
        for (int64_t i = 0; i < count; i++)
            ((float *)target)[i * target_stride] = ((const float *)source)[i * source_stride];
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)target)[i * target_stride] = ((const double *)source)[i * source_stride];
}

/* Between a buffer and planes of the array, of which `slab` holds plane `origin`. */
static void move_cells(const sweep *job, const tile *own, char *buffer, char *slab, int64_t origin,
                       const int64_t low[AXES], const int64_t high[AXES], bool loads) {
    const int64_t *extent = job->frame->extent;
    const int64_t strides[AXES] = {plane_cells(job->frame), extent[AXIS_X], 1};
    const int *order = job->cut.order;
    const int inner = order[INNER];
    if (memcmp(strides, job->cut.strides, sizeof strides) == 0 &&
        tile_count(&job->cut) == (uint64_t)job->cut.counts[AXIS_Z]) {
        char *near = buffer + byte_in_buffer(job, own, low);
        char *far = slab + (low[AXIS_Z] - origin) * strides[AXIS_Z] * job->cell_bytes;
        copy_line(job, loads ? near : far, 1, loads ? far : near, 1,
                  (high[AXIS_Z] - low[AXIS_Z]) * strides[AXIS_Z]);
        return;
    }
    int64_t at[AXES];
    for (at[order[OUTER]] = low[order[OUTER]]; at[order[OUTER]] < high[order[OUTER]]; at[order[OUTER]]++) {
        for (at[order[MIDDLE]] = low[order[MIDDLE]]; at[order[MIDDLE]] < high[order[MIDDLE]];
             at[order[MIDDLE]]++) {
            for (at[inner] = low[inner]; at[inner] < high[inner];) {
                const int64_t from[AXES] = {at[AXIS_Z] - origin,
                                            fold_index(YOKE_WRAP, extent[AXIS_Y], at[AXIS_Y]),
                                            fold_index(YOKE_WRAP, extent[AXIS_X], at[AXIS_X])};
                const int64_t count = clamp(high[inner] - at[inner], 0,
                                            inner == AXIS_Z ? INT64_MAX : extent[inner] - from[inner]);
                char *near = buffer + byte_in_buffer(job, own, at);
                char *far =
                    slab + (from[AXIS_Z] * strides[AXIS_Z] + from[AXIS_Y] * strides[AXIS_Y] + from[AXIS_X]) *
                               job->cell_bytes;
                if (loads)
                    copy_line(job, near, 1, far, strides[inner], count);
                else
                    copy_line(job, far, strides[inner], near, 1, count);
                at[inner] += count;
            }
        }
    }
}

/* Copies `count` cells from `away` cells further on in `source`, or sets them if there is no `source`. */
static void copy_run(const sweep *job, char *target, const char *source, int64_t start, int64_t away,
                     int64_t count, int64_t stride, double constant) {
    const int64_t bytes = job->cell_bytes;
    if (source)
        copy_line(job, target + start * bytes, stride, source + (start + away) * bytes, stride, count);
    else if (bytes == sizeof(float))
        for (int64_t i = 0; i < count; i++)
            ((float *)target)[start + i * stride] = (float)constant;
    else
        for (int64_t i = 0; i < count; i++)
            ((double *)target)[start + i * stride] = constant;
}

/* Does that for a buffer's layer at one position of `axis`. The ghosts of earlier axes are part of it if any
 * tap reads corners. In a thin array they would be most of the work. */
static void copy_layer(const sweep *job, const tile *own, int axis, char *target, int64_t to,
                       const char *source, int64_t from, double constant) {
    const int *order = job->cut.order;
    const int64_t *strides = job->cut.strides;
    int64_t start = (to - own->first[axis]) * strides[axis];
    int64_t counts[AXES];
    for (int other = 0; other < AXES; other++) {
        const bool is_whole = other == axis || (other < axis && job->has_corners);
        counts[other] = is_whole ? job->cut.sizes[other] : own->high[other] - own->low[other];
        start += is_whole ? 0 : (own->low[other] - own->first[other]) * strides[other];
    }
    const int across = order[axis == order[OUTER] ? MIDDLE : OUTER];
    const int along = order[axis == order[INNER] ? MIDDLE : INNER];
    for (int64_t i = 0; i < counts[across]; i++)
        copy_run(job, target, source, start + i * strides[across], (from - to) * strides[axis], counts[along],
                 strides[along], constant);
}

/* Axis by axis, as numpy.pad does, which settles the corners. */
static void fill_ghosts(const sweep *job, const tile *own, char *buffer) {
    const stencil_frame *frame = job->frame;
    for (int i = 0; i < AXES * ENDS; i++) {
        const int axis = i / ENDS;
        const yoke_side_rule side = frame->sides[axis][i % ENDS];
        if (!own->meets[axis][i % ENDS] || side.boundary == YOKE_FIXED)
            continue;
        const int64_t extent = frame->extent[axis];
        const int64_t end =
            i % ENDS ? clamp(own->first[axis] + job->cut.sizes[axis], 0, extent + frame->after[axis]) : 0;
        for (int64_t at = i % ENDS ? extent : own->first[axis]; at < end; at++)
            copy_layer(job, own, axis, buffer, at, side.boundary == YOKE_CONSTANT ? NULL : buffer,
                       fold_index(side.boundary, extent, at), side.cval);
    }
}

static void restore_held(const sweep *job, const tile *own, const char *before, char *after) {
    for (int axis = 0; axis < AXES; axis++) {
        const int *held = job->frame->held[axis];
        const int64_t low = own->low[axis];
        const int64_t high = own->high[axis];
        for (int64_t at = low; held[LOW_END] > 0 && at < clamp(held[LOW_END], low, high); at++)
            copy_layer(job, own, axis, after, at, before, at, 0);
        for (int64_t at = clamp(job->frame->extent[axis] - held[HIGH_END], low, high);
             held[HIGH_END] > 0 && at < high; at++)
            copy_layer(job, own, axis, after, at, before, at, 0);
    }
}

/* Updates the rows that the `left` later steps need, each from end to end. What lands outside the cells that
 * are needed is never read by one that is. */
static void update_rows(const sweep *job, const tile *own, int left, char *source, char *forcing,
                        char *target) {
    int64_t low[AXES];
    int64_t high[AXES];
    for (int axis = 0; axis < AXES; axis++) {
        low[axis] =
            clamp(own->begin[axis] - left * job->frame->before[axis], own->low[axis], own->high[axis]);
        high[axis] = clamp(own->end[axis] + left * job->frame->after[axis], own->low[axis], own->high[axis]);
    }
    const int outer = job->cut.order[OUTER];
    const int middle = job->cut.order[MIDDLE];
    const int64_t layer_bytes = job->cut.strides[outer] * job->cell_bytes;
    const int64_t run = (high[middle] - low[middle]) * job->cut.strides[middle] * job->cell_bytes;
    /* Where the gaps between layers are short, one run covers them all. */
    const int64_t layers = layer_bytes - run < 4 * LINE_BYTES ? high[outer] - low[outer] : 1;
    low[job->cut.order[INNER]] = own->first[job->cut.order[INNER]];
    for (; low[outer] < high[outer]; low[outer] += layers) {
        const int64_t start = byte_in_buffer(job, own, low);
        update(job, source + start, forcing ? forcing + start : NULL, target + start,
               (layers - 1) * layer_bytes + run);
    }
}

static void step_tile(const sweep *job, const tile *own, char *const buffers[3]) {
    const stencil_arguments *work = job->work;
    move_cells(job, own, buffers[0], (char *)work->source, work->origin, own->low, own->high, true);
    if (work->forcing)
        move_cells(job, own, buffers[2], (char *)work->forcing, work->origin, own->low, own->high, true);
    for (int step = 0; step < work->steps; step++) {
        fill_ghosts(job, own, buffers[step % 2]);
        update_rows(job, own, work->steps - 1 - step, buffers[step % 2], work->forcing ? buffers[2] : NULL,
                    buffers[1 - step % 2]);
        restore_held(job, own, buffers[step % 2], buffers[1 - step % 2]);
    }
    char *result = buffers[work->steps % 2];
    move_cells(job, own, result, work->target, work->origin, own->begin, own->end, false);
    for (const stencil_mirror *mirror = work->mirrors; mirror < work->mirrors + ENDS; mirror++) {
        const range planes =
            range_overlap(mirror->planes, (range){(uint64_t)own->begin[AXIS_Z], (uint64_t)own->end[AXIS_Z]});
        if (range_length(planes) > 0)
            move_cells(job, own, result, mirror->target, (int64_t)mirror->planes.begin,
                       (const int64_t[]){(int64_t)planes.begin, own->begin[AXIS_Y], own->begin[AXIS_X]},
                       (const int64_t[]){(int64_t)planes.end, own->end[AXIS_Y], own->end[AXIS_X]}, false);
    }
}

yoke_status stencil_on_cpu(device *self, const void *arguments) {
    const stencil_arguments *work = arguments;
    const stencil_pattern *pattern = work->pattern;
    sweep job = {work, &pattern->frame,
                 choose_tiles(pattern, range_length(work->planes), work->steps, self->threads),
                 (int64_t)dtype_size(pattern->dtype)};
    /* Runs overshoot, and the cells at their ends read past them. */
    uint64_t margin = LINE_BYTES;
    for (int t = 0; t < pattern->frame.tap_count; t++) {
        const int *shift = pattern->taps[t].shift;
        for (int axis = 0; axis < AXES; axis++)
            job.offsets[t] += shift[axis] * job.cut.strides[axis];
        job.has_corners |= !!shift[AXIS_Z] + !!shift[AXIS_Y] + !!shift[AXIS_X] > 1;
        margin = max_u64(margin, round_up((uint64_t)(llabs(job.offsets[t]) * job.cell_bytes), LINE_BYTES) +
                                     LINE_BYTES);
    }
    const uint64_t bytes = round_up(buffer_cells(&job.cut) * (uint64_t)job.cell_bytes, LINE_BYTES) + margin;
    const uint64_t share_bytes = margin + (work->forcing ? 3 : 2) * bytes;
    const uint64_t tiles = tile_count(&job.cut);
    const uint64_t shares = min_u64(tiles, (uint64_t)self->threads);
    char *memory = aligned_alloc(LINE_BYTES, shares * share_bytes);
    if (!memory)
        return FAIL_HOST_MEMORY(&self->error, shares * share_bytes);
    _Atomic uint64_t next = 0;
#pragma omp parallel for num_threads(self->threads) if (shares > 1)
    for (uint64_t share = 0; share < shares; share++) {
        USE_STANDARD_ARITHMETIC;
        /* Subnormal litter would slow the cells that nobody needs. */
        char *first = (char *)memset(memory + share * share_bytes, 0, share_bytes) + margin;
        for (uint64_t number = next++; number < tiles; number = next++) {
            const tile own = place_tile(&job, number);
            step_tile(&job, &own,
                      (char *const[]){first, first + bytes, first + (work->forcing ? 2 * bytes : 0)});
        }
    }
    free(memory);
    return YOKE_OK;
}
