/* Checks components by finding them again, on one thread, and an edge at a time. */
#include "graph/components/components.h"

#include <inttypes.h>
#include <stdlib.h>

static uint32_t leader_of(uint32_t *leaders, uint32_t vertex) {
    while (leaders[vertex] != vertex)
        vertex = leaders[vertex] = leaders[leaders[vertex]];
    return vertex;
}

static yoke_status compare(yoke_graph *graph, const edge_list *list, const uint32_t *least,
                           uint32_t *leaders) {
    for (uint32_t v = 0; v < list->vertices; v++)
        leaders[v] = v;
    for (uint64_t i = 0; i < list->count; i++) {
        const uint32_t from = leader_of(leaders, list->edges[i].from);
        const uint32_t to = leader_of(leaders, list->edges[i].to);
        leaders[max_u64(from, to)] = (uint32_t)min_u64(from, to);
    }
    for (uint32_t v = 0; v < list->vertices; v++)
        if (leader_of(leaders, v) != least[v])
            return FAIL(&graph->team->error, YOKE_WRONG_RESULT,
                        "vertex %" PRId64 " was not put in its component, whose least vertex is %" PRId64,
                        edge_list_id(&graph->input, v), edge_list_id(&graph->input, leader_of(leaders, v)));
    return YOKE_OK;
}

yoke_status verify_components(yoke_graph *graph, const uint32_t *least) {
    yoke_error *error = &graph->team->error;
    TRY(edge_list_materialise(&graph->input, error));
    edge_list list;
    uint32_t *leaders = NULL;
    yoke_status status = graph_whole_edges(graph, &list);
    status = status ? status : edge_list_materialise(&list, error);
    status = status
                 ? status
                 : host_allocate(&leaders, list.vertices, sizeof *leaders, "verifying the components", error);
    status = status ? status : compare(graph, &list, least, leaders);
    free(leaders);
    edge_list_free(&list);
    return status;
}
