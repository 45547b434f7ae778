/* Building compressed rows on the CPU. */
#include "base/sort.h"
#include "device/steps.h"

enum { BATCH_EDGES = 512 };

void cpu_generate(const device *self, const generate_step *work) {
    const uint64_t count = range_length(work->numbers);
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS)
    for (uint64_t i = 0; i < count; i++)
        work->edges[i] = generated_edge(&work->rule, work->numbers.begin + i);
}

void cpu_count(const device *self, const count_step *work) {
#pragma omp parallel for num_threads(self->threads) if (work->count > PARALLEL_ITEMS)
    for (uint64_t i = 0; i < work->count; i++) {
        const edge ends = work->edges[i];
        if (ends.from == ends.to)
            continue;
        __atomic_fetch_add(&work->out_degrees[ends.from], 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&work->in_degrees[ends.to], 1, __ATOMIC_RELAXED);
    }
}

void cpu_sum_words(const sum_words_step *work) {
    for (uint64_t word = 0; word < work->words; word++) {
        work->sums[word] = 0;
        for (uint64_t bit = 0; bit < WORD_BITS; bit++)
            work->sums[word] += work->degrees[word * WORD_BITS + bit];
    }
}

static int collect_arc(const collect_step *work, uint32_t row, uint32_t neighbour, uint64_t *key) {
    if (row == neighbour || row < work->piece.begin || row >= work->piece.end)
        return 0;
    *key = arc_key(row - work->piece.begin, neighbour, work->degrees[neighbour], work->vertex_bits);
    return 1;
}

void cpu_collect(const device *self, const collect_step *work) {
#pragma omp parallel for num_threads(self->threads) if (work->count > PARALLEL_ITEMS)
    for (uint64_t first = 0; first < work->count; first += BATCH_EDGES) {
        uint64_t keys[2 * BATCH_EDGES];
        int kept = 0;
        for (uint64_t i = first; i < min_u64(first + BATCH_EDGES, work->count); i++) {
            const edge ends = work->edges[i];
            kept += work->forwards ? collect_arc(work, ends.from, ends.to, keys + kept) : 0;
            kept += work->backwards ? collect_arc(work, ends.to, ends.from, keys + kept) : 0;
        }
        const uint64_t at = __atomic_fetch_add(work->key_count, (uint64_t)kept, __ATOMIC_RELAXED);
        memcpy(work->keys + at, keys, (size_t)kept * sizeof *keys);
    }
}

void cpu_pack(const device *self, const pack_step *work) {
    const int bits = work->vertex_bits + DEGREE_CLASS_BITS + bits_for(work->row_count);
    const uint64_t count = sort_unique(work->keys, work->spare_keys, work->count, bits, self->threads);
    const uint64_t base = work->rows.offsets[0];
    uint64_t i = 0;
    for (uint64_t row = 0; row < work->row_count; row++) {
        for (; i < count && key_row(work->keys[i], work->vertex_bits) == row; i++)
            work->rows.neighbours[base + i] = key_neighbour(work->keys[i], work->vertex_bits);
        work->rows.offsets[row + 1] = base + i;
    }
}
