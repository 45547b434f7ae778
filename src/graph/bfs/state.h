/* The state of a search on one partition, and the rule that picks each level's direction.
 * The method is Beamer, Asanovic and Patterson's "Direction-Optimizing Breadth-First Search", SC 2012.
 *
 * Top-down expands a queue of the frontier. Bottom-up has each unvisited vertex look for a visited
 * in-neighbour, which can only be in the frontier, so no frontier bitmap is needed: it reads one copy of
 * `visited` and writes the other, and the new frontier is their difference. */
#pragma once

#include "graph/rows.h"

#define ONLY_NEIGHBOUR 0x80000000U

enum {
    LEVELS_PER_LAUNCH = 1024, /* a search without the host reports back this often */
    MAIL_CLAIMS = 1024,       /* up to this many claims travel with the reports */
    HUB_DEGREE = 128          /* from here on a GPU shares a row between warps, in chunks of this size */
};

/* Bottom-up stops early in most rows, so an arc top-down costs as much as this many unvisited ones. */
enum { TOP_DOWN_COST = 24 };

typedef struct __attribute__((aligned(8))) bfs_label {
    int32_t depth; /* -1 if unreached */
    uint32_t parent;
} bfs_label;

/* A vertex on its way to the partition that owns it. A source names itself as parent. */
typedef struct __attribute__((aligned(8))) bfs_claim {
    uint32_t vertex, parent;
} bfs_claim;

typedef struct __attribute__((aligned(8))) bfs_hub {
    uint32_t row, first_chunk;
} bfs_hub;

/* What is known of one frontier. */
typedef struct bfs_tally {
    uint64_t vertices;
    uint64_t arcs;   /* after top-down, those leaving it; after bottom-up, those of unvisited vertices */
    uint64_t queued; /* rows in the queue */
    uint64_t hubs;   /* hubs listed in the high half, their chunks in the low half */
} bfs_tally;

typedef struct bfs_cursor {
    uint32_t depth;    /* of the frontier */
    uint32_t side;     /* which `visited` is current */
    uint32_t was_up;   /* the frontier came from bottom-up, so it is not in a queue */
    uint32_t finished; /* the frontier is empty, or deep enough */
    uint64_t unvisited_arcs;
} bfs_cursor;

/* The part of the state that the host reads back. */
typedef struct bfs_report {
    bfs_cursor cursor;
    bfs_tally tallies[3];   /* by depth modulo 3: being read, being added to, being zeroed */
    uint64_t roll_calls[2]; /* a GPU's barrier between narrow levels */
    uint64_t holds_target;  /* on the host route, where the host fills it in */
    /* On the device route: the bytes pushed, and a hash of them less a hash of those received. After a level
     * the balances of all partitions add up to zero, unless a store has gone missing. */
    uint64_t bytes;
    uint32_t balance;
    __attribute__((aligned(8))) uint32_t sent[MAX_PARTITIONS]; /* the claims listed for each partition */
    uint32_t level_sizes[LEVELS_PER_LAUNCH];                   /* by depth modulo their number */
} bfs_report;

/* Pinned host memory that operations read and write themselves, since a copy costs as much as a small level.
 */
typedef struct bfs_mail {
    bfs_report report;
    bfs_claim outgoing[MAIL_CLAIMS]; /* the lists end to end, if they all fit */
    bfs_claim incoming[MAIL_CLAIMS];
} bfs_mail;

/* A partition's rows, and the search's workspace beside them. */
typedef struct bfs_part {
    graph_part graph;
    uint32_t *first;      /* first_neighbour of each row of `in`, which settles most bottom-up visits */
    uint32_t *isolated;   /* a bit per row without arcs, and per padding bit; they start out visited */
    uint32_t *visited[2]; /* a bit per vertex of the whole graph; other partitions' bits may lag */
    bfs_label *labels;
    uint32_t *queue[2]; /* rows, by parity of depth */
    bfs_hub *hubs[2];
    /* On the host route, claims for partition p start at cuts[p]. On the device route the sender pushes them
     * into the owner's memory, where those from partition p start at p * rows. */
    bfs_claim *lists;
    uint64_t list_capacity;
    bfs_report *report;
} bfs_part;

typedef struct bfs_rule {
    uint32_t max_depth;
    uint32_t target; /* the search ends at the frontier that holds it; NO_VERTEX for none */
    /* For tests: bit (depth % 64) of `forced` makes that level follow the same bit of `forced_up`. */
    uint64_t forced, forced_up;
} bfs_rule;

typedef struct bfs_sums {
    uint64_t checksum, expanded_arcs;
} bfs_sums;

typedef struct bfs_arguments {
    bfs_part part;
    bfs_cursor cursor;
    bfs_rule rule;
    bool goes_up;            /* for bfs_level */
    const bfs_claim *claims; /* to admit; NULL for those in the mail */
    uint64_t claim_count;
    bfs_mail *mail; /* host memory */
    bfs_sums *sums; /* for bfs_sum; added to */
} bfs_arguments;

