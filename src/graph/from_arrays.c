/* Graphs from a caller's arrays, on the host or on a GPU. */
#include "base/abi.h"
#include "graph/graph.h"
#include "graph/narrowing.h"
#include "graph/resident_edges.h"
#include "io/graph/numbering.h"
#include "team/callers_memory.h"
#include "team/ring.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { FROM, TO, OFFSETS, ARRAYS };

typedef struct intake {
    yoke_team *team;
    const char *why_host; /* if given, why the arrays may not be on a GPU */
    narrow_arguments work;
    callers_memory arrays[ARRAYS]; /* those that are left out have no bytes */
    narrowing_faults faults;
    resident_edges resident; /* its holder is ON_HOST if the arrays are */
    yoke_edges edges;
} intake;

static bool is_integer(yoke_dtype dtype) {
    return dtype == YOKE_I32 || dtype == YOKE_I64;
}

static yoke_status require_vertices(uint64_t count, yoke_error *error) {
    if (count == 0 || count > MAX_VERTICES)
        return FAIL(error, YOKE_BAD_ARGUMENT, "a graph has 1 to %u vertices, not %" PRIu64, MAX_VERTICES,
                    count);
    return YOKE_OK;
}

static yoke_status require_on_host(yoke_team *team, const callers_memory *memory, const char *reason) {
    int ordinal = CPU_ORDINAL;
    TRY(memory_find_device(team, memory, &ordinal));
    return ordinal == CPU_ORDINAL ? YOKE_OK
                                  : FAIL(&team->error, YOKE_BAD_ARGUMENT, "%s: the memory is on a GPU, %s",
                                         memory->name, reason);
}

static yoke_status complete(yoke_edge_arrays *given, yoke_error *error) {
    given->stride = max_u64(given->stride, 1);
    given->offset_dtype = given->offset_dtype ? given->offset_dtype : given->dtype;
    if (!is_integer(given->dtype) || !is_integer(given->offset_dtype))
        return FAIL(error, YOKE_BAD_ARGUMENT, "ids and offsets are YOKE_I32 or YOKE_I64");
    if (given->vertices > 0 || given->offsets || given->edges == 0)
        TRY(require_vertices(given->vertices, error));
    if (given->edges > 0 && !given->from + !given->to + !given->offsets != 1)
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "edges need two of `from`, `to` and `offsets`, and the third NULL");
    return YOKE_OK;
}

static yoke_status find_holder(intake *job) {
    const yoke_edge_arrays *given = &job->work.given;
    const size_t width = dtype_size(given->dtype);
    job->arrays[FROM] =
        (callers_memory){"the edges' starts", given->from, given->from ? end_bytes(given) : 0, width};
    job->arrays[TO] = (callers_memory){"the edges' ends", given->to, given->to ? end_bytes(given) : 0, width};
    job->arrays[OFFSETS] =
        (callers_memory){"the offsets", given->offsets, given->offsets ? offsets_bytes(given) : 0,
                         dtype_size(given->offset_dtype)};
    bool is_known = false;
    for (const callers_memory *each = job->arrays; each < job->arrays + ARRAYS; each++) {
        const int before = job->resident.holder;
        if (each->bytes == 0)
            continue;
        TRY(job->why_host ? require_on_host(job->team, each, job->why_host)
                          : memory_find_holder(job->team, each, &job->resident.holder));
        if (is_known && job->resident.holder != before)
            return FAIL(&job->team->error, YOKE_BAD_ARGUMENT,
                        "%s: the memory is on another device than the rest", each->name);
        is_known = true;
    }
    return YOKE_OK;
}

/* ---- On the host ---- */

/* Faulting a large list in by small pages would take longer than filling it. */
static yoke_status allocate_list(void *pointer, uint64_t count, size_t item_bytes, yoke_error *error) {
    TRY(host_allocate(pointer, count, item_bytes, "the edges", error));
    char *start = NULL;
    memcpy((void *)&start, pointer, sizeof start);
    const uint64_t skipped = round_up((uintptr_t)start, 2 * MIB) - (uintptr_t)start;
    if (count * item_bytes > skipped + 2 * MIB)
        madvise(start + skipped, count * item_bytes - skipped, MADV_HUGEPAGE);
    return YOKE_OK;
}

static yoke_status narrow_given_ids(intake *job) {
    edge_list *list = &job->edges.list;
    TRY(allocate_list(&list->edges, list->count, sizeof(edge), &job->team->error));
    job->work.edges = list->edges;
    job->work.faults = &job->faults;
    narrow_on_host(&job->work, ranks_threads(job->team->ranks));
    return YOKE_OK;
}

