/* yoke: fill, stencil, breadth-first search and your own kernels across the GPUs of one server.
 * These rules hold for every function, and its own comment says what it adds to them.
 *
 * Errors.    A function that can fail returns a status and, if `error` is not NULL, explains it there.
 *            Any of them gives YOKE_BAD_ARGUMENT for a NULL that it needs or a value out of range. One that
 *            takes a team, an array or a graph that is not const uses the devices, and may also give
 *            YOKE_OUT_OF_MEMORY or YOKE_DEVICE_FAILED. After the latter the team answers every such call
 *            with that first failure; destroy its arrays and graphs and close it. After any other status
 *            it is still usable. The library never prints, exits or aborts.
 * Structs.   Options and results begin with their own size, and zero means the default:
 *                yoke_fill_options options = {.size = sizeof options, .value = 2.5};
 *            A pointer to either may be NULL unless the function says otherwise.
 * Threads.   Use a team, with its arrays and graphs, from one thread at a time, and not from its own
 *            callbacks unless they say so. Teams are independent. Every call returns with its work finished
 *            and the caller's CUDA device and floating-point mode as they were; results do not depend on
 *            that mode. A forked child can use the CPU, but no GPU once its parent has.
 * Ownership. A handle that a function makes is yours to destroy or close, and is NULL if the function failed.
 *            Nothing passed in is kept after the call, except as yoke_team_open says.
 */
#ifndef YOKE_YOKE_H
#define YOKE_YOKE_H

#include <stddef.h>
#include <stdint.h>

#define YOKE_API __attribute__((visibility("default")))
#define YOKE_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif

typedef enum yoke_status {
    YOKE_OK = 0,
    YOKE_BAD_ARGUMENT = 1,
    YOKE_BAD_INPUT = 2, /* a file is missing or malformed */
    YOKE_OUT_OF_MEMORY = 3,
    YOKE_DEVICE_FAILED = 4,
    YOKE_SYSTEM_FAILED = 5,   /* a file could not be written, for one */
    YOKE_WRONG_RESULT = 6,    /* `verify` found a difference; the result struct is still filled in */
    YOKE_CANCELLED = 7,       /* the progress callback asked to stop */
    YOKE_CALLBACK_FAILED = 8, /* yours threw, or one of its CUDA calls failed without harming the device */
    YOKE_OVERFLOW = 9         /* a sum does not fit its type, or appended items their buffer */
} yoke_status;

typedef struct yoke_error {
    yoke_status status;
    char message[1020];
} yoke_error;

/* "MAJOR.MINOR.PATCH" of the library in use, as a constant string. Any thread may ask. */
YOKE_API const char *yoke_version(void);

/* ---- Teams: one partition, served by one thread, for each entry of a device list ---- */

typedef struct yoke_team yoke_team;
typedef struct yoke_ranks yoke_ranks; /* the processes that a team spans; see mpi.h */
typedef struct yoke_span yoke_span;   /* a piece of a timeline; see trace.h */

typedef struct yoke_team_options {
    size_t size;
    const char *devices; /* "all" (default), "0,2", "0-3", "0,0,0", "cpu", "0,cpu" */
    const char *check;   /* turns on the checking mode, as in "seed=1"; see docs/testing.md */
    int force_staging;   /* route all traffic between partitions through host memory */
    /* Both callbacks run on the calling thread. A non-zero return from `progress` cancels the call. */
    void (*notice)(void *context, const char *message);
    int (*progress)(void *context, const char *stage, uint64_t done, uint64_t total);
    void *context;
    size_t most_partitions; /* use only the first so many of the list */
    yoke_ranks *ranks;      /* must outlive the team */
    /* Gets what the devices did in a call, before it returns and on its thread. */
    void (*trace)(void *trace_context, const yoke_span *span);
    void *trace_context;
    int force_host_route; /* the host ends every pass and level, even where the devices could by themselves */
    /* Each device keeps up to so many bytes of what calls free, which spares later calls the allocating. */
    uint64_t most_kept_bytes;
} yoke_team_options;

