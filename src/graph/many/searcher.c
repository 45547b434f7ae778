#include "graph/many/searcher.h"

#include "graph/bfs/search.h"
#include "team/ring.h"

#include <stdlib.h>

enum {
    FEW_SEARCHES = 24,    /* fewer are quicker one by one */
    DEEP_LEVEL = 16,      /* a sweep goes at least this far */
    SEARCHES_A_THREAD = 8 /* side by side on the CPU, between reports of progress */
};

/* Rough costs in a sweep, where 1 is what an arc costs one search side by side. */
enum { PULL_COST = 4, PUSH_COST = 64, GPU_LEVEL_COST = 3 << 20, CPU_LEVEL_COST = 1 << 14 };

/* ---- Memory ---- */

static yoke_status take(searcher *self, partition *part, uint64_t bytes, void *pointer) {
    return pool_allocate(&self->buffers, &part->device, MEMORY_DEVICE, bytes, pointer);
}

static uint64_t bitmap_bytes(const searcher *self) {
    return divide_up(self->batch.graph.vertices, WORD_BITS) * sizeof(uint32_t);
}

static uint64_t row_bytes(const searcher *self) {
    return self->part.depths ? self->batch.graph.vertices * sizeof(int32_t) : 0;
}

/* Depths that are wanted on the device are written in place. */
static uint64_t own_row_bytes(const searcher *self) {
    return self->part.holder == ON_HOST ? row_bytes(self) : 0;
}

static uint64_t piece_bytes(const partition *part, const piece_list *list) {
    return part->device.ordinal == CPU_ORDINAL ? 0 : piece_capacity(list) * sizeof(row_piece);
}

static yoke_status take_batch(searcher *self, partition *part) {
    TRY(take(self, part, self->capacity * sizeof(uint32_t), (void *)&self->batch.sources));
    const uint64_t bytes = self->capacity * own_row_bytes(self);
    return bytes ? take(self, part, bytes, &self->batch.depths) : YOKE_OK;
}

static yoke_status take_pieces(searcher *self, partition *part, piece_list *list) {
    TRY(piece_bytes(part, list) ? take(self, part, piece_bytes(part, list), &list->pieces) : YOKE_OK);
    return take(self, part, PIECE_COUNTS * sizeof *list->counts, &list->counts);
}

/* Takes the widest sweep that fits `room` and is of use. */
static yoke_status equip_sweep(searcher *self, partition *part, uint64_t room) {
    const graph_part *graph = &self->batch.graph;
    sweep_arguments *work = &self->sweep;
    *work = (sweep_arguments){.out = {graph->out, graph->rows}, .in = {graph->in, graph->rows}};
    const uint64_t sides = self->graph->is_symmetric ? 1 : 2;
    room = subtract_capped(room, sides * piece_bytes(part, &work->out) + 3 * bitmap_bytes(self));
    for (uint64_t width = LANE_SEARCHES; width <= MOST_SEARCHES && self->capacity < self->part.count;
         width *= 2) {
        const uint64_t searches = min_u64(width, self->part.count);
        if (2 * width / 8 * graph->vertices + searches * own_row_bytes(self) > room)
            break;
        self->capacity = (uint32_t)searches;
        work->words = (uint32_t)width / 64;
    }
    if (self->capacity == 0)
        return YOKE_OK;
    const uint64_t bits_bytes = (uint64_t)graph->vertices * work->words * sizeof(uint64_t);
    TRY(take(self, part, bits_bytes, &work->seen));
    TRY(take(self, part, bits_bytes, &work->fresh));
    TRY(take(self, part, bitmap_bytes(self), &work->has_news));
    TRY(take(self, part, bitmap_bytes(self), &work->is_fresh));
    TRY(take(self, part, bitmap_bytes(self), &work->is_full));
    TRY(take(self, part, sizeof *work->report, &work->report));
    TRY(pool_allocate(&self->buffers, &part->device, MEMORY_HOST, sizeof *self->report, &self->report));
    TRY(take_pieces(self, part, &work->out));
    if (self->graph->is_symmetric)
        work->in = work->out;
    else
        TRY(take_pieces(self, part, &work->in));
    TRY(prepare_list_pieces(&part->device, &work->out));
    return take_batch(self, part);
}

static yoke_status equip_abreast(searcher *self, partition *part, uint64_t room) {
    const uint64_t queue_bytes = self->batch.graph.vertices * sizeof(uint32_t);
    const uint64_t affordable = room / (queue_bytes + bitmap_bytes(self) + own_row_bytes(self));
    abreast_arguments *work = &self->abreast;
    *work = (abreast_arguments){self->batch, (uint32_t)min_u64(affordable, self->part.count)};
    const bool is_cpu = part->device.ordinal == CPU_ORDINAL;
    /* A GPU with few blocks at work is slower than with all of them on one search. */
    if (work->slots < (is_cpu ? 1 : FEW_SEARCHES))
        return YOKE_OK;
    self->capacity = own_row_bytes(self) ? work->slots : self->part.count;
    TRY(prepare_abreast(&part->device, work));
    if (is_cpu)
        self->capacity = (uint32_t)min_u64(self->capacity, (uint64_t)work->slots * SEARCHES_A_THREAD);
    TRY(take(self, part, work->slots * queue_bytes, &work->queues));
    TRY(take(self, part, work->slots * bitmap_bytes(self), &work->visited));
    TRY(take(self, part, self->capacity * sizeof *work->sums, &work->sums));
    return take_batch(self, part);
}

