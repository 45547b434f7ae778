#include "io/graph/numbering.h"

#include "base/hash.h"
#include "base/host.h"
#include "base/sort.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

typedef enum key_kind { ID_KEYS /* uint64_t */, NAME_KEYS /* each with its NUL */ } key_kind;

/* Adds each key's length to the end of its rank's share, having copied it there if `sorted` is not NULL. */
static void sort_by_rank(const yoke_ranks *ranks, key_kind kind, const byte_buffer *keys, range shares[],
                         char *sorted) {
    for (size_t offset = 0; offset < keys->size;) {
        const char *key = keys->bytes + offset;
        const size_t length = kind == ID_KEYS ? sizeof(uint64_t) : strlen(key) + 1;
        range *share = &shares[key_hash(key, length) % (uint64_t)ranks_size(ranks)];
        if (sorted)
            memcpy(sorted + share->end, key, length);
        share->end += length;
        offset += length;
    }
}

/* Makes shares that begin at 0 follow one another, and returns their length. */
static uint64_t line_up(const yoke_ranks *ranks, range shares[]) {
    for (int r = 1; r < ranks_size(ranks); r++)
        shares[r] = (range){shares[r - 1].end, shares[r - 1].end + shares[r].end};
    return shares[ranks_size(ranks) - 1].end;
}

/* Sends each key to the rank that its hash picks, which drops the repeats before all gather what is left. So
 * no rank holds everyone's repeats. `met` is to be freed. */
static yoke_status keys_meet(yoke_ranks *ranks, key_kind kind, const byte_buffer *keys, byte_buffer *met,
                             yoke_error *error) {
    *met = (byte_buffer){0};
    range shares[MAX_PARTITIONS] = {0};
    sort_by_rank(ranks, kind, keys, shares, NULL);
    char *sorted = NULL;
    TRY(host_allocate(&sorted, line_up(ranks, shares), 1, "numbering the vertices", error));
    for (int r = 0; r < ranks_size(ranks); r++)
        shares[r].end = shares[r].begin;
    sort_by_rank(ranks, kind, keys, shares, sorted);
    uint64_t bytes = 0;
    const yoke_status status = ranks_deal(ranks, sorted, shares, &met->bytes, &bytes, error);
    met->size = met->capacity = bytes;
    free(sorted);
    return status;
}

/* Replaces `keys` by those of all the ranks, in the ranks' order. */
static yoke_status keys_gather(yoke_ranks *ranks, byte_buffer *keys, yoke_error *error) {
    range shares[MAX_PARTITIONS] = {0};
    range *own = &shares[ranks_index(ranks)];
    own->end = keys->size;
    TRY(ranks_gather_items(ranks, shares, sizeof *shares, error));
    const uint64_t total = line_up(ranks, shares);
    TRY(buffer_reserve(keys, total - keys->size, error));
    memmove(keys->bytes + own->begin, keys->bytes, keys->size);
    keys->size = total;
    return ranks_gather(ranks, keys->bytes, shares, error);
}

enum { SERIAL_ITEMS = 1 << 15, LEAST_BLOCK = 1 << 18, FIRST_SLOTS = 64 };

/* One of three ways from an id to its position. */
typedef struct numbering {
    enum { BY_BITMAP, BY_HASHING, BY_POSITIONS } way;
    const uint32_t *positions; /* by id */
    uint64_t *bitmap;          /* of the ids that appear; `before` counts those below each word */
    uint64_t *slots;           /* a hash set of id + 1; `before` has each slot's position */
    uint64_t slot_mask;
    uint64_t seed; /* differs from run to run, so no file is always slow */
    uint32_t *before;
} numbering;

