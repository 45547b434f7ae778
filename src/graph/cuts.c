/* Counts the degrees, and cuts the vertices into ranges with like numbers of arcs. */
#include "base/host.h"
#include "graph/builder.h"
#include "team/ring.h"

#include <inttypes.h>
#include <stdlib.h>

/* Degrees that the ranks add up at a time. */
#define DEGREES_AT_ONCE ((uint64_t)1 << 20)
/* CUB's selection has been seen to lose everything, without an error, at 2^31 items. */
#define MOST_PIECE_ARCS ((uint64_t)1 << 30)

enum { VERTEX_WEIGHT = 2 }; /* in arcs, when balancing */

static yoke_status allocate_counts(partition *part, void *context) {
    builder *build = context;
    build_space *space = &build->spaces[part->index];
    pool *buffers = &build->pools[part->index];
    const uint64_t bytes = build->words * WORD_BITS * sizeof(uint64_t);
    TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, build->feed.capacity * sizeof(edge),
                      &build->feed.chunks[part->index]));
    for (int side = 0; side < side_count(build); side++) {
        TRY(pool_allocate(buffers, &part->device, MEMORY_DEVICE, bytes, &space->degrees[side]));
        TRY(device_zero(&part->device, space->degrees[side], bytes));
    }
    if (build->graph->is_symmetric)
        space->degrees[IN] = space->degrees[OUT];
    return YOKE_OK;
}

static yoke_status count_chunk(partition *part, void *context) {
    builder *build = context;
    const build_space *space = &build->spaces[part->index];
    const count_arguments work = {build->feed.chunks[part->index], build->feed.count,
                                  build->graph->input.vertices, space->degrees[OUT], space->degrees[IN]};
    TRY(feed_load(&build->feed, part));
    TRY(submit_count(&part->device, QUEUE_MAIN, &work));
    return device_drain(&part->device, QUEUE_MAIN);
}

typedef struct degree_piece {
    const builder *build;
    int side;
    range vertices;
    uint64_t *degrees;
} degree_piece;

static uint64_t *piece_on_device(const degree_piece *piece, const partition *part) {
    return piece->build->spaces[part->index].degrees[piece->side] + piece->vertices.begin;
}

static yoke_status fetch_degrees(partition *part, void *context) {
    const degree_piece *piece = context;
    const uint64_t bytes = range_length(piece->vertices) * sizeof *piece->degrees;
    return part->index == part->team->first
               ? ring_read(part, piece->degrees, piece_on_device(piece, part), bytes)
               : YOKE_OK;
}

static yoke_status store_degrees(partition *part, void *context) {
    const degree_piece *piece = context;
    return ring_write(part, piece_on_device(piece, part), piece->degrees,
                      range_length(piece->vertices) * sizeof *piece->degrees);
}

/* Each rank has counted only its own edges. */
static yoke_status add_other_ranks(const builder *build) {
    yoke_team *team = build->graph->team;
    const range all = {0, build->graph->input.vertices};
    const uint64_t most = team_piece(team, DEGREES_AT_ONCE);
    degree_piece piece = {build};
    yoke_status status =
        host_allocate(&piece.degrees, most, sizeof *piece.degrees, "the degrees", &team->error);
    for (; piece.side < side_count(build); piece.side++) {
        for (uint64_t first = 0; first < all.end && status == YOKE_OK; first += most) {
            piece.vertices = range_overlap((range){first, first + most}, all);
            status = team_run(team, fetch_degrees, &piece);
            status = status ? status
                            : ranks_combine(team->ranks, COMBINE_SUM, piece.degrees,
                                            range_length(piece.vertices), &team->error);
            status = status ? status : team_run(team, store_degrees, &piece);
        }
    }
    free(piece.degrees);
    return status;
}

static yoke_status fetch_word_sums(partition *part, void *context) {
    builder *build = context;
    if (part->index != part->team->first)
        return YOKE_OK;
    const uint64_t bytes = build->words * sizeof(uint64_t);
    sum_words_arguments work = {.words = build->words};
    TRY(pool_allocate(&build->pools[part->index], &part->device, MEMORY_DEVICE, bytes, &work.sums));
    for (int side = 0; side < side_count(build); side++) {
        uint64_t *before = build->arcs_before[side];
        work.degrees = build->spaces[part->index].degrees[side];
        TRY(submit_sum_words(&part->device, QUEUE_MAIN, &work));
        TRY(device_read(&part->device, before + 1, work.sums, bytes));
        before[0] = 0;
        for (uint64_t word = 0; word < build->words; word++)
            before[word + 1] += before[word];
    }
    return YOKE_OK;
}

static uint64_t weight_before(const builder *build, uint64_t word) {
    uint64_t weight = word * WORD_BITS * VERTEX_WEIGHT;
    for (int side = 0; side < side_count(build); side++)
        weight += build->arcs_before[side][word];
    return weight;
}

static yoke_status place_cuts(builder *build) {
    yoke_graph *graph = build->graph;
    const uint64_t total = weight_before(build, build->words);
    uint64_t word = 0;
    for (int p = 0; p < graph->team->size; p++) {
        while (weight_before(build, word) < range_share(total, (uint64_t)graph->team->size, (uint64_t)p).end)
            word++;
        graph->cuts[p + 1] = (uint32_t)min_u64(word * WORD_BITS, graph->input.vertices);
    }
    for (int side = 0; side < side_count(build); side++)
        for (word = 0; word < build->words; word++)
            graph->degree_bound = max_u64(graph->degree_bound, arcs_in(build, side, (range){word, word + 1}));
    build->piece_arcs = max_u64(build->piece_arcs, graph->degree_bound);
    if (build->piece_arcs > MOST_PIECE_ARCS)
        return FAIL(&graph->team->error, YOKE_BAD_INPUT,
                    "%d consecutive vertices have %" PRIu64 " arcs between them; the limit is %" PRIu64,
                    WORD_BITS, build->piece_arcs, MOST_PIECE_ARCS);
    return YOKE_OK;
}

yoke_status builder_place_cuts(builder *build) {
    yoke_team *team = build->graph->team;
    for (int side = 0; side < side_count(build); side++)
        TRY(host_allocate(&build->arcs_before[side], build->words + 1, sizeof(uint64_t), "the degrees",
                          &team->error));
    TRY(team_run(team, allocate_counts, build));
    TRY(feed_own(&build->feed, count_chunk, build, "counting edges"));
    if (team->ranks)
        TRY(add_other_ranks(build));
    TRY(team_run(team, fetch_word_sums, build));
    return place_cuts(build);
}
