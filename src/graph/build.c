/* Builds each partition's compressed rows on its own device.
 *
 * The edges stream past every partition, a chunk at a time. The first pass counts degrees, which place
 * the cuts and order each row. Then, for one piece of its rows at a time, a partition keeps the arcs of
 * those rows and sorts them. So no device ever holds more than its share and one piece. */
#include "base/host.h"
#include "graph/builder.h"

#include <stdlib.h>

#define PIECE_ARCS ((uint64_t)1 << 28)

enum {
    SORT_BYTES_PER_ARC = 2 * sizeof(uint64_t) + 1,
    SORT_SHARE_OF_MEMORY = 8, /* one part in this many */
    LONE_INBOX = 4096,        /* a lone partition only receives sources */
    TOLERATED_REPEATS = 1     /* to a vertex, before rows are moved to a buffer that fits */
};

_Static_assert((int)LONE_INBOX >= (int)MAIL_CLAIMS, "mailed sources are admitted in one step");

typedef struct part_size {
    uint64_t rows, arcs[SIDES];
} part_size;

static range own_words(const builder *build, int p) {
    return (range){divide_up(build->graph->cuts[p], WORD_BITS),
                   divide_up(build->graph->cuts[p + 1], WORD_BITS)};
}

static part_size size_of(const builder *build, int p) {
    part_size size = {.rows = build->graph->cuts[p + 1] - build->graph->cuts[p]};
    for (int side = 0; side < side_count(build); side++)
        size.arcs[side] = arcs_in(build, side, own_words(build, p));
    return size;
}

static uint64_t sort_capacity(const builder *build, part_size size) {
    return min_u64(build->piece_arcs, max_u64(size.arcs[OUT], size.arcs[IN]));
}

static uint64_t sort_scratch_bytes(uint64_t arcs) {
    return arcs + MIB;
}

static uint64_t inbox_capacity(const yoke_graph *graph, uint64_t rows) {
    return graph->team->size > 1 ? rows : min_u64(rows, LONE_INBOX);
}

typedef struct request {
    void *pointer;
    uint64_t bytes;
} request;

enum { MOST_REQUESTS = 20 };

/* The one list of a partition's lasting buffers, both to add up and to allocate. */
static int list_buffers(const builder *build, part_size size, graph_part *own, request list[MOST_REQUESTS]) {
    const yoke_graph *graph = build->graph;
    const bool is_shared = graph->team->size > 1;
    bfs_part *state = &own->state;
    int count = 0;
    for (int side = 0; side < side_count(build); side++) {
        adjacency *rows = side == OUT ? &state->out : &state->in;
        list[count++] = (request){&rows->offsets, (size.rows + 1) * sizeof(uint64_t)};
        list[count++] = (request){&rows->neighbours, size.arcs[side] * sizeof(uint32_t)};
    }
    for (int i = 0; i < 2; i++) {
        list[count++] = (request){&state->visited[i], build->words * sizeof(uint32_t)};
        list[count++] = (request){&state->queue[i], size.rows * sizeof(uint32_t)};
        list[count++] =
            (request){&state->hubs[i], min_u64(size.rows, size.arcs[OUT] / HUB_DEGREE) * sizeof(bfs_hub)};
    }
    list[count++] = (request){&state->cuts, sizeof graph->cuts};
    list[count++] = (request){&state->first, size.rows * sizeof(uint32_t)};
    list[count++] = (request){&state->isolated, divide_up(size.rows, WORD_BITS) * sizeof(uint32_t)};
    list[count++] = (request){&state->labels, size.rows * sizeof(bfs_label)};
    list[count++] = (request){&state->outbox, is_shared ? graph->input.vertices * sizeof(bfs_claim) : 0};
    list[count++] = (request){&state->report, sizeof(bfs_report)};
    list[count++] = (request){&own->inbox, inbox_capacity(graph, size.rows) * sizeof(bfs_claim)};
    return count;
}

static uint64_t bytes_after_counting(const builder *build, part_size size) {
    request list[MOST_REQUESTS];
    graph_part unused;
    const int count = list_buffers(build, size, &unused, list);
    const uint64_t capacity = sort_capacity(build, size);
    uint64_t bytes = 2 * capacity * sizeof(uint64_t) + sort_scratch_bytes(capacity);
    for (int i = 0; i < count; i++)
        bytes += list[i].bytes;
    return bytes;
}

/* Before the degrees are known, the shares are taken to be even. */
static yoke_status require_estimate(builder *build) {
    const yoke_graph *graph = build->graph;
    yoke_team *team = graph->team;
    uint64_t available = UINT64_MAX;
    TRY(team_free_share(team, &available));
    const uint64_t affordable = available / SORT_SHARE_OF_MEMORY / SORT_BYTES_PER_ARC;
    build->piece_arcs = team_piece(team, min_u64(max_u64(affordable, 1), PIECE_ARCS));

    const uint64_t share = graph->input.total / (uint64_t)team->size;
    const part_size even = {graph->input.vertices / (uint64_t)team->size,
                            {graph->is_symmetric ? 2 * share : share, graph->is_symmetric ? 0 : share}};
    const uint64_t degrees = (uint64_t)side_count(build) * build->words * (WORD_BITS + 1) * sizeof(uint64_t);
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = build->feed.capacity * sizeof(edge) + degrees + bytes_after_counting(build, even);
    return team_require_memory(team, bytes, "the graph");
}

