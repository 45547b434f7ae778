/* The matrix of depths from many sources, handed to the caller batch by batch. */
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

yoke_status yoke_distances(yoke_graph *graph, const yoke_distances_options *options,
                           yoke_distances_receiver receive, void *context, yoke_distances_result *result,
                           yoke_error *error) {
    REQUIRE(graph, error);
    REQUIRE(receive, error);
    yoke_distances_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_check(result, error));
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
    status = status ? status : many_search(graph, &request, &ours);
    free(sources);
    abi_write(result, &ours, sizeof ours);
    return team_conclude(graph->team, status, error);
}