/* As a file's are. */
static yoke_status number_appearing_ids(intake *job) {
    const yoke_edge_arrays *given = &job->work.given;
    graph_file file = {.input.name = "the edges", .list = &job->edges.list, .error = &job->team->error};
    id_pair *pairs = NULL;
    TRY(allocate_list(&pairs, given->edges, sizeof *pairs, file.error));
    file.items = (byte_buffer){(char *)pairs, given->edges * sizeof *pairs, given->edges * sizeof *pairs};
    uint64_t fault = 0;
#pragma omp parallel for if (given->edges > PARALLEL_ITEMS) reduction(max : fault)
    for (uint64_t i = 0; i < given->edges; i++) {
        pairs[i] = (id_pair){{end_at(given, given->from, i, 0), end_at(given, given->to, i, 0)}};
        fault = (pairs[i].ends[0] | pairs[i].ends[1]) > INT64_MAX ? max_u64(fault, ~i) : fault;
    }
    const yoke_status status =
        fault ? FAIL(file.error, YOKE_BAD_ARGUMENT, "edge %" PRIu64 " has a negative id", ~fault)
              : edges_from_ids(&file);
    free(file.items.bytes);
    return status;
}

/* ---- On a GPU ---- */

static yoke_status narrow_in_place(partition *part, void *context) {
    intake *job = context;
    device *self = &part->device;
    TRY(pool_allocate(&job->resident.pools[part->index], self, MEMORY_DEVICE,
                      multiply_capped(job->work.given.edges, sizeof(edge)), &job->resident.edges));
    job->work.edges = job->resident.edges;
    job->work.faults = part->sums;
    TRY(device_zero(self, part->sums, sizeof job->faults));
    TRY(submit_narrow_edges(self, QUEUE_MAIN, &job->work));
    return device_read(self, &job->faults, part->sums, sizeof job->faults);
}

static yoke_status narrow_on_holder(intake *job) {
    pool borrowed[MAX_DEVICES] = {0};
    yoke_status status = YOKE_OK;
    for (const callers_memory *each = job->arrays; each < job->arrays + ARRAYS; each++)
        if (each->bytes > 0 && status == YOKE_OK)
            status = memory_borrow(job->team, each, job->resident.holder, borrowed);
    status = status ? status : team_run_on(job->team, job->resident.holder, narrow_in_place, job);
    team_release(job->team, borrowed);
    job->edges.list.store = &job->resident.store;
    return status;
}

static yoke_status download(partition *part, void *context) {
    const edge_list *list = context;
    return ring_read(part, list->edges, ((const resident_edges *)list->store)->edges,
                     list->count * sizeof(edge));
}

static yoke_status fetch_resident(edge_list *list, yoke_error *error) {
    const resident_edges *resident = (const resident_edges *)list->store;
    yoke_team *team = resident->team;
    TRY(allocate_list(&list->edges, list->count, sizeof(edge), error));
    const yoke_status status = team_run_on(team, resident->holder, download, list);
    if (status != YOKE_OK) {
        *error = team->error;
        free(list->edges);
        list->edges = NULL;
    }
    return status;
}

typedef struct edge_workspace {
    graph_workspace base;
    resident_edges resident;
} edge_workspace;

static void destroy_edge_workspace(yoke_graph *graph, graph_workspace *self) {
    team_release(graph->team, ((edge_workspace *)self)->resident.pools);
}

static yoke_status hand_over(resident_edges *resident, yoke_graph *graph) {
    edge_workspace *space = NULL;
    TRY(graph_find_workspace(graph, sizeof *space, destroy_edge_workspace, (void *)&space));
    space->resident = *resident;
    resident->pools[resident->holder] = NULL;
    graph->input.store = &space->resident.store;
    return YOKE_OK;
}

/* ---- Either way ---- */

static yoke_status explain_faults(const intake *job) {
    const yoke_edge_arrays *given = &job->work.given;
    yoke_error *error = &job->team->error;
    const bool is_on_host = job->resident.holder == ON_HOST;
    char seen[64] = "out of range";
    if (job->faults.offset) {
        const uint64_t vertex = ~job->faults.offset;
        if (is_on_host)
            snprintf(seen, sizeof seen, "%" PRId64, (int64_t)offset_at(given, vertex));
        return FAIL(error, YOKE_BAD_ARGUMENT,
                    "offsets start at 0, never fall and end at the number of edges, but number %" PRIu64
                    " is %s",
                    vertex, seen);
    }
    if (!job->faults.edge)
        return YOKE_OK;
    const uint64_t i = ~job->faults.edge;
    if (is_on_host)
        snprintf(seen, sizeof seen, "(%" PRId64 ", %" PRId64 ")",
                 (int64_t)end_at(given, given->from, i, row_of_edge(given, i)),
                 (int64_t)end_at(given, given->to, i, row_of_edge(given, i)));
    return FAIL(error, YOKE_BAD_ARGUMENT, "edge %" PRIu64 " is %s, but the vertices are 0 to %" PRIu64, i,
                seen, given->vertices - 1);
}

