// A run of narrow top-down levels, as on a road map.
//
// Why this shape: such a level has too little work to fill the GPU, so its time is its chain of dependent
// memory requests. An ordinary level writes its finds to a global queue, passes a fenced barrier, and reads
// them back before it can load their rows. Here each block keeps what it finds: the frontier's arcs wait in
// shared memory, one to a thread. So blocks share nothing but atomics, and their barrier needs no fence. It
// is one word, which also adds up the frontier, and the next arcs are loaded while it completes.
#pragma once

#include "kernels/graph/bfs_frontier.cuh"

#include <cuda/atomic>

// What a block adds to the barrier's word, and so also the sum over the grid.
struct roll_call {
    uint64_t blocks : 10, crowded_blocks : 10, vertices : 20, arcs : 24;
};

constexpr unsigned MOST_SEARCH_BLOCKS = 1023; // that a roll_call can count

// A block's shared memory. All zero at the start of a kernel, like the report's `roll_calls`.
struct narrow_state {
    uint64_t heard[2]; // each word after its latest call; they take turns, and only ever grow
    uint32_t arcs[2];  // listed for a level; the one that is not in use is cleared meanwhile
    uint32_t next_turn, fair_share;
    bfs_cursor cursor;
};

struct narrow_arcs {
    uint64_t places[SEARCH_BLOCK]; // in `neighbours`
    uint32_t parents[SEARCH_BLOCK];
};

// What a block does in a narrow level, with or without other partitions.
template <bool IS_ALONE>
class narrow_block {
  public:
    // Of a frontier that suits narrow levels.
    __device__ static uint32_t most_arcs() {
        return gridDim.x * (SEARCH_BLOCK / 2);
    }

    // Puts the last frontier where the other kinds of level expect it.
    __device__ lane_tally hand_back(uint32_t depth, warp_space &space) const {
        frontier_writer frontier(part, depth, space);
        frontier.add(has_row, row);
        frontier.finish();
        return frontier.tally;
    }

  protected:
    const bfs_part &part;
    const bfs_rule &rule;
    narrow_state &state;
    narrow_arcs &listed;
    uint32_t turn;
    bool has_row = false, has_arc = false;
    uint32_t row = 0;                // this thread's find
    uint32_t vertex = 0, parent = 0; // this thread's arc
    uint64_t begin = 0, end = 0;     // of `vertex`'s own arcs

    __device__ narrow_block(const bfs_part &part, const bfs_rule &rule, narrow_state &state,
                            narrow_arcs &listed)
        : part(part), rule(rule), state(state), listed(listed), turn(state.next_turn) {}

    // The last warp is the likeliest to have no arcs to load.
    __device__ static bool is_caller() {
        return threadIdx.x == SEARCH_BLOCK - 1;
    }

    __device__ uint32_t &listed_count() const {
        return state.arcs[turn];
    }

    // Ends a roll call for the whole block.
    __device__ bool agree(bool goes_on) {
        turn ^= 1;
        return __syncthreads_or(goes_on);
    }

    __device__ uint32_t row_of(uint32_t own_vertex) const {
        return IS_ALONE ? own_vertex : own_vertex - part.graph.begin;
    }

    __device__ void look_up(uint32_t found) {
        vertex = found;
        begin = __ldg(&part.graph.out.offsets[row_of(found)]);
        end = __ldg(&part.graph.out.offsets[row_of(found) + 1]);
    }

    __device__ void take_from_queue(uint32_t depth, uint32_t queued) {
        const uint32_t place = threadIdx.x * gridDim.x + blockIdx.x;
        has_row = place < queued;
        if (has_row)
            look_up(part.graph.begin + part.queue[depth % 2][place]);
    }

    __device__ void try_arc(uint32_t depth, uint32_t *visited) {
        const uint32_t bit = 1U << vertex % WORD_BITS;
        has_row = has_arc && !(atomicOr(&visited[vertex / WORD_BITS], bit) & bit);
        row = row_of(vertex);
        if (has_row)
            part.labels[row] = {int32_t(depth), parent};
    }

    // Returns how many rows the block has. A hub is too long for one thread to list, and crowds its block.
    // So does the target, which thus ends the run.
    __device__ uint32_t list_arcs() {
        if (has_row) {
            const bool crowds = end - begin >= HUB_DEGREE || vertex == rule.target;
            const uint32_t degree = crowds ? SEARCH_BLOCK + 1 : uint32_t(end - begin);
            const uint32_t at = atomicAdd(&listed_count(), degree);
            for (uint32_t i = 0; i < degree && at + degree <= SEARCH_BLOCK; i++) {
                listed.places[at + i] = begin + i;
                listed.parents[at + i] = vertex;
            }
        }
        return __syncthreads_count(has_row);
    }

