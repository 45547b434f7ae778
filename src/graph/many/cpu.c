/* Many searches at once on the CPU; graph/many/state.h has the methods. Rows need no pieces here: dynamic
 * scheduling evens out the few threads. */
#include "device/device.h"
#include "graph/many/state.h"

#include <omp.h>
#include <string.h>

enum { MOST_WORDS = MOST_SEARCHES / 64, COUNT_PLANES = 8, ARCS_AHEAD = 12 };

/* So that `words` is a constant in each caller, and the loops over it become vector instructions. */
#define SPECIALISED static inline __attribute__((always_inline))

static void mark_fresh(const sweep_arguments *work, uint32_t vertex) {
    uint32_t *word = &work->is_fresh[vertex / WORD_BITS];
    if (!(__atomic_load_n(word, __ATOMIC_RELAXED) >> vertex % WORD_BITS & 1))
        __atomic_fetch_or(word, 1U << vertex % WORD_BITS, __ATOMIC_RELAXED);
}

static void mark_sources(const sweep_arguments *work) {
    for (uint32_t search = 0; search < work->batch.count; search++) {
        const uint32_t vertex = work->batch.sources[search];
        work->fresh[(uint64_t)vertex * work->words + search / 64] |= (uint64_t)1 << search % 64;
        mark_fresh(work, vertex);
        work->report->searches[search] = (uint16_t)search;
    }
}

static void push_row(const sweep_arguments *work, uint64_t row) {
    const adjacency rows = work->out.rows;
    for (uint64_t arc = rows.offsets[row]; arc < rows.offsets[row + 1]; arc++) {
        const uint64_t at = (uint64_t)rows.neighbours[arc] * work->words;
        for (uint64_t w = 0; w < work->words; w++) {
            const uint64_t added = work->seen[row * work->words + w] & ~work->seen[at + w];
            if (added) {
                __atomic_fetch_or(&work->fresh[at + w], added, __ATOMIC_RELAXED);
                mark_fresh(work, rows.neighbours[arc]);
            }
        }
    }
}

SPECIALISED uint64_t any_of(const uint64_t *bits, uint64_t words) {
    uint64_t any = 0;
#pragma GCC unroll 16
    for (uint64_t w = 0; w < words; w++)
        any |= bits[w];
    return any;
}

SPECIALISED void pull_row(const sweep_arguments *work, uint64_t row, uint64_t words) {
    const adjacency rows = work->in.rows;
    const uint64_t *own = work->seen + row * words;
    uint64_t missing[MOST_WORDS];
#pragma GCC unroll 16
    for (uint64_t w = 0; w < words; w++)
        missing[w] = work->live[w] & ~own[w];
    const uint64_t end = rows.offsets[row + 1];
    for (uint64_t arc = rows.offsets[row]; arc < end && any_of(missing, words);) {
        for (const uint64_t stop = min_u64(arc + STRIDE_ARCS, end); arc < stop; arc++) {
            const uint64_t *later =
                work->seen + rows.neighbours[min_u64(arc + ARCS_AHEAD, rows.arcs - 1)] * words;
            __builtin_prefetch(later);
            __builtin_prefetch(later + words - 1);
            if (!work->is_all_news && !bit_is_set(work->has_news, rows.neighbours[arc]))
                continue;
            const uint64_t *offered = work->seen + rows.neighbours[arc] * words;
#pragma GCC unroll 16
            for (uint64_t w = 0; w < words; w++)
                missing[w] &= ~offered[w];
        }
    }
    uint64_t found[MOST_WORDS];
#pragma GCC unroll 16
    for (uint64_t w = 0; w < words; w++)
        found[w] = work->live[w] & ~own[w] & ~missing[w];
    if (any_of(found, words)) {
        memcpy(work->fresh + row * words, found, words * sizeof *found);
        mark_fresh(work, (uint32_t)row);
    }
}

/* One thread's count of the vertices that each search has reached. Plane k holds bit k of all the counts, so
 * that one vertex costs a few logical operations. */
typedef struct search_counts {
    uint64_t planes[COUNT_PLANES][MOST_WORDS];
    uint32_t held; /* vertices in the planes */
    sweep_report totals;
} search_counts;

static void empty_planes(search_counts *counts) {
    for (int k = 0; k < COUNT_PLANES; k++)
        for (int w = 0; w < MOST_WORDS; w++)
            for (uint64_t *bits = &counts->planes[k][w]; *bits; *bits &= *bits - 1)
                counts->totals.vertices[64 * w + __builtin_ctzll(*bits)] += 1U << k;
    counts->held = 0;
}