static yoke_status outline_parts(yoke_graph *graph) {
    yoke_team *team = graph->team;
    const size_t report_bytes = bfs_report_bytes(team->size);
    if (team->ranks)
        TRY(host_allocate(&graph->heard, (uint64_t)team->size * report_bytes + sizeof(bfs_report), 1,
                          "the partitions' reports", &team->error));
    for (int p = 0; p < team->size; p++) {
        graph_part *part = &graph->parts[p];
        part->state = (bfs_part){.vertices = graph->input.vertices,
                                 .begin = graph->cuts[p],
                                 .rows = graph->cuts[p + 1] - graph->cuts[p],
                                 .partitions = team->size};
        part->inbox_capacity = inbox_capacity(graph, part->state.rows);
        if (!team_drives(team, p))
            part->report = (bfs_report *)(graph->heard + (size_t)p * report_bytes);
    }
    return YOKE_OK;
}

static yoke_status allocate_rows(partition *part, void *context) {
    builder *build = context;
    yoke_graph *graph = build->graph;
    device *self = &part->device;
    const int p = part->index;
    graph_part *own = &graph->parts[p];
    const part_size size = size_of(build, p);
    request list[MOST_REQUESTS];
    const int count = list_buffers(build, size, own, list);
    for (int i = 0; i < count; i++)
        TRY(pool_allocate(&graph->pools[p], self, MEMORY_DEVICE, list[i].bytes, list[i].pointer));
    TRY(pool_allocate(&graph->pools[p], self, MEMORY_HOST, sizeof *own->mail, &own->mail));
    own->report = &own->mail->report;
    if (graph->is_symmetric)
        own->state.in = own->state.out;
    TRY(device_zero(self, own->state.out.offsets, sizeof(uint64_t)));
    TRY(device_zero(self, own->state.in.offsets, sizeof(uint64_t)));
    TRY(device_write(self, own->state.cuts, graph->cuts, sizeof graph->cuts));

    const uint64_t capacity = sort_capacity(build, size);
    pack_step *pack = &build->spaces[p].pack;
    *pack = (pack_step){.key_count = part->sums,
                        .vertex_bits = bits_for(graph->input.vertices),
                        .scratch_bytes = sort_scratch_bytes(capacity)};
    TRY(pool_allocate(&build->pools[p], self, MEMORY_DEVICE, capacity * sizeof(uint64_t), &pack->keys));
    TRY(pool_allocate(&build->pools[p], self, MEMORY_DEVICE, capacity * sizeof(uint64_t), &pack->spare_keys));
    return pool_allocate(&build->pools[p], self, MEMORY_DEVICE, pack->scratch_bytes, &pack->scratch);
}

/* Moves every partition on to its next piece, and says whether any has one. */
static bool next_pieces(builder *build) {
    const uint64_t most_words = ((uint64_t)1 << MAX_PIECE_ROW_BITS) / WORD_BITS;
    bool has_any = false;
    for (int p = 0; p < build->graph->team->size; p++) {
        range *piece = &build->spaces[p].piece;
        piece->begin = piece->end;
        const uint64_t limit = min_u64(own_words(build, p).end, piece->begin + most_words);
        while (piece->end < limit &&
               arcs_in(build, build->side, (range){piece->begin, piece->end + 1}) <= build->piece_arcs)
            piece->end++;
        has_any |= range_length(*piece) > 0;
    }
    return has_any;
}

static range piece_vertices(const builder *build, int p) {
    const range words = build->spaces[p].piece;
    return (range){words.begin * WORD_BITS, min_u64(words.end * WORD_BITS, build->graph->input.vertices)};
}

static yoke_status collect_chunk(partition *part, void *context) {
    builder *build = context;
    const workspace *space = &build->spaces[part->index];
    if (arcs_in(build, build->side, space->piece) == 0)
        return YOKE_OK;
    const collect_step work = {.edges = build->feed.chunks[part->index],
                               .count = build->feed.count,
                               .piece = piece_vertices(build, part->index),
                               .forwards = build->side == OUT,
                               .backwards = build->side == IN || build->graph->is_symmetric,
                               .degrees = space->degrees[IN],
                               .vertex_bits = space->pack.vertex_bits,
                               .keys = space->pack.keys,
                               .key_count = space->pack.key_count};
    if (build->feed.is_first)
        TRY(device_zero(&part->device, work.key_count, sizeof *work.key_count));
    TRY(feed_load(&build->feed, part));
    TRY(device_submit(&part->device, QUEUE_MAIN, &(step){STEP_COLLECT, .collect = work}));
    return device_drain(&part->device, QUEUE_MAIN);
}

