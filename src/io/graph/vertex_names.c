#include "io/graph/vertex_names.h"

#include "base/host.h"
#include "io/graph/shared_keys.h"
#include "io/graph/vertex_ids.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 64 };

static uint32_t hash_of(const char *name, size_t length) {
    return (uint32_t)(key_hash(name, length) >> 32);
}

static const char *name_at(const name_table *table, uint64_t number) {
    return table->text.bytes + ((const uint64_t *)table->offsets.bytes)[number];
}

/* The slot that holds the name, or the empty one where it belongs. */
static uint64_t *find_slot(const name_table *table, const char *name, uint32_t hash) {
    for (uint64_t i = hash;; i++) {
        uint64_t *slot = &table->slots[i & table->slot_mask];
        if (*slot == 0 || (*slot >> 32 == hash && strcmp(name_at(table, (uint32_t)*slot - 1), name) == 0))
            return slot;
    }
}

uint32_t names_find(const name_table *table, const char *name, size_t length) {
    return table->slots ? (uint32_t)*find_slot(table, name, hash_of(name, length)) - 1 : NO_VERTEX;
}

static yoke_status grow(name_table *table, yoke_error *error) {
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
        TRY(grow(table, at->error));
    const size_t length = strlen(name);
    const uint32_t hash = hash_of(name, length);
    uint64_t *slot = find_slot(table, name, hash);
    if (*slot == 0) {
        const uint64_t offset = table->text.size;
        TRY(check_vertex_count(at->name, table->count + 1, at->error));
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
    return check_vertex_count(file->input.name, all->count, file->error);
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
    edges_from_positions(file, positions);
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
