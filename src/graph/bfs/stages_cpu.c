/* The device route's stages on the CPU, where the checking mode runs them in any order that signals allow. */
#include "device/device.h"
#include "graph/bfs/cpu.h"
#include "graph/bfs/stages.h"

typedef struct walker {
    bfs_walk walk;
    bfs_note all;
    uint64_t claims[MAX_DEVICES]; /* from each partition */
} walker;

typedef struct resident_search {
    const device *self;
    const bfs_resident_arguments *work;
    walker walkers[MAX_DEVICES];
} resident_search;

static bool may_store(const resident_search *search, int from, int to, uint32_t epoch) {
    return !signal_fault_strikes(&search->work->launch, search->work->launch.dropped, from, to, epoch);
}

static void push_claims(const resident_search *search, int p, uint32_t epoch) {
    const bfs_part *parts = search->work->parts;
    bfs_courier courier;
    for (int to = 0; to < parts->graph.partitions; to++)
        courier.lists[to] = may_store(search, p, to, epoch) ? bfs_list_from(&parts[to], p) : NULL;
    bfs_level_on_cpu(search->self, &parts[p], search->walkers[p].walk.cursor, false, &courier);
}

static void admit_claims(const resident_search *search, int p) {
    const bfs_part *part = &search->work->parts[p];
    const walker *own = &search->walkers[p];
    bfs_cursor next = own->walk.cursor;
    next.depth++;
    for (int from = 0; from < part->graph.partitions; from++) {
        const bfs_claim *claims = bfs_list_from(part, from);
        for (uint64_t i = 0; i < own->claims[from]; i++)
            part->report->balance -= bfs_claim_term(claims[i]);
        bfs_admit_on_cpu(search->self, part, next, claims, own->claims[from]);
    }
    part->report->bytes += own->all.claims * sizeof(bfs_claim);
}

static uint32_t add_up_bitmap(const uint32_t *bitmap, uint32_t first, uint64_t words) {
    uint32_t sum = 0;
    for (uint32_t word = first; word < first + words; word++)
        sum += bfs_word_term(word, bitmap[word]);
    return sum;
}

static void share_bitmap(const resident_search *search, int p, uint32_t epoch) {
    const bfs_part *parts = search->work->parts;
    const uint32_t side = search->walkers[p].walk.cursor.side;
    const uint32_t first = parts[p].graph.begin / WORD_BITS;
    const uint64_t words = divide_up(parts[p].graph.rows, WORD_BITS);
    const uint32_t sum = add_up_bitmap(parts[p].visited[side], first, words);
    for (int to = 0; to < parts->graph.partitions; to++) {
        parts[p].report->balance += sum;
        parts[p].report->bytes += to == p ? 0 : words * sizeof sum;
        if (to != p && may_store(search, p, to, epoch))
            memcpy(parts[to].visited[side] + first, parts[p].visited[side] + first, words * sizeof sum);
    }
}

static bool run_stage(void *context, int p, uint32_t epoch) {
    const resident_search *search = context;
    const bfs_resident_arguments *work = search->work;
    const bfs_part *part = &work->parts[p];
    const bfs_cursor cursor = search->walkers[p].walk.cursor;
    const bfs_stage stage = search->walkers[p].walk.stage;
    if (stage == STAGE_RESET)
        bfs_reset_on_cpu(search->self, part);
    else if (stage == STAGE_SOURCES)
        bfs_admit_on_cpu(search->self, part, cursor, work->mail->incoming, work->source_count);
    else if (stage == STAGE_QUEUE)
        bfs_queue_on_cpu(search->self, part, cursor);
    else if (stage == STAGE_CLAIM)
        push_claims(search, p, epoch);
    else if (stage == STAGE_ADMIT)
        admit_claims(search, p);
    else if (stage == STAGE_SHARE)
        share_bitmap(search, p, epoch);
    if (stage == STAGE_ADOPT) {
        bfs_level_on_cpu(search->self, part, cursor, true, NULL);
        part->report->balance -=
            add_up_bitmap(part->visited[cursor.side], 0, divide_up(part->graph.vertices, WORD_BITS));
    }
    return stage != STAGE_END;
}

static void compose(void *context, int p, int to, uint64_t words[NOTE_WORDS]) {
    const resident_search *search = context;
    const bfs_note note =
        bfs_compose(&search->work->parts[p], &search->walkers[p].walk, search->work->rule, to);
    memcpy(words, &note, sizeof note);
}

static void hear(void *context, int p, const uint64_t *notes) {
    resident_search *search = context;
    const bfs_resident_arguments *work = search->work;
    walker *own = &search->walkers[p];
    uint64_t sums[NOTE_WORDS] = {0};
    for (int from = 0; from < work->launch.partitions; from++, notes += NOTE_WORDS) {
        own->claims[from] = notes[offsetof(bfs_note, claims) / sizeof *notes];
        for (int i = 0; i < NOTE_WORDS; i++)
            sums[i] += notes[i];
    }
    memcpy(&own->all, sums, sizeof sums);
    bfs_advance(&own->walk, &own->all, work, work->parts->graph.vertices,
                p == 0 ? work->mail->report.level_sizes : NULL);
}

static yoke_status run_stages(device *self, const void *arguments) {
    resident_search search = {self, arguments};
    for (int p = 0; p < search.work->launch.partitions; p++)
        search.walkers[p].walk = search.work->start;
    signals_run_on_cpu(&search.work->launch, &(resident_steps){run_stage, compose, hear, &search});
    bfs_mail_outcome(search.work->mail, &search.walkers[0].walk, &search.walkers[0].all);
    return YOKE_OK;
}

/* One thread has no use for more. */
static yoke_status take_one_block(device *self, void *arguments) {
    (void)self;
    ((bfs_resident_arguments *)arguments)->blocks = 1;
    return YOKE_OK;
}

/* The workspaces that the table leads to were listed when they were indexed. */
static void list_resident(const void *arguments, footprint *used) {
    const bfs_resident_arguments *work = arguments;
    footprint_add_signals(used, &work->launch);
    footprint_add(used, READS, work->parts, (uint64_t)work->launch.partitions * sizeof *work->parts);
    used->extents[used->count++] =
        (memory_extent){work->mail, sizeof *work->mail, READS | WRITES | IS_PINNED, work->launch.watch_owner};
}

static void annotate(const void *arguments, yoke_span *span) {
    span->level = ((const bfs_resident_arguments *)arguments)->start.cursor.depth;
}

DEFINE_OPERATION(bfs_resident, "search levels", list_resident, run_stages, annotate, take_one_block);
