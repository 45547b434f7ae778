/* One search in progress. */
#pragma once

#include "graph/graph.h"
#include "team/exchange.h"

typedef struct search {
    yoke_graph *graph;
    yoke_bfs_options options;
    uint64_t *sources; /* positions, ascending and distinct */
    bfs_claim *claims; /* the same, as the devices take them */
    uint64_t source_count;

    bfs_rule rule;
    bfs_cursor cursor;
    bool goes_up;
    uint64_t levels, reached, depth_sum;
    exchange plan;
    uint64_t arriving[MAX_PARTITIONS]; /* claims for each partition to admit */
    bool is_mailed;                    /* they are in the mail, not in the inboxes */
    uint32_t *unsent;                  /* claims from each partition to each */
    bfs_sums sums[MAX_PARTITIONS];
} search;

yoke_status search_submit(const search *job, partition *part, step_kind kind, uint64_t claim_count);
yoke_status search_read_report(const search *job, partition *part);
yoke_status search_note_level(search *job, uint64_t size);
yoke_status search_report_progress(const search *job);

/* Runs a phase, after which every rank has every partition's report. */
yoke_status search_meet(search *job, phase work);
/* All the levels, once the sources are admitted. */
yoke_status search_together(search *job);
