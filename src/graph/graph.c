/* Making graphs, and choosing vertices of them. */
#include "graph/graph.h"

#include "base/abi.h"
#include "base/host.h"
#include "graph/resident_edges.h"
#include "io/text/numbers.h"
#include "team/ring.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t edges_checksum(const edge_list *list) {
    uint64_t sum = 0;
    for (uint64_t i = 0; list->rule.kind == GENERATOR_NONE && i < list->count; i++)
        sum += checksum_term(i, (uint64_t)list->edges[i].from << 32 | list->edges[i].to);
    return sum;
}

static yoke_status take_share(yoke_graph *graph, const yoke_edges *edges) {
    yoke_team *team = graph->team;
    edge_list *input = &graph->input;
    if (edges->sharers && edges->sharers != team->ranks)
        return FAIL(&team->error, YOKE_BAD_ARGUMENT,
                    "the edges are shared between other ranks than the team's");
    *input = edge_list_share(&edges->list);
    uint64_t checksum = 0;
    if (team->ranks && !edges->sharers) {
        /* A program may well give each rank different edges, most of which would be dropped here. */
        checksum = edges_checksum(input);
        edge_list_narrow(input, ranks_share(team->ranks, input->total));
    }
    const uint64_t outline[] = {input->vertices,
                                input->total,
                                checksum,
                                input->rule.kind,
                                input->rule.columns,
                                input->rule.state,
                                (uint64_t)edges->info.directed};
    return ranks_require_same(team->ranks, outline, sizeof outline, "the graph", &team->error);
}

static yoke_status build(yoke_graph *graph, const yoke_edges *edges) {
    const double started = host_seconds();
    const bool is_directed = edges->info.directed;
    TRY(take_share(graph, edges));
    graph->is_symmetric = !is_directed || graph->input.is_mirrored;
    for (int i = 0; i < edges->notes.count; i++)
        team_notice(graph->team, "%s", edges->notes.texts[i]);
    if (is_directed && graph->input.is_mirrored)
        team_notice(graph->team, "the matrix is symmetric, so every entry is an arc in both directions");
    TRY(graph_build(graph));
    graph->info = edges->info;
    graph->info.edges = is_directed ? graph->arcs : graph->arcs / 2;
    graph->info.setup_seconds = host_seconds() - started;
    return YOKE_OK;
}

yoke_status graph_validate_targets(const yoke_team *team, yoke_graph **graph, yoke_error *error) {
    if (graph)
        *graph = NULL;
    if (!team || !graph)
        return FAIL(error, YOKE_BAD_ARGUMENT, "making a graph needs a team and somewhere to put it");
    return YOKE_OK;
}

yoke_status yoke_graph_build(yoke_team *team, const yoke_edges *edges, yoke_graph **graph,
                             yoke_error *error) {
    TRY(graph_validate_targets(team, graph, error));
    REQUIRE(edges, error);
    yoke_graph *made = calloc(1, sizeof *made);
    if (!made)
        return team_conclude(team, FAIL_HOST_MEMORY(&team->error, sizeof *made), error);
    made->team = team;
    team_hold(team);
    const yoke_status status = team_conclude(team, build(made, edges), error);
    if (status == YOKE_OK)
        *graph = made;
    else
        yoke_graph_destroy(made);
    return status;
}

static yoke_status open_graph(yoke_team *team, edge_origin from, const yoke_graph_options *options,
                              yoke_graph **graph, yoke_error *error) {
    TRY(graph_validate_targets(team, graph, error));
    yoke_edges *edges = NULL;
    from.team = team;
    TRY(edges_open(from, options, &edges, error));
    const yoke_status status = yoke_graph_build(team, edges, graph, error);
    yoke_edges_destroy(edges);
    return status;
}

yoke_status yoke_graph_load(yoke_team *team, const char *path, const yoke_graph_options *options,
                            yoke_graph **graph, yoke_error *error) {
    return open_graph(team, (edge_origin){.path = path}, options, graph, error);
}

yoke_status yoke_graph_generate(yoke_team *team, const char *recipe, const yoke_graph_options *options,
                                yoke_graph **graph, yoke_error *error) {
    return open_graph(team, (edge_origin){.generator = recipe}, options, graph, error);
}

/* A reverse owns no rows. */
static void free_graph(yoke_graph *graph) {
    for (graph_workspace *gone = graph->workspaces; gone; gone = graph->workspaces) {
        graph->workspaces = gone->next;
        gone->destroy(graph, gone);
        free(gone);
    }
    team_release(graph->team, graph->pools);
    team_let_go(graph->team);
    edge_list_free(&graph->input);
    free(graph->out_degrees);
    free(graph);
}

void yoke_graph_destroy(yoke_graph *graph) {
    if (!graph || graph->is_reversed)
        return;
    if (graph->reverse)
        free_graph(graph->reverse);
    free_graph(graph);
}

