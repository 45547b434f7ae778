#include "device/device.h"
#include "graph/narrowing.h"

static uint64_t narrow_share(const narrow_arguments *work, range share) {
    const yoke_edge_arrays *given = &work->given;
    uint64_t row = row_of_edge(given, share.begin);
    for (uint64_t i = share.begin; i < share.end; i++) {
        while (given->offsets && row + 1 < given->vertices && offset_at(given, row + 1) <= i)
            row++;
        if (!narrow_edge(work, i, row))
            return ~i;
    }
    return 0;
}

void narrow_on_host(const narrow_arguments *work, int threads) {
    const yoke_edge_arrays *given = &work->given;
    const uint64_t offsets = given->offsets ? given->vertices + 1 : 0;
    uint64_t fault = 0;
#pragma omp parallel for num_threads(threads) if (offsets > PARALLEL_ITEMS) reduction(max : fault)
    for (uint64_t vertex = 0; vertex < offsets; vertex++)
        fault = is_wrong_offset(given, vertex) ? max_u64(fault, ~vertex) : fault;
    work->faults->offset = fault;
    if (fault)
        return;
#pragma omp parallel for num_threads(threads) if (given->edges > PARALLEL_ITEMS) reduction(max : fault)
    for (int i = 0; i < threads; i++)
        fault = max_u64(fault, narrow_share(work, range_share(given->edges, (uint64_t)threads, (uint64_t)i)));
    work->faults->edge = fault;
}

static yoke_status narrow_on_cpu(device *self, const void *arguments) {
    narrow_on_host(arguments, self->threads);
    return YOKE_OK;
}

static void list_narrowed(const void *arguments, footprint *used) {
    const narrow_arguments *work = arguments;
    const yoke_edge_arrays *given = &work->given;
    footprint_add(used, READS, given->edges ? given->from : NULL, end_bytes(given));
    footprint_add(used, READS, given->edges ? given->to : NULL, end_bytes(given));
    footprint_add(used, READS, given->offsets, offsets_bytes(given));
    footprint_add(used, WRITES, work->edges, given->edges * sizeof(edge));
    footprint_add(used, READS | WRITES, work->faults, sizeof *work->faults);
}

DEFINE_OPERATION(narrow_edges, "narrow edges", list_narrowed, narrow_on_cpu);