typedef struct yoke_partition_info {
    size_t size;
    const char *device;  /* "0" or "cpu"; lives as long as the team */
    const char *model;   /* "NVIDIA H200"; likewise */
    uint64_t begin, end; /* its rows or vertex positions in the latest task, end excluded */
    double seconds;      /* its compute time in the latest task */
    int rank;            /* of the process that drives it */
    const char *route;   /* where it met the others in the latest task: "device", "host", or NULL if alone */
} yoke_partition_info;

/* Keeps the options' callbacks, their contexts and `ranks` until the team is closed; the strings are not
 * kept. A GPU that is named by number is YOKE_BAD_ARGUMENT if there is no such one, and YOKE_DEVICE_FAILED if
 * none is usable. "all" then means the CPU, with a notice. */
YOKE_API yoke_status yoke_team_open(const yoke_team_options *options, yoke_team **team, yoke_error *error);
/* Frees the team whatever it returns, which is its device failure if it had one, or in checking mode
 * YOKE_WRONG_RESULT for a leak. Destroy its arrays and graphs first: any that remain hold on to its devices
 * until they are destroyed, and using one is YOKE_BAD_ARGUMENT. NULL is allowed. */
YOKE_API yoke_status yoke_team_close(yoke_team *team, yoke_error *error);
/* The number of partitions; 0 for NULL. Any thread or callback may ask. */
YOKE_API int yoke_team_size(const yoke_team *team);
/* Likewise, the size that it would have without `most_partitions`. */
YOKE_API int yoke_team_listed(const yoke_team *team);
/* Describes partition `index`, from 0. The strings in `info` belong to the team. */
YOKE_API yoke_status yoke_team_partition(const yoke_team *team, int index, yoke_partition_info *info,
                                         yoke_error *error);

/* ---- Arrays: C order, split along the first axis, resident on the devices ---- */

typedef struct yoke_array yoke_array;

typedef enum yoke_dtype {
    YOKE_DEFAULT_DTYPE = 0, /* f32, or the type that suits the file being loaded */
    YOKE_F32 = 1,
    YOKE_F64 = 2,
    YOKE_I32 = 3,
    YOKE_I64 = 4
} yoke_dtype;

typedef struct yoke_array_spec {
    size_t size;
    yoke_dtype dtype;
    int rank;
    /* Count yoke_stencil's second copy when checking that the array fits, and load integers as floats. */
    int for_stencil;
    uint64_t shape[YOKE_MAX_RANK];
    uint64_t halo; /* rows on either side of each partition's own, for yoke_array_exchange to fill */
    uint64_t
        most_file_bytes; /* yoke_array_load refuses a file that, decompressed, has more; 0 for no limit */
    int flattens;        /* yoke_array_load gives rank 1 to a table in text that is one row or one column */
} yoke_array_spec;

/* `spec` is required. The contents are unspecified until something writes them. YOKE_OUT_OF_MEMORY gives the
 * bytes needed and free. */
YOKE_API yoke_status yoke_array_create(yoke_team *team, const yoke_array_spec *spec, yoke_array **array,
                                       yoke_error *error);
/* Reads a .npy or .npz file, or a table in text, which has rank 2 ("-" is stdin; see docs/files.md). Of
 * `spec`, only `dtype`, `for_stencil`, `halo`, `most_file_bytes` and `flattens` count. YOKE_BAD_INPUT if the
 * file is missing, malformed or too long; YOKE_CANCELLED by `progress`. */
YOKE_API yoke_status yoke_array_load(yoke_team *team, const char *path, const yoke_array_spec *spec,
                                     yoke_array **array, yoke_error *error);
/* Frees the array, on a failed team too. NULL is allowed. */
YOKE_API void yoke_array_destroy(yoke_array *array);
/* Gives the spec that the array was made with, its type and shape filled in. */
YOKE_API yoke_status yoke_array_describe(const yoke_array *array, yoke_array_spec *spec, yoke_error *error);
/* Copy the whole array, without halos, from and to your host memory. `bytes` must be its exact size. */
YOKE_API yoke_status yoke_array_scatter(yoke_array *array, const void *host, size_t bytes, yoke_error *error);
YOKE_API yoke_status yoke_array_gather(yoke_array *array, void *host, size_t bytes, yoke_error *error);
/* Streams to a .npy file. An older file at `path` is replaced only by a complete new one. YOKE_SYSTEM_FAILED
 * if it cannot be written; YOKE_CANCELLED by `progress`. */