    // Among the partition's blocks. `wait_until` is given the condition to wait for.
    template <typename Wait>
    __device__ roll_call call_roll(uint32_t rows, uint32_t most_arcs, Wait wait_until) {
        const roll_call own = {1, listed_count() > most_arcs, rows, min(listed_count(), SEARCH_BLOCK)};
        cuda::atomic_ref<uint64_t, cuda::thread_scope_device> word(part.report->roll_calls[turn]);
        const uint64_t before = state.heard[turn];
        uint64_t added = 0;
        memcpy(&added, &own, sizeof own);
        atomic_add(&part.report->roll_calls[turn], added);
        state.arcs[turn ^ 1] = 0;
        state.next_turn = turn ^ 1;
        roll_call all;
        wait_until([&] {
            added = word.load(cuda::memory_order_relaxed) - before;
            memcpy(&all, &added, sizeof all);
            return all.blocks == gridDim.x;
        });
        state.heard[turn] = before + added;
        // Dealing the frontier out again costs a few levels, so a block may run well over the mean.
        state.fair_share = min(SEARCH_BLOCK / 4 + 2 * uint32_t(all.arcs) / gridDim.x, SEARCH_BLOCK);
        return all;
    }

    // The cursor takes in a frontier only if its level is to run here. `hubs` counts crowded blocks.
    __device__ bool decide(bfs_cursor &cursor, const bfs_tally &frontier, uint32_t end_depth) const {
        bfs_descend(&cursor, false);
        bfs_cursor next = cursor;
        if (bfs_decide(&next, frontier, rule, part.graph.vertices) || next.finished || frontier.hubs != 0 ||
            next.depth == end_depth)
            return false;
        cursor = next;
        if (blockIdx.x == 0)
            part.report->level_sizes[next.depth % LEVELS_PER_LAUNCH] = uint32_t(frontier.vertices);
        return true;
    }
};

// A lone partition's.
class narrow_levels : public narrow_block<true> {
  public:
    __device__ narrow_levels(const bfs_part &part, const bfs_rule &rule, narrow_state &state,
                             narrow_arcs &listed)
        : narrow_block(part, rule, state, listed) {}

    __device__ static bool suit(const bfs_tally &frontier) {
        return frontier.hubs == 0 && frontier.arcs <= most_arcs();
    }

    // Takes over at a level that was decided to be top-down, and goes on until another kind is due or the
    // blocks' shares grow uneven. Returns false, with nothing changed, if even the first does not fit.
    __device__ bool run(bfs_cursor &cursor, uint32_t queued, uint32_t end_depth) {
        take_from_queue(cursor.depth, queued);
        if (!start(cursor))
            return false;
        uint32_t *visited = part.visited[cursor.side];
        uint32_t depth = cursor.depth;
        do
            try_arc(++depth, visited);
        while (advance(end_depth));
        cursor = state.cursor;
        return true;
    }

  private:
    __device__ void load_arc() {
        has_arc = threadIdx.x < listed_count() && listed_count() <= SEARCH_BLOCK;
        if (has_arc) {
            parent = listed.parents[threadIdx.x];
            look_up(__ldg(&part.graph.out.neighbours[listed.places[threadIdx.x]]));
        }
    }

    // The blocks of a cooperative launch always come.
    __device__ bfs_tally count_frontier(uint32_t rows, uint32_t most_arcs) {
        const roll_call all = call_roll(rows, most_arcs, [](auto is_complete) {
            while (!is_complete()) {
            }
        });
        return {all.vertices, all.arcs, 0, all.crowded_blocks};
    }

    __device__ bool start(const bfs_cursor &cursor) {
        const uint32_t rows = list_arcs();
        const bool fits = is_caller() && count_frontier(rows, SEARCH_BLOCK).hubs == 0;
        if (fits)
            state.cursor = cursor;
        // Every block has read its tally by now, and hand_back will need empty ones.
        if (fits && blockIdx.x == 0) {
            for (bfs_tally &tally : part.report->tallies)
                tally = {};
            __threadfence();
        }
        load_arc();
        return agree(fits);
    }

    __device__ bool advance(uint32_t end_depth) {
        const uint32_t rows = list_arcs();
        const bool goes_on =
            is_caller() && decide(state.cursor, count_frontier(rows, state.fair_share), end_depth);
        load_arc();
        return agree(goes_on);
    }
};
