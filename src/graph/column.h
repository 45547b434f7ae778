/* A result with an entry for each vertex, on its way to a caller's memory. These fail through the team's
 * error. */
#pragma once

#include "graph/graph.h"
#include "team/callers_memory.h"

typedef struct column_target {
    callers_memory memory;
    yoke_dtype dtype;
    int holder; /* ON_HOST too if the caller gave no memory */
} column_target;

/* One word of each record, where a partition has the records of the vertices in `held`. */
typedef struct column_source {
    range held[MAX_DEVICES];
    const uint32_t *records[MAX_DEVICES]; /* the holder's may be NULL, for every vertex's own position */
    uint32_t record_words, word;
    bool has_positions; /* of vertices, for which the caller gets ids */
} column_source;

/* Finds where the caller's int64 column lies, and refuses it unless it has an entry for each vertex. */
yoke_status column_locate(const yoke_graph *graph, const char *name, int64_t *start, size_t entries,
                          column_target *target);
/* For a target that has a holder. The entries go from device to device. */
yoke_status column_write(const yoke_graph *graph, const column_source *source, const column_target *target);
/* Each vertex's own id, to a target anywhere. */
yoke_status column_write_ids(const yoke_graph *graph, const column_target *target);