YOKE_API yoke_status yoke_array_save(yoke_array *array, const char *path, yoke_error *error);
/* The same as one VTK image (.vti), with each array as the point data of its name. They have one team, shape
 * and type, and up to 3 axes. */
YOKE_API yoke_status yoke_array_save_vti(yoke_array *const *arrays, const char *const *names, size_t count,
                                         const char *path, yoke_error *error);

/* ---- Fill ---- */

typedef enum yoke_fill_pattern {
    YOKE_FILL_VALUE = 0,
    YOKE_FILL_IOTA = 1,   /* the element's index in the whole array */
    YOKE_FILL_RANDOM = 2, /* floats in [0, 1), integers over their whole range */
    YOKE_FILL_PULSE = 3   /* 1 in the middle quarter of every axis, 0 elsewhere */
} yoke_fill_pattern;

typedef struct yoke_fill_options {
    size_t size;
    yoke_fill_pattern pattern;
    int verify;
    double value;    /* YOKE_FILL_VALUE on f32 and f64 */
    int64_t integer; /* YOKE_FILL_VALUE on i32 and i64 */
    uint64_t seed;
    uint32_t grid[3], block[3]; /* x, y, z of a forced launch geometry */
} yoke_fill_options;

typedef struct yoke_fill_result {
    size_t size;
    uint64_t checksum;
    double setup_seconds, compute_seconds;
} yoke_fill_result;

/* Writes every cell; with no options, zeros. A value that the type cannot hold, or an illegal geometry, is
 * YOKE_BAD_ARGUMENT and changes nothing. `verify` may give YOKE_WRONG_RESULT. */
YOKE_API yoke_status yoke_fill(yoke_array *array, const yoke_fill_options *options, yoke_fill_result *result,
                               yoke_error *error);

/* ---- Stencil ---- */

typedef enum yoke_preset {
    YOKE_NO_PRESET = 0,
    YOKE_UPWIND = 1,
    YOKE_HEAT = 2,
    YOKE_JACOBI = 3,
    YOKE_BOX = 4
} yoke_preset;

/* What a tap outside the array reads. All but the first are scipy.ndimage's modes. */
typedef enum yoke_boundary {
    YOKE_FIXED = 0, /* nothing: the cell keeps its value, and gets no forcing */
    YOKE_WRAP = 1,
    YOKE_NEAREST = 2,
    YOKE_REFLECT = 3,
    YOKE_MIRROR = 4,
    YOKE_CONSTANT = 5
} yoke_boundary;

/* The rule at one end of an axis. YOKE_WRAP needs both ends. Corners are as numpy.pad gives them, padding the
 * first axis first. */
typedef struct yoke_side_rule {
    yoke_boundary boundary;
    double cval; /* for YOKE_CONSTANT */
} yoke_side_rule;

/* Reads rules as `--boundary` takes them, such as "reflect, y=wrap, x-=constant:100", into the 2 * `rank`
 * `sides` of yoke_stencil_options. `cval` is for a constant with no value. Any thread may call it. */
YOKE_API yoke_status yoke_sides_parse(const char *rules, double cval, int rank, yoke_side_rule *sides,
                                      yoke_error *error);

typedef struct yoke_picture_options {
    size_t size;
    /* The values at the ends of the colour scale. If they are equal, the picture's least and greatest. */
    double low, high;
    /* A 3-D array is cut across `axis`, which is 'x', 'y' or 'z', at `slice`; by default in the middle of z.
     */
    int axis;
    uint64_t slice;
} yoke_picture_options;

struct yoke_stencil_result;