static yoke_status make_reverse(yoke_graph *graph) {
    /* Edges on a device stay there, and the reverse would fetch a copy of its own. */
    if (!resident_edges_of(&graph->input))
        TRY(edge_list_allow_sharing(&graph->input, &graph->team->error));
    yoke_graph *made = malloc(sizeof *made);
    if (!made)
        return FAIL_HOST_MEMORY(&graph->team->error, sizeof *made);
    *made = (yoke_graph){.team = graph->team,
                         .input = edge_list_share(&graph->input),
                         .info = graph->info,
                         .is_reversed = true,
                         .reverse = graph,
                         .arcs = graph->arcs,
                         .degree_bound = graph->degree_bound};
    memcpy(made->cuts, graph->cuts, sizeof made->cuts);
    for (int p = 0; p < graph->team->size; p++) {
        made->parts[p] = graph->parts[p];
        made->parts[p].out = graph->parts[p].in;
        made->parts[p].in = graph->parts[p].out;
    }
    team_hold(graph->team);
    graph->reverse = made;
    return YOKE_OK;
}

yoke_status yoke_graph_reverse(yoke_graph *graph, yoke_graph **reversed, yoke_error *error) {
    REQUIRE(reversed, error);
    *reversed = NULL;
    REQUIRE(graph, error);
    TRY(team_conclude(graph->team, graph->is_symmetric || graph->reverse ? YOKE_OK : make_reverse(graph),
                      error));
    *reversed = graph->is_symmetric ? graph : graph->reverse;
    return YOKE_OK;
}

yoke_status yoke_graph_describe(const yoke_graph *graph, yoke_graph_info *info, yoke_error *error) {
    REQUIRE(graph, error);
    TRY(abi_check(info, error));
    abi_write(info, &graph->info, sizeof graph->info);
    return YOKE_OK;
}

yoke_status yoke_graph_find(const yoke_graph *graph, const char *text, int64_t *id, yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(text, error);
    REQUIRE(id, error);
    const edge_list *input = &graph->input;
    const int64_t first = edge_list_id(input, 0);
    uint64_t number = 0;
    uint32_t position = NO_VERTEX;
    if (input->names)
        position = edge_list_find_name(input, text);
    else if (!parse_whole(substring_of(text), ';', &number))
        position = edge_list_find(input, (int64_t)number);
    if (position == NO_VERTEX && input->names)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the graph has no vertex '%s'; its vertices are names, such as '%s'", text,
                    edge_list_name(input, 0));
    if (position == NO_VERTEX && (int64_t)number > first &&
        (int64_t)number < edge_list_id(input, input->vertices - 1))
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the graph has no vertex %s: it is in no edge, and --vertices adds those that have none",
                    text);
    if (position == NO_VERTEX)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "the graph has no vertex %s; its ids lie between %" PRId64 " and %" PRId64, text, first,
                    edge_list_id(input, input->vertices - 1));
    *id = edge_list_id(input, position);
    return YOKE_OK;
}

const char *yoke_graph_name(const yoke_graph *graph, int64_t id) {
    const bool exists = graph && graph->input.names && (uint64_t)id < graph->input.vertices;
    return exists ? edge_list_name(&graph->input, (uint64_t)id) : NULL;
}

yoke_status graph_find_vertex(const yoke_graph *graph, int64_t id, uint32_t *vertex) {
    const edge_list *input = &graph->input;
    *vertex = edge_list_find(input, id);
    if (*vertex == NO_VERTEX)
        return FAIL(&graph->team->error, YOKE_BAD_ARGUMENT,
                    "the graph has no vertex %" PRId64 "; its ids lie between %" PRId64 " and %" PRId64, id,
                    edge_list_id(input, 0), edge_list_id(input, input->vertices - 1));
    return YOKE_OK;
}

yoke_status graph_find_workspace(yoke_graph *graph, size_t bytes,
                                 void (*destroy)(yoke_graph *, graph_workspace *), void *found) {
    graph_workspace **link = &graph->workspaces;
    while (*link && (*link)->destroy != destroy)
        link = &(*link)->next;
    if (!*link && !(*link = calloc(1, bytes)))
        return FAIL_HOST_MEMORY(&graph->team->error, bytes);
    (*link)->destroy = destroy;
    memcpy(found, (void *)link, sizeof(void *));
    return YOKE_OK;
}

yoke_status graph_gather(yoke_graph *graph, void *items, size_t item_bytes) {
    uint64_t bounds[MAX_PARTITIONS + 1];
    for (int p = 0; p <= graph->team->size; p++)
        bounds[p] = graph->cuts[p];
    return team_gather_between(graph->team, items, bounds, item_bytes);
}

