/* Gives the ids or names of an edge list dense positions, in memory that follows the edges and not the
 * largest id. */
#pragma once

#include "base/hash.h"
#include "io/graph/reader.h"

typedef struct id_pair {
    uint64_t ends[2];
} id_pair;

/* Numbers the ids that appear in any rank's items, which are id_pairs, and makes this rank's its edges. */
yoke_status edges_from_ids(graph_file *file);

enum { LONGEST_NAME = 4096 };

/* The distinct names, numbered as they appear and then put in byte order. */
typedef struct name_table {
    byte_buffer text;    /* each name and its NUL */
    byte_buffer offsets; /* a uint64_t for each name */
    uint64_t *slots;     /* half of a name's hash above its number plus one, or 0 */
    uint64_t slot_mask;
    uint64_t count;
} name_table;

/* A name's number, or NO_VERTEX. Several threads may look at once, while none adds. */
uint32_t names_find(const name_table *table, const char *name, size_t length);
yoke_status names_add(name_table *table, const char *name, const line_reader *at, uint64_t *number);
/* Makes the file's items, which are id_pairs of these numbers, the edges of a list with names. */
yoke_status edges_from_names(graph_file *file, name_table *table);
void names_free(name_table *table);

static inline uint64_t key_hash(const char *key, size_t length) {
    uint64_t hash = length;
    uint64_t word = 0;
    for (; length >= sizeof word; key += sizeof word, length -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = mix64(hash + word);
    }
    /* Faster than a memcpy of a varying size, whose stores the load would wait for. */
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*key++;
    return mix64(hash + word);
}
