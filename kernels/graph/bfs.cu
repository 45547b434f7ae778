// Breadth-first search on the GPU; graph/bfs/state.h has the method. One cooperative kernel runs level
// after level, because a grid barrier costs a tenth of a launch and a read-back.
#include "device/cuda/gpu.cuh"
#include "kernels/graph/bfs_block.cuh"
#include "kernels/graph/bfs_bottom_up.cuh"
#include "kernels/graph/bfs_top_down.cuh"

#include <cooperative_groups.h>

namespace {

// One level on the whole grid, after read_tally.
template <typename Deliver>
__device__ void run_level(const bfs_part &part, bfs_cursor cursor, bool goes_up, block_space &space,
                          Deliver deliver) {
    bfs_tally *tallies = part.report->tallies;
    if (is_leader())
        tallies[(cursor.depth + 2) % 3] = {};
    if (!goes_up && cursor.was_up) {
        queue_from_bitmaps(part, cursor, own_space(space));
        cooperative_groups::this_grid().sync();
        read_tally(space, tallies[cursor.depth % 3]);
    }
    const lane_tally found = goes_up ? bottom_up(part, cursor, own_space(space)).run()
                                     : top_down(part, cursor, own_space(space), deliver).run(space.frontier);
    add_tally(space, found, tallies[(cursor.depth + 1) % 3]);
}

__device__ bool run_narrow_levels(const bfs_arguments &work, bfs_cursor &cursor, block_space &space) {
    narrow_levels levels(work.part, work.rule, space.narrow, space.listed);
    if (!levels.run(cursor, uint32_t(space.frontier.queued), work.cursor.depth + LEVELS_PER_LAUNCH))
        return false;
    add_tally(space, levels.hand_back(cursor.depth, own_space(space)),
              work.part.report->tallies[cursor.depth % 3]);
    return true;
}

// A lone partition decides and runs many levels.
__global__ void __launch_bounds__(SEARCH_BLOCK) search_levels(const __grid_constant__ bfs_arguments work) {
    __shared__ block_space space;
    bfs_report &report = *work.part.report;
    bfs_cursor cursor = work.cursor;
    if (threadIdx.x == 0)
        space.narrow = {};
    while (cursor.depth != work.cursor.depth + LEVELS_PER_LAUNCH) {
        read_tally(space, report.tallies[cursor.depth % 3]);
        if (is_leader())
            report.level_sizes[cursor.depth % LEVELS_PER_LAUNCH] = uint32_t(space.frontier.vertices);
        const bool goes_up = bfs_decide(&cursor, space.frontier, work.rule, work.part.graph.vertices);
        cursor.finished |= bfs_holds_target(&work.part, work.rule, cursor.depth);
        if (cursor.finished)
            break;
        const bool is_narrow = !goes_up && !cursor.was_up && narrow_levels::suit(space.frontier);
        if (!is_narrow || !run_narrow_levels(work, cursor, space)) {
            run_level(work.part, cursor, goes_up, space, nullptr);
            bfs_descend(&cursor, goes_up);
        }
        cooperative_groups::this_grid().sync();
    }
    if (is_leader()) {
        report.cursor = cursor;
        report.roll_calls[0] = report.roll_calls[1] = 0;
    }
}

__device__ void admit_delivered(const bfs_arguments &work, block_space &space) {
    const bfs_claim *claims = work.claims ? work.claims : work.mail->incoming;
    if (threadIdx.x == 0)
        space.found = {};
    __syncthreads();
    const lane_tally found = admit_claims(work.part, work.cursor.depth, work.part.visited[work.cursor.side],
                                          share_of_grid(work.claim_count), own_space(space),
                                          [&](uint64_t i) { return claims[i]; });
    add_tally(space, found, work.part.report->tallies[work.cursor.depth % 3]);
}

__global__ void __launch_bounds__(SEARCH_BLOCK) admit(const __grid_constant__ bfs_arguments work) {
    __shared__ block_space space;
    admit_delivered(work, space);
}

// For one block.
__device__ void mail_report(const bfs_part &part, bfs_mail &mail) {
    bfs_report &report = *part.report;
    for (unsigned i = threadIdx.x; i < bfs_report_bytes(part.graph.partitions) / sizeof(uint32_t);
         i += SEARCH_BLOCK)
        reinterpret_cast<uint32_t *>(&mail.report)[i] = reinterpret_cast<const uint32_t *>(&report)[i];
    const uint64_t claims = bfs_claims_sent(&report, part.graph.partitions);
    for (uint32_t i = threadIdx.x; i < claims && claims <= MAIL_CLAIMS; i += SEARCH_BLOCK) {
        int owner = 0;
        uint32_t place = i;
        while (place >= report.sent[owner])
            place -= report.sent[owner++];
        mail.outgoing[i] = part.lists[part.graph.cuts[owner] + place];
    }
    __syncthreads();
    for (int p = threadIdx.x; p < part.graph.partitions; p += SEARCH_BLOCK)
        report.sent[p] = 0;
}

// One of several partitions runs the level that the host has decided.
__global__ void __launch_bounds__(SEARCH_BLOCK) search_level(const __grid_constant__ bfs_arguments work) {
    __shared__ block_space space;
    if (work.claim_count != 0) {
        admit_delivered(work, space);
        cooperative_groups::this_grid().sync();
    }
    read_tally(space, work.part.report->tallies[work.cursor.depth % 3]);
    run_level(work.part, work.cursor, work.goes_up, space, [&](int owner, uint32_t place, bfs_claim claim) {
        work.part.lists[work.part.graph.cuts[owner] + place] = claim;
    });
    cooperative_groups::this_grid().sync();
    if (blockIdx.x == 0)
        mail_report(work.part, *work.mail);
}

__global__ void index_rows(const __grid_constant__ bfs_part part) {
    for (uint64_t row = yoke_thread_index(); row < part.graph.rows; row += yoke_thread_count()) {
        part.first[row] = first_neighbour(part.graph.in, row);
        if (row * WORD_BITS < part.graph.rows)
            part.isolated[row] = bfs_isolated_word(&part, row);
    }
}

__global__ void reset(const __grid_constant__ bfs_part part) {
    reset_part(part, yoke_thread_index(), yoke_thread_count());
}

__global__ void sum_labels(const __grid_constant__ bfs_arguments work) {
    bfs_sums sums = {0, 0};
    for (uint64_t row = yoke_thread_index(); row < work.part.graph.rows; row += yoke_thread_count())
        bfs_sums_add(&sums, &work.part, row, work.rule.max_depth);
    warp_add(&work.sums->checksum, sums.checksum);
    warp_add(&work.sums->expanded_arcs, sums.expanded_arcs);
}

// A block takes all of a multiprocessor's registers. Small graphs get fewer blocks, whose barrier is quicker.
// Partitions that share a GPU run side by side.
uint32_t search_blocks(const device *self, uint64_t items) {
    const uint64_t resident = min_u64(uint64_t(gpu_of(self).multiprocessors), MOST_SEARCH_BLOCKS);
    return uint32_t(min_u64(divide_up(items + 1, SEARCH_BLOCK), max_u64(resident / self->sharers, 1)));
}

template <void KERNEL(bfs_arguments)>
cudaError_t launch_search(device *self, cudaStream_t stream, const bfs_arguments &work) {
    void *arguments[] = {const_cast<bfs_arguments *>(&work)};
    return cudaLaunchCooperativeKernel(reinterpret_cast<const void *>(KERNEL),
                                       search_blocks(self, work.part.graph.vertices), SEARCH_BLOCK, arguments,
                                       0, stream);
}

cudaError_t load_search(device *, bfs_arguments &) {
    return preload(search_levels, search_level, admit, reset);
}

cudaError_t launch_index(device *, cudaStream_t stream, const bfs_arguments &work) {
    return yoke_launch(index_rows, yoke_geometry_for(work.part.graph.rows), stream, work.part);
}

cudaError_t launch_reset(device *, cudaStream_t stream, const bfs_arguments &work) {
    const graph_part &graph = work.part.graph;
    return yoke_launch(reset, yoke_geometry_for(max_u64(graph.rows / 4, graph.vertices / WORD_BITS)), stream,
                       work.part);
}

cudaError_t launch_admit(device *self, cudaStream_t stream, const bfs_arguments &work) {
    return yoke_launch(admit, {{search_blocks(self, work.claim_count), 1, 1}, {SEARCH_BLOCK, 1, 1}}, stream,
                       work);
}

cudaError_t launch_sum(device *self, cudaStream_t stream, const bfs_arguments &work) {
    return yoke_launch(sum_labels, resident_geometry(self, work.part.graph.rows), stream, work);
}

} // namespace

const gpu_code bfs_index_on_gpu = gpu_code_of<launch_index, load_search>();
const gpu_code bfs_reset_on_gpu = gpu_code_of<launch_reset>();
const gpu_code bfs_admit_on_gpu = gpu_code_of<launch_admit>();
const gpu_code bfs_level_on_gpu = gpu_code_of<launch_search<search_level>>();
const gpu_code bfs_levels_on_gpu = gpu_code_of<launch_search<search_levels>>();
const gpu_code bfs_sum_on_gpu = gpu_code_of<launch_sum>();
