#include "graph/copies.h"

#include "device/traced/tracer.h"

#include <omp.h>

typedef struct recipe {
    yoke_edges edges;
    yoke_status (*equip)(yoke_graph *copy);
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

static yoke_status build_copy(const yoke_graph *original, int index, const recipe *from, graph_copy *own) {
    TRY(open_team(original->team, index, own));
    yoke_graph *built = NULL;
    TRY(yoke_graph_build(own->team, &from->edges, &built, &own->error));
    own->graph = built;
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
    *lacks_room = (graph->is_symmetric ? one_side : 2 * one_side) > available;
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
    const yoke_status gathered = graph_whole_edges(original, &from.edges.list);
    if (gathered == YOKE_OK) {
        copies->count = team->end - team->first;
        on_each_device(copies, make_copy, &from);
    }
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
