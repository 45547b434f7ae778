// Breadth-first search on the GPU; core/bfs_state.h has the method. One cooperative kernel runs level
// after level, because a grid barrier costs a tenth of a launch and a read-back.
#include "bfs_bottom_up.cuh"
#include "bfs_top_down.cuh"
#include "gpu.cuh"

#include <cooperative_groups.h>

namespace {

struct block_space {
    warp_space warps[SEARCH_WARPS];
    bfs_tally frontier, found;
};

// One thread of a block reads and writes the shared tallies: thousands would queue up on them.
__device__ void read_tally(block_space &space, const bfs_tally &tally) {
    if (threadIdx.x == 0) {
        space.frontier = tally;
        space.found = {};
    }
    __syncthreads();
}

__device__ void add_tally(block_space &space, lane_tally own, bfs_tally &tally) {
    if (__any_sync(ALL_LANES, own.vertices != 0 || own.arcs != 0)) {
        warp_add(&space.found.vertices, own.vertices);
        warp_add(&space.found.arcs, own.arcs);
    }
    __syncthreads();
    if (threadIdx.x == 0 && (space.found.vertices != 0 || space.found.arcs != 0)) {
        atomic_add(&tally.vertices, space.found.vertices);
        atomic_add(&tally.arcs, space.found.arcs);
    }
}

// Alone, it decides and runs many levels. Otherwise it runs the one that the host has decided.
__global__ void __launch_bounds__(SEARCH_BLOCK) search(const __grid_constant__ bfs_step work, bool is_alone) {
    __shared__ block_space space;
    warp_space &own = space.warps[threadIdx.x / WARP];
    const bfs_part &part = work.part;
    bfs_report &report = *part.report;
    const bool is_leader = blockIdx.x == 0 && threadIdx.x == 0;
    bfs_cursor cursor = work.cursor;
    for (int level = 0; level < LEVELS_PER_STEP; level++) {
        const bfs_tally &frontier = report.tallies[cursor.depth % 3];
        read_tally(space, frontier);
        if (is_leader) {
            report.tallies[(cursor.depth + 2) % 3] = {};
            report.level_sizes[cursor.depth % LEVELS_PER_STEP] = uint32_t(space.frontier.vertices);
        }
        const bool goes_up =
            is_alone ? bfs_decide(&cursor, space.frontier, work.rule, part.vertices) : work.goes_up;
        if (cursor.finished)
            break;
        if (!goes_up && cursor.was_up) {
            queue_from_bitmaps(part, cursor, own);
            cooperative_groups::this_grid().sync();
            read_tally(space, frontier);
        }
        const lane_tally found =
            goes_up ? bottom_up(part, cursor, own).run() : top_down(part, cursor, own).run(space.frontier);
        add_tally(space, found, report.tallies[(cursor.depth + 1) % 3]);
        if (!is_alone)
            return;
        bfs_descend(&cursor, goes_up);
        cooperative_groups::this_grid().sync();
    }
    if (is_leader)
        report.cursor = cursor;
}

// The label decides who is first, since an isolated source is marked visited already.
__global__ void __launch_bounds__(SEARCH_BLOCK) admit(const __grid_constant__ bfs_step work) {
    __shared__ block_space space;
    const bfs_part &part = work.part;
    bfs_tally &tally = part.report->tallies[work.cursor.depth % 3];
    if (threadIdx.x == 0)
        space.found = {};
    __syncthreads();
    frontier_writer frontier(part, work.cursor.depth, space.warps[threadIdx.x / WARP]);
    for (uint64_t first = warp_number() * WARP; first < work.claim_count; first += warp_count() * WARP) {
        const bool has_claim = first + lane_id() < work.claim_count;
        const bfs_claim claim = has_claim ? work.claims[first + lane_id()] : bfs_claim{};
        const uint32_t row = claim.vertex - part.begin;
        const bool is_won = has_claim && atomicCAS(&part.labels[row].depth, -1, int(work.cursor.depth)) == -1;
        if (is_won) {
            part.labels[row].parent = claim.parent;
            atomicOr(&part.visited[work.cursor.side][claim.vertex / WORD_BITS],
                     1U << claim.vertex % WORD_BITS);
        }
        frontier.add(is_won, row);
        frontier.make_room();
    }
    frontier.finish();
    add_tally(space, frontier.tally, tally);
}

__global__ void index_rows(const __grid_constant__ bfs_part part) {
    for (uint64_t row = yoke_thread_index(); row < part.rows; row += yoke_thread_count()) {
        part.first[row] = first_neighbour(part.in, row);
        if (row * WORD_BITS < part.rows)
            part.isolated[row] = bfs_isolated_word(&part, row);
    }
}

__global__ void reset(const __grid_constant__ bfs_part part) {
    const uint64_t first = yoke_thread_index();
    const uint64_t stride = yoke_thread_count();
    for (uint64_t pair = first; pair < part.rows / 2; pair += stride)
        reinterpret_cast<uint4 *>(part.labels)[pair] = {~0U, ~0U, ~0U, ~0U};
    if (first == 0 && part.rows % 2 != 0)
        part.labels[part.rows - 1] = {-1, NO_VERTEX};
    for (uint64_t word = first; word * WORD_BITS < part.vertices; word += stride)
        part.visited[0][word] = part.visited[1][word] = bfs_initial_word(&part, word);
    for (uint64_t word = first; word < sizeof(bfs_report) / sizeof(uint32_t); word += stride)
        reinterpret_cast<uint32_t *>(part.report)[word] = 0;
}

__global__ void sum_labels(const __grid_constant__ bfs_step work) {
    bfs_sums sums = {0, 0};
    for (uint64_t row = yoke_thread_index(); row < work.part.rows; row += yoke_thread_count())
        bfs_sums_add(&sums, &work.part, row, work.rule.max_depth);
    warp_add(&work.sums->checksum, sums.checksum);
    warp_add(&work.sums->expanded_arcs, sums.expanded_arcs);
}

// Small graphs get fewer blocks, whose barrier is quicker.
uint32_t search_blocks(const device *self, uint64_t items) {
    return uint32_t(min_u64(divide_up(items + 1, SEARCH_BLOCK), uint64_t(gpu_of(self).search_blocks)));
}

cudaError_t launch_search(const device *self, cudaStream_t stream, bfs_step work, bool is_alone) {
    void *arguments[] = {&work, &is_alone};
    return cudaLaunchCooperativeKernel(reinterpret_cast<const void *>(search),
                                       search_blocks(self, work.part.vertices), SEARCH_BLOCK, arguments, 0,
                                       stream);
}

} // namespace

cudaError_t prepare_bfs(const device *self) {
    int resident = 0;
    const cudaError_t status =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, search, SEARCH_BLOCK, 0);
    gpu_of(self).search_blocks = resident * gpu_of(self).multiprocessors;
    return status != cudaSuccess ? status : preload(search, admit, reset);
}

cudaError_t launch_bfs(const device *self, cudaStream_t stream, step_kind kind, const bfs_step &work) {
    const bfs_part &part = work.part;
    switch (kind) {
    case STEP_BFS_INDEX:
        return yoke_launch(index_rows, yoke_geometry_for(part.rows), stream, part);
    case STEP_BFS_RESET:
        return yoke_launch(reset, yoke_geometry_for(max_u64(part.rows / 4, part.vertices / WORD_BITS)),
                           stream, part);
    case STEP_BFS_ADMIT:
        return yoke_launch(admit, {{search_blocks(self, work.claim_count), 1, 1}, {SEARCH_BLOCK, 1, 1}},
                           stream, work);
    case STEP_BFS_SUM:
        return yoke_launch(sum_labels, resident_geometry(self, part.rows), stream, work);
    default:
        return launch_search(self, stream, work, kind == STEP_BFS_LEVELS);
    }
}
