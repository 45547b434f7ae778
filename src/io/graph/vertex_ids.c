#include "io/graph/vertex_ids.h"

#include "base/hash.h"
#include "base/host.h"
#include "base/sort.h"
#include "io/graph/shared_keys.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

enum { SERIAL_ITEMS = 1 << 15, LEAST_BLOCK = 1 << 18 };

/* One of three ways from an id to its position. */
typedef struct numbering {
    enum { BY_BITMAP, BY_HASHING, BY_POSITIONS } way;
    const uint32_t *positions; /* by id */
    uint64_t *bitmap;          /* of the ids that appear; `ranks` counts those before each word */
    uint64_t *slots;           /* a hash set of id + 1; `ranks` has each slot's position */
    uint64_t slot_mask;
    uint64_t seed; /* differs from run to run, so no file is always slow */
    uint32_t *ranks;
} numbering;

yoke_status check_vertex_count(const char *name, uint64_t count, yoke_error *error) {
    if (count > MAX_VERTICES)
        return FAIL(error, YOKE_BAD_INPUT, "%s: it has more than %u vertices, which is the limit", name,
                    MAX_VERTICES);
    return YOKE_OK;
}

/* The slot that holds the id, or an empty one. */
static uint64_t find_slot(const numbering *table, uint64_t id) {
    uint64_t slot = mix64(id ^ table->seed) & table->slot_mask;
    while (table->slots[slot] != id + 1 && table->slots[slot] != 0)
        slot = (slot + 1) & table->slot_mask;
    return slot;
}

static uint32_t position_of(const numbering *table, uint64_t id) {
    if (table->way == BY_POSITIONS)
        return table->positions[id];
    if (table->way == BY_HASHING)
        return table->ranks[find_slot(table, id)];
    const uint64_t lower = table->bitmap[id / 64] & (((uint64_t)1 << id % 64) - 1);
    return table->ranks[id / 64] + (uint32_t)__builtin_popcountll(lower);
}

/* An edge is half the size of a pair, so edges n to 2n replace pairs that have been read: rounds that
 * double can work in place and in parallel. */
static void narrow(graph_file *file, const numbering *table) {
    char *bytes = file->items.bytes;
    const uint64_t count = file->items.size / sizeof(id_pair);
    for (range round = {0, min_u64(1, count)}; round.begin < count;
         round = (range){round.end, min_u64(2 * round.end, count)}) {
#pragma omp parallel for if (range_length(round) > SERIAL_ITEMS)
        for (uint64_t i = round.begin; i < round.end; i++) {
            id_pair pair;
            memcpy(&pair, bytes + i * sizeof pair, sizeof pair);
            const edge ends = {position_of(table, pair.ends[0]), position_of(table, pair.ends[1])};
            memcpy(bytes + i * sizeof ends, &ends, sizeof ends);
        }
    }
    file->list->count = count;
    file->list->edges = buffer_release(&file->items, count * sizeof(edge));
}

void edges_from_positions(graph_file *file, const uint32_t *positions) {
    narrow(file, &(numbering){.way = BY_POSITIONS, .positions = positions});
}

static yoke_status allocate_zeros(uint64_t **words, uint64_t count, yoke_error *error) {
    TRY(host_allocate(words, count, sizeof **words, "numbering the vertices", error));
    memset(*words, 0, count * sizeof **words);
    return YOKE_OK;
}

static yoke_status set_vertices(graph_file *file, uint64_t count, numbering *table, uint64_t ranks) {
    TRY(check_vertex_count(file->input.name, count, file->error));
    file->list->vertices = (uint32_t)count;
    return host_allocate(&table->ranks, ranks, sizeof *table->ranks, "numbering the vertices", file->error);
}

static yoke_status number_by_bitmap(graph_file *file, const uint64_t *ends, uint64_t total, uint64_t words,
                                    numbering *table) {
    TRY(allocate_zeros(&table->bitmap, words, file->error));
    uint64_t *bitmap = table->bitmap;
#pragma omp parallel for if (total > SERIAL_ITEMS)
    for (uint64_t i = 0; i < total; i++) {
        const uint64_t bit = (uint64_t)1 << ends[i] % 64;
        if (!(__atomic_load_n(&bitmap[ends[i] / 64], __ATOMIC_RELAXED) & bit))
            __atomic_fetch_or(&bitmap[ends[i] / 64], bit, __ATOMIC_RELAXED);
    }
    TRY(ranks_combine(file->input.ranks, COMBINE_OR, bitmap, words, file->error));
    uint64_t count = 0;
    for (uint64_t word = 0; word < words; word++)
        count += (uint64_t)__builtin_popcountll(bitmap[word]);
    TRY(set_vertices(file, count, table, words));
    TRY(host_allocate(&file->list->ids, count, sizeof(uint64_t), "the vertex ids", file->error));
    uint32_t next = 0;
    for (uint64_t word = 0; word < words; word++) {
        table->ranks[word] = next;
        for (uint64_t bits = bitmap[word]; bits; bits &= bits - 1)
            file->list->ids[next++] = 64 * word + (uint64_t)__builtin_ctzll(bits);
    }
    return YOKE_OK;
}

