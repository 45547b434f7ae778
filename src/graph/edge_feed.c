/* Brings the edges to the devices, and deals them between ranks. */
#include "base/host.h"
#include "graph/builder.h"
#include "graph/resident_edges.h"
#include "team/callers_memory.h"
#include "team/ring.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_EDGES ((uint64_t)1 << 24)
/* What a rank deals out in one round. It may receive that much from every rank. */
#define BATCH_EDGES ((uint64_t)1 << 20)

enum { SLICES = 16, NO_RANK = -1 };

typedef struct dealer {
    edge_feed *feed;
    const edge_demand *demand;
    uint64_t batch;
    edge *generated, *sorted;
    uint64_t *places; /* for each slice of the batch and each rank */
} dealer;

edge_feed feed_make(yoke_team *team, const edge_list *input) {
    const uint64_t ranks = (uint64_t)ranks_size(team->ranks);
    const uint64_t usual = team->ranks ? min_u64(CHUNK_EDGES, ranks * BATCH_EDGES) : CHUNK_EDGES;
    return (edge_feed){team, input, max_u64(team_piece(team, min_u64(usual, input->total)), ranks)};
}

yoke_status feed_load(edge_feed *feed, partition *part) {
    const edge_list *input = feed->input;
    edge *chunk = feed->chunks[part->index];
    uint64_t *loaded = &feed->loaded[part->index];
    if (!feed->dealt && *loaded == feed->own.end)
        return YOKE_OK;
    /* Across ranks, chunks of different lengths may end at the same edge. */
    *loaded = feed->team->ranks ? 0 : feed->own.end;
    if (feed->dealt || input->rule.kind == GENERATOR_NONE)
        return ring_write(part, chunk, feed->dealt ? feed->dealt : input->edges + feed->own.begin,
                          feed->count * sizeof(edge));
    const range numbers = {input->first + feed->own.begin, input->first + feed->own.end};
    return submit_generate(&part->device, QUEUE_MAIN, &(generate_arguments){input->rule, numbers, chunk});
}

static void take_own(edge_feed *feed, uint64_t first, uint64_t most) {
    feed->own = range_overlap((range){first, first + most}, (range){0, feed->input->count});
    feed->count = range_length(feed->own);
    feed->dealt = NULL;
    feed->is_first = first == 0;
}

/* A partition cannot fetch from another's device by itself, so this comes before the phase. */
static yoke_status spread_resident(edge_feed *feed) {
    const resident_edges *resident = resident_edges_of(feed->input);
    transfer moves[MAX_DEVICES];
    int count = 0;
    for (int p = 0; p < feed->team->size; p++) {
        if (feed->loaded[p] != feed->own.end)
            moves[count++] = (transfer){resident->holder, p, resident->edges + feed->own.begin,
                                        feed->chunks[p], feed->count * sizeof(edge)};
        feed->loaded[p] = feed->own.end;
    }
    return team_transfer(feed->team, moves, count);
}

yoke_status feed_own(edge_feed *feed, phase work, void *context, const char *stage) {
    for (uint64_t first = 0; first < feed->input->count; first += feed->capacity) {
        take_own(feed, first, feed->capacity);
        if (resident_edges_of(feed->input))
            TRY(spread_resident(feed));
        TRY(team_run(feed->team, work, context));
        TRY(team_progress(feed->team, stage, feed->own.end, feed->input->count));
    }
    return YOKE_OK;
}

static int rank_needing(const dealer *job, uint32_t vertex) {
    const yoke_team *team = job->feed->team;
    const int p = cuts_owner(job->demand->cuts, team->size, vertex);
    const range needed = job->demand->vertices[p];
    return vertex >= needed.begin && vertex < needed.end ? team->parts[p].rank : NO_RANK;
}

/* Moves each rank's place on for each edge that it needs, having put the edge there if `sorted` is given. */
static void sort_slice(const dealer *job, const edge *edges, range slice, uint64_t *shared_places,
                       edge *sorted) {
    /* A copy, so that threads do not share cache lines. */
    uint64_t places[MAX_PARTITIONS];
    const size_t bytes = (size_t)job->feed->team->ranks->size * sizeof *places;
    memcpy(places, shared_places, bytes);
    for (uint64_t i = slice.begin; i < slice.end; i++) {
        const int first = job->demand->by_start ? rank_needing(job, edges[i].from) : NO_RANK;
        const int second = job->demand->by_end ? rank_needing(job, edges[i].to) : NO_RANK;
        const int needing[] = {first, second == first ? NO_RANK : second};
        for (int end = 0; end < 2; end++) {
            if (needing[end] == NO_RANK)
                continue;
            if (sorted)
                sorted[places[needing[end]]] = edges[i];
            places[needing[end]]++;
        }
    }
    memcpy(shared_places, places, bytes);
}