static yoke_status take_in(intake *job, const yoke_graph_options *options) {
    const double started = host_seconds();
    yoke_edge_arrays *given = &job->work.given;
    yoke_error *error = &job->team->error;
    if ((unsigned)options->direction > YOKE_UNDIRECTED)
        return FAIL(error, YOKE_BAD_ARGUMENT, "%d is not a yoke_direction", options->direction);
    TRY(complete(given, error));
    if (given->vertices == 0)
        job->why_host = "where edges need the number of vertices";
    TRY(find_holder(job));
    edge_list *list = &job->edges.list;
    *list = (edge_list){.vertices = (uint32_t)given->vertices, .count = given->edges, .total = given->edges};
    if (given->vertices == 0)
        TRY(number_appearing_ids(job));
    else
        TRY(job->resident.holder == ON_HOST ? narrow_given_ids(job) : narrow_on_holder(job));
    TRY(explain_faults(job));
    job->edges.info = (yoke_graph_info){.vertices = list->vertices,
                                        .input_edges = list->total,
                                        .directed = options->direction == YOKE_DIRECTED,
                                        .load_seconds = host_seconds() - started};
    return list->store ? YOKE_OK : edge_list_allow_sharing(list, error);
}

static yoke_status open_graph(yoke_team *team, const yoke_edge_arrays *arrays, const char *why_host,
                              const yoke_graph_options *options, yoke_graph **graph, yoke_error *error) {
    intake job = {team, why_host, .resident = {{fetch_resident}, team, ON_HOST}};
    yoke_graph_options given;
    TRY(abi_read(&given, sizeof given, options, error));
    TRY(abi_read(&job.work.given, sizeof job.work.given, arrays, error));
    yoke_status status = team_conclude(team, take_in(&job, &given), error);
    status = status ? status : yoke_graph_build(team, &job.edges, graph, error);
    if (status == YOKE_OK && job.edges.list.store)
        status = team_conclude(team, hand_over(&job.resident, *graph), error);
    if (status != YOKE_OK) {
        yoke_graph_destroy(*graph);
        *graph = NULL;
    }
    if (job.resident.holder != ON_HOST)
        team_release(team, job.resident.pools);
    edge_list_free(&job.edges.list);
    return status;
}

yoke_status yoke_graph_from_arrays(yoke_team *team, const yoke_edge_arrays *arrays,
                                   const yoke_graph_options *options, yoke_graph **graph, yoke_error *error) {
    TRY(graph_validate_targets(team, graph, error));
    REQUIRE(arrays, error);
    return open_graph(team, arrays, NULL, options, graph, error);
}

static const char takes_only_host[] = "which only yoke_graph_from_arrays takes";

yoke_status yoke_graph_create(yoke_team *team, uint64_t vertices, const int64_t *ends, uint64_t edges,
                              const yoke_graph_options *options, yoke_graph **graph, yoke_error *error) {
    TRY(graph_validate_targets(team, graph, error));
    TRY(require_vertices(vertices, error));
    if (edges > 0)
        REQUIRE(ends, error);
    const yoke_edge_arrays pairs = {sizeof pairs, vertices,         edges, ends, edges ? ends + 1 : NULL,
                                    .stride = 2,  .dtype = YOKE_I64};
    return open_graph(team, &pairs, takes_only_host, options, graph, error);
}

yoke_status yoke_graph_from_csr(yoke_team *team, uint64_t vertices, const int64_t *offsets,
                                const int64_t *neighbours, const yoke_graph_options *options,
                                yoke_graph **graph, yoke_error *error) {
    TRY(graph_validate_targets(team, graph, error));
    REQUIRE(offsets, error);
    TRY(require_vertices(vertices, error));
    yoke_edge_arrays rows = {sizeof rows,        vertices,          .to = neighbours,
                             .offsets = offsets, .dtype = YOKE_I64, .offset_dtype = YOKE_I64};
    const callers_memory all_offsets = {"the offsets", offsets, offsets_bytes(&rows), sizeof *offsets};
    TRY(team_conclude(team, require_on_host(team, &all_offsets, takes_only_host), error));
    rows.edges = offsets[vertices] > 0 ? (uint64_t)offsets[vertices] : 0;
    if (rows.edges > 0 && !neighbours)
        return FAIL(error, YOKE_BAD_ARGUMENT, "the graph's neighbours are NULL");
    return open_graph(team, &rows, takes_only_host, options, graph, error);
}
