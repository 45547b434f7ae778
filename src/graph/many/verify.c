/* Checks many searches by repeating each in the plainest way. */
#include "graph/many/many.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>

enum { SEARCHES_A_THREAD = 4 }; /* between reports of progress */

/* Counts each row's arcs at the offset after the next, and then places them, which moves that offset on. */
static void visit_arcs(plain_rows *rows, const yoke_graph *graph, const edge_list *list) {
    for (uint64_t i = 0; i < list->count; i++) {
        const uint32_t ends[] = {list->edges[i].from, list->edges[i].to};
        for (int tail = 0; tail < 2; tail++) {
            if (!graph->is_symmetric && tail != graph->is_reversed)
                continue;
            if (rows->neighbours)
                rows->neighbours[rows->offsets[ends[tail] + 1]++] = ends[!tail];
            else
                rows->offsets[ends[tail] + 2]++;
        }
    }
}

static yoke_status fill_rows(plain_rows *rows, const yoke_graph *graph, edge_list *list) {
    yoke_error *error = &graph->team->error;
    const uint64_t offsets = (uint64_t)list->vertices + 2;
    TRY(edge_list_materialise(list, error));
    TRY(host_allocate(&rows->offsets, offsets, sizeof *rows->offsets, "verifying the searches", error));
    memset(rows->offsets, 0, offsets * sizeof *rows->offsets);
    visit_arcs(rows, graph, list);
    for (uint64_t i = 1; i < offsets; i++)
        rows->offsets[i] += rows->offsets[i - 1];
    TRY(host_allocate(&rows->neighbours, rows->offsets[offsets - 1], sizeof *rows->neighbours,
                      "verifying the searches", error));
    visit_arcs(rows, graph, list);
    return YOKE_OK;
}

yoke_status plain_rows_make(plain_rows *rows, yoke_graph *graph) {
    TRY(edge_list_materialise(&graph->input, &graph->team->error));
    edge_list list;
    yoke_status status = graph_whole_edges(graph, &list);
    status = status ? status : fill_rows(rows, graph, &list);
    edge_list_free(&list);
    return status;
}

void plain_rows_free(plain_rows *rows) {
    free(rows->offsets);
    free(rows->neighbours);
}

/* `space` has two entries for each vertex. */
static bool search_holds(const plain_rows *rows, uint32_t vertices, const many_results *claimed,
                         uint64_t index, int32_t *space) {
    int32_t *depths = memset(space, 0xff, vertices * sizeof *space);
    uint32_t *queue = (uint32_t *)space + vertices;
    depths[queue[0] = claimed->sources[index]] = 0;
    search_sums sums = {.reached = 1};
    for (uint64_t next = 0, level_start = 0; next < sums.reached; next++) {
        const int32_t depth = depths[queue[next]];
        for (uint64_t arc = rows->offsets[queue[next]]; arc < rows->offsets[queue[next] + 1]; arc++)
            if (depths[rows->neighbours[arc]] < 0)
                depths[queue[sums.reached++] = rows->neighbours[arc]] = depth + 1;
        sums.eccentricity = (uint64_t)depth;
        sums.depth_sum += (uint64_t)depth;
        if (next + 1 < sums.reached && depths[queue[next + 1]] == depth)
            continue;
        sums.harmonic += depth ? (double)(next + 1 - level_start) / depth : 0;
        level_start = next + 1;
    }
    const search_sums *given = &claimed->sums[index];
    return given->reached == sums.reached && given->eccentricity == sums.eccentricity &&
           given->depth_sum == sums.depth_sum && given->harmonic == sums.harmonic &&
           (!claimed->depths ||
            memcmp(claimed->depths + index * vertices, depths, vertices * sizeof *depths) == 0);
}

static yoke_status verify_all(const plain_rows *rows, yoke_graph *graph, const many_results *claimed,
                              uint64_t total, uint64_t threads, int32_t *space) {
    const uint32_t vertices = graph->input.vertices;
    for (uint64_t first = 0; first < claimed->count; first += threads * SEARCHES_A_THREAD) {
        const uint64_t end = min_u64(first + threads * SEARCHES_A_THREAD, claimed->count);
        uint64_t wrong = UINT64_MAX;
#pragma omp parallel for num_threads((int)threads) schedule(dynamic)                                         \
    reduction(min                                                                                            \
              : wrong) if (rows->offsets[vertices] > PARALLEL_ITEMS)
        for (uint64_t i = first; i < end; i++)
            if (!search_holds(rows, vertices, claimed, i,
                              space + 2 * (uint64_t)omp_get_thread_num() * vertices))
                wrong = min_u64(wrong, i);
        if (wrong != UINT64_MAX)
            return FAIL(&graph->team->error, YOKE_WRONG_RESULT,
                        "the search from %" PRId64 " differs from a plain one on the host",
                        edge_list_id(&graph->input, claimed->sources[wrong]));
        TRY(team_progress(graph->team, "searches", claimed->first + end, total));
    }
    return YOKE_OK;
}

yoke_status plain_rows_verify(const plain_rows *rows, yoke_graph *graph, const many_results *claimed,
                              uint64_t total) {
    const uint64_t threads = min_u64((uint64_t)ranks_threads(graph->team->ranks), claimed->count);
    int32_t *space = NULL;
    TRY(host_allocate(&space, 2 * threads * graph->input.vertices, sizeof *space, "verifying the searches",
                      &graph->team->error));
    const yoke_status status = verify_all(rows, graph, claimed, total, threads, space);
    free(space);
    return status;
}
