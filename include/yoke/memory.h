/* Arrays and graphs from memory that is yours, on the host or on a GPU. yoke.h's conventions apply.
 *
 * Pointers. yoke finds out where each one lies. GPU memory must be on one of the team's GPUs, and goes from
 *           there to the partitions as halos do. Any other pointer that the host cannot read, or one that is
 *           not aligned for its type, is YOKE_BAD_ARGUMENT, and nothing has been launched by then.
 * Results.  yoke_graph_ids, yoke_bfs_gather, yoke_distances and yoke_components take such pointers too, and
 *           write to a GPU's without going through the host. In a yoke_bfs_receiver, give host memory.
 * Streams.  A call that uses your GPU memory first waits for the default stream. Other streams are yours to
 *           wait for. It returns with its own work finished, so any stream may then use the memory.
 */
#ifndef YOKE_MEMORY_H
#define YOKE_MEMORY_H

#include <yoke/yoke.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Arrays ---- */

/* Says which rows partition `index` would own of such an array. `shown->cells` is NULL. */
YOKE_API yoke_status yoke_array_split(const yoke_team *team, const yoke_array_spec *spec, int index,
                                      yoke_slab *shown, yoke_error *error);
/* Makes an array of your memory, without copying it. `cells` has a pointer for each partition, to the rows
 * that yoke_array_split gives it, on that partition's device; one without rows, or of another rank, is
 * ignored. The memory stays yours and must outlive the array. You may use it between calls, and every call
 * leaves its result there. It has no `halo`, so a stencil that needs one works on copies. */
YOKE_API yoke_status yoke_array_wrap(yoke_team *team, const yoke_array_spec *spec, void *const *cells,
                                     yoke_array **array, yoke_error *error);
/* Shows the memory of this rank's partition `index`. From then on the array stays where it is, as a wrapped
 * one does, and you may use the memory between calls. Destroying it then waits for all work on its GPUs. */
YOKE_API yoke_status yoke_array_slab(yoke_array *array, int index, yoke_slab *shown, yoke_error *error);

/* Copy `rows` rows, from `first_row` on, from and to your memory. `bytes` must be their exact size. A team
 * that spans ranks takes only host memory, and each rank gives or gets all the rows. */
YOKE_API yoke_status yoke_array_scatter_rows(yoke_array *array, uint64_t first_row, uint64_t rows,
                                             const void *memory, size_t bytes, yoke_error *error);
YOKE_API yoke_status yoke_array_gather_rows(yoke_array *array, uint64_t first_row, uint64_t rows,
                                            void *memory, size_t bytes, yoke_error *error);

/* ---- Graphs ---- */

/* Edge i leads from from[i * stride] to to[i * stride]. The arrays are all on the host, or all on one GPU. */
typedef struct yoke_edge_arrays {
    size_t size;
    /* The ids are 0 up to this, excluded. 0 means those that appear, which needs both ends, on the host. */
    uint64_t vertices;
    uint64_t edges;
    const void *from, *to;
    /* For compressed rows, leave `from` NULL; for columns, `to`. That end is v for the edges from offsets[v]
     * up to offsets[v + 1], which is excluded. The first offset is 0, and the last is `edges`. */
    const void *offsets;
    uint64_t stride;                /* in ids: 2 for pairs; by default 1 */
    yoke_dtype dtype, offset_dtype; /* YOKE_I32 or YOKE_I64; the offsets' is by default the ids' */
} yoke_edge_arrays;

/* The edges are copied. A GPU's stay on it, at 8 bytes each, and only `verify` copies them to the
 * host. An id or an offset that is out of range is YOKE_BAD_ARGUMENT, with its
 * position. Otherwise it fails as yoke_graph_build does. */
YOKE_API yoke_status yoke_graph_from_arrays(yoke_team *team, const yoke_edge_arrays *arrays,
                                            const yoke_graph_options *options, yoke_graph **graph,
                                            yoke_error *error);
/* Copies the vertices' ids, in order, to your memory. `vertices` must be the graph's count. */
YOKE_API yoke_status yoke_graph_ids(const yoke_graph *graph, int64_t *ids, size_t vertices,
                                    yoke_error *error);

#ifdef __cplusplus
}
#endif
#endif
