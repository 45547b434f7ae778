#include "graph/copies.h"

#include "device/traced/tracer.h"
#include "graph/resident_edges.h"
#include "team/callers_memory.h"

#include <omp.h>

typedef struct recipe {
    yoke_edges edges;
    yoke_status (*equip)(yoke_graph *copy);
    /* If the edges lie on a device: each partition's copy of them. */
    edge *at_hand[MAX_DEVICES];
    pool pools[MAX_DEVICES];
} recipe;

typedef struct errand {
    copy_work work;
    void *context;
} errand;

static void on_each_device(graph_copies *copies, void (*work)(graph_copies *, int, const void *),
                           const void *details) {
#pragma omp parallel for num_threads(copies->count) schedule(static, 1) if (copies->count > 1)
    for (int i = 0; i < copies->count; i++) {
        omp_set_max_active_levels(omp_get_active_level() + 1);
        work(copies, i, details);
    }
}

static yoke_status pass_on(const graph_copies *copies, const graph_copy *own) {
    if (own->status != YOKE_OK)
        copies->original->team->error = own->error;
    return own->status;
}

static yoke_status open_team(yoke_team *whole, int index, graph_copy *own) {
    device *lent = &whole->parts[whole->first + index].device;
    yoke_team_options options = {sizeof options,
                                 lent->name,
                                 whole->check,
                                 .progress = index == 0 ? whole->options.progress : NULL,
                                 .context = whole->options.context,
                                 .most_partitions = 1};
    tracer_share(lent, &options);
    TRY(yoke_team_open(&options, &own->team, &own->error));
    own->team->parts[0].device.threads = lent->threads;
    own->team->parts[0].device.sharers = lent->sharers;
    return YOKE_OK;
}

static yoke_status make_room_for_edges(partition *part, void *context) {
    recipe *from = context;
    const resident_edges *resident = resident_edges_of(&from->edges.list);
    from->at_hand[part->index] = resident->edges;
    return part->index == resident->holder
               ? YOKE_OK
               : pool_allocate(&from->pools[part->index], &part->device, MEMORY_DEVICE,
                               from->edges.list.count * sizeof(edge), &from->at_hand[part->index]);
}

/* Brings all the edges within reach of every copy's team. */
static yoke_status provide_edges(yoke_graph *original, recipe *from) {
    const resident_edges *resident = resident_edges_of(&original->input);
    if (!resident)
        return graph_whole_edges(original, &from->edges.list);
    from->edges.list = original->input;
    TRY(team_run(original->team, make_room_for_edges, from));
    transfer moves[MAX_DEVICES];
    for (int p = 0; p < original->team->size; p++)
        moves[p] = (transfer){resident->holder, p, resident->edges, from->at_hand[p],
                              p == resident->holder ? 0 : original->input.count * sizeof(edge)};
    return team_transfer(original->team, moves, original->team->size);
}

/* The copy does not keep these edges, so a caller that will verify must fetch the original's first. */
static yoke_status build_from_device(const recipe *from, edge *at_hand, graph_copy *own) {
    resident_edges lent = {.team = own->team, .holder = 0, .edges = at_hand};
    yoke_edges edges = from->edges;
    edges.list.store = &lent.store;
    const callers_memory memory = {"the edges", at_hand, edges.list.count * sizeof(edge)};
    yoke_status status =
        team_conclude(own->team, memory_borrow(own->team, &memory, 0, lent.pools), &own->error);
    status = status ? status : yoke_graph_build(own->team, &edges, &own->graph, &own->error);
    team_release(own->team, lent.pools);
    if (own->graph)
        own->graph->input.store = NULL;
    return status;
}

static yoke_status build_copy(const yoke_graph *original, int index, const recipe *from, graph_copy *own) {
    TRY(open_team(original->team, index, own));
    TRY(from->at_hand[index] ? build_from_device(from, from->at_hand[index], own)
                             : yoke_graph_build(own->team, &from->edges, &own->graph, &own->error));
    yoke_graph *built = own->graph;
    if (original->is_reversed)
        TRY(yoke_graph_reverse(built, &built, &own->error));
    own->graph = built;
    return team_conclude(own->team, from->equip(own->graph), &own->error);
}

static void make_copy(graph_copies *copies, int index, const void *from) {
    copies->of[index].status = build_copy(copies->original, index, from, &copies->of[index]);
}

yoke_status copies_drop(graph_copies *copies, yoke_status status) {
    for (graph_copy *own = copies->of; own < copies->of + copies->count; own++) {
        yoke_graph_destroy(own->graph && own->graph->is_reversed ? own->graph->reverse : own->graph);
        own->status = yoke_team_close(own->team, &own->error);
        status = status ? status : pass_on(copies, own);
        *own = (graph_copy){0};
    }
    copies->count = 0;
    return status;
}

/* Lets the ranks agree, before they gather the edges, that there is no room for the rows or on a host. */
static yoke_status find_lack_of_room(const yoke_graph *graph, uint64_t *lacks_room) {
    yoke_team *team = graph->team;
    uint64_t available = UINT64_MAX;
    TRY(team_free_share(team, &available));
    const uint64_t one_side = graph->arcs * sizeof(uint32_t) + graph->input.vertices * sizeof(uint64_t);
    const uint64_t edges = resident_edges_of(&graph->input) ? graph->input.count * sizeof(edge) : 0;
    *lacks_room = (graph->is_symmetric ? one_side : 2 * one_side) + edges > available;
    if (team->ranks && graph->input.rule.kind == GENERATOR_NONE)
        *lacks_room |=
            graph->input.total * sizeof(edge) > host_free_memory() / 2 / (uint64_t)team->ranks->host_size;
    return ranks_combine(team->ranks, COMBINE_OR, lacks_room, 1, &team->error);
}

yoke_status copies_make(graph_copies *copies, yoke_graph *original, yoke_status (*equip)(yoke_graph *copy)) {
    yoke_team *team = original->team;
    copies->original = original;
    uint64_t lacks_room = 0;
    TRY(find_lack_of_room(original, &lacks_room));
    if (lacks_room)
        return YOKE_OK;
    recipe from = {{.info = original->info}, equip};
    const yoke_status gathered = provide_edges(original, &from);
    if (gathered == YOKE_OK) {
        copies->count = team->end - team->first;
        on_each_device(copies, make_copy, &from);
    }
    if (resident_edges_of(&from.edges.list))
        team_release(team, from.pools);
    edge_list_free(&from.edges.list);
    TRY(gathered);
    for (const graph_copy *own = copies->of; own < copies->of + copies->count; own++) {
        lacks_room |= own->status == YOKE_OUT_OF_MEMORY;
        TRY(own->status == YOKE_OUT_OF_MEMORY ? YOKE_OK : pass_on(copies, own));
    }
    TRY(ranks_combine(team->ranks, COMBINE_OR, &lacks_room, 1, &team->error));
    return lacks_room ? copies_drop(copies, YOKE_OK) : YOKE_OK;
}

static void run_errand(graph_copies *copies, int index, const void *details) {
    const errand *job = details;
    graph_copy *own = &copies->of[index];
    own->status = team_conclude(own->team, job->work(job->context, index, own->graph), &own->error);
}

yoke_status copies_run(graph_copies *copies, copy_work work, void *context) {
    copies->original->team->took_device_route = false;
    on_each_device(copies, run_errand, &(errand){work, context});
    for (int i = 0; i < copies->count; i++)
        TRY(pass_on(copies, &copies->of[i]));
    return YOKE_OK;
}