static void write_depths(const sweep_arguments *work, uint64_t row, const uint64_t *found) {
    for (uint64_t w = 0; w < work->words; w++)
        for (uint64_t bits = found[w]; bits; bits &= bits - 1) {
            const uint64_t search = 64 * w + (uint64_t)__builtin_ctzll(bits);
            work->batch.depths[search * work->batch.graph.vertices + row] = (int32_t)work->depth;
        }
}

SPECIALISED void settle_row(const sweep_arguments *work, uint64_t row, uint64_t words,
                            search_counts *counts) {
    uint64_t *seen = work->seen + row * words;
    const uint64_t *fresh = work->fresh + row * words;
    uint64_t found[MOST_WORDS];
    uint64_t missing = 0;
#pragma omp simd reduction(| : missing)
    for (uint64_t w = 0; w < words; w++) {
        uint64_t carry = found[w] = fresh[w] & ~seen[w];
        seen[w] |= carry;
        missing |= work->live[w] & ~seen[w];
#pragma GCC unroll 8
        for (int k = 0; k < COUNT_PLANES; k++) {
            const uint64_t both = counts->planes[k][w] & carry;
            counts->planes[k][w] ^= carry;
            carry = both;
        }
    }
    work->is_full[row / WORD_BITS] |= (uint32_t)!missing << row % WORD_BITS;
    if (work->batch.depths)
        write_depths(work, row, found);
    counts->totals.arcs += row_length(work->out.rows, row);
    if (++counts->held == (1 << COUNT_PLANES) - 1)
        empty_planes(counts);
}

/* For each thread of a region. */
SPECIALISED void share_level(const sweep_arguments *work, uint64_t words) {
    const uint64_t vertices = work->batch.graph.vertices;
#pragma omp for schedule(dynamic, 256)
    for (uint64_t row = 0; row < (work->depth > 0 ? vertices : 0); row++) {
        if (!work->pushes && !bit_is_set(work->is_full, (uint32_t)row) && row_length(work->in.rows, row) > 0)
            pull_row(work, row, words);
        else if (work->pushes && bit_is_set(work->has_news, (uint32_t)row))
            push_row(work, row);
    }
    search_counts counts = {0};
#pragma omp for schedule(dynamic, 64) nowait
    for (uint64_t word = 0; word < divide_up(vertices, WORD_BITS); word++) {
        work->has_news[word] = work->is_fresh[word];
        for (uint32_t *bits = &work->is_fresh[word]; *bits; *bits &= *bits - 1)
            settle_row(work, word * WORD_BITS + (uint64_t)__builtin_ctz(*bits), words, &counts);
    }
    empty_planes(&counts);
    __atomic_fetch_add(&work->report->arcs, counts.totals.arcs, __ATOMIC_RELAXED);
    for (uint32_t search = 0; search < work->batch.count; search++)
        __atomic_fetch_add(&work->report->vertices[search], counts.totals.vertices[search], __ATOMIC_RELAXED);
}

static yoke_status sweep_level(device *self, const void *arguments) {
    const sweep_arguments *work = arguments;
    if (work->depth == 0)
        mark_sources(work);
#pragma omp parallel num_threads(self->threads) if (work->out.rows.arcs > PARALLEL_ITEMS)
    {
        if (work->words == 16)
            share_level(work, 16);
        else if (work->words == 8)
            share_level(work, 8);
        else if (work->words == 4)
            share_level(work, 4);
        else
            share_level(work, 2);
    }
    return YOKE_OK;
}

static void search_by_queue(const graph_part *graph, uint32_t source, uint32_t *queue, uint32_t *visited,
                            int32_t *depths, search_sums *sums) {
    memset(visited, 0, divide_up(graph->vertices, WORD_BITS) * sizeof *visited);
    visited[source / WORD_BITS] = 1U << source % WORD_BITS;
    queue[0] = source;
    for (uint32_t depth = 0, next = 0, end = 1; next < end; depth++) {
        search_sums_add(sums, depth, end - next);
        for (const uint32_t level_end = end; next < level_end; next++) {
            const uint32_t row = queue[next];
            if (depths)
                depths[row] = (int32_t)depth;
            for (uint64_t arc = graph->out.offsets[row]; arc < graph->out.offsets[row + 1]; arc++) {
                const uint32_t vertex = graph->out.neighbours[arc];
                if (bit_is_set(visited, vertex))
                    continue;
                visited[vertex / WORD_BITS] |= 1U << vertex % WORD_BITS;
                queue[end++] = vertex;
            }
        }
    }
}

