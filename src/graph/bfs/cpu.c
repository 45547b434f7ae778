/* Breadth-first search on the CPU; graph/bfs/state.h has the method. Hubs need no list of their own
 * here: dynamic scheduling evens out the few threads. */
#include "graph/bfs/cpu.h"

#include "graph/bfs/search.h"

#include <string.h>

enum { BATCH_ROWS = 256 };

/* One thread's share of a frontier, handed over in batches to spare the shared counters. */
typedef struct finder {
    const bfs_part *part;
    uint32_t depth;
    uint64_t vertices, arcs;
    const bfs_courier *courier;
    uint32_t balance, held;
    uint32_t rows[BATCH_ROWS];
} finder;

static bfs_tally *tally_at(const bfs_part *part, uint32_t depth) {
    return &part->report->tallies[depth % 3];
}

static uint64_t own_words(const bfs_part *part) {
    return divide_up(part->graph.rows, WORD_BITS);
}

static void flush(finder *found) {
    bfs_tally *tally = tally_at(found->part, found->depth);
    const uint64_t at = __atomic_fetch_add(&tally->queued, found->held, __ATOMIC_RELAXED);
    memcpy(found->part->queue[found->depth % 2] + at, found->rows, found->held * sizeof *found->rows);
    found->held = 0;
}

static void enqueue(finder *found, uint32_t row) {
    found->rows[found->held++] = row;
    if (found->held == BATCH_ROWS)
        flush(found);
}

static void discover(finder *found, uint32_t row, uint32_t parent) {
    found->part->labels[row] = (bfs_label){(int32_t)found->depth, parent};
    found->vertices++;
    found->arcs += row_length(found->part->graph.out, row);
    enqueue(found, row);
}

static void hand_over(finder *found) {
    bfs_tally *tally = tally_at(found->part, found->depth);
    flush(found);
    __atomic_fetch_add(&tally->vertices, found->vertices, __ATOMIC_RELAXED);
    __atomic_fetch_add(&tally->arcs, found->arcs, __ATOMIC_RELAXED);
    __atomic_fetch_add(&found->part->report->balance, found->balance, __ATOMIC_RELAXED);
}

static bool claim(uint32_t *visited, uint32_t vertex) {
    uint32_t *word = &visited[vertex / WORD_BITS];
    const uint32_t bit = 1U << vertex % WORD_BITS;
    return !(__atomic_load_n(word, __ATOMIC_RELAXED) & bit) &&
           !(__atomic_fetch_or(word, bit, __ATOMIC_RELAXED) & bit);
}

static void send(finder *found, bfs_claim sent) {
    const bfs_part *part = found->part;
    const int owner = bfs_owner(part, sent.vertex);
    const uint32_t at = __atomic_fetch_add(&part->report->sent[owner], 1, __ATOMIC_RELAXED);
    bfs_claim *list = found->courier ? found->courier->lists[owner] : part->lists + part->graph.cuts[owner];
    found->balance += bfs_claim_term(sent);
    if (list)
        list[at] = sent;
}

void bfs_queue_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor) {
#pragma omp parallel num_threads(self->threads) if (own_words(part) > PARALLEL_ITEMS)
    {
        finder found = {.part = part, .depth = cursor.depth};
#pragma omp for nowait
        for (uint64_t word = 0; word < own_words(part); word++) {
            const uint64_t global = part->graph.begin / WORD_BITS + word;
            for (uint32_t bits = part->visited[0][global] ^ part->visited[1][global]; bits; bits &= bits - 1)
                enqueue(&found, (uint32_t)(word * WORD_BITS) + (uint32_t)__builtin_ctz(bits));
        }
        flush(&found);
    }
}

static void expand(finder *found, uint32_t *visited, uint32_t row) {
    const bfs_part *part = found->part;
    for (uint64_t arc = part->graph.out.offsets[row]; arc < part->graph.out.offsets[row + 1]; arc++) {
        const uint32_t vertex = part->graph.out.neighbours[arc];
        if (!claim(visited, vertex))
            continue;
        if (vertex - part->graph.begin < part->graph.rows)
            discover(found, vertex - part->graph.begin, part->graph.begin + row);
        else
            send(found, (bfs_claim){vertex, part->graph.begin + row});
    }
}

