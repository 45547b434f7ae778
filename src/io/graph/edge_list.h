/* A graph before it is partitioned: edges between positions 0 to vertices - 1, and each position's id. */
#pragma once

#include "base/error.h"
#include "io/graph/generator.h"

struct edge_list;

/* Edges that lie on a device until the host needs them. */
typedef struct edge_store {
    yoke_status (*fetch)(struct edge_list *list, yoke_error *error); /* fills in `edges` */
} edge_store;

typedef struct edge_list {
    uint32_t vertices;
    uint64_t count;    /* on this rank */
    uint64_t total;    /* on all ranks together */
    uint64_t unlisted; /* of `total`: loops that only stand for a vertex, and reverses that a file implies */
    uint64_t first;    /* the number of this rank's first generated edge */
    edge *edges;       /* NULL for a generated or stored graph until edge_list_materialise */
    uint64_t skipped;  /* edges of other ranks in front of `edges`, in the same allocation */
    generator rule;
    const edge_store *store;
    uint64_t *ids; /* ascending; NULL if they run on from first_id */
    uint64_t first_id;
    char *names;            /* NULL unless the vertices are names, whose ids are then their positions */
    uint64_t *name_offsets; /* each position's name, in byte order */
    uint32_t *owners;       /* how many lists share these arrays; NULL if they were never shared */
    yoke_direction declared;
    bool has_raw_names; /* which are written without the apostrophe that guards spreadsheets */
    bool is_mirrored;   /* each edge stands for both directions, even in a directed graph */
} edge_list;

yoke_status edge_list_from_generator(edge_list *list, const char *text, uint64_t seed, yoke_error *error);
/* Forgets all but `share` of the edges. */
void edge_list_narrow(edge_list *list, range share);
/* Makes `edges` available on the host. */
yoke_status edge_list_materialise(edge_list *list, yoke_error *error);
/* Lets edge_list_share be called on the list, from any thread. */
yoke_status edge_list_allow_sharing(edge_list *list, yoke_error *error);
/* A copy that uses the same arrays, which the last to be freed releases. */
edge_list edge_list_share(const edge_list *list);
void edge_list_free(edge_list *list);

/* The position of `id`, or NO_VERTEX. */
uint32_t edge_list_find(const edge_list *list, int64_t id);
/* The same for a list with names. */
uint32_t edge_list_find_name(const edge_list *list, const char *name);

/* Writes the vertex `id`, or -1 for none, as a CSV field, and returns its end. A name takes up to twice its
 * length and three bytes, and a number 20. */
char *edge_list_put_vertex(char *text, const edge_list *list, int64_t id);
/* What a writer of such fields is to tell the user, or NULL. */
const char *edge_list_csv_notice(const edge_list *list);

static inline const char *edge_list_name(const edge_list *list, uint64_t position) {
    return list->names + list->name_offsets[position];
}

static inline int64_t edge_list_id(const edge_list *list, uint64_t position) {
    return (int64_t)(list->ids ? list->ids[position] : list->first_id + position);
}