typedef struct yoke_stencil_options {
    size_t size;
    yoke_preset preset;
    int coefficient_count;  /* 0 for the preset's default, 1 for all axes alike, or the rank */
    double coefficients[3]; /* x (the last axis), y, z */
    uint64_t steps;
    int fuse; /* at most this many steps per pass over memory; never changes the result */
    int verify;
    const double *weights;    /* instead of a preset: C order, with the array's rank */
    uint32_t weight_shape[3]; /* odd sides, up to 9 */
    yoke_boundary boundary;
    double cval;         /* for YOKE_CONSTANT */
    yoke_array *forcing; /* added at every step; of the same team, shape and type */
    int has_tolerance;   /* stop at a check where a step changes no cell by more than `tolerance` */
    double tolerance;
    /* After every this many steps, "out.npy" and "out.png" get the field as "out.000100.npy" and so on.
     * Either may be NULL. */
    uint64_t snapshot_every;
    const char *snapshot_path, *snapshot_picture_path;
    /* The array is the state after this many steps. Snapshots and checks are numbered from there. */
    uint64_t first_step;
    int stops_at_non_finite; /* with a tolerance: stop at the first check whose residual is not finite */
    /* Called on the caller's thread before each snapshot is written, once the earlier ones are whole.
     * `so_far` has its `steps`, `checksum` and `non_finite`, and the latest check. It must not call yoke. May
     * be NULL. */
    void (*before_snapshot)(void *context, const struct yoke_stencil_result *so_far);
    void *context;
    /* Instead of `boundary` and `cval`: the low and the high end of each of the array's axes, in their order.
     */
    const yoke_side_rule *sides;
    /* If given, the first state is not the array's but this: all its cells, in memory of yours as memory.h
     * describes. That is left as it is, and is read in place where that saves a copy. */
    const void *start;
    int skips_checksum;                  /* the result's is then 0, which saves a little time */
    const yoke_picture_options *picture; /* for the snapshots */
} yoke_stencil_options;

typedef struct yoke_stencil_result {
    size_t size;
    uint64_t checksum;
    double setup_seconds, compute_seconds;
    uint64_t steps, steps_per_pass; /* steps done by this call */
    uint64_t non_finite;            /* cells of the result that are NaN or infinite */
    int converged;
    double residual;         /* the greatest change at the last check; NaN if there was none */
    double snapshot_seconds; /* that the steps waited for snapshots; not in compute_seconds */
} yoke_stencil_result;

/* Advances an f32 or f64 array of rank 1 to 3, each step being scipy.ndimage.correlate plus the forcing.
 * `options` is required. It needs room for a second copy while it runs. YOKE_CANCELLED by `progress`,
 * YOKE_WRONG_RESULT by `verify`, and YOKE_SYSTEM_FAILED if a snapshot cannot be written. If the run fails or
 * is cancelled, the array's contents are unspecified. */
YOKE_API yoke_status yoke_stencil(yoke_array *array, const yoke_stencil_options *options,
                                  yoke_stencil_result *result, yoke_error *error);
/* Draws such an array as a PNG: the middle slice in 3-D, scaled down if it is huge. YOKE_SYSTEM_FAILED if it
 * cannot be written, and YOKE_BAD_ARGUMENT in a build without libpng. */
YOKE_API yoke_status yoke_array_draw(yoke_array *array, const char *path, yoke_error *error);
YOKE_API yoke_status yoke_array_draw_with(yoke_array *array, const char *path,
                                          const yoke_picture_options *options, yoke_error *error);

/* ---- Your own code on every device; for_each.cuh does this with a C++ lambda ---- */

enum { YOKE_CPU = -1 };

/* A partition's rows of one array. They may move between calls, so do not keep the pointer. */
typedef struct yoke_slab {
    size_t size;
    void *cells; /* its first cell, or NULL; in the device's memory, aligned to 256 bytes unless wrapped */
    uint64_t offset, count; /* that cell's index in the whole array, and the number of cells */
    uint64_t first_row, rows, row_cells;
    uint64_t halo; /* rows that lie in front of `cells`, and behind the last */
    yoke_dtype dtype;
} yoke_slab;

/* What a callback gets. It belongs to yoke, and lasts until the callback returns. */
typedef struct yoke_part {
    size_t size;
    int index, partitions;         /* this one's number, and the team's size */
    int device;                    /* the CUDA ordinal, which is the thread's current device, or YOKE_CPU */
    int threads;                   /* its share of the host's, for an OpenMP loop */
    struct CUstream_st *stream;    /* a cudaStream_t; NULL on the CPU */
    uint64_t *counter;             /* device memory for a yoke_counter (see launch.cuh); NULL on the CPU */
    const yoke_slab *const *slabs; /* one for each array of the work, in its order */
} yoke_part;