/* Derives `first` and `isolated` from the rows. Preparing it prepares them all. */
DECLARE_OPERATION(bfs_index, bfs_arguments);
/* Clears the labels, the bitmaps and the report. */
DECLARE_OPERATION(bfs_reset, bfs_arguments);
/* Labels the claimed vertices that are still unreached with the cursor's depth. */
DECLARE_OPERATION(bfs_admit, bfs_arguments);
/* Admits likewise, runs one level in the given direction, and mails the report. */
DECLARE_OPERATION(bfs_level, bfs_arguments);
/* Runs up to LEVELS_PER_LAUNCH levels of a lone partition, deciding each. */
DECLARE_OPERATION(bfs_levels, bfs_arguments);
DECLARE_OPERATION(bfs_sum, bfs_arguments);

/* A row's entry in `first`: its first neighbour, flagged if there is no other. */
YOKE_INLINE uint32_t first_neighbour(adjacency rows, uint64_t row) {
    const uint64_t length = row_length(rows, row);
    return length == 0 ? NO_VERTEX : rows.neighbours[rows.offsets[row]] | (length == 1 ? ONLY_NEIGHBOUR : 0);
}

/* Takes the whole frontier's tally into the cursor, and says whether its level runs bottom-up. */
YOKE_INLINE bool bfs_decide(bfs_cursor *cursor, bfs_tally frontier, bfs_rule rule, uint32_t vertices) {
    const uint64_t rest = subtract_capped(cursor->unvisited_arcs, frontier.arcs);
    const uint64_t frontier_arcs = cursor->was_up ? rest : frontier.arcs;
    cursor->unvisited_arcs = cursor->was_up ? frontier.arcs : rest;
    cursor->finished = frontier.vertices == 0 || cursor->depth >= rule.max_depth;
    if (rule.forced >> (cursor->depth % 64) & 1)
        return rule.forced_up >> (cursor->depth % 64) & 1;
    /* The sweep over all vertices keeps deep, narrow searches top-down to their end. It counts for less
     * after bottom-up, when top-down has to sweep for its queue too. */
    const uint64_t bottom_up_cost = cursor->unvisited_arcs + vertices / (cursor->was_up ? 16 : 2);
    if (frontier_arcs * TOP_DOWN_COST <= bottom_up_cost)
        return false;
    /* Rows begin with their highest-degree neighbours, so they stop later if the frontier has no hubs. */
    const bool is_plain = frontier_arcs / (frontier.vertices + 1) <= 2 * cursor->unvisited_arcs / vertices;
    return !is_plain || frontier_arcs * (TOP_DOWN_COST / 2) > bottom_up_cost;
}

/* Deeper labels do not count, since others may be writing those already. */
YOKE_INLINE bool bfs_holds_target(const bfs_part *part, bfs_rule rule, uint32_t depth) {
    const uint32_t row = rule.target - part->graph.begin;
    return row < part->graph.rows && (uint32_t)part->labels[row].depth <= depth;
}

YOKE_INLINE void bfs_descend(bfs_cursor *cursor, bool went_up) {
    cursor->depth++;
    cursor->side ^= went_up;
    cursor->was_up = went_up;
}

YOKE_INLINE int bfs_owner(const bfs_part *part, uint32_t vertex) {
    return cuts_owner(part->graph.cuts, part->graph.partitions, vertex);
}

/* The start of a report that matters to one of so many partitions; a lone one's is all of it. */
YOKE_INLINE size_t bfs_report_bytes(int partitions) {
    return partitions == 1
               ? sizeof(bfs_report)
               : offsetof(bfs_report, sent) + round_up((uint64_t)partitions * sizeof(uint32_t), 8);
}

YOKE_INLINE uint64_t bfs_claims_sent(const bfs_report *report, int partitions) {
    uint64_t total = 0;
    for (int p = 0; p < partitions; p++)
        total += report->sent[p];
    return total;
}

/* Word `word` of the whole graph's `visited` before a search. */
YOKE_INLINE uint32_t bfs_initial_word(const bfs_part *part, uint64_t word) {
    const uint64_t own = word - part->graph.begin / WORD_BITS;
    return own < divide_up(part->graph.rows, WORD_BITS) ? part->isolated[own] : 0;
}

YOKE_INLINE uint32_t bfs_isolated_word(const bfs_part *part, uint64_t word) {
    uint32_t bits = 0;
    for (uint32_t bit = 0; bit < WORD_BITS; bit++) {
        const uint64_t row = word * WORD_BITS + bit;
        if (row >= part->graph.rows ||
            row_length(part->graph.in, row) + row_length(part->graph.out, row) == 0)
            bits |= 1U << bit;
    }
    return bits;
}

YOKE_INLINE void bfs_sums_add(bfs_sums *sums, const bfs_part *part, uint64_t row, uint32_t max_depth) {
    const uint32_t depth = (uint32_t)part->labels[row].depth;
    sums->checksum += checksum_term(part->graph.begin + row, depth);
    if (depth < max_depth)
        sums->expanded_arcs += row_length(part->graph.out, row);
}
