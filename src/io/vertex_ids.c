/* Gives the ids of an edge list dense positions, in memory that follows the edges and not the largest id. */
#include "core/host.h"
#include "core/sort.h"
#include "io/graph_reader.h"

#include <inttypes.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

static yoke_status set_vertices(edge_list *list, uint64_t count, const input_file *file, yoke_error *error) {
    if (count > MAX_VERTICES)
        return FAIL(error, YOKE_BAD_INPUT, "%s: it has %" PRIu64 " vertices; the limit is %u", file->name,
                    count, MAX_VERTICES);
    list->vertices = (uint32_t)count;
    return host_allocate(&list->ids, count, sizeof *list->ids, "the vertex ids", error);
}

/* For ids below `bound`, which is no more than there are of them: a table beats sorting. */
static yoke_status number_by_table(edge_list *list, const uint64_t *ends, uint64_t bound, uint32_t *positions,
                                   const input_file *file, yoke_error *error) {
    memset(positions, 0, bound * sizeof *positions);
    uint64_t count = 0;
    for (uint64_t i = 0; i < 2 * list->count; i++) {
        count += !positions[ends[i]];
        positions[ends[i]] = 1;
    }
    TRY(set_vertices(list, count, file, error));
    uint32_t next = 0;
    for (uint64_t id = 0; id < bound; id++) {
        if (positions[id]) {
            list->ids[next] = id;
            positions[id] = next++;
        }
    }
#pragma omp parallel for if (list->count > 10000)
    for (uint64_t i = 0; i < list->count; i++)
        list->edges[i] = (edge){positions[ends[2 * i]], positions[ends[2 * i + 1]]};
    return YOKE_OK;
}

static yoke_status number_by_sorting(edge_list *list, const uint64_t *ends, uint64_t bound, uint64_t *keys,
                                     const input_file *file, yoke_error *error) {
    const uint64_t total = 2 * list->count;
    memcpy(keys, ends, total * sizeof *keys);
    const uint64_t count = sort_unique(keys, keys + total, total, bits_for(bound), omp_get_max_threads());
    TRY(set_vertices(list, count, file, error));
    memcpy(list->ids, keys, count * sizeof *keys);
#pragma omp parallel for if (list->count > 10000)
    for (uint64_t i = 0; i < list->count; i++)
        list->edges[i] = (edge){(uint32_t)lower_bound_u64(keys, count, ends[2 * i]),
                                (uint32_t)lower_bound_u64(keys, count, ends[2 * i + 1])};
    return YOKE_OK;
}

yoke_status edge_list_from_ids(edge_list *list, const uint64_t *ends, const input_file *file,
                               yoke_error *error) {
    const uint64_t total = 2 * list->count;
    uint64_t bound = 0;
    for (uint64_t i = 0; i < total; i++)
        bound = max_u64(bound, ends[i] + 1);
    TRY(host_allocate(&list->edges, list->count, sizeof(edge), "the edges", error));
    const bool is_dense = bound <= total;
    void *scratch = NULL;
    TRY(host_allocate(&scratch, is_dense ? bound : 2 * total, is_dense ? sizeof(uint32_t) : sizeof(uint64_t),
                      "numbering the vertices", error));
    const yoke_status status = is_dense ? number_by_table(list, ends, bound, scratch, file, error)
                                        : number_by_sorting(list, ends, bound, scratch, file, error);
    free(scratch);
    return status;
}