/* Runs on the partition's thread, beside the other partitions' or before them, so it must not wait for
 * them. It must not use the team, its arrays or its graphs, nor leave another device current, and no
 * exception may leave it. To fail, return any status but YOKE_OK, and write why to `error->message`.
 * YOKE_DEVICE_FAILED ends the team. */
typedef yoke_status (*yoke_callback)(void *context, const yoke_part *part, yoke_error *error);

typedef struct yoke_work {
    size_t size;
    yoke_callback callback;
    void *context;             /* the same for every partition */
    yoke_array *const *arrays; /* of the team, with any types and shapes; equal first axes are split alike */
    size_t array_count;
    const char *name; /* in messages and timelines; "callback" by default */
} yoke_work;

/* yoke_for_each, for bindings from other languages. `last_error` is your cudaGetLastError, or NULL. */
YOKE_API yoke_status yoke_for_each_with(yoke_team *team, const yoke_work *work, int (*last_error)(void),
                                        yoke_error *error);

/* libyoke has a CUDA runtime of its own, which cannot see the errors in yours. NULL if you link none. */
static int yoke_detail_last_error(void) __attribute__((weakref("cudaGetLastError")));

/* Runs the callback for every partition, except those that are given arrays and own no row of any. Then it
 * waits for the partition's stream and the device's default stream; other streams are yours to wait for.
 * `work` is required. Gives the error of the lowest partition that failed; higher ones that have not started
 * by then are left out. A kernel's fault is YOKE_DEVICE_FAILED. A CUDA error that the callback leaves for
 * cudaGetLastError, such as an unchecked launch's, is YOKE_CALLBACK_FAILED; an older one is cleared. */
static inline yoke_status yoke_for_each(yoke_team *team, const yoke_work *work, yoke_error *error) {
    return yoke_for_each_with(team, work, yoke_detail_last_error, error);
}

typedef struct yoke_exchange_options {
    size_t size;
    yoke_boundary boundary; /* what lies beyond the first and last rows; YOKE_FIXED is YOKE_CONSTANT here */
    double cval;            /* for those two; the array's type must be able to hold it */
} yoke_exchange_options;

/* Fills every halo with the rows that lie there, however many partitions away, and beyond the array's ends
 * as `boundary` says: with zeros by default. Halos are copies, and only this call updates them. They are
 * unspecified before it, and after the array is yoke_stencil's field or forcing. An array that was made with
 * no `halo` is YOKE_BAD_ARGUMENT. */
YOKE_API yoke_status yoke_array_exchange(yoke_array *array, const yoke_exchange_options *options,
                                         yoke_error *error);

typedef enum yoke_reduction { YOKE_SUM = 0, YOKE_MIN = 1, YOKE_MAX = 2 } yoke_reduction;

typedef struct yoke_reduce_result {
    size_t size;
    double value;    /* the exact result, rounded once to the nearest double */
    int64_t integer; /* the exact result, for i32 and i64 */
} yoke_reduce_result;

/* Reduces all cells, halos apart, with the same bits on any device list. `result` is required. A NaN makes
 * any result NaN, and so do infinities of both signs a sum. -0 is less than +0, and a sum of zero is +0.
 * YOKE_OVERFLOW if finite floats add up past a double (`value` is infinite), or integers past an int64_t
 * (`value` is right, and `integer` the nearest that there is). Partial sums never overflow. */
YOKE_API yoke_status yoke_array_reduce(yoke_array *array, yoke_reduction reduction,
                                       yoke_reduce_result *result, yoke_error *error);

/* ---- Graphs: split by vertex, built once and searched many times ---- */

typedef struct yoke_graph yoke_graph;

typedef enum yoke_direction {
    YOKE_AS_DECLARED = 0, /* what the file says; undirected if it says nothing */
    YOKE_DIRECTED = 1,
    YOKE_UNDIRECTED = 2
} yoke_direction;

