/* The distinct names of an edge list, numbered as they appear and then put in byte order. */
#pragma once

#include "io/graph/reader.h"

enum { LONGEST_NAME = 4096 };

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
