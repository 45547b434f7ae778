/* Many searches at once on one device, which holds the whole graph. There are two methods.
 *
 * A sweep gives each search one bit at every vertex, so that all share each pass over the arcs. It is Then et
 * al.'s "The More the Merrier: Efficient Multi-Source Graph Traversal", VLDB 2014.
 *
 * In a deep graph, searches seldom reach a vertex at the same level. There they run side by side, each with a
 * queue and a bitmap of its own. */
#pragma once

#include "graph/rows.h"

enum {
    MOST_SEARCHES = 1024, /* in a batch */
    LANE_SEARCHES = 128,  /* a sweep's width is this times a power of two */
    LONGEST_PIECE = 128,  /* a GPU cuts rows into pieces of at most so many, */
    STRIDE_ARCS = 8,      /* and follows so many of a piece at a time */
    PIECE_CLASSES = LONGEST_PIECE / STRIDE_ARCS + 1
};

/* What one search has found. */
typedef struct search_sums {
    uint64_t reached, eccentricity, depth_sum, checksum;
    double harmonic;
} search_sums;

/* Every method adds the levels in order, so the harmonic sum is rounded alike in all. */
YOKE_INLINE void search_sums_add(search_sums *sums, uint32_t depth, uint64_t vertices) {
    sums->reached += vertices;
    sums->eccentricity = depth;
    sums->depth_sum += depth * vertices;
    sums->checksum += checksum_term(depth, vertices);
    sums->harmonic += depth ? (double)vertices / (double)depth : 0;
}

typedef struct search_batch {
    graph_part graph;
    uint32_t count;
    const uint32_t *sources;
    int32_t *depths; /* NULL, or a row for each search, which starts as -1 */
} search_batch;

typedef struct __attribute__((aligned(16))) row_piece {
    uint64_t begin;
    uint32_t row;
    uint16_t length;
    bool is_first, is_last; /* of its row */
} row_piece;

/* Only a GPU has pieces. Those of like length lie together, so that a warp's lanes finish together. */
typedef struct piece_list {
    adjacency rows;
    uint32_t row_count;
    row_piece *pieces; /* with room for piece_capacity */
    uint64_t *counts;  /* of each class, then the same again; and last, of all */
} piece_list;

enum { PIECE_COUNTS = 2 * PIECE_CLASSES + 1 };

YOKE_INLINE uint64_t piece_capacity(const piece_list *list) {
    return min_u64(list->row_count, list->rows.arcs) + list->rows.arcs / LONGEST_PIECE;
}

/* What a level of a sweep has found, and which search has which bit. */
typedef struct sweep_report {
    uint32_t vertices[MOST_SEARCHES]; /* for each bit */
    uint64_t arcs;                    /* that leave the vertices with news */
    uint16_t searches[MOST_SEARCHES]; /* for each bit; level 0 chooses */
} sweep_report;

typedef struct sweep_arguments {
    search_batch batch;
    uint32_t words;     /* of 64 searches, at each vertex */
    uint64_t *seen;     /* the searches that have reached each vertex */
    uint64_t *fresh;    /* those that reach it in this level, among some of `seen` */
    uint32_t *has_news; /* a bit for each vertex that a search reached in the level before */
    uint32_t *is_fresh; /* one for each that a search reaches in this level; zero between levels */
    uint32_t *is_full;  /* and one for each that all live searches have reached */
    piece_list out, in;
    sweep_report *report;
    uint32_t depth;   /* that this level gives */
    bool pushes;      /* along the arcs of the vertices with news; otherwise every vertex pulls */
    bool is_all_news; /* or so nearly all that `has_news` is not worth reading */
    uint64_t live[MOST_SEARCHES / 64]; /* the searches that found something in the level before */
} sweep_arguments;

typedef struct abreast_arguments {
    search_batch batch;
    uint32_t slots;    /* searches that may run at a time; preparing lowers it to what is of use */
    uint32_t *queues;  /* a place for each vertex, for each slot */
    uint32_t *visited; /* likewise, a bit */
    search_sums *sums; /* for each search; added to */
} abreast_arguments;

/* Preparing it prepares the sweep too. */
DECLARE_OPERATION(list_pieces, piece_list);
/* Runs one level, and adds to the report. Level 0 marks the sources, and needs all the bits to be zero. */
DECLARE_OPERATION(sweep, sweep_arguments);
/* Runs whole searches side by side. */
DECLARE_OPERATION(abreast, abreast_arguments);
