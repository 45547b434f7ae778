/* A search's workspace, which stays beside its graph, and one search in progress. */
#pragma once

#include "graph/bfs/stages.h"
#include "graph/column.h"
#include "team/exchange.h"
#include "team/resident.h"

/* Of another rank's partition, only its vertices, `inbox_capacity` and `report` are known. */
typedef struct search_part {
    bfs_part state;
    bfs_claim *inbox;
    uint64_t inbox_capacity;
    bfs_report *report; /* pinned copy of state.report */
    bfs_mail *mail;     /* holds `report` */
} search_part;

typedef struct bfs_workspace {
    graph_workspace link;
    bool is_allocated, has_labels;
    search_part parts[MAX_PARTITIONS];
    pool pools[MAX_PARTITIONS];
    /* The device route's. */
    uint32_t blocks;               /* see bfs_resident_arguments; 0 if the graph cannot take that route */
    bfs_part *tables[MAX_DEVICES]; /* all the partitions' states, on each that leads its device */
    residence home;
    char *heard; /* across ranks: the start of each partition's report, end to end */
    uint64_t *level_sizes;
    size_t level_capacity;
    uint64_t forced, forced_up; /* for tests; see bfs_rule */
} bfs_workspace;

/* These fail through the team's error. The first gives it no device memory yet, and the second does. */
yoke_status bfs_find_workspace(yoke_graph *graph, bfs_workspace **found);
yoke_status bfs_allocate_workspace(yoke_graph *graph, bfs_workspace **found);
/* The latest search's labels, to be freed. Only `with_other_ranks` are theirs filled in. */
yoke_status bfs_fetch_labels(yoke_graph *graph, bool with_other_ranks, bfs_label **labels);
/* Its depths or its parents, to a target that has a holder. */
yoke_status bfs_write_column(yoke_graph *graph, bool wants_parents, const column_target *target);
/* Adds the rows and the workspace. */
void bfs_list_extents(const void *arguments, footprint *used);

typedef struct bfs_search {
    yoke_graph *graph;
    bfs_workspace *space;
    yoke_bfs_options options;
    uint64_t *sources; /* positions, ascending and distinct */
    bfs_claim *claims; /* the same, as the devices take them */
    uint64_t source_count;

    bfs_rule rule;
    bfs_cursor cursor;
    bool goes_up;
    uint64_t levels, reached, depth_sum;
    uint64_t bytes_exchanged, meetings; /* zero for a lone partition */
    exchange plan;
    uint64_t arriving[MAX_PARTITIONS]; /* claims for each partition to admit */
    bool is_mailed;                    /* they are in the mail, not in the inboxes */
    uint32_t *unsent;                  /* claims from each partition to each */
    bfs_sums sums[MAX_PARTITIONS];
} bfs_search;

typedef yoke_status (*bfs_submitter)(device *self, queue_id queue, const bfs_arguments *arguments);

yoke_status search_submit(const bfs_search *job, partition *part, bfs_submitter submit, uint64_t claim_count);
yoke_status search_read_report(const bfs_search *job, partition *part);
yoke_status search_note_level(bfs_search *job, uint64_t size);
yoke_status search_report_progress(const bfs_search *job);
/* Takes in the cursor and the sizes of levels that ran without the host. */
yoke_status search_follow(bfs_search *job, const bfs_report *report);
/* A phase: resets the partition, and admits its sources. */
yoke_status search_start(partition *part, void *job);

/* Runs a phase, after which every rank has every partition's report. */
yoke_status search_meet(bfs_search *job, phase work);
/* All the levels, once the sources are admitted. */
yoke_status search_together(bfs_search *job);

/* Sets the workspace's `blocks`. */
yoke_status search_plan_residence(yoke_graph *graph, bfs_workspace *space);
yoke_status search_open_residence(yoke_graph *graph, bfs_workspace *space);
/* The whole search, on the device route. If the partitions cannot run together, the team leaves that route,
 * and the search is left unfinished. */
yoke_status search_resident(bfs_search *job);

typedef struct bfs_claimed_result {
    const bfs_label *labels;
    const uint64_t *sources;
    uint64_t source_count;
    uint32_t max_depth;
    const uint64_t *level_sizes;
    uint64_t levels;
    uint64_t *reached_edges; /* if not NULL, gets the number of edges that start at a reached vertex */
    yoke_ranks *ranks;       /* each has all the labels, and checks them against its own edges */
    bool is_reversed;        /* arcs run from an edge's end to its start */
} bfs_claimed_result;

/* Shares no code with the search, and goes by the edges as they were given, not the rows built from them. */
yoke_status verify_bfs(const edge_list *graph, bool is_symmetric, const bfs_claimed_result *claimed,
                       yoke_error *error);
/* Checks a finished search as its options ask. It fails through the team's error. */
yoke_status bfs_verify(const bfs_search *job, uint64_t *reached_edges);
/* yoke_bfs for one of many searches, whose own progress would hide that of them all. */
yoke_status bfs_quietly(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_result *result,
                        yoke_error *error);
