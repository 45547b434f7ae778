/* Checks a search on the devices, since the host is slow to read two labels for every edge. Each rank's first
 * partition gets all the labels, and the rank's edges stream past it. */
#include "graph/bfs/audit.h"

#include "graph/bfs/search.h"
#include "graph/builder.h"
#include "team/ring.h"

#include <stdlib.h>

typedef struct auditor {
    const bfs_search *search;
    edge_feed feed;
    audit_arguments work;
    pool pools[MAX_PARTITIONS];
    exchange plan;
    uint64_t *backed; /* on the host, across ranks */
    audit_findings findings;
} auditor;

static uint64_t backed_bytes(const audit_rules *rules) {
    return divide_up(rules->vertices, 64) * sizeof *rules->backed;
}

static bool is_auditing(const partition *part) {
    return part->index == part->team->first;
}

static yoke_status allocate(partition *part, void *context) {
    auditor *job = context;
    audit_rules *rules = &job->work.rules;
    device *self = &part->device;
    pool *buffers = &job->pools[part->index];
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, job->feed.capacity * sizeof(edge),
                      &job->feed.chunks[part->index]));
    if (!is_auditing(part))
        return YOKE_OK;
    rules->labels = job->search->space->parts[part->index].state.labels;
    if (part->team->size > 1)
        TRY(pool_allocate(buffers, self, MEMORY_DEVICE, rules->vertices * sizeof(bfs_label),
                          (void *)&rules->labels));
    TRY(pool_allocate(buffers, self, MEMORY_DEVICE, backed_bytes(rules), &rules->backed));
    job->work.findings = part->sums;
    TRY(device_zero(self, rules->backed, backed_bytes(rules)));
    return device_zero(self, job->work.findings, sizeof job->findings);
}

static yoke_status gather_labels(auditor *job) {
    const yoke_graph *graph = job->search->graph;
    yoke_team *team = graph->team;
    for (int r = 0; r < ranks_size(team->ranks); r++)
        for (int p = 0; p < team->size; p++) {
            void *whole = team_drives(team, team->starts[r]) ? (void *)job->work.rules.labels : NULL;
            TRY(exchange_add(team, &job->plan,
                             (transfer){p, team->starts[r], job->search->space->parts[p].state.labels,
                                        exchange_place(whole, (int64_t)(graph->cuts[p] * sizeof(bfs_label))),
                                        graph->parts[p].rows * sizeof(bfs_label)}));
        }
    TRY(exchange_start(team, &job->plan));
    return team_run(team, exchange_settle, &job->plan);
}

static yoke_status audit_chunk(partition *part, void *context) {
    auditor *job = context;
    if (!is_auditing(part))
        return YOKE_OK;
    job->work.edges = job->feed.chunks[part->index];
    job->work.count = job->feed.count;
    TRY(feed_load(&job->feed, part));
    return submit_audit_edges(&part->device, QUEUE_MAIN, &job->work);
}

static yoke_status fetch_backed(partition *part, void *context) {
    const auditor *job = context;
    const audit_rules *rules = &job->work.rules;
    return is_auditing(part) ? ring_read(part, job->backed, rules->backed, backed_bytes(rules)) : YOKE_OK;
}

static yoke_status combine_backed(auditor *job) {
    yoke_team *team = job->feed.team;
    const uint64_t words = backed_bytes(&job->work.rules) / sizeof *job->backed;
    TRY(host_allocate(&job->backed, words, sizeof *job->backed, "verifying the search", &team->error));
    TRY(team_run(team, fetch_backed, job));
    return ranks_combine(team->ranks, COMBINE_OR, job->backed, words, &team->error);
}

static yoke_status conclude(partition *part, void *context) {
    auditor *job = context;
    const audit_rules *rules = &job->work.rules;
    if (!is_auditing(part))
        return YOKE_OK;
    TRY(job->backed ? ring_write(part, rules->backed, job->backed, backed_bytes(rules)) : YOKE_OK);
    TRY(part->index == 0 ? submit_audit_vertices(&part->device, QUEUE_MAIN, &job->work) : YOKE_OK);
    return device_read(&part->device, &job->findings, job->work.findings, sizeof job->findings);
}

static yoke_status run(auditor *job, audit_verdict *verdict, uint64_t *reached_edges) {
    const bfs_search *search = job->search;
    yoke_team *team = job->feed.team;
    const audit_rules *rules = &job->work.rules;
    uint64_t available = UINT64_MAX;
    TRY(team_free_share(team, &available));
    if (job->feed.capacity * sizeof(edge) + backed_bytes(rules) +
            (team->size > 1 ? rules->vertices * sizeof(bfs_label) : 0) >
        available / 2)
        return YOKE_OK;
    TRY(team_run(team, allocate, job));
    TRY(team->size > 1 ? gather_labels(job) : YOKE_OK);
    TRY(feed_own(&job->feed, audit_chunk, job, "verifying"));
    TRY(team->ranks ? combine_backed(job) : YOKE_OK);
    TRY(team_run(team, conclude, job));
    audit_findings *found = &job->findings;
    TRY(ranks_combine(team->ranks, COMBINE_SUM, (uint64_t *)found, sizeof *found / sizeof(uint64_t),
                      &team->error));
    for (uint64_t i = 0; i < search->source_count; i++)
        found->sources -= checksum_term(search->sources[i], 0);
    for (uint64_t depth = 0; depth < search->levels; depth++)
        found->depths -= search->space->level_sizes[depth] * checksum_term(depth, 0);
    *verdict = found->faults || found->sources || found->depths ? AUDIT_FAILED : AUDIT_PASSED;
    *reached_edges = found->reached_edges;
    return YOKE_OK;
}

yoke_status audit_on_devices(const bfs_search *search, audit_rules rules, audit_verdict *verdict,
                             uint64_t *reached_edges) {
    yoke_graph *graph = search->graph;
    auditor job = {search, feed_make(graph->team, &graph->input), {rules}, .plan.queue = QUEUE_MAIN};
    *verdict = AUDIT_NOT_RUN;
    const yoke_status status = run(&job, verdict, reached_edges);
    team_release(graph->team, job.pools);
    exchange_free(&job.plan);
    free(job.backed);
    return status;
}

/* ---- The operations on the CPU ---- */

static yoke_status edges_on_cpu(device *self, const void *arguments) {
    const audit_arguments *work = arguments;
    uint64_t reached = 0;
    work->findings->faults +=
        audit_edge_list(&work->rules, work->edges, work->count, self->threads, &reached) < work->count;
    work->findings->reached_edges += reached;
    return YOKE_OK;
}

static yoke_status vertices_on_cpu(device *self, const void *arguments) {
    (void)self;
    const audit_arguments *work = arguments;
    for (uint32_t vertex = 0; vertex < work->rules.vertices; vertex++)
        audit_vertex(&work->rules, vertex, work->findings);
    return YOKE_OK;
}

static void list_audited(const void *arguments, footprint *used) {
    const audit_arguments *work = arguments;
    footprint_add(used, READS, work->rules.labels, work->rules.vertices * sizeof(bfs_label));
    footprint_add(used, READS, work->edges, work->count * sizeof(edge));
    footprint_add(used, READS | WRITES, work->rules.backed, backed_bytes(&work->rules));
    footprint_add(used, READS | WRITES, work->findings, sizeof *work->findings);
}

DEFINE_OPERATION(audit_edges, "verify edges", list_audited, edges_on_cpu);
DEFINE_OPERATION(audit_vertices, "verify vertices", list_audited, vertices_on_cpu);