static yoke_status gather_edges(yoke_graph *graph, edge_list *whole) {
    yoke_ranks *ranks = graph->team->ranks;
    yoke_error *error = &graph->team->error;
    TRY(edge_list_materialise(&graph->input, error));
    const int own = ranks_index(ranks);
    range shares[MAX_PARTITIONS];
    shares[own].end = graph->input.count * sizeof(edge);
    TRY(ranks_gather_items(ranks, shares, sizeof *shares, error));
    for (int r = 0; r < ranks_size(ranks); r++) {
        shares[r].begin = r ? shares[r - 1].end : 0;
        shares[r].end += shares[r].begin;
    }
    TRY(host_allocate(&whole->edges, whole->total, sizeof(edge), "a copy of all the edges", error));
    if (graph->input.count > 0)
        memcpy((char *)whole->edges + shares[own].begin, graph->input.edges, range_length(shares[own]));
    TRY(ranks_gather(ranks, whole->edges, shares, error));
    return edge_list_allow_sharing(whole, error);
}

yoke_status graph_whole_edges(yoke_graph *graph, edge_list *whole) {
    const edge_list *input = &graph->input;
    *whole = (edge_list){input->vertices, input->total, input->total, .rule = input->rule,
                         .is_mirrored = input->is_mirrored};
    if (graph->team->ranks)
        return input->rule.kind == GENERATOR_NONE ? gather_edges(graph, whole) : YOKE_OK;
    TRY(edge_list_allow_sharing(&graph->input, &graph->team->error));
    *whole = edge_list_share(input);
    return YOKE_OK;
}

typedef struct degree_stream {
    uint32_t *next;
    uint64_t previous; /* offset */
} degree_stream;

static yoke_status take_offsets(partition *part, void *context, void *chunk, uint64_t offset,
                                uint64_t bytes) {
    (void)part, (void)offset;
    degree_stream *stream = context;
    const uint64_t *offsets = chunk;
    for (uint64_t i = 0; i < bytes / sizeof *offsets; i++) {
        *stream->next++ = (uint32_t)(offsets[i] - stream->previous);
        stream->previous = offsets[i];
    }
    return YOKE_OK;
}

static yoke_status fetch_own_degrees(partition *part, void *context) {
    const yoke_graph *graph = context;
    const graph_part *own = &graph->parts[part->index];
    degree_stream stream = {graph->out_degrees + own->begin, 0};
    return ring_download(part, own->out.offsets + 1, own->rows * sizeof(uint64_t), take_offsets, &stream);
}

static yoke_status graph_fetch_degrees(yoke_graph *graph) {
    if (graph->out_degrees)
        return YOKE_OK;
    TRY(host_allocate(&graph->out_degrees, graph->input.vertices, sizeof(uint32_t), "the degrees",
                      &graph->team->error));
    yoke_status status = team_run(graph->team, fetch_own_degrees, graph);
    status = status ? status : graph_gather(graph, graph->out_degrees, sizeof *graph->out_degrees);
    if (status != YOKE_OK) {
        free(graph->out_degrees);
        graph->out_degrees = NULL;
    }
    return status;
}

yoke_status graph_busiest_vertex(yoke_graph *graph, uint32_t *vertex) {
    TRY(graph_fetch_degrees(graph));
    *vertex = 0;
    for (uint32_t v = 1; v < graph->input.vertices; v++)
        if (graph->out_degrees[v] > graph->out_degrees[*vertex])
            *vertex = v;
    return YOKE_OK;
}

/* The first `count` draws of a Fisher-Yates shuffle. */
static yoke_status sample(yoke_graph *graph, uint64_t seed, int64_t *ids, size_t count) {
    yoke_error *error = &graph->team->error;
    TRY(graph_fetch_degrees(graph));
    uint32_t *candidates = NULL;
    TRY(host_allocate(&candidates, graph->input.vertices, sizeof *candidates, "drawing sources", error));
    uint64_t found = 0;
    for (uint32_t v = 0; v < graph->input.vertices; v++)
        if (graph->out_degrees[v] > 0)
            candidates[found++] = v;
    /* Not the stream of a generator with the same seed, whose first edges it would pick. */
    const uint64_t state = random_state(~seed);
    for (size_t i = 0; i < count && count <= found; i++) {
        const uint64_t drawn = i + random_at(state, i) % (found - i);
        ids[i] = edge_list_id(&graph->input, candidates[drawn]);
        candidates[drawn] = candidates[i];
    }
    free(candidates);
    if (count > found)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "%zu sources were asked for, but only %" PRIu64 " vertices have an outgoing edge", count,
                    found);
    return YOKE_OK;
}

yoke_status yoke_graph_sample(yoke_graph *graph, uint64_t seed, int64_t *ids, size_t count,
                              yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(ids, error);
    return team_conclude(graph->team, sample(graph, seed, ids, count), error);
}
