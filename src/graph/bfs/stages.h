/* A search by several partitions on the device route. It is a series of stages with a meeting after each, and
 * every partition picks the next stage from the same sums. A level is two stages. The first pushes claims or
 * bitmaps into the other partitions, and the second uses them; so nothing is overwritten while it is read. */
#pragma once

#include "device/signals.h"
#include "graph/bfs/state.h"

typedef enum bfs_stage {
    STAGE_RESET,
    STAGE_SOURCES, /* admits those in the mail */
    STAGE_COUNT,   /* has nothing to do: the frontier is in place */
    STAGE_QUEUE,   /* lists a frontier that came from bottom-up */
    STAGE_CLAIM,   /* top-down: follows the frontier's arcs, and pushes claims to their owners */
    STAGE_ADMIT,   /* takes in the claims that have come */
    STAGE_SHARE,   /* bottom-up: pushes the partition's own words of `visited` to all the others */
    STAGE_ADOPT,   /* finds parents for its unvisited vertices */
    STAGE_END
} bfs_stage;

/* What a partition tells another at a meeting, or the sum of what all have told it. */
typedef struct bfs_note {
    uint64_t vertices, arcs, holds_target; /* of its share of the frontier */
    uint64_t is_wide;                      /* too wide for a GPU's narrow levels */
    uint64_t claims;                       /* that it has just pushed to the receiver */
    uint64_t balance, bytes;               /* as in its report */
    uint64_t unused;
} bfs_note;

typedef struct bfs_walk {
    bfs_cursor cursor;
    bfs_stage stage;
} bfs_walk;

typedef struct bfs_resident_arguments {
    resident_launch launch;
    const bfs_part *parts; /* all the team's */
    bfs_walk start;
    bfs_rule rule;
    uint32_t blocks; /* of each partition on a GPU; preparing lowers it to what the device can hold */
    /* Partition 0's. It brings everybody's sources. Its report gets the cursor, the sizes of the levels,
     * and the sums of `balance` and `bytes`. */
    bfs_mail *mail;
    uint32_t source_count;
} bfs_resident_arguments;

/* Runs up to LEVELS_PER_LAUNCH levels on all partitions. */
DECLARE_OPERATION(bfs_resident, bfs_resident_arguments);

enum {
    BLOCK_ROWS = 1024,     /* a GPU's block is not worth having for fewer */
    RELAY_SLOTS = 1 + 1024 /* from one block to one block in a narrow level: a header, and the claims */
};

/* What the narrow levels need after each partition's board. */
YOKE_INLINE uint64_t bfs_relay_bytes(int partitions, uint32_t blocks) {
    return 2 * (uint64_t)partitions * blocks * RELAY_SLOTS * sizeof(signal_slot);
}

YOKE_INLINE bfs_claim *bfs_list_from(const bfs_part *receiver, int sender) {
    return receiver->lists + (uint64_t)sender * receiver->graph.rows;
}

/* What a claim, and a word of a bitmap, add to the balance. */
YOKE_INLINE uint32_t bfs_claim_term(bfs_claim claim) {
    return (uint32_t)(((uint64_t)claim.vertex * 2 + 1) *
                          (claim.vertex ^ claim.parent * 0x9e3779b9U ^ 0x85ebca6bU) >>
                      16);
}

YOKE_INLINE uint32_t bfs_word_term(uint32_t index, uint32_t bits) {
    return (bits ^ bits >> 16) * (2 * index + 1);
}

YOKE_INLINE bool bfs_ends_level(bfs_stage stage) {
    return stage == STAGE_ADMIT || stage == STAGE_ADOPT;
}

/* The tally that the stage's note tells of. */
YOKE_INLINE bfs_tally *bfs_stage_tally(const bfs_part *part, const bfs_walk *walk) {
    return &part->report->tallies[(walk->cursor.depth + bfs_ends_level(walk->stage)) % 3];
}

/* Starts the receiver's next list too. */
YOKE_INLINE bfs_note bfs_compose(const bfs_part *part, const bfs_walk *walk, bfs_rule rule, int to) {
    const bfs_tally *tally = bfs_stage_tally(part, walk);
    const bfs_note note = {tally->vertices,
                           tally->arcs,
                           bfs_holds_target(part, rule, walk->cursor.depth + bfs_ends_level(walk->stage)),
                           tally->hubs != 0,
                           part->report->sent[to],
                           part->report->balance,
                           part->report->bytes,
                           0};
    if (note.claims != 0)
        part->report->sent[to] = 0;
    return note;
}

/* Moves on to the next stage, given the sum of the notes. `level_sizes` may be NULL. */
YOKE_INLINE void bfs_advance(bfs_walk *walk, const bfs_note *all, const bfs_resident_arguments *work,
                             uint32_t vertices, uint32_t *level_sizes) {
    bfs_cursor *cursor = &walk->cursor;
    const bfs_stage done = walk->stage;
    if (done != STAGE_SOURCES && done != STAGE_COUNT && !bfs_ends_level(done)) {
        walk->stage = (bfs_stage)(done + 1);
        return;
    }
    if (bfs_ends_level(done))
        bfs_descend(cursor, done == STAGE_ADOPT);
    walk->stage = STAGE_END;
    if ((uint32_t)all->balance != 0 || cursor->depth == work->start.cursor.depth + LEVELS_PER_LAUNCH)
        return;
    if (level_sizes)
        level_sizes[cursor->depth % LEVELS_PER_LAUNCH] = (uint32_t)all->vertices;
    const bfs_tally frontier = {all->vertices, all->arcs, 0, 0};
    const bool goes_up = bfs_decide(cursor, frontier, work->rule, vertices);
    cursor->finished |= all->holds_target != 0;
    if (!cursor->finished)
        walk->stage = goes_up ? STAGE_SHARE : cursor->was_up ? STAGE_QUEUE : STAGE_CLAIM;
}

YOKE_INLINE void bfs_mail_outcome(bfs_mail *mail, const bfs_walk *walk, const bfs_note *all) {
    mail->report.cursor = walk->cursor;
    mail->report.balance = (uint32_t)all->balance;
    mail->report.bytes = all->bytes;
}