static void top_down(const device *self, const bfs_part *part, bfs_cursor cursor,
                     const bfs_courier *courier) {
    const bfs_tally frontier = *tally_at(part, cursor.depth);
#pragma omp parallel num_threads(self->threads) if (frontier.arcs + frontier.queued > PARALLEL_ITEMS / 4)
    {
        finder found = {.part = part, .depth = cursor.depth + 1, .courier = courier};
#pragma omp for schedule(guided, 4) nowait
        for (uint64_t i = 0; i < frontier.queued; i++)
            expand(&found, part->visited[cursor.side], part->queue[cursor.depth % 2][i]);
        hand_over(&found);
    }
}

/* Returns a visited in-neighbour. If there is none, adds the row's arcs to `unvisited_arcs`. */
static uint32_t find_parent(const bfs_part *part, const uint32_t *visited, uint64_t row,
                            uint64_t *unvisited_arcs) {
    const uint32_t first = part->first[row];
    if (first == NO_VERTEX)
        return NO_VERTEX;
    if (bit_is_set(visited, first & ~ONLY_NEIGHBOUR))
        return first & ~ONLY_NEIGHBOUR;
    if (first & ONLY_NEIGHBOUR) {
        ++*unvisited_arcs;
        return NO_VERTEX;
    }
    for (uint64_t arc = part->graph.in.offsets[row] + 1; arc < part->graph.in.offsets[row + 1]; arc++)
        if (bit_is_set(visited, part->graph.in.neighbours[arc]))
            return part->graph.in.neighbours[arc];
    *unvisited_arcs += row_length(part->graph.in, row);
    return NO_VERTEX;
}

static void bottom_up(const device *self, const bfs_part *part, bfs_cursor cursor) {
    const uint32_t *visited = part->visited[cursor.side];
    uint64_t vertices = 0;
    uint64_t arcs = 0;
#pragma omp parallel for num_threads(self->threads) if (part->graph.rows > PARALLEL_ITEMS) schedule(dynamic, 64) reduction(+ : vertices, arcs)
    for (uint64_t word = 0; word < own_words(part); word++) {
        const uint64_t global = part->graph.begin / WORD_BITS + word;
        uint32_t after = visited[global];
        for (uint32_t open = ~after; open; open &= open - 1) {
            const uint64_t row = word * WORD_BITS + (uint64_t)__builtin_ctz(open);
            const uint32_t parent = find_parent(part, visited, row, &arcs);
            if (parent == NO_VERTEX)
                continue;
            part->labels[row] = (bfs_label){(int32_t)cursor.depth + 1, parent};
            after |= 1U << row % WORD_BITS;
            vertices++;
        }
        part->visited[!cursor.side][global] = after;
    }
    *tally_at(part, cursor.depth + 1) = (bfs_tally){.vertices = vertices, .arcs = arcs};
}

void bfs_level_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor, bool goes_up,
                      const bfs_courier *courier) {
    *tally_at(part, cursor.depth + 2) = (bfs_tally){0};
    if (goes_up)
        bottom_up(self, part, cursor);
    else
        top_down(self, part, cursor, courier);
}

static void run_level(const device *self, const bfs_part *part, bfs_cursor cursor, bool goes_up) {
    if (cursor.was_up && !goes_up)
        bfs_queue_on_cpu(self, part, cursor);
    bfs_level_on_cpu(self, part, cursor, goes_up, NULL);
}

static yoke_status run_levels(device *self, const void *arguments) {
    const bfs_arguments *work = arguments;
    const bfs_part *part = &work->part;
    bfs_cursor cursor = work->cursor;
    for (int level = 0; level < LEVELS_PER_LAUNCH; level++) {
        const bfs_tally frontier = *tally_at(part, cursor.depth);
        part->report->level_sizes[cursor.depth % LEVELS_PER_LAUNCH] = (uint32_t)frontier.vertices;
        const bool goes_up = bfs_decide(&cursor, frontier, work->rule, part->graph.vertices);
        cursor.finished |= bfs_holds_target(part, work->rule, cursor.depth);
        if (cursor.finished)
            break;
        run_level(self, part, cursor, goes_up);
        bfs_descend(&cursor, goes_up);
    }
    part->report->cursor = cursor;
    return YOKE_OK;
}

static yoke_status index_rows(device *self, const void *arguments) {
    const bfs_arguments *work = arguments;
    const bfs_part *part = &work->part;
#pragma omp parallel for num_threads(self->threads) if (part->graph.rows > PARALLEL_ITEMS)
    for (uint64_t row = 0; row < part->graph.rows; row++) {
        part->first[row] = first_neighbour(part->graph.in, row);
        if (row % WORD_BITS == 0)
            part->isolated[row / WORD_BITS] = bfs_isolated_word(part, row / WORD_BITS);
    }
    return YOKE_OK;
}