static yoke_status release(partition *part, void *context) {
    searcher *self = context;
    const yoke_status status = device_drain_all(&part->device);
    const yoke_status released = pool_release(&self->buffers);
    return status ? status : released;
}

/* Leaves `capacity` 0 if the method does not fit. Other users of the device keep a part of what is free. */
static yoke_status equip(partition *part, void *context) {
    searcher *self = context;
    TRY(release(part, self));
    uint64_t room = 0;
    TRY(part->device.calls->free_memory(&part->device, &room));
    room =
        subtract_capped(room / (uint64_t)part->device.sharers / 4 * 3, MOST_SEARCHES * sizeof(search_sums));
    self->batch = (search_batch){self->graph->parts[0]};
    return self->method == BY_SWEEP ? equip_sweep(self, part, room) : equip_abreast(self, part, room);
}

/* ---- The methods ---- */

static yoke_status start_batch(partition *part, void *context) {
    searcher *self = context;
    self->batch.count = self->part.count;
    if (self->part.holder != ON_HOST)
        self->batch.depths = self->part.depths;
    self->sweep.batch = self->abreast.batch = self->batch;
    TRY(device_write(&part->device, (void *)self->batch.sources, self->part.sources,
                     self->part.count * sizeof(uint32_t)));
    const set_arguments unreached = {self->batch.depths, 0xff, self->part.count * row_bytes(self)};
    return self->batch.depths ? submit_set(&part->device, QUEUE_MAIN, &unreached) : YOKE_OK;
}

static yoke_status fetch_depths(partition *part, void *context) {
    const searcher *self = context;
    return ring_read(part, self->part.depths, self->batch.depths, self->part.count * row_bytes(self));
}

static yoke_status reset_sweep(searcher *self, device *own) {
    const sweep_arguments *work = &self->sweep;
    const uint64_t bits_bytes = (uint64_t)work->batch.graph.vertices * work->words * sizeof(uint64_t);
    TRY(device_zero(own, work->seen, bits_bytes));
    TRY(device_zero(own, work->fresh, bits_bytes));
    TRY(device_zero(own, work->is_fresh, bitmap_bytes(self)));
    TRY(device_zero(own, work->is_full, bitmap_bytes(self)));
    if (self->has_pieces)
        return YOKE_OK;
    self->has_pieces = true;
    TRY(submit_list_pieces(own, QUEUE_MAIN, &work->out));
    return self->graph->is_symmetric ? YOKE_OK : submit_list_pieces(own, QUEUE_MAIN, &work->in);
}

static yoke_status sweep_level(partition *part, void *context) {
    searcher *self = context;
    TRY(self->sweep.depth == 0 ? reset_sweep(self, &part->device) : YOKE_OK);
    TRY(device_zero(&part->device, self->sweep.report, offsetof(sweep_report, searches)));
    TRY(submit_sweep(&part->device, QUEUE_MAIN, &self->sweep));
    return device_read(&part->device, self->report, self->sweep.report, sizeof *self->report);
}

/* Returns the vertices that all the searches found in the level. */
static uint64_t note_level(searcher *self) {
    sweep_arguments *work = &self->sweep;
    uint64_t found = 0;
    memset(work->live, 0, sizeof work->live);
    const sweep_report *report = self->report;
    for (uint32_t bit = 0; bit < self->part.count; bit++) {
        if (report->vertices[bit] == 0)
            continue;
        search_sums_add(&self->part.sums[report->searches[bit] % self->part.count], work->depth,
                        report->vertices[bit]);
        work->live[bit / 64] |= (uint64_t)1 << bit % 64;
        found += report->vertices[bit];
    }
    work->pushes = report->arcs * PUSH_COST < work->batch.graph.out.arcs * PULL_COST;
    work->is_all_news = report->arcs > work->batch.graph.out.arcs / 4 * 3;
    return found;
}

static yoke_status report_progress(const searcher *self) {
    return team_progress(self->graph->team, "searches", min_u64(self->part.done, self->part.total),
                         self->part.total);
}

static uint64_t next_level_cost(const searcher *self) {
    const graph_part *graph = &self->batch.graph;
    const bool is_cpu = self->graph->team->parts[0].device.ordinal == CPU_ORDINAL;
    return (is_cpu ? CPU_LEVEL_COST : GPU_LEVEL_COST) + (uint64_t)graph->vertices +
           (self->sweep.pushes ? self->report->arcs * PUSH_COST : graph->out.arcs * PULL_COST);
}