static void sort_slices(const dealer *job, const edge *edges, edge *sorted) {
    const yoke_team *team = job->feed->team;
    const uint64_t count = job->feed->count;
#pragma omp parallel for num_threads(ranks_threads(team->ranks)) if (count > 10000)
    for (uint64_t s = 0; s < SLICES; s++)
        sort_slice(job, edges, range_share(count, SLICES, s), job->places + s * (uint64_t)team->ranks->size,
                   sorted);
}

/* A counting sort. `ranges` gets the bytes for each rank. */
static void sort_by_rank(const dealer *job, const edge *edges, range ranges[]) {
    const size_t ranks = (size_t)job->feed->team->ranks->size;
    memset(job->places, 0, SLICES * ranks * sizeof *job->places);
    sort_slices(job, edges, NULL);
    uint64_t place = 0;
    for (size_t r = 0; r < ranks; r++) {
        ranges[r].begin = place * sizeof(edge);
        for (size_t s = 0; s < SLICES; s++) {
            const uint64_t count = job->places[s * ranks + r];
            job->places[s * ranks + r] = place;
            place += count;
        }
        ranges[r].end = place * sizeof(edge);
    }
    sort_slices(job, edges, job->sorted);
}

/* A device generates edges far faster than the host. */
static yoke_status generate_batch(partition *part, void *context) {
    const dealer *job = context;
    if (part->index != part->team->first)
        return YOKE_OK;
    TRY(feed_load(job->feed, part));
    return ring_read(part, job->generated, job->feed->chunks[part->index], job->feed->count * sizeof(edge));
}

static yoke_status deal_round(dealer *job, uint64_t first, phase work, void *context) {
    edge_feed *feed = job->feed;
    yoke_team *team = feed->team;
    take_own(feed, first, job->batch);
    const bool is_at_hand = feed->input->edges && feed->count > 0;
    if (!is_at_hand && feed->count > 0)
        TRY(team_run(team, generate_batch, job));
    range ranges[MAX_PARTITIONS];
    sort_by_rank(job, is_at_hand ? feed->input->edges + first : job->generated, ranges);

    edge *dealt = NULL;
    uint64_t bytes = 0;
    yoke_status status = ranks_deal(team->ranks, job->sorted, ranges, (void *)&dealt, &bytes, &team->error);
    feed->dealt = dealt;
    feed->count = bytes / sizeof *dealt;
    status = status ? status : team_run(team, work, context);
    feed->dealt = NULL;
    free(dealt);
    return status;
}

static yoke_status deal_all(dealer *job, phase work, void *context, const char *stage) {
    yoke_team *team = job->feed->team;
    const char *purpose = "dealing out the edges";
    TRY(host_allocate(&job->generated, job->batch, sizeof(edge), purpose, &team->error));
    TRY(host_allocate(&job->sorted, 2 * job->batch, sizeof(edge), purpose, &team->error));
    TRY(host_allocate(&job->places, (uint64_t)team->ranks->size, SLICES * sizeof *job->places, purpose,
                      &team->error));
    uint64_t most = job->feed->input->count;
    TRY(ranks_combine(team->ranks, COMBINE_MAX, &most, 1, &team->error));
    for (uint64_t first = 0; first < most; first += job->batch) {
        TRY(deal_round(job, first, work, context));
        TRY(team_progress(team, stage, min_u64(first + job->batch, most), most));
    }
    return YOKE_OK;
}

yoke_status feed_needed(edge_feed *feed, const edge_demand *demand, phase work, void *context,
                        const char *stage) {
    if (!feed->team->ranks)
        return feed_own(feed, work, context, stage);
    dealer job = {feed, demand, feed->capacity / (uint64_t)feed->team->ranks->size};
    const yoke_status status = deal_all(&job, work, context, stage);
    free(job.generated);
    free(job.sorted);
    free(job.places);
    return status;
}