static yoke_status limit_vertices(const char *name, uint64_t count, yoke_error *error) {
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
        return table->before[find_slot(table, id)];
    const uint64_t lower = table->bitmap[id / 64] & (((uint64_t)1 << id % 64) - 1);
    return table->before[id / 64] + (uint32_t)__builtin_popcountll(lower);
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

static yoke_status allocate_zeros(uint64_t **words, uint64_t count, yoke_error *error) {
    TRY(host_allocate(words, count, sizeof **words, "numbering the vertices", error));
    memset(*words, 0, count * sizeof **words);
    return YOKE_OK;
}

static yoke_status set_vertices(graph_file *file, uint64_t count, numbering *table, uint64_t entries) {
    TRY(limit_vertices(file->input.name, count, file->error));
    file->list->vertices = (uint32_t)count;
    return host_allocate(&table->before, entries, sizeof *table->before, "numbering the vertices",
                         file->error);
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
        table->before[word] = next;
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
            table->before[slot] = (uint32_t)position;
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
    free(table.before);
    return status;
}

static uint32_t hash_of(const char *name, size_t length) {
    return (uint32_t)(key_hash(name, length) >> 32);
}

static const char *name_at(const name_table *table, uint64_t number) {
    return table->text.bytes + ((const uint64_t *)table->offsets.bytes)[number];
}

/* The slot that holds the name, or the empty one where it belongs. */
static uint64_t *find_name_slot(const name_table *table, const char *name, uint32_t hash) {
    for (uint64_t i = hash;; i++) {
        uint64_t *slot = &table->slots[i & table->slot_mask];
        if (*slot == 0 || (*slot >> 32 == hash && strcmp(name_at(table, (uint32_t)*slot - 1), name) == 0))
            return slot;
    }
}

uint32_t names_find(const name_table *table, const char *name, size_t length) {
    return table->slots ? (uint32_t)*find_name_slot(table, name, hash_of(name, length)) - 1 : NO_VERTEX;
}

static yoke_status grow_names(name_table *table, yoke_error *error) {
    const uint64_t older = table->slots ? table->slot_mask + 1 : 0;
    const uint64_t count = max_u64(2 * older, FIRST_SLOTS);
    TRY(buffer_reserve(&table->offsets, sizeof(uint64_t), error));
    uint64_t *slots = NULL;
    TRY(host_allocate(&slots, count, sizeof *slots, "the vertex names", error));
    memset(slots, 0, count * sizeof *slots);
    for (uint64_t from = 0; from < older; from++) {
        uint64_t to = table->slots[from] >> 32;
        while (table->slots[from] && slots[to & (count - 1)])
            to++;
        slots[to & (count - 1)] |= table->slots[from];
    }
    free(table->slots);
    table->slots = slots;
    table->slot_mask = count - 1;
    return YOKE_OK;
}

yoke_status names_add(name_table *table, const char *name, const line_reader *at, uint64_t *number) {
    if (!table->slots || table->count > table->slot_mask / 2)
        TRY(grow_names(table, at->error));
    const size_t length = strlen(name);
    const uint32_t hash = hash_of(name, length);
    uint64_t *slot = find_name_slot(table, name, hash);
    if (*slot == 0) {
        const uint64_t offset = table->text.size;
        TRY(limit_vertices(at->name, table->count + 1, at->error));
        TRY(buffer_append(&table->offsets, &offset, sizeof offset, at->error));
        TRY(buffer_append(&table->text, name, length + 1, at->error));
        *slot = (uint64_t)hash << 32 | ++table->count;
    }
    *number = (uint32_t)*slot - 1;
    return YOKE_OK;
}

static int compare_names(const void *a, const void *b, void *table) {
    return strcmp(name_at(table, *(const uint32_t *)a), name_at(table, *(const uint32_t *)b));
}

/* Gives `all`, which gets no slots, the names of every rank's table. */
static yoke_status unite(graph_file *file, const name_table *own, name_table *all) {
    byte_buffer met;
    name_table distinct = {0};
    yoke_status status = keys_meet(file->input.ranks, NAME_KEYS, &own->text, &met, file->error);
    for (uint64_t at = 0, number = 0; status == YOKE_OK && at < met.size; at += strlen(met.bytes + at) + 1)
        status = names_add(&distinct, met.bytes + at, &file->text.reader, &number);
    free(met.bytes);
    all->text = distinct.text;
    distinct.text = (byte_buffer){0};
    names_free(&distinct);
    TRY(status);
    TRY(keys_gather(file->input.ranks, &all->text, file->error));
    for (uint64_t at = 0; at < all->text.size; at += strlen(all->text.bytes + at) + 1, all->count++)
        TRY(buffer_append(&all->offsets, &at, sizeof at, file->error));
    return limit_vertices(file->input.name, all->count, file->error);
}

/* Byte order makes the result independent of the order of the lines, and lets a name be found by halving. */
static yoke_status put_in_order(graph_file *file, const name_table *own, name_table *all) {
    edge_list *list = file->list;
    list->vertices = (uint32_t)all->count;
    TRY(host_allocate(&list->name_offsets, all->count, sizeof(uint64_t), "the vertex names", file->error));
    uint32_t *order = NULL;
    TRY(host_allocate(&order, all->count + own->count, sizeof *order, "sorting the vertex names",
                      file->error));
    uint32_t *positions = order + all->count;
    for (uint32_t number = 0; number < all->count; number++)
        order[number] = number;
    qsort_r(order, all->count, sizeof *order, compare_names, all);
    for (uint32_t position = 0; position < all->count; position++) {
        const char *name = name_at(all, order[position]);
        const uint32_t number = own == all ? order[position] : names_find(own, name, strlen(name));
        if (number != NO_VERTEX)
            positions[number] = position;
        list->name_offsets[position] = (uint64_t)(name - all->text.bytes);
    }
    list->names = buffer_release(&all->text, all->text.size);
    narrow(file, &(numbering){.way = BY_POSITIONS, .positions = positions});
    free(order);
    return YOKE_OK;
}

yoke_status edges_from_names(graph_file *file, name_table *table) {
    if (!file->input.ranks)
        return put_in_order(file, table, table);
    name_table all = {0};
    yoke_status status = unite(file, table, &all);
    status = status ? status : put_in_order(file, table, &all);
    names_free(&all);
    return status;
}

void names_free(name_table *table) {
    free(table->text.bytes);
    free(table->offsets.bytes);
    free(table->slots);
}
