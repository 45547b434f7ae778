/* More that can be asked of a graph: paths, distances from many sources, closeness and components.
 * yoke.h's conventions apply. Every result but a path is the same on any devices. */
#ifndef YOKE_GRAPHS_H
#define YOKE_GRAPHS_H

#include <yoke/yoke.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives the graph with every edge turned round, which any function on graphs takes. It shares the graph's
 * rows, so nothing is built, but it keeps its own latest results. It belongs to `graph` and goes with it;
 * destroying it does nothing. An undirected graph is its own reverse. */
YOKE_API yoke_status yoke_graph_reverse(yoke_graph *graph, yoke_graph **reversed, yoke_error *error);

/* For yoke_bfs_options.verify: the same checks, against the edges as given, but run on the devices, which is
 * far quicker on a GPU. The host still does them for a search with a target, or if a device lacks the room.
 */
enum { YOKE_VERIFY_ON_DEVICES = 2 };

/* Follows the latest search's parents from `target`. `length` gets the number of vertices on the path, or 0
 * if the target was not reached, and `ids` gets them from the source on. That search's max_depth + 1 is
 * always `capacity` enough; too little is YOKE_BAD_ARGUMENT. */
YOKE_API yoke_status yoke_bfs_path(yoke_graph *graph, int64_t target, int64_t *ids, size_t capacity,
                                   size_t *length, yoke_error *error);

/* ---- One search from each of many sources ----
 *
 * Searches run in batches of up to 1,024, fitted to the free memory. If the graph fits on every device, each
 * takes batches on a copy of its own. Otherwise the searches run one by one as yoke_bfs, so either function
 * may replace the graph's latest search. A source that the graph lacks is YOKE_BAD_ARGUMENT. YOKE_CANCELLED
 * by `progress`; YOKE_WRONG_RESULT by `verify`, which repeats every search on the host. */

typedef struct yoke_distances_options {
    size_t size;
    const int64_t *sources; /* a row for each, in this order; none means every vertex, in id order */
    size_t source_count;
    size_t most_rows; /* in a batch; by default, as many as fit in 1 GiB */
    int verify;
    int32_t *depths; /* your memory for the whole matrix, on the host or a GPU; see memory.h */
} yoke_distances_options;

typedef struct yoke_distances_result {
    size_t size;
    uint64_t checksum;                     /* of each source's number of vertices at each depth */
    double setup_seconds, compute_seconds; /* the receiver's time is in neither */
} yoke_distances_result;

/* Gets `rows` rows of the matrix, from row `first_row` on. A row has each vertex's depth, in id order, or -1
 * if it is unreached. `depths` is host memory that lasts for the call. Batches come in order, on the calling
 * thread, and to every rank. It must not use the graph's team. A non-zero return is YOKE_CANCELLED. */
typedef int (*yoke_distances_receiver)(void *context, size_t first_row, size_t rows, const int32_t *depths);

/* The matrix of depths from sources to vertices. It goes batch by batch to `receive`, or else into the
 * options' `depths`; the other must be NULL. */
YOKE_API yoke_status yoke_distances(yoke_graph *graph, const yoke_distances_options *options,
                                    yoke_distances_receiver receive, void *context,
                                    yoke_distances_result *result, yoke_error *error);

typedef struct yoke_closeness_options {
    size_t size;
    const int64_t *sources; /* in any order, and repeats count once; none means every vertex */
    size_t source_count;
    int verify;
} yoke_closeness_options;

typedef struct yoke_closeness_result {
    size_t size;
    uint64_t checksum; /* as yoke_distances gives for these rows */
    double setup_seconds, compute_seconds;
    size_t source_count;
    /* Columns with an entry for each source, in id order. They belong to the graph, until its next call. */
    const int64_t *vertex;
    const int64_t *reached; /* r, the source included */
    const int64_t *eccentricity, *depth_sum;
    const double *closeness; /* (r-1)/depth_sum times (r-1)/(vertices-1), or 0 */
    const double *harmonic;  /* the sum of 1/depth */
} yoke_closeness_result;

/* How near each source is to the vertices that it can reach. */
YOKE_API yoke_status yoke_closeness(yoke_graph *graph, const yoke_closeness_options *options,
                                    yoke_closeness_result *result, yoke_error *error);
/* Writes the latest columns as CSV, replacing an older file as yoke_bfs_save does. */
YOKE_API yoke_status yoke_closeness_save(yoke_graph *graph, const char *path, yoke_error *error);

/* ---- Connected components, direction being ignored ---- */

typedef struct yoke_components_options {
    size_t size;
    int verify;
    int64_t *component; /* your memory for the result's column, on the host or a GPU; see memory.h */
} yoke_components_options;

typedef struct yoke_components_result {
    size_t size;
    uint64_t checksum;
    double setup_seconds, compute_seconds;
    uint64_t components, largest; /* their number, and the vertices in the largest */
    /* For each vertex in id order, the least id in its component. It belongs to the graph, until the next
     * call. It is NULL if the options gave memory for it, and the graph then has nothing to save. */
    const int64_t *component;
} yoke_components_result;

/* YOKE_WRONG_RESULT by `verify`. */
YOKE_API yoke_status yoke_components(yoke_graph *graph, const yoke_components_options *options,
                                     yoke_components_result *result, yoke_error *error);
/* Writes the latest result as yoke_bfs_save does, with the columns vertex and component. */
YOKE_API yoke_status yoke_components_save(yoke_graph *graph, const char *path, yoke_error *error);

#ifdef __cplusplus
}
#endif
#endif