static yoke_status collect_pieces(builder *build) {
    const yoke_graph *graph = build->graph;
    range pieces[MAX_PARTITIONS];
    for (int p = 0; p < graph->team->size; p++)
        pieces[p] = piece_vertices(build, p);
    const edge_demand demand = {graph->cuts, pieces, build->side == OUT,
                                build->side == IN || graph->is_symmetric};
    return feed_needed(&build->feed, &demand, collect_chunk, build, "placing edges");
}

static yoke_status pack_piece(partition *part, void *context) {
    const builder *build = context;
    const workspace *space = &build->spaces[part->index];
    const bfs_part *state = &build->graph->parts[part->index].state;
    if (range_length(space->piece) == 0)
        return YOKE_OK;
    const range vertices = piece_vertices(build, part->index);
    pack_step work = space->pack;
    work.count = arcs_in(build, build->side, space->piece);
    work.row_count = range_length(vertices);
    work.rows = build->side == OUT ? state->out : state->in;
    work.rows.offsets += vertices.begin - state->begin;
    return device_submit(&part->device, QUEUE_MAIN, &(step){STEP_PACK, .pack = work});
}

static yoke_status finish_rows(partition *part, void *context) {
    graph_part *own = &((yoke_graph *)context)->parts[part->index];
    step work = {STEP_BFS_INDEX, .bfs = {.part = own->state, .mail = own->mail}};
    TRY(part->device.calls->prepare(&part->device, &work));
    TRY(device_submit(&part->device, QUEUE_MAIN, &work));
    /* A search without sources pays for what the driver sets up at a first launch. */
    work.kind = STEP_BFS_RESET;
    TRY(device_submit(&part->device, QUEUE_MAIN, &work));
    work.kind = part->team->size == 1 ? STEP_BFS_LEVELS : STEP_BFS_LEVEL;
    TRY(device_submit(&part->device, QUEUE_MAIN, &work));
    return device_read(&part->device, &own->arcs, own->state.out.offsets + own->state.rows, sizeof own->arcs);
}

/* Rows were allocated before repeats were dropped, and many files list each edge in both directions. */
static yoke_status trim_rows(partition *part, void *context) {
    const builder *build = context;
    device *self = &part->device;
    bfs_part *state = &build->graph->parts[part->index].state;
    pool *buffers = &build->graph->pools[part->index];
    for (int side = 0; side < side_count(build); side++) {
        adjacency *rows = side == OUT ? &state->out : &state->in;
        uint64_t arcs = 0;
        uint64_t available = 0;
        TRY(device_read(self, &arcs, rows->offsets + state->rows, sizeof arcs));
        TRY(self->calls->free_memory(self, &available));
        const uint64_t bytes = arcs * sizeof *rows->neighbours;
        const uint64_t repeats = size_of(build, part->index).arcs[side] - arcs;
        if (repeats <= TOLERATED_REPEATS * (uint64_t)state->rows ||
            bytes > available / 2 / (uint64_t)self->sharers)
            continue;
        const uint32_t *roomy = rows->neighbours;
        TRY(pool_allocate(buffers, self, MEMORY_DEVICE, bytes, &rows->neighbours));
        TRY(device_copy(self, QUEUE_MAIN, COPY_WITHIN, rows->neighbours, roomy, bytes));
        TRY(device_drain(self, QUEUE_MAIN));
        TRY(pool_release_one(buffers, roomy));
    }
    if (build->graph->is_symmetric)
        state->in = state->out;
    return YOKE_OK;
}

static yoke_status build_rows(builder *build) {
    yoke_graph *graph = build->graph;
    yoke_team *team = graph->team;
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = bytes_after_counting(build, size_of(build, p));
    TRY(team_require_memory(team, bytes, "the graph"));
    TRY(outline_parts(graph));
    TRY(team_run(team, allocate_rows, build));
    for (build->side = 0; build->side < side_count(build); build->side++) {
        for (int p = 0; p < team->size; p++)
            build->spaces[p].piece.end = own_words(build, p).begin;
        while (next_pieces(build)) {
            TRY(collect_pieces(build));
            TRY(team_run(team, pack_piece, build));
        }
    }
    TRY(team_run(team, finish_rows, graph));
    for (int p = team->first; p < team->end; p++)
        graph->arcs += graph->parts[p].arcs;
    return ranks_combine(team->ranks, COMBINE_SUM, &graph->arcs, 1, &team->error);
}

yoke_status graph_build(yoke_graph *graph) {
    builder build = {.graph = graph,
                     .words = divide_up(graph->input.vertices, WORD_BITS),
                     .feed = feed_make(graph->team, &graph->input)};
    yoke_status status = require_estimate(&build);
    status = status ? status : builder_place_cuts(&build);
    status = status ? status : build_rows(&build);
    team_release(graph->team, build.pools);
    status = status ? status : team_run(graph->team, trim_rows, &build);
    free(build.arcs_before[OUT]);
    free(build.arcs_before[IN]);
    return status;
}
