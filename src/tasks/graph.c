/* Making graphs, and choosing vertices of them. */
#include "tasks/graph.h"

#include "core/abi.h"
#include "core/host.h"
#include "io/graph_reader.h"
#include "team/ring.h"

#include <inttypes.h>
#include <stdlib.h>

/* Where a graph's edges come from: a file, a generator, or else the pairs in `ends`. */
typedef struct origin {
    const char *path, *generator;
    const int64_t *ends;
    uint64_t vertices, edges;
} origin;

static yoke_status make(yoke_graph *graph, origin from, const yoke_graph_options *options) {
    edge_list *input = &graph->input;
    yoke_error *error = &graph->team->error;
    if ((unsigned)options->direction > YOKE_UNDIRECTED)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_direction", options->direction);
    const double started = host_seconds();
    if (from.path)
        TRY(graph_read(input, from.path, options->format, error));
    else if (from.generator)
        TRY(edge_list_from_generator(input, from.generator, options->seed, error));
    else
        TRY(edge_list_from_pairs(input, from.vertices, from.ends, from.edges, error));
    const double loaded = host_seconds();

    const bool is_directed = (options->direction ? options->direction : input->declared) == YOKE_DIRECTED;
    graph->is_symmetric = !is_directed || input->is_mirrored;
    if (is_directed && input->is_mirrored)
        team_notice(graph->team, "the matrix is symmetric, so every entry is an arc in both directions");
    TRY(graph_build(graph));
    graph->info = (yoke_graph_info){.vertices = input->vertices,
                                    .edges = is_directed ? graph->arcs : graph->arcs / 2,
                                    .input_edges = input->count,
                                    .directed = is_directed,
                                    .declared = input->declared,
                                    .load_seconds = loaded - started,
                                    .setup_seconds = host_seconds() - loaded};
    return YOKE_OK;
}

static yoke_status open_graph(yoke_team *team, origin from, const yoke_graph_options *options,
                              yoke_graph **graph, yoke_error *error) {
    if (!team || !graph)
        return FAIL(error, YOKE_BAD_ARGUMENT, "making a graph needs a team and somewhere to put it");
    *graph = NULL;
    if (!from.path && !from.generator && !from.ends && (from.edges > 0 || from.vertices == 0))
        return FAIL(error, YOKE_BAD_ARGUMENT, "the graph's path, generator or edges are NULL");
    yoke_graph_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    yoke_graph *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_HOST_MEMORY(error, sizeof *made);
    made->team = team;
    const yoke_status status = team_conclude(team, make(made, from, &given), error);
    if (status == YOKE_OK)
        *graph = made;
    else
        yoke_graph_destroy(made);
    return status;
}

yoke_status yoke_graph_create(yoke_team *team, uint64_t vertices, const int64_t *ends, uint64_t edges,
                              const yoke_graph_options *options, yoke_graph **graph, yoke_error *error) {
    return open_graph(team, (origin){.ends = ends, .vertices = vertices, .edges = edges}, options, graph,
                      error);
}

yoke_status yoke_graph_load(yoke_team *team, const char *path, const yoke_graph_options *options,
                            yoke_graph **graph, yoke_error *error) {
    return open_graph(team, (origin){.path = path}, options, graph, error);
}

yoke_status yoke_graph_generate(yoke_team *team, const char *recipe, const yoke_graph_options *options,
                                yoke_graph **graph, yoke_error *error) {
    return open_graph(team, (origin){.generator = recipe}, options, graph, error);
}

void yoke_graph_destroy(yoke_graph *graph) {
    if (!graph)
        return;
    team_release(graph->team, graph->pools);
    edge_list_free(&graph->input);
    free(graph->out_degrees);
    free(graph->level_sizes);
    free(graph);
}

yoke_status yoke_graph_describe(const yoke_graph *graph, yoke_graph_info *info, yoke_error *error) {
    REQUIRE(graph, error);
    TRY(abi_check(info, error));
    abi_write(info, &graph->info, sizeof graph->info);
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
    const bfs_part *state = &graph->parts[part->index].state;
    degree_stream stream = {graph->out_degrees + state->begin, 0};
    return ring_download(part, state->out.offsets + 1, state->rows * sizeof(uint64_t), take_offsets, &stream);
}

static yoke_status graph_fetch_degrees(yoke_graph *graph) {
    if (graph->out_degrees)
        return YOKE_OK;
    TRY(host_allocate(&graph->out_degrees, graph->input.vertices, sizeof(uint32_t), "the degrees",
                      &graph->team->error));
    const yoke_status status = team_run(graph->team, fetch_own_degrees, graph);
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
