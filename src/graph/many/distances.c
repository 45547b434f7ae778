/* The matrix of depths from many sources, handed to the caller batch by batch or put in its memory. */
#include "base/abi.h"
#include "graph/many/many.h"

#include <stdlib.h>

typedef struct delivery {
    yoke_team *team;
    yoke_distances_receiver receive;
    void *context;
} delivery;

static yoke_status deliver(void *context, const many_results *batch) {
    const delivery *to = context;
    if (to->receive(to->context, batch->first, batch->count, batch->depths))
        return FAIL(&to->team->error, YOKE_CANCELLED, "the searches were stopped by their receiver");
    return YOKE_OK;
}

typedef struct host_matrix {
    int32_t *depths;
    uint64_t columns;
} host_matrix;

static yoke_status copy_rows(void *context, const many_results *batch) {
    const host_matrix *all = context;
    memcpy(all->depths + batch->first * all->columns, batch->depths,
           batch->count * all->columns * sizeof *all->depths);
    return YOKE_OK;
}

static yoke_status fill_matrix(yoke_graph *graph, many_request request, host_matrix all,
                               yoke_distances_result *result) {
    const callers_memory memory = {"the depths", all.depths,
                                   multiply_capped(request.count, all.columns * sizeof *all.depths),
                                   sizeof *all.depths};
    TRY(memory_find_holder(graph->team, &memory, &request.holder));
    request.wants_depths = request.holder == ON_HOST;
    request.receive = request.wants_depths ? copy_rows : NULL;
    request.context = &all;
    if (!request.wants_depths)
        request.matrix = memory;
    return many_search(graph, &request, result);
}

yoke_status yoke_distances(yoke_graph *graph, const yoke_distances_options *options,
                           yoke_distances_receiver receive, void *context, yoke_distances_result *result,
                           yoke_error *error) {
    REQUIRE(graph, error);
    yoke_distances_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
    if (!receive == !given.depths)
        return FAIL(error, YOKE_BAD_ARGUMENT, "distances need either `receive` or the options' `depths`");
    many_request request = {.count = given.source_count,
                            .wants_depths = true,
                            .verifies = given.verify != 0,
                            .most_rows = given.most_rows,
                            .receive = deliver,
                            .context = &(delivery){graph->team, receive, context}};
    yoke_distances_result ours = {0};
    uint32_t *sources = NULL;
    yoke_status status = many_find_sources(graph, given.sources, &request.count, &sources);
    request.sources = sources;
    if (status == YOKE_OK)
        status = receive
                     ? many_search(graph, &request, &ours)
                     : fill_matrix(graph, request, (host_matrix){given.depths, graph->input.vertices}, &ours);
    free(sources);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}