void bfs_reset_on_cpu(const device *self, const bfs_part *part) {
#pragma omp parallel for num_threads(self->threads) if (part->graph.rows > PARALLEL_ITEMS)
    for (uint64_t row = 0; row < part->graph.rows; row++)
        part->labels[row] = (bfs_label){-1, NO_VERTEX};
    for (uint64_t word = 0; word < divide_up(part->graph.vertices, WORD_BITS); word++)
        part->visited[0][word] = part->visited[1][word] = bfs_initial_word(part, word);
    memset(part->report, 0, sizeof *part->report);
}

static yoke_status reset(device *self, const void *arguments) {
    bfs_reset_on_cpu(self, &((const bfs_arguments *)arguments)->part);
    return YOKE_OK;
}

/* Sources are distinct, and an isolated one is marked visited already. */
void bfs_admit_on_cpu(const device *self, const bfs_part *part, bfs_cursor cursor, const bfs_claim *claims,
                      uint64_t count) {
#pragma omp parallel num_threads(self->threads) if (count > PARALLEL_ITEMS)
    {
        finder found = {.part = part, .depth = cursor.depth};
#pragma omp for nowait
        for (uint64_t i = 0; i < count; i++) {
            const uint32_t row = claims[i].vertex - part->graph.begin;
            if (row < part->graph.rows &&
                (claim(part->visited[cursor.side], claims[i].vertex) || cursor.depth == 0))
                discover(&found, row, claims[i].parent);
        }
        hand_over(&found);
    }
}

static yoke_status admit(device *self, const void *arguments) {
    const bfs_arguments *work = arguments;
    bfs_admit_on_cpu(self, &work->part, work->cursor, work->claims ? work->claims : work->mail->incoming,
                     work->claim_count);
    return YOKE_OK;
}

static void mail_report(const bfs_part *part, bfs_mail *mail) {
    bfs_report *report = part->report;
    memcpy(&mail->report, report, bfs_report_bytes(part->graph.partitions));
    if (bfs_claims_sent(report, part->graph.partitions) <= MAIL_CLAIMS) {
        bfs_claim *next = mail->outgoing;
        for (int p = 0; p < part->graph.partitions; next += report->sent[p++])
            memcpy(next, part->lists + part->graph.cuts[p], report->sent[p] * sizeof *next);
    }
    memset(report->sent, 0, (size_t)part->graph.partitions * sizeof *report->sent);
}

static yoke_status run_one_level(device *self, const void *arguments) {
    const bfs_arguments *work = arguments;
    TRY(admit(self, work));
    run_level(self, &work->part, work->cursor, work->goes_up);
    mail_report(&work->part, work->mail);
    return YOKE_OK;
}

static yoke_status sum_labels(device *self, const void *arguments) {
    (void)self;
    const bfs_arguments *work = arguments;
    for (uint64_t row = 0; row < work->part.graph.rows; row++)
        bfs_sums_add(work->sums, &work->part, row, work->rule.max_depth);
    return YOKE_OK;
}

static void list_summed(const void *arguments, footprint *used) {
    const bfs_arguments *work = arguments;
    footprint_add_rows(used, &work->part.graph);
    footprint_add(used, READS | IS_RESULT, work->part.labels, work->part.graph.rows * sizeof(bfs_label));
    used->result_offset = ANY_OFFSET;
    footprint_add(used, READS | WRITES, work->sums, sizeof *work->sums);
}

static void annotate_level(const void *arguments, yoke_span *span) {
    const bfs_arguments *work = arguments;
    span->name = work->part.graph.partitions == 1 ? "search levels"
                 : work->goes_up                  ? "search level bottom-up"
                                                  : "search level top-down";
    span->level = work->cursor.depth;
}

DEFINE_OPERATION(bfs_index, "index the graph", bfs_list_extents, index_rows);
DEFINE_OPERATION(bfs_reset, "reset the search", bfs_list_extents, reset);
DEFINE_OPERATION(bfs_admit, "admit vertices", bfs_list_extents, admit);
DEFINE_OPERATION(bfs_level, "search a level", bfs_list_extents, run_one_level, annotate_level);
DEFINE_OPERATION(bfs_levels, "search", bfs_list_extents, run_levels, annotate_level);
DEFINE_OPERATION(bfs_sum, "sum depths", list_summed, sum_labels);
