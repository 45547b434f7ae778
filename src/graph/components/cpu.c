/* Union-find on the CPU; graph/components/forest.h has the method. */
#include "device/device.h"
#include "graph/components/components.h"

void forest_flatten(uint32_t *parents, uint32_t vertices, int threads) {
#pragma omp parallel for num_threads(threads) if (vertices > PARALLEL_ITEMS)
    for (uint32_t vertex = 0; vertex < vertices; vertex++) {
        /* forest_find would also write other threads' vertices, perhaps after their roots. */
        uint32_t root = forest_parent(parents, vertex);
        while (root < vertex && forest_parent(parents, root) < root)
            root = forest_parent(parents, root);
        forest_set_parent(parents, vertex, root);
    }
}

/* Boyer and Moore's vote, which finds the majority if there is one. */
static uint32_t find_giant(const forest_arguments *work) {
    uint32_t leader = NO_VERTEX;
    for (uint32_t draw = 0, lead = 0; draw < ROOT_SAMPLES && forest_may_skip(&work->graph); draw++) {
        const uint32_t root = work->parents[forest_sample(work, draw)];
        leader = lead == 0 ? root : leader;
        lead = root == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

static void join_row(const forest_arguments *work, adjacency rows, uint32_t row) {
    for (uint64_t arc = rows.offsets[row]; arc < rows.offsets[row + 1]; arc++)
        forest_join(work->parents, work->graph.begin + row, rows.neighbours[arc]);
}

static yoke_status grow_on_cpu(device *self, const void *arguments) {
    const forest_arguments *work = arguments;
    const graph_part *graph = &work->graph;
#pragma omp parallel for num_threads(self->threads) if (graph->vertices > PARALLEL_ITEMS)
    for (uint32_t vertex = 0; vertex < graph->vertices; vertex++)
        forest_plant(work, vertex);
#pragma omp parallel for num_threads(self->threads) if (graph->rows > PARALLEL_ITEMS)
    for (uint32_t row = 0; row < graph->rows; row++)
        forest_join(work->parents, graph->begin + row, work->firsts[row]);
    forest_flatten(work->parents, graph->vertices, self->threads);
    const uint32_t giant = find_giant(work);
#pragma omp parallel for num_threads(self->threads) if (graph->rows > PARALLEL_ITEMS) schedule(dynamic, 1024)
    for (uint32_t row = 0; row < graph->rows; row++) {
        if (forest_parent(work->parents, graph->begin + row) == giant)
            continue;
        join_row(work, graph->out, row);
        if (forest_needs_incoming(graph))
            join_row(work, graph->in, row);
    }
    return YOKE_OK;
}

static yoke_status flatten_on_cpu(device *self, const void *arguments) {
    const forest_arguments *work = arguments;
    forest_flatten(work->parents, work->graph.vertices, self->threads);
    return YOKE_OK;
}

void forest_merge_on_host(const merger_arguments *work, int threads) {
#pragma omp parallel for num_threads(threads) if (work->vertices > PARALLEL_ITEMS)
    for (uint32_t vertex = 0; vertex < work->vertices; vertex++)
        forest_merge(work, vertex);
}

static yoke_status merge_on_cpu(device *self, const void *arguments) {
    forest_merge_on_host(arguments, self->threads);
    return YOKE_OK;
}

static yoke_status tally_on_cpu(device *self, const void *arguments) {
    (void)self;
    const merger_arguments *work = arguments;
    forest_tally found = *work->tally;
    for (uint32_t vertex = 0; vertex < work->vertices; vertex++) {
        const uint32_t root = forest_sound_root(work->parents, vertex, &found);
        found.checksum += checksum_term(vertex, root);
        found.components += root == vertex;
        found.largest = max_u64(found.largest, ++work->spare[root]);
    }
    *work->tally = found;
    return YOKE_OK;
}

static void list_merged(const void *arguments, footprint *used) {
    const merger_arguments *work = arguments;
    footprint_add(used, READS | WRITES, work->parents, work->vertices * sizeof *work->parents);
    footprint_add(used, READS | WRITES, work->spare, work->vertices * sizeof *work->spare);
    footprint_add(used, READS | WRITES, work->tally, sizeof *work->tally);
}

static void list_flattened(const void *arguments, footprint *used) {
    const forest_arguments *work = arguments;
    footprint_add(used, READS | WRITES | IS_RESULT, work->parents,
                  work->graph.vertices * sizeof *work->parents);
    used->result_offset = ANY_OFFSET;
}

static void list_forest(const void *arguments, footprint *used) {
    const forest_arguments *work = arguments;
    footprint_add_rows(used, &work->graph);
    footprint_add(used, WRITES, work->parents, work->graph.vertices * sizeof *work->parents);
    footprint_add(used, WRITES, work->firsts, work->graph.rows * sizeof *work->firsts);
    footprint_add(used, WRITES, work->giant, sizeof *work->giant);
}

DEFINE_OPERATION(grow_forest, "join components", list_forest, grow_on_cpu);
DEFINE_OPERATION(flatten_forest, "find roots", list_flattened, flatten_on_cpu);
DEFINE_OPERATION(merge_forest, "merge components", list_merged, merge_on_cpu);
DEFINE_OPERATION(tally_forest, "count components", list_merged, tally_on_cpu);
