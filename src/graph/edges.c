/* Edges from a file or a generator. */
#include "base/abi.h"
#include "base/host.h"
#include "base/process.h"
#include "graph/graph.h"
#include "io/graph/reader.h"

#include <stdlib.h>

static yoke_status make(yoke_edges *edges, edge_origin from, const yoke_graph_options *options,
                        yoke_error *error) {
    edge_list *list = &edges->list;
    if ((unsigned)options->direction > YOKE_UNDIRECTED)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_direction", options->direction);
    const double started = host_seconds();
    if (from.path)
        TRY(graph_read(list, &edges->notes, from.path, options, (text_sizes){0}, error));
    else
        TRY(edge_list_from_generator(list, from.generator, options->seed, error));
    list->total = list->count;
    list->has_raw_names = options->raw_names;
    if (from.path && ranks_size(options->ranks) > 1) {
        edges->sharers = options->ranks;
        TRY(ranks_combine(options->ranks, COMBINE_SUM, &list->total, 1, error));
    }
    edges->info = (yoke_graph_info){.vertices = list->vertices,
                                    .input_edges = list->total - list->unlisted,
                                    .directed = (options->direction ? options->direction : list->declared) ==
                                                YOKE_DIRECTED,
                                    .declared = list->declared,
                                    .load_seconds = host_seconds() - started,
                                    .has_names = list->names != NULL};
    return edge_list_allow_sharing(list, error);
}

yoke_status edges_open(edge_origin from, const yoke_graph_options *options, yoke_edges **edges,
                       yoke_error *error) {
    REQUIRE(edges, error);
    *edges = NULL;
    if (!from.path && !from.generator)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the graph's path or generator is NULL");
    process_forks();
    yoke_graph_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    given.ranks = from.team ? from.team->ranks : given.ranks;
    yoke_error unread;
    error = error ? error : &unread;
    yoke_edges *made = calloc(1, sizeof *made);
    yoke_status status = made ? make(made, from, &given, error) : FAIL_HOST_MEMORY(error, sizeof *made);
    status = ranks_conclude(given.ranks, status, error);
    if (status == YOKE_OK)
        *edges = made;
    else
        yoke_edges_destroy(made);
    return status;
}

yoke_status yoke_edges_load(const char *path, const yoke_graph_options *options, yoke_edges **edges,
                            yoke_error *error) {
    return edges_open((edge_origin){.path = path}, options, edges, error);
}

yoke_status yoke_edges_generate(const char *recipe, const yoke_graph_options *options, yoke_edges **edges,
                                yoke_error *error) {
    return edges_open((edge_origin){.generator = recipe}, options, edges, error);
}

yoke_status yoke_edges_describe(const yoke_edges *edges, yoke_graph_info *info, yoke_error *error) {
    REQUIRE(edges, error);
    TRY(abi_check(info, error));
    abi_write(info, &edges->info, sizeof edges->info);
    return YOKE_OK;
}

void yoke_edges_destroy(yoke_edges *edges) {
    if (edges)
        edge_list_free(&edges->list);
    free(edges);
}
