/* The vertex ids of --source and --each-source. */
#pragma once

#include "options.h"

typedef struct id_list {
    int64_t *ids; /* to be freed */
    size_t count, capacity;
} id_list;

int id_list_reserve(id_list *list, size_t capacity);
int id_list_parse(id_list *list, const option *given);
/* Ids set apart by blanks, commas or lines, with # comments. */
int id_list_read(id_list *list, const option *given);
