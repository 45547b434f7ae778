/* Building compressed rows on the CPU. */
#include "base/sort.h"
#include "device/device.h"
#include "graph/rows.h"

#include <string.h>

enum { BATCH_EDGES = 512 };

static yoke_status generate_on_cpu(device *self, const void *arguments) {
    const generate_arguments *work = arguments;
    const uint64_t count = range_length(work->numbers);
#pragma omp parallel for num_threads(self->threads) if (count > PARALLEL_ITEMS)
    for (uint64_t i = 0; i < count; i++)
        work->edges[i] = generated_edge(&work->rule, work->numbers.begin + i);
    return YOKE_OK;
}

static yoke_status count_on_cpu(device *self, const void *arguments) {
    const count_arguments *work = arguments;
#pragma omp parallel for num_threads(self->threads) if (work->count > PARALLEL_ITEMS)
    for (uint64_t i = 0; i < work->count; i++) {
        const edge ends = work->edges[i];
        if (ends.from == ends.to)
            continue;
        __atomic_fetch_add(&work->out_degrees[ends.from], 1, __ATOMIC_RELAXED);
        __atomic_fetch_add(&work->in_degrees[ends.to], 1, __ATOMIC_RELAXED);
    }
    return YOKE_OK;
}

static yoke_status sum_words_on_cpu(device *self, const void *arguments) {
    (void)self;
    const sum_words_arguments *work = arguments;
    for (uint64_t word = 0; word < work->words; word++) {
        work->sums[word] = 0;
        for (uint64_t bit = 0; bit < WORD_BITS; bit++)
            work->sums[word] += work->degrees[word * WORD_BITS + bit];
    }
    return YOKE_OK;
}

static int collect_arc(const collect_arguments *work, uint32_t row, uint32_t neighbour, uint64_t *key) {
    if (row == neighbour || row < work->piece.begin || row >= work->piece.end)
        return 0;
    *key = arc_key(row - work->piece.begin, neighbour, work->degrees[neighbour], work->vertex_bits);
    return 1;
}

static yoke_status collect_on_cpu(device *self, const void *arguments) {
    const collect_arguments *work = arguments;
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
    return YOKE_OK;
}

static yoke_status pack_on_cpu(device *self, const void *arguments) {
    const pack_arguments *work = arguments;
    const int bits = work->vertex_bits + DEGREE_CLASS_BITS + bits_for(work->row_count);
    const uint64_t count = sort_unique(work->keys, work->spare_keys, work->count, bits, self->threads);
    const uint64_t base = work->offsets[0];
    uint64_t i = 0;
    for (uint64_t row = 0; row < work->row_count; row++) {
        for (; i < count && key_row(work->keys[i], work->vertex_bits) == row; i++)
            work->neighbours[base + i] = key_neighbour(work->keys[i], work->vertex_bits);
        work->offsets[row + 1] = base + i;
    }
    return YOKE_OK;
}

static void list_generated(const void *arguments, footprint *used) {
    const generate_arguments *work = arguments;
    footprint_add(used, WRITES, work->edges, range_length(work->numbers) * sizeof(edge));
}

static void list_counted(const void *arguments, footprint *used) {
    const count_arguments *work = arguments;
    footprint_add(used, READS, work->edges, work->count * sizeof(edge));
    footprint_add(used, READS | WRITES, work->out_degrees, work->vertices * sizeof(uint64_t));
    footprint_add(used, READS | WRITES, work->in_degrees, work->vertices * sizeof(uint64_t));
}

static void list_word_sums(const void *arguments, footprint *used) {
    const sum_words_arguments *work = arguments;
    footprint_add(used, READS, work->degrees, work->words * WORD_BITS * sizeof(uint64_t));
    footprint_add(used, WRITES, work->sums, work->words * sizeof(uint64_t));
}

static void list_collected(const void *arguments, footprint *used) {
    const collect_arguments *work = arguments;
    footprint_add(used, READS, work->edges, work->count * sizeof(edge));
    footprint_add(used, READS, work->degrees, work->vertices * sizeof(uint64_t));
    footprint_add(used, WRITES, work->keys, work->key_capacity * sizeof(uint64_t));
    footprint_add(used, READS | WRITES, work->key_count, sizeof(uint64_t));
}

static void list_packed(const void *arguments, footprint *used) {
    const pack_arguments *work = arguments;
    footprint_add(used, READS | WRITES, work->keys, work->count * sizeof(uint64_t));
    footprint_add(used, WRITES, work->spare_keys, work->count * sizeof(uint64_t));
    footprint_add(used, WRITES, work->key_count, sizeof(uint64_t));
    footprint_add(used, WRITES, work->scratch, work->scratch_bytes);
    footprint_add(used, READS | WRITES, work->offsets, (work->row_count + 1) * sizeof(uint64_t));
    footprint_add(used, WRITES, work->neighbours, work->neighbour_capacity * sizeof(uint32_t));
}

DEFINE_OPERATION(generate, "generate edges", list_generated, generate_on_cpu);
DEFINE_OPERATION(count, "count degrees", list_counted, count_on_cpu);
DEFINE_OPERATION(sum_words, "sum degrees", list_word_sums, sum_words_on_cpu);
DEFINE_OPERATION(collect, "collect arcs", list_collected, collect_on_cpu);
DEFINE_OPERATION(pack, "sort arcs", list_packed, pack_on_cpu);
