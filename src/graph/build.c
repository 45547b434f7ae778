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
    TOLERATED_REPEATS = 1     /* to a vertex, before rows are moved to a buffer that fits */
};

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

/* A graph that left no room for an algorithm's workspace would be of no use. This is what a search takes. */
static uint64_t workspace_allowance(const yoke_graph *graph, part_size size) {
    const uint64_t vertices = graph->input.vertices;
    return 29 * size.rows + size.arcs[OUT] / 8 + vertices / 4 +
           (graph->team->size > 1 ? 8 * (size.rows + vertices) : 0);
}

static uint64_t bytes_after_counting(const builder *build, part_size size) {
    const uint64_t capacity = sort_capacity(build, size);
    uint64_t bytes = 2 * capacity * sizeof(uint64_t) + sort_scratch_bytes(capacity) +
                     workspace_allowance(build->graph, size);
    for (int side = 0; side < side_count(build); side++)
        bytes += (size.rows + 1) * sizeof(uint64_t) + size.arcs[side] * sizeof(uint32_t);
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

/* Only the builder writes to them. */
static adjacency *rows_of(const builder *build, int p, int side) {
    return side == OUT ? &build->graph->parts[p].out : &build->graph->parts[p].in;
}

static yoke_status allocate_rows(partition *part, void *context) {
    builder *build = context;
    yoke_graph *graph = build->graph;
    device *self = &part->device;
    const int p = part->index;
    const part_size size = size_of(build, p);
    for (int side = 0; side < side_count(build); side++) {
        adjacency *rows = rows_of(build, p, side);
        TRY(pool_allocate(&graph->pools[p], self, MEMORY_DEVICE, (size.rows + 1) * sizeof(uint64_t),
                          (void *)&rows->offsets));
        TRY(pool_allocate(&graph->pools[p], self, MEMORY_DEVICE, size.arcs[side] * sizeof(uint32_t),
                          (void *)&rows->neighbours));
        TRY(device_zero(self, (void *)rows->offsets, sizeof(uint64_t)));
    }
    uint32_t *cuts = NULL;
    TRY(pool_allocate(&graph->pools[p], self, MEMORY_DEVICE, sizeof graph->cuts, (void *)&cuts));
    TRY(device_write(self, cuts, graph->cuts, sizeof graph->cuts));
    graph->parts[p].cuts = cuts;

    const uint64_t capacity = sort_capacity(build, size);
    pack_arguments *pack = &build->spaces[p].pack;
    *pack = (pack_arguments){.key_count = part->sums,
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
    const build_space *space = &build->spaces[part->index];
    if (arcs_in(build, build->side, space->piece) == 0)
        return YOKE_OK;
    const collect_arguments work = {.edges = build->feed.chunks[part->index],
                                    .count = build->feed.count,
                                    .vertices = build->graph->input.vertices,
                                    .piece = piece_vertices(build, part->index),
                                    .forwards = build->side == OUT,
                                    .backwards = build->side == IN || build->graph->is_symmetric,
                                    .degrees = space->degrees[IN],
                                    .vertex_bits = space->pack.vertex_bits,
                                    .keys = space->pack.keys,
                                    .key_count = space->pack.key_count,
                                    .key_capacity = sort_capacity(build, size_of(build, part->index))};
    if (build->feed.is_first)
        TRY(device_zero(&part->device, work.key_count, sizeof *work.key_count));
    TRY(feed_load(&build->feed, part));
    TRY(submit_collect(&part->device, QUEUE_MAIN, &work));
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
    const build_space *space = &build->spaces[part->index];
    const adjacency *rows = rows_of(build, part->index, build->side);
    if (range_length(space->piece) == 0)
        return YOKE_OK;
    const range vertices = piece_vertices(build, part->index);
    pack_arguments work = space->pack;
    work.count = arcs_in(build, build->side, space->piece);
    work.row_count = range_length(vertices);
    work.offsets = (uint64_t *)rows->offsets + (vertices.begin - build->graph->cuts[part->index]);
    work.neighbours = (uint32_t *)rows->neighbours;
    work.neighbour_capacity = size_of(build, part->index).arcs[build->side];
    return submit_pack(&part->device, QUEUE_MAIN, &work);
}

static yoke_status count_arcs(partition *part, void *context) {
    const builder *build = context;
    for (int side = 0; side < side_count(build); side++) {
        adjacency *rows = rows_of(build, part->index, side);
        TRY(device_read(&part->device, &rows->arcs, rows->offsets + build->graph->parts[part->index].rows,
                        sizeof rows->arcs));
    }
    return YOKE_OK;
}

/* Rows were allocated before repeats were dropped, and many files list each edge in both directions. */
static yoke_status trim_rows(partition *part, void *context) {
    const builder *build = context;
    device *self = &part->device;
    graph_part *own = &build->graph->parts[part->index];
    pool *buffers = &build->graph->pools[part->index];
    for (int side = 0; side < side_count(build); side++) {
        adjacency *rows = rows_of(build, part->index, side);
        uint64_t available = 0;
        TRY(self->calls->free_memory(self, &available));
        const uint64_t bytes = rows->arcs * sizeof *rows->neighbours;
        const uint64_t repeats = size_of(build, part->index).arcs[side] - rows->arcs;
        if (repeats <= TOLERATED_REPEATS * (uint64_t)own->rows ||
            bytes > available / 2 / (uint64_t)self->sharers)
            continue;
        const uint32_t *roomy = rows->neighbours;
        TRY(pool_allocate(buffers, self, MEMORY_DEVICE, bytes, (void *)&rows->neighbours));
        TRY(device_copy(self, QUEUE_MAIN, COPY_WITHIN, (void *)rows->neighbours, roomy, bytes));
        TRY(device_drain(self, QUEUE_MAIN));
        TRY(pool_release_one(buffers, roomy));
    }
    if (build->graph->is_symmetric)
        own->in = own->out;
    return YOKE_OK;
}

static yoke_status build_rows(builder *build) {
    yoke_graph *graph = build->graph;
    yoke_team *team = graph->team;
    uint64_t bytes[MAX_PARTITIONS] = {0};
    for (int p = 0; p < team->size; p++)
        bytes[p] = bytes_after_counting(build, size_of(build, p));
    TRY(team_require_memory(team, bytes, "the graph"));
    for (int p = 0; p < team->size; p++)
        graph->parts[p] = (graph_part){graph->input.vertices, graph->cuts[p],
                                       graph->cuts[p + 1] - graph->cuts[p], team->size};
    TRY(team_run(team, allocate_rows, build));
    for (build->side = 0; build->side < side_count(build); build->side++) {
        for (int p = 0; p < team->size; p++)
            build->spaces[p].piece.end = own_words(build, p).begin;
        while (next_pieces(build)) {
            TRY(collect_pieces(build));
            TRY(team_run(team, pack_piece, build));
        }
    }
    TRY(team_run(team, count_arcs, build));
    for (int p = team->first; p < team->end; p++)
        graph->arcs += graph->parts[p].out.arcs;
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