/* Gives up, and changes the method, once the sweep has cost more than finding as much side by side would
 * have. But while the frontiers still grow by a third a level, the searches will soon overlap. */
static yoke_status run_sweep(searcher *self) {
    memset(self->part.sums, 0, self->part.count * sizeof *self->part.sums);
    memset(self->sweep.live, 0xff, sizeof self->sweep.live);
    const uint64_t degree = self->batch.graph.out.arcs / self->batch.graph.vertices + 1;
    uint64_t total = 0;
    uint64_t cost = 0;
    for (self->sweep.depth = 0;; self->sweep.depth++) {
        TRY(team_run(self->graph->team, sweep_level, self));
        const uint64_t found = note_level(self);
        if (found == 0)
            return YOKE_OK;
        total += found;
        cost += next_level_cost(self);
        if (self->sweep.depth >= DEEP_LEVEL && cost / degree > total && found < total / 4) {
            self->method = ABREAST;
            self->capacity = 0;
            return YOKE_OK;
        }
        TRY(report_progress(self));
    }
}

static yoke_status run_abreast(partition *part, void *context) {
    const searcher *self = context;
    TRY(device_zero(&part->device, self->abreast.sums, self->part.count * sizeof(search_sums)));
    TRY(submit_abreast(&part->device, QUEUE_MAIN, &self->abreast));
    return device_read(&part->device, self->part.sums, self->abreast.sums,
                       self->part.count * sizeof(search_sums));
}

static callers_memory rows_in_hand(const searcher *self) {
    const uint64_t entries = (uint64_t)self->part.count * self->graph->input.vertices;
    return (callers_memory){"the depths", self->part.depths, entries * sizeof(int32_t)};
}

static yoke_status run_single(searcher *self) {
    yoke_graph *graph = self->graph;
    const int64_t source = edge_list_id(&graph->input, *self->part.sources);
    yoke_bfs_result result = {.size = sizeof result};
    yoke_error error;
    if (bfs_quietly(graph, &(yoke_bfs_options){sizeof(yoke_bfs_options), &source, 1}, &result, &error)) {
        graph->team->error = error;
        return error.status;
    }
    self->setup_seconds += result.setup_seconds;
    *self->part.sums = (search_sums){0};
    for (uint32_t depth = 0; depth <= result.max_depth; depth++)
        search_sums_add(self->part.sums, depth, result.level_sizes[depth]);
    if (!self->part.depths)
        return YOKE_OK;
    if (self->part.holder != ON_HOST)
        return bfs_write_column(graph, false,
                                &(column_target){rows_in_hand(self), YOKE_I32, self->part.holder});
    bfs_label *labels = NULL;
    TRY(bfs_fetch_labels(graph, true, &labels));
    for (uint32_t v = 0; v < graph->input.vertices; v++)
        self->part.depths[v] = labels[v].depth;
    free(labels);
    return YOKE_OK;
}

/* ---- Choosing ---- */

static yoke_status choose_method(searcher *self) {
    const double started = host_seconds();
    if (self->graph->team->size > 1 || (self->method == BY_SWEEP && self->part.count < FEW_SEARCHES))
        self->method = SINGLY;
    if (self->method != SINGLY)
        TRY(team_run(self->graph->team, equip, self));
    if (self->capacity == 0) {
        self->method = SINGLY;
        self->capacity = 1;
    }
    self->setup_seconds += host_seconds() - started;
    return YOKE_OK;
}

static yoke_status run_batch(searcher *self) {
    yoke_team *team = self->graph->team;
    TRY(team_run(team, start_batch, self));
    TRY(self->method == BY_SWEEP ? run_sweep(self) : team_run(team, run_abreast, self));
    return own_row_bytes(self) && self->capacity > 0 ? team_run(team, fetch_depths, self) : YOKE_OK;
}

/* Leaves `capacity` 0 if the part must be run again. */
static yoke_status run_part(searcher *self) {
    if (self->method == SINGLY)
        return run_single(self);
    if (self->part.holder == ON_HOST)
        return run_batch(self);
    const callers_memory rows = rows_in_hand(self);
    pool borrowed = NULL;
    yoke_status status = memory_borrow(self->graph->team, &rows, 0, &borrowed);
    status = status ? status : run_batch(self);
    team_release(self->graph->team, &borrowed);
    return status;
}

yoke_status searcher_run(searcher *self, search_order order) {
    while (order.count > 0) {
        self->part = order;
        TRY(self->capacity == 0 ? choose_method(self) : YOKE_OK);
        const uint32_t count = self->part.count = (uint32_t)min_u64(order.count, self->capacity);
        TRY(run_part(self));
        if (self->capacity == 0)
            continue;
        order.sources += count;
        order.count -= count;
        order.sums += count;
        order.depths = order.depths ? order.depths + (uint64_t)count * self->graph->input.vertices : NULL;
        self->part.done = order.done += count * order.weight;
        TRY(report_progress(self));
    }
    return YOKE_OK;
}

void searcher_close(searcher *self) {
    if (self->buffers)
        team_clean_up(self->graph->team, release, self);
}