/* Returns whether the id is new. Several threads may insert at once. */
static bool insert(const numbering *table, uint64_t id) {
    for (uint64_t slot = mix64(id ^ table->seed);; slot++) {
        uint64_t *entry = &table->slots[slot & table->slot_mask];
        uint64_t held = __atomic_load_n(entry, __ATOMIC_RELAXED);
        if (held == 0 &&
            __atomic_compare_exchange_n(entry, &held, id + 1, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
        if (held == id + 1)
            return false;
    }
}

static yoke_status resize(numbering *table, uint64_t slots, yoke_error *error) {
    numbering larger = {.way = BY_HASHING, .slot_mask = slots - 1, .seed = table->seed};
    TRY(allocate_zeros(&larger.slots, slots, error));
    const uint64_t older = table->slots ? table->slot_mask + 1 : 0;
#pragma omp parallel for if (older > SERIAL_ITEMS)
    for (uint64_t slot = 0; slot < older; slot++)
        if (table->slots[slot])
            insert(&larger, table->slots[slot] - 1);
    free(table->slots);
    *table = larger;
    return YOKE_OK;
}

/* The set grows between blocks, each too short to fill more than a quarter of it. */
static yoke_status collect_ids(const uint64_t *ends, uint64_t total, numbering *table, uint64_t *count,
                               yoke_error *error) {
    TRY(resize(table, (uint64_t)4 << bits_for(min_u64(total, LEAST_BLOCK)), error));
    for (range block = {0, 0}; block.end < total;) {
        if (*count > table->slot_mask / 2)
            TRY(resize(table, 2 * (table->slot_mask + 1), error));
        block = (range){block.end, min_u64(total, block.end + (table->slot_mask + 1) / 4)};
        uint64_t added = 0;
#pragma omp parallel for reduction(+ : added) if (range_length(block) > SERIAL_ITEMS)
        for (uint64_t i = block.begin; i < block.end; i++)
            added += insert(table, ends[i]);
        *count += added;
    }
    return YOKE_OK;
}

static yoke_status sort_ids(byte_buffer *ids, uint64_t largest, yoke_error *error) {
    uint64_t *spare = NULL;
    TRY(host_allocate(&spare, ids->size, 1, "sorting the vertex ids", error));
    ids->size = sizeof *spare * sort_unique((uint64_t *)ids->bytes, spare, ids->size / sizeof *spare,
                                            bits_for(largest + 1), omp_get_max_threads());
    free(spare);
    return YOKE_OK;
}

/* The ids that any rank has in its set, in order. This rank has `count`. */
static yoke_status list_ids(const graph_file *file, const numbering *table, uint64_t count, uint64_t largest,
                            byte_buffer *ids) {
    ids->size = ids->capacity = count * sizeof(uint64_t);
    TRY(host_allocate(&ids->bytes, ids->size, 1, "the vertex ids", file->error));
    for (uint64_t slot = 0, *next = (uint64_t *)ids->bytes; slot <= table->slot_mask; slot++)
        if (table->slots[slot])
            *next++ = table->slots[slot] - 1;
    if (file->input.ranks) {
        const byte_buffer own = *ids;
        const yoke_status status = keys_meet(file->input.ranks, ID_KEYS, &own, ids, file->error);
        free(own.bytes);
        TRY(status);
        TRY(sort_ids(ids, largest, file->error));
        TRY(keys_gather(file->input.ranks, ids, file->error));
    }
    return sort_ids(ids, largest, file->error);
}

static yoke_status number_by_hashing(graph_file *file, const uint64_t *ends, uint64_t total, uint64_t largest,
                                     numbering *table) {
    table->seed = mix64((uint64_t)(host_seconds() * 1e9));
    uint64_t count = 0;
    TRY(collect_ids(ends, total, table, &count, file->error));
    byte_buffer listed = {0};
    const yoke_status status = list_ids(file, table, count, largest, &listed);
    count = listed.size / sizeof(uint64_t);
    const uint64_t *ids = file->list->ids = buffer_release(&listed, status ? 0 : listed.size);
    TRY(status);
    TRY(set_vertices(file, count, table, table->slot_mask + 1));
#pragma omp parallel for if (count > SERIAL_ITEMS)
    for (uint64_t position = 0; position < count; position++) {
        const uint64_t slot = find_slot(table, ids[position]);
        if (table->slots[slot])
            table->ranks[slot] = (uint32_t)position;
    }
    return YOKE_OK;
}

yoke_status edges_from_ids(graph_file *file) {
    const uint64_t *ends = (const uint64_t *)file->items.bytes;
    const uint64_t total = file->items.size / sizeof *ends;
    uint64_t largest = 0;
#pragma omp parallel for reduction(max : largest) if (total > SERIAL_ITEMS)
    for (uint64_t i = 0; i < total; i++)
        largest = max_u64(largest, ends[i]);
    /* The bitmap is used while it costs three bytes at most for each edge of the rank that has the most. */
    uint64_t most = total;
    TRY(ranks_combine(file->input.ranks, COMBINE_MAX, &largest, 1, file->error));
    TRY(ranks_combine(file->input.ranks, COMBINE_MAX, &most, 1, file->error));
    const uint64_t words = largest / 64 + 1;
    numbering table = {.way = words <= most / 8 ? BY_BITMAP : BY_HASHING};
    const yoke_status status = table.way == BY_BITMAP ? number_by_bitmap(file, ends, total, words, &table)
                                                      : number_by_hashing(file, ends, total, largest, &table);
    if (status == YOKE_OK)
        narrow(file, &table);
    free(table.bitmap);
    free(table.slots);
    free(table.ranks);
    return status;
}
