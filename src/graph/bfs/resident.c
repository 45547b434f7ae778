/* The host's part in a search on the device route, which graph/bfs/stages.h describes. */
#include "graph/bfs/search.h"

static yoke_status count_blocks(partition *part, void *blocks) {
    uint32_t *own = (uint32_t *)blocks + part->index;
    bfs_resident_arguments work = {.blocks = *own};
    TRY(prepare_bfs_resident(&part->device, &work));
    *own = work.blocks;
    return YOKE_OK;
}

/* Each block has a twin in every other partition, so all have as many as the smallest device. */
yoke_status search_plan_residence(yoke_graph *graph, bfs_workspace *space) {
    yoke_team *team = graph->team;
    space->blocks = 0;
    if (!team->has_device_route)
        return YOKE_OK;
    uint32_t blocks[MAX_DEVICES];
    for (int p = 0; p < team->size; p++)
        blocks[p] = graph->input.vertices / (uint32_t)team->size / BLOCK_ROWS + 1;
    TRY(team_run(team, count_blocks, blocks));
    space->blocks = blocks[0];
    for (int p = 1; p < team->size; p++)
        space->blocks = (uint32_t)min_u64(space->blocks, blocks[p]);
    return YOKE_OK;
}

static yoke_status write_table(partition *part, void *context) {
    bfs_workspace *space = context;
    if (!partition_leads(part))
        return YOKE_OK;
    bfs_part table[MAX_DEVICES];
    for (int p = 0; p < part->team->size; p++)
        table[p] = space->parts[p].state;
    const size_t bytes = (size_t)part->team->size * sizeof *table;
    bfs_part **own = &space->tables[part->index];
    TRY(pool_allocate(&space->pools[part->index], &part->device, MEMORY_DEVICE, bytes, own));
    return device_write(&part->device, *own, table, bytes);
}

typedef struct leg {
    const bfs_workspace *space;
    bfs_resident_arguments work;
} leg;

static yoke_status submit(device *self, const resident_launch *launch, void *context) {
    const leg *next = context;
    bfs_resident_arguments own = next->work;
    own.launch = *launch;
    own.parts = next->space->tables[self->partition];
    return submit_bfs_resident(self, QUEUE_MAIN, &own);
}

yoke_status search_open_residence(yoke_graph *graph, bfs_workspace *space) {
    yoke_team *team = graph->team;
    TRY(team_run(team, write_table, space));
    TRY(residence_open(&space->home, team, bfs_relay_bytes(team->size, space->blocks)));
    /* A run with nothing to do pays for what the driver sets up at a first launch. */
    leg idle = {space, {.start.stage = STAGE_END, .blocks = space->blocks, .mail = space->parts[0].mail}};
    missed_signal absence;
    return residence_run(&space->home, &(resident_work){submit, &idle}, &absence);
}

static yoke_status fail_for_lost_stores(yoke_team *team, uint32_t depth) {
    error_set(&team->failure, YOKE_DEVICE_FAILED,
              "stores between the devices went missing at depth %u of the search; 'yoke check' tests the "
              "links, and --force-host-route does without such stores",
              depth);
    team->error = team->failure;
    return YOKE_DEVICE_FAILED;
}

yoke_status search_resident(bfs_search *job) {
    yoke_team *team = job->graph->team;
    residence *home = &job->space->home;
    bfs_mail *mail = job->space->parts[0].mail;
    leg next = {job->space, {.rule = job->rule, .blocks = job->space->blocks, .mail = mail}};
    if (job->is_mailed) {
        memcpy(mail->incoming, job->claims, job->source_count * sizeof *job->claims);
        next.work.source_count = (uint32_t)job->source_count;
    } else {
        TRY(team_run(team, search_start, job));
    }
    for (bfs_stage stage = job->is_mailed ? STAGE_RESET : STAGE_COUNT; !job->cursor.finished;
         stage = STAGE_COUNT) {
        next.work.start = (bfs_walk){job->cursor, stage};
        const resident_work work = {submit, &next, "searching", job->reached, job->graph->input.vertices};
        missed_signal absence;
        TRY(residence_run(home, &work, &absence));
        if (absence.meeting != 0) {
            peers_leave_device_route(team, absence.from, absence.to, SIGNAL_ABSENT);
            return YOKE_OK;
        }
        if (mail->report.balance != 0)
            return fail_for_lost_stores(team, mail->report.cursor.depth);
        job->meetings += home->meetings;
        job->bytes_exchanged = mail->report.bytes;
        TRY(search_follow(job, &mail->report));
    }
    return YOKE_OK;
}