static yoke_status search_abreast(device *self, const void *arguments) {
    (void)self;
    const abreast_arguments *work = arguments;
    const search_batch *batch = &work->batch;
    const uint64_t vertices = batch->graph.vertices;
#pragma omp parallel for num_threads((int)work->slots)                                                       \
    schedule(dynamic) if (batch->count * vertices > PARALLEL_ITEMS)
    for (uint64_t search = 0; search < batch->count; search++) {
        const uint64_t slot = (uint64_t)omp_get_thread_num();
        search_by_queue(&batch->graph, batch->sources[search], work->queues + slot * vertices,
                        work->visited + slot * divide_up(vertices, WORD_BITS),
                        batch->depths ? batch->depths + search * vertices : NULL, &work->sums[search]);
    }
    return YOKE_OK;
}

static yoke_status fit_abreast(device *self, void *arguments) {
    abreast_arguments *work = arguments;
    work->slots = (uint32_t)min_u64(work->slots, (uint64_t)self->threads);
    return YOKE_OK;
}

static yoke_status leave_rows_whole(device *self, const void *arguments) {
    (void)self, (void)arguments;
    return YOKE_OK;
}

static void add_pieces(footprint *used, int use, const piece_list *list) {
    footprint_add(used, use, list->pieces, piece_capacity(list) * sizeof *list->pieces);
    footprint_add(used, use, list->counts, PIECE_COUNTS * sizeof *list->counts);
}

static void list_cut(const void *arguments, footprint *used) {
    const piece_list *list = arguments;
    footprint_add(used, READS, list->rows.offsets, ((uint64_t)list->row_count + 1) * sizeof(uint64_t));
    add_pieces(used, WRITES, list);
}

static void add_batch(footprint *used, const search_batch *batch) {
    footprint_add_rows(used, &batch->graph);
    footprint_add(used, READS, batch->sources, batch->count * sizeof *batch->sources);
    footprint_add(used, WRITES, batch->depths,
                  (uint64_t)batch->count * batch->graph.vertices * sizeof(int32_t));
}

static void list_swept(const void *arguments, footprint *used) {
    const sweep_arguments *work = arguments;
    const uint64_t vertices = work->batch.graph.vertices;
    add_batch(used, &work->batch);
    add_pieces(used, READS, &work->out);
    add_pieces(used, READS, &work->in);
    footprint_add(used, READS | WRITES, work->seen, vertices * work->words * sizeof(uint64_t));
    footprint_add(used, READS | WRITES, work->fresh, vertices * work->words * sizeof(uint64_t));
    footprint_add(used, READS | WRITES, work->has_news, divide_up(vertices, WORD_BITS) * sizeof(uint32_t));
    footprint_add(used, READS | WRITES, work->is_fresh, divide_up(vertices, WORD_BITS) * sizeof(uint32_t));
    footprint_add(used, READS | WRITES, work->is_full, divide_up(vertices, WORD_BITS) * sizeof(uint32_t));
    /* A fault in every level would keep a search alive for ever. */
    footprint_add(used, READS | WRITES | (work->depth == 0 ? IS_RESULT : 0), work->report,
                  sizeof *work->report);
    used->result_offset = ANY_OFFSET;
}

static void list_abreast(const void *arguments, footprint *used) {
    const abreast_arguments *work = arguments;
    const uint64_t vertices = work->batch.graph.vertices;
    add_batch(used, &work->batch);
    footprint_add(used, WRITES, work->queues, work->slots * vertices * sizeof(uint32_t));
    footprint_add(used, WRITES, work->visited,
                  work->slots * divide_up(vertices, WORD_BITS) * sizeof(uint32_t));
    footprint_add(used, READS | WRITES | IS_RESULT, work->sums, work->batch.count * sizeof *work->sums);
    used->result_offset = ANY_OFFSET;
}

static void annotate_sweep(const void *arguments, yoke_span *span) {
    const sweep_arguments *work = arguments;
    span->level = work->depth;
}

DEFINE_OPERATION(list_pieces, "cut rows into pieces", list_cut, leave_rows_whole);
DEFINE_OPERATION(sweep, "sweep a level", list_swept, sweep_level, annotate_sweep);
DEFINE_OPERATION(abreast, "search side by side", list_abreast, search_abreast, NULL, fit_abreast);