typedef enum yoke_header { YOKE_GUESS_HEADER = 0, YOKE_HAS_HEADER = 1, YOKE_NO_HEADER = 2 } yoke_header;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): fields are only ever added at the end */
typedef struct yoke_graph_options {
    size_t size;
    yoke_direction direction;
    const char *format; /* "mtx", "edges", "adjlist", "dimacs", "metis" or "npy"; else the content decides */
    uint64_t seed;      /* of a generated graph */
    /* For edge lists in text, where the first rows decide by default; see docs/files.md. */
    const char *columns; /* of the source and the target: "from,to", or "2,3" counting from 1 */
    yoke_header header;
    int names;             /* take the vertices as names, even those that look like numbers */
    const char *separator; /* one character; " " is any run of blanks */
    yoke_ranks *ranks;     /* for yoke_edges_load: each then reads its share of the edges */
    const char *vertices;  /* a file of vertices, one a line, that belong to the graph even without an edge */
    int raw_names;         /* write names in CSV without the apostrophe that keeps =A1 from being a formula */
} yoke_graph_options;

typedef struct yoke_graph_info {
    size_t size;
    uint64_t vertices;
    uint64_t edges;       /* distinct, without loops; an undirected edge counts once */
    uint64_t input_edges; /* as listed or generated */
    int directed;
    yoke_direction declared; /* by the file, or YOKE_AS_DECLARED if nothing was */
    double load_seconds, setup_seconds;
    int has_names; /* the ids are then 0, 1, 2... in the byte order of the names */
} yoke_graph_info;

/* A graph on the host, which needs no team: so it can be read while one opens, or decide which to open.
 * Any thread may make one, and several may describe it or build from it at once. */
typedef struct yoke_edges yoke_edges;

/* Reads a graph file ("-" is stdin; see docs/files.md). Vertices keep the file's ids. YOKE_BAD_INPUT if the
 * file is missing or malformed, and YOKE_OUT_OF_MEMORY if the host cannot hold it. */
YOKE_API yoke_status yoke_edges_load(const char *path, const yoke_graph_options *options, yoke_edges **edges,
                                     yoke_error *error);
/* `recipe` is "kron:SCALE", "uniform:VERTICES,EDGES" or "grid:ROWSxCOLS"; any other is YOKE_BAD_ARGUMENT. */
YOKE_API yoke_status yoke_edges_generate(const char *recipe, const yoke_graph_options *options,
                                         yoke_edges **edges, yoke_error *error);
/* Leaves `edges` and `setup_seconds` 0: only building finds the distinct edges. */
YOKE_API yoke_status yoke_edges_describe(const yoke_edges *edges, yoke_graph_info *info, yoke_error *error);
/* Frees them. Graphs built from them stay valid. NULL is allowed. */
YOKE_API void yoke_edges_destroy(yoke_edges *edges);

/* The edges stay yours, to destroy or to build again on any team. What the reader assumed goes to the team's
 * `notice`. YOKE_CANCELLED by `progress`; YOKE_BAD_INPUT if a few vertices have more edges than can be
 * sorted at once. */
YOKE_API yoke_status yoke_graph_build(yoke_team *team, const yoke_edges *edges, yoke_graph **graph,
                                      yoke_error *error);
/* `ends` holds `edges` pairs (from, to), which are copied. An id that is not below `vertices` is
 * YOKE_BAD_ARGUMENT, with the edge's position. Otherwise it fails as yoke_graph_build does. */
YOKE_API yoke_status yoke_graph_create(yoke_team *team, uint64_t vertices, const int64_t *ends,
                                       uint64_t edges, const yoke_graph_options *options, yoke_graph **graph,
                                       yoke_error *error);
/* The same, where vertex v has edges to neighbours[offsets[v]] up to neighbours[offsets[v + 1]], which is
 * excluded. */
YOKE_API yoke_status yoke_graph_from_csr(yoke_team *team, uint64_t vertices, const int64_t *offsets,
                                         const int64_t *neighbours, const yoke_graph_options *options,
                                         yoke_graph **graph, yoke_error *error);
/* These two are yoke_edges_load or yoke_edges_generate, then yoke_graph_build, with the errors of both. */
YOKE_API yoke_status yoke_graph_load(yoke_team *team, const char *path, const yoke_graph_options *options,
                                     yoke_graph **graph, yoke_error *error);
YOKE_API yoke_status yoke_graph_generate(yoke_team *team, const char *recipe,
                                         const yoke_graph_options *options, yoke_graph **graph,
                                         yoke_error *error);
