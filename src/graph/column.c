#include "graph/column.h"

#include "graph/widening.h"
#include "team/ring.h"

#include <yoke/memory.h>

#define PIECE_RECORDS ((uint64_t)1 << 22)

typedef struct column_job {
    const yoke_graph *graph;
    int holder;
    widen_arguments work;
    uint64_t piece;     /* the most records that come from another partition at a time, or 0 */
    uint32_t *arrivals; /* room for them */
    pool pools[MAX_DEVICES];
} column_job;

yoke_status column_locate(const yoke_graph *graph, const char *name, int64_t *start, size_t entries,
                          column_target *target) {
    *target = (column_target){{name, start, entries * sizeof *start, sizeof *start}, YOKE_I64, ON_HOST};
    if (entries != graph->input.vertices)
        return FAIL(&graph->team->error, YOKE_BAD_ARGUMENT, "the graph has %u vertices, not %zu",
                    graph->input.vertices, entries);
    return start ? memory_find_holder(graph->team, &target->memory, &target->holder) : YOKE_OK;
}

static yoke_status equip_holder(partition *part, void *context) {
    column_job *job = context;
    widen_arguments *work = &job->work;
    pool *buffers = &job->pools[part->index];
    if (job->piece > 0)
        TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE,
                          job->piece * work->record_words * sizeof(uint32_t), &job->arrivals));
    const uint64_t id_bytes = job->graph->input.ids ? work->vertices * sizeof *work->ids : 0;
    if (id_bytes == 0)
        return YOKE_OK;
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, id_bytes, (void *)&work->ids));
    return ring_write(part, (void *)work->ids, job->graph->input.ids, id_bytes);
}

static yoke_status widen(partition *part, void *work) {
    return submit_widen_column(&part->device, QUEUE_MAIN, work);
}

static yoke_status write_share(column_job *job, const column_source *source, int p, char *target) {
    yoke_team *team = job->graph->team;
    widen_arguments *work = &job->work;
    const range held = source->held[p];
    for (uint64_t first = held.begin; first < held.end; first += work->count) {
        work->count = p == job->holder ? range_length(held) : min_u64(held.end - first, job->piece);
        work->records = p == job->holder ? source->records[p] : job->arrivals;
        work->target = target + first * dtype_size(work->dtype);
        if (p != job->holder) {
            const transfer move = {p, job->holder,
                                   source->records[p] + (first - held.begin) * work->record_words,
                                   job->arrivals, work->count * work->record_words * sizeof(uint32_t)};
            TRY(team_transfer(team, &move, 1));
        }
        TRY(team_run_on(team, job->holder, widen, work));
    }
    return YOKE_OK;
}

yoke_status column_write(const yoke_graph *graph, const column_source *source, const column_target *target) {
    yoke_team *team = graph->team;
    column_job job = {graph,
                      target->holder,
                      {.record_words = source->record_words,
                       .word = source->word,
                       .vertices = source->has_positions ? graph->input.vertices : 0,
                       .first_id = graph->input.first_id,
                       .dtype = target->dtype}};
    for (int p = 0; p < team->size; p++)
        job.piece = max_u64(job.piece, p == job.holder ? 0 : range_length(source->held[p]));
    job.piece = min_u64(job.piece, team_piece(team, PIECE_RECORDS));
    yoke_status status = memory_borrow(team, &target->memory, job.holder, job.pools);
    status = status ? status : team_run_on(team, job.holder, equip_holder, &job);
    for (int p = 0; p < team->size && status == YOKE_OK; p++)
        status = write_share(&job, source, p, (char *)target->memory.start);
    team_release(team, job.pools);
    return status;
}

yoke_status column_write_ids(const yoke_graph *graph, const column_target *target) {
    if (target->holder != ON_HOST) {
        column_source positions = {.has_positions = true};
        positions.held[target->holder].end = graph->input.vertices;
        return column_write(graph, &positions, target);
    }
    int64_t *ids = (int64_t *)target->memory.start;
    for (uint32_t v = 0; ids && v < graph->input.vertices; v++)
        ids[v] = edge_list_id(&graph->input, v);
    return YOKE_OK;
}

yoke_status yoke_graph_ids(const yoke_graph *graph, int64_t *ids, size_t vertices, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(ids, error);
    column_target target;
    const yoke_status status = column_locate(graph, "the ids", ids, vertices, &target);
    return team_conclude(graph->team, status ? status : column_write_ids(graph, &target), error);
}

/* ---- The operation on the CPU ---- */

static yoke_status widen_on_cpu(device *self, const void *arguments) {
    const widen_arguments *work = arguments;
#pragma omp parallel for num_threads(self->threads) if (work->count > PARALLEL_ITEMS)
    for (uint64_t i = 0; i < work->count; i++)
        widen_entry(work, i);
    return YOKE_OK;
}

static void list_widened(const void *arguments, footprint *used) {
    const widen_arguments *work = arguments;
    footprint_add(used, READS, work->records, work->count * work->record_words * sizeof *work->records);
    footprint_add(used, READS, work->ids, work->vertices * sizeof *work->ids);
    footprint_add(used, WRITES, work->target, work->count * dtype_size(work->dtype));
}

DEFINE_OPERATION(widen_column, "write results", list_widened, widen_on_cpu);
