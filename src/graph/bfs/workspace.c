/* The memory that searches work in. The first search of a graph allocates it. */
#include "graph/bfs/search.h"

#include <stdlib.h>
#include <string.h>

enum { LONE_INBOX = 4096 }; /* a lone partition only receives sources */

_Static_assert((int)LONE_INBOX >= (int)MAIL_CLAIMS, "mailed sources are admitted in one operation");

typedef struct request {
    void *pointer;
    uint64_t bytes;
} request;

typedef struct request_list {
    request of[11];
} request_list;

/* The one list of a partition's buffers: to add up, to allocate, and for the checking mode. */
static request_list list_buffers(bfs_part *state) {
    const graph_part *graph = &state->graph;
    const uint64_t rows = graph->rows;
    const uint64_t bitmap = divide_up(graph->vertices, WORD_BITS) * sizeof(uint32_t);
    const uint64_t hubs = min_u64(rows, graph->out.arcs / HUB_DEGREE) * sizeof(bfs_hub);
    return (request_list){{{&state->visited[0], bitmap},
                           {&state->visited[1], bitmap},
                           {&state->queue[0], rows * sizeof(uint32_t)},
                           {&state->queue[1], rows * sizeof(uint32_t)},
                           {&state->hubs[0], hubs},
                           {&state->hubs[1], hubs},
                           {&state->first, rows * sizeof(uint32_t)},
                           {&state->isolated, divide_up(rows, WORD_BITS) * sizeof(uint32_t)},
                           {&state->labels, rows * sizeof(bfs_label)},
                           {&state->lists, state->list_capacity * sizeof(bfs_claim)},
                           {&state->report, sizeof(bfs_report)}}};
}

void bfs_list_extents(const void *arguments, footprint *used) {
    bfs_arguments work = *(const bfs_arguments *)arguments;
    const request_list list = list_buffers(&work.part);
    footprint_add_rows(used, &work.part.graph);
    for (size_t i = 0; i < COUNT_OF(list.of); i++) {
        const void *start = NULL;
        memcpy((void *)&start, list.of[i].pointer, sizeof start);
        footprint_add(used, READS | WRITES, start, list.of[i].bytes);
    }
    footprint_add(used, READS, work.claims, work.claim_count * sizeof *work.claims);
    footprint_add(used, READS | WRITES | IS_PINNED, work.mail, sizeof *work.mail);
}

static void release(yoke_graph *graph, bfs_workspace *space) {
    residence_close(&space->home);
    team_release(graph->team, space->pools);
}

static void destroy(yoke_graph *graph, graph_workspace *link) {
    bfs_workspace *space = (bfs_workspace *)link;
    release(graph, space);
    free(space->level_sizes);
    free(space->heard);
}

yoke_status bfs_find_workspace(yoke_graph *graph, bfs_workspace **found) {
    return graph_find_workspace(graph, sizeof **found, destroy, (void *)found);
}

static yoke_status allocate_part(partition *part, void *context) {
    bfs_workspace *space = context;
    search_part *own = &space->parts[part->index];
    pool *buffers = &space->pools[part->index];
    device *self = &part->device;
    const request_list list = list_buffers(&own->state);
    for (size_t i = 0; i < COUNT_OF(list.of); i++)
        TRY(pool_allocate(buffers, self, MEMORY_DEVICE, list.of[i].bytes, list.of[i].pointer));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, own->inbox_capacity * sizeof(bfs_claim), &own->inbox));
    TRY(pool_allocate(buffers, self, MEMORY_HOST, sizeof *own->mail, &own->mail));
    own->report = &own->mail->report;

    bfs_arguments work = {.part = own->state, .mail = own->mail};
    TRY(prepare_bfs_index(self, &work));
    TRY(submit_bfs_index(self, QUEUE_MAIN, &work));
    /* A search without sources pays for what the driver sets up at a first launch. */
    TRY(submit_bfs_reset(self, QUEUE_MAIN, &work));
    TRY((part->team->size == 1 ? submit_bfs_levels : submit_bfs_level)(self, QUEUE_MAIN, &work));
    return device_drain(self, QUEUE_MAIN);
}

static yoke_status allocate(yoke_graph *graph, bfs_workspace *space) {
    yoke_team *team = graph->team;
    const size_t report_bytes = bfs_report_bytes(team->size);
    if (team->ranks && !space->heard)
        TRY(host_allocate(&space->heard, (uint64_t)team->size * report_bytes + sizeof(bfs_report), 1,
                          "the partitions' reports", &team->error));
    uint64_t bytes[MAX_PARTITIONS];
    for (int p = 0; p < team->size; p++) {
        search_part *own = &space->parts[p];
        own->state.graph = graph->parts[p];
        own->inbox_capacity =
            team->size > 1 ? graph->parts[p].rows : min_u64(graph->parts[p].rows, LONE_INBOX);
        const uint64_t pushed = space->blocks > 0 ? (uint64_t)team->size * graph->parts[p].rows : 0;
        own->state.list_capacity = team->size > 1 ? max_u64(graph->input.vertices, pushed) : 0;
        if (!team_drives(team, p))
            own->report = (bfs_report *)(space->heard + (size_t)p * report_bytes);
        const request_list list = list_buffers(&own->state);
        bytes[p] = own->inbox_capacity * sizeof(bfs_claim) + bfs_relay_bytes(team->size, space->blocks);
        for (size_t i = 0; i < COUNT_OF(list.of); i++)
            bytes[p] += list.of[i].bytes;
    }
    TRY(team_require_memory(team, bytes, "the search"));
    TRY(team_run(team, allocate_part, space));
    if (space->blocks > 0)
        TRY(search_open_residence(graph, space));
    return ranks_meet(team->ranks, &team->error);
}

yoke_status bfs_allocate_workspace(yoke_graph *graph, bfs_workspace **found) {
    TRY(bfs_find_workspace(graph, found));
    bfs_workspace *space = *found;
    if (space->is_allocated)
        return YOKE_OK;
    TRY(search_plan_residence(graph, space));
    yoke_status status = allocate(graph, space);
    if (status == YOKE_OUT_OF_MEMORY && space->blocks > 0) {
        /* The host route needs less. */
        release(graph, space);
        space->blocks = 0;
        status = allocate(graph, space);
    }
    space->is_allocated = status == YOKE_OK;
    if (status != YOKE_OK)
        release(graph, space);
    return status;
}