/* Frees the graph, with its names and its latest search, on a failed team too. NULL is allowed. */
YOKE_API void yoke_graph_destroy(yoke_graph *graph);
/* Gives its counts, its direction and the time that it took to make. */
YOKE_API yoke_status yoke_graph_describe(const yoke_graph *graph, yoke_graph_info *info, yoke_error *error);
/* The id of the vertex written as `text`: a name in UTF-8, or a number if the graph has no names.
 * YOKE_BAD_ARGUMENT if there is no such vertex. */
YOKE_API yoke_status yoke_graph_find(const yoke_graph *graph, const char *text, int64_t *id,
                                     yoke_error *error);
/* A vertex's name, which belongs to the graph. NULL if there is no such vertex, or no names. */
YOKE_API const char *yoke_graph_name(const yoke_graph *graph, int64_t id);
/* Draws `count` distinct ids of vertices with an outgoing edge into your `ids`; YOKE_BAD_ARGUMENT if there
 * are fewer. The devices do not affect the draw. */
YOKE_API yoke_status yoke_graph_sample(yoke_graph *graph, uint64_t seed, int64_t *ids, size_t count,
                                       yoke_error *error);

/* ---- Breadth-first search ---- */

typedef struct yoke_bfs_options {
    size_t size;
    const int64_t *sources; /* depths are to the nearest; none means the vertex of highest out-degree */
    size_t source_count;
    uint64_t max_levels; /* the sources are the first level, so this is the greatest depth plus one */
    int verify;
    const int64_t *target; /* if given, the search stops after this vertex's level */
} yoke_bfs_options;

typedef struct yoke_bfs_result {
    size_t size;
    uint64_t checksum; /* of the depths */
    double setup_seconds, compute_seconds;
    int64_t source; /* the first one given, or the one chosen */
    uint64_t reached, max_depth, depth_sum;
    uint64_t traversed_edges;    /* those leaving the vertices that were expanded */
    const uint64_t *level_sizes; /* max_depth + 1 counts, valid until the graph's next search */
    uint64_t
        reached_input_edges; /* listed edges from a reached vertex, repeats and loops too; needs `verify` */
    uint64_t bytes_exchanged, meetings; /* between partitions */
} yoke_bfs_result;

/* Leaves depths and parents on the devices, in place of the last search's. Which of several valid parents a
 * vertex gets may vary. A source or target that the graph lacks is YOKE_BAD_ARGUMENT. YOKE_CANCELLED by
 * `progress`, YOKE_WRONG_RESULT by `verify`. */
YOKE_API yoke_status yoke_bfs(yoke_graph *graph, const yoke_bfs_options *options, yoke_bfs_result *result,
                              yoke_error *error);
/* Gets each search of a batch, in order, on the calling thread. `searched` holds its depths and parents
 * during the call, for yoke_bfs_gather and yoke_bfs_save. It may be a copy of the graph, so neither keep nor
 * destroy it. `status` is YOKE_OK or YOKE_WRONG_RESULT. A non-zero return cancels the batch. */
typedef int (*yoke_bfs_receiver)(void *context, yoke_graph *searched, const yoke_bfs_result *result,
                                 yoke_status status);
/* One search from each of the sources, of which there must be one at least. If the graph fits on every
 * device, each searches its own copy. It stops at the first failure, which is one of yoke_bfs's or the
 * receiver's YOKE_CANCELLED. */
YOKE_API yoke_status yoke_bfs_each(yoke_graph *graph, const yoke_bfs_options *options,
                                   yoke_bfs_receiver receive, void *context, yoke_error *error);
/* Copies the latest search to your memory, one entry per vertex in id order. Unreached is -1. Any of the
 * three may be NULL. YOKE_BAD_ARGUMENT unless `vertices` is the graph's count and a search has finished. */
YOKE_API yoke_status yoke_bfs_gather(yoke_graph *graph, int64_t *ids, int64_t *depths, int64_t *parents,
                                     size_t vertices, yoke_error *error);
/* The same three columns as an int64 array if `path` ends in .npy, else as CSV. Names need CSV. An older file
 * is replaced only by a complete new one; YOKE_SYSTEM_FAILED if it cannot be written. */
YOKE_API yoke_status yoke_bfs_save(yoke_graph *graph, const char *path, yoke_error *error);

#ifdef __cplusplus
}
#endif
#endif
